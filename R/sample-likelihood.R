# Gives the pointwise log likelihood of a fit of gpu_sample().

#' Pointwise log likelihood of your own model
#'
#' Gives the entry `log_lik` of a fit's `generated` as a matrix. [`loo::loo()`][loo.gpubayes_fit]
#' and `loo::waic()` have the same points.
#'
#' @param object The result of [gpu_sample()].
#' @param draws A whole number of evenly spaced draws, or `NULL` for all.
#' @param ... Must be empty.
#' @return A matrix with a column for each observation. Its rows pair with those of
#'   `as.matrix(object)`; with fewer `draws`, their names are their numbers there.
#' @examplesIf requireNamespace("rstantools", quietly = TRUE)
#' fit <- gpu_sample(
#'   function(mu, y) sum(dnorm(y, mu, log = TRUE)), list(mu = parameter()), list(y = c(1, 0, 3)),
#'   generated = function(mu, y) list(log_lik = dnorm(y, mu, log = TRUE)), seed = 1
#' )
#' head(rstantools::log_lik(fit))
#' @exportS3Method rstantools::log_lik
log_lik.gpubayes_sample <- function(object, draws = NULL, ...) { # nolint: object_name_linter.
  check_dots_empty(..., .known = "draws")
  fit <- open_fit(object)
  indices <- log_lik_indices(fit, "log_lik()")
  total <- draw_count(fit)
  rows <- thin_rows(total, check_count(draws %||% total, "draws", most = total))
  if (length(rows) == total) {
    return(pooled_draws(fit, indices))
  }
  `rownames<-`(draws_at(fit, rows, indices), as.integer(rows))
}

log_lik_indices <- function(fit, what) {
  indices <- which(base_names(rownames(fit$diagnostics)) == "log_lik")
  if (length(indices) == 0) {
    fail(what, " needs a `log_lik` from `generated`, with each observation's log likelihood.")
  }
  indices
}

# nolint start: object_name_linter, object_length_linter.
#' @export
likelihood_points.gpubayes_sample <- function(fit, what) {
  indices <- log_lik_indices(fit, what)
  check_loo_count(draw_count(fit), what, "Raise `draws`.")
  finite_logs <- function(points) {
    logs <- pooled_draws(fit, indices[points])
    for (point in points[!is.finite(colSums(logs))]) {
      fail(
        what, " needs a finite `log_lik`, but `", rownames(fit$diagnostics)[indices[point]],
        "` is missing or infinite in some draws."
      )
    }
    logs
  }
  list(
    log_likelihood = finite_logs, count = length(indices), width = draw_count(fit),
    chain = rep(seq_len(fit$sampling$chains), each = fit$sampling$draws), response = list()
  )
}
# nolint end
