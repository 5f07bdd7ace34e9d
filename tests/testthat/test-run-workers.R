test_backends("workers' chains make one fit, the same each time", on = main_backends(), {
  here <- lapply(c(hlm = "hlm", lmer = "lmer", sample = "sample"), short_run, draws = 400)
  local_workers(2)
  for (case in names(here)) {
    fit <- short_run(case, chains = 5, draws = 300)
    expect_identical(collect_field(fit$sampler$parts, "chains"), c(3L, 2L))
    expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
    expect_false(anyDuplicated(fit$draws[300, , 1]) > 0)
    expect_same_posterior(fit, here[[case]])
    if (case == "hlm") expect_equal(coef(fit), coef(here$hlm), tolerance = 0.1)
    if (case == "lmer") expect_equal(fit$groups$g[5:6], here$lmer$groups$g[5:6], tolerance = 0.1)
    if (case == "sample") expect_length(fit$divergences, 5)
  }
  fit <- short_run("hmnl", chains = 3, warmup = 20)
  expect_same_fit(short_run("hmnl", chains = 3, warmup = 20), fit)
  indices <- cbind(rep(fit$sampler$detailed, each = 3), fit$kept$chain, 2)
  expect_equal(fit$kept$means[2, 1, ], fit$draws[indices])

  whole <- short_run("hmnl", chains = 3, warmup = 20, draws = 24)
  expect_identical(without_warnings(gpu_extend(fit))$draws, whole$draws)
  future::plan(future::sequential)
  expect_identical(without_warnings(gpu_extend(fit))$draws, whole$draws)
  expect_same_fit(short_run("hlm", draws = 400), here$hlm)
})

test_that("a worker's death costs only its chains, and a checkpoint recovers those", {
  skip_on_os("windows")
  local_gpu_options(device = "cpu")
  local_workers(2)
  whole <- short_run("hlm", draws = 40)
  path <- withr::local_tempfile()
  local_patch("run_worker", function(work) {
    environment(work) <- list2env(list(save_batch = function(checkpoint, number, batch) {
      gpubayes:::save_batch(checkpoint, number, batch)
      if (number == 1 && batch$kept > 5) tools::pskill(Sys.getpid(), tools::SIGKILL)
    }), parent = asNamespace("gpubayes"))
    environment(environment(work)$save_batch) <- baseenv()
    work
  })
  expect_warning(
    fit <- short_run("hlm", draws = 40, checkpoint = path, checkpoint_interval = 1e-9),
    "chains 1 to 2 failed.*other 2 chains.*resumes",
    class = "gpubayes_workers"
  )
  expect_identical(fit$draws, whole$draws[, 3:4, ])
  expect_identical(fit$kept$sigma, whole$kept$sigma[whole$kept$chain > 2, ])
  expect_identical(saved_batch(batch_paths(path, 1))$kept, 6L)

  future::plan(future::sequential)
  expect_same_fit(short_run("hlm", draws = 40, checkpoint = path), whole)
  expect_identical(Sys.glob(paste0(path, "*")), path)
})

test_that("an error in every worker is the call's error", {
  skip_on_os("windows")
  local_workers(2)
  wide <- withr::with_seed(1, simulate_choices(matrix(0, 20, 128), 10, 3))
  expect_error(
    quiet_fit(wide, components = 32, chains = 4096, draws = 1, keep = 0),
    "No worker returned any draws.*would need about"
  )
})

test_that("Ctrl-C gives the workers' draws so far", {
  skip_on_os("windows")
  skip_if_not_installed("future")
  for (group in c(FALSE, TRUE)) {
    got <- interrupted(workers = 2, group = group, function(path) {
      library(gpubayes)
      gpu_options(device = "cpu")
      future::plan(future::multisession, workers = 2)
      classes <- NULL
      fit <- withCallingHandlers(
        gpu_hmnl(
          choice ~ price, cameras,
          warmup = 5, draws = 1e5, thin = 20, checkpoint = path, checkpoint_interval = 0.5
        ),
        warning = function(warning) classes <<- c(classes, class(warning))
      )
      list(dim(fit$draws), dim(gpu_extend(fit, 3)$draws), classes)
    })
    expect_true("gpubayes_interrupted" %in% got[[3]])
    expect_identical(got[[1]][2], 4L)
    expect_identical(got[[2]] - got[[1]], c(3L, 0L, 0L))
  }
})

test_that("the workers of a machine divide its threads and its GPUs", {
  request <- list(host = "a", count = 5, options = list(threads = 16, gpu = 2, memory_limit = 1e9))
  shares <- function(hosts, known = hosts) {
    request$hosts <- known
    own <- list(threads = 8, gpu = 1)
    vapply(1:5, function(i) unlist(worker_options(i, request, hosts[i], own, 2)[1:2]), c(1, 1))
  }
  mixed <- c("a", "b", "a", "b", "b")
  expect_identical(shares(mixed), rbind(threads = c(8, 2, 8, 2, 2), gpu = c(2, 1, 1, 2, 1)))
  expect_identical(shares(rep("a", 5), NULL), rbind(threads = 3, gpu = c(2, 1, 2, 1, 2)))
  expect_identical(shares(letters[2:6], NULL), rbind(threads = 8, gpu = rep(1, 5)))
})

test_that("a worker obeys the variables that were set for it, and divides those it inherited", {
  request <- list(
    host = "a", count = 2, variables = list(threads = 8L),
    options = list(threads = 8, gpu = 1, memory_limit = Inf)
  )
  second <- function(hosts, host, ..., cores = 32) {
    request$hosts <- hosts
    variables <- own_variables(request, host, list(...))
    unlist(worker_options(2, request, host, list(threads = cores, gpu = 1), 2, variables))
  }
  expect_equal(second(c("a", "a"), "a", threads = 8L)[1:2], c(threads = 4, gpu = 2))
  expect_equal(second(c("a", "a"), "a", threads = 6L, gpu = 1L)[1:2], c(threads = 6, gpu = 1))
  expect_equal(second(c("b", "b"), "b", threads = 8L)[["threads"]], 8)
  expect_equal(second(NULL, "a", threads = 8L)[["threads"]], 8)
  expect_equal(second(NULL, "a", cores = 2)[["threads"]], 2)
  expect_equal(
    second(NULL, "b", memory_limit = 1e9, precision = "single"),
    c(threads = 32, gpu = 1, memory_limit = 1e9)
  )
})

test_that("nothing that is wrong around a healthy worker costs its draws", {
  local_gpu_options(device = "cpu", threads = 2)
  withr::local_envvar(GPUBAYES_THREADS = "3")
  local_workers(2)
  run <- function() {
    short_run("hlm", warmup = 20, checkpoint = withr::local_tempfile(), checkpoint_interval = 1e-9)
  }
  whole <- run()
  with_worker <- function(work) {
    environment(work) <- asNamespace("gpubayes")
    local_patch("run_worker", function(original) work)
    run()
  }
  # A private /tmp, and then private process ids.
  expect_same_fit(expected = whole, with_worker(function(number, batch, request) {
    if (number == 1) request$stop_file <- file.path(tempfile(), "stop")
    request$process <- .Machine$integer.max
    run_worker(number, batch, request)
  }))
  expect_error(
    with_worker(function(number, batch, request) {
      report <- function(...) stop(gpu_options()$threads, " threads")
      registerS3method("start_sampler", "failing_spec", report, asNamespace("gpubayes"))
      class(request$spec) <- "failing_spec"
      run_worker(number, batch, request)
    }),
    "failed: 3 threads"
  )
  expect_warning(
    short <- with_worker(function(number, batch, request) {
      request$settings$draws <- 6L + number
      run_worker(number, batch, request)
    }),
    "stopped early. The fit has 7 draws from each of 4 chains",
    class = "gpubayes_workers"
  )
  expect_identical(short$draws, whole$draws[1:7, , ])

  # The scheduler fails at each worker's first polls, and again when its answer is fetched.
  failing <- function(step, times) {
    function(x, ...) {
      x[[step]] <- (x[[step]] %||% 0) + 1
      if (x[[step]] <= times) stop("squeue: socket timed out")
      NextMethod()
    }
  }
  registerS3method("resolved", "flaky_future", failing("polls", 6), asNamespace("future"))
  registerS3method("result", "flaky_future", failing("fetches", 1), asNamespace("future"))
  local_patch("start_future", function(start) {
    function(call, ...) {
      future <- start(call, ...)
      if (...length() > 0) class(future) <- c("flaky_future", class(future))
      future
    }
  })
  messages <- capture_messages(expect_same_fit(run(), whole))
  expect_match(messages, "cannot be polled .squeue")
})

test_that("polls grow rarer, and a scheduler that stays silent is given up", {
  expect_identical(vapply(c(0, 0.5, 1e4), poll_delay, 1, scheduled = FALSE), c(0.01, 0.05, 0.1))
  expect_identical(vapply(c(0, 50, 1e4), poll_delay, 1, scheduled = TRUE), c(0.5, 5, 30))
  skip_if_not_installed("future")
  silent <- function(x, ...) stop("down")
  registerS3method("resolved", "silent_future", silent, asNamespace("future"))
  workers <- new_worker_set(1)
  workers$futures[[1]] <- structure(new.env(), class = "silent_future")
  for (i in 1:20) expect_null(suppressMessages(poll_worker(workers, 1)))
  workers$failures[[1]]$since <- now_seconds() - 16 * 60
  expect_identical(conditionMessage(poll_worker(workers, 1)), "down")
})
