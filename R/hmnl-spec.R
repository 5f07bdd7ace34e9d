# Builds the specification of gpu_hmnl().

# The logs of signed coefficients start with this SD, so that most start within a factor of 3 of
# their centre.
signed_start_sd <- 0.5

# Returns the completed `prior`, the sampler's `model`, the `signs` of its coefficients in the
# formula's order, and any `recoding` for those. `constraints` has the `signs`, the `orders`, which
# coefficients are fixed, and any `price`. Chains start with coefficients that move utilities by
# about 1, whatever the units.
logit_population <- function(prior, choices, constraints, covariates, components, released) {
  z <- covariates$z
  spread <- choices$spread
  signs <- constraints$signs
  bound <- list(recoding = diag(length(signs)), signs = signs)
  if (released) {
    prior <- prior %||% released_logit_prior(choices, signs, z, components)
  } else {
    bound <- bind_interactions(signs, choices, constraints$is_fixed)
  }
  bound[c("is_fixed", "price")] <- constraints[c("is_fixed", "price")]
  bound <- bind_orders(bound, constraints$orders, has_none(choices$coding$none))
  signs <- bound$signs
  if (is.null(prior) || prior_kind(prior) == "half_t") {
    found <- half_t_logit_prior(prior, choices, bound, z, components)
    prior <- found$prior
    bound$recoding <- found$recoding
    fields <- half_t_fields(prior)
    start <- found$start
  } else {
    check_bayesm_model(bound)
    prior <- complete_logit_prior(prior, signs, covariates$coding$names, components)
    if (prior_kind(prior) == "bayesm") warn_of_units(prior, spread, signs, length(choices$ids))
    fields <- list(
      centre = matrix(c(prior$mubar, prior[["deltabar"]]), length(signs)), degrees = prior$nu,
      scale = prior$V, weight = matrix(prior$Amu), shared_precision = prior[["Ad"]] %||% double(),
      concentration = prior[["a"]] %||% 1
    )
    start <- unit_utility_centre(spread, signs)
  }
  start_sd <- ifelse(signs == 0, (prior[["money_scale"]] %||% 1) / spread, signed_start_sd)
  start_sd[bound$steps > 0] <- 1
  if (any(bound$is_fixed)) {
    start_sd[bound$is_fixed] <- 1 / (logit_mean_sds * sqrt(diag(prior$fixed$precision)))
  }
  list(
    prior = prior, model = logit_model(fields, z, bound, start, start_sd), signs = signs,
    recoding = if (!is_identity(bound$recoding)) bound$recoding
  )
}

check_bayesm_model <- function(bound) {
  given <- c(orders = any(bound$steps > 0), fixed = any(bound$is_fixed))
  given <- c(names(which(given)), if (!is.null(bound$price)) "wtp_space")
  if (length(given) > 0) {
    fail("bayesm has no prior for a model with `", given[1], "`. Leave `prior` out.")
  }
}

# The sampler has the fixed coefficients last, so its centring also puts them back in their places.
logit_model <- function(fields, z, bound, start, start_sd) {
  columns <- order(bound$is_fixed)
  centring <- (fields[["centring"]] %||% diag(length(columns)))[, columns, drop = FALSE]
  fields$centring <- if (!is_identity(centring)) centring
  model <- population_model(fields, z, bound$signs[columns], start[columns], start_sd[columns])
  recoding <- bound$recoding %*% centring
  if (!is_identity(recoding)) model$recoding <- recoding
  if (any(bound$is_fixed)) model$varying <- which(!bound$is_fixed) - 1L
  if (any(bound$steps > 0)) model$steps <- which(bound$steps[columns] > 0) - 1L
  if (!is.null(bound$price)) model$price <- match(bound$price, columns) - 1L
  model
}

hmnl_spec <- function(record, choices) {
  inputs <- choices[c("design", "task_starts", "respondent_starts")]
  inputs$counts <- choices[["counts"]]
  inputs$design <- recoded_design(inputs$design, record$sampler$model[["recoding"]])
  extra <- c(record$sampler$spread, total = if (!is.null(inputs[["counts"]])) sum(inputs$counts))
  panel_spec("hmnl_spec", "gpubayes_hmnl", record, choices, inputs, "acceptance", extra)
}

# nolint start: object_name_linter, object_length_linter.
#' @export
as_spec.gpubayes_hmnl <- function(fit) {
  choices <- new_choices(fit$coding, fit$data, "data")
  hmnl_spec(fit_record(fit), with_whole_choices(choices, fit$data, fit$coding$id))
}

#' @export
start_sampler.hmnl_spec <- function(spec, plan) {
  .Call(C_start_hmnl, spec$inputs$design, spec$inputs$model, plan)
}

#' @export
formula_code.gpubayes_hmnl <- function(fit) {
  panel_formula_code(fit)
}

#' @export
check_fitted_rows.gpubayes_hmnl <- function(fit) {
  if (length(fit$coding$response_columns) > 0) as_spec(fit)
}

#' @export
warn_of_fit.hmnl_spec <- function(spec, fit) {
  warn_if_stuck(fit$acceptance)
  warn_of_signs(fit, fit$sampler$spread)
  warn_of_orders(fit)
}
# nolint end

# A respondent who never moves does not show in the population's R-hat. Warm-up aims far above this
# acceptance probability, so a lower one is no matter of chance.
stuck_acceptance <- 0.1

warn_if_stuck <- function(acceptance) {
  stuck <- names(acceptance)[acceptance < stuck_acceptance]
  if (length(stuck) > 0) {
    warn(
      "Fewer than ", 100 * stuck_acceptance, "% of moves were accepted for ",
      cli::pluralize("{length(stuck)} respondent{?s}"),
      " (", enumerate(stuck, "\""), ").\nRaise `warmup`, or rescale attributes with large values.",
      class = "gpubayes_convergence"
    )
  }
}
