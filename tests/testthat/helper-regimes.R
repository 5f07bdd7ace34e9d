# Each family has a row of parameters for each regime: tiny, huge, and both sides of each switch of
# method.
regimes <- list(
  norm = rbind(c(0, 1), c(-3, 1e-3)),
  lnorm = rbind(c(0, 1), c(50, 20), c(-1, 1e-4)),
  unif = rbind(c(0, 1), c(-7, 3)),
  exp = rbind(1e-8, 1, 3e5),
  gamma = cbind(c(0.02, 0.3, 0.999, 1, 1.001, 2.5, 99, 101, 1e4, 1e12), c(1, 2)),
  chisq = rbind(0.1, 1, 2, 7, 1e6),
  beta = rbind(
    c(0.03, 0.5), c(0.5, 0.5), c(1, 1), c(2.5, 4), c(0.1, 1e5), c(190, 210), c(1e9, 3e9)
  ),
  t = rbind(0.1, 1, 1.99, 2.01, 5, 1e8, Inf),
  f = rbind(c(0.2, 0.3), c(1, 1), c(5, 12), c(1e4, 1e7), c(3, Inf), c(Inf, 4)),
  cauchy = rbind(c(0, 1), c(5, 0.01)),
  logis = rbind(c(0, 1), c(-5, 30)),
  weibull = rbind(c(0.05, 1), c(1, 2), c(1.5, 2), c(1e3, 1e-3)),
  binom = rbind(
    c(1, 0.5), c(7, 0.9), c(100, 0.2), c(95, 0.5), c(97, 0.5), c(1e9, 4.79e-8), c(1e9, 4.81e-8),
    c(1e4, 0.97), c(1e13, 0.3)
  ),
  pois = rbind(1e-3, 1, 20, 47.9, 48, 60, 1e3, 1e8, 1e13),
  nbinom = rbind(c(0.01, 0.01), c(1, 0.5), c(3, 0.06), c(1e4, 0.9), c(2.5, 1e-9)),
  geom = rbind(1e-12, 0.1, 0.9),
  hyper = rbind(
    c(3, 4, 2), c(30, 5, 28), c(300, 700, 100), c(95, 95, 95), c(97, 97, 97), c(1e6, 1e9, 4.7e4),
    c(1e6, 1e9, 4.9e4), c(5e4, 3e4, 6e4)
  ),
  invgamma = rbind(c(0.05, 1), c(3, 2), c(1e6, 1e-3)),
  truncnorm = rbind(
    c(-Inf, Inf, 1, 2), c(0, Inf, 0, 1), c(9, 10, 0, 1), c(40, Inf, 0, 1), c(-Inf, -1e3, 5, 2),
    c(-0.49, Inf, 0, 1), c(-0.51, Inf, 0, 1), c(-1.24, 1.25, 0, 1), c(-1.26, 1.25, 0, 1),
    c(3, 3 + 1e-6, 0, 1), c(0, Inf, -1e9, 1), c(-1, 0, 1e200, 1e90)
  )
)

count_families <- c("binom", "pois", "nbinom", "geom", "hyper")

# Returns a list of parameter vectors that cycle through the family's regimes.
mixed_parameters <- function(family, n) {
  table <- regimes[[family]]
  lapply(seq_len(ncol(table)), function(j) rep_len(table[, j], n))
}

call_family <- function(kind, family, x, parameters, ...) {
  do.call(getExportedValue("gpubayes", paste0("gpu_", kind, family)), c(list(x), parameters, ...))
}

# Returns the results of all four functions of a family.
exercise <- function(family, n) {
  parameters <- mixed_parameters(family, n)
  x <- call_family("r", family, n, parameters)
  p <- call_family("p", family, x, parameters)
  list(x, p, call_family("d", family, x, parameters), call_family("q", family, p, parameters))
}

# Returns the probability integral transform of draws, which is uniform. It is randomised for
# counts.
transformed_draws <- function(family, n, parameters) {
  x <- call_family("r", family, n, parameters)
  upper <- call_family("p", family, x, parameters)
  if (!family %in% count_families) {
    return(upper)
  }
  upper - stats::runif(n) * call_family("d", family, x, parameters)
}
