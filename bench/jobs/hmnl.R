# gpu_hmnl: the smallest bulk ESS of the population means and SDs, per second of the whole call.

in_both_precisions <- function(name, data, draws, ...) {
  map_rows(function(precision) {
    score(name, timed_hmnl(data, precision = precision, draws = scaled(draws), ...))
  }, c("double", "single"))
}

conjoint <- function(respondents) conjoint_workload(scaled(respondents))

on_threads <- function(threads) {
  gpu_options(device = "cpu", threads = threads)
  score("Conjoint", timed_hmnl(conjoint(10000), warmup = scaled(200), draws = scaled(800)))
}

shape <- function(name, data, ...) {
  gpu_options(device = "gpu")
  in_both_precisions(name, data, 5000, warmup = scaled(1000), ...)
}

by_default <- function(name, data, ...) {
  force(data)
  fit <- function() gpu_hmnl(choice ~ ., data, draws = scaled(5000), seed = 1, ...)
  score(name, timed_fit(fit(), function(fit) fit$headline))
}

list(
  hmnl_gpu = job("gpu", 45, "GPU", function() {
    gpu_options(device = "gpu")
    data <- conjoint(10000)
    rbind(in_both_precisions("Conjoint", data, 20000), score("Conjoint", timed_hmnl(data)))
  }),
  hmnl_threads = job("gpu", 10, run = function() on_threads(gpu_options()$threads)),
  hmnl_one_thread = job("cpu", 70, run = function() on_threads(1)),
  hmnl_gibbs = job("numpyro", 70, c("GPU", "jax"), function() {
    map_rows(function(draws) {
      score("Conjoint", gibbs_peer(conjoint(10000), scaled(1000, 100), scaled(draws, 100)))
    }, c(5000, 40000))
  }),
  hmnl_studies = job("gpu", 80, c("GPU", "nvidia-smi"), function() {
    gpu_options(device = "gpu")
    row <- function(...) with_idle_share(by_default(...))
    study <- function(respondents, attributes) study_workload(scaled(respondents), attributes)
    rbind(
      row("cameras", cameras),
      row("300 respondents, 36 coefficients", study(300, 9)),
      row("1,000 respondents, 36 coefficients", study(1000, 9)),
      row("1,000 respondents, 36 coefficients", study(1000, 9), chains = 16),
      row("1,000 respondents, 60 coefficients", study(1000, 15)),
      row("Conjoint", conjoint(10000))
    )
  }),
  hmnl_cpu = job("cpu", 120, run = function() {
    gpu_options(device = "cpu", threads = 1)
    rbind(
      in_both_precisions("cameras", cameras, 10000, warmup = scaled(1000)),
      in_both_precisions("Conjoint, 1,000 respondents", conjoint(1000), 4000, warmup = scaled(1000))
    )
  }),
  hmnl_study_cpu = job("cpu", 70, run = function() {
    gpu_options(device = "cpu", threads = 1)
    by_default("200 respondents, 36 coefficients", study_workload(scaled(200)))
  }),
  hmnl_bayesm = job("cpu", 700, "bayesm", function() {
    gpu_options(threads = 1)
    rbind(
      score("cameras", bayesm_peer(cameras, 50 * scaled(3000, 4))),
      score("Conjoint, 1,000 respondents", bayesm_peer(conjoint(1000), 50 * scaled(600, 4)))
    )
  }),
  hmnl_shapes = job("large", 60, "GPU", function() {
    n <- scaled(10000)
    rbind(
      shape("12 coefficients, 12 tasks", shaped_workload(n)),
      shape("1 to 30 tasks", shaped_workload(n, tasks = 1:30)),
      shape("A signed price", shaped_workload(n), signs = c(price = -1)),
      shape("3 segments, 3 components", shaped_workload(n, segments = 3), components = 3)
    )
  }),
  hmnl_wide = job("large", 70, "GPU", function() {
    data <- shaped_workload(scaled(10000), coefficients = 40, tasks = 20)
    shape("40 coefficients, 20 tasks", data)
  }),
  hmnl_million = job("large", 120, c("GPU", "nvidia-smi"), function() {
    gpu_options(device = "gpu")
    data <- structure(conjoint(1e6), truth = NULL)
    row <- with_peak_memory(score(
      "Conjoint, 10^6 respondents",
      timed_hmnl(data, precision = "single", warmup = scaled(1000), draws = scaled(2000))
    ))
    cbind(row, data_gb = gigabytes(data), design_gb = nrow(data) * 12 * 4 / 1e9)
  })
)
