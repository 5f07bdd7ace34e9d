# Time against length for stats, the CPU and the GPU. Writes the table that the vignette plots.
#
#   Rscript bench/lengths.R vignettes/speed.csv
source("bench/common.R")

calls <- list(
  dnorm = function(prefix, x) match.fun(paste0(prefix, "dnorm"))(x),
  qgamma = function(prefix, x) match.fun(paste0(prefix, "qgamma"))(x, 2.5)
)
rows <- expand.grid(n = 10^(0:8), name = names(calls), stringsAsFactors = FALSE)
times <- .mapply(dots = rows, MoreArgs = NULL, function(n, name) {
  x <- gpu_runif(n)
  ours <- function(device) {
    with_settings(seconds(function() calls[[name]]("gpu_", x), 3), device = device)
  }
  stats <- if (n <= 1e6) seconds(function() calls[[name]]("", x), 1, warm_up = n < 1e5) else NA
  c(stats = stats, cpu = ours("cpu"), gpu = ours("gpu"), auto = ours("auto"))
})
table <- cbind(rows, signif(do.call(rbind, times), 3))
show("Seconds", table)
utils::write.csv(table, commandArgs(TRUE)[1], row.names = FALSE, quote = FALSE)
