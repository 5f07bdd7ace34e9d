# One rank of the job `shards`: Rscript bench/shard-rank.R RESPONDENTS RESULT
library(gpubayes)
source("bench/common.R")
source("bench/workloads.R")
gpu_options(device = "cpu", threads = 1)
place <- gpu_rank()
respondents <- as.numeric(commandArgs(TRUE)[1]) %/% place$count
part <- conjoint_workload(respondents, seed = 1 + place$rank)
part$id <- part$id + place$rank * respondents
attr(part, "truth") <- NULL

traffic <- function() .Call(gpubayes:::C_rank_traffic)
reset_host_peak()
seconds <- system.time(fit <- quietly(
  gpu_hmnl(choice ~ ., gpu_shard(part), warmup = 100, draws = 200, keep = 4, seed = 1)
))[["elapsed"]]
host_gb <- host_bytes("VmHWM") / 1e9

# The difference of two extensions leaves out what starting a sampler exchanges.
sent <- sapply(c(1, 11), function(draws) {
  before <- traffic()
  quietly(gpu_extend(fit, draws))
  traffic() - before
})
each <- (sent[, 2] - sent[, 1]) / 10
row <- data.frame(ranks = place$count, seconds, host_gb, reductions = each[1], kb = each[2] / 1e3)
if (place$rank == 0) saveRDS(row, commandArgs(TRUE)[2])
