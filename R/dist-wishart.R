#' The Wishart and inverse Wishart distributions
#'
#' Densities and random draws of covariance and precision matrices. [gpu_options()] decides where
#' they run. They always use double precision, and [set.seed()] makes the draws repeatable.
#'
#' The Wishart distribution on k by k matrices has mean `df * Sigma`. The inverse Wishart has mean
#' `Sigma / (df - k - 1)`, and is that of the inverse of a Wishart draw with scale `solve(Sigma)`.
#' A matrix that is not positive definite has density 0. Where `df` is barely above k - 1, draws are
#' often singular to rounding.
#'
#' One thread works on each matrix, so k can be at most 500. Unlike [stats::rWishart()],
#' `gpu_rWishart()` takes a `df` between k - 1 and k, refuses an asymmetric `Sigma`, and gives no
#' draws for `n = 0`.
#'
#' @param x A symmetric numeric k by k matrix, or a k by k by n array of them.
#' @param n A number: how many draws.
#' @param df A number above k - 1, whole or not: the degrees of freedom.
#' @param Sigma A symmetric positive definite numeric k by k matrix: the scale.
#' @param log `TRUE` or `FALSE`: are densities on the log scale?
#' @return A numeric vector of densities, `NA` for a matrix with a missing value; or a k by k by n
#'   array of draws.
#' @examples
#' scale <- matrix(c(2, 1, 1, 3), 2)
#' x <- gpu_rinvWishart(1e4, df = 10, scale)
#' rowMeans(x, dims = 2) * (10 - 2 - 1)
#' gpu_dinvWishart(x[, , 1:3], df = 10, scale, log = TRUE)
#' gpu_dWishart(gpu_rWishart(2, df = 4, scale), df = 4, scale)
#' @export
gpu_dWishart <- function(x, df, Sigma, log = FALSE) { # nolint: object_name_linter.
  wishart_density(x, df, wishart_cholesky(df, Sigma), log, inverse = FALSE)
}

#' @rdname gpu_dWishart
#' @export
gpu_rWishart <- function(n, df, Sigma) { # nolint: object_name_linter.
  wishart_draws(n, df, wishart_cholesky(df, Sigma), inverse = FALSE)
}

#' @rdname gpu_dWishart
#' @export
gpu_dinvWishart <- function(x, df, Sigma, log = FALSE) { # nolint: object_name_linter.
  wishart_density(x, df, wishart_cholesky(df, Sigma), log, inverse = TRUE)
}

#' @rdname gpu_dWishart
#' @export
gpu_rinvWishart <- function(n, df, Sigma) { # nolint: object_name_linter.
  wishart_draws(n, df, wishart_cholesky(df, Sigma), inverse = TRUE)
}

# The work on one matrix grows as k^3, and Ctrl-C cannot stop it.
max_wishart_rows <- 500

# Checks the parameters, and returns the scale's upper Cholesky factor.
wishart_cholesky <- function(df, scale) {
  df <- plain_numbers(df, "df")
  if (is.matrix(scale) && nrow(scale) > max_wishart_rows) {
    fail("`Sigma` can have at most ", max_wishart_rows, " rows, not ", big_number(nrow(scale)), ".")
  }
  scale <- check_scale(scale, "Sigma")
  if (!is_number(df) || df <= nrow(scale) - 1) {
    fail(
      "`df` must be a number above ", nrow(scale) - 1, ", one less than the rows of `Sigma`, not ",
      describe(df), "."
    )
  }
  cholesky <- try_cholesky(scale)
  if (is.null(cholesky)) {
    fail("`Sigma` must be positive definite.")
  }
  cholesky
}

wishart_density <- function(x, df, cholesky, log, inverse) {
  x <- plain_numbers(x, "x")
  df <- plain_numbers(df, "df")
  k <- nrow(cholesky)
  shape <- if (k == 1 && is.null(dim(x))) c(1, 1, length(x)) else dim(x)
  if (!is.numeric(x) || !length(shape) %in% 2:3 || any(shape[1:2] != k)) {
    found <- if (is.numeric(x) && is.array(x)) paste(shape, collapse = " by ") else describe(x)
    fail("`x` must be a numeric ", k, " by ", k, " matrix or an array of them, not ", found, ".")
  }
  # The kernel leaves out this constant: the log density at df * Sigma, or for the inverse at Sigma
  # / df.
  log_determinant <- 2 * sum(log(diag(cholesky))) + k * log(df) * (if (inverse) -1 else 1)
  constant <- k * (k + 1) / 4 * (log(df) - log(2)) - k * (k - 1) / 4 * log(pi) -
    (k + 1) / 2 * log_determinant - sum(log_gamma_remainder(df, 1 - seq_len(k)))
  density <- run_multivariate(
    "dWishart", length(x) / k^2, k, list(x), cholesky, df, constant, inverse, log,
    attributes = list(names = if (length(shape) == 3) dimnames(x)[[3]])
  )
  # The kernel's NaN means a missing value, or else asymmetry.
  for (i in which(is.na(density))) {
    if (!anyNA(x[(i - 1) * k^2 + seq_len(k^2)])) {
      fail("Matrix ", i, " of `x` is not symmetric.")
    }
  }
  mark_missing(density)
}

wishart_draws <- function(n, df, cholesky, inverse) {
  n <- check_draws(n)
  run_multivariate(
    "rWishart", n, nrow(cholesky),
    shared = cholesky, degrees = plain_numbers(df, "df"), variant = inverse,
    attributes = list(dim = c(dim(cholesky), n))
  )
}
