times <- c(0, 0.5, 2, 6)
tight <- function(y, times, func, parms = NULL, ...) {
  gpu_ode(y, times, func, parms, 1e-10, 1e-10, ...)
}

test_backends("gradients in states and parameters match differences", {
  doses <- data.frame(
    unit = c(1, 2, 2, 3), var = c("gut", "gut", "blood", "blood"), time = c(1, 0.7, 3, 1),
    value = 1:4 / 2,
    method = c("add", "add", "multiply", "replace")
  )
  long <- data.frame(unit = c(3, 1, 2, 1, 3, 2), time = c(4, 5, 6, 0.5, 1.5, 2))
  expect_ode_gradient(x = c(0.3, -0.2, 0.6, -1, 1.2), function(x) {
    parms <- data.frame(ka = exp(x[1:3]), ke = exp(x[4]))
    found <- tight(
      data.frame(gut = x[5] * 1:3, blood = 0), long, oral, parms, events = doses, start = 0
    )
    sum(found$blood^2 * 1:6) + found$gut[5]
  })
})

test_backends("gradients pass through closures, other results and lags", on = main_backends(), {
  expect_ode_gradient(x = c(0.8, 1.3, 0.4, 1.5), function(x) {
    lagged <- function(t, y, parms) {
      rate <- if (t > x[1] && t < x[1] + x[2]) 2 else 0
      list(c(rate - parms$k * y[1]^x[4], y[1]), scaled = y[2] * exp(x[3]))
    }
    found <- tight(c(0.1, 0), times, lagged, list(k = x[3]))
    sum(found[, "scaled"]) + sum(found[, 2]^2)
  })
})

test_backends("gradients pass through curved switches and probabilities", on = main_backends(), {
  expect_ode_gradient(x = c(0.3, 2, 1.5, 0.4), function(x) {
    forced <- function(t, y, parms) {
      shares <- c(pgamma(t, x[2], x[3]), pbeta(t / 7, x[2], x[3]))
      list(c(exp(-x[1] * t) < 0.5, sin(5 * t) > x[4], shares) - 0.2 * y)
    }
    sum(tight(double(4), c(0.5, 6), forced, method = "rosenbrock")[2, -1] * 1:4)
  })
})

test_backends("gradients pass through a jump that a state sets off", on = main_backends(), {
  expect_ode_gradient(x = c(2, 5, 0.7), function(x) {
    slowing <- function(t, y, parms) list(if (y > x[3]) -x[1] * (1 + y^2 / 9) else -0.1 * x[1])
    tight(x[2], c(0, 10), slowing)[[2, 2]]
  })
})

test_backends("gradients of a stiff system match differences", on = main_backends(), {
  expect_ode_gradient(x = log(c(0.04, 3e7, 1e4)), function(x) {
    sum(log(tight(c(1, 0, 0), c(0, 1, 1e3), robertson, exp(x), method = "lsoda")[-1, -1]))
  })
})

test_backends("sensitivities stay stable where the states rest", on = main_backends(), {
  resting <- function(x) {
    gpu_ode(x[1] / x[2], c(0, 500), function(t, y, k) list(k[1] - k[2] * y), x)[[2, 2]]
  }
  f <- gpu_log_density(resting, list(x = parameter(2, lower = 0)))
  expect_equal(f$gradient(log(c(4, 2)), jacobian = FALSE), c(2, -2), tolerance = 1e-3)
})

test_backends("the posterior is that of the closed form", on = main_backends(), {
  at <- c(0.5, 1, 2, 4, 8)
  ka <- c(1, 1.5, 2.5)
  means <- function(ke) outer(ka, at, function(ka, t) oral_exact(t, ka, ke))
  seen <- means(0.3) + withr::with_seed(1, stats::rnorm(15, 0, 0.05))
  model <- function(ke) {
    found <- gpu_ode(c(gut = 1, blood = 0), at, oral, data.frame(ka, ke), start = 0)
    sum(stats::dnorm(seen, found[, , "blood"], 0.05, log = TRUE))
  }
  fit <- gpu_sample(
    model, list(ke = parameter(lower = 0.01, upper = 0.9)), warmup = 300, draws = 500, seed = 1
  )
  grid <- seq(0.1, 0.6, 0.001)
  weights <- vapply(grid, function(ke) prod(stats::dnorm(seen, means(ke), 0.05)), 1)
  exact <- stats::cov.wt(cbind(grid), weights, method = "ML")
  draws <- as.matrix(fit)[, "ke"]
  expect_lt(abs(mean(draws) - exact$center) / sqrt(exact$cov), 0.15)
  expect_equal(stats::sd(draws), sqrt(c(exact$cov)), tolerance = 0.1)
  expect_identical(fit$failed_solves, double(4))
})

test_backends("failed solves are rejected and counted, in extensions too", on = main_backends(), {
  # The solution blows up before t = 1 if the rate is over 1.
  model <- function(rate) {
    0 * gpu_ode(1, 0:1, function(t, y, parms) list(rate * y^2))[[2, 2]] - 2 * (rate - 0.5)^2
  }
  expect_warning(
    fit <- suppressWarnings(classes = "gpubayes_convergence", {
      gpu_sample(
        model, list(rate = parameter()), warmup = 100, draws = 100, seed = 1, init = list(rate = 0)
      )
    }),
    "solves of the differential equations failed"
  )
  expect_lt(max(fit$draws[, , "rate"]), 1.001)
  expect_true(all(fit$failed_solves > 0))
  longer <- suppressWarnings(gpu_extend(fit, 20))
  expect_gt(sum(longer$failed_solves), sum(fit$failed_solves))
  expect_lt(sum(longer$failed_solves), 2 * sum(fit$failed_solves))
})

test_that("a model may solve on data alone, within a loop, and in `generated`", {
  local_gpu_options(device = "cpu")
  decay <- function(t, y, k) list(-k * y)
  model <- function(k) {
    fixed <- gpu_ode(2, 0:1, decay, 0.5)[[2, 2]]
    last <- Reduce(function(y, i) gpu_ode(y, c(0, 0.05), decay, k)[[2, 2]], 1:20, fixed)
    stats::dnorm(log(last), 0, 0.1, log = TRUE)
  }
  later <- function(k) list(left = gpu_ode(1, c(0, 2), decay, k)[[2, 2]])
  f <- gpu_log_density(model, list(k = parameter()))
  expect_equal(f$gradient(0.1), 100 * (log(2) - 0.6), tolerance = 1e-4)
  fit <- without_warnings(
    gpu_sample(
      function(k) -k^2, list(k = parameter()), generated = later, warmup = 20, draws = 20, seed = 1
    )
  )
  expect_equal(fit$draws[, , "left"], exp(-2 * fit$draws[, , "k"]), tolerance = 1e-4)
  expect_null(fit$sampler$model$generated[["fun"]])
  expect_error(
    gpu_log_density(function(k) gpu_ode(1, c(0, exp(k)), decay, 1)[[2, 2]], list(k = parameter())),
    "`times` cannot depend on a parameter"
  )
})

test_backends("a cold Lennard-Jones cluster obeys equipartition", on = main_backends(), {
  temperature <- 0.005
  # A weak spring to each atom's place keeps the cluster from drifting and turning.
  energy <- function(shift) cluster_potential(cluster$atoms + shift) + 5 * sum(shift^2)
  fit <- gpu_sample(
    function(shift) -energy(shift) / temperature, list(shift = parameter(c(13, 3))),
    generated = function(shift) list(energy = energy(shift)), init = 0, warmup = 500, draws = 1000,
    seed = 1
  )
  least <- stats::optim(numeric(39), energy, method = "BFGS")$value
  expect_equal(mean(as.matrix(fit)[, "energy"]) - least, 39 * temperature / 2, tolerance = 0.03)
})
