#' The multivariate normal and t distributions
#'
#' Densities and random draws, with the arguments and defaults of the same functions in the mvtnorm
#' package. [gpu_options()] decides where they run. They always use double precision.
#'
#' As in mvtnorm, a singular `sigma` gives draws in its subspace, and a density that is infinite at
#' the centre and 0 elsewhere. One with a negative eigenvalue also gives a warning. Unlike there, a
#' point with an infinite coordinate has density 0, and parameters cannot be missing. With a `df`
#' below about 0.05, some t draws exceed the largest double and are infinite.
#'
#' Each call for draws takes a key from R's generator, so [set.seed()] makes it repeatable. The
#' draws are not mvtnorm's. They do not depend on the number of threads, and a longer call begins
#' with the draws of a shorter one.
#'
#' @param x A numeric matrix with a point in each row, or a vector for one point.
#' @param n A number: how many draws.
#' @param mean,delta A numeric vector: the centre. For a density, one number serves all dimensions.
#' @param sigma A symmetric numeric matrix: the normal's covariance, or the t's scale. The t's
#'   covariance is `sigma * df / (df - 2)`.
#' @param df A number: the degrees of freedom. Both 0 and `Inf` give the normal distribution.
#' @param log `TRUE` or `FALSE`: are densities on the log scale? The default differs between the
#'   two densities.
#' @param type A string. `"shifted"` adds `delta` to a central t draw. `"Kshirsagar"`, for draws
#'   only, adds it to the normal draw before that is scaled.
#' @param method A string: how to factorise a `sigma` that is not positive definite. One that is
#'   always gets its Cholesky factor.
#' @param pre0.9_9994 `TRUE` or `FALSE`, with no effect. In mvtnorm it restores an old order of
#'   draws.
#' @param checkSymmetry `TRUE` or `FALSE`: is an asymmetric `sigma` an error? If not, its upper
#'   triangle is used.
#' @param cholesky `NULL`, or in place of `sigma` its Cholesky factor: a lower triangular numeric
#'   matrix with a positive diagonal, such as `t(chol(sigma))`. It saves factorising `sigma`. In
#'   [gpu_sample()], standard deviations `tau` and a correlation's factor `L` give `tau * L`.
#' @param ... `method`, `pre0.9_9994` and `checkSymmetry`.
#' @return A numeric vector of densities, `NA` for a point with a missing value; or a matrix with a
#'   draw in each row.
#' @examples
#' sigma <- matrix(c(4, 2, 2, 3), 2)
#' x <- gpu_rmvnorm(1e4, mean = c(a = 1, b = 2), sigma = sigma)
#' cov(x)
#' gpu_dmvnorm(x[1:3, ], mean = c(1, 2), sigma = sigma)
#' gpu_dmvnorm(x[1:3, ], mean = c(1, 2), cholesky = t(chol(sigma)))
#' gpu_dmvt(gpu_rmvt(3, sigma, df = 5), sigma = sigma, df = 5)
#' @export
gpu_dmvnorm <- function(x, mean = rep(0, p), sigma = diag(p), log = FALSE,
                        checkSymmetry = TRUE, cholesky = NULL) { # nolint: object_name_linter.
  x <- check_observations(x, "x")
  p <- ncol(x)
  cholesky <- check_cholesky(cholesky, !missing(sigma))
  student_density(x, mean, "mean", sigma, cholesky, Inf, log, checkSymmetry)
}

#' @rdname gpu_dmvnorm
#' @export
gpu_rmvnorm <- function(n, mean = rep(0, nrow(sigma)), sigma = diag(length(mean)),
                        method = c("eigen", "svd", "chol"),
                        pre0.9_9994 = FALSE, checkSymmetry = TRUE) { # nolint: object_name_linter.
  if (missing(mean) && missing(sigma)) {
    fail("Give `mean` or `sigma`, to set the number of dimensions.")
  }
  if (missing(sigma)) {
    check_observations(mean, "mean")
  }
  sigma <- sampling_factor(sigma, method, pre0.9_9994, checkSymmetry)
  student_draws(n, check_centre(mean, "mean", sigma), sigma, Inf, FALSE, names(mean))
}

#' @rdname gpu_dmvnorm
#' @export
gpu_dmvt <- function(x, delta = rep(0, p), sigma = diag(p), df = 1, log = TRUE, type = "shifted",
                     checkSymmetry = TRUE, cholesky = NULL) { # nolint: object_name_linter.
  x <- check_observations(x, "x")
  p <- ncol(x)
  cholesky <- check_cholesky(cholesky, !missing(sigma))
  match_choice(type, "type", "shifted")
  student_density(x, delta, "delta", sigma, cholesky, check_student_df(df), log, checkSymmetry)
}

#' @rdname gpu_dmvnorm
#' @export
gpu_rmvt <- function(n, sigma = diag(2), df = 1, delta = rep(0, nrow(sigma)),
                     type = c("shifted", "Kshirsagar"), ...) {
  df <- check_student_df(df)
  noncentral <- match_choice(type, "type", c("shifted", "Kshirsagar")) == "Kshirsagar"
  if ("mean" %in% ...names()) {
    fail("There is no argument `mean`. The centre is `delta`.")
  }
  sigma <- sampling_factor(sigma, ...)
  # mvtnorm's shifted draws have no names.
  names <- if (noncentral || df == Inf) names(delta)
  student_draws(n, check_centre(delta, "delta", sigma), sigma, df, noncentral, names)
}

# Returns the upper triangular factor, or NULL if none was given.
check_cholesky <- function(cholesky, has_sigma) {
  if (is.null(cholesky)) {
    return(NULL)
  }
  if (has_sigma) {
    fail("Give `sigma` or `cholesky`, not both.")
  }
  cholesky <- check_lower_triangular(check_scale(cholesky, "cholesky", FALSE), "cholesky")
  if (any(diag(cholesky) <= 0)) {
    fail("`cholesky` must have a positive diagonal.")
  }
  t(cholesky)
}

student_density <- function(x, centre, centre_name, sigma, cholesky, df, log, symmetric) {
  k <- ncol(x)
  sigma <- cholesky %||% check_scale(sigma, "sigma", check_flag(symmetric, "checkSymmetry"))
  if (nrow(sigma) != k) {
    name <- if (is.null(cholesky)) "sigma" else "cholesky"
    fail(
      "A point of `x` has ", k, " values, but `", name, "` has ", nrow(sigma), " rows.",
      if (k == 1 && nrow(x) == nrow(sigma)) "\nEach row is a point, so drop() a single column."
    )
  }
  if (nrow(x) > 1 && k > 1 && length(centre) == length(x)) {
    fail(
      "`", centre_name, "` has ", length(centre), " values, but `sigma` has ", k, " rows.\n",
      "If each row has its own, give `x - ", centre_name, "` as `x`."
    )
  }
  centre <- check_centre(if (length(centre) == 1) rep(centre, k) else centre, centre_name, sigma)
  cholesky <- cholesky %||% try_cholesky(sigma)
  if (is.null(cholesky)) {
    warn_if_indefinite(t(sigma))
    # The density is infinite at the centre, and 0 where any coordinate differs from it.
    log_density <- Inf * (0.5 - colSums(t(x) != centre))
    return(mark_missing(if (check_flag(log, "log")) log_density else exp(log_density)))
  }
  constant <- -k / 2 * log(2 * pi)
  if (df < Inf) {
    constant <- constant + log_gamma_remainder(df, k) - log_gamma_remainder(df, 0)
  }
  mark_missing(run_multivariate(
    "dmvt", nrow(x), k, list(x), c(cholesky, centre), df, constant - sum(log(diag(cholesky))),
    log = log, attributes = list(names = rownames(x))
  ))
}

student_draws <- function(n, centre, cholesky, df, noncentral, names) {
  n <- check_draws(n)
  k <- nrow(cholesky)
  run_multivariate(
    "rmvt", n, k,
    shared = c(cholesky, centre), degrees = df, variant = noncentral,
    attributes = matrix_attributes(n, k, column_names = names)
  )
}

# Returns an upper triangular matrix whose crossprod() is sigma, singular or not.
sampling_factor <- function(sigma, method = "eigen",
                         pre0.9_9994 = FALSE, checkSymmetry = TRUE, # nolint: object_name_linter.
                         ...) {
  check_dots_empty(..., .known = c("method", "checkSymmetry"))
  check_flag(pre0.9_9994, "pre0.9_9994")
  method <- match_choice(method, "method", c("eigen", "svd", "chol"))
  sigma <- check_scale(sigma, "sigma", check_flag(checkSymmetry, "checkSymmetry"))
  cholesky <- try_cholesky(sigma)
  if (!is.null(cholesky)) {
    return(cholesky)
  }
  sigma[lower.tri(sigma)] <- t(sigma)[lower.tri(sigma)]
  spectrum <- eigen(sigma, symmetric = TRUE, only.values = method == "chol")
  warn_if_indefinite(sigma)
  if (method == "chol") {
    cholesky <- suppressWarnings(chol(sigma, pivot = TRUE))
    cholesky[seq_len(nrow(cholesky)) > attr(cholesky, "rank"), ] <- 0
    cholesky <- cholesky[, order(attr(cholesky, "pivot")), drop = FALSE]
  } else {
    # A symmetric matrix's singular values are the sizes of its eigenvalues.
    variances <- if (method == "svd") abs(spectrum$values) else pmax(spectrum$values, 0)
    cholesky <- sqrt(variances) * t(spectrum$vectors)
  }
  # With no tolerance, qr() leaves the columns in their order.
  qr.R(qr(cholesky, tol = 0))
}

warn_if_indefinite <- function(sigma) {
  eigenvalues <- eigen(standardise(sigma), symmetric = TRUE, only.values = TRUE)$values
  if (min(eigenvalues) < -sqrt(.Machine$double.eps) * max(abs(eigenvalues))) {
    warn("`sigma` is not positive semidefinite.")
  }
}

check_centre <- function(x, name, sigma) {
  x <- check_range(check_numbers(x, name), name, "finite")
  if (length(x) != nrow(sigma)) {
    fail("`", name, "` has ", length(x), " values, but `sigma` has ", nrow(sigma), " rows.")
  }
  as.double(x)
}

check_student_df <- function(df) {
  df <- plain_numbers(df, "df")
  if (!is.numeric(df) || !isTRUE(df >= 0)) {
    fail("`df` must be a number from 0 to Inf, not ", describe(df), ".")
  }
  if (df == 0) Inf else as.double(df)
}
