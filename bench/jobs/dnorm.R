# gpu_dnorm beside stats and CuPy, and the memory that it takes beyond its input and result.

device_bytes <- function() {
  as.numeric(system2("nvidia-smi", gpu_query("memory.used"), stdout = TRUE)[1]) * 2^20
}

normals <- function(n) with_settings(gpu_rnorm(scaled(n)), device = "cpu")

list(
  dnorm_calls = job("gpu", 25, c("GPU", "cupy", "torch", "nvidia-smi"), function() {
    x <- normals(1e7)
    one <- with_settings(seconds(function() gpu_dnorm(x)), device = "cpu", threads = 1)
    one_stats <- seconds(function() dnorm(x))

    # This is the first call on the GPU, so it pays for the buffers that later calls reuse.
    x <- normals(2^27)
    gc()
    before <- c(host_bytes("VmRSS"), device_bytes())
    result <- with_settings(gpu_dnorm(x), device = "gpu")
    extra <- (c(host_bytes("VmHWM") - 8 * length(x), device_bytes()) - before) / 1e6
    rm(result)

    gpu <- with_settings(seconds(function() gpu_dnorm(x)), device = "gpu")
    stats <- seconds(function() dnorm(x), 1, warm_up = FALSE)
    cupy_ms <- python_peers("cupy dnorm, host to host", length(x))[[1]]
    ms <- 1e3 * c(gpu, gpu, one)
    peer_ms <- c(cupy_ms, 1e3 * c(stats, one_stats))
    data.frame(
      n = scaled(c(2^27, 2^27, 1e7)), device = c("GPU", "GPU", "1 thread"), ms,
      peer = c("CuPy", "stats", "stats"), peer_ms, gain = peer_ms / ms,
      host_mb = c(extra[1], NA, NA), gpu_mb = c(extra[2], NA, NA)
    )
  })
)
