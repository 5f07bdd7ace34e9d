branded <- with(few_cameras, data.frame(
  id, task, choice, price,
  brand = c("none", "canon", "sony", "nikon", "panasonic")[
    1 + canon + 2 * sony + 3 * nikon + 4 * panasonic
  ]
))

change <- function(column, rows, value) {
  branded[[column]][rows] <- value
  branded
}

test_that("the way the data are written does not change the fit", {
  want <- quiet_fit(branded)
  expect_identical(
    colnames(coef(want)), c("price", "brandnikon", "brandnone", "brandpanasonic", "brandsony")
  )
  same <- function(data, ...) {
    expect_equal(suppressMessages(quiet_fit(data, ...))$draws, want$draws, tolerance = 1e-8)
  }
  same(withr::with_seed(1, branded[sample(nrow(branded)), ]))
  same(transform(branded, choice = choice == 1, task = 16 * id + task))
  same(transform(branded, id = sprintf(c("r%02d", " r%02d "), id)))
  same(transform(branded, id = factor(id, 0:50)))
  same(transform(branded, brand = factor(brand, sort(c(unique(brand), "x")))))
  same(setNames(branded, c("who", "set", names(branded)[-(1:2)])), id = "who", task = "set")
  same(transform(branded, note = NA), choice ~ . - id - task - note)
  same(transform(branded, brand = paste0(brand, c("", " ", "\u00a0", ""))))
  same(branded, choice ~ 0 + price + brand)
  same(transform(branded, id = `Encoding<-`(sprintf("Jos\u00e9%02d", id), "unknown")))
  large <- quiet_fit(transform(branded, id = id * 1e5))
  expect_identical(rownames(coef(large))[1:2], c("100000", "200000"))
})

test_that("a fault in the data is named by respondent, task and row", {
  refused <- function(data, message) expect_error(quiet_fit(data), message)
  refused(change("choice", 81:85, c(1, 0, 1, 0, 0)), "\"2\", task 1 has more than one.*81 and 83")
  refused(change("choice", 6:15, 0), "\"1\", task 2 has no chosen.*1 other task is")
  refused(change("choice", 7, NA), "\"1\", task 2 has NA in `choice` \\(row 7\\)")
  refused(change("choice", 7, 3), "has 3 in `choice`")
  refused(change("choice", 7, "yes"), "response is a character vector")
  refused(change("price", c(90, 91), NA), "\"2\", task 2 has NA in `price` \\(row 90, as do 1 more")
  refused(change("price", 90, Inf), "has Inf in `price`")
  refused(change("brand", 90, NA), "has NA in `brand`")
  refused(change("brand", 90, ""), "has NA in `brand`")
  refused(change("brand", 90, "Sony"), "`brand` has both \"sony\" and \"Sony\"")
  refused(change("id", 1:2, c("r1", "R1")), "`id` has both")
  refused(change("id", 12, " "), "`id` is missing in row 12")
  refused(branded[0, ], "no rows")
  refused(as.matrix(branded), "must be a data frame")
  refused(list(list(y = 1, X = diag(2))), "not a list.*choice_data\\(\\) converts bayesm's lists")
  refused(branded[names(branded) != "id"], "no column `id`.*`id =` names the column of respondents")
  refused(branded[names(branded) != "task"], "no column `task`.*`task =` names the column of tasks")
  refused(setNames(branded, c("ids", names(branded)[-1])), "no column `id`.\nDid you mean `ids`")
})

test_that("a formula that cannot be fitted says why", {
  refused <- function(formula, message, data = branded) {
    expect_error(quiet_fit(data, formula), message)
  }
  refused(~price, "response on the left")
  refused(choice ~ 1, "no attributes")
  refused(choice ~ prise, "no column `prise`.\nDid you mean `price`")
  refused(choice ~ price + (1 | id), "cannot contain `\\|`")
  refused(choice ~ brand + offset(price), "offset")
  refused(choice ~ price + I(0 * price) + id, "differ in `I\\(0 \\* price\\)` and `id`")
  refused(choice ~ ., "`canon`, `sony`, `nikon`, `panasonic` and `none` are redundant",
    data = transform(few_cameras, none = as.integer(price == 0))
  )
  refused(choice ~ ., "`brand` has only one level", change("brand", TRUE, "a"))
  as_text <- change("price", TRUE, paste("about", 1:3200))
  refused(choice ~ ., "most of them for `price`; the limit is 512", as_text)
})

test_that("the limit on coefficients is exact", {
  withr::local_seed(1)
  data <- simulate_choices(matrix(0, 10, 513), 30, 3)
  expect_error(quiet_fit(data), "513 coefficients")
  expect_true(all(is.finite(quiet_fit(data[-3], chains = 1, warmup = 0, draws = 2)$draws)))
})

test_that("64-bit integers are ids and numbers like any other", {
  skip_if_not_installed("bit64")
  plain <- transform(branded, id = id - 7, price = round(4 * price))
  long <- transform(plain, id = bit64::as.integer64(id), price = bit64::as.integer64(price))
  expect_identical(coef(quiet_fit(long)), coef(quiet_fit(plain)))
})

test_that("numbers read as text, and too few data, get a warning", {
  as_text <- transform(branded, price = paste0("$", price))
  expect_warning(quiet_fit(as_text, choice ~ price), "`price` is text")
  one_task <- few_cameras[1:5, ]
  expect_warning(quiet_fit(one_task, choice ~ canon + sony + nikon + zoom + price), "too few")
})

test_that("the stored coding works with local functions, which may use `|`", {
  fit <- local({
    either <- function(a, b) a | b
    quiet_fit(few_cameras, choice ~ either(zoom, wifi) + I(video | swivel))
  })
  expect_identical(model.frame(fit$coding$terms, cameras)[[2]], cameras$zoom | cameras$wifi)
})
