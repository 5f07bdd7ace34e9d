# This file has the pieces from which densities and distribution functions are written. Each takes
# values that may be traced or plain.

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
  if (!is_data(x)) {
    fail("A count cannot depend on a parameter, because parameters are continuous.")
  }
  is_count(x)
}

# R rounds `k`.
log_choose <- function(n, k) {
  if (!is_traced(n) && !is_traced(k)) {
    return(lchoose(n, k))
  }
  if (!is_data(k)) {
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
