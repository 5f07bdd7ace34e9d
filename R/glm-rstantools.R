#' Methods for rstantools
#'
#' These generics work on fits of [gpu_glmer()] and [gpu_glm()] as on rstanarm's. The methods are
#' registered when rstantools is loaded. Call them as `rstantools::posterior_predict(fit)`, or
#' attach that package, rstanarm or brms.
#'
#' They use the same draws as [predict()][predict.gpubayes_glm], which pair with the rows of
#' [`as.matrix(fit, kept = TRUE)`][gpubayes_fit], and treat new groups and `re.form` as it does.
#' `posterior_interval()` uses every draw, and takes [any fit][gpubayes_fit]. See also
#' [bayes_R2()][bayes_R2.gpubayes_glm] and [pp_check()][pp_check.gpubayes_glm].
#'
#' @inheritParams predict.gpubayes_glm
#' @param fun A function to apply to the result, such as `exp`, or `NULL`.
#' @param seed A whole number that seeds this call alone, or `NULL` to follow [set.seed()].
#' @param transform `TRUE` for what `posterior_epred()` gives, or `FALSE`.
#' @param dpar `NULL`, or a string that names one part of the family, as in brms: `"mu"` for the
#'   response without its extra zeros; `"zi"` or `"hu"`; or `"dispersion"` or that parameter's name.
#' @param ... For `predictive_interval()`, arguments of `posterior_predict()`. Otherwise empty.
#' @return A matrix with a row for each draw and a column for each row of `newdata`:
#' \describe{
#'   \item{`posterior_predict()`}{New responses. A binomial's are counts of successes.}
#'   \item{`posterior_epred()`}{Expected responses. A binomial's are probabilities.}
#'   \item{`posterior_linpred()`}{Linear predictors.}
#'   \item{`log_lik()`}{Log densities of the response, times the weights if `newdata` is `NULL`.}
#' }
#' `prior_summary()` gives the priors that the fit used. `posterior_interval()` and
#' `predictive_interval()` give a matrix of central intervals, with a row for each parameter or for
#' each row of `newdata`.
#' @examplesIf requireNamespace("rstantools", quietly = TRUE)
#' fit <- gpu_glm(breaks ~ wool + tension, warpbreaks, family = poisson, seed = 1)
#' rstantools::posterior_predict(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::posterior_epred(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::posterior_linpred(fit, newdata = warpbreaks[1:3, ], draws = 5)
#' rstantools::log_lik(fit, warpbreaks[1:3, ], draws = 5)
#' rstantools::prior_summary(fit)
#' rstantools::posterior_interval(fit)
#' rstantools::predictive_interval(fit, newdata = warpbreaks[1:3, ])
#' @exportS3Method rstantools::posterior_predict
# nolint start: object_name_linter, object_length_linter.
posterior_predict.gpubayes_glm <- function(object, newdata = NULL, draws = NULL, re.form = NULL,
                                           fun = NULL, seed = NULL, offset = NULL, ...) {
  check_dots_empty(..., .known = names(formals(posterior_predict.gpubayes_glm)))
  fit <- with_weights_as_trials(open_coded_fit(object), newdata)
  fun <- match.fun(fun %||% identity)
  terms <- read_re_form(fit, re.form)
  reader <- row_reader(fit, newdata, terms, offset, needed_trials(fit, newdata))
  draws <- regression_draws(fit, draws)
  fun(seeded(seed, simulate_rows(fit, reader, draws, terms, fewer_draws_advice)))
}

fewer_draws_advice <- "Use fewer `draws`, or part of `newdata` at a time."

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::posterior_epred
posterior_epred.gpubayes_glm <- function(object, newdata = NULL, draws = NULL, re.form = NULL,
                                         offset = NULL, dpar = NULL, ...) {
  posterior_linpred.gpubayes_glm(object, TRUE, newdata, draws, re.form, offset, dpar, ...)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::posterior_linpred
posterior_linpred.gpubayes_glm <- function(object, transform = FALSE, newdata = NULL, draws = NULL,
                                           re.form = NULL, offset = NULL, dpar = NULL, ...) {
  check_dots_empty(..., .known = names(formals(posterior_linpred.gpubayes_glm)))
  fit <- open_coded_fit(object)
  if (is.data.frame(transform)) {
    fail("The second argument is `transform`. Give the data as `newdata = `.")
  }
  type <- dpar_type(fit, dpar, check_flag(transform, "transform"))
  quantity <- regression_quantity(fit, type, linked = !transform)
  terms <- read_re_form(fit, re.form, roles = quantity$roles)
  reader <- row_reader(fit, newdata, terms, offset)
  fill_quantity(fit, reader, regression_draws(fit, draws), terms, quantity, fewer_draws_advice)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::log_lik
log_lik.gpubayes_glm <- function(object, newdata = NULL, offset = NULL, draws = NULL, ...) {
  check_dots_empty(..., .known = names(formals(log_lik.gpubayes_glm)))
  fit <- open_coded_fit(object)
  terms <- read_re_form(fit, NULL)
  reader <- row_reader(fit, newdata, terms, offset, needed_response(fit, newdata))
  draws <- regression_draws(fit, draws)
  compute <- function(at, chunk) weighted_log_lik(fit, at, chunk)
  fill_linear(fit, reader, draws, terms, compute, fewer_draws_advice)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::prior_summary
prior_summary.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  open_fit(object)$prior
}

#' @rdname posterior_predict.gpubayes_glm
#' @param prob A number between 0 and 1: the probability that each interval holds.
#' @param variables A character vector of parameters or of groups of them, or `NULL` for all.
#' @exportS3Method rstantools::posterior_interval
posterior_interval.gpubayes_fit <- function(object, prob = 0.9, variables = NULL, ...) {
  check_dots_empty(..., .known = c("prob", "variables"))
  central_probs(prob, "prob")
  rstantools::posterior_interval(as.matrix(object, variables), prob)
}

#' @rdname posterior_predict.gpubayes_glm
#' @exportS3Method rstantools::predictive_interval
predictive_interval.gpubayes_glm <- function(object, prob = 0.9, ...) {
  probs <- central_probs(prob, "prob")
  family <- family_of(open_fit(object))
  if (identical(family$categories, "unordered")) {
    fail("Categories with no order have no intervals. For their probabilities, use predict().")
  }
  draws <- posterior_predict.gpubayes_glm(object, ...)
  # The limits of a discrete response are values that it can take.
  t(apply(draws, 2, stats::quantile, probs, type = if (family$discrete) 1 else 7))
}
# nolint end
