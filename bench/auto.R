# "auto" beside the two back ends, with CUDA already started.
#
#   Rscript bench/auto.R [FUNCTION [THREADS]]
source("bench/common.R")
arguments <- commandArgs(TRUE)
name <- if (length(arguments) > 0) arguments[1] else "dnorm"
if (length(arguments) > 1) gpu_options(threads = as.numeric(arguments[2]))
fun <- match.fun(paste0("gpu_", name))
devices <- c("auto", "cpu", if (gpu_available()) "gpu")

rows <- lapply(10^(0:8), function(n) {
  x <- if (startsWith(name, "r")) n else gpu_pnorm(gpu_rnorm(n))
  # Taking turns in a random order keeps drift in the machine's state out of the comparison.
  rounds <- replicate(11, vapply(sample(devices), function(device) {
    with_settings(seconds(function() fun(x), 1), device = device)
  }, numeric(1))[devices])
  us <- 1e6 * apply(rounds, 1, stats::median)
  data.frame(n, t(round(us, 1)), ratio = us[["auto"]] / min(us[-1]))
})
show(paste(name, "in microseconds, threads:", gpu_info()$threads), do.call(rbind, rows))
