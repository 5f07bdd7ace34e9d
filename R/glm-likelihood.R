# Computes the log likelihood of each row of a regression.

# nolint start: object_name_linter, object_length_linter.
#' @export
likelihood_points.gpubayes_glm <- function(fit, what) {
  refuse_prior_only(fit, what)
  advice <- if (is.null(fit$kept)) "Raise `draws`." else keep_advice
  check_loo_count(length(draw_rows(fit)), what, advice)
  terms <- read_re_form(fit, NULL)
  draws <- regression_draws(fit)
  reader <- row_reader(fit, NULL, terms)
  linear <- linear_predictor(fit, draws, terms, reader$count)
  list(
    log_likelihood = function(rows) {
      chunk <- reader$read(rows)
      weighted_log_lik(fit, linear(chunk), chunk)
    },
    count = reader$count, width = linear_width(fit, draws, terms), chain = draws$chain,
    response = scored_response(fit)
  )
}
# nolint end

scored_response <- function(fit) {
  c(list(response_counts(fit)), Filter(function(x) any(x != 1), response_of(fit)[-1]))
}

refuse_prior_only <- function(fit, what) {
  if (isTRUE(fit[["prior_only"]])) {
    fail(
      what, " needs draws of the posterior, but this fit has `prior_only = TRUE`.\n",
      "Use update(fit, prior_only = FALSE)."
    )
  }
}

weighted_log_lik <- function(fit, at, chunk) {
  logs <- family_of(fit)$log_lik(chunk, at)
  if (is.null(chunk$weights)) logs else times_log(along_rows(chunk$weights, logs), logs)
}
