# A binomial model with a coefficient for each of many small levels overstates its other slopes,
# however many levels there are (Neyman and Scott, 1948). Wide priors double the bias of maximum
# likelihood. A prior proportional to each level's information removes its leading term (Arellano
# and Bonhomme, 2009), and the default prior approximates that one by pseudo-counts.

# With fewer levels, or more of the rarer outcome in each, the bias is small beside the error.
min_biasing_levels <- 10
max_biasing_outcomes <- 100

# Returns the `variable` and each row's `level` for the fixed factor with the most levels, or NULL
# if none has enough to bias the slopes. `variables` are the fixed effects' own.
largest_factor <- function(variables) {
  counts <- vapply(variables, nlevels, integer(1))
  if (any(counts >= min_biasing_levels)) {
    at <- which.max(counts)
    list(variable = names(variables)[at], level = as.integer(variables[[at]]))
  }
}

# Returns NULL, or the factor's `variable` and the `counts` of successes, and of as many failures,
# that the prior adds to each row. `design` and `moments` have only the useful columns.
level_pseudo_counts <- function(design, moments, family) {
  factor <- design$largest_factor
  if (is.null(family$pseudo_count) || is.null(factor)) {
    return(NULL)
  }
  trials <- weighted_trials(design)
  outcomes <- whole_level_sums(trials * cbind(design$y, 1 - design$y), factor$level)
  # A level with only one outcome says nothing about the slopes, and gets no pseudo-counts.
  is_mixed <- (outcomes[, 1] > 0 & outcomes[, 2] > 0)[factor$level] & trials > 0
  if (whole_all(!is_mixed) || min(colSums(outcomes)) >= max_biasing_outcomes * nrow(outcomes)) {
    return(NULL)
  }
  dense <- dense_columns(design)
  x <- design$x - along_rows(unname(moments$centre[dense]), design$x)
  within <- split_by_level(x, factor$level)$within
  varies <- column_mean_squares(within) > redundancy_tolerance * moments$size[dense]^2
  # Contrasts or interactions may leave the levels with few coefficients of their own.
  if (!identical(design$factor$variable, factor$variable) && 2 * sum(!varies) <= nrow(outcomes)) {
    return(NULL)
  }
  intercepts <- Filter(function(group) whole_all(group$z[, 1] == 1), design$groups)
  rows <- list(
    x = within[is_mixed, varies, drop = FALSE], y = design$y[is_mixed], trials = trials[is_mixed],
    offset = design$offset[is_mixed] %||% 0, level = factor$level[is_mixed],
    groups = lapply(intercepts, function(group) {
      add_up <- if (is_split(group)) level_sums else whole_level_sums
      list(level = group$level[is_mixed], add_up = add_up)
    })
  )
  shares <- information_shares(rows, stats::binomial(family$link_name))
  counts <- replace(double(length(trials)), is_mixed, family$pseudo_count * shares)
  list(variable = factor$variable, counts = counts)
}

# Returns each row's share of its level's Fisher information. They are taken at Firth's (1993)
# estimate with those shares as the leverages, which is always finite. The intercepts of the
# `groups` are backfitted, under a standard normal prior. `family` is R's own object.
information_shares <- function(rows, family) {
  scoring_steps <- 12
  eta <- double(length(rows$y))
  effects <- matrix(0, length(eta), length(rows$groups))
  for (step in seq_len(scoring_steps)) {
    # A rank may have none of the rows, and R's own links refuse that.
    mean <- family$linkinv(c(0, eta))[-1]
    slope <- family$mu.eta(c(0, eta))[-1]
    information <- slope^2 / family$variance(mean)
    totals <- whole_level_sums(rows$trials * information, rows$level)
    shares <- rows$trials * information / totals[rows$level]
    trials <- rows$trials + shares
    weights <- trials * information
    target <- eta + ((rows$trials * rows$y + shares / 2) / trials - mean) / slope
    left <- within_residuals(rows$x, target - rows$offset - rowSums(effects), rows$level, weights)
    for (g in seq_along(rows$groups)) {
      left <- left + effects[, g]
      group <- rows$groups[[g]]
      sums <- group$add_up(cbind(weights * left, weights), group$level)
      effects[, g] <- (sums[, 1] / (sums[, 2] + 1))[group$level]
      left <- left - effects[, g]
    }
    eta <- target - left
  }
  shares
}

# Returns the residuals of weighted least squares on the levels and the columns of `x`.
within_residuals <- function(x, target, level, weights) {
  residuals <- c(split_by_level(cbind(target), level, weights)$within)
  if (ncol(x) == 0) {
    return(residuals)
  }
  x <- split_by_level(x, level, weights)$within
  gram <- whole_gram(x, double(ncol(x)), weights)
  residuals - c(x %*% (invert_gram(gram) %*% sum_over_ranks(crossprod(x, weights * residuals))))
}

# Returns a binomial model with `counts` more successes, and as many more failures, in each row.
add_pseudo_counts <- function(model, counts) {
  weights <- model$weights %||% 1
  model$weights <- weights + 2 * counts
  model$y <- ifelse(counts > 0, (weights * model$y + counts) / model$weights, model$y)
  model
}
