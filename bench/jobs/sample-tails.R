# gpu_sample() on hard posteriors with the default settings: whether the tails get their true shares
# of the draws over 20 seeds, and whether easy posteriors stay with the shared sampler.

of_x <- function(density, size = 1, ...) list(density, list(x = parameter(size, ...)))

centred_schools <- function() {
  model <- schools_model()
  model$log_density <- function(mu, tau, z, y, sigma) {
    sum(dnorm(y, z, sigma, log = TRUE), dnorm(z, mu, tau, log = TRUE)) +
      dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE)
  }
  model
}

# Given tau, all else is normal, so its distribution function is one integral.
tau_probability <- function(draws) {
  data <- schools_model()$data
  step <- 0.002
  mass <- vapply(seq(step / 2, 200, step), function(tau) {
    weights <- 1 / (data$sigma^2 + tau^2)
    precision <- sum(weights) + 1 / 25
    sqrt(prod(weights) / precision) * dcauchy(tau, 0, 5) *
      exp((sum(weights * data$y)^2 / precision - sum(weights * data$y^2)) / 2)
  }, 1)
  approx(seq(0, 200, step), c(0, cumsum(mass)) / sum(mass), draws[, "tau"], rule = 2)$y
}

# Each has a `model`, and a function that makes one of its quantities `uniform`.
targets <- function() {
  target <- function(model, uniform) list(model = model, uniform = uniform)
  among_normals <- function(df) {
    target(of_x(function(x) dt(x[1], df, log = TRUE) - sum(x[-1]^2) / 2, 50), \(x) pt(x[, 1], df))
  }
  funnel <- function(x) dnorm(x[1], 0, 3, log = TRUE) + sum(dnorm(x[-1], 0, exp(x[1] / 2), TRUE))
  rotated <- function(x) dcauchy(sum(x) / 5, log = TRUE) - sum((x - mean(x))^2) / 2
  banana <- function(x) dnorm(x[1], log = TRUE) + dnorm(x[2], x[1]^2, 0.2, log = TRUE)
  ridge <- function(x) dnorm(sum(x), 2, 0.05, log = TRUE) - sum(x)
  list(
    "Neal's funnel" = target(of_x(funnel, 10), \(x) pnorm(x[, 1], 0, 3)),
    "Centred eight schools" = target(centred_schools(), tau_probability),
    "Cauchy" = target(of_x(function(x) dcauchy(x, log = TRUE)), \(x) pcauchy(x[, 1])),
    "Cauchy among 49 normals" = among_normals(1),
    "t(3) among 49 normals" = among_normals(3),
    "Rotated Cauchy" = target(of_x(rotated, 10), \(x) pcauchy(rowSums(x) / 5)),
    "Banana" = target(of_x(banana, 2), \(x) pnorm(x[, 1])),
    "Sum of two positives" = target(of_x(ridge, 2, lower = 0), \(x) x[, 1] / (x[, 1] + x[, 2])),
    "Non-centred eight schools" = target(schools_model(), tau_probability)
  )
}

one_run <- function(target, seed) {
  warned <- FALSE
  note <- function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  }
  seconds <- system.time(withCallingHandlers(
    fit <- do.call(gpu_sample, c(target$model, seed = seed)),
    gpubayes_warning = note
  ))[["elapsed"]]
  uniform <- target$uniform(as.matrix(fit))
  c(
    lower = mean(uniform < 0.01), upper = mean(uniform > 0.99), warned = warned,
    local = !anyNA(fit$trajectories$hazard), seconds = seconds, steps = fit$steps,
    ess = min(fit$diagnostics[seq_len(fit$sampling$checked), c("ess_bulk", "ess_tail")])
  )
}

# `lower` and `upper` should be 1%. Their errors come from the spread between seeds, and `least` is
# the smallest of either in a run with no warning.
study <- function(name, target) {
  runs <- vapply(seq_len(scaled(20, 2)), one_run, numeric(7), target = target)
  tails <- 100 * runs[c("lower", "upper"), ]
  errors <- apply(tails, 1, sd) / sqrt(ncol(runs))
  data.frame(
    target = name, seeds = ncol(runs), t(rowSums(runs[c("local", "warned"), ])),
    t(rowMeans(tails)), lower_error = errors[[1]], upper_error = errors[[2]],
    least = min(tails[, runs["warned", ] == 0], Inf),
    t(apply(runs[c("ess", "steps", "seconds"), ], 1, median))
  )
}

list(
  sample_tails = job("cpu", 450, run = function() {
    gpu_options(device = "cpu", threads = 1)
    all <- targets()
    map_rows(study, names(all), all)
  })
)
