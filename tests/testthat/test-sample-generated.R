test_that("an error in `generated` costs only its draws", {
  for (generated in list(
    function(x) list(a = if (x > 21) stop("Too high.") else x),
    function(x) list(a = if (x > 21 || x < 10) stop("Too high.") else x),
    function(x) list(a = if (x > 21 || x < 0) stop("Too high.") else x)
  )) {
    said <- capture_warnings(fit <- near_20(generated))
    x <- fit$draws[, , "x"]
    expect_identical(fit$draws[, , "a"], ifelse(x > 21, NA, x))
    expect_length(said, 1)
    first <- which(x > 21)[1]
    expect_match(said, paste0("at ", sum(x > 21), " of .*draw ", first, " of chain 1.*Too high"))
  }
  expect_warning(longer <- without_warnings(gpu_extend(fit)), "draw 1[0-9]{2} of chain 1")
  expect_identical(is.na(longer$draws[, , "a"]), longer$draws[, , "x"] > 21)
  expect_warning(near_20(function(x) list(a = if (x > 21) 1:2 else 1)), "same names and lengths")
  expect_warning(near_20(function(x) list(a = if (x > 21) "high" else 1)), "must return numbers")
  expect_error(near_20(function(x) list(a = stop("Never."))), "`generated` fails.*Never")
})

test_that("a fit keeps what `generated` uses, and nothing else", {
  secret <- paste0("not", "-for-the-fit")
  times <- 2
  helper <- function(x) times * sort(x)
  fit <- near_20(function(x, shift) list(a = helper(x) + shift()), data = list(shift = \() times))
  expect_length(grepRaw(secret, serialize(fit, NULL)), 0)
  times <- 3
  rm(helper)
  longer <- without_warnings(gpu_extend(fit))
  expect_identical(longer$draws[, , "a"], 2 * longer$draws[, , "x"] + 2)
})

test_that("an extension refuses a `generated` that gives other quantities", {
  withr::local_options(test_times = 2)
  fixed <- near_20(function(x) list(a = getOption("test_times") * sort(x), b = rbinom(1, 1, 0.1)))
  random <- near_20(function(x) list(a = rnorm(1, getOption("test_times"))))
  # The fits of version 0.5.0 have no fingerprint.
  fixed$sampler$model$generated$fingerprint <- NULL
  for (fit in list(fixed, random)) expect_no_error(without_warnings(gpu_extend(fit, 1)))
  options(test_times = 3)
  for (fit in list(fixed, random)) expect_error(gpu_extend(fit, 1), "no longer gives")
})

test_that("a checkpoint is refused once a helper of `generated` has changed", {
  path <- withr::local_tempfile()
  helper <- function(x) sort(x)
  run <- function() near_20(function(x) list(a = helper(x)), checkpoint = path)
  first <- run()
  expect_message(again <- run(), class = "gpubayes_resumed")
  expect_identical(again$draws, first$draws)
  helper <- function(x) -sort(x)
  expect_error(run(), "another model")
})
