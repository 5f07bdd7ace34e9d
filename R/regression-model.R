# Turns a regression's design and prior into the list that src/glue/glm.cpp reads.

# `design`, `moments` and `prior$coefficients` have only the useful columns.
regression_model <- function(design, moments, prior, family) {
  weights <- if (is.null(design$trials)) design$weights else design$trials * (design$weights %||% 1)
  dense <- dense_columns(design)
  model <- list(
    x = design$x, centre = moments$centre[dense], spread = moments$size[dense],
    y = as.double(design$y),
    weights = if (!is.null(weights)) as.double(weights), offset = design$offset, family = family,
    coefficient_priors = prior$coefficients,
    aux_prior = prior$aux %||% list(kind = "flat", location = 0, scale = 1, df = Inf),
    horseshoe = as.double(prior$horseshoe %||% double(4))
  )
  if (!is.null(prior$pseudo_counts)) model <- add_pseudo_counts(model, prior$pseudo_counts$counts)
  model$marginal_t <- prior[["marginal_t"]]
  model <- c(model, tally_response(model))
  start <- if (is.null(design$factor)) {
    least_squares_start(model, moments$gram, design$intercept)
  } else {
    coded_start(model, design, moments$centre)
  }
  noise <- if (family_of(model)$additive) start$noise else 1
  model$start <- c(start$coefficients[dense], log(noise))
  owners <- rep(seq_along(design$groups), lengths(lapply(design$groups, `[[`, "blocks")))
  model$groups <- lapply(seq_along(design$groups), function(g) {
    group <- design$groups[[g]]
    basis <- prior[["bases"]][[g]]
    z <- if (is.null(basis)) group$z else group$z %*% basis
    size <- sqrt(column_mean_squares(z))
    result <- list(
      count = length(group$levels), level = group$level, z = group$z, basis = basis,
      orthogonal_z = if (!is.null(basis)) z, blocks = group$blocks,
      prior = as.matrix(prior$covariance[owners == g, ]),
      start_sd = noise / 2 / ifelse(size > 0, size, 1)
    )
    result$sd_priors <- prior[["group_sds"]][[g]]
    result
  })
  is_reducible <- family_of(model)$quadratic && length(owners) == 0
  if (!is.null(design$factor)) {
    model$factor <- coded_factor_model(model, design, prior$coefficients, start$coefficients)
    model$coefficient_priors <- prior$coefficients[dense, ]
    if (is_reducible) model <- reduce_coded_rows(model)
  } else if (is_reducible && !is.null(start$cholesky)) {
    model <- reduce_rows(model, start)
  }
  model
}

# Returns the weight of each distinct response. Only a `tallied` family tells them apart.
tally_response <- function(model) {
  if (!family_of(model)$tallied) {
    return(list(tally_values = 1, tally_weights = sum(model$weights %||% length(model$y))))
  }
  values <- unique(model$y)
  totals <- rowsum(model$weights %||% rep(1, length(model$y)), match(model$y, values))
  list(tally_values = values, tally_weights = c(totals))
}

# Behind a link, the response first moves halfway to a mean that lies inside the family's range.
linked_response <- function(model) {
  family <- family_of(model)
  y <- model$y
  if (family$additive) {
    return(y)
  }
  total <- sum((model$weights %||% 1) * y) + min(max(y), 1) / 2 + (max(y) == 0)
  family$link((y + total / (sum(model$tally_weights) + 2)) / 2)
}

# An exact fit leaves residuals of about 1e-16 of the response's spread. Those under 1e-13 of it,
# whose squares are this share, count as rounding.
exact_fit_tolerance <- 1e-26

# Regresses the linked response on the columns, or on the intercept alone if the rows are too few.
# `cholesky` is the Cholesky factor of the cross product, and `squares` the residuals' sum of
# squares.
least_squares_start <- function(model, gram, intercept) {
  family <- family_of(model)
  weights <- model$weights %||% 1
  total <- sum(model$tally_weights)
  target <- linked_response(model)
  residuals <- target - (model$offset %||% 0)
  coefficients <- double(ncol(model$x))
  if (intercept) {
    coefficients[1] <- sum(weights * residuals) / total
    residuals <- residuals - coefficients[1]
  }
  baseline <- sum(weights * residuals^2)
  cholesky <- if (length(coefficients) > 0 && 2 * length(coefficients) < length(target)) {
    if (!is.null(model$weights)) gram <- .Call(C_centred_gram, model$x, model$centre, weights)
    try_cholesky(gram)
  }
  if (!is.null(cholesky) && min(diag(cholesky)^2 / diag(gram)) < redundancy_tolerance) {
    cholesky <- NULL
  }
  # A second step recovers the digits that the normal equations lose.
  for (step in seq_len(if (is.null(cholesky)) 0 else 1 + family$quadratic)) {
    weighted <- as.double(weights * residuals)
    gradient <- .Call(C_column_products, model$x, weighted) - model$centre * sum(weighted)
    change <- c(backsolve(cholesky, backsolve(cholesky, gradient, transpose = TRUE)))
    coefficients <- coefficients + change
    # Behind a link, the residuals are of no use.
    if (!family$additive) break
    residuals <- residuals - (c(model$x %*% change) - sum(model$centre * change))
  }
  squares <- sum(weights * residuals^2)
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
  family <- family_of(model)
  if (family$additive && length(model$y) > 1 && squares <= exact_fit_tolerance * baseline) {
    fail(
      "The formula fits the response exactly, so `", family$aux, "` has no posterior.\n",
      "Check that the response varies and is not among the predictors."
    )
  }
  noise <- sqrt(squares / sum(model$tally_weights))
  noise + (noise == 0)
}

# A quadratic log likelihood depends on the rows only through these few.
reduce_rows <- function(model, start) {
  model$x <- rbind(start$cholesky, 0)
  model$y <- c(start$cholesky %*% start$coefficients, sqrt(start$squares))
  model$centre <- 0 * model$centre
  model[c("weights", "offset")] <- list(NULL)
  model
}
