# Builds the specification of gpu_glmer() and gpu_glm().

# `priors` is the user's arguments, as a list. `released` is as from is_released().
new_regression_spec <- function(design, call, family, priors, keep, released) {
  moments <- regression_moments(design)
  count <- length(column_names(design))
  priors <- check_regression_priors(priors)
  kind <- slopes_kind(if (count > design$intercept) priors[["prior"]])
  columns <- if (is.null(design$factor)) {
    with_released_reading(useful_columns(design$x, moments, kind), released)
  } else {
    useful_coded_columns(design, moments, kind)
  }
  aliases <- column_aliases(design, moments, columns)
  design$others <- lapply(design$others, function(other) {
    other$moments <- regression_moments(other)
    other$columns <- useful_columns(other$x, other$moments, "normal")
    c(other, list(aliases = column_aliases(other, other$moments, other$columns)))
  })
  is_ordinal <- identical(regression_families[[family]]$categories, "ordered")
  design$anchor <- if (is_ordinal) middle_threshold(design)
  prior <- complete_regression_prior(priors, family, design, moments, columns, released)
  design$others <- lapply(design$others, with_useful_columns)
  if (design$prior_only && "flat" %in% c(prior$coefficients$kind, prior$aux$kind)) {
    fail("A flat prior has no draws, so `prior_only` cannot have one.")
  }
  if (prior$kind == "flat") {
    with_released_reading(refuse_unweighted_columns(design, moments, columns), released)
  }
  if (length(columns) < count) {
    design <- select_columns(design, columns)
    moments <- keep_columns(moments, columns)
    prior$coefficients <- prior$coefficients[columns, ]
  }
  if (is.null(priors[["prior"]]) && !released && !design$prior_only) {
    prior$pseudo_counts <- level_pseudo_counts(design, moments, regression_families[[family]])
  }
  if (!"horseshoe" %in% prior$coefficients$kind) prior["horseshoe"] <- list(NULL)
  sampler <- list(keep = keep, centre = moments$centre)
  record <- regression_record(design, call, family, prior, columns, aliases, sampler)
  model <- regression_model(design, moments, prior, family)
  is_reduced <- is.null(model[["all_rows"]])
  regression_spec(with_shard_record(record, length(design$y), "rows", reduced = is_reduced), model)
}

# `other` is one of a design's `others`, with the `moments` of all its columns.
with_useful_columns <- function(other) {
  other$moments <- keep_columns(other$moments, other$columns)
  select_columns(other, other$columns)
}

# `model` is from regression_model().
regression_spec <- function(record, model) {
  effects <- vapply(model$groups, function(g) ncol(g$z) * as.double(g$all_levels %||% g$count), 1)
  new_spec(
    "regression_spec", c(if (length(model$groups) > 0) "gpubayes_glmer", "gpubayes_glm"),
    record, model, record[["variables"]] %||% record$headline,
    detail_size = sum(effects), fingerprint = design_fingerprint(model)
  )
}

design_fingerprint <- function(model) {
  matrices <- c(
    list(model$x),
    lapply(c(model[["others"]], model$groups), function(part) part[["z"]] %||% part$x)
  )
  matrices$factor <- model$factor$level
  lapply(matrices, fingerprint_columns)
}

# Returns the `design` and the `moments` that a fit's model was made from, with only the useful
# columns.
fitted_design <- function(fit) {
  design <- new_regression_design(fit$coding, fit$data)
  design["offset"] <- list(fit$offset)
  family <- regression_families[[fit$family]]
  design <- c(design, response_of(fit), list(
    predictors = predictor_table(family, names(design$others), fit$coding$response$labels),
    anchor = fit[["anchor"]], prior_only = isTRUE(fit[["prior_only"]])
  ))
  design$others <- Map(function(other, role) {
    other$moments <- regression_moments(other)
    other$columns <- fit$others[[role]]$columns
    with_useful_columns(other)
  }, design$others, names(design$others))
  moments <- keep_columns(regression_moments(design), fit$columns)
  list(design = select_columns(design, fit$columns), moments = moments)
}

# nolint start: object_name_linter, object_length_linter.
#' @export
as_spec.gpubayes_glm <- function(fit) {
  fitted <- fitted_design(fit)
  model <- regression_model(fitted$design, fitted$moments, fit$prior, fit$family)
  regression_spec(fit_record(fit), model)
}

#' @export
start_sampler.regression_spec <- function(spec, plan) {
  .Call(C_start_glm, sampler_inputs(spec$inputs), plan)
}

#' @export
model_fingerprint.regression_spec <- function(spec) {
  model <- spec$inputs
  groups <- lapply(model$groups, function(group) {
    group[intersect(c("count", "blocks", "prior", "start_sd", "sd_priors"), names(group))]
  })
  small <- model[setdiff(names(model), c("x", "y", "extra", "weights", "offset", "groups"))]
  small$others <- if (!is.null(small[["others"]])) {
    lapply(small$others, function(other) other[setdiff(names(other), c("x", "offset"))])
  }
  small$factor <- small$factor[setdiff(names(small$factor), c("level", "z"))]
  list(
    data = hash_columns(spec$record$data), model = list(small, groups),
    labels = lapply(spec$record$groups, `[[`, "levels")
  )
}

# The sampler's intercepts are those of the centred columns.
#' @export
finish_draws.regression_spec <- function(spec, draws, earlier, seed) {
  model <- spec$inputs
  record <- spec$record
  if (!is.null(record$sampler[["order"]])) draws[] <- draws[, , record$sampler$order]
  for (predictor in fit_predictors(record)) {
    at <- replace(predictor$fixed, is.na(predictor$fixed), 1)
    if (predictor$role == "mean") {
      is_bounded <- family_of(model)$additive && has_plain_response(model)
      is_flat <- which(model$coefficient_priors$kind == "flat" & !is_bounded)
      flat <- at[dense_columns(model)[is_flat]]
      refuse_unbounded_draws(
        draws[, , flat, drop = FALSE], model$spread[is_flat] / (model[["unit"]] %||% 1)
      )
    }
    centre <- (record[["others"]][[predictor$role]] %||% record$sampler)$centre
    shift <- 0
    for (j in which(centre != 0)) shift <- shift + centre[j] * draws[, , at[j]]
    if (any(centre != 0)) draws[, , at[1]] <- draws[, , at[1]] - shift
  }
  if (is.null(record[["anchor"]])) draws else gaps_to_thresholds(draws, record)
}

#' @export
add_results.regression_spec <- function(spec, fit, run_state) {
  fit$groups <- Map(with_effects, fit$groups, seq_along(fit$groups), list(run_state))
  fit["kept"] <- list(if (length(run_state$detailed) > 0) kept_effects(fit$groups, run_state))
  fit
}

#' @export
stored_details.regression_spec <- function(spec, fit) {
  fit$kept$effects
}
# nolint end

# The first of the draws are minus the threshold `anchor`, and then the gaps.
gaps_to_thresholds <- function(draws, record) {
  at <- record$places$thresholds
  values <- matrix(draws[, , at], ncol = length(at))
  intercept <- values[, 1]
  values[, 1] <- 0
  for (k in at[-1]) values[, k] <- values[, k] + values[, k - 1]
  draws[, , at] <- values - values[, record$anchor] - intercept
  draws
}

# Under a flat prior, separated data leave a coefficient no posterior, and its chains wander off.
# Behind a link, a change this large for a typical value of its column is beyond any real effect,
# even between the most nearly collinear columns that are kept.
max_linear_effect <- 1e8

refuse_unbounded_draws <- function(draws, sizes) {
  effects <- vapply(seq_along(sizes), function(j) max(abs(draws[, , j])), numeric(1)) * sizes
  is_unbounded <- is.na(effects) | effects > max_linear_effect
  if (any(is_unbounded)) {
    fail(
      "The draws of ", enumerate(dimnames(draws)[[3]][is_unbounded], "`"), " grow without bound. ",
      "With a flat prior there is no posterior if the predictors separate the responses.\n",
      "Use the default priors, or prior_normal()."
    )
  }
}

# Adds the `mean` and `sd` of the effects of grouping factor `g`.
with_effects <- function(group, g, run_state) {
  own <- paste0(c("mean", "sd"), g)
  mean <- pool_average(run_state, own[1])
  variance <- pool_average(run_state, value = function(x) x[[own[2]]]^2 + (x[[own[1]]] - mean)^2)
  group[c("mean", "sd")] <- lapply(
    list(mean, sqrt(variance)), matrix, length(group$levels),
    dimnames = list(group$levels, group$columns)
  )
  group
}

kept_effects <- function(groups, run_state) {
  list(
    iteration = rep(run_state$detailed, each = ncol(run_state$draws)),
    chain = detail_chains(run_state), effects = stats::setNames(run_state$details, names(groups))
  )
}
