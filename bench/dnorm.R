# gpu_dnorm beside stats and CuPy, its memory, and the comparison of 2011.
source("bench/common.R")

x <- with_settings(gpu_rnorm(1e7), device = "cpu")
one <- with_settings(seconds(function() gpu_dnorm(x)), device = "cpu", threads = 1)
base <- seconds(function() dnorm(x))
show("10^7 doubles, one thread", data.frame(ms = 1e3 * one, stats = 1e3 * base, ratio = base / one))
if (!gpu_available()) quit()

host_megabytes <- function(field) {
  line <- grep(field, readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("\\D", "", line)) * 1024 / 1e6
}
device_megabytes <- function() {
  query <- c("--query-gpu=memory.used", "--format=csv,noheader,nounits")
  as.numeric(system2("nvidia-smi", query, stdout = TRUE)[1]) * 2^20 / 1e6
}

# The first call on the GPU, so it pays for the buffers that later calls reuse.
x <- with_settings(gpu_rnorm(2^27), device = "cpu")
invisible(gc())
before <- c(host_megabytes("VmRSS"), device_megabytes())
result <- with_settings(gpu_dnorm(x), device = "gpu")
after <- c(host_megabytes("VmHWM") - 8 * 2^27 / 1e6, device_megabytes())
rm(result)
show("Extra MB for 2^27 doubles", data.frame(where = c("host", "device"), mb = after - before))

ms <- 1e3 * c(
  gpu = with_settings(seconds(function() gpu_dnorm(x)), device = "gpu"),
  stats = seconds(function() dnorm(x), 1, warm_up = FALSE)
)
ms <- c(ms, python_peers("dnorm, host|cupy dnorm|device copy"))
show("2^27 doubles", data.frame(call = names(ms), ms, ratio = ms / ms[["gpu"]]))

rows <- expand.grid(precision = c("single", "double"), n = c(2^26, 2^27), stringsAsFactors = FALSE)
times <- .mapply(dots = rows, MoreArgs = NULL, function(precision, n) {
  part <- x[seq_len(n)]
  call <- function() gpu_dnorm(part)
  1e3 * c(
    kernel = kernel_seconds("dnorm", list(part, 0, 1), n, precision = precision),
    with_copies = with_settings(seconds(call), device = "gpu", precision = precision),
    openmp = with_settings(seconds(call), device = "cpu", precision = precision)
  )
})
show("The comparison of 2011, ms", cbind(rows, do.call(rbind, times)))
