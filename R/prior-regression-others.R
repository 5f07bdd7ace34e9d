# This file completes the priors of a regression's other predictors, its smooths and its degrees of
# freedom.

# Returns a list with those of these fields that the model needs:
#   others    for each role, its `coefficients` as in the mean's, its `label` and its `intercept`
#   smooths   a table with a row for each block's SD, in the order of the predictors
#   nu        the prior of the degrees of freedom
# `unit` is that of the mean's predictor, and autoscaling multiplies by `response_unit`.
complete_other_priors <- function(priors, family, design, view, unit, response_unit) {
  roles <- names(Filter(function(other) ncol(other$x) > 0, design$others))
  warn_of_unused_prior(priors, "prior_zi", "zi" %in% roles, "`zi`")
  warn_of_unused_prior(priors, "prior_dispersion", "dispersion" %in% roles, "`dispersion`")
  blocks <- vapply(design$predictors$role, function(role) length(part_for(design, role)$sizes), 1)
  warn_of_unused_prior(priors, "prior_smooth", sum(blocks) > 0, "smooth")
  found <- list()
  for (role in roles) {
    shape <- other_default_shape(role, family, view, unit)
    label <- if (role == "zi") "zi" else paste("log", family$aux)
    found$others[[role]] <- other_prior(priors, role, design$others[[role]], shape, label)
  }
  if (sum(blocks) > 0) {
    is_mean <- rep(design$predictors$role == "mean", blocks)
    prior <- priors$prior_smooth %||% default_prior(3, 0, weak_prior_width)
    found$smooths <- coefficient_prior(prior, "prior_smooth", seq_along(is_mean), 1, 1)
    factor <- if (is.null(priors$prior_smooth)) unit else if (prior$autoscale) response_unit else 1
    found$smooths$scale <- found$smooths$scale * ifelse(is_mean, factor, 1)
  }
  if (!is.null(family$df)) {
    # One fiftieth of this prior is below 1, and a third above 100. Near the normal, the standard
    # error of 1 / nu is about 1 / sqrt(rows).
    prior <- new_prior(
      "inverse_root", scale = 1 / 4, taper = 100 * sqrt(whole_sum(weighted_trials(design)))
    )
    found$nu <- aux_prior(prior, family, 1)
  }
  found
}

# Returns the `df` of a predictor's default priors, the `level` and `scale` of its intercept, and
# the `width` of its slopes.
#
# The likelihood levels off as zeros become rare or certain, and as counts near the Poisson. A heavy
# tail would put much of the posterior on that plateau. The intercept's prior for zeros is close to
# the logistic, which makes their probability uniform.
other_default_shape <- function(role, family, view, unit) {
  if (role == "zi") {
    list(df = 7, level = 0, scale = 1.6, width = 1)
  } else if (family$levels_off) {
    list(df = 7, level = 0, scale = weak_prior_width, width = 1)
  } else {
    size <- typical_dispersion(family, view, unit)
    list(df = 3, level = log(size), scale = weak_prior_width, width = 1)
  }
}

other_prior <- function(priors, role, other, shape, label) {
  argument <- paste0("prior_", role)
  names <- colnames(other$x)
  is_slope <- seq_along(names) > other$intercept
  given <- priors[[argument]]
  if (!is.null(given)) {
    spreads <- ifelse(is_slope, other$moments$spread, 1)
    table <- coefficient_prior(given, argument, names, 1, spreads)
  } else {
    geometry <- column_geometry(other, other$moments, other$columns)
    level <- shape$level - whole_mean(other$offset %||% 0)
    scales <- ifelse(is_slope, shape$width / geometry$spreads, shape$scale)
    prior <- default_prior(shape$df, level * geometry$ones, unname(scales))
    table <- coefficient_prior(prior, argument, names, 1, 1)
  }
  list(coefficients = table[other$columns, ], label = label, intercept = other$intercept)
}

# Returns lines of text for a completed regression prior.
format_other_priors <- function(x) {
  describe_rows <- function(label, table) {
    if (NROW(table) == 0) {
      return(NULL)
    }
    prior <- if (table$kind[1] == "exponential") {
      new_prior("exponential", rate = 1 / table$scale)
    } else {
      default_prior(table$df[1], table$location, table$scale)
    }
    paste0(label, ": ", format(prior))
  }
  others <- lapply(x[["others"]], function(other) {
    is_slope <- seq_len(nrow(other$coefficients)) > other$intercept
    centred <- if (any(is_slope)) " (predictors centred)"
    c(
      describe_rows(paste0("Intercept of ", other$label, centred), other$coefficients[!is_slope, ]),
      describe_rows(paste("Slopes of", other$label), other$coefficients[is_slope, ])
    )
  })
  nu <- if (!is.null(x[["nu"]])) {
    paste("nu:", format_scaled_prior(new_prior("inverse_root", scale = x$nu$scale)))
  }
  c(nu, unlist(others, use.names = FALSE), describe_rows("Smooths' SDs", x[["smooths"]]))
}
