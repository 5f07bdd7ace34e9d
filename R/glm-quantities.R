# Says what a prediction of a regression is of.

prediction_types <- c("response", "link", "conditional", "zi", "dispersion")

# Returns a list with the `roles` of the predictors that a `type` of prediction needs, the function
# `value(at)` that computes it, and its `categories` if that gives a list with a matrix for each.
# With `linked`, the zeros and the dispersion are on the scale of their predictors.
regression_quantity <- function(fit, type, linked = FALSE) {
  family <- regression_families[[fit$family]]
  base <- if (is.null(family$base)) family else regression_families[[family$base]]
  for_mean <- c("mean", if (family$mean_uses_aux) "dispersion")
  labels <- fit_categories(fit)
  if (type == "zi" && is.null(family$zeros)) fail("The ", family$name, " family has no `zi`.")
  if (type == "dispersion" && is.null(family$aux)) {
    fail("The ", family$name, " family has no dispersion.")
  }
  switch(type,
    response = list(roles = c(for_mean, "zi"), value = family$expected, categories = labels),
    conditional = list(roles = for_mean, value = base$expected, categories = labels),
    link = list(
      roles = "mean", value = function(at) at$eta,
      categories = if (identical(family$categories, "unordered")) labels[-1]
    ),
    zi = list(roles = "zi", value = function(at) if (linked) at$zero else stats::plogis(at$zero)),
    dispersion = list(roles = "dispersion", value = function(at) {
      shaped_like(if (linked) log(at$aux) else at$aux, at$eta)
    })
  )
}

# Returns the type of prediction that brms's `dpar` names, or the response if it is NULL. Unless it
# is `transformed`, a mean is its linear predictor.
dpar_type <- function(fit, dpar, transformed) {
  types <- c(mu = "conditional", zi = "zi", hu = "zi", dispersion = "dispersion")
  aux <- regression_families[[fit$family]]$aux
  if (!is.null(aux)) types[c(aux, if (aux == "reciprocal_dispersion") "shape")] <- "dispersion"
  type <- if (is.null(dpar)) "response" else types[[check_option(dpar, "dpar", names(types))]]
  if (!transformed && type %in% c("response", "conditional")) "link" else type
}

# Returns the labels of an ordinal or categorical response, or NULL.
fit_categories <- function(fit) {
  if (fit$coding$response$form == "category") fit$coding$response$labels
}

# Returns categories, given by their numbers, as the numbers that the user wrote if there were any.
category_values <- function(fit, y) {
  values <- fit$coding$response[["values"]]
  if (!is.null(values)) y[] <- values[y]
  y
}

# Returns predict()'s table for a quantity with categories, which has a row for each row and
# category.
category_predictions <- function(fit, reader, draws, terms, quantity, probs, scored, is_fitted) {
  count <- length(quantity$categories)
  estimates <- prediction_space(reader$count * count, length(draws$rows), probs, TRUE)
  found <- join_chunks(map_linear(fit, reader, draws, terms, function(at, chunk) {
    values <- do.call(cbind, quantity$value(at))
    cells <- c(outer((chunk$rows - 1) * count, seq_len(count), `+`))
    estimates[cells, ] <<- prediction_summary(values, probs)
    if (scored) score_rows(fit, at, chunk)
  }))
  keys <- list(
    row = rep(row_labels(reader), each = count),
    category = as_factor(rep(seq_len(count), reader$count), quantity$categories)
  )
  observed <- scores <- NULL
  if (scored) {
    observed <- as.double(rep(found$observed, each = count) == as.integer(keys$category))
    means <- matrix(estimates[, "mean"], ncol = count, byrow = TRUE)
    hits <- max.col(means, "first") == found$observed
    scores <- score_table(
      cbind(hit_rate = hits, log_score = found$log_score), found$known, c("groups", "rows")
    )
    if (length(fit$groups) == 0) scores$groups <- NULL
  }
  kind <- if (count == length(fit_categories(fit))) "events" else "links"
  new_predictions(keys, estimates, kind, observed, scores, is_fitted)
}
