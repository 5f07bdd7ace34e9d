test_that("the response cannot be in a group term", {
  data <- toy_groups()
  for (formula in c(y ~ x + (y | g), y ~ x + (1 | y), y ~ (1 | g:y), log(t) ~ (log(t) || g))) {
    expect_error(gpu_glmer(formula, data), "is also on the right side")
  }
})

test_that("a bar that swallows the fixed slopes is pointed out", {
  data <- toy_groups()
  expect_warning(design_of(y ~ x + 1 | g, data), "one group term, `(x + 1 | g)`", fixed = TRUE)
  expect_silent(design_of(y ~ 1 | g, data))
  expect_silent(design_of(y ~ (x + 1 | g), data))
})

test_that("an exposure without its log is named", {
  data <- toy_groups()
  data$t[3] <- 5000
  for (family in list(poisson, "negative_binomial", Gamma("log"))) {
    expect_error(gpu_glm(size ~ x + offset(t), data, family), "5000 in `offset` \\(row 3\\).*log")
  }
  expect_identical(design_of(y ~ x + offset(t), data)$offset, data$t)
})

test_that("a flat prior that leaves no posterior is an error", {
  flat <- prior_flat()
  expect_error(
    brief_regression(am ~ factor(gear), mtcars, family = binomial, prior = flat, draws = 500),
    "`factor\\(gear\\)5` grow.* without bound"
  )
  expect_error(
    gpu_glm(mpg ~ factor(cyl), mtcars, weights = cyl != 6, prior = flat),
    "no trials determine `factor(cyl)6`",
    fixed = TRUE
  )
  expect_error(
    gpu_glm(cbind(am, 1 - am) * (cyl != 6) ~ factor(cyl), mtcars, binomial, prior = flat),
    "no trials determine `factor(cyl)6`",
    fixed = TRUE
  )
})

test_that("a flat prior's posterior may be large in the data's units", {
  flat <- prior_flat()
  fit <- brief_regression(
    am ~ I(wt / 1e10 + 1), mtcars,
    family = binomial, weights = cyl != 6, prior = flat, prior_intercept = flat
  )
  expect_gt(min(abs(fixef(fit))), 1e10)
})
