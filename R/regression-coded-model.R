# Adds a coded factor to the list that src/glue/glm.cpp reads.

# `model` is regression_model()'s so far, with `groups`. `start` and the table of `priors` are for
# all the columns. src/models/regression/model.h describes the fields.
coded_factor_model <- function(model, design, priors, start) {
  factor <- design$factor
  is_fitted <- !is.na(factor$columns)
  by_level <- function(values, otherwise) ifelse(is_fitted, values[factor$columns], otherwise)
  flat <- c(kind = "flat", prior_fields(prior_flat()))
  priors <- Map(by_level, priors, flat[names(priors)])
  separated <- separated_levels(model, design)
  if (any(separated) && "flat" %in% priors$kind[is_fitted]) {
    fail(
      "In ", counted(sum(separated), "level"), " of `", factor$variable, "` the response is ",
      "always at the same end of its range, so with a flat prior the data do not bound the ",
      "coefficients.\nUse the default priors, or prior_normal()."
    )
  }
  c(
    list(
      level = factor$level, fitted = which(is_fitted) - 1L,
      position = sum(factor$dense == seq_along(factor$dense)), dense = factor$dense,
      priors = priors, shares = level_shares(factor), start = by_level(unname(start), 0),
      separated = as.integer(separated & is_fitted)
    ),
    nested_effects(model$groups, factor$level)
  )
}

# Returns whether each level's rows bound its predictor on one side only: they are all the least
# count, all failures or all successes, or all censored on the same side.
separated_levels <- function(model, design) {
  family <- family_of(model)
  if (!is.null(design[["lower"]])) {
    outcomes <- cbind(is.finite(model$y), is.finite(model$extra))
  } else if (family$discrete) {
    least <- startsWith(family$functor, "truncated")
    outcomes <- cbind(model$y - least, if (is.null(design$trials)) 1 else 1 - model$y)
  } else {
    return(logical(length(design$factor$columns)))
  }
  totals <- rowsum((model$weights %||% 1) * outcomes, design$factor$level)
  unname(xor(totals[, 1] == 0, totals[, 2] == 0))
}

# Below this share of the rows, nested effects slow the levels too little to repay moving them.
min_nested_share <- 0.2

# A group that lies within one level can offset a change in that level's coefficient. Its multiplier
# is minus the least-squares coefficient of a constant on its first column. This picks the grouping
# factor that offsets most, and of equals the coarsest.
nested_effects <- function(groups, level) {
  best <- list(nested = -1L, parents = integer(), multipliers = double(), z = rep(1, length(level)))
  most <- min_nested_share
  for (g in seq_along(groups)) {
    group <- groups[[g]]
    z <- group$z[, 1]
    parents <- last_by_level(level, group$level)
    sums <- unname(rowsum(cbind(z, z^2, level != parents[group$level]), group$level))
    multipliers <- ifelse(sums[, 2] > 0 & sums[, 3] == 0, -sums[, 1] / sums[, 2], 0)
    column <- multipliers[group$level] * z
    if (mean(column^2) >= most) {
      most <- mean(column^2)
      best <- list(
        nested = g - 1L, parents = parents, multipliers = multipliers, z = cbind(1, unname(column))
      )
    }
  }
  best
}
