# Builds the specification of gpu_hlm().

# Returns the completed `prior`, the sampler's `model`, and the `design` with its units reduced.
linear_population <- function(prior, design, covariates, released) {
  k <- length(design$names)
  z <- covariates$z
  whole <- as_whole(design)
  pooled <- pooled_regression(design)
  origin <- pooled$coefficients
  if (prior_kind(prior) == "half_t" || (is.null(prior) && !released)) {
    found <- linear_directions(whole)
    if (NROW(prior$centring) == k) found$centring <- prior$centring
    design <- reduce_units(design, design$names, found$centring)
    origin <- solve(found$centring, origin, tol = 0)
    default <- default_linear_prior(whole, found, origin, default_noise(whole, pooled), z)
    prior <- check_half_t_prior(prior %||% default, default)
    fields <- half_t_fields(prior)
    fields$recoding <- fields[["centring"]]
  } else {
    design <- reduce_units(design, design$names)
    ssq <- prior[["ssq"]]
    if (!released && length(ssq) == length(whole$ids) && is.null(names(ssq))) {
      column <- whole[["id_values"]] %||% design$data[[design$coding$id]]
      refuse_ambiguous_order(ssq, "ssq", whole$ids, column)
    }
    prior <- complete_linear_prior(
      prior %||% released_linear_prior(pooled, released_noise(design, pooled), z), design$names,
      covariates$coding$names,
      stats::setNames(whole_units(design$spreads / (diff(design$unit_starts) - 1)), whole$ids)
    )
    fields <- list(
      centre = t(prior$Deltabar), degrees = prior$nu, scale = prior$V, weight = prior[["A"]],
      shared_precision = double(), concentration = 1
    )
  }
  start_sd <- sqrt(design$covariance[k + 1, k + 1] * diag(pooled$inverse_gram))
  model <- population_model(fields, z, double(k), origin, start_sd, origin)
  list(prior = prior, model = model, design = design)
}

# Adds each unit's Cholesky `factors`, of the design times any `centring`, and the `spreads` of its
# response.
reduce_units <- function(design, names, centring = NULL) {
  design$names <- names
  centred <- replace(design, "design", list(recoded_design(design$design, centring)))
  c(design, .Call(C_reduce_units, centred))
}

# Fits least squares to all rows, from a matrix with the same cross product as cbind(X, y).
pooled_regression <- function(design) {
  k <- length(design$names)
  sd <- sqrt(diag(design$covariance))
  sd[sd == 0] <- 1
  rows <- unname(rbind(design$centre, spectral_factor(design$covariance / outer(sd, sd), sd)))
  factors <- qr(rows[, seq_len(k), drop = FALSE], tol = 0)
  list(
    coefficients = qr.coef(factors, rows[, k + 1]), inverse_gram = chol2inv(qr.R(factors)),
    variance = sum(qr.resid(factors, rows[, k + 1])^2)
  )
}

hlm_spec <- function(record, design) {
  errors <- list(error_degrees = record$prior$nu.e, error_scales = own_units(record$prior$ssq))
  inputs <- c(design[c("unit_starts", "factors")], errors)
  extra <- c(errors, design["spreads"])
  panel_spec("hlm_spec", "gpubayes_hlm", record, design, inputs, "sigma", extra)
}

# nolint start: object_name_linter, object_length_linter.
#' @export
as_spec.gpubayes_hlm <- function(fit) {
  design <- with_whole_units(new_units(fit$coding, fit$data, "data"), fit$data, fit$coding$id)
  hlm_spec(fit_record(fit), reduce_units(design, fit$coding$names, fit$sampler$model[["centring"]]))
}

#' @export
start_sampler.hlm_spec <- function(spec, plan) {
  .Call(C_start_hlm, spec$inputs$design, spec$inputs$model, plan)
}

#' @export
formula_code.gpubayes_hlm <- function(fit) {
  panel_formula_code(fit)
}

#' @export
check_fitted_rows.gpubayes_hlm <- function(fit) {
  if (length(fit$coding$response_columns) > 0) as_spec(fit)
}
# nolint end
