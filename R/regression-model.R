# Turns a regression's design and prior into the list that src/glue/glm.cpp reads.

# `design`, `moments` and `prior$coefficients` have only the useful columns. The model's own `x`,
# `centre`, `spread`, `offset` and `coefficient_priors` are the first predictor's, and its `start`
# has that one's coefficients and then the auxiliary parameters. A checkpoint's fingerprint is made
# of these fields, so one that has more than a released model had gets them only if it needs them.
regression_model <- function(design, moments, prior, key) {
  family <- family_of(list(family = key))
  view <- least_squares_view(design, regression_families[[key]])
  code <- sampler_code(family, design)
  response <- functor_response(family, design)
  dense <- dense_columns(design)
  model <- list(
    x = design$x, centre = moments$centre[dense], spread = moments$size[dense], y = response$y,
    weights = sampler_weights(design, family$has_trials), offset = design$offset, family = key,
    coefficient_priors = prior$coefficients, aux_prior = aux_prior_table(prior, code),
    horseshoe = as.double(prior$horseshoe %||% double(4))
  )
  if (!is.null(prior$pseudo_counts)) model <- add_pseudo_counts(model, prior$pseudo_counts$counts)
  model$marginal_t <- prior[["marginal_t"]]
  model <- c(model, tally_response(model, family, design))
  if (!identical(code, plain_code(family))) model$code <- code
  if (code$plain && has_known_sigma(design)) {
    model$weights <- (model$weights %||% 1) * exp(-2 * design$others$dispersion$offset)
  }
  if (!identical(family$has_trials, "weights")) model$extra <- response$extra
  start <- mean_start(model, view, moments)
  if (!code$plain || has_known_sigma(design)) model$unit <- start_unit(model, start, family)
  model$start <- c(start$coefficients[dense], aux_start(family, view, start))
  model$groups <- group_models(design, prior, start$noise)
  if (!is.null(prior$horseshoe) && has_plain_sigma(family, design) != family$quadratic) {
    model$in_sigmas <- !family$quadratic
  }
  if (!is.null(design$factor)) {
    model$factor <- coded_factor_model(model, design, prior$coefficients, start$coefficients)
    model$coefficient_priors <- prior$coefficients[dense, ]
  }
  model <- with_basis(model, design)
  if (code$predictors > 1) model$others <- other_models(model, design, view, prior, start)
  model$smooths <- prior[["smooths"]]
  if (design$prior_only) {
    model[c("weights", "tally_weights")] <- lapply(
      model[c("y", "tally_weights")], function(x) double(length(x))
    )
  }
  is_reducible <- code$plain && family$quadratic && length(design$groups) == 0
  own_regression(
    if (is_reducible) reduce_model(model, start) else model,
    reduced = is_reducible && !is.null(start$cholesky)
  )
}

# This is family_code() of a model that has nothing but a mean.
plain_code <- function(family) {
  family_code(family, "mean", length(family$aux), TRUE)
}

has_plain_response <- function(model) {
  (model[["code"]] %||% list(plain = TRUE))$plain
}

# Known standard errors of a gaussian response become weights, which leaves it one predictor.
sampler_code <- function(family, design) {
  roles <- design$predictors$role
  is_simple <- family$plain && family$transform == "none" && is.null(design[["lower"]]) &&
    !design$prior_only
  if (is_simple && family$quadratic && length(roles) == 2 && has_known_sigma(design)) {
    return(family_code(family, "mean", 0L, TRUE))
  }
  if (is_simple && length(roles) == 1) {
    return(plain_code(family))
  }
  gaps <- if (!is.null(design[["anchor"]])) whole_max(design$y) - 2
  auxiliaries <- gaps %||% length(c(family$df, if (!"dispersion" %in% roles) family$aux))
  family_code(family, roles, auxiliaries, anchor = (design[["anchor"]] %||% 1) - 1)
}

# `trials` is a family's `has_trials`.
sampler_weights <- function(design, trials) {
  has_trials <- !is.null(design$trials) && identical(trials, "weights")
  weights <- if (has_trials) design$trials * (design$weights %||% 1) else design$weights
  if (!is.null(weights)) as.double(weights)
}

# Returns the priors of the auxiliary parameters, with a flat one if there is none.
aux_prior_table <- function(prior, code) {
  given <- Filter(Negate(is.null), prior[c("nu", "aux")])
  if (length(given) == 0) {
    return(list(kind = "flat", location = 0, scale = 1, df = Inf))
  }
  if (length(given) == 2) {
    given <- list(
      join_chunks(lapply(given, function(x) replace(x, "taper", x[["taper"]] %||% Inf)))
    )
  }
  lapply(given[[1]], rep_len, code$auxiliaries)
}

# Returns the weight of each distinct response. Only a `tallied` family tells them apart. The zeros
# of a hurdle are not the family's.
tally_response <- function(model, family, design) {
  weights <- model$weights
  if (identical(family$zeros, "hurdle")) weights <- (weights %||% 1) * (design$y != 0)
  if (!family$tallied) {
    return(list(tally_values = 1, tally_weights = whole_sum(weights %||% length(model$y))))
  }
  values <- whole_unique(model$y)
  totals <- whole_level_sums(weights %||% rep(1, length(model$y)), match(model$y, values))
  list(tally_values = values, tally_weights = c(totals))
}

# `noise` is the size of the mean's predictor.
group_models <- function(design, prior, noise) {
  owners <- rep(seq_along(design$groups), lengths(lapply(design$groups, `[[`, "blocks")))
  roles <- group_roles(design)
  lapply(seq_along(design$groups), function(g) {
    group <- design$groups[[g]]
    basis <- prior[["bases"]][[g]]
    z <- if (is.null(basis)) group$z else group$z %*% basis
    size <- sqrt(column_mean_squares(z))
    result <- list(
      count = length(group$levels), level = group$level, z = group$z, basis = basis,
      orthogonal_z = if (!is.null(basis)) z, blocks = group$blocks,
      prior = as.matrix(prior$covariance[owners == g, ]),
      start_sd = (if (roles[g] == "mean") noise else 1) / 2 / ifelse(size > 0, size, 1),
      predictor = predictor_of(group) - 1
    )
    result$all_levels <- group[["all_levels"]]
    result$sd_priors <- prior[["group_sds"]][[g]]
    result
  })
}

# Adds the basis columns of a `part` of the design to its predictor in the model. The sampler gives
# their standard normal priors the scale of their block.
with_basis <- function(predictor, part) {
  count <- sum(part$sizes)
  if (count == 0) {
    return(predictor)
  }
  standard <- data.frame(kind = rep("normal", count), location = 0, scale = 1, df = Inf)
  predictor$start <- append(predictor$start, double(count), ncol(predictor$x))
  predictor$x <- cbind(predictor$x, part$basis)
  predictor$centre <- c(predictor$centre, double(count))
  predictor$spread <- c(predictor$spread, rep(1 / sqrt(part$sizes), part$sizes))
  predictor$coefficient_priors <- rbind(predictor$coefficient_priors, standard)
  predictor$sizes <- part$sizes
  predictor
}

# Returns the predictors after the first.
other_models <- function(model, design, view, prior, start) {
  family <- regression_families[[model$family]]
  lapply(design$predictors$role[-1], function(role) {
    if (role == "mean") {
      shared <- intersect(c("x", "centre", "spread", "coefficient_priors", "sizes"), names(model))
      return(c(model[shared], list(start = double(ncol(model$x)))))
    }
    other <- design$others[[role]]
    level <- switch(role,
      zi = zero_start(family, design),
      dispersion = log_dispersion_start(family, view, start)
    )
    with_basis(part = other, list(
      x = other$x, centre = other$moments$centre, spread = other$moments$size,
      offset = other$offset,
      coefficient_priors = prior$others[[role]]$coefficients,
      start = (if (role == "dispersion") start[["dispersion"]]) %||% other_start(other, level)
    ))
  })
}

# A quadratic log likelihood depends on the rows only through a few.
reduce_model <- function(model, start) {
  if (!is.null(model$factor)) {
    return(reduce_coded_rows(model))
  }
  if (!is.null(model[["sizes"]]) && ncol(model$x) < length(model$y)) {
    rows <- cbind(model$x - along_rows(model$centre, model$x), model$y - (model$offset %||% 0))
    rows <- qr_triangle(sqrt(model$weights %||% 1) * rows)
    model[c("x", "y")] <- list(rows[, -ncol(rows), drop = FALSE], rows[, ncol(rows)])
  } else if (is.null(model[["sizes"]]) && !is.null(start$cholesky)) {
    model$x <- rbind(start$cholesky, 0)
    model$y <- c(start$cholesky %*% start$coefficients, sqrt(start$squares))
  } else {
    return(model)
  }
  model$centre <- 0 * model$centre
  model[c("weights", "offset")] <- list(NULL)
  model
}

# Returns the list that src/glue/glm.cpp reads. It shares the model's long vectors.
sampler_inputs <- function(model) {
  family <- family_of(model)
  code <- model[["code"]] %||% plain_code(family)
  is_coefficient <- seq_along(model$start) <= ncol(model$x)
  first <- replace(model, "start", list(model$start[is_coefficient]))
  predictors <- lapply(c(list(first), model[["others"]]), function(own) {
    c(own[c("x", "centre", "spread", "start")], list(
      offset = own[["offset"]], unit = own[["unit"]] %||% 1, sizes = own[["sizes"]],
      priors = own[["coefficient_priors"]]
    ))
  })
  gather <- function(field) lapply(predictors, `[[`, field)
  ends <- cumsum(vapply(gather("x"), ncol, 1L))
  block_starts <- Map(function(sizes, end) end - rev(cumsum(rev(sizes))), gather("sizes"), ends)
  no_smooths <- list(kind = character(), location = double(), scale = double(), df = double())
  # decov() ties the mean's SDs to a dispersion, as rstanarm does.
  is_tied <- !is.null(family$aux) && is.null(family$df)
  own <- list(
    code = code, predictors = predictors, extra = model[["extra"]], aux_priors = model$aux_prior,
    coefficient_priors = join_chunks(gather("priors")),
    start = c(unlist(gather("start")), model$start[!is_coefficient]),
    in_sigmas = model[["in_sigmas"]] %||% family$quadratic,
    groups = lapply(model$groups, function(group) c(group, tied = is_tied && group$predictor == 0)),
    smooths = c(model[["smooths"]] %||% no_smooths, list(
      first = as.integer(unlist(block_starts)), columns = as.integer(unlist(gather("sizes")))
    ))
  )
  replace(model, names(own), own)
}
