# The smallest bulk ESS of the population means and SDs, per second of the whole call.
#
#   Rscript bench/hmnl.R cameras  [peer]    one CPU thread; the peer is bayesm
#   Rscript bench/hmnl.R conjoint [peer]    10,000 respondents on the GPU; the peer is NumPyro
source("bench/common.R")
source("bench/peers.R")
source("bench/workloads.R")
arguments <- commandArgs(TRUE)

ours <- function(data, ...) {
  start <- now()
  fit <- gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, ...)
  list(seconds = now() - start, draws = fit$draws[, , fit$headline])
}

score <- function(name, run) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  cat(sprintf(
    "%-16s %6.1f s, min ESS %5.0f, max R-hat %.3f, %.3g ESS/s\n",
    name, run$seconds, ess, max(apply(run$draws, 3, posterior::rhat)), ess / run$seconds
  ))
}

if (arguments[1] == "cameras") {
  gpu_options(device = "cpu", threads = 1)
  for (precision in c("double", "single")) score(precision, ours(cameras, precision = precision))
  if ("peer" %in% arguments) score("bayesm", bayesm_peer(cameras, 100000))
} else {
  gpu_options(device = "gpu")
  data <- conjoint_workload(10000)
  for (precision in c("double", "single")) {
    score(precision, ours(data, precision = precision, draws = 10000, thin = 4))
  }
  if ("peer" %in% arguments) score("NumPyro, float32", numpyro_peer(data, 32, 400, 400))
}
