funnel <- function(x) dnorm(x[1], 0, 3, log = TRUE) + sum(dnorm(x[-1], 0, exp(x[1] / 2), TRUE))
cauchy <- function(x) dcauchy(x, log = TRUE)

centred <- function(mu, tau, z, y, sigma) {
  sum(dnorm(y, z, sigma, log = TRUE), dnorm(z, mu, tau, log = TRUE)) +
    dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE)
}

# Makes a fit go on with the local sampler, with a unit mass matrix and that macro step.
made_local <- function(fit, step) {
  state <- fit$sampler$parts[[1]]$state
  state[c("hazard", "log_step")] <- list(1, log(step))
  state$scales[] <- 1
  state$stretches[] <- 0
  fit$sampler$parts[[1]]$state <- state
  fit
}

chain_starts <- function(rows) lapply(seq_len(nrow(rows)), function(i) list(x = rows[i, ]))

# Each row of `exact` is a draw of `x`, and starts a chain. Returns the local sampler's draws.
from_exact_draws <- function(density, exact, step, draws) {
  # nolint start: object_usage_linter.
  fit <- short_x(
    density,
    size = ncol(exact), init = chain_starts(exact), chains = nrow(exact), warmup = 0, draws = 1
  )
  without_warnings(gpu_extend(made_local(fit, step), draws))
  # nolint end
}

# The chains are independent, so their own shares give the Monte Carlo error.
expect_uniform <- function(uniform, levels = c(0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)) {
  errors <- vapply(levels, function(p) {
    shares <- colMeans(uniform < p)
    (mean(shares) - p) / sd(shares) * sqrt(length(shares))
  }, 1)
  testthat::expect_lt(max(abs(errors)), 4)
}

test_backends("the local sampler keeps exact draws exact", on = main_backends(), {
  withr::local_seed(1)
  # With these steps most macro steps are split, and many cannot be reversed.
  v <- rnorm(2048)
  steep <- function(x) dnorm(x[1], log = TRUE) + sum(dnorm(x[-1], 0, exp(x[1]), log = TRUE))
  fit <- from_exact_draws(steep, cbind(v, exp(v) * matrix(rnorm(4096), 2048)), 1.5, 40)
  x <- fit$draws[-1, , ]
  expect_uniform(pnorm(x[, , 1]))
  expect_uniform(pchisq((x[, , 2]^2 + x[, , 3]^2) / exp(2 * x[, , 1]), 2))
  expect_lt(cor(x[1, , 1], x[40, , 1]), 0.2)
  statistics <- draw_statistics(fit)
  expect_gt(mean(statistics$n_leapfrog__[-1, ] > 2^(statistics$treedepth__[-1, ] + 1)), 0.3)

  # Here the orbits are deep, and on a GPU a whole block shares each chain.
  scales <- c(6, rep(1, 129))
  exact <- t(scales * matrix(rnorm(130 * 256), 130))
  x <- from_exact_draws(function(x) -sum((x / scales)^2) / 2, exact, 0.6, 20)$draws[-1, , 1:130]
  expect_uniform(pnorm(x[, , 1] / 6))
  expect_uniform(pchisq(rowSums(x[, , -1]^2, dims = 2), 129))
})

test_backends("the local sampler is exact at an edge and at a jump", on = main_backends(), {
  withr::local_seed(1)
  # Half of a normal, with its part above 1 raised by e^2.5.
  density <- function(x) ifelse(x > 0, 2.5 * (x > 1) - x^2 / 2, -Inf)
  mass <- function(x) pnorm(pmin(x, 1)) - 0.5 + exp(2.5) * (pnorm(pmax(x, 1)) - pnorm(1))
  exact <- abs(rnorm(2000))
  exact <- exact[runif(2000) < exp(2.5 * ((exact > 1) - 1))][1:128]
  fit <- from_exact_draws(density, matrix(exact), 0.7, 30)
  # So few chains seldom visit the outer hundredths, whose errors are then far from normal.
  expect_uniform(mass(fit$draws[-1, , 1]) / mass(Inf), c(0.1, 0.3, 0.5, 0.7, 0.9))
  expect_gt(sum(diff(fit$draws[-1, , 1] > 1) != 0), 100)
  expect_gt(sum(fit$divergences), 0)
})

test_that("the local sampler is calibrated on a centred hierarchical model", {
  withr::local_seed(1)
  # Each chain cannot have data of its own, so each fit has several independent copies of the model.
  density <- function(log_tau, theta, y) {
    sum(dnorm(c(log_tau, y - theta), log = TRUE), dnorm(theta, 0, exp(log_tau), log = TRUE))
  }
  parameters <- list(log_tau = parameter(4), theta = parameter(12))
  ranks <- replicate(30, {
    log_tau <- rnorm(4)
    theta <- rnorm(12, 0, exp(log_tau))
    y <- rnorm(12, theta)
    fit <- without_warnings(gpu_sample(
      density, parameters, list(y = y),
      chains = 1, warmup = 0, draws = 1, thin = 15, device = "cpu"
    ))
    draws <- as.matrix(without_warnings(gpu_extend(made_local(fit, 0.7), 55, device = "cpu")))
    rowSums(t(utils::tail(draws, calibration_draws)[, 1:8]) < c(log_tau, theta[1:4]))
  })
  expect_gt(calibration_p_value(rbind(c(ranks[1:4, ]), c(ranks[5:8, ]))), 0.005)
})

test_backends("hard posteriors get their tails, with no divergences", on = main_backends(), {
  tails <- function(x) array(c(x < 0.02, x > 0.98) + 0, c(dim(x)[1:2], 2))
  fit <- converged(sample_x(cauchy))
  expect_identical(hazard_of(fit), "a heavy tail")
  expect_means(tails(pcauchy(as.array(fit, "x"))), 0.02)

  fit <- converged(sample_x(funnel, size = 3))
  expect_output(print(fit), "0 of [0-9,]+ trajectories diverged.*WALNUTS.*trajectories a sweep")
  expect_means(tails(pnorm(as.array(fit, "x[1]"), 0, 3)), 0.02)

  banana <- function(x) dnorm(x[1], log = TRUE) + dnorm(x[2], x[1]^2, 0.2, log = TRUE)
  fit <- converged(sample_x(banana, size = 2))
  expect_identical(hazard_of(fit), "sharp bends")
  expect_means(tails(pnorm(as.array(fit, "x[1]"))), 0.02)
})

test_that("warm-up keeps the shared sampler only where it is safe", {
  local_gpu_options(device = "cpu")
  is_local <- function(run, ...) !is.na(hazard_of(without_warnings(run(..., draws = 1))))
  for (seed in 1:3) {
    for (warmup in c(300, 1000)) {
      expect_false(is_local(sample_schools, warmup = warmup, seed = seed))
      expect_true(is_local(sample_schools, density = centred, warmup = warmup, seed = seed))
    }
    one_heavy <- function(x) dt(x[1], 3, log = TRUE) - sum(x[-1]^2) / 2
    expect_true(is_local(sample_x, one_heavy, size = 30, seed = seed))
    expect_false(is_local(sample_x, function(x) sum(x - exp(x)), size = 30, seed = seed))
  }
  expect_false(is_local(sample_schools, chains = 512, warmup = 300))
})

test_that("a chain in another mode does not lengthen the others' trajectories", {
  far <- function(x) gpu_log_sum_exp(dnorm(x[1], c(-1, 1), 1e-3, log = TRUE)) - sum(x[-1]^2) / 2
  fit <- short_x(far, size = 5, draws = 100, device = "cpu")
  expect_setequal(sign(fit$draws[1, , 1]), c(-1, 1))
  expect_lt(fit$steps, 15)

  # This mode is lower and far narrower, and its chain is not to hold up the others.
  spike <- function(x) {
    gpu_log_sum_exp(c(-(x[1] + 1e3)^2 / 2, -25 - (x[1] - 0.1)^2 * 5e7)) - sum(x[-1]^2) / 2
  }
  init <- chain_starts(cbind(c(0.1, -1e3, -1e3, -1e3), 0, 0))
  fit <- short_x(spike, size = 3, draws = 100, init = init, device = "cpu")
  expect_identical(fit$trajectories$step_size < fit$step_size / 16, c(TRUE, FALSE, FALSE, FALSE))
  expect_lt(fit$steps, 15)
})

test_that("trouble that warm-up did not meet gives warnings", {
  local_gpu_options(device = "cpu")
  warnings <- capture_warnings(sample_x(funnel, size = 10, warmup = 0))
  expect_match(warnings, "diverged.*Warm-up did not meet this", all = FALSE)
  expect_match(warnings, "E-BFMI is 0.[012]", all = FALSE)
  expect_match(capture_warnings(sample_x(cauchy, warmup = 50)), "heavy tail", all = FALSE)
  flat <- short_x(function(x) 0 * x, warmup = 0, draws = 1)
  warnings <- capture_warnings(gpu_extend(made_local(flat, 1), 10))
  expect_match(warnings, "40 of 44 trajectories reached the limit", all = FALSE)
})

test_backends("a local run can be stopped anywhere, to the same bits", on = main_backends(), {
  run <- function(draws, ...) short_x(funnel, size = 3, warmup = 100, draws = draws, thin = 2, ...)
  whole <- run(12)
  expect_lt(whole$sampler$parts[[1]]$state$local_from, 80)
  expect_same_fit(without_warnings(gpu_extend(run(5), 7)), whole)
  path <- withr::local_tempfile()
  local({
    stops <- c(75, 85, 100, 103)
    local_patch("save_checkpoint", function(save) {
      function(checkpoint, run_state) {
        if (run_state$batches[[1]]$sweeps >= sweeps && save(checkpoint, run_state)) stop("crash")
        FALSE
      }
    })
    for (sweeps in stops) {
      expect_error(
        suppressMessages(run(12, checkpoint = path, checkpoint_interval = 1e-9)), "crash"
      )
    }
  })
  expect_same_fit(suppressMessages(run(12, checkpoint = path)), whole)
})
