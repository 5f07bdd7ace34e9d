optimise_x <- function(density, declared = parameter(), ...) {
  gpu_optimise(density, list(x = declared), seed = 1, ...)
}

optimise_glm <- function(reference, ...) {
  density <- switch(reference$family$family,
    binomial = function(x, design, y) sum(dbinom(y, 1, plogis(design %*% x), log = TRUE)),
    poisson = function(x, design, y) sum(dpois(y, exp(design %*% x), log = TRUE))
  )
  data <- list(design = model.matrix(reference), y = reference$y)
  optimise_x(density, parameter(length(coef(reference))), data = data, ...)
}

expect_ratios <- function(found, truth, tolerance = 1e-5) {
  testthat::expect_lt(max(abs(c(found) / c(truth) - 1)), tolerance)
}

test_backends("the mode and covariance are those of glm()", on = main_backends(), {
  reference <- glm(case ~ age + spontaneous, binomial, infert, control = list(epsilon = 1e-14))
  expect_silent(found <- optimise_glm(reference))
  expect_ratios(coef(found), coef(reference))
  expect_ratios(vcov(found), vcov(reference))
  expect_equal(found$log_density, c(logLik(reference)))
})

test_that("the answers do not depend on the units", {
  for (unit in c(1e-9, 1e9)) {
    reference <- glm(carb ~ I(hp * unit) + I(wt + 2000), poisson, mtcars, epsilon = 1e-12)
    expect_silent(found <- optimise_glm(reference, draws = 0))
    expect_ratios(coef(found), coef(reference), 1e-4)
    expect_ratios(vcov(found), vcov(reference), 1e-4)
    y <- unit * cars$speed
    expect_silent(found <- gpu_optimise(
      normal_model$density, normal_model$parameters, list(y = y),
      draws = 0, seed = 1
    ))
    sigma <- sqrt(mean((y - mean(y))^2))
    expect_ratios(coef(found), c(mean(y), sigma))
    expect_ratios(summary(found)$se, sigma / sqrt(c(50, 100)))
  }
})

test_that("the Jacobian moves the mode, and is always in the approximation", {
  density <- function(x) dgamma(x, 200, 4, log = TRUE)
  generated <- function(x) list(log_x = log(x))
  found <- optimise_x(density, parameter(lower = 0), generated = generated)
  expect_ratios(c(coef(found), vcov(found)), c(199 / 4, 199 / 16))
  expect_ratios(coef(optimise_x(density, parameter(lower = 0), jacobian = TRUE)), 50)
  expect_ratios(unlist(found$laplace[c("mean", "covariance")]), c(log(50), 1 / 200))
  expect_equal(found$generated$log_x, log(found$mode$x))
  draws <- posterior::as_draws_df(found)
  expect_equal(draws$log_x, log(draws$x))
  expect_gt(ks.test(draws$log_x, "pnorm", log(50), sqrt(1 / 200))$p.value, 0.001)
  # The ratios average to the density's integral.
  expect_equal(mean(exp(found$laplace$log_ratios)), 1, tolerance = 0.01)
  expect_output(print(found), "reached from 4 of 4 starts.*Pareto k")
})

test_that("constrained modes have their closed forms", {
  counts <- c(30, 50, 120)
  found <- optimise_x(function(x) sum(counts * log(x)), parameter(3, type = "simplex"), draws = 0)
  p <- counts / 200
  expect_ratios(coef(found), p)
  expect_ratios(vcov(found), (diag(p) - tcrossprod(p)) / 200)
  s <- unname(cov(cars))
  density <- function(x) {
    determinant <- x[1, 1] * x[2, 2] - x[2, 1]^2
    -25 * (log(determinant) + sum(c(x[2, 2], -x[2, 1], -x[1, 2], x[1, 1]) * c(s)) / determinant)
  }
  found <- optimise_x(density, parameter(2, type = "covariance"), draws = 0)
  expect_ratios(found$mode$x, s)
  expect_ratios(summary(found)$se^2, (s^2 + tcrossprod(diag(s))) / 50)
})

test_that("a search that finds no strict maximum says why", {
  warns <- function(class, message, ...) {
    expect_warning(found <- gpu_optimise(..., draws = 0, seed = 1), message, class = class)
    found
  }
  centred <- function(mu, tau, z, y, sigma) {
    sum(dnorm(y, z, sigma, log = TRUE)) + sum(dnorm(z, mu, tau, log = TRUE))
  }
  found <- warns("gpubayes_unbounded", "tau = ", centred, schools$parameters, schools$data)
  expect_false(found$converged)
  expect_error(vcov(found), "no covariance.*no maximum")
  x <- list(x = parameter())
  warns("gpubayes_unbounded", "x = ", function(x) x, x)
  pair <- list(a = parameter(), b = parameter(), c = parameter())
  warns("gpubayes_hessian", "at a = .* b = [^c]*\n", function(a, b, c) -(a + b - 3)^2 - c^2, pair)
  warns("gpubayes_hessian", "at a = .* b = [^c]*\n", function(a, b, c) -(a * b - 3)^2 - c^2, pair)
  warns("gpubayes_hessian", "x = ", function(x) sum(plogis(x * 1:3, log.p = TRUE)), x)
  rosenbrock <- function(a, b, c) -100 * (b - a^2)^2 - (5 - a)^2 - c^2
  warns("gpubayes_convergence", "did not converge", rosenbrock, pair, iterations = 2)
})

test_that("a mode on a bound is named, and the rest keep their standard errors", {
  density <- function(mu, x) dnorm(mu, 3, 2, log = TRUE) + dnorm(x, -1, log = TRUE)
  parameters <- list(mu = parameter(), x = parameter(lower = 0))
  expect_warning(
    found <- gpu_optimise(density, parameters, draws = 0, seed = 1), "on a bound.*, at x",
    class = "gpubayes_boundary"
  )
  expect_equal(summary(found)[-1], data.frame(mode = c(3, 0), se = c(2, NA)), tolerance = 1e-6)
  # The density is flat near the bound here too, but the mode is inside.
  density <- function(x) sum(dnorm(x, 5, log = TRUE))
  found <- optimise_x(density, parameter(90, 0), init = list(x = rep(1e-20, 90)), draws = 0)
  expect_ratios(coef(found), 5)
})

test_that("different modes are reported, and the highest is kept", {
  density <- function(x) log(dnorm(x, -1, 0.3) + 2 * dnorm(x, 1.5, 0.3))
  expect_warning(
    found <- optimise_x(density, starts = 8, draws = 0), "2 different modes",
    class = "gpubayes_modes"
  )
  expect_ratios(coef(found), 1.5)
})

test_that("a poor approximation warns, and its Pareto k is loo's", {
  funnel <- function(x) -x[1]^2 / 18 + sum(dnorm(x[-1], 0, exp(x[1] / 2), log = TRUE))
  expect_warning(found <- optimise_x(funnel, parameter(5)), "Pareto k", class = "gpubayes_laplace")
  truncated <- function(x) ifelse(x > -1, -x^2 / 2, -Inf)
  expect_warning(optimise_x(truncated), "not finite at", class = "gpubayes_laplace")
  expect_identical(optimise_x(function(x) -x^2)$laplace$pareto_k, -Inf)
  skip_if_not_installed("loo")
  smoothed <- suppressWarnings(loo::psis(found$laplace$log_ratios, r_eff = 1))
  expect_equal(found$laplace$pareto_k, loo::pareto_k_values(smoothed), tolerance = 1e-6)
})

test_that("a model that is too large for a Hessian gets its mode", {
  scales <- 10^seq(-4, 4, length.out = 2001)
  found <- optimise_x(function(x) -sum((x / scales - 3)^2), parameter(2001), starts = 1)
  expect_ratios(coef(found), 3 * scales)
  expect_error(as_draws(found), "at most 2,000")
})

test_that("without a Hessian, neither a saddle nor an endless rise passes for a mode", {
  large <- function(density) {
    gpu_optimise(density, list(x = parameter(), z = parameter(2001)), starts = 1, seed = 1)
  }
  expect_silent(found <- large(function(x, z) -(x^2 - 4)^2 - sum(z^2)))
  expect_ratios(abs(found$mode$x), 2)
  separated <- function(x, z) sum(plogis(x * 1:3, log.p = TRUE)) - sum((z - 1)^2)
  expect_warning(found <- large(separated), "at x = ", class = "gpubayes_hessian")
  expect_false(found$converged)
})

test_that("a bound that rounds the mode away is named", {
  expect_error(optimise_x(function(x) -x^2, parameter(lower = -1e20)), "`x` has the bound -1e")
})

test_that("a trace that differs at the mode is an error", {
  expect_error(optimise_x(function(x) -(x - 20)^2 - anyNA(sqrt(10 - x))), "search went near there")
})

test_that("confint() is Wald's on a scale without bounds", {
  density <- function(p, rate, below, mu, share) {
    dbinom(1, 20, p, log = TRUE) + dpois(2, rate, log = TRUE) + dpois(2, 5 - below, log = TRUE) +
      dnorm(mu, 3, 2, log = TRUE) + sum(c(1, 19) * log(share))
  }
  found <- gpu_optimise(density, draws = 0, seed = 1, list(
    p = parameter(lower = 0, upper = 1), rate = parameter(lower = 0), below = parameter(upper = 5),
    mu = parameter(), share = parameter(2, type = "simplex")
  ))
  z <- qnorm(c(0.05, 0.95))
  p <- plogis(qlogis(0.05) + z / sqrt(0.95))
  rate <- 2 * exp(z / sqrt(2))
  truth <- rbind(p, rate, 5 - rev(rate), 3 + 2 * z, p, 1 - rev(p))
  expect_ratios(confint(found, level = 0.9), truth, 1e-4)
  expect_equal(dimnames(confint(found, "mu")), list("mu", c("2.5 %", "97.5 %")))
  expect_error(confint(found, "nu"), "`parm` must have names")
})

test_that("the search leaves the plateau of a saturated curve", {
  truth <- coef(nls(circumference ~ SSlogis(age, top, middle, width), Orange))
  density <- function(top, middle, width, sigma, age, circumference) {
    sum(dnorm(circumference, top / (1 + exp((middle - age) / width)), sigma, log = TRUE))
  }
  positive <- parameter(lower = 0)
  parameters <- list(top = parameter(), middle = parameter(), width = positive, sigma = positive)
  found <- suppressWarnings(
    gpu_optimise(density, parameters, Orange, draws = 0, seed = 1),
    classes = "gpubayes_modes"
  )
  expect_ratios(coef(found)[1:3], truth, 1e-4)
})

test_that("a large model converges along a narrow ridge", {
  size <- 2100
  truth <- 1e5 + 1e3 * sin(seq_len(size) / 300)
  y <- truth - 1e4 * diff(c(0, diff(truth), 0))
  density <- function(x) -sum((y - x)^2) / 2e6 - sum(diff(x)^2) / 200
  expect_silent(found <- optimise_x(density, parameter(size), starts = 1))
  expect_lt(max(abs(found$mode$x - truth)), 0.1)
})
