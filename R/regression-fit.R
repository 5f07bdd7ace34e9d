# Samples a regression, with or without groups, and makes its fit.

# `priors` is the user's four arguments, as a list.
fit_regression <- function(design, call, family, priors, keep, plan) {
  moments <- design_moments(design$x, design$intercept)
  priors <- check_regression_priors(priors)
  kind <- slopes_kind(if (ncol(design$x) > design$intercept) priors[["prior"]])
  columns <- with_released_reading(useful_columns(design$x, moments, kind), is_released(plan))
  aliases <- column_aliases(moments, columns)
  prior <- complete_regression_prior(priors, family, design, moments, columns, is_released(plan))
  if (prior$kind == "flat") {
    with_released_reading(refuse_unweighted_columns(design, columns), is_released(plan))
  }
  if (length(columns) < ncol(design$x)) {
    design$x <- design$x[, columns, drop = FALSE]
    moments <- keep_columns(moments, columns)
    prior$coefficients <- prior$coefficients[columns, ]
  }
  if (!"horseshoe" %in% prior$coefficients$kind) prior["horseshoe"] <- list(NULL)
  variables <- regression_variables(design, family, prior$horseshoe)
  fields <- list(
    fixed = as.character(colnames(design$x)), columns = columns, places = variables$places,
    family = family, call = call, prior = prior, groups = lapply(design$groups, describe_group),
    aliases = aliases
  )
  kept <- c("formula", "coding", "data", "dropped", "y", "trials", "weights", "offset")
  fit <- new_fit(
    c(if (length(design$groups) > 0) "gpubayes_glmer", "gpubayes_glm"),
    describe_regression(design, family, prior), variables$names,
    c(fields, design[kept]), plan, list(keep = keep, centre = moments$centre)
  )
  run_sampler(regression_job(fit, regression_model(design, moments, prior, family)), plan)
}

# regression_model() again, from a fit.
fitted_regression_model <- function(fit) {
  design <- new_regression_design(fit$coding, fit$data)[c("x", "groups")]
  design <- c(design, unclass(fit)[c("y", "trials", "weights", "offset")])
  design$intercept <- fit$coding$fixed$intercept
  moments <- keep_columns(design_moments(design$x, design$intercept), fit$columns)
  if (length(fit$columns) < ncol(design$x)) design$x <- design$x[, fit$columns, drop = FALSE]
  regression_model(design, moments, fit$prior, fit$family)
}

regression_job <- function(fit, model) {
  centre <- fit$sampler$centre
  is_flat <- model$coefficient_priors$kind == "flat" & !family_of(fit)$additive
  new_job(
    fit, start_regression, model, fit$headline,
    sketch = lapply(c(list(model$x), lapply(model$groups, `[[`, "z")), sketch_columns),
    detail_size = sum(vapply(model$groups, function(g) as.double(g$count) * ncol(g$z), 1)),
    complete = function(draws, earlier) {
      check_runaways(draws[, , which(is_flat), drop = FALSE], model$spread[is_flat])
      shift <- 0
      for (j in which(centre != 0)) shift <- shift + centre[j] * draws[, , j]
      draws[, , 1] <- draws[, , 1] - shift
      draws
    },
    fill = function(fit, course) {
      fit$groups <- Map(with_effects, fit$groups, seq_along(fit$groups), list(course))
      fit["kept"] <- list(if (length(course$detailed) > 0) kept_effects(fit$groups, course))
      fit
    },
    details = function(fit) fit$kept$effects,
    check_released = function(course, path) refuse_resorted_groups(fit, model, course, path),
    identify = function() {
      groups <- lapply(model$groups, function(group) {
        group[intersect(c("count", "blocks", "prior", "start_sd", "sd_priors"), names(group))]
      })
      small <- model[setdiff(names(model), c("x", "y", "weights", "offset", "groups"))]
      list(
        data = hash_columns(fit$data), model = list(small, groups),
        labels = lapply(fit$groups, `[[`, "levels")
      )
    }
  )
}

start_regression <- function(model, plan) {
  .Call(C_start_glm, model, plan)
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
    block <- block_of(design$groups[[name]])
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

describe_group <- function(group) {
  list(
    levels = group$levels, columns = colnames(group$z), blocks = group$blocks,
    counts = tabulate(group$level, length(group$levels))
  )
}

# Adds the `mean` and `sd` of the effects of grouping factor `g`.
with_effects <- function(group, g, course) {
  own <- paste0(c("mean", "sd"), g)
  mean <- pool_average(course, own[1])
  variance <- pool_average(course, value = function(x) x[[own[2]]]^2 + (x[[own[1]]] - mean)^2)
  group[c("mean", "sd")] <- lapply(
    list(mean, sqrt(variance)), matrix, length(group$levels),
    dimnames = list(group$levels, group$columns)
  )
  group
}

kept_effects <- function(groups, course) {
  chains <- ncol(course$draws)
  list(
    iteration = rep(course$detailed, each = chains),
    chain = rep(seq_len(chains), length(course$detailed)),
    effects = stats::setNames(course$details, names(groups))
  )
}

describe_regression <- function(design, family, prior) {
  levels <- vapply(design$groups, function(group) length(group$levels), integer(1))
  dropped <- paste0(" (", big_number(design$dropped), " with missing values dropped)")
  counted <- paste(", with weights that count them as", big_number(signif(sum(design$weights), 3)))
  sizes <- paste0("; levels: ", toString(paste(names(levels), big_number(levels))))
  c(
    paste0(
      if (length(levels) > 0) "Mixed model: " else "Regression: ",
      cli::ansi_strtrim(deparse1(design$formula), 300)
    ),
    paste("Family:", regression_families[[family]]$label),
    paste0(
      "Rows: ", big_number(length(design$y)),
      if (design$dropped > 0) dropped, if (!is.null(design$weights)) counted,
      if (length(levels) > 0) sizes
    ),
    "Priors:", paste(" ", format(prior))
  )
}
