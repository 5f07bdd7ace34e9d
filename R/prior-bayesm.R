#' bayesm's priors
#'
#' The prior of `bayesm::rhierMnlRwMixture()` for [gpu_hmnl()], or of `bayesm::rhierLinearModel()`
#' for [gpu_hlm()], under bayesm's argument names and with its defaults.
#'
#' For `k` coefficients, each component's covariance is inverse Wishart with mean
#' `V / (nu - k - 1)`. The `q` covariates are centred, so bayesm's `Z` is the centred covariates,
#' after a column of ones in the linear model. With `signs`, the prior is on the log of a signed
#' coefficient's size, and the defaults are those that the code of bayesm 3.1-5 uses, which differ
#' from its help page.
#'
#' The defaults suit predictors whose coefficients are about 1 in size. The prior depends on units:
#' a price in cents gives another answer than the same price in hundreds of dollars.
#' [gpu_hmnl()] warns, with class `gpubayes_units`, of a column that is far too large for it.
#'
#' @param mubar Logit: the prior mean of a component's mean. A number, or a numeric vector with one
#'   for each coefficient, in order or named. The default is 0, or 2 for a signed coefficient.
#' @param Amu Logit: a positive number, how many respondents `mubar` is worth. The default is 0.01,
#'   or 0.1 with signs.
#' @param nu A number of degrees of freedom, at least `k`. The default is `k + 3`, or `k + 15` with
#'   signs.
#' @param V A positive definite `k` by `k` matrix, or a number that multiplies the identity. The
#'   default is `nu`, but `0.2 * nu` for a signed coefficient.
#' @param a Logit: the Dirichlet parameter of the components' weights. A positive number, or one for
#'   each component. The default is 5.
#' @param deltabar,Ad Logit: the normal prior of the covariates' effects, all of the first
#'   covariate's first. The mean is a number or a vector of `k * q`, by default 0. The precision is
#'   a matrix or a number that multiplies the identity, by default 0.01.
#' @param Deltabar,A Linear model: the prior mean, a number or a `q + 1` by `k` matrix whose first
#'   row is for the population's mean, by default 0; and how many units that is worth, a square
#'   matrix of `q + 1` rows or a number that multiplies the identity, by default 0.01.
#' @param nu.e,ssq Linear model: a unit's error variance is `nu.e * ssq / rchisq(1, nu.e)`. `nu.e`
#'   is a positive number, by default 3. `ssq` is a positive number or one for each unit, named by
#'   id unless the data are sorted by id; by default the variance of the unit's response, or 1 if
#'   that is 0 or missing.
#' @return A prior for [gpu_hmnl()] or [gpu_hlm()].
#' @examples
#' prior_bayesm()
#' prior_bayesm(nu = 20, V = 5)
#' @export
# nolint start: object_name_linter.
prior_bayesm <- function(mubar = NULL, Amu = NULL, nu = NULL, V = NULL, a = NULL, deltabar = NULL,
                         Ad = NULL, Deltabar = NULL, A = NULL, nu.e = NULL, ssq = NULL) {
  # nolint end
  one_positive <- function(x, name) check_positive(c(x), name)
  checks <- list(
    mubar = check_finite, Amu = one_positive, nu = one_positive, V = check_covariance,
    a = check_all_positive, deltabar = check_finite, Ad = check_covariance, Deltabar = check_finite,
    A = check_covariance, nu.e = one_positive, ssq = check_all_positive
  )
  given <- Filter(Negate(is.null), mget(names(checks)))
  structure(
    Map(function(x, name) checks[[name]](x, name), given, names(given)),
    class = c("gpubayes_prior_bayesm", "gpubayes_prior")
  )
}

# Checks a covariance or a precision: a matrix, or a multiple of the identity.
check_covariance <- function(x, name) {
  if (!is.matrix(x)) {
    return(check_positive(x, name))
  }
  symmetric <- is.numeric(x) && length(x) > 0 && all(is.finite(x)) && isSymmetric(unname(x))
  if (!symmetric || is.null(try_cholesky(x))) {
    fail("`", name, "` must be a symmetric, positive definite matrix.")
  }
  x
}

# The posterior SD of a coefficient cannot fall much below sqrt(V / (nu + respondents)). `spread` is
# each column's typical difference between alternatives.
warn_of_units <- function(prior, spread, signs, respondents) {
  max_utility_sd <- 2 # If that floor alone moves utilities by more, the prior decides the answer.
  large <- signs == 0 & spread * sqrt(diag(prior$V) / (prior$nu + respondents)) > max_utility_sd
  if (any(large)) {
    warn(
      "The prior will distort the effect of ", enumerate(names(signs)[large], "`"), ", where ",
      "alternatives differ by about ", enumerate(big_number(signif(spread[large], 2))), ".\n",
      "Use the default prior, or divide by a constant so that they differ by about 1.",
      class = "gpubayes_units"
    )
  }
}

#' @export
format.gpubayes_prior_bayesm <- function(x, ...) {
  if (length(x) == 0) {
    return("bayesm's, with its defaults")
  }
  shown <- vapply(names(x), function(name) {
    value <- x[[name]]
    plain <- if (name %in% c("V", "Ad", "A")) diag(value[1], NROW(value)) else value[1]
    kind <- if (is.matrix(value)) "a matrix" else "a vector"
    if (all(value == plain)) as.character(signif(value[1], 6)) else kind
  }, character(1))
  paste("bayesm's, with", toString(paste(names(x), "=", shown)))
}
