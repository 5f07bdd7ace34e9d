#' Priors for regression models
#'
#' Priors for the arguments of [gpu_glmer()] and [gpu_glm()] that are listed below. They mean what
#' rstanarm's `normal()`, `student_t()`, `laplace()`, `hs()`, `exponential()` and `decov()` mean. A
#' fit prints the priors it used.
#'
#' * `prior`, for the slopes, is normal, Student t, Laplace, horseshoe or flat.
#' * `prior_intercept` is any of those but the horseshoe. It is for the intercept when every
#'   predictor is at its mean. In an ordinal model it is for the threshold that divides the rows
#'   most evenly.
#' * `prior_aux`, for `sigma`, `shape`, `phi`, `reciprocal_dispersion` or each gap between
#'   thresholds, is exponential, normal, Student t or flat. It cannot be flat for a negative
#'   binomial or a beta-binomial.
#' * `prior_covariance`, for the group terms, is an exponential, normal or Student t prior on each
#'   SD, with correlations that are uniform (LKJ(1)); or it is `prior_decov()`.
#' * `prior_zi` and `prior_dispersion`, for all the coefficients of those formulas, are normal or
#'   Student t. Their intercepts too are for predictors at their means.
#' * `prior_smooth`, for the SD of each smooth, is exponential, normal or Student t.
#'
#' A prior in `prior_aux` or on an SD is truncated at 0. Leaving an argument `NULL` gives the
#' default, which [gpu_glmer()], [regression_families] and [regression_terms] describe; in rstanarm
#' it gives what `prior_flat()` does here.
#'
#' # The horseshoe
#'
#' The regularised horseshoe suits many slopes of which few matter. A slope is normal with mean 0
#' and variance \eqn{c^2 \tau^2 \lambda^2 / (c^2 + \tau^2 \lambda^2)}. Its local scale
#' \eqn{\lambda} is half Student t with `df` degrees of freedom. The global scale \eqn{\tau} is half
#' Student t with `global_df` and `global_scale`, times `sigma` for a gaussian response. The slab
#' \eqn{c} makes the largest slopes Student t with `slab_df` and `slab_scale`. If about `m` of `p`
#' standardised predictors matter in `n` rows, a good `global_scale` is `m / (p - m) / sqrt(n)`.
#'
#' # decov
#'
#' For a term with \eqn{q} columns, the correlation matrix has an LKJ prior with `regularization`.
#' The variances are \eqn{\pi q (\tau d)^2}, where the shares \eqn{\pi} are Dirichlet with
#' `concentration`, \eqn{\tau} is gamma with `shape` and `scale`, and \eqn{d} is the family's
#' `sigma`, `shape` or `reciprocal_dispersion`, if that is one parameter. So the SDs are tied to it.
#' Otherwise \eqn{d} is 1, or for a gaussian, lognormal or Student t response its SD on the scale of
#' the predictor. Their prior depends on the units of a slope's column.
#'
#' @param location Numeric. The centre.
#' @param scale Numeric, positive. The scale, which for `prior_normal()` is the standard deviation.
#' @param df Numeric, positive. The degrees of freedom; for the horseshoe, of the local scales.
#' @param autoscale Logical. Whether to put the scale in the data's units: that of a slope or of
#'   its SD is divided by the standard deviation of its column, and for a gaussian or student
#'   response with the identity link every scale is multiplied by the response's. For a lognormal it
#'   is that of the log response. With another link, only `sigma`'s is multiplied, and in `zi` and
#'   `dispersion` none is. Locations are never changed.
#' @param global_df,global_scale Positive numbers. The prior of the horseshoe's global scale.
#' @param slab_df,slab_scale Positive numbers. The prior of slopes that escape shrinkage.
#'   `slab_df = Inf` fixes the slab at `slab_scale`.
#' @param rate A positive number. The reciprocal of the mean.
#' @param regularization Numeric, positive. 1 is uniform over correlation matrices, and more favours
#'   weak correlations. Below 0.5 there is a warning, as the matrices become nearly singular.
#' @param concentration Numeric, positive. 1 is uniform over the columns' shares of the variance,
#'   and more favours equal shares. Below 0.1 there is a warning, as for `shape`.
#' @param shape Numeric, positive. The shape of the gamma prior of a term's overall scale.
#'
#' @section Several values:
#' In `prior`, each of `location`, `scale` and `df` is one value, or one for each slope: in the
#' order of the model matrix, or named by its columns. Among named values, one without a name is for
#' all the other slopes. Each argument of `prior_decov()` is one value, or one for each group term,
#' in the order in which the fit prints them: the grouping factor with the most levels first. A
#' normal or Student t prior on the SDs takes one value, or one for each SD in that order.
#' `prior_zi` and `prior_dispersion` are like `prior`, but count the intercept as a slope, and their
#' names have no prefix.
#'
#' @return A list of class `gpubayes_prior`.
#' @examples
#' prior_normal(0, 1)
#' prior_student_t(df = 7, scale = c(price = 0.5, 2.5))
#' prior_laplace(scale = 1, autoscale = TRUE)
#' prior_horseshoe(global_scale = 5 / 995 / sqrt(200))
#' prior_exponential(0.5)
#' prior_flat()
#' prior_decov(regularization = 2)
#' @name regression_priors
NULL

#' @rdname regression_priors
#' @export
prior_normal <- function(location = 0, scale = 2.5, autoscale = FALSE) {
  located_prior("normal", location, scale, autoscale)
}

#' @rdname regression_priors
#' @export
prior_student_t <- function(df = 3, location = 0, scale = 2.5, autoscale = FALSE) {
  located_prior("student_t", location, scale, autoscale, df = check_all_positive(df, "df"))
}

#' @rdname regression_priors
#' @export
prior_laplace <- function(location = 0, scale = 2.5, autoscale = FALSE) {
  located_prior("laplace", location, scale, autoscale)
}

#' @rdname regression_priors
#' @export
prior_horseshoe <- function(df = 1, global_df = 1, global_scale = 0.01, slab_df = 4,
                            slab_scale = 2.5, autoscale = FALSE) {
  new_prior(
    "horseshoe",
    df = check_all_positive(df, "df"), global_df = check_positive(global_df, "global_df"),
    global_scale = check_positive(global_scale, "global_scale"),
    slab_df = if (identical(slab_df, Inf)) Inf else check_positive(slab_df, "slab_df"),
    slab_scale = check_positive(slab_scale, "slab_scale"),
    autoscale = check_flag(autoscale, "autoscale")
  )
}

#' @rdname regression_priors
#' @export
prior_exponential <- function(rate = 1, autoscale = FALSE) {
  new_prior(
    "exponential",
    rate = check_positive(rate, "rate"), autoscale = check_flag(autoscale, "autoscale")
  )
}

#' @rdname regression_priors
#' @export
prior_flat <- function() {
  new_prior("flat")
}

#' @rdname regression_priors
#' @export
prior_decov <- function(regularization = 1, concentration = 1, shape = 1, scale = 1) {
  new_prior(
    "decov",
    regularization = check_decov_power(regularization, "regularization", 0.5),
    concentration = check_decov_power(concentration, "concentration", 0.1),
    shape = check_decov_power(shape, "shape", 0.1), scale = check_all_positive(scale, "scale")
  )
}

check_decov_power <- function(x, name, least) {
  if (any(check_all_positive(x, name) < least)) {
    warn(
      "`", name, "` should be at least ", least, ". Below that, the prior favours covariance ",
      "matrices too near to singular to compute with, so the fit may fail or be inexact."
    )
  }
  x
}

located_prior <- function(.kind, location, scale, autoscale, ...) {
  new_prior(
    .kind, ...,
    location = check_finite(location, "location"), scale = check_all_positive(scale, "scale"),
    autoscale = check_flag(autoscale, "autoscale")
  )
}
