# Log densities as arithmetic on values that may be traced or plain. What depends on data alone is
# then computed once, and the gradient follows from the operations' own.

# `value` where `ok`, and otherwise -Inf. A sampler refuses that, as it would R's NaN.
only_where <- function(ok, value) {
  if (!is_traced(ok) && isTRUE(all(ok))) value else operate("ifelse", ok, value, -Inf)
}

both <- function(...) {
  Reduce(`&`, Filter(function(ok) is_traced(ok) || !isTRUE(all(ok)), list(...)), TRUE)
}

# An exponential or a probability needs no test.
above_zero <- function(x, strict = TRUE) {
  if (is_traced(x) && !is.null(x$origin)) TRUE else if (strict) x > 0 else x >= 0
}

not_negative <- function(x) {
  above_zero(x, strict = FALSE)
}

is_probability <- function(x) {
  both(not_negative(x), not_negative(1 - x))
}

in_counts <- function(x) {
  if (is_traced(x)) {
    fail("A count cannot depend on a parameter, because parameters are continuous.")
  }
  is_count(x)
}

# A weight of 0 cancels an infinite logarithm.
weigh <- function(weight, logarithm) {
  if (is_traced(weight) || is_traced(logarithm)) {
    return(operate("scale", weight, logarithm))
  }
  times_log(weight, logarithm)
}

log_gamma <- function(x) {
  if (is_traced(x)) operate("positive_lgamma", x) else lgamma(x)
}

log_beta <- function(a, b) {
  if (is_traced(a) || is_traced(b)) log_gamma(a) + log_gamma(b) - log_gamma(a + b) else lbeta(a, b)
}

# lgamma(a + x) - lgamma(a). For a large `a` those cancel, and Stirling's series takes over.
log_rising <- function(a, x) {
  direct <- log_gamma(a + x) - log_gamma(a)
  if (!is_traced(a) && isTRUE(all(a <= 1e6))) {
    return(direct)
  }
  series <- (a + x - 0.5) * log1p(x / a) + x * (log(a) - 1)
  with_shape(operate("ifelse", a > 1e6, series, direct), shape_of(direct))
}

log_complement <- function(p) {
  if (is_traced(p) && isTRUE(p$origin$name %in% names(links))) log(1 - p) else log1p(-p)
}

log_normal_cdf <- function(x) {
  if (is_traced(x)) links$normal$log(x) else stats::pnorm(x, log.p = TRUE)
}

# log(pnorm(b) - pnorm(a)), from the tail in which they are small.
log_normal_mass <- function(a, b) {
  high <- log_normal_cdf(smaller(b, -a))
  low <- smaller(a, -b)
  open <- identical(a, -Inf) || identical(b, Inf)
  if (open) high else high + log1p(-exp(log_normal_cdf(low) - high))
}

# A bound in SDs from the mean. An infinite one would have no gradient.
standard_bound <- function(bound, mean, sd) {
  if (is_traced(bound) || !all(is.infinite(bound))) {
    bound <- (larger(smaller(bound, 1e100), -1e100) - mean) / sd
  }
  bound
}

log_densities <- list(
  norm = function(x, mean = 0, sd = 1) {
    -0.5 * ((x - mean) / sd)^2 - (log(sd) + 0.5 * log(2 * pi))
  },
  lnorm = function(x, meanlog = 0, sdlog = 1) {
    only_where(above_zero(x), log_densities$norm(log(x), meanlog, sdlog) - log(x))
  },
  truncnorm = function(x, a = -Inf, b = Inf, mean = 0, sd = 1) {
    mass <- log_normal_mass(standard_bound(a, mean, sd), standard_bound(b, mean, sd))
    only_where(both(x >= a, x <= b), log_densities$norm(x, mean, sd) - mass)
  },
  unif = function(x, min = 0, max = 1) {
    only_where(both(x >= min, x <= max), -log(max - min))
  },
  exp = function(x, rate = 1) {
    only_where(not_negative(x), log(rate) - rate * x)
  },
  gamma = function(x, shape, rate = 1 / scale, scale = 1) {
    only_where(
      both(not_negative(x), above_zero(shape)),
      weigh(shape - 1, log(x)) - rate * x + (shape * log(rate) - log_gamma(shape))
    )
  },
  invgamma = function(x, shape, scale = 1) {
    only_where(
      both(above_zero(x), above_zero(shape)),
      shape * log(scale) - log_gamma(shape) - (shape + 1) * log(x) - scale / x
    )
  },
  chisq = function(x, df) {
    log_densities$gamma(x, df / 2, 0.5)
  },
  beta = function(x, shape1, shape2) {
    only_where(
      both(is_probability(x), above_zero(shape1), above_zero(shape2)),
      weigh(shape1 - 1, log(x)) + weigh(shape2 - 1, log_complement(x)) - log_beta(shape1, shape2)
    )
  },
  t = function(x, df) {
    # R allows infinite degrees of freedom.
    if (!is_traced(df)) df <- pmin(df, 1e30)
    area <- if (is_traced(df)) lgamma(0.5) - log_rising(df / 2, 0.5) else lbeta(df / 2, 0.5)
    -(df + 1) / 2 * log1p(x^2 / df) - (area + 0.5 * log(df))
  },
  f = function(x, df1, df2) {
    only_where(
      both(not_negative(x), above_zero(df1), above_zero(df2)),
      weigh(df1 / 2 - 1, log(x)) - (df1 + df2) / 2 * log1p(df1 / df2 * x) +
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
    only_where(
      not_negative(x),
      weigh(shape - 1, ratio) - exp(shape * ratio) + (log(shape) - log(scale))
    )
  },
  binom = function(x, size, prob) {
    ok <- both(in_counts(x), in_counts(size), x <= size)
    logit <- argument_of(prob, "logistic")
    if (!is.null(logit)) {
      return(only_where(ok, x * logit - size * traced_softplus(logit) + lchoose(size, x)))
    }
    only_where(
      both(ok, is_probability(prob)),
      weigh(x, log(prob)) + weigh(size - x, log_complement(prob)) + lchoose(size, x)
    )
  },
  pois = function(x, lambda) {
    only_where(
      both(in_counts(x), not_negative(lambda)), weigh(x, log(lambda)) - lambda - lfactorial(x)
    )
  },
  nbinom = function(x, size, prob, mu) {
    ok <- both(in_counts(x), above_zero(size))
    ways <- log_rising(size, x) - lfactorial(x)
    if (missing(mu)) {
      terms <- size * log(prob) + weigh(x, log_complement(prob))
      return(only_where(both(ok, is_probability(prob)), ways + terms))
    }
    terms <- weigh(x, log(mu) - log(size)) - (x + size) * log1p(mu / size)
    only_where(both(ok, not_negative(mu)), ways + terms)
  },
  geom = function(x, prob) {
    only_where(both(in_counts(x), is_probability(prob)), log(prob) + weigh(x, log_complement(prob)))
  },
  hyper = function(x, m, n, k) {
    lapply(list(x, m, n, k), in_counts)
  },
  dirichlet = function(x, alpha) {
    only_where(
      both(all(above_zero(alpha)), abs(sum(x) - 1) < 1e-8),
      sum(weigh(alpha - 1, log(x)) - log_gamma(alpha)) + log_gamma(sum(alpha))
    )
  },
  multinom = function(x, size = NULL, prob) {
    only_where(
      both(all(in_counts(x)), all(not_negative(prob))),
      sum(weigh(x, log(prob))) - sum(x) * log(sum(prob)) + (lfactorial(sum(x)) - sum(lfactorial(x)))
    )
  }
)

# `original` is the plain function, whose arguments it takes.
traced_density <- function(family, original) {
  force(family)
  force(original)
  function(...) {
    arguments <- as.list(match.call(original, as.call(list(original, ...))))[-1]
    logged <- check_flag(arguments$log %||% FALSE, "log")
    if (!is.null(arguments$ncp)) {
      fail("The language has no `ncp`.")
    }
    arguments$log <- NULL
    if (family %in% c("dirichlet", "multinom") && any(vapply(arguments, has_rows, NA))) {
      fail("In the language it takes one vector at a time, and not a matrix.")
    }
    size <- max(vapply(arguments, length, 1))
    arguments <- lapply(arguments, function(x) {
      if (!is_traced(x)) x <- with_shape(as.double(x), shape_of(x))
      if (length(x) > 0) recycle(x, size) else x
    })
    # Data outside the support give warnings for values that are then not used.
    value <- suppressWarnings(do.call(log_densities[[family]], arguments))
    if (logged) value else exp(value)
  }
}

has_rows <- function(x) {
  length(dim(x)) > 1 && min(dim(x)) > 1
}
