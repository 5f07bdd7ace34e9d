# The smallest bulk ESS of the population means and SDs, per second of the whole call.
#
#   Rscript bench/hmnl.R cameras [peer]    one thread; the peer is bayesm
#   Rscript bench/hmnl.R small [peer]      the same with 1,000 respondents
#   Rscript bench/hmnl.R gpu [peer]        10,000 respondents; the peer is NumPyro
#   Rscript bench/hmnl.R threads           10,000 respondents on one thread and on all
#   Rscript bench/hmnl.R shapes            other data and models, on the GPU
#   Rscript bench/hmnl.R million           10^6 respondents on the GPU, with peak memory (Linux)
source("bench/common.R")
source("bench/peers.R")
source("bench/workloads.R")
arguments <- commandArgs(TRUE)
precisions <- c("double", "single")

ours <- function(data, ...) {
  force(data)
  start <- now()
  fit <- gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, ...)
  list(seconds = now() - start, draws = fit$draws[, , fit$headline])
}

on_one_thread <- function(data, draws, iterations) {
  gpu_options(device = "cpu", threads = 1)
  for (precision in precisions) {
    score(precision, ours(data, precision = precision, draws = draws))
  }
  if ("peer" %in% arguments) score("bayesm", bayesm_peer(data, iterations))
}

benchmarks <- list(
  cameras = function() on_one_thread(cameras, 10000, 100000),
  small = function() on_one_thread(conjoint_workload(1000), 4000, 30000),
  gpu = function() {
    data <- conjoint_workload(10000)
    for (precision in precisions) {
      score(precision, ours(data, device = "gpu", precision = precision, draws = 20000))
    }
    score("double, default length", ours(data, device = "gpu"))
    if ("peer" %in% arguments) {
      parts <- list(x = peer_design(data), y = data$choice, id = data$id)
      score("NumPyro, float32", numpyro_peer("conjoint", parts, 32, 400, 400))
    }
  },
  threads = function() {
    data <- conjoint_workload(10000)
    for (threads in c(gpu_options()$threads, 1)) {
      run <- with_settings(ours(data, warmup = 200, draws = 800), device = "cpu", threads = threads)
      score(paste(threads, "threads"), run)
    }
  },
  shapes = function() {
    shape <- function(name, data, ...) {
      for (precision in precisions) {
        score(paste(name, precision), ours(data, device = "gpu", precision = precision, ...))
      }
    }
    shape("12 coefficients", shaped_workload())
    shape("1 to 30 tasks", shaped_workload(tasks = 1:30))
    shape("signed price", shaped_workload(), signs = c(price = -1))
    shape("3 components", shaped_workload(segments = 3), components = 3)
    shape("40 coefficients", shaped_workload(coefficients = 40, tasks = 20))
  },
  million = function() {
    data <- structure(conjoint_workload(1e6), truth = NULL)
    peaks <- peak_memory(function() {
      score("single", ours(data, device = "gpu", precision = "single", draws = 2000))
    })
    print(c(peaks, data = as.numeric(object.size(data)) / 1e9, design = nrow(data) * 12 * 4 / 1e9))
  }
)
benchmarks[[match.arg(arguments[1], names(benchmarks))]]()
