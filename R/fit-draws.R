# Converts a fit's draws to other packages' formats. posterior's other as_draws_*() go through
# as_draws().

#' @importFrom posterior as_draws
#' @export
posterior::as_draws

#' @rdname gpubayes_fit
#' @export
as_draws.gpubayes_fit <- function(x, ...) {
  check_dots_empty(...)
  posterior::as_draws_array(open_fit(x)$draws)
}

#' @exportS3Method coda::as.mcmc.list
as.mcmc.list.gpubayes_fit <- function(x, ...) { # nolint: object_name_linter.
  fit <- open_fit(x)
  sampling <- fit$sampling
  coda::mcmc.list(lapply(seq_len(sampling$chains), function(chain) {
    draws <- matrix(fit$draws[, chain, ], sampling$draws)
    colnames(draws) <- rownames(fit$diagnostics)
    coda::mcmc(draws, start = sampling$warmup + sampling$thin, thin = sampling$thin)
  }))
}

#' @rdname gpubayes_fit
#' @section Draws as base R objects:
#' `as.array()` gives the draws by iteration, chain and parameter, which lets the `mcmc_*()` plots
#' of bayesplot take a fit as it is. `as.matrix()` and `as.data.frame()` put one chain after
#' another. `bayesplot::rhat()` and `bayesplot::neff_ratio()` give R-hat, and the bulk ESS over the
#' number of draws.
#'
#' Draws of predictions, shares and log likelihoods pair row by row with `as.matrix(fit)`. If `keep`
#' has stored the effects of groups or respondents for only some draws, they pair with
#' `as.matrix(fit, kept = TRUE)`, and their row names are their row numbers in `as.matrix(fit)`.
#' For a regression's group effects, see [`as_draws(group_effects = TRUE)`][as_draws.gpubayes_glm].
#' @export
as.array.gpubayes_fit <- function(x, variables = NULL, ...) {
  check_dots_empty(..., .known = "variables")
  fit <- open_fit(x)
  fit$draws[, , variable_indices(fit, variables), drop = FALSE]
}

#' @rdname gpubayes_fit
#' @param kept `TRUE` for only the draws that predictions use, or `FALSE` for all.
#' @export
as.matrix.gpubayes_fit <- function(x, variables = NULL, ..., kept = FALSE) {
  check_dots_empty(..., .known = c("variables", "kept"))
  draws <- as.array(x, variables)
  draws <- matrix(draws, ncol = dim(draws)[3], dimnames = list(NULL, dimnames(draws)[[3]]))
  if (!check_flag(kept, "kept")) {
    return(draws)
  }
  rows <- draw_rows(open_fit(x))
  if (length(rows) == 0) fail("`kept = TRUE` needs `fit$sampler`, which was removed from this fit.")
  draws[sort(rows), , drop = FALSE]
}

#' @rdname gpubayes_fit
#' @param row.names,optional Not used.
#' @export
as.data.frame.gpubayes_fit <- function(x, row.names = NULL, optional = FALSE, variables = NULL,
                                       ...) {
  # data.frame() passes this argument to every method.
  without_factors <- function(..., stringsAsFactors) as.matrix(x, variables, ...) # nolint
  as.data.frame(without_factors(...))
}

#' @exportS3Method bayesplot::rhat gpubayes_fit
rhat.gpubayes_fit <- function(object, ...) { # nolint: object_name_linter.
  check_dots_empty(...)
  diagnostics <- open_fit(object)$diagnostics
  stats::setNames(diagnostics[, "rhat"], rownames(diagnostics))
}

#' @exportS3Method bayesplot::neff_ratio
neff_ratio.gpubayes_fit <- function(object, ...) { # nolint: object_name_linter.
  check_dots_empty(...)
  fit <- open_fit(object)
  stats::setNames(fit$diagnostics[, "ess_bulk"] / draw_count(fit), rownames(fit$diagnostics))
}

draw_count <- function(fit) {
  prod(dim(fit$draws)[1:2])
}

variable_indices <- function(fit, variables) {
  order(match(rownames(fit$diagnostics), select_variables(fit, variables)), na.last = NA)
}

# Returns a column for each variable at `indices`, with one chain after another.
pooled_draws <- function(fit, indices) {
  draws <- fit$draws[, , indices, drop = FALSE]
  dim(draws) <- c(draw_count(fit), length(indices))
  draws
}

posterior_means <- function(fit, indices) {
  colMeans(pooled_draws(fit, indices))
}

# Returns the draws in some `rows` of as.matrix(), for the variables at `indices`.
draws_at <- function(fit, rows, indices) {
  matrix(fit$draws[c(outer(rows, draw_count(fit) * (indices - 1), `+`))], length(rows))
}
