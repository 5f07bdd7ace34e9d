# Computes the log likelihood of each fitted row, for loo.

# nolint start: object_name_linter, object_length_linter.
#' @export
likelihood_points.gpubayes_hlm <- function(fit, what) {
  kept <- likelihood_draws(fit, what)
  units <- suppressMessages(new_units(fit$coding, fit$data, "data"))
  response <- as.double(without_labels(fitted_response(fit)))
  positions <- order(units$rows)
  owners <- rep.int(seq_along(units$ids), diff(units$unit_starts))[positions]
  list(
    log_likelihood = function(rows) {
      expected <- linear_draws(kept$coefficients, owners[rows], units$design(positions[rows]))
      logs <- log_normal_pdf(response[rows], expected, kept$sigma[, owners[rows]])
      logs[order(kept$chain), , drop = FALSE]
    },
    count = length(positions), width = max(dim(kept$coefficients)[-2]), chain = sort(kept$chain),
    response = list(response)
  )
}
# nolint end
