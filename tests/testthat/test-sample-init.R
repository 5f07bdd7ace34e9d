two_modes <- function(x, y) log(dnorm(x, -20) + dnorm(x, 20)) - y^2

start_modes <- function(init, ...) {
  parameters <- list(x = parameter(), y = parameter())
  suppressWarnings(
    gpu_sample(two_modes, parameters, init = init, warmup = 50, draws = 5, seed = 1, ...),
    classes = "gpubayes_convergence"
  )
}

test_backends("each form of `init` starts the chains", on = main_backends(), {
  sides <- function(...) unname(sign(start_modes(...)$draws[1, , "x"]))
  expect_equal(sides(list(x = -20)), rep(-1, 4))
  expect_equal(sides(function() list(x = rnorm(1, 20), y = 0)), rep(1, 4))
  expect_equal(sides(list(list(x = 20), list(x = -20, y = 1)), chains = 2), c(1, -1))
  by_chain <- function(chain_id) list(x = if (chain_id %% 11 == 0) 20 else -20)
  expect_equal(which(sides(by_chain, chains = 36) > 0), c(11, 22, 33))
  parameters <- list(x = parameter(), y = parameter())
  expect_equal(sides(gpu_optimise(two_modes, parameters, init = list(x = -15))), rep(-1, 4))
})

test_that("a seed fixes the starts that a function draws", {
  init <- function() list(x = rnorm(1, 20))
  expect_identical(start_modes(init)$draws, start_modes(init)$draws)
})

test_that("`init` reaches a support that the probes miss", {
  density <- function(theta, width) sum(dunif(c(10, 90), theta - width, theta + width, log = TRUE))
  sample <- function(...) {
    parameters <- list(theta = parameter(), width = parameter(lower = 0, upper = 60))
    without_warnings(gpu_sample(density, parameters, draws = 100, seed = 1, ...))
  }
  expect_error(sample(), "not finite at any start.*give `init`")
  expect_lt(max(abs(as.matrix(sample(init = list(theta = 50)), "theta") - 50)), 20)
  starts <- list(list(theta = 50, width = 55), list(theta = 50, width = 5))
  expect_error(sample(init = starts, chains = 2), "not finite at `init\\[\\[2\\]\\]`.*width = 5")
})

test_that("the trace is compared with plain R at `init`", {
  density <- function(x) -x^2 - anyNA(sqrt(50 - x))
  expect_error(sample_x(density, init = list(x = 60)), "in plain R but .* at x = 60")
})

test_that("an `init` that cannot be used is named", {
  parameters <- list(
    sigma = parameter(lower = 0), b = parameter(c(3, 2)), p = parameter(c(2, 2), type = "simplex"),
    l = parameter(2, type = "cholesky_covariance"), r = parameter(2, type = "correlation"),
    below = parameter(upper = ~sigma)
  )
  refused <- function(init, message) {
    expect_error(gpu_sample(function(...) 0, parameters, init = init), message)
  }
  refused(list(sigm = 1), "`sigm`, which is not a parameter.*`sigma`")
  refused(list(sigma = 0), "`init\\$sigma` = 0 is outside its constraint")
  refused(list(sigma = NA), "`init\\$sigma` must be finite")
  refused(list(b = matrix(0, 2, 3)), "dimensions 3 by 2, but it has dimensions 2 by 3")
  refused(list(p = cbind(c(0.3, 0.7), c(0.4, 0.6))), "Each row must be positive, with a sum of 1")
  refused(list(l = chol(diag(2) + 1)), "lower triangular")
  refused(list(r = 2 - diag(2)), "positive definite")
  refused(list(below = 0), "uses `sigma`, so `init` must give that too")
  refused(list(below = 2, sigma = 1), "`init\\$below` = 2 is outside.*below 1")
  refused(list(list(), list()), "2 lists of values, but needs 4")
  refused(function(chain_id) list(sigma = 3 - chain_id), "`init\\(chain_id = 3\\)\\$sigma`")
  refused(function(id) list(sigma = id), "function of nothing or of `chain_id`")
  refused(2, "no number but 0")
  refused("random", "must be a list whose entries have names")
})

test_that("`init` may be 0 or a fit", {
  parameters <- list(y = parameter(), x = parameter(lower = 3))
  expect_equal(c(read_init(0, parameters, 4)), c(0, 0))
  expect_silent(gpu_optimise(function(x, y) -(x - 9)^2 - y^2, parameters, init = 0, draws = 0))
  fit <- start_modes(list(x = -20))
  expect_equal(unname(sign(start_modes(fit)$draws[1, , "x"])), rep(-1, 4))
  expect_equal(c(read_init(fit, parameters["y"], 4)), unname(fit$draws[5, , "y"]))
  expect_error(read_init(fit, list(z = parameter()), 4), "have some of these parameters")
})
