#' The LKJ distribution of correlation matrices
#'
#' The density of Lewandowski, Kurowicka and Joe, which is proportional to `det(x)^(eta - 1)`. It is
#' the usual prior for a correlation matrix in [gpu_sample()]. An `eta` of 1 is uniform, and a
#' larger one favours small correlations.
#'
#' `gpu_dlkj()` is a density over the elements below the diagonal. `gpu_dlkj_cholesky()` is the
#' density over those of the lower triangular factor, `t(chol(x))`, so it includes the Jacobian.
#' Both are normalised, so `eta` may be a parameter. On plain numbers they run in R, on the CPU.
#'
#' A matrix has density 0 if it is not positive definite or its diagonal is further than 1e-8 from
#' 1. So has a factor whose diagonal is not positive, or whose rows' sums of squares are that far
#' from 1.
#'
#' @param x A numeric k by k matrix, or a k by k by n array of them. It is symmetric for
#'   `gpu_dlkj()`, and lower triangular for `gpu_dlkj_cholesky()`.
#' @param eta A positive number: the shape.
#' @param log `TRUE` or `FALSE`: are densities on the log scale?
#' @return A numeric vector with a density for each matrix, `NA` for one with a missing value.
#' @examples
#' correlation <- matrix(c(1, 0.3, 0.3, 1), 2)
#' gpu_dlkj(correlation, eta = 2)
#' gpu_dlkj_cholesky(t(chol(correlation)), eta = 2, log = TRUE)
#' @export
gpu_dlkj <- function(x, eta = 1, log = FALSE) {
  lkj_density(x, eta, log, is_factor = FALSE)
}

#' @rdname gpu_dlkj
#' @export
gpu_dlkj_cholesky <- function(x, eta = 1, log = FALSE) {
  lkj_density(x, eta, log, is_factor = TRUE)
}

lkj_density <- function(x, eta, log, is_factor) {
  x <- plain_numbers(x, "x")
  eta <- plain_numbers(eta, "eta")
  if (!is.numeric(x)) {
    fail("`x` must be a numeric matrix or an array of them, not ", describe(x), ".")
  }
  if (!is_number(eta) || eta <= 0) {
    fail("`eta` must be a positive number, not ", describe(eta), ".")
  }
  value <- each_matrix(x, lkj_size(x), function(point) {
    if (!all(is.finite(point))) {
      return(if (anyNA(point)) NA_real_ else -Inf)
    }
    if (is_factor) check_lower_triangular(point, "x") else check_scale(point, "x")
    value <- suppressWarnings(log_lkj_density(point, eta, is_factor))
    if (is.na(value)) -Inf else value
  })
  on_scale(value, log)
}

lkj_size <- function(x) {
  if (!length(dim(x)) %in% 2:3 || nrow(x) != ncol(x) || nrow(x) == 0) {
    fail("`x` must be a square matrix or an array of them, not ", describe_dim(x), ".")
  }
  nrow(x)
}

# `x` and `eta` may be traced. Row m + 1 of the factor adds m partial correlations, and the integral
# of det(x)^(eta - 1) is the product over m of B(1 / 2, eta + (m - 1) / 2)^m.
log_lkj_density <- function(x, eta, is_factor) {
  k <- lkj_size(x)
  m <- seq_len(k - 1)
  constant <- sum(m * (lgamma(0.5) - log_rising(eta + (m - 1) / 2, 0.5)))
  powers <- 2 * (eta - 1) + if (is_factor) k - seq_len(k) else 0
  each_matrix(x, k, function(point) {
    variances <- if (is_factor) margin_sums(point^2, 1) else diagonal_of(point)
    diagonal <- diagonal_of(if (is_factor) point else cholesky_of(point))
    ok <- all(abs(variances - 1) < constraint_tolerance & diagonal > 0)
    select_by(all_true(ok, is_positive(eta)), sum(powers * log(diagonal)) - constant, -Inf)
  })
}
