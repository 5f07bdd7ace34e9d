# Measuring memory.

# Gives the bytes in a field of the process's status, on Linux.
host_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

reset_host_peak <- function() {
  gc()
  writeLines("5", "/proc/self/clear_refs")
}

# Adds to the `rows` the most memory that the process and the GPU hold while they are made.
with_peak_memory <- function(rows) {
  reset_host_peak()
  mebibytes <- watch_gpu("memory.used", rows)
  cbind(rows, host_gb = host_bytes("VmHWM") / 1e9, gpu_gb = max(mebibytes) * 2^20 / 1e9)
}

gigabytes <- function(x) as.numeric(utils::object.size(x)) / 1e9
