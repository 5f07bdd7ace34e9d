# Builds the specification of gpu_glmer() and gpu_glm().

# `priors` is the user's four arguments, as a list. `released` is as from is_released().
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
  prior <- complete_regression_prior(priors, family, design, moments, columns, released)
  if (prior$kind == "flat") {
    with_released_reading(refuse_unweighted_columns(design, moments, columns), released)
  }
  if (length(columns) < count) {
    design <- select_columns(design, columns)
    moments <- keep_columns(moments, columns)
    prior$coefficients <- prior$coefficients[columns, ]
  }
  if (is.null(priors[["prior"]]) && !released) {
    prior$pseudo_counts <- level_pseudo_counts(design, moments, regression_families[[family]])
  }
  if (!"horseshoe" %in% prior$coefficients$kind) prior["horseshoe"] <- list(NULL)
  sampler <- list(keep = keep, centre = moments$centre)
  record <- regression_record(design, call, family, prior, columns, aliases, sampler)
  regression_spec(record, regression_model(design, moments, prior, family))
}

# `model` is from regression_model().
regression_spec <- function(record, model) {
  matrices <- c(list(model$x), lapply(model$groups, `[[`, "z"))
  matrices$factor <- model$factor$level
  new_spec(
    "regression_spec", c(if (length(model$groups) > 0) "gpubayes_glmer", "gpubayes_glm"),
    record, model, record$headline,
    detail_size = sum(vapply(model$groups, function(g) as.double(g$count) * ncol(g$z), 1)),
    fingerprint = lapply(matrices, fingerprint_columns)
  )
}

# nolint start: object_name_linter, object_length_linter.
#' @export
as_spec.gpubayes_glm <- function(fit) {
  design <- new_regression_design(fit$coding, fit$data)[c("x", "factor", "groups")]
  design <- c(design, unclass(fit)[c("y", "trials", "weights", "offset")])
  design$intercept <- fit$coding$fixed$intercept
  moments <- keep_columns(regression_moments(design), fit$columns)
  design <- select_columns(design, fit$columns)
  regression_spec(fit_record(fit), regression_model(design, moments, fit$prior, fit$family))
}

#' @export
start_sampler.regression_spec <- function(spec, plan) {
  .Call(C_start_glm, spec$inputs, plan)
}

#' @export
model_fingerprint.regression_spec <- function(spec) {
  model <- spec$inputs
  groups <- lapply(model$groups, function(group) {
    group[intersect(c("count", "blocks", "prior", "start_sd", "sd_priors"), names(group))]
  })
  small <- model[setdiff(names(model), c("x", "y", "weights", "offset", "groups"))]
  small$factor <- small$factor[setdiff(names(small$factor), c("level", "z"))]
  list(
    data = hash_columns(spec$record$data), model = list(small, groups),
    labels = lapply(spec$record$groups, `[[`, "levels")
  )
}

# The sampler's intercept is that of the centred columns.
#' @export
finish_draws.regression_spec <- function(spec, draws, earlier, seed) {
  model <- spec$inputs
  is_flat <- model$coefficient_priors$kind == "flat" & !family_of(model)$additive
  flat <- dense_columns(model)[is_flat]
  refuse_unbounded_draws(draws[, , flat, drop = FALSE], model$spread[is_flat])
  centre <- spec$record$sampler$centre
  shift <- 0
  for (j in which(centre != 0)) shift <- shift + centre[j] * draws[, , j]
  draws[, , 1] <- draws[, , 1] - shift
  draws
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
