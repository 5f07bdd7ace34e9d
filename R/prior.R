#' bayesm's prior for a normal population
#'
#' The prior of `bayesm::rhierMnlRwMixture()` with one component, under bayesm's argument names.
#' For `k` coefficients, their covariance is inverse Wishart with mean `V / (nu - k - 1)`, and their
#' mean is normal around `mubar` with that covariance divided by `Amu`.
#'
#' The defaults suit predictors whose coefficients are about 1 in size. The prior depends on units:
#' a price in cents gives another answer than the same price in hundreds of dollars.
#' [gpu_hmnl()] warns, with class `gpubayes_units`, of a column that is far too large for it.
#'
#' @param mubar A number, or a numeric vector with one for each coefficient, in order or named.
#' @param Amu A positive number: how many respondents the prior mean is worth.
#' @param nu A number of degrees of freedom, at least `k`. The default is `k + 3`.
#' @param V A positive definite `k` by `k` matrix, or a number that multiplies the identity. The
#'   default is `nu`.
#' @return A prior for [gpu_hmnl()].
#' @examples
#' prior_bayesm()
#' prior_bayesm(nu = 20, V = 5)
#' @export
prior_bayesm <- function(mubar = 0, Amu = 0.01, nu = NULL, V = NULL) { # nolint: object_name_linter.
  if (!is.numeric(mubar) || length(mubar) == 0 || !all(is.finite(mubar))) {
    fail("`mubar` must be finite numbers, not ", describe(mubar), ".")
  }
  structure(
    list(
      mubar = mubar, Amu = check_positive(c(Amu), "Amu"),
      nu = if (!is.null(nu)) check_positive(nu, "nu"),
      V = if (is.matrix(V)) check_covariance(V, "V") else if (!is.null(V)) check_positive(V, "V")
    ),
    class = c("gpubayes_prior_bayesm", "gpubayes_prior")
  )
}

check_covariance <- function(x, name) {
  symmetric <- is.numeric(x) && length(x) > 0 && all(is.finite(x)) && isSymmetric(unname(x))
  if (!symmetric || inherits(try(chol(x), silent = TRUE), "try-error")) {
    fail("`", name, "` must be a symmetric, positive definite matrix.")
  }
  x
}

# Fills in the prior's defaults and shapes for these coefficients.
complete_prior <- function(prior, coefficients) {
  k <- length(coefficients)
  # Positions of the coefficients in a vector or matrix with these names.
  arrange <- function(labels, size, name) {
    if (size != k || (!is.null(labels) && !setequal(labels, coefficients))) {
      fail("`", name, "` does not match the ", k, " coefficients: ", enumerate(coefficients), ".")
    }
    if (is.null(labels)) seq_len(k) else match(coefficients, labels)
  }
  mubar <- drop(prior$mubar)
  if (length(mubar) == 1 && is.null(names(mubar))) {
    mubar <- rep(mubar, k)
  }
  prior$mubar <- as.double(mubar[arrange(names(mubar), length(mubar), "mubar")])
  prior$nu <- if (is.null(prior$nu)) k + 3 else prior$nu
  if (prior$nu < k) {
    fail("`nu` must be at least ", k, ", the number of coefficients, not ", prior$nu, ".")
  }
  scale <- if (is.null(prior$V)) prior$nu else prior$V
  if (!is.matrix(scale)) {
    scale <- diag(scale, k)
  }
  positions <- arrange(colnames(scale), ncol(scale), "V")
  prior$V <- matrix(as.double(scale[positions, positions]), k)
  prior
}

# The posterior SD of a coefficient cannot fall much below sqrt(V / (nu + respondents)). If that
# alone moves utilities by more than 2, the answer comes from the prior. `spread` is each column's
# typical difference between alternatives.
warn_of_units <- function(prior, spread, respondents) {
  large <- spread * sqrt(diag(prior$V) / (prior$nu + respondents)) > 2
  if (any(large)) {
    warn(
      "The prior will distort the effect of ", enumerate(names(spread)[large], "`"), ", where ",
      "alternatives differ by about ", enumerate(big_number(signif(spread[large], 2))), ".\n",
      "Divide by a constant so that they differ by about 1, or give prior_bayesm() a smaller `V`.",
      class = "gpubayes_units"
    )
  }
}

#' @export
format.gpubayes_prior_bayesm <- function(x, ...) {
  scale <- if (is.null(x$V)) "nu" else x$V
  if (is.matrix(scale)) {
    scale <- if (all(scale == diag(scale[1], nrow(scale)))) scale[1] else "a matrix"
  }
  mubar <- if (all(x$mubar == x$mubar[1])) x$mubar[1] else "a vector"
  nu <- if (is.null(x$nu)) "k + 3" else x$nu
  paste0("bayesm's, with mubar = ", mubar, ", Amu = ", x$Amu, ", nu = ", nu, ", V = ", scale)
}

#' @export
print.gpubayes_prior <- function(x, ...) {
  writeLines(paste("Prior:", format(x)))
  invisible(x)
}
