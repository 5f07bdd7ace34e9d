# Finds the start of a real response whose rows differ widely in precision, by iteratively
# reweighted least squares. Under a Student t, outliers among the predictors give the posterior a
# second mode near plain least squares, which chains that start there never leave. Under a formula
# for the dispersion, chains that start far apart have no mass matrix in common.

# Returns whether the model is such a one, with rows enough for least squares.
needs_reweighting <- function(view) {
  columns <- ncol(view$x) + NCOL(view$others$dispersion$x)
  is_uneven <- !is.null(view$family$df) || isTRUE(ncol(view$others$dispersion$x) > 0)
  view$family$additive && is_uneven && is_uncensored(view) &&
    2 * columns < whole_sum(weighted_trials(view) > 0)
}

# Returns the `coefficients` of the centred columns and the `noise`, with those of the `dispersion`
# and the `df` where the model has them.
reweighted_start <- function(view, centre) {
  # More rows would take longer, and a start needs no more precision.
  max_rows <- 5000 + 20 * ncol(view$x)
  rows <- which(weighted_trials(view) > 0)
  rows <- rows[own_thin_rows(length(rows), max_rows)]
  sampled <- function(x) stack_rows(take_rows(x, rows))
  centred <- function(x, centre) sweep(sampled(x), 2, centre)
  other <- view$others$dispersion
  data <- list(
    x = centred(view$x, centre), y = sampled(view$y - (view$offset %||% 0)),
    weights = sampled(weighted_trials(view)), is_robust = !is.null(view$family$df),
    z = if (!is.null(other)) centred(other$x, other$moments$centre),
    log_scale = sampled(other$offset) %||% 0
  )
  firsts <- list(1)
  if (data$is_robust) firsts[[2]] <- 1 / (1 + outlyingness(cbind(data$x, data$y)))^2
  fits <- lapply(firsts, iterate_weights, data)
  fits[[which.max(vapply(fits, `[[`, 1, "log_lik"))]]
}

# Returns each row's largest squared distance from a column's median, in median deviations. A column
# that is mostly one value, as an indicator is, does not count.
outlyingness <- function(x) {
  squares <- lapply(seq_len(ncol(x)), function(j) {
    spread <- stats::mad(x[, j])
    if (spread > 0) ((x[, j] - stats::median(x[, j])) / spread)^2 else 0
  })
  rep_len(Reduce(pmax, squares), nrow(x))
}

# `first` has the rows' relative weights in the first step.
iterate_weights <- function(first, data) {
  steps <- 20
  # This is the mean of log(abs(z)) for a standard normal z.
  mean_log_size <- -0.635
  solve <- function(x, y, weights) {
    found <- if (ncol(x) > 0) stats::lm.wfit(x, y, weights, tol = 1e-12)$coefficients
    as.double(replace(found, is.na(found), 0))
  }
  weights <- data$weights * first
  scale <- dispersion <- NULL
  for (step in seq_len(steps)) {
    coefficients <- solve(data$x, data$y, weights)
    residuals <- data$y - c(data$x %*% coefficients)
    if (is.null(data$z)) {
      scale <- rep(robust_spread(residuals), length(residuals))
    } else {
      # The floor keeps a row that is fitted exactly from gaining ever more weight.
      sizes <- pmax(abs(residuals), (scale %||% robust_spread(residuals)) / 20)
      dispersion <- solve(data$z, log(sizes) - mean_log_size - data$log_scale, data$weights)
      scale <- exp(c(data$z %*% dispersion) + data$log_scale)
    }
    weights <- data$weights / (scale^2 + data$is_robust * residuals^2 / 3)
  }
  dfs <- c(1, 3, 10)
  log_liks <- vapply(dfs, function(df) {
    sum(data$weights * (stats::dt(residuals / scale, df, log = TRUE) - log(scale)))
  }, 1)
  list(
    coefficients = coefficients, noise = 1 / sqrt(mean(scale^-2)), dispersion = dispersion,
    df = dfs[which.max(log_liks)], log_lik = max(log_liks, -Inf, na.rm = TRUE)
  )
}
