# Maps unconstrained values to each type of parameter, and back.

# Each type has these fields, where `p` is the parameter:
#   least                 the smallest extent of its last dimension
#   free_size(p)          the number of unconstrained values
#   constrain(free, p)    its traced `value`. The log of the Jacobian is the traced `jacobian` plus
#                         the number `constant`, which a sampler does not need
#   unconstrain(x, p)     the inverse, on plain values. It is not finite beyond an inequality
#   holds(x, p)           whether `x` meets the type's equalities, if it has any
#   rule                  the constraint in words
# A matrix type also has `is_square`, and `is_constant(row, column)` if it fixes some elements.
constraints <- function() {
  all_elements <- function(p) p$size
  all_but_last <- function(p) p$size - row_count(p)
  by_rows <- function(fun) function(x, p) fun(x, row_count(p))
  sums_to <- function(total) {
    function(x, p) {
      x <- matrix(x, row_count(p))
      meets_equality(rowSums(x), total, rowSums(abs(x)))
    }
  }
  c(list(
    real = list(
      least = 1, free_size = all_elements, rule = "strictly between its bounds",
      constrain = function(free, p) constrain_range(free, p$lower, p$upper),
      unconstrain = function(x, p) unconstrain_range(x, p$lower, p$upper)
    ),
    ordered = list(
      least = 1, free_size = all_elements, rule = "strictly increasing, within any bounds",
      constrain = function(free, p) constrain_order(free, p$lower, p$upper, row_count(p)),
      unconstrain = function(x, p) unconstrain_order(x, p$lower, p$upper, row_count(p))
    ),
    simplex = list(
      least = 2, free_size = all_but_last, rule = "positive, with a sum of 1", holds = sums_to(1),
      constrain = by_rows(constrain_simplex), unconstrain = by_rows(unconstrain_simplex)
    ),
    sum_to_zero = list(
      least = 2, free_size = all_but_last, rule = "numbers with a sum of 0", holds = sums_to(0),
      constrain = by_rows(constrain_zero_sum), unconstrain = by_rows(unconstrain_zero_sum)
    )
  ), matrix_constraints())
}

constraint_of <- function(parameter) {
  constraints()[[parameter$type]]
}

free_size <- function(parameter) {
  constraint_of(parameter)$free_size(parameter)
}

free_sizes <- function(parameters) {
  vapply(parameters, free_size, 1)
}

constrain <- function(parameter, free) {
  found <- constraint_of(parameter)$constrain(free, parameter)
  if (!is.null(parameter$dim)) found$value <- with_shape(found$value, list(dim = parameter$dim))
  found
}

unconstrain <- function(parameter, x) {
  constraint_of(parameter)$unconstrain(as.double(x), parameter)
}

# Says which unconstrained values have the parameter's own units. The others are logarithms, logits
# and the like, whose ends are the bounds of the constraint.
linear_coordinates <- function(parameter) {
  count <- free_size(parameter)
  unbounded <- !is.finite(parameter$lower) & !is.finite(parameter$upper) &
    is.null(parameter$dependent)
  switch(parameter$type,
    real = rep_len(unbounded, count),
    ordered = unbounded & seq_len(count) <= row_count(parameter),
    rep(parameter$type == "sum_to_zero", count)
  )
}

# Returns the `lower` and `upper` limit of each element, leaving out bounds that use parameters.
element_ranges <- function(parameter) {
  on_diagonal <- function(yes, no) ifelse(diag(parameter$dim[1]) == 1, yes, no)
  ranges <- switch(parameter$type,
    simplex = list(0, 1),
    correlation = list(-1, 1),
    cholesky_correlation = list(on_diagonal(0, -1), 1),
    covariance = ,
    cholesky_covariance = list(on_diagonal(0, -Inf), Inf),
    list(parameter$lower, parameter$upper)
  )
  stats::setNames(lapply(ranges, rep_len, parameter$size), c("lower", "upper"))
}

# Values that were printed to R's seven digits and read again still meet an equality.
meets_equality <- function(x, target, scale = 1) {
  all(abs(x - target) <= 1e-6 * scale)
}

# A constraint along the last dimension sees its values as a matrix with this many rows.
row_count <- function(parameter) {
  prod(utils::head(parameter$dim, -1))
}

# These take such a matrix as a bare vector, plain or traced.

row_cumsum <- function(x, rows) {
  if (rows == 1) {
    return(cumsum(x))
  }
  size <- length(x)
  for (gap in rows * 2^(seq_len(ceiling(log2(size / rows))) - 1)) {
    x <- c(x[seq_len(gap)], x[-seq_len(gap)] + x[seq_len(size - gap)])
  }
  x
}

row_rev <- function(x, rows) {
  x[c(matrix(seq_along(x), rows)[, rev(seq_len(length(x) / rows))])]
}

row_diff <- function(x, rows) {
  x[-seq_len(rows)] - utils::head(x, -rows)
}

# For all columns but the last, this gives the sum of the later ones.
later_sums <- function(x, rows) {
  row_rev(row_cumsum(row_rev(x, rows), rows), rows)[-seq_len(rows)]
}

# For each unconstrained value, this gives the number of elements after its own in the row.
later_counts <- function(free, rows) {
  rep(rev(as.double(seq_len(length(free) / rows))), each = rows)
}

clamped_log <- function(x) {
  log(pmax(x, 0))
}

is_bound <- function(bound) {
  if (is_traced(bound)) rep(TRUE, length(bound)) else is.finite(bound)
}

# Stretches values from (0, 1) to the range. Where traced bounds cross, there is no value.
stretch <- function(unit, lower, upper) {
  width <- upper - lower
  repeats <- length(unit$value) / length(width)
  if (is_traced(width)) {
    width <- elementwise_op("ifelse", width > 0, width, NaN)
    unit$jacobian <- unit$jacobian + repeats * sum(log(width))
  } else {
    unit$constant <- repeats * sum(log(width))
  }
  # A value that is left as it is keeps its origin.
  if (is_traced(width) || !all(lower == 0 & width == 1)) unit$value <- lower + width * unit$value
  unit
}

constrain_range <- function(free, lower, upper) {
  kinds <- is_bound(lower) + 2 * is_bound(upper)
  if (any(kinds != kinds[1])) {
    indices <- unname(split(seq_along(kinds), kinds))
    own <- function(bound, at) if (length(bound) == 1) bound else bound[at]
    each <- lapply(indices, function(at) constrain_range(free[at], own(lower, at), own(upper, at)))
    return(list(
      value = rearrange(c, lapply(each, `[[`, "value"))[order(unlist(indices))],
      jacobian = Reduce(`+`, lapply(each, `[[`, "jacobian")), constant = total_constant(each)
    ))
  }
  shift <- function(x) if (!is_traced(lower) && all(lower == 0)) x else lower + x
  switch(kinds[1] + 1,
    list(value = free, jacobian = 0),
    list(value = shift(exp(free)), jacobian = sum(free)),
    list(value = upper - exp(free), jacobian = sum(free)),
    stretch(
      list(value = links$logistic$value(free), jacobian = sum(free - 2 * traced_softplus(free))),
      lower, upper
    )
  )
}

total_constant <- function(constrained) {
  sum(unlist(lapply(constrained, `[[`, "constant")))
}

unconstrain_range <- function(x, lower, upper) {
  bounded <- rep_len(is.finite(lower) | is.finite(upper), length(x))
  side <- function(gap) ifelse(gap == Inf, 0, clamped_log(gap))
  sign <- ifelse(is.finite(lower), -1, 1)
  ifelse(bounded, side(x - lower) + sign * side(upper - x), x)
}

constrain_order <- function(free, lower, upper, rows) {
  if (is_bound(lower) && is_bound(upper)) {
    gaps <- constrain_simplex(free, rows)
    gaps$value <- row_cumsum(gaps$value[seq_along(free)], rows)
    return(stretch(gaps, lower, upper))
  }
  if (is_bound(lower) || is_bound(upper)) {
    distances <- row_cumsum(exp(free), rows)
    value <- if (is_bound(lower)) lower + distances else upper - row_rev(distances, rows)
    return(list(value = value, jacobian = sum(free)))
  }
  first <- seq_len(rows)
  value <- row_cumsum(traced_c(free[first], exp(free[-first])), rows)
  list(value = value, jacobian = sum(free[-first]))
}

unconstrain_order <- function(x, lower, upper, rows) {
  column <- function(bound) if (is.finite(bound)) rep(bound, rows)
  gaps <- row_diff(c(column(lower), x, column(upper)), rows)
  if (is.finite(lower) && is.finite(upper)) {
    return(unconstrain_simplex(gaps, rows))
  }
  if (is.finite(upper)) {
    return(clamped_log(row_rev(gaps, rows)))
  }
  c(if (!is.finite(lower)) x[seq_len(rows)], clamped_log(gaps))
}

# Each element takes a share of what those before it have left. At 0 they are all equal.
constrain_simplex <- function(free, rows) {
  logits <- free - log(later_counts(free, rows))
  logs <- traced_c(links$logistic$log(logits), double(rows)) -
    traced_c(double(rows), row_cumsum(traced_softplus(logits), rows))
  list(value = exp(logs), jacobian = sum(logs))
}

unconstrain_simplex <- function(x, rows) {
  later <- later_sums(x, rows)
  clamped_log(x[seq_along(later)]) - clamped_log(later) + log(later_counts(later, rows))
}

# The basis is orthonormal, so the geometry favours no element. Its vector for an element with m
# later ones is -m there and 1 at those, over sqrt(m (m + 1)). Leaving out the last of K elements
# shrinks volumes by sqrt(K).
constrain_zero_sum <- function(free, rows) {
  m <- later_counts(free, rows)
  weights <- free / sqrt(m * (m + 1))
  value <- traced_c(double(rows), row_cumsum(weights, rows)) - traced_c(m * weights, double(rows))
  list(value = value, jacobian = 0, constant = -rows * log(m[1] + 1) / 2)
}

unconstrain_zero_sum <- function(x, rows) {
  later <- later_sums(x, rows)
  m <- later_counts(later, rows)
  (later - m * x[seq_along(later)]) / sqrt(m * (m + 1))
}
