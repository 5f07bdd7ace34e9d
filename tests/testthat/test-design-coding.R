test_that("the design and its Gram matrix are those of model.matrix(), across chunks", {
  withr::local_seed(1)
  data <- simulate_choices(matrix(0, 4000, 2), 3:6, 1:5)
  data$size <- ordered(sample(3, nrow(data), replace = TRUE))
  data$brand <- sample(letters[1:3], nrow(data), replace = TRUE)
  data <- data[sample(nrow(data)), ]
  formula <- choice ~ poly(x1, 2) + brand * scale(x2) + size + I(x1 > 0)
  got <- survey_design(data, formula)
  want <- model.matrix(formula, data)[got$rows, -1]
  expect_identical(got$names, colnames(want))
  expect_equal(whole_design(got), want, ignore_attr = TRUE)
  expect_identical(got$rows, order(data$id, data$task, !data$choice))
  expect_equal(got$task_starts, c(0, cumsum(table(data$task))), ignore_attr = TRUE)
  expect_equal(diff(got$respondent_starts), tabulate(data$id[data$choice]))
  first <- rep(head(got$task_starts, -1) + 1, diff(got$task_starts))
  expect_equal(got$gram, crossprod(want - want[first, ]) / sum(!data$choice))
  expect_identical(got$coding$assign, c(1L, 1L, 2L, 2L, 3L, 4L, 4L, 5L, 6L, 6L))
})

test_that("new data are coded with the fit's constants and levels", {
  data <- transform(small_survey, maker = factor(brand, c("C", "A", "B")))
  formulas <- c(
    choice ~ poly(price, 2) + brand, choice ~ scale(price) + C(maker, sum),
    choice ~ factor(price) + as.numeric(maker), choice ~ I(scale(price)^2) + relevel(maker, "B"),
    choice ~ I(price - mean(price)) + relevel(factor(brand), "B"),
    choice ~ factor(price, labels = 1:4) + I(brand == "A"),
    choice ~ ordered(price), choice ~ log(price):maker
  )
  for (formula in formulas) {
    fit <- survey_design(data, formula)
    want <- model.matrix(formula, data)[, -1]
    expect_equal(whole_design(fit), want[fit$rows, ], ignore_attr = TRUE)
    for (row in 1:3) {
      typed <- transform(data[row, ], maker = as.character(maker))
      expect_equal(expect_silent(code_alternatives(fit$coding, typed, "x"))[1, ], want[row, ])
    }
  }
  ranked <- survey_design(formula = choice ~ rank(price))$coding
  expect_warning(new_choices(ranked, small_survey[1:3, ]), "`rank\\(price\\)` depends on the other")
  expect_silent(new_choices(ranked, small_survey))
})

test_that("new tasks may be answered or not", {
  fit <- survey_design()
  task <- data.frame(id = "new", task = 1, brand = factor(c("C", "B")), price = 2:3)
  open <- new_choices(fit$coding, task)
  expect_false(open$answered)
  expect_identical(whole_design(open), cbind(brandB = c(0, 1), brandC = c(1, 0), price = c(2, 3)))
  expect_false(new_choices(fit$coding, cbind(task, choice = NA))$answered)
  answered <- new_choices(fit$coding, cbind(task, choice = c("no", "yes")))
  expect_true(answered$answered)
  expect_identical(answered$rows, 2:1)
})

test_that("an error in new data names the table and the row", {
  price <- 1:2
  coding <- survey_design(formula = choice ~ brand + price)$coding
  refused <- function(message, ...) {
    expect_error(code_alternatives(coding, data.frame(...), "products"), message)
  }
  refused("\"D\" in `brand` \\(row 2 of `products`\\).*\"B\"", brand = c("A", "D"), price = 1)
  refused("NA in `price` \\(row 1 of `products`", brand = "A", price = NA)
  refused("`price` is text in `products`", brand = "A", price = "$1")
  refused("`products` has no column `price`", brand = c("A", "B"))
})

test_that("a coding stored by the first release codes new data", {
  frame <- model.frame(choice ~ brand + poly(price, 2), small_survey)
  want <- model.matrix(terms(frame), frame)
  coding <- list(
    terms = terms(frame), levels = .getXlevels(terms(frame), frame), id = "id", task = "task",
    contrasts = attr(want, "contrasts"), none = FALSE, names = colnames(want)[-1]
  )
  got <- new_choices(coding, small_survey[1:3, ])
  expect_equal(whole_design(got), want[got$rows, -1], ignore_attr = TRUE)
  expect_identical(describe_coding(coding)[1], "brand: A (baseline), B, C")
})

test_that("the coding is described, and holds no data", {
  data <- transform(small_survey, size = ordered(rep(1:2, 36)), age = id, `on sale` = price < 2)
  names(data)[8] <- "on sale"
  fit <- survey_design(data, choice ~ . + price:age, aside = "age")
  expect_identical(describe_coding(fit$coding), c(
    "brand: A (baseline), B, C", "price: linear, 1 to 3", "size: 1, 2 (polynomial contrasts)",
    "on sale: FALSE (baseline), TRUE", "age: linear, 1 to 6", "price:age: interaction"
  ))
  expect_identical(fit$coding$ranges, list(price = c(1, 3), age = c(1, 6)))
  expect_named(survey_design(data, choice ~ price)$data, c("id", "task", "choice", "price"))
  bytes <- function(data) length(serialize(survey_design(data)$coding, NULL))
  expect_identical(bytes(rbind(data[1:5], transform(data[1:5], id = id + 6L))), bytes(data[1:5]))
})

test_that("untidy labels are reported", {
  want <- survey_design()
  padded <- transform(small_survey, brand = paste0(brand, c("", " ")))
  expect_message(got <- survey_design(padded), "Spaces around .* in `brand` are ignored")
  expect_same_design(got, want)
  for (twin in c("Brand  A", "BrandA")) {
    data <- with_values(transform(small_survey, brand = paste("Brand", brand)), "brand", 2, twin)
    expect_warning(got <- survey_design(data), "differ only in spaces")
    expect_length(got$names, 4)
  }
  expect_warning(survey_design(transform(small_survey, price = paste(price, "EUR"))), "is text")
})

test_that("missing and huge values are found inside functions and products", {
  missing <- with_values(small_survey, "price", 5, NA)
  expect_error(survey_design(missing, choice ~ poly(price, 2)), "task 2 has NA in `price` \\(row 5")
  huge <- transform(small_survey, a = replace(price, 5, 1e9), b = replace(price, 5, 1e8))
  expect_error(survey_design(huge, choice ~ a:b), "has 1e\\+17 in `a:b` \\(row 5\\)")
})

test_that("tibbles and data tables are data frames", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  expect_same_design(survey_design(tibble::as_tibble(small_survey)), survey_design())
  table <- data.table::as.data.table(small_survey)
  design <- survey_design(table)
  expect_same_design(design, survey_design())
  data.table::setorderv(table, "price")
  expect_identical(design$data$price, small_survey$price)
})

test_that("a global value in a formula is frozen", {
  withr::local_seed(1)
  assign("price_unit", 10, globalenv())
  withr::defer(rm("price_unit", envir = globalenv()))
  fit <- hmnl_by_hand(as.formula("choice ~ I(price / price_unit)", globalenv()), toy_survey())
  assign("price_unit", 3, globalenv())
  expect_equal(c(code_alternatives(fit$coding, data.frame(price = 2), "products")), 0.2)
})

test_that("a level of missing values, given scales and a matrix's columns serve for new data", {
  data <- withr::with_seed(1, data.frame(
    id = rep(1:10, each = 8), x = rnorm(80), y = rnorm(80), m = c("a", NA, "b", "b"),
    wide = I(matrix(rnorm(240), 80))
  ))
  plain <- transform(data, m = ifelse(is.na(m), "z", m), x = (x - 1) / 2, wide = I(wide[, 1:2]))
  own_scale <- y ~ scale(x, by = 2)
  environment(own_scale) <- list2env(list(scale = function(x, by) (x - 1) / by))
  pairs <- list(
    c(y ~ addNA(m), y ~ m), c(y ~ factor(m, exclude = NULL), y ~ m), c(y ~ scale(x, 1, 2), y ~ x),
    c(y ~ wide[, 1:2], y ~ wide), c(own_scale, y ~ x)
  )
  for (sampler in list(gpu_hlm, gpu_glm)) {
    predicted <- function(formula, data) {
      fit <- suppressWarnings(sampler(formula, data, warmup = 5, draws = 250, seed = 1))
      expect_no_warning(result <- withr::with_seed(1, predict(fit, data[1:4, ])))
      result$mean
    }
    for (pair in pairs) expect_equal(predicted(pair[[1]], data), predicted(pair[[2]], plain))
  }
})
