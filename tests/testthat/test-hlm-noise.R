# Units with an intercept and `slopes`, all of which vary with an SD of 2, and an error SD of 0.5.
varied_units <- function(units, rows, slopes) {
  id <- rep(seq_len(units), each = rows)
  x <- matrix(rnorm(length(id) * slopes), ncol = slopes)
  beta <- matrix(rnorm(units * (slopes + 1), 1, 2), units)
  data.frame(id, x, y = rowSums(cbind(1, x) * beta[id, ]) + rnorm(length(id), 0, 0.5))
}

noise_of <- function(data, formula = y ~ .) {
  design <- unit_design(formula, data, "id")
  default_noise(design, pooled_regression(design))
}

test_that("residual degrees of freedom are counted by the rank of each unit's own design", {
  withr::local_seed(1)
  data <- varied_units(40, 8, 1)
  data$rare <- factor(sample(9, 320, TRUE, c(0.84, rep(0.02, 8))))
  separate <- lapply(split(data, data$id), function(own) {
    lm.fit(model.matrix(~ x + rare, own), own$y)
  })
  want <- sum(unlist(lapply(separate, residuals))^2) / sum(sapply(separate, df.residual))
  expect_equal(noise_of(data), want)
  expect_equal(noise_of(transform(data, x = 1e6 + 10 * x, y = 1e4 + 3 * y)), 9 * want)
})

test_that("with no residuals, the noise leaves out the variation between units", {
  withr::local_seed(2)
  data <- varied_units(200, 3, 2)
  noise <- noise_of(data)
  expect_lt(abs(log(noise / 0.25)), log(2))
  moved <- transform(data, X1 = 1e6 - 10 * X1, X2 = X2 / 1000, y = 1e4 + 3 * y)
  expect_equal(noise_of(moved), 9 * noise, tolerance = 1e-3)
  skip_if_not_installed("lme4")
  # The factor of sigma in the objective moves the estimate by a small part of its error.
  reference <- lme4::lmer(
    y ~ X1 + X2 + (X1 + X2 | id), data,
    REML = FALSE, control = lme4::lmerControl(check.nobs.vs.nRE = "ignore", calc.derivs = FALSE)
  )
  expect_equal(sqrt(noise), sigma(reference), tolerance = 0.03)
})

test_that("the noise stays away from 0 when the rows are too few to find it", {
  withr::local_seed(3)
  for (data in list(varied_units(40, 4, 11), varied_units(60, 1, 1), varied_units(1, 4, 1))) {
    noise <- noise_of(data)
    expect_gt(noise, 0.01)
    expect_lt(noise, var(data$y))
  }
})

test_that("an exact fit is refused, but not a response that one unit repeats", {
  withr::local_seed(4)
  data <- varied_units(50, 2, 1)
  expect_gt(noise_of(data[c(1, 1:100), ]), 0.01)
  expect_error(noise_of(transform(data, y = 1 + 2 * x)), "fits every unit's response exactly")
  expect_error(noise_of(transform(varied_units(5, 4, 1), y = id * x)), "fits every unit's")
  expect_error(noise_of(transform(varied_units(50, 3, 3), y = sin(id))), "fits every unit's")
})
