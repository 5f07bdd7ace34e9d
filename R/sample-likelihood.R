# Gives the pointwise log likelihood of a fit of gpu_sample().

# nolint start: object_name_linter, object_length_linter.
#' @export
likelihood_points.gpubayes_sample <- function(fit, what) {
  indices <- which(base_names(rownames(fit$diagnostics)) == "log_lik")
  if (length(indices) == 0) {
    fail(what, " needs a `log_lik` from `generated`, with each observation's log likelihood.")
  }
  check_loo_count(draw_count(fit), what, "Raise `draws`.")
  list(
    log_likelihood = function(points) pooled_draws(fit, indices[points]),
    count = length(indices), width = draw_count(fit),
    chain = rep(seq_len(fit$sampling$chains), each = fit$sampling$draws), response = list()
  )
}
# nolint end
