# What the jobs and the report share.

`%||%` <- function(x, default) if (is.null(x)) default else x

# `run()` gives a data frame, in a process of its own that usually takes `seconds`. `needs` names R
# packages, Python modules, programs, or "GPU". A `cold` job begins before CUDA has started.
job <- function(group, seconds, needs = character(), run, cold = FALSE) {
  list(group = group, seconds = seconds, needs = needs, run = run, cold = cold)
}

# Each file ends with a named list of its jobs.
read_jobs <- function() {
  do.call(c, lapply(list.files("bench/jobs", "\\.R$", full.names = TRUE), function(path) {
    jobs <- source(path, local = new.env(parent = globalenv()))$value
    lapply(jobs, c, topic = sub("\\.R$", "", basename(path)))
  }))
}

setting <- function(name, default) {
  value <- suppressWarnings(as.numeric(Sys.getenv(name, default)))
  if (!isTRUE(value > 0)) stop(name, " must be a positive number.", call. = FALSE)
  value
}

# A size or a number of sweeps, which BENCH_SCALE shrinks for a trial.
scaled <- function(n, least = 20) pmin(n, pmax(least, round(n * setting("BENCH_SCALE", 1))))

# Where to write what belongs at `path` in the repository.
output_path <- function(path) {
  if (nzchar(Sys.getenv("BENCH_OUT"))) path <- file.path(Sys.getenv("BENCH_OUT"), path)
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  path
}

# Joins data frames by rows. A column that one of them lacks is NA there.
stack_rows <- function(frames) {
  frames <- Filter(Negate(is.null), unname(frames))
  columns <- unique(unlist(lapply(frames, names)))
  do.call(rbind, lapply(frames, function(frame) {
    frame[setdiff(columns, names(frame))] <- NA
    frame[columns]
  }))
}

map_rows <- function(...) stack_rows(Map(...))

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
  variable <- paste0("LD_LIBRARY_PATH=", shQuote(libraries))
  lines <- suppressWarnings(system2("python3", shQuote(c(...)), stdout = TRUE, env = variable))
  if (!is.null(attr(lines, "status"))) stop(..1, " ended with status ", attr(lines, "status"), ".")
  lines
}

# Milliseconds of the named calls of peer_elementwise.py on `n` doubles.
python_peers <- function(names, n) {
  stats::setNames(as.numeric(python("bench/peer_elementwise.py", as.integer(n), names)), names)
}

# The `value` of the code, and the `seconds` that it spent in the package's `functions`.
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

quietly <- function(fit) suppressWarnings(fit, classes = "gpubayes_convergence")

# A call of one of our samplers, as a `run` for score(). `variables(fit)` picks those to be scored.
timed_fit <- function(fit, variables) {
  start <- now()
  fit <- quietly(fit)
  seconds <- now() - start
  threads <- gpu_options()$threads
  cpu <- paste(threads, if (threads == 1) "thread" else "threads")
  list(
    sampler = "gpubayes", device = if (fit$sampling$device == "gpu") "GPU" else cpu,
    precision = fit$sampling$precision, warmup = fit$sampling$warmup, seconds = seconds,
    draws = fit$draws[, , variables(fit)]
  )
}

timed_hmnl <- function(data, ...) {
  force(data)
  timed_fit(
    gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, ...), function(fit) fit$headline
  )
}

# The row of a sampler's `run`, whose draws are a draw by chain by variable array.
score <- function(data, run) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  data.frame(
    data, run[c("sampler", "device", "precision", "warmup")],
    chains = ncol(run$draws), draws = nrow(run$draws), seconds = run$seconds, ess,
    rhat = max(apply(run$draws, 3, posterior::rhat)), rate = ess / run$seconds
  )
}

# The bytes in a field of the process's status, on Linux.
host_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

device_memory_query <- c("--query-gpu=memory.used", "--format=csv,noheader,nounits")

# Adds to the `rows` the most memory that the process and the GPU hold while they are made.
with_peak_memory <- function(rows) {
  log <- tempfile()
  watcher <- callr::process$new("nvidia-smi", c(device_memory_query, "-lms", "100"), stdout = log)
  gc()
  writeLines("5", "/proc/self/clear_refs") # resets the peak
  force(rows)
  host <- host_bytes("VmHWM")
  watcher$interrupt()
  watcher$wait()
  cbind(rows, host_gb = host / 1e9, gpu_gb = max(scan(log, quiet = TRUE)) * 2^20 / 1e9)
}

gigabytes <- function(x) as.numeric(utils::object.size(x)) / 1e9
