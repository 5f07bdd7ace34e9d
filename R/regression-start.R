# Finds where a regression's chains start.

# Returns the starting `coefficients` of all the mean's columns; the `noise`, which is the size of
# what they leave of its predictor; and what least_squares_start() adds. `model` is from
# regression_model(), and `view` from least_squares_view().
mean_start <- function(model, view, moments) {
  family <- view$family
  if (!is.null(family$categories)) {
    level <- typical_predictor(family, view)
    return(list(coefficients = level * (seq_along(moments$size) == 1 & view$intercept), noise = 1))
  }
  if (needs_reweighting(view)) {
    return(reweighted_start(view, model$centre))
  }
  simple <- c(model[c("x", "centre", "offset")], list(
    y = view$y, weights = sampler_weights(view, "weights"), entry = family,
    has_sigma = is.null(view[["se"]]) && whole_all(exact_rows(view), view$is_used)
  ))
  if (has_plain_response(model)) simple[c("y", "weights")] <- model[c("y", "weights")]
  simple$total <- whole_sum(simple$weights %||% length(view$y))
  # A flat start is inside a link's range, and safe from outliers.
  if (family$sign != 0) {
    simple$y[] <- whole_sum(simple$y * weighted_trials(view)) / whole_sum(weighted_trials(view))
  }
  if (!is.null(family$df)) {
    simple[c("y", "has_sigma")] <- list(0 * view$y + stats::median(median_sample(view$y)), FALSE)
  }
  start <- if (is.null(view$factor)) {
    least_squares_start(simple, moments$gram, view$intercept)
  } else {
    coded_start(simple, view, moments$centre)
  }
  if (!is.null(family$df)) start$noise <- robust_spread(median_sample(view$y))
  if (!family$additive) start$noise <- view$least_unit
  if (!is.null(view[["se"]])) start$noise <- max(whole_sd(view$y), view$se, na.rm = TRUE)
  start
}

robust_spread <- function(y) {
  spreads <- c(stats::mad(y), stats::sd(y), 1)
  spreads[which(spreads > 0)[1]]
}

# Returns the unit of the mean's predictor, by which the chains' starts are spread. In a link's
# range it is small enough to keep them there.
start_unit <- function(model, start, family) {
  if (family$sign == 0) {
    return(start$noise)
  }
  x <- model$x - along_rows(model$centre, model$x)
  margin <- family$sign * (c(x %*% start$coefficients) + (model$offset %||% 0))
  if (whole_min(margin) <= 0) {
    fail(
      "The ", family$link_name, " link needs a linear predictor ",
      if (family$sign > 0) "above" else "below",
      " 0 in every row, and no such start was found.\n",
      "Add an intercept, check the offset, or use another link."
    )
  }
  reach <- c(abs(x) %*% (1 / model$spread)) / sqrt(max(ncol(x), 1))
  min(whole_min(margin / reach), start$noise)
}

# Returns the logs of the auxiliary parameters. The first is ignored if there is none.
aux_start <- function(family, view, start) {
  if (identical(family$categories, "ordered")) {
    return(c(log(diff(marginal_thresholds(family, view))), if (whole_max(view$y) == 2) 0))
  }
  # These degrees of freedom discount outliers from the start.
  c(if (!is.null(family$df)) log(start[["df"]] %||% 3), log_dispersion_start(family, view, start))
}

log_dispersion_start <- function(family, view, start) {
  log(typical_dispersion(family, view, start$noise))
}

# Returns the coefficients that make another predictor nearly constant at a likely `level`.
other_start <- function(other, level) {
  ones <- column_geometry(other, other$moments, seq_len(ncol(other$x)))$ones
  ones * (level - whole_mean(other$offset %||% 0))
}

# Half of the zeros of counts are taken to be certain.
zero_start <- function(family, design) {
  share <- (whole_sum(design$y == 0) + 1 / 2) / (whole_rows(design$y) + 1)
  stats::qlogis(if (family$zeros == "hurdle") share else share / 2)
}

# Behind a link, the response first moves halfway to a mean that lies inside the family's range.
linked_response <- function(model) {
  family <- model$entry
  y <- model$y
  if (family$additive) {
    return(y)
  }
  top <- whole_max(y)
  total <- whole_sum((model$weights %||% 1) * y) + min(top, 1) / 2 + (top == 0)
  family$link((y + total / (model$total + 2)) / 2)
}

# An exact fit leaves residuals of about 1e-16 of the response's spread. Those under 1e-13 of it,
# whose squares are this share, count as rounding.
exact_fit_tolerance <- 1e-26

# Regresses the linked response on the columns, or on the intercept alone if the rows are too few.
# `cholesky` is the Cholesky factor of the cross product, and `squares` the residuals' sum of
# squares.
least_squares_start <- function(model, gram, intercept) {
  family <- model$entry
  weights <- model$weights %||% 1
  total <- model$total
  target <- linked_response(model)
  residuals <- target - (model$offset %||% 0)
  coefficients <- double(ncol(model$x))
  if (intercept) {
    coefficients[1] <- whole_sum(weights * residuals) / total
    residuals <- residuals - coefficients[1]
  }
  baseline <- whole_sum(weights * residuals^2)
  cholesky <- if (length(coefficients) > 0 && 2 * length(coefficients) < whole_rows(target)) {
    if (!is.null(model$weights)) gram <- whole_gram(model$x, model$centre, weights)
    try_cholesky(gram)
  }
  if (!is.null(cholesky) && min(diag(cholesky)^2 / diag(gram)) < redundancy_tolerance) {
    cholesky <- NULL
  }
  # A second step recovers the digits that the normal equations lose.
  for (step in seq_len(if (is.null(cholesky)) 0 else 1 + family$additive)) {
    weighted <- as.double(weights * residuals)
    gradient <- .Call(C_column_products, model$x, weighted) - model$centre * sum(weighted)
    gradient <- sum_over_ranks(gradient)
    change <- c(backsolve(cholesky, backsolve(cholesky, gradient, transpose = TRUE)))
    coefficients <- coefficients + change
    # Behind a link, the residuals are of no use.
    if (!family$additive) break
    residuals <- residuals - (c(model$x %*% change) - sum(model$centre * change))
  }
  squares <- whole_sum(weights * residuals^2)
  noise <- start_noise(model, squares, baseline)
  list(coefficients = coefficients, cholesky = cholesky, squares = squares, noise = noise)
}

# This is the same for a design with a coded factor.
coded_start <- function(model, design, centre) {
  weights <- model$weights %||% rep(1, length(model$y))
  target <- linked_response(model) - (model$offset %||% 0)
  fit <- coded_least_squares(design, centre, model$weights)$fit(target)
  baseline <- sum(weights * (target - stats::weighted.mean(target, weights))^2)
  noise <- start_noise(model, sum(weights * fit$residuals^2), baseline)
  list(coefficients = fit$coefficients, noise = noise)
}

# Returns the residual SD, from the residuals' sum of `squares` and that of the `baseline` model.
start_noise <- function(model, squares, baseline) {
  family <- model$entry
  is_exact <- whole_rows(model$y) > 1 && squares <= exact_fit_tolerance * baseline
  if (family$additive && model$has_sigma && is_exact) {
    fail(
      "The formula fits the response exactly, so `", family$aux, "` has no posterior.\n",
      "Check that the response varies and is not among the predictors."
    )
  }
  noise <- sqrt(squares / model$total)
  noise + (noise == 0)
}
