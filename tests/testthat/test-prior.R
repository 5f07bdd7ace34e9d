test_that("the defaults are bayesm's", {
  prior <- unclass(quiet_fit(few_cameras, choice ~ zoom + price)$prior)
  expect_identical(prior, list(mubar = c(0, 0), Amu = 0.01, nu = 5, V = diag(5, 2)))
  expect_output(print(prior_bayesm()), "mubar = 0, Amu = 0.01, nu = k \\+ 3, V = nu")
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
