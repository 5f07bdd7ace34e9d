# Measuring memory.

# Gives the bytes in a field of the process's status, on Linux.
host_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

device_memory_query <- c("--query-gpu=memory.used", "--format=csv,noheader,nounits")

reset_host_peak <- function() {
  gc()
  writeLines("5", "/proc/self/clear_refs")
}

# Adds to the `rows` the most memory that the process and the GPU hold while they are made.
with_peak_memory <- function(rows) {
  log <- tempfile()
  watcher <- callr::process$new("nvidia-smi", c(device_memory_query, "-lms", "100"), stdout = log)
  reset_host_peak()
  force(rows)
  host <- host_bytes("VmHWM")
  watcher$interrupt()
  watcher$wait()
  cbind(rows, host_gb = host / 1e9, gpu_gb = max(scan(log, quiet = TRUE)) * 2^20 / 1e9)
}

gigabytes <- function(x) as.numeric(utils::object.size(x)) / 1e9
