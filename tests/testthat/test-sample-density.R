y <- c(1, 4, 2)

test_backends("the compiled density and gradient are right at one point and at many", {
  f <- gpu_log_density(normal_model$density, normal_model$parameters, list(y = y))
  points <- cbind(sin(1:150), cos(1:150))
  sigma <- exp(points[, 2])
  errors <- outer(-points[, 1], y, `+`) / sigma
  truth <- rowSums(dnorm(errors, log = TRUE)) - 3 * log(sigma)
  expect_equal(f(points, jacobian = FALSE), truth)
  expect_equal(f(points[7, ]), truth[7] + points[7, 2])
  expect_equal(f(list(sigma = sigma[7], mu = points[7, 1])), truth[7])
  expect_equal(f$gradient(points), cbind(rowSums(errors) / sigma, rowSums(errors^2) - 2))
  expect_equal(f$constrain(points), cbind(mu = points[, 1], sigma = sigma))
}, on = main_backends())

test_that("the density compiles once, and again after it is saved", {
  f <- gpu_log_density(normal_model$density, normal_model$parameters, list(y = y))
  value <- f(c(1, 2))
  programs <- environment(f)$compiled$programs
  f(c(3, 4))
  expect_identical(environment(f)$compiled$programs, programs)
  expect_identical(unserialize(serialize(f, NULL))(c(1, 2)), value)
  control <- list(fnscale = -1, reltol = 1e-14)
  best <- optim(f$start, f, f$gradient, jacobian = FALSE, method = "BFGS", control = control)
  expect_equal(f$constrain(best$par), list(mu = 7 / 3, sigma = sqrt(14) / 3), tolerance = 1e-5)
})

test_that("declared values are never taken for unconstrained ones, or rounded away", {
  f <- flat_density(list(b = parameter(2), s = parameter(lower = 0)))
  declared <- c(s = 5, `b[1]` = 1, `b[2]` = 2)
  expect_error(f(declared), "on the declared scale")
  expect_error(f$gradient(rbind(declared)), "on the declared scale")
  expect_equal(f$unconstrain(declared), c(1, 2, log(5)))
  f <- gpu_log_density(function(a, b) a - b, list(a = parameter(), b = parameter()))
  expect_equal(f(c(a = 3, b = 1)), 2)
  expect_error(f(c(b = 1, a = 3)), "on the declared scale")
  expect_error(flat_density(list(x = parameter(lower = -1e20)))(list(x = 3)), "has the bound -1e")
})

test_that("the Jacobian keeps the density's integral", {
  f <- gpu_log_density(function(x) dunif(x, 2, 9, log = TRUE), list(x = parameter(1, 2, 9)))
  expect_equal(integrate(function(x) exp(f(matrix(x))), -30, 30)$value, 1, tolerance = 1e-6)
})

test_that("a fit gives its density and its log likelihood", {
  generated <- function(mu, sigma, y) list(log_lik = dnorm(y, mu, sigma, log = TRUE))
  fit <- without_warnings(gpu_sample(
    normal_model$density, normal_model$parameters, list(y = cars$speed), generated,
    draws = 200, seed = 1
  ))
  f <- gpu_log_density(unserialize(serialize(fit, NULL)))
  logs <- unname(as.matrix(fit, "log_lik"))
  expect_equal(f(f$unconstrain(as.matrix(fit)), jacobian = FALSE), rowSums(logs))
  expect_error(f(as.matrix(fit, c("mu", "sigma"))), "on the declared scale")
  expect_error(f(1:3), "vector of 2 unconstrained values")
  expect_error(f(list(mu = 1)), "no value for the parameter `sigma`")
  expect_error(gpu_log_density(fit, data = list()), "has its own model")

  skip_if_not_installed("rstantools")
  skip_if_not_installed("loo")
  expect_equal(rstantools::log_lik(fit), logs)
  expect_equal(rstantools::log_lik(fit, draws = 2), `rownames<-`(logs[c(1, 800), ], c(1, 800)))
  suppressWarnings(expect_equal(loo::waic(fit)$estimates, loo::waic(logs)$estimates))
  fixed <- without_warnings(gpu_sample(
    function(mu, y) sum(dnorm(y, mu, 20, log = TRUE)), list(mu = parameter()), list(y = cars$speed),
    function(mu, y) list(log_lik = dnorm(y, mu, 20, log = TRUE)),
    draws = 200, seed = 1
  ))
  scores <- suppressWarnings(list(fixed = loo::loo(fixed), free = loo::loo(fit)))
  expect_equal(rownames(loo::loo_compare(scores)), c("free", "fixed"))
  fit$draws[1, 1, "log_lik[3]"] <- NA
  expect_error(loo::waic(fit), "`log_lik\\[3\\]` is missing or infinite")
})
