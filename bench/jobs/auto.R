# "auto" beside the two back ends, with CUDA already started. The constants in
# src/device/cost_model.cpp are rounded from these.

calls <- list(
  dnorm = function(prefix, x) match.fun(paste0(prefix, "dnorm"))(x),
  qgamma = function(prefix, x) match.fun(paste0(prefix, "qgamma"))(x, 2.5)
)

at_length <- function(name, n) {
  x <- gpu_runif(n)
  devices <- c("cpu", "gpu", "auto")
  rounds <- if (name == "dnorm") 11 else 3
  # Taking turns in a random order keeps drift in the machine's state out of the comparison.
  times <- replicate(rounds, vapply(sample(devices), function(device) {
    with_settings(seconds(function() calls[[name]]("gpu_", x), 1), device = device)
  }, numeric(1))[devices])
  stats <- if (n <= 1e6) seconds(function() calls[[name]]("", x), 1, warm_up = n < 1e5) else NA
  medians <- stats::setNames(apply(times, 1, stats::median), paste0(devices, "_seconds"))
  data.frame(name, n, rounds, stats_seconds = stats, t(medians))
}

# `fit(...)` is a call of a sampler. `warmup` and `draws` are a fifth of its default length.
near_crossover <- function(data, fit, warmup, draws) {
  warmup <- scaled(warmup)
  draws <- scaled(draws)
  sweep_us <- function(device) {
    quietly(fit(device = device, warmup = 0, draws = 1))
    run <- seconds_within(
      "advance_chains", quietly(fit(device = device, warmup = warmup, draws = draws))
    )
    1e6 * run$seconds / (warmup + draws)
  }
  row <- data.frame(data, cpu_us = sweep_us("cpu"), gpu_us = sweep_us("gpu"))
  start <- now()
  device <- quietly(fit(device = "auto"))$sampling$device
  cbind(row, choice = toupper(device), seconds = now() - start)
}

count <- function(n) formatC(n, format = "d", big.mark = ",")

list(
  auto_functions = job("gpu", 55, "GPU", function() {
    lengths <- 10^(0:log10(scaled(1e8)))
    map_rows(at_length, rep(names(calls), each = length(lengths)), lengths)
  }),
  auto_samplers = job("gpu", 35, "GPU", function() {
    rbind(
      map_rows(function(respondents) {
        data <- conjoint_workload(respondents)
        fit <- function(...) gpu_hmnl(choice ~ ., data, seed = 1, ...)
        near_crossover(paste("Conjoint,", count(respondents), "respondents"), fit, 200, 1000)
      }, scaled(c(100, 300, 1000))),
      map_rows(function(respondents) {
        data <- study_workload(respondents)
        fit <- function(...) gpu_hmnl(choice ~ ., data, seed = 1, ...)
        near_crossover(paste("Study,", count(respondents), "respondents"), fit, 200, 1000)
      }, scaled(200)),
      map_rows(function(rows) {
        data <- tall_workload(rows)
        fit <- function(...) gpu_glm(y ~ ., data, binomial, seed = 1, ...)
        near_crossover(paste("Tall,", count(rows), "rows"), fit, 100, 500)
      }, scaled(c(1e4, 1e5), 1000))
    )
  })
)
