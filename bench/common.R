# What the benchmarks share. Run each from the package's root, with the package installed.
library(gpubayes)

now <- function() as.numeric(Sys.time())

# The median seconds of a call. Quick calls are timed in batches. Results are collected between
# timings, so each call pays for its own fresh memory and not for another's garbage. Setting
# BENCH_VERBOSE shows every timing.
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

with_settings <- function(code, ...) {
  old <- gpu_options(...)
  on.exit(gpu_options(old))
  code
}

kernel_seconds <- function(name, arguments, n, ...) {
  with_settings(
    .Call(gpubayes:::C_kernel_seconds, substr(name, 1, 1), substring(name, 2), arguments, n),
    device = "gpu", ...
  )
}

# A script's output. R's libraries can shadow Python's; PEER_LIBRARY_PATH replaces them.
python <- function(...) {
  libraries <- Sys.getenv("PEER_LIBRARY_PATH", Sys.getenv("LD_LIBRARY_PATH"))
  system2("python3", shQuote(c(...)), stdout = TRUE, env = paste0("LD_LIBRARY_PATH=", libraries))
}

# Milliseconds of the Python peers whose names match, by name.
python_peers <- function(pattern) {
  lines <- python("bench/peer_elementwise.py", pattern)
  stats::setNames(as.numeric(sub(".* ([0-9.]+) ms", "\\1", lines)), trimws(substr(lines, 1, 28)))
}

# Prints a sampler's `run`: its seconds, and its draws as a draw by chain by variable array.
score <- function(name, run) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  rhat <- max(apply(run$draws, 3, posterior::rhat))
  cat(sprintf(
    "%-32s %6.2f s, min ESS %5.0f, max R-hat %.3f, %.4g ESS/s\n",
    name, run$seconds, ess, rhat, ess / run$seconds
  ))
  invisible(list(seconds = run$seconds, ess = ess, rhat = rhat, rate = ess / run$seconds))
}

# The most memory that the process and the GPU hold during the call, in GB.
peak_memory <- function(call) {
  log <- tempfile()
  watcher <- callr::process$new(
    "nvidia-smi", c("--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms", "100"),
    stdout = log
  )
  gc()
  writeLines("5", "/proc/self/clear_refs") # resets the peak
  call()
  host <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
  watcher$interrupt()
  watcher$wait()
  device <- max(scan(log, quiet = TRUE))
  c(host = as.numeric(gsub("\\D", "", host)) * 1024, device = device * 2^20) / 1e9
}

show <- function(title, table) {
  cat("\n", title, "\n", sep = "")
  print(table, digits = 3, row.names = FALSE)
}

cat(sub(".*: ", "", grep("model name", readLines("/proc/cpuinfo"), value = TRUE)[1]), "\n")
print(gpu_info())
