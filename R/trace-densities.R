# This file writes log densities as arithmetic on values that may be traced or plain. What depends
# on data alone is then computed once, and the gradient follows from those of the operations.

# This is ifelse() with recycling. Where data decide all elements alike, one branch is evaluated,
# and the result has that branch's length.
select_by <- function(test, yes, no) {
  if (is_surely(test)) {
    return(yes)
  }
  if (!is_traced(test) && isFALSE(any(test))) {
    return(no)
  }
  if (any_traced(list(test, yes, no))) {
    return(elementwise_op("ifelse", test, yes, no))
  }
  ifelse(rep_len(test, max(length(test), length(yes), length(no))), yes, no)
}

is_surely <- function(ok) {
  !is_traced(ok) && isTRUE(all(ok))
}

# In a loop's body, data that differ by step are traced too, and have their `values`.
depends_on_parameters <- function(x) {
  is_traced(x) && is.null(x$values)
}

# Returns `value` where `ok`, and otherwise -Inf. A sampler rejects that, as it would R's NaN.
within_support <- function(ok, value) {
  if (is_surely(ok)) value else elementwise_op("ifelse", ok, value, -Inf)
}

all_true <- function(...) {
  Reduce(`&`, Filter(Negate(is_surely), list(...)), TRUE)
}

# An exponential or a probability needs no test.
is_positive <- function(x, strict = TRUE) {
  if (is_traced(x) && !is.null(x$origin)) TRUE else if (strict) x > 0 else x >= 0
}

is_nonnegative <- function(x) {
  is_positive(x, strict = FALSE)
}

is_probability <- function(x) {
  all_true(is_nonnegative(x), is_nonnegative(1 - x))
}

is_count_data <- function(x) {
  if (depends_on_parameters(x)) {
    fail("A count cannot depend on a parameter, because parameters are continuous.")
  }
  is_count(x)
}

# R rounds `k`.
log_choose <- function(n, k) {
  if (!is_traced(n) && !is_traced(k)) {
    return(lchoose(n, k))
  }
  if (depends_on_parameters(k)) {
    fail("Its `k` is a count, which cannot depend on a parameter. Use lgamma().")
  }
  lgamma(n + 1) - lgamma(round(k) + 1) - lgamma(n - round(k) + 1)
}

# A weight of 0 cancels an infinite logarithm.
weigh_log <- function(weight, logarithm) {
  if (is_traced(weight) || is_traced(logarithm)) {
    return(elementwise_op("scale", weight, logarithm))
  }
  times_log(weight, logarithm)
}

log_gamma <- function(x) {
  if (is_traced(x)) elementwise_op("positive_lgamma", x) else lgamma(x)
}

log_beta <- function(a, b) {
  if (is_traced(a) || is_traced(b)) log_gamma(a) + log_gamma(b) - log_gamma(a + b) else lbeta(a, b)
}

# Returns lgamma(a + x) - lgamma(a). For a large `a` those cancel, so Stirling's series is used.
log_rising <- function(a, x) {
  series_from <- 1e6 # Here cancellation costs about 1e-9, and the series errs by x / 1e13.
  direct <- log_gamma(a + x) - log_gamma(a)
  if (!is_traced(a) && isTRUE(all(a <= series_from))) {
    return(direct)
  }
  series <- (a + x - 0.5) * log1p(x / a) + x * (log(a) - 1)
  with_shape(select_by(a > series_from, series, direct), shape_of(direct))
}

has_both_tails <- function(p) {
  is_traced(p) && (!is.null(p$complement) || isTRUE(p$origin$name %in% names(links)))
}

log_complement <- function(p) {
  if (has_both_tails(p)) log(1 - p) else log1p(-p)
}

log_normal_cdf <- function(x) {
  if (is_traced(x)) links$normal$log(x) else stats::pnorm(x, log.p = TRUE)
}

# Returns log(pnorm(b) - pnorm(a)), computed in the tail in which they are small.
log_normal_mass <- function(a, b) {
  high <- log_normal_cdf(traced_pmin(b, -a))
  low <- traced_pmin(a, -b)
  one_sided <- identical(a, -Inf) || identical(b, Inf)
  if (one_sided) high else high + log1p(-exp(log_normal_cdf(low) - high))
}

# Returns a bound in SDs from the mean. An infinite one would have no gradient, so it is clamped.
standard_bound <- function(bound, mean, sd) {
  if (is_traced(bound) || !all(is.infinite(bound))) {
    huge <- 1e100 # This acts as infinity, yet its square is finite.
    bound <- (traced_pmax(traced_pmin(bound, huge), -huge) - mean) / sd
  }
  bound
}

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

# Returns the arguments by the full names that the plain function `original` gives them.
matched_arguments <- function(original, ...) {
  arguments <- as.list(match.call(original, as.call(list(original, ...))))[-1]
  if (!is.null(arguments$ncp)) {
    fail("The language has no `ncp`.")
  }
  arguments
}

recycled_numbers <- function(arguments) {
  size <- max(vapply(arguments, length, 1))
  lapply(arguments, function(x) {
    if (!is_traced(x)) x <- with_shape(as.double(x), shape_of(x))
    if (length(x) > 0) recycle(x, size) else x
  })
}

# Returns a formula's value with the length and shape of the longest argument, as in R.
at_each_element <- function(formula, arguments, ...) {
  sizes <- vapply(arguments, length, 1)
  if (min(sizes) == 0) {
    return(double())
  }
  # Data outside the support give warnings for values that are then not used.
  value <- suppressWarnings(do.call(formula, c(arguments, ...)))
  if (length(value) < max(sizes)) value <- rep(value, max(sizes))
  with_shape(value, shape_of(arguments[[which.max(sizes)]]) %||% shape_of(value))
}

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
