# Calls that between them make every kind of allocation, copy and launch.
fault_cases <- list(
  map = function() gpu_pgamma(1:70000 / 1e4, 2),
  multivariate = function() gpu_dmvnorm(matrix(1:60 / 30, 20), c(0, 0, 0), diag(3)),
  vector = function() {
    v <- sort(gpu_dnorm(gpu_vector(1:9000 / 3000)))
    c(sum(v[v > 0.1]), as.numeric(cumsum(v)[9000]))
  },
  ode = function() gpu_ode(c(gut = 1, blood = 0), 0:1, oral, oral_units(3)),
  replay = function() .Call(C_replay_rotation, sin(1:99), 2),
  hmnl = function() {
    fit <- short_run("hmnl", chains = 1, warmup = 0, draws = 1)
    list(fit$draws, suppressWarnings(predict(fit)))
  },
  glmer = function() {
    without_warnings(gpu_glmer(mpg ~ 0 + (1 | cyl), mtcars, warmup = 0, draws = 1, seed = 1))$draws
  },
  sample = function() {
    one <- list(x = parameter())
    without_warnings(gpu_sample(function(x) -x^2, one, warmup = 0, draws = 1, seed = 1))$draws
  }
)

held <- function() {
  gc()
  .Call(C_unload)
  gpu_info()$memory_held
}

for (case in names(fault_cases)) {
  # The CPU's queue allocates only for samplers.
  on <- main_backends()
  if (!case %in% c("hmnl", "glmer", "sample")) on <- intersect(on, "gpu")
  test_backends(paste("each failure in", case, "is an error that leaks nothing"), on = on, {
    withr::defer(.Call(C_inject_fault, 0))
    expected <- fault_cases[[case]]()
    before <- held()
    messages <- character()
    recovered <- NULL
    repeat {
      .Call(C_inject_fault, length(messages) + 1)
      outcome <- tryCatch(fault_cases[[case]](), error = identity)
      if (.Call(C_inject_fault, 0) > 0) break
      messages <- c(messages, if (inherits(outcome, "error")) conditionMessage(outcome) else "none")
      # A cached binary that does not load is compiled again.
      if (case %in% c("sample", "ode") && backend == "gpu" && identical(outcome, expected)) {
        recovered <- length(messages)
      }
    }
    messages <- messages[setdiff(seq_along(messages), recovered)]
    expect_gt(length(messages), 2)
    expect_match(messages, "The GPU failed while|not enough memory")
    expect_identical(outcome, expected)
    expect_identical(held(), before)
  })
}

test_that("after a lost context \"auto\" says so once and uses the CPU", {
  skip_if_not(gpu_available())
  got <- in_new_process(function() {
    library(gpubayes)
    said <- function(code) tryCatch(code, error = conditionMessage)
    v <- gpu_vector(1:5)
    crash <- said(.Call(gpubayes:::C_inject_fault, -1))
    notes <- character()
    values <- withCallingHandlers(
      c(replicate(2, sum(gpu_vector(1:4))), gpu_qgamma(rep(0.5, 3e6), 1)[1]),
      message = function(message) notes <<- c(notes, conditionMessage(message))
    )
    stale <- said(sum(v))
    gpu_options(device = "gpu")
    list(crash = crash, notes = notes, values = values, stale = stale, gpu = said(gpu_dnorm(0)))
  }, GPUBAYES_DEVICE = "auto")
  expect_match(c(got$crash, got$stale, got$gpu), "new R process")
  expect_length(got$notes, 1)
  expect_match(got$notes, "The CPU is used from now on")
  expect_equal(got$values, c(10, 10, log(2)))
})

test_that("a failure of the GPU in the diagnostics leaves them to the CPU", {
  skip_if_not(gpu_available())
  withr::defer(.Call(C_inject_fault, 0))
  local_gpu_options(threads = 1)
  draws <- array(gpu_rnorm(4e6), c(2000, 4, 500))
  expected <- .Call(C_diagnose, draws, 0L, "cpu")
  .Call(C_diagnose, draws, 0L, "gpu")
  for (call in 1:6) {
    .Call(C_inject_fault, call)
    expect_equal(.Call(C_diagnose, draws, 0L, "auto"), expected)
    expect_identical(.Call(C_inject_fault, 0), 0)
  }
})

test_that("a model too large for the GPU is refused, or under \"auto\" runs on the CPU", {
  skip_if_not(gpu_available())
  local_gpu_options(memory_limit = 1e6, threads = 1)
  run <- function(device) {
    quiet_fit(cameras, chains = 64, warmup = 0, draws = 200, keep = 0, device = device)
  }
  expect_error(run("gpu"), "needs about .* MB there. Lower `chains`")
  expect_message(fit <- run("auto"), "so it runs on the CPU")
  expect_identical(fit$sampling$device, "cpu")
})

test_that("\"auto\" runs a model on the CPU if it cannot be compiled", {
  skip_if_not(gpu_available())
  withr::local_envvar(R_USER_CACHE_DIR = withr::local_tempdir())
  withr::defer(.Call(C_inject_fault, 0))
  local_gpu_options(threads = 1)
  # The compiler is the first thing to fail once the cache has been read.
  local_patch("read_compiled", function(read) {
    function(key) {
      .Call(C_inject_fault, 1)
      read(key)
    }
  })
  y <- sin(1:2000)
  run <- function(device) {
    density <- function(x) sum(dcauchy(y, x, log = TRUE))
    sample_x(density, chains = 256, warmup = 200, draws = 200, device = device)
  }
  expect_error(run("gpu"), "could not be compiled")
  expect_message(fit <- suppressWarnings(run("auto")), "could not be compiled.*runs on the CPU")
  expect_identical(fit$sampling$device, "cpu")
})

test_that("a cached binary that does not load is replaced", {
  skip_if_not(gpu_available())
  withr::local_envvar(R_USER_CACHE_DIR = withr::local_tempdir())
  run <- function() {
    .Call(C_unload)
    sample_x(function(x) -x^4, device = "gpu")$draws
  }
  expected <- run()
  path <- list.files(tools::R_user_dir("gpubayes", "cache"), full.names = TRUE)
  junk <- charToRaw("This is no binary.")
  saveRDS(list(binary = junk, hash = cli::hash_raw_sha256(junk)), path)
  expect_identical(run(), expected)
  expect_gt(length(readRDS(path)$binary), 1000)
})

test_that("absurd sizes are refused under ulimit -v, and R goes on", {
  skip_on_os(c("windows", "mac"))
  skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "AddressSanitizer reserves more than any limit")
  output <- under_limits("ulimit -v 1500000", {
    say <- function(code) writeLines(gsub("\n", " ", tryCatch(code, error = conditionMessage)))
    say(gpu_rnorm(1e9))
    say(cumsum(gpu_rnorm(1e9, resident = TRUE)))
    say(gpu_glm(mpg ~ wt, mtcars, draws = 2e7))
    say(gpu_hmnl(choice ~ ., cameras, chains = 4096, draws = 1, keep = 0))
    say(gpu_hmnl(choice ~ ., cameras, keep = 1e5, draws = 3e4))
    say(gpu_sample(function(x) -sum(x^2), list(x = parameter(1e4)), chains = 4096, draws = 1))
    say(gpu_pnorm(0))
  })
  wanted <- c(
    "7.5 Gb", "needs 8.* GB", "take 1.9 GB.*Lower `draws`", "need about .* GB.*Lower `chains`",
    "take 2.8 GB.*Lower `keep`", "need about .* GB.*Lower `chains`", "^0.5"
  )
  expect_length(output, length(wanted))
  for (i in seq_along(wanted)) expect_match(output[i], wanted[i])
})

test_that("forked children fit after the parent has used threads and the GPU", {
  skip_on_os("windows")
  got <- in_new_process(function() {
    library(gpubayes)
    fit <- function(...) gpu_hmnl(choice ~ price, cameras, warmup = 9, draws = 9, ...)$draws
    gpu_options(threads = 2)
    fit(device = if (gpu_available()) "gpu" else "cpu")
    children <- parallel::mclapply(1:2, function(i) list(fit(seed = 1), fit()), mc.cores = 2)
    c(list(fit(device = "cpu", seed = 1)), children)
  }, GPUBAYES_DEVICE = "auto")
  expect_identical(got[[2]][[1]], got[[1]])
  expect_false(any(got[[2]][[2]] == got[[3]][[2]]))
})

test_that("memory stays flat over many calls and fits, and unloading frees the device", {
  skip_if_not(file.exists("/proc/self/statm"))
  skip_if(nzchar(Sys.getenv("ASAN_OPTIONS")), "AddressSanitizer holds on to what is freed")
  got <- in_new_process(function() {
    library(gpubayes)
    gpu_options(device = if (gpu_available()) "gpu" else "cpu")
    few <- cameras[cameras$id <= 20, ]
    calls <- alist(
      gpu_qgamma(1:5000 / 5001, 2), gpu_rpois(3e4, 4), gpu_rdirichlet(1e4, 1:3),
      sum(sort(gpu_rnorm(3e4, resident = TRUE))), try(gpu_dnorm("a"), silent = TRUE)
    )
    fits <- alist(
      gpu_hmnl(choice ~ price, few), gpu_hlm(mpg ~ wt, mtcars, "cyl"),
      gpu_glmer(mpg ~ wt + (1 | cyl), mtcars), gpu_sample(function(x) -x^2, list(x = parameter()))
    )
    # R's own garbage could otherwise reach 64 MB, which the allocator may keep.
    usage <- function(rounds) {
      for (round in seq_len(rounds)) {
        for (call in rep(calls, 4)) eval(call)
        for (fit in fits) eval(as.call(c(as.list(fit), warmup = 3, draws = 3)))
        gc(full = FALSE)
      }
      gc()
      .Call(gpubayes:::C_unload)
      c(host = 4096 * scan("/proc/self/statm", quiet = TRUE)[2], device = gpu_info()$memory_held)
    }
    result <- suppressWarnings(rbind(usage(25), usage(50)))
    gpu_rnorm(1e5)
    machine <- gpubayes:::C_machine
    unloadNamespace("gpubayes")
    list(usage = result, unloaded = .Call(machine)$memory_held)
  })
  expect_lt(diff(got$usage[, "host"]), 2e7)
  expect_identical(c(got$usage[, "device"], got$unloaded), c(0, 0, 0))
})
