#' Simulate responses from a regression
#'
#' Each simulation takes one posterior draw at random, and draws a response for every row from the
#' model with those parameters. As in [glm()], whole `weights` of a binomial response that is one
#' column of numbers are its trials, even if every number is 0 or 1. Other weights play no part.
#' Simulated responses are never censored.
#'
#' As in lme4, by default every group gets fresh effects from the population, so a simulation is a
#' repeat of the study with other groups. `re.form = NULL` keeps the fitted groups' own effects,
#' which gives the posterior predictive distribution of the fitted data.
#'
#' @inheritParams predict.gpubayes_glm
#' @param nsim A whole number of simulations. Draws are used again only if there are too few.
#' @param seed A whole number that seeds this call alone, or `NULL` to follow [set.seed()].
#' @param newdata A data frame of the model's variables, by default those that were fitted. For a
#'   binomial response other than 0 or 1, it must tell each row's number of trials. For a fit with
#'   `se`, it must have the standard errors.
#' @param re.form The group terms that keep their fitted effects: `NA` or `~0` for none, `NULL` for
#'   all, or a formula of some. The other terms, and new levels, get fresh effects.
#' @return As from [stats::simulate()], a data frame with the columns `sim_1`, `sim_2`, ... and the
#'   attribute `"seed"`. A binomial's columns have the form of its response: matrices of successes
#'   and failures, proportions, factors, or 0 and 1. Categories are factors, or numbers if the
#'   response was numbers.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' head(simulate(fit, nsim = 3, seed = 1))
#' head(simulate(fit, nsim = 3, seed = 1, re.form = NULL))
#' @importFrom stats simulate
#' @export
simulate.gpubayes_glm <- function(object, nsim = 1, seed = NULL, newdata = NULL, re.form = NA,
                                  offset = NULL, allow.new.levels = TRUE, ...) {
  check_dots_empty(..., .known = names(formals(simulate.gpubayes_glm)))
  fit <- with_weights_as_trials(open_coded_fit(object), newdata)
  nsim <- check_count(nsim, "nsim")
  terms <- read_re_form(fit, re.form, redraw = TRUE)
  response <- needed_trials(fit, newdata)
  reader <- row_reader(fit, newdata, terms, offset, response, allow.new.levels)
  advice <- "Use a smaller `nsim`, or part of `newdata` at a time."
  check_size(nsim, reader$count, advice)
  start <- if (is.null(seed)) current_seed() else structure(seed, kind = as.list(RNGkind()))
  values <- seeded(seed, {
    draws <- random_draws(fit, nsim, joint = !all(vapply(terms, `[[`, TRUE, "redrawn")))
    simulate_rows(fit, reader, draws, terms, advice)
  })
  dimnames(values) <- NULL
  shape <- response_shaper(fit, (response %||% fit)[["trials"]])
  structure(
    lapply(seq_len(nsim), function(i) shape(values[i, ])),
    names = paste0("sim_", seq_len(nsim)), class = "data.frame", row.names = reader$row_names,
    seed = start
  )
}

# Proportions that happen all to be 0 or 1 are fitted as weighted events, which has the same
# likelihood, but they are simulated with their trials. A new row without a weight is one event.
with_weights_as_trials <- function(fit, newdata = NULL) {
  coding <- fit$coding
  if (coding$response$form == "binary" && !is.null(fit$weights) && all(is_count(fit$weights)) &&
        is.null(coding$response$labels) && is.numeric(first_response(fit)) &&
        (is.null(newdata) || can_evaluate("(weights)", coding, newdata))) {
    fit$coding$response$form <- "proportion"
    fit[c("trials", "weights")] <- list(round(fit$weights), NULL)
  }
  fit
}

# Returns the response of the first fitted row, in the form that the user wrote.
first_response <- function(fit) {
  fitted_variables(fit_rows(fit, 1), fit$coding$response$name)[[1]]
}

# Simulates a [draws, rows] matrix of new responses.
simulate_rows <- function(fit, reader, draws, terms, advice) {
  compute <- function(at, chunk) simulate_chunk(fit, at, chunk)
  fill_linear(fit, reader, draws, terms, compute, advice)
}

simulate_chunk <- function(fit, at, chunk) {
  category_values(fit, family_of(fit)$simulate(chunk$trials, at))
}

# Returns the fitted response in the units of simulate_chunk().
response_counts <- function(fit) {
  if (is.null(fit$trials)) category_values(fit, fit$y) else round(fit$y * fit$trials)
}

# Returns the fit's rows, each as often as its weight counts it, but at most `most` in all unless
# the fit has more. Fractions of a row are rounded evenly.
rows_by_weight <- function(fit, most) {
  rows <- seq_along(fit$y)
  if (is.null(fit$weights)) {
    return(rows)
  }
  total <- sum(fit$weights)
  count <- length(rows)
  if (all(is_count(fit$weights))) count <- min(round(total), max(most, count))
  rep(rows, diff(c(0, round(cumsum(fit$weights) * (count / total)))))
}

# Simulated responses are not censored, so they cannot be compared with ones that are.
refuse_censored <- function(fit, what) {
  if (!all(exact_rows(fit))) {
    fail(
      what, " compares the response with simulated ones, but some of it is censored.\n",
      "Use bayesplot::pp_check(fit, \"km_overlay\")."
    )
  }
}

# Returns a function that gives simulated values the form in which the user wrote the response.
response_shaper <- function(fit, trials) {
  response <- fit$coding$response
  if (response$form == "counts") {
    names <- colnames(first_response(fit))
    function(x) matrix(c(x, trials - x), ncol = 2, dimnames = list(NULL, names))
  } else if (response$form == "proportion") {
    function(x) x / pmax(trials, 1)
  } else if (response$form == "category" && is.null(response[["values"]])) {
    is_ordinal <- family_of(fit)$categories == "ordered"
    function(x) factor(response$labels[x], response$labels, ordered = is_ordinal)
  } else if (response$form == "binary" && !is.null(response$labels)) {
    function(x) as_factor(as.integer(x) + 1L, response$labels)
  } else {
    identity
  }
}
