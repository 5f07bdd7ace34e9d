test_that("the defaults are bayesm's", {
  prior <- unclass(quiet_fit(few_cameras, choice ~ zoom + price)$prior)
  expect_identical(prior, list(mubar = c(0, 0), Amu = 0.01, nu = 5, V = diag(5, 2)))
  expect_output(print(prior_bayesm(nu = 9, V = diag(2, 3))), "bayesm's, with nu = 9, V = 2")
})

test_that("named means and scales are matched to the coefficients", {
  scale <- matrix(c(2, 1, 1, 3), 2, dimnames = rep(list(c("price", "zoom")), 2))
  prior <- prior_bayesm(mubar = c(price = -1, zoom = 2), V = scale)
  used <- quiet_fit(few_cameras, choice ~ zoom + price, prior = prior)$prior
  expect_identical(used$mubar, c(2, -1))
  expect_identical(diag(used$V), c(3, 2))
})

test_that("an impossible prior is refused", {
  expect_error(prior_bayesm(Amu = 0), "`Amu` must be a positive number")
  expect_error(prior_bayesm(mubar = NA), "`mubar` must be finite")
  expect_error(prior_bayesm(V = matrix(c(1, 2, 2, 1), 2)), "positive definite")
  expect_error(quiet_fit(few_cameras, prior = prior_bayesm(nu = 9)), "`nu` must be at least 10")
  expect_error(quiet_fit(few_cameras, prior = prior_bayesm(V = diag(2))), "`V` does not match")
  expect_error(quiet_fit(few_cameras, prior = prior_bayesm(c(price = 1))), "`mubar` does not match")
})

test_that("a column too large for the prior is named", {
  in_dollars <- transform(cameras, price = 100 * price)
  expect_warning(
    suppressWarnings(classes = "gpubayes_convergence", gpu_hmnl(
      choice ~ ., in_dollars,
      prior = prior_bayesm(), warmup = 1, draws = 1
    )),
    "distort the effect of `price`",
    class = "gpubayes_units"
  )
})

test_that("signs, mixtures and covariates get bayesm's defaults", {
  prior <- quiet_fit(
    transform(few_cameras, age = id), choice ~ zoom + price,
    signs = c(price = -1), components = 2, covariates = ~age
  )$prior
  expect_identical(unclass(prior), list(
    mubar = c(0, 2), Amu = 0.1, nu = 17, V = diag(17 * c(1, 0.2)), a = c(5, 5), deltabar = c(0, 0),
    Ad = diag(0.01, 2)
  ))
  expect_error(quiet_fit(few_cameras, prior = prior_bayesm(Ad = 1)), "`Ad` would not be used")
  expect_error(quiet_fit(few_cameras, prior = list(ncomp = 1)), "`prior` must be NULL or")
})

test_backends("units change no result", on = main_backends(), precisions = both_precisions, {
  for (sign in c(0, -1)) {
    run <- function(cents, months) {
      data <- transform(few_cameras, price = price * cents, age = id * months)
      fit <- quiet_fit(
        data, choice ~ zoom + wifi + price,
        covariates = ~age, signs = c(price = sign), prior = NULL, warmup = 200, draws = 1500
      )
      summary(fit, c("mean[zoom]", "mean[price]", "sd[price]", "effect[age,price]"))
    }
    want <- run(1, 1)
    got <- run(1e4, 12)$median / c(1, 1e-4, 1e-4, (if (sign == 0) 1e-4 else 1) / 12)
    expect_lt(max(abs(got - want$median) / want$sd), 0.15)
  }
})

test_that("an unnamed `ssq` needs data in the order of their ids", {
  data <- data.frame(id = rep(c("b", "a"), each = 4), y = c(1, 3, 2, 5, 1, 8, 2, 4))
  expect_error(quiet_hlm(y ~ 1, data, prior = prior_bayesm(ssq = 1:2)), "order is in doubt")
  fit <- quiet_hlm(y ~ 1, data, prior = prior_bayesm(ssq = c(b = 1, a = 2)))
  expect_identical(fit$prior$ssq, c(2, 1))
})
