# Scoring samplers by effective draws a second.

quietly <- function(fit) suppressWarnings(fit, classes = "gpubayes_convergence")

# Times one of our samplers, and gives a `run` for score(). `variables(fit)` picks those to score.
timed_fit <- function(fit, variables) {
  start <- now()
  fit <- quietly(fit)
  seconds <- now() - start
  threads <- gpu_options()$threads
  cpu <- paste(threads, if (threads == 1) "thread" else "threads")
  list(
    sampler = "gpubayes", device = if (fit$sampling$device == "gpu") "GPU" else cpu,
    precision = fit$sampling$precision, warmup = fit$sampling$warmup, seconds = seconds,
    draws = fit$draws[, , variables(fit)]
  )
}

timed_hmnl <- function(data, ...) {
  force(data)
  timed_fit(
    gpu_hmnl(choice ~ ., data, prior = prior_bayesm(), seed = 1, ...), function(fit) fit$headline
  )
}

# Gives the row of a sampler's `run`, whose draws are a draw by chain by variable array.
score <- function(data, run) {
  ess <- min(apply(run$draws, 3, posterior::ess_bulk))
  data.frame(
    data, run[c("sampler", "device", "precision", "warmup")],
    chains = ncol(run$draws), draws = nrow(run$draws), seconds = run$seconds, ess,
    rhat = max(apply(run$draws, 3, posterior::rhat)), rate = ess / run$seconds
  )
}
