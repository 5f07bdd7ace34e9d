# One rank of the job `shards`: Rscript bench/shard-rank.R WORKLOAD SIZE RESULT
library(gpubayes)
source("bench/common.R")
source("bench/workloads.R")
gpu_options(device = "cpu", threads = 1)
place <- gpu_rank()
arguments <- commandArgs(TRUE)
size <- as.numeric(arguments[2]) %/% place$count
if (arguments[1] == "Conjoint") {
  part <- conjoint_workload(size, seed = 1 + place$rank)
  part$id <- part$id + place$rank * size
  sampler <- function(...) gpu_hmnl(choice ~ ., gpu_shard(part), ...)
} else {
  # The products' effects must be the same in every part.
  part <- purchases_workload(as.numeric(arguments[2]))
  part <- part[part$customer %% place$count == place$rank, ]
  sampler <- function(...) gpu_glmer(purchases_formula, gpu_shard(part), binomial, ...)
}
attributes(part)[c("truth", "eta")] <- NULL

traffic <- function() .Call(gpubayes:::C_rank_traffic)
reset_host_peak()
before_gb <- host_bytes("VmRSS") / 1e9
seconds <- system.time(
  fit <- quietly(sampler(warmup = 100, draws = 200, keep = 4, seed = 1))
)[["elapsed"]]
host_gb <- host_bytes("VmHWM") / 1e9

# The difference of two extensions leaves out what starting a sampler exchanges.
sent <- sapply(c(1, 11), function(draws) {
  before <- traffic()
  quietly(gpu_extend(fit, draws))
  traffic() - before
})
each <- (sent[, 2] - sent[, 1]) / 10
row <- data.frame(
  ranks = place$count, seconds, host_gb, added_gb = host_gb - before_gb, reductions = each[1],
  kb = each[2] / 1e3
)
if (place$rank == 0) saveRDS(row, arguments[3])
