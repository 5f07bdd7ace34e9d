#' The Dirichlet distribution
#'
#' Density and random draws. [gpu_options()] decides where they run. They always use double
#' precision, and [set.seed()] makes the draws repeatable.
#'
#' A point has density 0 if it has a negative share, or if its sum is further than 1.5e-8 from 1.
#' The density keeps its digits at any concentration, even if the shares sum to 1 only to rounding.
#' Draws sum to 1 however small `alpha` is, but a share below 5e-324 is then returned as 0.
#'
#' @param x A numeric matrix with a point in each row, or a vector for one point.
#' @param n A number: how many draws.
#' @param alpha A numeric vector of concentrations from 1e-300 to 1e300, or a matrix with a row for
#'   each point or draw. Rows of `x` and `alpha` are recycled.
#' @param log `TRUE` or `FALSE`: are densities on the log scale?
#' @return A numeric vector of densities, `NA` for a point with a missing value; or a matrix with a
#'   draw in each row, and the names of `alpha` on its columns.
#' @examples
#' x <- gpu_rdirichlet(3, c(a = 1, b = 2, c = 7))
#' x
#' gpu_ddirichlet(x, c(1, 2, 7))
#' gpu_rdirichlet(2, rbind(c(100, 1), c(1, 100)))
#' @export
gpu_ddirichlet <- function(x, alpha, log = FALSE) {
  x <- check_observations(x, "x")
  alpha <- check_concentrations(alpha)
  if (ncol(x) != ncol(alpha)) {
    fail("A point of `x` has ", ncol(x), " shares, but `alpha` has ", ncol(alpha), ".")
  }
  n <- if (nrow(x) == 0 || nrow(alpha) == 0) 0 else max(nrow(x), nrow(alpha))
  shared <- nrow(alpha) == 1
  mark_missing(run_multivariate(
    "ddirichlet", n, ncol(x), if (shared) list(x) else list(x, alpha), if (shared) alpha,
    constant = if (shared) lgamma(sum(as.double(alpha))) - sum(lgamma(alpha)) else 0,
    log = log, attributes = list(names = if (nrow(x) == n) rownames(x))
  ))
}

#' @rdname gpu_ddirichlet
#' @export
gpu_rdirichlet <- function(n, alpha) {
  n <- check_draws(n)
  alpha <- check_concentrations(alpha)
  if (nrow(alpha) == 0 && n > 0) {
    fail("`alpha` has no rows.")
  }
  shared <- nrow(alpha) == 1
  run_multivariate(
    "rdirichlet", n, ncol(alpha), if (!shared) list(alpha), if (shared) alpha,
    attributes = matrix_attributes(n, ncol(alpha), column_names = colnames(alpha))
  )
}

# Beyond these bounds, the logarithm of a gamma draw or of the gamma function can overflow.
check_concentrations <- function(alpha) {
  check_range(check_observations(alpha, "alpha"), "alpha", "from 1e-300 to 1e300", 1e-300, 1e300)
}
