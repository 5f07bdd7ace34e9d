# Maps unconstrained values to correlation and covariance matrices and their Cholesky factors, and
# back. A covariance is the logarithms of its standard deviations, followed by its correlation's
# values, so a change of units only shifts the former.

# The fields are those of constraints().
matrix_constraints <- function() {
  type <- function(is_scaled, is_factor, rule, holds, is_constant = NULL) {
    list(
      least = 2 - is_scaled, is_square = TRUE, rule = rule, is_constant = is_constant,
      free_size = function(p) choose(p$dim[1] + is_scaled, 2),
      holds = function(x, p) holds(matrix(x, p$dim[1])),
      constrain = function(free, p) constrain_matrix(free, p$dim[1], is_scaled, is_factor),
      unconstrain = function(x, p) unconstrain_matrix(matrix(x, p$dim[1]), is_scaled, is_factor)
    )
  }
  is_symmetric <- function(x) meets_equality(x, t(x), tcrossprod(sqrt(abs(diag(x)))))
  is_lower <- function(x) all(x[upper.tri(x)] == 0) && all(diag(x) > 0)
  symmetric <- "symmetric and positive definite"
  lower <- "lower triangular with a positive diagonal, as t(chol(x)) is"
  list(
    correlation = type(
      FALSE, FALSE, paste0(symmetric, ", with 1 on its diagonal"),
      function(x) is_symmetric(x) && meets_equality(diag(x), 1), `==`
    ),
    covariance = type(TRUE, FALSE, symmetric, is_symmetric),
    cholesky_correlation = type(
      FALSE, TRUE, paste0(lower, ", with rows of length 1"),
      function(x) is_lower(x) && meets_equality(rowSums(x^2), 1), function(i, j) i < j | i == 1
    ),
    cholesky_covariance = type(TRUE, TRUE, lower, is_lower, `<`)
  )
}

# The partial correlations are tanh(y), for each y below the diagonal (Lewandowski, Kurowicka and
# Joe, 2009). If the correlation matrix is uniform, a y in column j has the density
# sech(y)^(order - j + 1). Scaled by this, it is nearly standard normal, so that starts and probes
# are well conditioned at any order.
partial_scales <- function(order) {
  columns <- .col(c(order, order))
  1 / sqrt(order - columns[lower.tri(columns)] + 1)
}

# An element of a correlation's factor is its partial correlation times the length that the earlier
# ones in its row have left, and each of those leaves the share sech(y).
#
# So the Jacobian is a product of powers of sech(y), for y in row i and column j. The factor's
# elements below the diagonal give the power i - j + 1. Multiplying out the correlation matrix adds
# order - i. Scaling a factor's row frees its diagonal element, which takes away 1.
constrain_matrix <- function(free, order, is_scaled, is_factor) {
  i <- .row(c(order, order))
  j <- t(i)
  below <- which(i > j)
  found <- list(value = 1, jacobian = 0, constant = sum(log(partial_scales(order))))
  if (order > 1) {
    y <- free[is_scaled * order + seq_along(below)] * partial_scales(order)
    log_sech <- log(2) + y - traced_softplus(2 * y)
    places <- match(seq_along(i), below, nomatch = length(below) + 1)
    earlier <- c(rep(length(below) + 1, order), utils::head(places, -order))
    remaining <- exp(row_cumsum(traced_c(log_sech, 0)[earlier], order))
    found$value <- traced_c(tanh(y), 0, 1)[places + c(i == j)] * remaining
    powers <- if (is_factor) i - j + 1 - is_scaled else order - j + 1
    found$jacobian <- sum(powers[below] * log_sech)
    if (!is_factor) found$value <- correlation_of(found$value, order)
  }
  if (is_scaled) scale_matrix(found, free[seq_len(order)], is_factor) else found
}

# The result is exactly symmetric, with exactly 1 on its diagonal.
correlation_of <- function(factor, order) {
  factor <- with_shape(factor, list(dim = c(order, order)))
  places <- matrix(seq_len(order^2), order)
  places <- pmin(places, t(places))
  diag(places) <- order^2 + 1
  traced_c(as.double(matrix_product(factor, t(factor))), 1)[c(places)]
}

# Row i of a factor has i elements that grow with its standard deviation. In a covariance matrix the
# variance grows with its square, and order - 1 covariances in proportion.
scale_matrix <- function(found, log_sds, is_factor) {
  order <- length(log_sds)
  sds <- exp(log_sds)
  scales <- if (is_factor) rep(sds, order) else rep(sds, order) * rep(sds, each = order)
  powers <- if (is_factor) seq_len(order) else order + 1
  list(
    value = scales * found$value, jacobian = found$jacobian + sum(powers * log_sds),
    constant = found$constant + if (is_factor) 0 else order * log(2)
  )
}

unconstrain_matrix <- function(x, is_scaled, is_factor) {
  order <- nrow(x)
  factor <- if (is_factor) x else t(try_cholesky(x) %||% (NaN * x))
  later <- later_sums(c(factor)^2, order)
  below <- which(lower.tri(factor))
  y <- asinh(factor[below] / sqrt(later[below]))
  c(if (is_scaled) log(rowSums(factor^2)) / 2, y / partial_scales(order))
}
