#' Bayesian R-squared of a regression
#'
#' In each draw, this is the variance of the rows' expected responses over the sum of that and the
#' variance of their residuals, as in brms. Call it as `rstantools::bayes_R2(fit)`.
#'
#' A binomial's response is its count of successes. The variances use the rows' `weights`.
#' Categories and censored responses have no residuals, and so no R-squared.
#'
#' @inheritParams predict.gpubayes_glm
#' @return A vector with a value for each draw. They pair with the rows of
#'   [`as.matrix(fit, kept = TRUE)`][gpubayes_fit].
#' @examplesIf requireNamespace("rstantools", quietly = TRUE)
#' fit <- gpu_glmer(weight ~ Time + (1 | Chick), ChickWeight, seed = 1)
#' quantile(rstantools::bayes_R2(fit), c(0.05, 0.5, 0.95))
#' median(rstantools::bayes_R2(fit, re.form = NA))
#' @exportS3Method rstantools::bayes_R2
# nolint start: object_name_linter.
bayes_R2.gpubayes_glm <- function(object, ..., re.form = NULL, draws = NULL) {
  # nolint end
  check_dots_empty(..., .known = c("re.form", "draws"))
  fit <- open_coded_fit(object)
  refuse_categories(fit, "bayes_R2()")
  if (!all(exact_rows(fit))) fail("bayes_R2() needs residuals, which a censored response lacks.")
  quantity <- regression_quantity(fit, "response")
  terms <- read_re_form(fit, re.form, roles = quantity$roles)
  y <- response_counts(fit)
  shares <- proportions(fit$weights %||% rep(1, length(y)))
  # Sums of squares about the mean response keep their digits.
  centre <- sum(shares * y)
  moments <- function(at, chunk) {
    expected <- quantity$value(at)
    if (!is.null(chunk$trials)) expected <- expected * along_rows(chunk$trials, expected)
    errors <- expected - along_rows(y[chunk$rows], expected)
    values <- list(expected - centre, (expected - centre)^2, errors, errors^2)
    do.call(cbind, lapply(values, `%*%`, shares[chunk$rows]))
  }
  reader <- row_reader(fit, NULL, terms)
  sums <- Reduce(`+`, map_linear(fit, reader, regression_draws(fit, draws), terms, moments))
  explained <- pmax(sums[, 2] - sums[, 1]^2, 0)
  explained / (explained + sums[, 4] - sums[, 3]^2)
}

refuse_categories <- function(fit, what) {
  if (!is.null(fit_categories(fit))) {
    fail(what, " needs a response that is a number, but this one is a category.")
  }
}
