# What checkpoints cost and what workers and shards gain, on the conjoint workload.

# Timing the checkpoint's own steps is more exact than the difference of two noisy runs.
with_checkpoint <- function(draws, ...) {
  gpu_options(...)
  data <- conjoint_workload(scaled(10000))
  path <- tempfile()
  spent <- seconds_within(
    c("open_checkpoint", "save_checkpoint", "batch_so_far"),
    timed_hmnl(data, draws = scaled(draws), checkpoint = path)
  )
  data.frame(
    device = spent$value$device, draws = scaled(draws), seconds = spent$value$seconds,
    checkpoint_seconds = spent$seconds, percent = 100 * spent$seconds / spent$value$seconds,
    file_mb = file.size(path) / 1e6
  )
}

# Ranks are timed only if each has a core.
on_ranks <- function(workload, size) {
  gpu_options(device = "cpu", threads = 1)
  rows <- map_rows(function(ranks) {
    result <- tempfile()
    rank <- c(file.path(R.home("bin"), "Rscript"), "bench/shard-rank.R", workload, size, result)
    stopifnot(system2("mpirun", shQuote(c("--oversubscribe", "-n", ranks, rank))) == 0)
    readRDS(result)
  }, c(1, 2, 4))
  rows$seconds[rows$ranks > parallel::detectCores()] <- NA
  cbind(workload, rows, gain = c(NA, rows$seconds[1] / rows$seconds[-1]))
}

list(
  checkpoint_gpu = job("gpu", 18, "GPU", function() with_checkpoint(20000, device = "gpu")),
  checkpoint_cpu = job("cpu", 135, run = function() {
    with_checkpoint(3000, device = "cpu", threads = 2)
  }),
  workers = job("cpu", 310, "future", function() {
    gpu_options(device = "cpu", threads = 1)
    data <- conjoint_workload(scaled(10000))
    row <- function(processes, chains) {
      run <- timed_hmnl(data, warmup = scaled(200), draws = scaled(1800), chains = chains)
      cbind(processes, score("Conjoint", run))
    }
    one <- row(1, 4)
    future::plan(future::multisession, workers = 4)
    rows <- rbind(one, row(4, 4), row(4, 16))
    cbind(rows, gain = c(NA, rows$rate[-1] / one$rate))
  }),
  shards = job("cpu", 600, "mpirun", function() {
    rbind(on_ranks("Conjoint", scaled(1e5)), on_ranks("Purchases", scaled(1e6)))
  })
)
