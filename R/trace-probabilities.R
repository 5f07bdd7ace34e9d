# This file writes distribution functions as arithmetic on values that may be traced or plain. Each
# tail is computed on the log scale, and not as 1 minus the other.

# Returns log(1 - exp(x)) for x <= 0, by the form that keeps its digits.
log1m_exp <- function(x) {
  select_by(x > -log(2), log(-expm1(x)), log1p(-exp(x)))
}

# Returns the log of a tail of a distribution whose upper tail is exp(-hazard).
hazard_tail <- function(hazard, lower) {
  if (!lower) {
    return(-hazard)
  }
  negligible <- 1e-17 # Below this, the lower tail is the hazard to rounding.
  select_by(hazard < negligible, log(hazard), log1m_exp(-hazard))
}

gamma_tail <- function(log_x, shape, lower) {
  elementwise_op("log_pgamma", log_x, shape, as.double(lower))
}

beta_tail <- function(logit, a, b, lower) {
  if (lower) elementwise_op("log_pbeta", logit, a, b) else elementwise_op("log_pbeta", -logit, b, a)
}

logit_of <- function(p) {
  argument_of(p, "logistic") %||% (log(p) - log_complement(p))
}

# R allows infinite degrees of freedom. This many are as near to that limit as rounding is to them.
finite_df <- function(df) {
  traced_pmin(df, 1e11)
}

# As in R, a count that is just short of a whole number is taken as that.
whole_part <- function(q) {
  floor(q + 1e-7)
}

# Returns the log of a tail. It is NaN unless the parameters are `valid`. Where the point is `below`
# or `above` the support it is 0 or -Inf, with a gradient of 0, and elsewhere it is `inside`.
on_support <- function(inside, lower, valid, below, above) {
  ends <- if (lower) c(-Inf, 0) else c(0, -Inf)
  select_by(valid, select_by(below, ends[1], select_by(above, ends[2], inside)), NaN)
}

symmetric_tail <- function(log_lower, q, location, scale, lower) {
  z <- z_score(q, location, scale)
  inside <- log_lower(if (lower) z else -z)
  if (is_traced(q)) inside else on_support(inside, lower, is_positive(scale), q == -Inf, q == Inf)
}

log_cauchy_cdf <- function(z) {
  outside <- atan(1 / abs(z)) / pi
  select_by(z < -1, log(outside), select_by(z > 1, log1p(-outside), log(0.5 + atan(z) / pi)))
}

# Each returns the log of the lower tail if `lower`, and otherwise that of the upper tail.
log_tails <- list(
  norm = function(q, mean = 0, sd = 1, lower) {
    symmetric_tail(links$normal$log, q, mean, sd, lower)
  },
  logis = function(q, location = 0, scale = 1, lower) {
    symmetric_tail(links$logistic$log, q, location, scale, lower)
  },
  cauchy = function(q, location = 0, scale = 1, lower) {
    symmetric_tail(log_cauchy_cdf, q, location, scale, lower)
  },
  lnorm = function(q, meanlog = 0, sdlog = 1, lower) {
    inside <- log_tails$norm(log(q), meanlog, sdlog, lower)
    on_support(inside, lower, is_positive(sdlog), q <= 0, q == Inf)
  },
  truncnorm = function(q, a = -Inf, b = Inf, mean = 0, sd = 1, lower) {
    z <- lapply(list(a, q, b), standard_bound, mean, sd)
    mass <- log_normal_mass(z[[1]], z[[3]])
    tails <- list(log_normal_mass(z[[1]], z[[2]]) - mass, log_normal_mass(z[[2]], z[[3]]) - mass)
    if (!lower) tails <- rev(tails)
    inside <- select_by(tails[[1]] < -log(2), tails[[1]], log1p(-exp(tails[[2]])))
    on_support(inside, lower, all_true(is_positive(sd), a < b), q <= a, q >= b)
  },
  unif = function(q, min = 0, max = 1, lower) {
    inside <- log(if (lower) q - min else max - q) - log(max - min)
    on_support(inside, lower, min <= max, q <= min & q < max, q >= max)
  },
  exp = function(q, rate = 1, lower) {
    on_support(hazard_tail(rate * q, lower), lower, is_nonnegative(rate), q <= 0, q == Inf)
  },
  weibull = function(q, shape, scale = 1, lower) {
    inside <- hazard_tail(exp(shape * (log(q) - log(scale))), lower)
    on_support(inside, lower, all_true(is_positive(shape), is_positive(scale)), q <= 0, q == Inf)
  },
  gamma = function(q, shape, rate = 1 / scale, scale = 1, lower) {
    inside <- gamma_tail(log(q) + log(rate), shape, lower)
    on_support(inside, lower, all_true(is_positive(shape), is_positive(rate)), q <= 0, q == Inf)
  },
  invgamma = function(q, shape, scale = 1, lower) {
    inside <- gamma_tail(log(scale) - log(q), shape, !lower)
    on_support(inside, lower, all_true(is_positive(shape), is_positive(scale)), q <= 0, q == Inf)
  },
  chisq = function(q, df, lower) {
    log_tails$gamma(q, df / 2, 0.5, lower = lower)
  },
  beta = function(q, shape1, shape2, lower) {
    logit <- argument_of(q, "logistic") %||%
      select_by(q <= 0, -Inf, select_by(q >= 1, Inf, logit_of(q)))
    beta_tail(logit, shape1, shape2, lower)
  },
  # If T has Student's distribution, 2 asinh(T / sqrt(df)) is the logit of a symmetric beta
  # variable. Unlike the usual form in T^2, this is smooth at 0.
  t = function(q, df, lower) {
    df <- finite_df(df)
    beta_tail(2 * asinh(q / sqrt(df)), df / 2, df / 2, lower)
  },
  f = function(q, df1, df2, lower) {
    df1 <- finite_df(df1)
    df2 <- finite_df(df2)
    inside <- beta_tail(log(q) + log(df1 / df2), df1 / 2, df2 / 2, lower)
    on_support(inside, lower, all_true(is_positive(df1), is_positive(df2)), q <= 0, q == Inf)
  },
  binom = function(q, size, prob, lower) {
    k <- whole_part(q)
    inside <- beta_tail(logit_of(prob), k + 1, size - k, !lower)
    on_support(inside, lower, all_true(is_count_data(size), is_probability(prob)), q < 0, k >= size)
  },
  pois = function(q, lambda, lower) {
    inside <- gamma_tail(log(lambda), whole_part(q) + 1, !lower)
    on_support(inside, lower, is_nonnegative(lambda), q < 0, q == Inf)
  },
  nbinom = function(q, size, prob, mu, lower) {
    if (!missing(mu)) size <- finite_df(size)
    logit <- if (missing(mu)) logit_of(prob) else log(size) - log(mu)
    valid <- if (missing(mu)) is_probability(prob) else is_nonnegative(mu)
    inside <- beta_tail(logit, size, whole_part(q) + 1, lower)
    on_support(inside, lower, all_true(valid, is_positive(size)), q < 0, q == Inf)
  },
  geom = function(q, prob, lower) {
    inside <- hazard_tail(-(whole_part(q) + 1) * log_complement(prob), lower)
    on_support(inside, lower, all_true(is_positive(prob), is_probability(prob)), q < 0, q == Inf)
  },
  hyper = function(q, m, n, k, lower) {
    log_densities$hyper(q, m, n, k)
  }
)

# Returns the probability whose log is `log_tail(lower)`. It knows its logarithm and its complement.
tail_probability <- function(log_tail, lower) {
  p <- exp(log_tail(lower))
  if (!is_traced(p)) {
    return(p)
  }
  p$complement <- function() {
    other <- tail_probability(log_tail, !lower)
    with_origin(log(other), "complement", log(other))
    other
  }
  with_complement(p, p$complement)
}

# The probabilities of these families keep their argument, which dbinom() can use.
link_families <- c(norm = "normal", logis = "logistic")

link_score <- function(q, mean = 0, sd = 1, location = mean, scale = sd) {
  z_score(q, location, scale)
}

# Returns the traced version of a distribution function. `original` is the plain one.
traced_probability <- function(family, original) {
  force(family)
  force(original)
  function(...) {
    arguments <- matched_arguments(original, ...)
    lower <- check_flag(arguments$lower.tail %||% TRUE, "lower.tail")
    logged <- check_flag(arguments$log.p %||% FALSE, "log.p")
    arguments <- recycled_numbers(arguments[!names(arguments) %in% c("lower.tail", "log.p")])
    if (family %in% names(link_families) && !logged) {
      z <- do.call(link_score, arguments)
      return(links[[link_families[[family]]]]$value(if (lower) z else -z))
    }
    log_tail <- function(lower) at_each_element(log_tails[[family]], arguments, lower = lower)
    if (logged) log_tail(lower) else tail_probability(log_tail, lower)
  }
}

traced_quantiles <- list(
  qnorm = function(p, mean = 0, sd = 1) {
    mean + sd * elementwise_op("qnorm", p)
  },
  qlogis = function(p, location = 0, scale = 1) {
    location + scale * logit_of(p)
  }
)

z_score <- function(x, location, scale) {
  select_by(is_positive(scale), (x - location) / scale, NaN)
}
