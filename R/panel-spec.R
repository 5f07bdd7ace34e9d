# Builds the specification that gpu_hmnl() and gpu_hlm() share.

panel_advice <- c(
  ncomp = "Use `components`.", SignRes = "Use `signs`.", Z = "Use `covariates`.",
  respondents = "Use `units`.", units = "Use `respondents`."
)

# Above `max_correlated` coefficients, print() and plot() show only this many of them.
wide_shown <- 15

describe_model <- function(title, formula, counts, design, covariates, prior, more = NULL,
                           fixed = NULL) {
  counts <- c(counts, coefficients = length(design$names))
  is_wide <- length(design$names) > max_correlated
  coding <- describe_coding(design$coding)
  if (is_wide && length(coding) > max_headline_rows) {
    coding <- c(coding[seq_len(wide_shown)], paste("and", length(coding) - wide_shown, "more"))
  }
  c(
    paste0(title, ": ", deparse1(formula)),
    toString(paste0(names(counts), ": ", big_number(counts))),
    "Coding:", paste(" ", coding),
    if (!is.null(covariates)) c("Covariates:", paste(" ", describe_coding(covariates$coding))),
    more, paste("Prior:", format(prior)),
    if (length(design$names) - length(fixed) > max_correlated) {
      paste("Correlations: not reported above", max_correlated, "coefficients")
    }
  )
}

# `population` has the completed `prior` and the sampler's `model`, and its `signs` if the model has
# them in another order. `fixed` names the coefficients that do not vary.
panel_record <- function(description, design, covariates, population, keep, fixed = NULL) {
  names <- design$names
  population <- own_population(population)
  stored_coding <- function(coding) {
    with_own_contrasts(without_surrounding_code(coding), coding$levels)
  }
  fields <- list(
    signs = stats::setNames(population[["signs"]] %||% population$model$signs, names),
    coding = stored_coding(design$coding), covariates = stored_coding(covariates$coding),
    data = without_surrounding_code(design$data), prior = population$prior
  )
  if (length(fixed) > 0) fields$fixed_coefficients <- fixed
  shown <- if (length(names) > max_correlated) names[seq_len(wide_shown)] else names
  headline <- c(sprintf("mean[%s]", shown), sprintf("sd[%s]", setdiff(shown, fixed)))
  record <- new_record(description, headline, fields, list(model = population$model, keep = keep))
  agreed(list(names, keep), "their coefficients or `keep`")
  with_call_fingerprints(with_shard_record(record), panel_formula_code(record))
}

panel_formula_code <- function(fit) {
  terms <- fit$coding$terms
  response <- stats::setNames(list(attr(terms, "predvars")[[2]]), deparse1(terms[[2]]))
  calls <- Filter(is.call, c(response, predictors(terms, "predvars")))
  list(calls = calls, scope = environment(terms), contrasts = fit$coding[["contrasts"]])
}

# The design's fingerprint is of at most this many rows, so that it takes no second pass over long
# data. Stored fingerprints depend on the number.
panel_fingerprint_rows <- 1e4

# `inputs` are what the sampler takes of the `design`. `monitor` names the fit's field for what the
# sampler averages besides the coefficients. `extra` is whatever else a checkpoint must match.
panel_spec <- function(class, fit_class, record, design, inputs, monitor, extra) {
  if (isFALSE(design[["answered"]])) {
    fail("The response is not a column of the fit's `data`, so the fit cannot be extended.")
  }
  whole <- as_whole(design)
  rows <- length(whole$rows)
  model <- record$sampler$model
  k <- length(record$signs)
  vectors <- length(whole$ids) + (k + 1) * length(model$concentration) + ncol(model$centre)
  new_spec(
    c(class, "panel_spec"), fit_class, record, list(design = inputs, model = model),
    population_variables(names(record$signs), record$covariates$names, is_varying(record)),
    detail_size = as.double(k) * vectors,
    fingerprint = fingerprint_columns(
      whole$design(evenly(min(rows, panel_fingerprint_rows), rows))
    ),
    ids = design$ids, monitor = monitor, extra = extra
  )
}

# nolint start: object_name_linter, object_length_linter.
#' @export
model_fingerprint.panel_spec <- function(spec) {
  model <- spec$inputs$model
  covariates <- if (length(model$covariates) > 0) list("(covariates)" = model$covariates)
  list(
    data = c(hash_columns(spec$record$data), covariates),
    model = list(model[names(model) != "covariates"], spec$extra), labels = list(spec$ids)
  )
}

#' @export
add_results.panel_spec <- function(spec, fit, run_state) {
  ids <- spec$ids
  names <- names(fit$signs)
  means <- pool_average(run_state, "coefficients")
  fit$coefficients <- matrix(means, ncol = length(names), dimnames = list(ids, names))
  fit[[spec$monitor]] <- stats::setNames(pool_average(run_state, "monitor"), ids)
  fit["kept"] <- list(if (length(run_state$detailed) > 0) kept_draws(run_state, ids, names))
  fit["kept"] <- list(relabel_components(fit))
  fit
}

#' @export
stored_details.panel_spec <- function(spec, fit) {
  permute_population(fit$kept[-1], function(rank) c(rank, seq_len(rank - 1)))
}
# nolint end

# The units' arrays have the draw first, as the kernels read them, and the population's last.
kept_draws <- function(run_state, ids, names) {
  details <- permute_population(run_state$details, function(rank) c(seq_len(rank)[-1], 1))
  dimnames(details$coefficients) <- list(NULL, ids, names)
  if (!is.null(details$sigma)) {
    dimnames(details$sigma) <- list(NULL, ids)
  }
  c(list(chain = detail_chains(run_state)), details)
}

permute_population <- function(details, order) {
  fields <- intersect(c("weights", "means", "covariances", "effects"), names(details))
  replace(details, fields, lapply(details[fields], function(x) aperm(x, order(length(dim(x))))))
}
