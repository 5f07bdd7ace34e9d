# gpu_ode() on a drug model: an oral dose is absorbed, and cleared by Michaelis-Menten kinetics.

drug <- function(t, y, parms) {
  with(as.list(c(y, parms)), list(c(-ka * gut, ka * gut / 2 - vm * blood / (km + blood))))
}
dose <- c(gut = 30, blood = 0)
hours <- c(0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24)

patients <- function(count) {
  set.seed(1)
  data.frame(lapply(c(ka = 1, vm = 2, km = 3), function(median) median * exp(0.4 * rnorm(count))))
}

solve_drug <- function(parms, rtol = 1e-6, ...) {
  gpu_ode(dose, hours, drug, parms, rtol, rtol / 100, start = 0, ...)
}

# Errors are the largest over the first units, against a solution with a tolerance of 1e-13.
checked_units <- 1000
largest_error <- function(values, parms) {
  max(abs(values - solve_drug(head(parms, checked_units), 1e-13, device = "cpu")))
}

# Gives the loosest of a series of tolerances at which our error is no larger than the peer's.
matching_tolerance <- function(peer_error, parms) {
  for (rtol in 1e-4 / 2^(0:20)) {
    error <- largest_error(solve_drug(head(parms, checked_units), rtol, device = "cpu"), parms)
    if (error <= peer_error) break
  }
  list(rtol = rtol, error = error)
}

# Gives the `ms` that bench/peer_ode.py prints, and the `values` that it writes.
diffrax <- function(task, parms, ...) {
  path <- tempfile()
  writeBin(unlist(parms, use.names = FALSE), path)
  ms <- as.numeric(python("bench/peer_ode.py", task, path, ...))
  list(ms = ms, values = readBin(path, "double", checked_units * length(hours) * 2))
}

# Four points of a quarter of the units make as many solves, each with three sensitivities.
gradient_call <- function(parms, rtol) {
  parms <- head(parms, nrow(parms) / 4)
  squares <- function(factor, parms) {
    scaled <- data.frame(
      ka = parms$ka * factor[1], vm = parms$vm * factor[2], km = parms$km * factor[3]
    )
    sum(solve_drug(scaled, rtol)[, , "blood"]^2)
  }
  gpu_options(device = "cpu")
  f <- gpu_log_density(
    squares, list(factor = parameter(3, lower = 0)), list(parms = parms), device = "gpu"
  )
  function() f$gradient(matrix(1:12 / 1000, 4))
}

population_model <- function(count) {
  truth <- patients(count)
  seen <- solve_drug(truth, device = "cpu")[, , "blood"] + rnorm(count * length(hours), 0, 0.2)
  list(
    log_density = function(mu, tau, sigma, theta, seen) {
      own <- data.frame(ka = exp(theta[, 1]), vm = exp(theta[, 2]), km = exp(theta[, 3]))
      sum(dnorm(seen, solve_drug(own)[, , "blood"], sigma, log = TRUE)) +
        sum(dnorm(theta, rep(mu, each = count), rep(tau, each = count), log = TRUE)) +
        sum(dnorm(c(mu, tau, sigma), log = TRUE))
    },
    parameters = list(
      mu = parameter(3), tau = parameter(3, lower = 0), sigma = parameter(lower = 0),
      theta = parameter(c(count, 3))
    ),
    data = list(seen = seen)
  )
}

population_row <- function(model, chains, warmup, draws) {
  seconds <- system.time(fit <- quietly(do.call(
    gpu_sample, c(model, seed = 1, chains = chains, warmup = scaled(warmup), draws = scaled(draws))
  )))[["elapsed"]]
  found <- fit$diagnostics[names(coef(fit)), ]
  data.frame(
    fit$sampling[c("chains", "warmup", "draws")], seconds, ess = min(found[, "ess_bulk"]),
    rhat = max(found[, "rhat"]), rate = min(found[, "ess_bulk"]) / seconds,
    steps = fit$steps * max(fit$trajectories$per_sweep)
  )
}

list(
  ode_gpu = job("gpu", 25, c("GPU", "jax", "diffrax"), function() {
    parms <- patients(scaled(1e6, 4 * checked_units))
    peer <- diffrax("units", parms)
    peer_error <- largest_error(peer$values, parms)
    own <- matching_tolerance(peer_error, parms)
    gpu_options(device = "gpu")
    resident <- list2DF(lapply(parms, gpu_vector))
    few <- list2DF(lapply(head(parms, 64), gpu_vector))
    ms <- 1e3 * c(
      seconds(function() solve_drug(resident, own$rtol, resident = TRUE), 9),
      seconds(function() solve_drug(few, own$rtol, resident = TRUE), 9),
      seconds(function() solve_drug(parms, own$rtol), 3), seconds(gradient_call(parms, own$rtol))
    )
    peer_ms <- peer$ms[c(1, NA, NA, 2)]
    data.frame(
      work = c("Resident", "Resident", "From and to R's memory", "With the gradient"),
      n = replace(rep(nrow(parms), 4), 2, 64), own, ms, peer = "diffrax", peer_error, peer_ms,
      gain = peer_ms / ms
    )
  }),
  ode_cpu = job("cpu", 30, "deSolve", function() {
    gpu_options(device = "cpu", threads = 1)
    parms <- patients(scaled(1e4, checked_units))
    rows <- as.matrix(parms)
    peer_ms <- 1e3 * system.time(each <- lapply(seq_len(nrow(rows)), function(i) {
      deSolve::ode(dose, c(0, hours), drug, rows[i, ])[-1, -1]
    }))[["elapsed"]]
    peer_error <- largest_error(aperm(simplify2array(head(each, checked_units)), c(3, 1, 2)), parms)
    own <- matching_tolerance(peer_error, parms)
    ms <- 1e3 * seconds(function() solve_drug(parms, own$rtol))
    data.frame(
      work = "One CPU thread", n = nrow(parms), own, ms, peer = "A loop over deSolve", peer_error,
      peer_ms, gain = peer_ms / ms
    )
  }),
  ode_population = job("gpu", 75, "GPU", cold = TRUE, function() {
    Sys.setenv(R_USER_CACHE_DIR = tempfile())
    model <- population_model(scaled(1000))
    gpu_options(device = "gpu")
    rbind(population_row(model, 16, 200, 170), population_row(model, 16, 300, 700))
  }),
  ode_population_diffrax = job("numpyro", 10, c("GPU", "jax", "diffrax"), function() {
    chains <- c(4L, 64L)
    data.frame(chains, ms = diffrax("population", patients(scaled(1000)), chains)$ms)
  })
)
