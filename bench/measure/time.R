# Timing calls.

now <- function() as.numeric(Sys.time())

# Gives the median seconds of a call. Quick calls are timed in batches. Garbage is collected between
# timings, so each call pays for its own fresh memory only. BENCH_VERBOSE shows every timing.
seconds <- function(call, times = 5, warm_up = TRUE) {
  batch <- 1
  if (warm_up) {
    call()
    start <- now()
    call()
    batch <- ceiling(0.01 / max(now() - start, 1e-6))
  }
  timings <- replicate(times, {
    gc()
    start <- now()
    for (i in seq_len(batch)) call()
    (now() - start) / batch
  })
  if (nzchar(Sys.getenv("BENCH_VERBOSE"))) message(toString(signif(timings, 3)))
  stats::median(timings)
}

# Makes a pending gpu_vector compute and keep its values. An empty selection adds no work to that.
store <- function(x) {
  if (inherits(x, "gpu_vector")) .Call(gpubayes:::C_vector_take, x, numeric())
  x
}

with_settings <- function(code, ...) {
  old <- gpu_options(...)
  on.exit(gpu_options(old))
  code
}

kernel_seconds <- function(name, arguments, n) {
  with_settings(
    .Call(gpubayes:::C_kernel_seconds, substr(name, 1, 1), substring(name, 2), arguments, n),
    device = "gpu"
  )
}

# Gives the `value` of the code, and the `seconds` that it spent in the package's `functions`.
seconds_within <- function(functions, code) {
  spent <- began <- 0
  enter <- function() began <<- now()
  leave <- function() spent <<- spent + now() - began
  package <- asNamespace("gpubayes")
  for (name in functions) {
    suppressMessages(
      trace(name, bquote(.(enter)()), exit = bquote(.(leave)()), where = package, print = FALSE)
    )
  }
  on.exit(for (name in functions) suppressMessages(untrace(name, where = package)))
  list(value = code, seconds = spent)
}
