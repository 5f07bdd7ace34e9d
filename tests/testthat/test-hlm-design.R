stores <- withr::with_seed(1, data.frame(
  id = sample(c("b", "a", "c"), 60, replace = TRUE), x = rnorm(60), shelf = c("low", "top"),
  y = rnorm(60)
))
stores$area <- match(stores$id, c("a", "b", "c"))^2

test_that("the design is that of lm(), with the response last", {
  formulas <- c(y ~ x * shelf + area, exp(y) ~ 0 + shelf + poly(x, 2), y ~ 1, scale(y) ~ 0 + x)
  for (formula in formulas) {
    got <- unit_design(formula, stores, "id")
    frame <- model.frame(formula, stores)
    want <- cbind(model.matrix(formula, frame), frame[[1]])
    expect_identical(got$rows, order(stores$id))
    expect_equal(whole_design(got), want[got$rows, ], ignore_attr = TRUE)
    expect_equal(got$covariance, cov(want) * 59 / 60, ignore_attr = TRUE)
    expect_identical(got$names, head(colnames(want), -1))
    expect_equal(c(whole_design(new_units(got$coding, stores[7, ]))), unname(want[7, ]))
  }
  expect_identical(got$ids, c("a", "b", "c"))
  expect_equal(diff(got$unit_starts), as.vector(table(stores$id)))
})

test_that("`.` skips the id and the covariates, and new rows need no response", {
  coding <- unit_design(y ~ ., stores, "id", aside = "area")$coding
  expect_identical(coding$names, c("(Intercept)", "x", "shelftop"))
  new <- new_units(coding, data.frame(id = 1, x = 2, shelf = "top"))
  expect_false(new$answered)
  expect_identical(c(whole_design(new)), c(1, 2, 1, 0))
  cells <- unit_design(y ~ 0 + shelf, stores, "id")$coding
  expect_identical(describe_coding(cells), "shelf: low, top")
})

test_that("large means cost no accuracy, across chunks", {
  withr::local_seed(1)
  data <- data.frame(id = 1:100, time = 1e9 + sort(rnorm(3e5)), y = rnorm(3e5), group = c("a", "b"))
  got <- unit_design(y ~ time, data, "id")
  expect_equal(got$centre, c(1, colMeans(data[2:3])), ignore_attr = TRUE, tolerance = 1e-12)
  expect_equal(got$covariance[-1, -1], cov(data[2:3]) * (1 - 1 / 3e5), tolerance = 1e-12)
  expect_identical(unname(got$covariance[1, ]), c(0, 0, 0))
  expect_length(unit_design(y ~ 0 + group + time, data, "id")$names, 3)
})

test_that("a linear model that cannot be fitted says why", {
  refused <- function(formula, message, data = stores) {
    expect_error(unit_design(formula, data, "id"), message)
  }
  refused(y ~ x + offset(area), "offset. Subtract")
  refused(y ~ (x | id), "cannot contain `\\|`")
  refused(y ~ 0, "no coefficients")
  refused(shelf ~ x, "`shelf` must be a column of numbers")
  refused(y ~ x, "Unit \".\" has NA in `y` \\(row 3\\)", with_values(stores, "y", 3, NA))
  refused(y ~ x, "has NA in `x` \\(row 4\\)", with_values(stores, "x", 4, NA))
  refused(y ~ x, "same in every row", transform(stores, y = 0.1))
  refused(y ~ x + I(2 * x) + area, "columns `x` and `I\\(2 \\* x\\)` are redundant")
  refused(y ~ x + I(x + 1), "`\\(Intercept\\)`, `x` and `I\\(x \\+ 1\\)` are redundant")
  refused(y ~ 0 + x + I(2 * x), "redundant")
  refused(y ~ ., "`\\(Intercept\\)` and `area` are redundant", transform(stores, area = 0.1))
  refused(y ~ ., "Every row has 0 in `area`", transform(stores, area = 0))
  refused(y ~ ., "513 coefficients", data.frame(id = 1, y = 1:512, diag(512)))
})
