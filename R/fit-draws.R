# A fit's draws in other packages' formats. posterior's other as_draws_*() go through as_draws().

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
