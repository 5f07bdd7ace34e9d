# The default priors and the starting values come from least squares on a simpler form of the model.

# Returns the design with the response as least squares is to see it, and with
#   family       the entry whose link suits that response
#   is_used      whether each row, or all, tells of the mean
#   is_logged    whether the response is on a log scale
#   spread       the SD of a real response
#   se           the typical size of any known standard errors
#   least_unit   the natural unit of the mean's predictor, or the least that the data leave open
least_squares_view <- function(design, family) {
  view <- c(
    design[setdiff(names(design), c("data", "coding"))],
    list(family = family, is_used = TRUE, is_logged = family$logged)
  )
  if (identical(family$zeros, "hurdle") && !family$discrete) {
    view$is_used <- design$y > 0
    view$weights <- (design$weights %||% 1) * view$is_used
    view$y[!view$is_used] <- exp(whole_mean(log(design$y[view$is_used])))
  }
  if (family$real && family$logged) {
    view$y <- log(view$y)
    view$family <- regression_families$gaussian
  }
  if (family$real) view$spread <- whole_sd(view$y)
  if (family$real && family$link_name != "identity") {
    # The link needs positive values.
    view$y <- pmax(view$y, whole_mean(abs(view$y)) / 100)
  }
  if (view$family$additive && has_known_sigma(design)) {
    view$se <- exp(whole_mean(design$others$dispersion$offset))
  }
  view$least_unit <- least_unit(view)
  view
}

has_known_sigma <- function(design) {
  identical(ncol(design$others$dispersion$x), 0L) && is.null(design$others$dispersion$basis) &&
    !"dispersion" %in% group_roles(design)
}

least_unit <- function(view) {
  family <- view$family
  if (family$sign > 0) {
    # The predictor has the response's units, or a power of them.
    weights <- weighted_trials(view)
    abs(family$link((whole_sum(weights * view$y) + family$discrete / 2) / whole_sum(weights)))
  } else if (!family$additive) {
    1
  } else if (!is_uncensored(view)) {
    # Many rows may be censored at one value, which hides the spread of the others.
    is_finite <- is.finite(view$lower) & is.finite(view$upper)
    max(whole_sd(view$y[is_finite]), view[["se"]], view$is_logged, na.rm = TRUE)
  } else {
    view[["se"]]
  }
}

# Returns a likely value of the dispersion, given the `noise` in the mean's predictor.
typical_dispersion <- function(family, view, noise) {
  if (!family$real) 1 else if (view$family$additive) noise else view$spread
}

# Returns the share of the rows below each threshold. Each category gets half a row more, so that
# none is empty.
cumulative_shares <- function(design) {
  weights <- c(whole_level_sums(weighted_trials(design), design$y)) + 1 / 2
  utils::head(cumsum(proportions(weights)), -1)
}

# Returns the thresholds of an ordinal response that has no predictors.
marginal_thresholds <- function(family, design) {
  family$link(cumulative_shares(design))
}

# The sampler's intercept stands for the threshold that divides the rows most evenly. The data then
# determine it nearly independently of the gaps.
middle_threshold <- function(design) {
  design[["anchor"]] %||% which.min(abs(cumulative_shares(design) - 0.5))
}

threshold_names <- function(design) {
  labels <- design$coding$response$labels
  paste0(utils::head(labels, -1), "|", labels[-1])
}
