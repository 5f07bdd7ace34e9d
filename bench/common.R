# The jobs and the report share these functions.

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

# Shrinks a size or a number of sweeps by BENCH_SCALE, for a trial.
scaled <- function(n, least = 20) pmin(n, pmax(least, round(n * setting("BENCH_SCALE", 1))))

# Gives the place to write a file that belongs at `path` in the repository.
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

invisible(lapply(list.files("bench/measure", full.names = TRUE), source))
