# Watching the GPU.

gpu_query <- function(field) c(paste0("--query-gpu=", field), "--format=csv,noheader,nounits")

# Gives the values of one of nvidia-smi's fields, ten times a second while the `code` runs.
watch_gpu <- function(field, code) {
  log <- tempfile()
  watcher <- callr::process$new("nvidia-smi", c(gpu_query(field), "-lms", "100"), stdout = log)
  force(code)
  watcher$interrupt()
  watcher$wait()
  scan(log, quiet = TRUE)
}

# Adds to a sampler's `rows` the percentage of the time in which no kernel runs. It is the median
# over the moments at which the GPU does anything, so it is that of the sweeps after warm-up.
with_idle_share <- function(rows) {
  busy <- watch_gpu("utilization.gpu", rows)
  cbind(rows, idle = 100 - stats::median(busy[busy > 0]))
}
