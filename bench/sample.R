# gpu_sample(): the smallest bulk ESS of all parameters, per second of the whole call.
#
#   Rscript bench/sample.R cpu                        eight schools on one thread, as a first call
#   Rscript bench/sample.R schools [CHAINS...]        eight schools on the GPU
#   Rscript bench/sample.R intercepts [CHAINS...]     10^5 rows in 1,000 groups, on the GPU
#
# NumPyro runs with each number of CHAINS. Nothing is in the cache for the first call.
Sys.setenv(R_USER_CACHE_DIR = tempfile())
library(gpubayes)
source("bench/workloads.R")
arguments <- commandArgs(TRUE)
name <- if (arguments[1] == "intercepts") "intercepts" else "schools"

model <- if (name == "schools") {
  list(
    log_density = function(mu, tau, z, y, sigma) {
      sum(dnorm(y, mu + tau * z, sigma, log = TRUE)) + sum(dnorm(z, log = TRUE)) +
        dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE)
    },
    parameters = list(mu = parameter(), tau = parameter(lower = 0), z = parameter(8)),
    data = list(y = c(28, 8, -3, 7, -1, 1, 18, 12), sigma = c(15, 10, 16, 11, 9, 11, 10, 18))
  )
} else {
  list(
    log_density = function(mu, tau, alpha, beta, y, x, group) {
      sum(dbinom(y, 1, plogis(alpha[group] + x %*% beta), log = TRUE)) +
        sum(dnorm(alpha, mu, tau, log = TRUE)) + sum(dnorm(c(mu, beta), 0, 2.5, log = TRUE)) +
        dexp(tau, log = TRUE)
    },
    parameters = list(
      mu = parameter(), tau = parameter(lower = 0), alpha = parameter(1000), beta = parameter(4)
    ),
    data = intercepts_workload()
  )
}

ours <- function(label, ...) {
  seconds <- system.time(fit <- do.call(gpu_sample, c(model, seed = 1, list(...))))[["elapsed"]]
  ess <- min(fit$diagnostics[, "ess_bulk"])
  cat(sprintf(
    "%-44s %6.2f s, %4.1f steps, min ESS %7.0f, max R-hat %.3f, %.4g ESS/s\n",
    label, seconds, fit$steps, ess, max(fit$diagnostics[, "rhat"]), ess / seconds
  ))
}

# Its ESS is scaled up from the first 256 chains, and the time to compute that is not counted.
peer <- function(chains, warmup, draws) {
  folder <- tempdir()
  for (part in names(model$data)) writeBin(as.double(model$data[[part]]), file.path(folder, part))
  seconds <- as.numeric(python("bench/peer_sample.py", name, folder, chains, warmup, draws))
  values <- readBin(file.path(folder, "draws"), "double", file.size(file.path(folder, "draws")) / 8)
  kept <- min(chains, 256)
  dim(values) <- c(draws, kept, length(values) / draws / kept)
  found <- .Call(gpubayes:::C_diagnose, values, 0L)
  ess <- min(found[, 2]) * chains / kept
  cat(sprintf(
    "NumPyro, float32, %d chains: first call %.1f s, min ESS %.0f, max R-hat %.3f\n", chains,
    seconds[1], ess, max(found[, 1])
  ))
  cat(sprintf(
    "  less compiling: %.2f s, %.4g ESS/s; a second call: %.2f s, %.4g ESS/s\n",
    seconds[2], ess / seconds[2], seconds[3], ess / seconds[3]
  ))
}

# This comes before common.R, which starts CUDA.
gpu_options(device = if (arguments[1] == "cpu") "cpu" else "gpu")
if (arguments[1] == "cpu") gpu_options(threads = 1)
ours("First call, with the defaults")
source("bench/common.R")

if (arguments[1] != "cpu") {
  # Chains, warm-up, draws and thinning.
  plans <- if (name == "schools") {
    list(c(1024, 300, 300, 1), c(4096, 300, 300, 1), c(4096, 300, 300, 3))
  } else {
    list(c(4, 300, 1000, 1), c(64, 300, 1000, 1), c(128, 300, 1000, 1))
  }
  for (plan in plans) {
    settings <- as.list(stats::setNames(plan, c("chains", "warmup", "draws", "thin")))
    suppressWarnings(do.call(gpu_sample, c(model, chains = plan[1], warmup = 0, draws = 1)))
    do.call(ours, c(paste(names(settings), plan, collapse = ", "), settings))
  }
  for (chains in as.integer(arguments[-1])) peer(chains, 300, if (name == "schools") 300 else 1000)
}
