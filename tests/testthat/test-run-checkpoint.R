for (case in names(run_cases)) {
  precisions <- if (case %in% c("mixture", "glmer")) both_precisions else "double"
  test_backends(paste("a broken run of", case, "gives the draws of an unbroken one"),
    on = main_backends(), precisions = precisions,
    code = {
      path <- withr::local_tempfile()
      for (sweeps in c(1, 11, 12, 47, 82, 110, 111, 117)) {
        crash_at(sweeps, case, path, chains = 5, thin = 2)
      }
      resumed <- short_run(case, chains = 5, thin = 2, checkpoint = path)
      expect_same_fit(resumed, short_run(case, chains = 5, thin = 2))
      expect_same_fit(short_run(case, chains = 5, thin = 2, checkpoint = path), resumed)
      expect_identical(Sys.glob(paste0(path, "*")), path)
    }
  )
}

for (case in c("hmnl", "hlm", "glmer", "sample")) {
  test_that(paste("a run of", case, "goes on from any back end to any other"), {
    path <- withr::local_tempfile()
    others <- unique(c("baseline", main_backends()))
    sweeps <- c(30, 120, 210)
    for (i in 1:3) {
      backend <- rep_len(rev(others), 3)[i]
      on_backend(backend, crash_at(sweeps[i], case, path, chains = 9, warmup = 200, draws = 300))
    }
    early <- saved_batch(path)$draws
    fit <- on_backend(others[1], {
      short_run(case, chains = 9, warmup = 200, draws = 300, checkpoint = path)
    })
    expect_identical(fit$draws[1:10, , 2], early[, , 2])
    other <- short_run(case, warmup = 200, draws = 1000, seed = 2, device = "cpu")
    expect_same_posterior(fit, other)
  })
}

test_that("a run with no seed resumes with its own", {
  path <- withr::local_tempfile()
  withr::with_seed(3, crash_at(50, "hmnl", path, seed = NULL))
  expect_message(
    suppressWarnings(run_cases$hmnl(warmup = 110, draws = 12, checkpoint = path)), "Resuming"
  )
  expected <- withr::with_seed(3, short_run("hmnl", seed = NULL))
  expect_same_fit(short_run("hmnl", seed = NULL, checkpoint = path), expected)
})

test_that("a run towards `until_ess` resumes in any extension", {
  path <- withr::local_tempfile()
  for (sweeps in c(122, 130, 200)) crash_at(sweeps, "lmer", path, until_ess = 600)
  expected <- short_run("lmer", until_ess = 600)
  expect_same_fit(short_run("lmer", until_ess = 600, checkpoint = path), expected)
})

test_that("an extension has a checkpoint of its own, whose target may change", {
  path <- withr::local_tempfile()
  fit <- short_run("lmer", draws = 100)
  extend <- function(x, ...) without_warnings(gpu_extend(x, ..., checkpoint = path))
  first <- extend(fit, until_ess = 500)
  expect_identical(extend(fit, until_ess = 2000)$draws[seq_len(nrow(first$draws)), , ], first$draws)
  expect_error(extend(first, 5), "each of its extensions")
})

test_that("another run's checkpoint is refused by name and left alone", {
  path <- withr::local_tempfile()
  refused <- function(code, reason) {
    before <- tools::md5sum(path)
    error <- expect_error(without_warnings(code), reason, class = "gpubayes_error")
    expect_match(conditionMessage(error), basename(path), fixed = TRUE)
    expect_identical(tools::md5sum(path), before)
  }
  logit <- function(data = few_cameras, formula = choice ~ zoom + price, ...) {
    without_warnings(quiet_fit(data, formula, checkpoint = path, ...))
  }
  fit <- logit()
  expect_same_fit(logit(transform(few_cameras, choice = as.double(choice)))["draws"], fit["draws"])
  refused(logit(transform(few_cameras, price = replace(price, 7, 1.23))), "other data")
  refused(logit(formula = choice ~ zoom + I(price^2)), "another model")
  refused(logit(prior = prior_bayesm(nu = 9)), "another model or prior")
  refused(logit(signs = c(price = -1)), "another model")
  refused(logit(draws = 21), "`draws = 20`, and this call 21")
  refused(logit(seed = NULL), "`seed = 1`, and this call NULL")
  refused(short_run("glm", checkpoint = path), "another kind of model")

  whole <- readBin(path, "raw", file.size(path))
  for (size in c(0, 10, length(whole) %/% 2, length(whole) - 1)) {
    writeBin(whole[seq_len(size)], path)
    refused(logit(), "cut off")
  }
  saveRDS(mtcars, path)
  refused(logit(), "holds a data.frame")
  saveRDS(replace(unserialize(whole), "format_version", 99L), path)
  refused(logit(), "later version")

  regression <- function(data = mtcars, ...) {
    gpu_glm(am ~ wt, data, ..., draws = 9, checkpoint = path)
  }
  unlink(path)
  without_warnings(regression(family = binomial))
  refused(regression(family = binomial("probit")), "another model")
  refused(regression(family = binomial, prior = prior_normal(0, 3)), "another model or prior")
  refused(regression(mtcars[-1, ], family = binomial), "other data")

  slopes <- function(coding) {
    data <- transform(mtcars, am = C(factor(am), coding))
    gpu_glmer(mpg ~ wt + (am | cyl), data, warmup = 9, draws = 9, checkpoint = path)
  }
  unlink(path)
  without_warnings(slopes(contr.sum(2)))
  refused(slopes(contr.helmert(2)), "another model")

  own <- function(y, power = 2, spread = 1e5, times = 1) {
    gpu_sample(
      function(x) -sum((x - y)^power) - (x / spread)^2, list(x = parameter()),
      generated = function(x) list(a = times * x), draws = 9, device = "cpu", checkpoint = path
    )
  }
  unlink(path)
  without_warnings(own(1:1000))
  refused(own(c(1:999, 1000.5)), "another model or other data")
  refused(own(1:1000, 4), "another model or other data")
  refused(own(1:1000, spread = 1e4), "another model or other data")
  refused(own(1:1000, times = 2), "another model or other data")
})

test_that("a damaged state is an error", {
  for (case in c("mixture", "glmer", "sample")) {
    fit <- short_run(case, device = "cpu")
    state <- fit$sampler$parts[[1]]$state
    for (i in which(!duplicated(names(state)) & lengths(state) > 0)) {
      fit$sampler$parts[[1]]$state <- replace(state, i, list(state[[i]][-1]))
      expect_error(gpu_extend(fit, 1, device = "cpu"), "stored state is damaged")
    }
    fit$sampler$parts[[1]]$state <- state[-length(state)]
    expect_error(gpu_extend(fit, 1, device = "cpu"), "stored state is damaged")
  }
})

test_that("bad arguments are refused before sampling", {
  refused <- function(message, ...) expect_error(short_run("glm", ...), message)
  refused("must be the path of a file, not TRUE", checkpoint = TRUE)
  refused("is a folder", checkpoint = tempdir())
  refused("missing or cannot be written", checkpoint = file.path(tempfile(), "run.rds"))
  refused("`checkpoint_interval` has no effect without `checkpoint`", checkpoint_interval = 5)
  refused("`max_draws` has no effect without `until_ess`", max_draws = 500)
  refused("`until_ess` must be a positive number", until_ess = -1)
})

test_that("a full disk warns, keeps the last good file, and the run goes on", {
  skip_on_os("windows")
  output <- under_limits("ulimit -f 100; trap '' XFSZ", {
    path <- tempfile()
    full <- 0
    fit <- withCallingHandlers(
      gpu_glm(mpg ~ ., mtcars, draws = 400, checkpoint = path, checkpoint_interval = 1e-4),
      gpubayes_checkpoint = function(warning) full <<- full + 1
    )
    kept <- readRDS(path)$course$parts[[1]]$kept
    files <- Sys.glob(paste0(path, "*"))
    cat("result", nrow(fit$draws), full > 0, kept %in% 1:399, length(files), "\n")
  })
  expect_match(output, "^result 400 TRUE TRUE 1", all = FALSE)
})

test_that("Ctrl-C gives the draws so far, which can be continued", {
  skip_on_os("windows")
  got <- interrupted(function(path) {
    library(gpubayes)
    gpu_options(device = if (gpu_available()) "gpu" else "cpu")
    run <- function(...) {
      gpu_hmnl(choice ~ zoom + price, cameras, warmup = 5, thin = 3, seed = 1, keep = 1e4, ...)
    }
    classes <- NULL
    fit <- withCallingHandlers(
      run(draws = 1e5, checkpoint = path, checkpoint_interval = 0.2),
      warning = function(warning) classes <<- c(classes, class(warning))
    )
    whole <- run(draws = nrow(fit$draws) + 5)
    list(fit, gpu_extend(fit, 5), whole, classes, readRDS(path)$course$parts[[1]]$kept)
  })
  expect_true("gpubayes_interrupted" %in% got[[4]])
  expect_identical(got[[1]]$sampling$draws, got[[5]])
  expect_identical(got[[2]][c("draws", "coefficients")], got[[3]][c("draws", "coefficients")])
})

test_that("Ctrl-C in warm-up is passed on, after a checkpoint", {
  skip_on_os("windows")
  got <- interrupted(draws = 0, function(path) {
    outcome <- tryCatch(
      gpubayes::gpu_glm(am ~ 1, mtcars, warmup = 1e9, checkpoint = path, checkpoint_interval = 0.2),
      interrupt = function(condition) "interrupted"
    )
    list(outcome, readRDS(path)$course$parts[[1]]$sweeps > 0, gpubayes::gpu_info()$memory_held)
  })
  expect_identical(got, list("interrupted", TRUE, 0))
})
