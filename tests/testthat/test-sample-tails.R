# The projection of `x` on the unit vector has that log density, and all else is normal.
heavy_along <- function(unit, density = function(s) dcauchy(s, log = TRUE)) {
  function(x) density(sum(unit * x)) - sum((x - unit * sum(unit * x))^2) / 2
}

test_backends("a Cauchy among normals gets its far tails", on = main_backends(), {
  for (unit in list(c(1, rep(0, 29)), sin(1:10) / sqrt(sum(sin(1:10)^2)))) {
    fit <- converged(sample_x(heavy_along(unit), size = length(unit)))
    expect_identical(hazard_of(fit), "a heavy tail")
    uniform <- matrix(pcauchy(as.matrix(fit, "x") %*% unit), fit$sampling$draws)
    for (share in c(0.005, 0.1)) {
      expect_means(array(c(uniform < share, uniform > 1 - share) + 0, c(dim(uniform), 2)), share)
    }
  }
})

test_that("a heavy tail is found in any direction", {
  local_gpu_options(device = "cpu")
  hazard <- function(...) hazard_of(without_warnings(sample_x(..., draws = 1)))
  difference <- heavy_along(c(1, -1, rep(0, 18)) / sqrt(2))
  diagonal <- heavy_along(rep(0.2, 25), function(s) dt(s, 3, log = TRUE))
  for (seed in 1:2) {
    expect_identical(hazard(difference, size = 20, seed = seed), "a heavy tail")
    expect_identical(hazard(diagonal, size = 25, seed = seed), "a heavy tail")
    expect_false(is.na(hazard(function(x) -6.5 * log1p(sum(x^2) / 3), size = 10, seed = seed)))
  }
})

test_that("a heavy tail is found where the history has too few points", {
  one_heavy <- function(x) dcauchy(x[1], log = TRUE) - sum(x[-1]^2) / 2
  # The first draws complete the search of so short a warm-up.
  fit <- short_x(
    one_heavy,
    size = 6600, chains = 16, warmup = 10, draws = 1, thin = 54, device = "cpu"
  )
  expect_true(all(fit$trajectories$missed_tail))
})

test_that("a large normal with correlated pairs keeps the shared sampler", {
  pairs <- function(x) -sum(x^2) / 2 - 50 * sum((x[1:1000] - x[1001:2000])^2)
  fit <- short_x(pairs, size = 2000, warmup = 300, draws = 1, device = "cpu")
  expect_gt(fit$steps, 64)
  expect_true(is.na(hazard_of(fit)))
})

test_that("a gently curved ridge gets the local sampler", {
  banana <- function(x) dnorm(x[1], log = TRUE) + dnorm(x[2], x[1]^2 / 2, 0.5, log = TRUE)
  fit <- short_x(banana, size = 2, warmup = 1000, draws = 1, device = "cpu")
  expect_identical(hazard_of(fit), "sharp bends")
})

test_that("draws that stop short of a tail's far end give a warning", {
  local_gpu_options(device = "cpu")
  fit <- short_x(heavy_along(c(1, rep(0, 9))), size = 10, warmup = 1000, draws = 1)
  # Without jumps and with a shorter scale, the chains cannot go far.
  state <- fit$sampler$parts[[1]]$state
  state$jump_directions[] <- 0
  state$scales[1] <- state$scales[1] / 4
  fit$sampler$parts[[1]]$state <- state
  expect_match(capture_warnings(gpu_extend(fit, 1000)), "heavy tail", all = FALSE)
})

test_backends("a run with jumps extends to the same bits", on = main_backends(), {
  run <- function(draws) short_x(heavy_along(c(0.6, 0.8)), size = 2, warmup = 500, draws = draws)
  whole <- run(12)
  expect_gt(length(whole$sampler$parts[[1]]$state$jump_lines), 0)
  expect_same_fit(without_warnings(gpu_extend(run(5), 7)), whole)
})

test_that("a narrow spike that the steps pass over gives a warning", {
  local_gpu_options(device = "cpu")
  spiked <- function(x) log(dnorm(x, 0, 0.001) + dnorm(x)) + dnorm(0.3, x, 0.15, log = TRUE)
  expect_warning(
    suppressWarnings(sample_x(spiked, draws = 500, seed = 2), classes = "gpubayes_convergence"),
    class = "gpubayes_divergence"
  )
})
