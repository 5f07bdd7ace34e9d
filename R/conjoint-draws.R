# The fit and its draws, as part-worths, willingness to pay and shares read them.

open_hierarchy <- function(fit, classes = c("gpubayes_hmnl", "gpubayes_hlm")) {
  if (!inherits(fit, classes)) {
    samplers <- paste0(sub("gpubayes", "gpu", classes), "()", collapse = " or ")
    fail("`fit` must be the result of ", samplers, ", not ", describe(fit), ".")
  }
  open_coded_fit(fit)
}

# [draws, k] of the population's mean coefficients.
population_means <- function(fit) {
  matrix(fit$draws[, , sprintf("mean[%s]", fit$coding$names)], ncol = length(fit$coding$names))
}

# Some respondents' draws, as a matrix with a column for each coefficient.
stack_draws <- function(coefficients, respondents) {
  matrix(coefficients[, respondents, , drop = FALSE], ncol = dim(coefficients)[3])
}
