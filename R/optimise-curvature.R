# Measures a log density's curvature by differences of its exact gradient.
#
# A `target` has `at(points, gradient)`, which is as compiled_density(), and `is_linear` for each
# coordinate. The curvature is minus the Hessian.

# A difference spans this share of a standard deviation. Its error is about the square of that.
difference_step <- 1e-4

# The Hessian of more values than this takes minutes to factorise.
max_hessian_size <- 2000

# Returns the curvature at `x` times each column of `directions`.
curvature_times <- function(target, x, directions) {
  steps <- difference_step * directions
  gradient_at <- function(points) target$at(points, TRUE)$gradient
  (gradient_at(x - steps) - gradient_at(x + steps)) / (2 * difference_step)
}

# Returns for each coordinate about its standard deviation given the others, starting from the guess
# `scales`. This is Ruiz's equilibration, with the rows' norms estimated from random directions. It
# is what makes the search and the differences independent of the parameters' units.
find_scales <- function(target, x, scales) {
  max_factor <- 1e3 # A step that is far too short or too long measures nothing.
  for (pass in seq_len(12)) {
    directions <- scales * matrix(stats::rnorm(4 * length(x)), length(x))
    norms <- sqrt(rowMeans((scales * curvature_times(target, x, directions))^2))
    factors <- ifelse(is.na(norms), 0, 1 / sqrt(norms))
    before <- scales
    scales <- scales * pmin(pmax(factors, 1 / max_factor), max_factor)
    # A logarithm or a logit has its own unit, however flat the density is in it.
    scales <- pmin(scales, ifelse(target$is_linear, 1e100, 1))
    # A step must span many of the doubles near x.
    scales <- pmax(scales, min_scale(x))
    if (all(abs(log(scales / before)) < 1)) break
  }
  scales
}

min_scale <- function(x) {
  pmax(100 * .Machine$double.eps * abs(x) / difference_step, 1e-100)
}

# Returns the curvature in the coordinates of the `basis`, a matrix or the diagonal of one.
curvature_in <- function(target, x, basis) {
  if (is.matrix(basis)) {
    curvature <- crossprod(basis, curvature_times(target, x, basis))
  } else {
    # These steps are exact, however far x is from 0.
    exact <- ((x + difference_step * basis) - x) / difference_step
    products <- curvature_times(target, x, diag(exact, length(x)))
    curvature <- basis * products * rep(basis / exact, each = length(x))
  }
  (curvature + t(curvature)) / 2
}

# Returns a `basis` in which the curvature is about the identity, and whether it `is_definite`. If
# so, the basis times its transpose is the inverse of the curvature.
whitening_basis <- function(target, x, scales) {
  fallback <- list(basis = scales, is_definite = FALSE)
  if (length(x) > max_hessian_size) {
    return(fallback)
  }
  inverse_root <- function(curvature) {
    root <- if (all(is.finite(curvature))) try_cholesky(curvature)
    if (!is.null(root)) backsolve(root, diag(length(x)))
  }
  curvature <- curvature_in(target, x, scales)
  inverse <- inverse_root(curvature)
  if (!is.null(inverse) && max(abs(inverse)) < 30) {
    return(list(basis = scales * inverse, is_definite = TRUE))
  }
  # The differences' errors swamp the curvature along a ridge, unless they are taken along it too.
  inverse <- inverse %||% inverse_root(curvature + diag(difference_step^2, length(x)))
  if (is.null(inverse)) {
    return(fallback)
  }
  basis <- scales * inverse
  inverse <- inverse_root(curvature_in(target, x, basis))
  if (is.null(inverse)) fallback else list(basis = basis %*% inverse, is_definite = TRUE)
}

from_basis <- function(basis, z) {
  c(if (is.matrix(basis)) basis %*% z else basis * z)
}

gradient_in <- function(basis, gradient) {
  c(if (is.matrix(basis)) crossprod(basis, gradient) else basis * gradient)
}

# Returns the target as a function of the `kept` coordinates alone, with the others as in `x`.
restrict_target <- function(target, x, kept) {
  at <- function(points, gradient = FALSE) {
    whole <- matrix(x, length(x), ncol(points))
    whole[kept, ] <- points
    found <- target$at(whole, gradient)
    if (gradient) found$gradient <- found$gradient[kept, , drop = FALSE]
    found
  }
  list(at = at, is_linear = target$is_linear[kept])
}
