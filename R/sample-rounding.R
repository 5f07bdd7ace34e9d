# Tells a real difference between plain R and the trace from one of rounding.

# The traced and plain values add their terms in different orders, which the first relative
# tolerance allows for. The second applies far in the tails.
trace_tolerance <- 1e-7
tail_tolerance <- 0.05

# Far from the posterior, R's probabilities round towards 0 or 1 where the graph's logarithms of
# them stay exact. At points that are `in_tails` it need only be near, if it is close at another.
agreement <- function(traced, plain, in_tails = FALSE) {
  errors <- abs(traced - plain) / (1 + abs(plain))
  errors[is.na(errors)] <- Inf
  errors[which(traced == plain | (is.na(traced) & is.na(plain)))] <- 0
  errors <= ifelse(in_tails & min(errors) <= trace_tolerance, tail_tolerance, trace_tolerance)
}

# An ill-conditioned calculation, such as the Cholesky factor of a Gaussian process's kernel, rounds
# far more. Moving a point by this share of itself leaves a smooth density as it is, but changes how
# each step is rounded. The range of several such values measures that rounding.
rounding_shift <- 1e-13
rounding_samples <- 8

# R's rounding is another draw of the same size, and this many ranges leave room for its tails.
rounding_margin <- 10

# `traced_at(points)` gives the traced densities. Returns how far each may be from R's through
# rounding alone, which is infinite if rounding decides whether it is finite.
rounding_allowance <- function(traced_at, points) {
  # A logarithm near 0 must move far enough to change the last digits of its exponential.
  shifts <- rounding_shift * (abs(points) + 0.1)
  values <- matrix(ncol = rounding_samples, vapply(seq_len(rounding_samples) - 1, function(k) {
    traced_at(points + shifts * sin(k * seq_len(nrow(points))))
  }, double(ncol(points))))
  apply(values, 1, function(x) {
    if (all(is.finite(x))) rounding_margin * diff(range(x)) else if (any(is.finite(x))) Inf else 0
  })
}

# `plain` is a list of results of plain_density(), which differ from the `traced` densities at the
# `points`. Says for each whether rounding explains that. `plain_at` takes the `values` there.
is_rounding <- function(plain, traced, points, traced_at, plain_at, values) {
  allowance <- rounding_allowance(traced_at, points)
  vapply(seq_along(plain), function(k) {
    error <- attr(plain[[k]], "error")
    if (!is.null(error)) {
      # solve() also refuses a matrix whose solution is accurate, if its rows differ much in scale.
      return(is_raised_by(error, "solve.default") || allowance[k] > density_warning_limit)
    }
    if (is.na(traced[k]) && allowance[k] == 0) {
      return(fails_nearby(plain_at, values[[k]]))
    }
    allowance[k] == Inf || isTRUE(abs(plain[[k]] - traced[k]) <= allowance[k])
  }, NA)
}

# R may have factorised a singular matrix by luck.
fails_nearby <- function(plain_at, values) {
  any(vapply(seq_len(rounding_samples), function(k) {
    moved <- lapply(values, function(x) x * (1 + k * rounding_shift))
    !is.finite(plain_at(moved))
  }, NA))
}

# Where a difference of probabilities cancels in R, its density is only near, or is not finite. The
# `counts` are from count_in_tails().
is_cancellation <- function(traced, plain, counts) {
  is_near <- !is.finite(plain) | abs(traced - plain) <= tail_tolerance * (1 + abs(plain))
  (counts >= cancelled_weight & is.finite(traced) & is_near) %in% TRUE
}

# A value that rounding has moved by this share of its distance from a bound is on that bound.
bound_rounding <- 1e-4

# R sees only the rounded `values`, whereas the trace may use the unconstrained `points`. Says for
# each column whether those have parted, as they do on a bound.
is_on_bound <- function(parameters, values, points) {
  is_linear <- unlist(lapply(parameters, linear_coordinates))
  errors <- abs(unconstrain_draws(parameters, t(values)) - points)[!is_linear, , drop = FALSE]
  colSums(is.na(errors) | errors > bound_rounding) > 0
}
