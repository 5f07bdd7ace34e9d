# This file writes log densities as arithmetic on values that may be traced or plain. What depends
# on data alone is then computed once, and the gradient follows from those of the operations.

log_densities <- list(
  norm = function(x, mean = 0, sd = 1) {
    -0.5 * ((x - mean) / sd)^2 - (log(sd) + 0.5 * log(2 * pi))
  },
  lnorm = function(x, meanlog = 0, sdlog = 1) {
    within_support(is_positive(x), log_densities$norm(log(x), meanlog, sdlog) - log(x))
  },
  truncnorm = function(x, a = -Inf, b = Inf, mean = 0, sd = 1) {
    mass <- log_normal_mass(standard_bound(a, mean, sd), standard_bound(b, mean, sd))
    within_support(all_true(x >= a, x <= b), log_densities$norm(x, mean, sd) - mass)
  },
  unif = function(x, min = 0, max = 1) {
    within_support(all_true(x >= min, x <= max), -log(max - min))
  },
  exp = function(x, rate = 1) {
    within_support(is_nonnegative(x), log(rate) - rate * x)
  },
  gamma = function(x, shape, rate = 1 / scale, scale = 1) {
    within_support(
      all_true(is_nonnegative(x), is_positive(shape)),
      weigh_log(shape - 1, log(x)) - rate * x + (shape * log(rate) - log_gamma(shape))
    )
  },
  invgamma = function(x, shape, scale = 1) {
    within_support(
      all_true(is_positive(x), is_positive(shape)),
      shape * log(scale) - log_gamma(shape) - (shape + 1) * log(x) - scale / x
    )
  },
  chisq = function(x, df) {
    log_densities$gamma(x, df / 2, 0.5)
  },
  beta = function(x, shape1, shape2) {
    within_support(
      all_true(is_probability(x), is_positive(shape1), is_positive(shape2)),
      weigh_log(shape1 - 1, log(x)) + weigh_log(shape2 - 1, log_complement(x)) -
        log_beta(shape1, shape2)
    )
  },
  t = function(x, df) {
    # R allows infinite degrees of freedom, and this many give the normal density to rounding.
    if (!is_traced(df)) df <- pmin(df, 1e30)
    log_norm <- if (is_traced(df)) lgamma(0.5) - log_rising(df / 2, 0.5) else lbeta(df / 2, 0.5)
    -(df + 1) / 2 * log1p(x^2 / df) - (log_norm + 0.5 * log(df))
  },
  f = function(x, df1, df2) {
    within_support(
      all_true(is_nonnegative(x), is_positive(df1), is_positive(df2)),
      weigh_log(df1 / 2 - 1, log(x)) - (df1 + df2) / 2 * log1p(df1 / df2 * x) +
        (df1 / 2 * log(df1 / df2) - log_beta(df1 / 2, df2 / 2))
    )
  },
  cauchy = function(x, location = 0, scale = 1) {
    -log1p(((x - location) / scale)^2) - (log(scale) + log(pi))
  },
  logis = function(x, location = 0, scale = 1) {
    z <- (x - location) / scale
    z - 2 * traced_softplus(z) - log(scale)
  },
  weibull = function(x, shape, scale = 1) {
    ratio <- log(x) - log(scale)
    within_support(
      is_nonnegative(x),
      weigh_log(shape - 1, ratio) - exp(shape * ratio) + (log(shape) - log(scale))
    )
  },
  binom = function(x, size, prob) {
    ok <- all_true(is_count_data(x), is_count_data(size), x <= size)
    logit <- argument_of(prob, "logistic")
    if (!is.null(logit)) {
      return(within_support(ok, x * logit - size * traced_softplus(logit) + log_choose(size, x)))
    }
    within_support(
      all_true(ok, is_probability(prob)),
      weigh_log(x, log(prob)) + weigh_log(size - x, log_complement(prob)) + log_choose(size, x)
    )
  },
  pois = function(x, lambda) {
    within_support(
      all_true(is_count_data(x), is_nonnegative(lambda)),
      weigh_log(x, log(lambda)) - lambda - lfactorial(x)
    )
  },
  nbinom = function(x, size, prob, mu) {
    ok <- all_true(is_count_data(x), is_positive(size))
    log_coefficient <- log_rising(size, x) - lfactorial(x)
    if (missing(mu)) {
      terms <- size * log(prob) + weigh_log(x, log_complement(prob))
      return(within_support(all_true(ok, is_probability(prob)), log_coefficient + terms))
    }
    terms <- weigh_log(x, log(mu) - log(size)) - (x + size) * log1p(mu / size)
    within_support(all_true(ok, is_nonnegative(mu)), log_coefficient + terms)
  },
  geom = function(x, prob) {
    within_support(
      all_true(is_count_data(x), is_probability(prob)),
      log(prob) + weigh_log(x, log_complement(prob))
    )
  },
  hyper = function(x, m, n, k) {
    lapply(list(x, m, n, k), is_count_data)
    fail("All its arguments are data, so compute it before the loop.")
  }
)

# Returns the traced version of a density. `original` is the plain function, whose arguments it
# takes.
traced_density <- function(family, original) {
  force(family)
  force(original)
  function(...) {
    arguments <- matched_arguments(original, ...)
    logged <- arguments$log %||% FALSE
    arguments$log <- NULL
    on_scale(at_each_element(log_densities[[family]], recycled_numbers(arguments)), logged)
  }
}
