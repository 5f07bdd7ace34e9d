# Small fits that between them have every piece of every sampler's state.
run_cases <- local({
  rows <- withr::with_seed(1, {
    data.frame(x = rnorm(90), w = runif(90), g = gl(9, 10), h = gl(5, 1, 90), count = rpois(90, 2))
  })
  rows$y <- rows$x + sin(as.integer(rows$g)) + cos(1:90)
  visits <- data.frame(rows[rep(1:90, 3), ], f = gl(100, 1, 270), s = gl(200, 1, 270))
  choices <- cameras[cameras$id <= 37, ]
  choices$age <- choices$id %% 7
  density <- function(mu, tau, z, y) {
    sum(dnorm(y, mu + tau * z, log = TRUE)) - sum(z^2, (mu - 20 * z[1])^2) / 2 - tau
  }
  parameters <- list(mu = parameter(), tau = parameter(lower = 0), z = parameter(3))
  list(
    hmnl = function(...) gpu_hmnl(choice ~ zoom + price, choices, keep = 24, ...),
    mixture = function(...) {
      gpu_hmnl(
        choice ~ zoom + price, choices,
        covariates = ~age, components = 2, signs = c(price = -1), keep = 24, ...
      )
    },
    hlm = function(...) gpu_hlm(y ~ x, rows, "g", keep = 24, ...),
    glmer = function(...) gpu_glmer(count ~ x + (x | g) + (1 | h), rows, poisson, keep = 24, ...),
    lmer = function(...) {
      gpu_glmer(y ~ poly(x, 2) + (1 | g), rows, weights = w / mean(w), keep = 24, ...)
    },
    glm = function(...) gpu_glm(count > 1 ~ x + w, rows, binomial, ...),
    horseshoe = function(...) gpu_glm(y ~ x + h, rows, prior = prior_horseshoe(), ...),
    coded = function(...) gpu_glmer(count ~ x + f + (1 | s), visits, poisson, keep = 24, ...),
    sample = function(...) {
      gpu_sample(density, parameters, list(y = rows$y[1:3]), function(mu) list(a = 2 * mu), ...)
    }
  )
})

without_warnings <- function(code) {
  classes <- paste0("gpubayes_", c("convergence", "divergence", "signs"))
  suppressMessages(suppressWarnings(code, classes = classes), classes = "gpubayes_resumed")
}

short_run <- function(case, ..., warmup = 110, draws = 12, seed = 1) {
  without_warnings(run_cases[[case]](..., warmup = warmup, draws = draws, seed = seed))
}

small_run <- function(path, ...) {
  short_run("glm", warmup = 10, chains = 2, device = "cpu", checkpoint = path, ...)
}

# The batch in a worker's file, or the first in a checkpoint, read by its stored names.
saved_batch <- function(path) {
  stored <- readRDS(path)
  stored[["part"]] %||% stored$course$parts[[1]]
}

# Replaces one of the package's functions by change(original).
local_patch <- function(name, change, .env = parent.frame()) {
  original <- get(name, asNamespace("gpubayes"))
  utils::assignInNamespace(name, change(original), "gpubayes")
  withr::defer(utils::assignInNamespace(name, original, "gpubayes"), .env)
}

# Calls during(checkpoint, run_state) after each save of a run.
local_after_save <- function(during, .env = parent.frame()) {
  local_patch("save_checkpoint", .env = .env, function(save) {
    function(checkpoint, run_state) {
      saved <- save(checkpoint, run_state)
      during(checkpoint, run_state)
      saved
    }
  })
}

# Ends a run, as a crash would, once it has saved that many sweeps.
crash_at <- function(sweeps, case, checkpoint, ...) {
  local_patch("save_checkpoint", function(save) {
    function(checkpoint, run_state) {
      if (run_state$batches[[1]]$sweeps >= sweeps && save(checkpoint, run_state)) stop("crash")
      FALSE
    }
  })
  testthat::expect_error(
    short_run(case, checkpoint = checkpoint, checkpoint_interval = 1e-9, ...), "crash"
  )
}

# All but the call, which has the arguments as they were typed.
expect_same_fit <- function(fit, expected) {
  fields <- setdiff(names(expected), c("call", "formula", "coding", "covariates"))
  testthat::expect_identical(unclass(fit)[fields], unclass(expected)[fields])
}

# The means of two fits differ by less than 4.5 Monte Carlo errors.
expect_same_posterior <- function(fit, other) {
  error <- function(x) apply(x$draws, 3, posterior::mcse_mean)
  gap <- apply(fit$draws, 3, mean) - apply(other$draws, 3, mean)
  testthat::expect_lt(max(abs(gap) / sqrt(error(fit)^2 + error(other)^2)), 4.5)
}

# Sends Ctrl-C to fun() in a new process, once it or its `workers` have saved `draws`, and gives its
# value. fun() takes the checkpoint's path. A terminal signals the process's whole `group`.
interrupted <- function(fun, draws = 5, workers = 0, group = FALSE) {
  path <- withr::local_tempfile()
  environment(fun) <- globalenv()
  process <- callr::r_bg(fun, list(path))
  withr::defer(process$kill_tree())
  paths <- if (workers > 0) batch_paths(path, seq_len(workers)) else path
  kept <- function(path) if (file.exists(path)) saved_batch(path)$kept else -1L
  while (process$is_alive() && any(vapply(paths, kept, 1L) < draws)) Sys.sleep(0.05)
  system2("bash", c("-c", shQuote(paste("kill -INT --", process$get_pid() * if (group) -1 else 1))))
  process$wait(60000)
  process$get_result()
}

# An R script's output, under the shell's `limits`.
under_limits <- function(limits, code) {
  script <- withr::local_tempfile()
  attach <- "suppressPackageStartupMessages(library(gpubayes))"
  writeLines(c(attach, deparse(substitute(code))), script)
  command <- paste(limits, "; exec", shQuote(file.path(R.home("bin"), "Rscript")), shQuote(script))
  libraries <- paste0("R_LIBS=", shQuote(paste(.libPaths(), collapse = .Platform$path.sep)))
  settings <- c(libraries, "GPUBAYES_DEVICE=cpu", "GPUBAYES_THREADS=1", "OPENBLAS_NUM_THREADS=1")
  system2("bash", c("-c", shQuote(command)), stdout = TRUE, stderr = TRUE, env = settings)
}

local_workers <- function(count, .env = parent.frame()) {
  testthat::skip_if_not_installed("future")
  future::plan(future::multisession, workers = count)
  withr::defer(future::plan(future::sequential), .env)
}
