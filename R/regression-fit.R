# Samples a regression, with or without groups, and makes its fit.

# `priors` is the user's four arguments, as a list.
fit_regression <- function(design, call, family, priors, keep, plan) {
  moments <- design_moments(design$x, design$intercept)
  prior <- do.call(complete_regression_prior, c(priors, list(family, design, moments$spread)))
  columns <- useful_columns(design$x, moments, prior$kind)
  if (prior$kind == "flat") refuse_unweighted_columns(design, columns)
  if (length(columns) < ncol(design$x)) {
    design$x <- design$x[, columns, drop = FALSE]
    moments <- keep_columns(moments, columns)
    prior$coefficients <- prior$coefficients[columns, ]
  }
  if (!"horseshoe" %in% prior$coefficients$kind) prior["horseshoe"] <- list(NULL)
  variables <- regression_variables(design, family, prior$horseshoe)
  effects <- sum(vapply(design$groups, function(g) length(g$levels) * ncol(g$z), double(1)))
  plan$detailed <- if (effects > 0) detailed_draws(keep, plan, effects) else 0L
  model <- regression_model(design, moments, prior, family)
  run <- run_chains(function(plan) .Call(C_start_glm, model, plan), plan, variables$names)
  is_flat <- prior$coefficients$kind == "flat" & family != "gaussian"
  check_runaways(run$draws[, , which(is_flat), drop = FALSE], moments$size[is_flat])
  shift <- 0
  for (j in which(moments$centre != 0)) shift <- shift + moments$centre[j] * run$draws[, , j]
  run$draws[, , 1] <- run$draws[, , 1] - shift

  fields <- list(
    fixed = as.character(colnames(design$x)), columns = columns, places = variables$places,
    family = family, call = call, prior = prior, groups = fitted_groups(design$groups, run),
    kept = if (plan$detailed > 0) kept_effects(design$groups, run, plan)
  )
  new_fit(
    c(if (effects > 0) "gpubayes_glmer", "gpubayes_glm"), run,
    describe_regression(design, family, prior), variables$names,
    c(fields, design[c("formula", "coding", "data", "dropped", "y", "trials", "weights", "offset")])
  )
}

# Under a flat prior, separated data leave a coefficient no posterior, and its chains wander off.
# Behind a link, a change of 1e8 for a typical value of its column is beyond any real effect, even
# between the most nearly collinear columns that are kept.
check_runaways <- function(draws, sizes) {
  reach <- vapply(seq_along(sizes), function(j) max(abs(draws[, , j])), numeric(1)) * sizes
  is_loose <- is.na(reach) | reach > 1e8
  if (any(is_loose)) {
    fail(
      "The draws of ", enumerate(dimnames(draws)[[3]][is_loose], "`"), " grow without bound. With ",
      "a flat prior there is no posterior if the predictors separate the responses.\n",
      "Use the default priors, or prior_normal()."
    )
  }
}

# The `names` of the variables, in the order of src/mcmc/glm/sampler.h, and the `places` of some.
regression_variables <- function(design, family, horseshoe) {
  aux <- regression_families[[family]]$aux
  names <- c(colnames(design$x), aux)
  places <- list(aux = if (!is.null(aux)) length(names), groups = list())
  if (!is.null(horseshoe)) {
    names <- c(names, "global_scale", if (is.finite(horseshoe$slab_df)) "slab_scale")
  }
  for (name in names(design$groups)) {
    columns <- colnames(design$groups[[name]]$z)
    block <- rep(seq_along(design$groups[[name]]$blocks), design$groups[[name]]$blocks)
    pairs <- which(outer(block, block, `==`) & upper.tri(diag(length(block))), arr.ind = TRUE)
    places$groups[[name]] <- list(
      sd = length(names) + seq_along(columns),
      cor = length(names) + length(columns) + seq_len(nrow(pairs))
    )
    names <- c(
      names, sprintf("sd[%s,%s]", name, columns),
      sprintf("cor[%s,%s,%s]", name, columns[pairs[, 1]], columns[pairs[, 2]])
    )
  }
  if (length(names) == 0) fail("The model has no parameters.\nAdd an intercept or a predictor.")
  # A predictor may be called sigma, and then it is the predictor that gets the suffix.
  list(names = rev(make.unique(rev(names))), places = places)
}

fitted_groups <- function(groups, run) {
  Map(function(group, g) {
    labels <- list(group$levels, colnames(group$z))
    moment <- function(name) {
      matrix(run$averages[[paste0(name, g)]], length(group$levels), dimnames = labels)
    }
    list(
      levels = group$levels, columns = labels[[2]], blocks = group$blocks,
      counts = tabulate(group$level, length(group$levels)), mean = moment("mean"), sd = moment("sd")
    )
  }, groups, seq_along(groups))
}

kept_effects <- function(groups, run, plan) {
  iterations <- ceiling(seq_len(plan$detailed) * as.double(plan$draws) / plan$detailed)
  list(
    iteration = rep(as.integer(iterations), each = plan$chains),
    chain = rep(seq_len(plan$chains), plan$detailed),
    effects = stats::setNames(run$details, names(groups))
  )
}

describe_regression <- function(design, family, prior) {
  levels <- vapply(design$groups, function(group) length(group$levels), integer(1))
  dropped <- paste0(" (", big_number(design$dropped), " with missing values dropped)")
  sizes <- paste0("; levels: ", toString(paste(names(levels), big_number(levels))))
  c(
    paste0(
      if (length(levels) > 0) "Mixed model: " else "Regression: ",
      cli::ansi_strtrim(deparse1(design$formula), 300)
    ),
    paste("Family:", regression_families[[family]]$label),
    paste0(
      "Rows: ", big_number(length(design$y)),
      if (design$dropped > 0) dropped, if (length(levels) > 0) sizes
    ),
    "Priors:", paste(" ", format(prior))
  )
}
