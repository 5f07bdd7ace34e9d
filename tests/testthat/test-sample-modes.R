# The first coordinate tells two modes apart. In the upper one, the others have that SD.
two_modes <- function(sd) {
  function(x) {
    gpu_log_sum_exp(c(
      dnorm(x[1], -1000, log = TRUE) + sum(dnorm(x[-1], log = TRUE)),
      dnorm(x[1], 1000, log = TRUE) + sum(dnorm(x[-1], 0, sd, log = TRUE))
    ))
  }
}

test_backends("a chain stays in a mode that is low but wide", on = main_backends(), {
  run <- function(sd, warmup) {
    in_upper_mode(two_modes(sd), size = 51, chains = 8, warmup = warmup, seed = 2)
  }
  began <- run(10, 0)
  expect_true(began %in% 1:3)
  # The shorter warm-up looks for stuck chains while they are still on their way to the modes.
  expect_identical(c(run(10, 100), run(1e4, 100), run(10, 30)), rep(began, 3))
})

test_backends("a chain leaves a mode of negligible mass", on = main_backends(), {
  density <- function(x) gpu_log_sum_exp(dnorm(x, c(-1, 3), 0.01, log = TRUE) - c(0, 100))
  expect_gt(in_upper_mode(density, chains = 16, warmup = 0), 0)
  expect_identical(in_upper_mode(density, chains = 16, warmup = 100), 0L)
})

test_that("a run that is saved during a survey of the modes resumes to the same draws", {
  path <- withr::local_tempfile()
  run <- function(...) {
    without_warnings(sample_x(
      two_modes(10),
      size = 51, chains = 8, warmup = 30, draws = 1, seed = 2, device = "cpu", ...
    ))$draws
  }
  expected <- run()
  local({
    saves <- 0
    local_patch("save_checkpoint", function(save) {
      function(checkpoint, run_state) {
        saves <<- saves + (run_state$batches[[1]]$sweeps == 11)
        if (saves == 30 && save(checkpoint, run_state)) stop("crash")
        FALSE
      }
    })
    expect_error(run(checkpoint = path, checkpoint_interval = 1e-9), "crash")
  })
  expect_identical(run(checkpoint = path), expected)
})

test_that("starts do not depend on the density's constant", {
  starts <- lapply(c(0, -1e9, 1e9), function(constant) {
    starts_of(function(x) constant - 1e12 * x^2)[, 1]
  })
  expect_equal(starts[[2]], starts[[1]])
  expect_equal(starts[[3]], starts[[1]])
  # The one trajectory shrinks them all by a random factor, so only their relative spread tells.
  expect_gt(sd(starts[[1]]), 2 * abs(mean(starts[[1]])))
})

test_that("a coordinate that needs a short range does not shorten the others'", {
  for (narrow in list(function(x) -cosh(1000 * x), function(x) dunif(x, -1e-3, 1e-3, log = TRUE))) {
    starts <- starts_of(function(x) narrow(x[1]) - 1e12 * x[2]^2, size = 2)
    expect_lt(max(abs(starts[, 1])), 0.05)
    expect_gt(sd(starts[, 2]), 0.7)
  }
})
