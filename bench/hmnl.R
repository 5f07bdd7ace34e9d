# gpu_hmnl's smallest bulk ESS of the population means and SDs, per second of the whole call.
#
#   Rscript bench/hmnl.R cameras  [peer]    one CPU thread; the peer is bayesm
#   Rscript bench/hmnl.R conjoint [peer]    10,000 respondents on the GPU; the peer is NumPyro
source("bench/common.R")
source("bench/workloads.R")
arguments <- commandArgs(TRUE)

score <- function(data, precision, ...) {
  start <- now()
  fit <- gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, precision = precision, ...)
  seconds <- now() - start
  table <- summary(fit, c("mean", "sd"))
  ess <- min(table$ess_bulk)
  data.frame(precision, seconds, ess, rhat = sprintf("%.4f", max(table$rhat)), per_second = ess / seconds)
}
score_both <- function(...) rbind(score(precision = "double", ...), score(precision = "single", ...))

if (arguments[1] == "cameras") {
  show("cameras, one thread", with_settings(score_both(cameras), device = "cpu", threads = 1))
  peer <- c("bayesm", "camera", 0, 100000)
} else {
  data <- conjoint_workload(10000)
  show("conjoint, GPU", score_both(data, device = "gpu", draws = 10000, thin = 4))
  peer <- c("numpyro", "conjoint", 10000, 32, 500, 500)
}
if ("peer" %in% arguments) system2("Rscript", c("bench/peers.R", peer))
