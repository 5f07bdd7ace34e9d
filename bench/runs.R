# What checkpoints cost and what workers gain, on the conjoint workload of 10,000 respondents.
#
#   Rscript bench/runs.R checkpoint DEVICE DRAWS    the time spent on checkpoints in one call
#   Rscript bench/runs.R workers [DRAWS]            one thread, against four one-thread workers
source("bench/common.R")
source("bench/workloads.R")
arguments <- commandArgs(TRUE)
data <- conjoint_workload(10000)

ours <- function(...) {
  start <- now()
  fit <- gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, ...)
  list(seconds = now() - start, draws = fit$draws[, , fit$headline])
}

if (arguments[1] == "checkpoint") {
  # Timing these steps themselves is more exact than the difference of two noisy runs.
  spent <- 0
  for (name in c("open_checkpoint", "save_checkpoint", "part_so_far")) {
    suppressMessages(trace(
      name, quote(began <- now()),
      exit = quote(spent <<- spent + now() - began), where = asNamespace("gpubayes"), print = FALSE
    ))
  }
  path <- tempfile()
  run <- ours(device = arguments[2], draws = as.integer(arguments[3]), checkpoint = path)
  cat(sprintf(
    "%.1f s, of which checkpoints of %.0f MB took %.2f s: %.1f%%\n",
    run$seconds, file.size(path) / 1e6, spent, 100 * spent / run$seconds
  ))
} else {
  gpu_options(device = "cpu", threads = 1)
  draws <- as.integer(c(arguments[-1], 1800)[1])
  one <- score("one process", ours(warmup = 200, draws = draws))
  future::plan(future::multisession, workers = 4)
  for (chains in c(4, 16)) {
    run <- ours(warmup = 200, draws = draws, chains = chains)
    four <- score(paste("four workers,", chains, "chains"), run)
    cat(sprintf("%.2f times the ESS/s\n", four$rate / one$rate))
  }
}
