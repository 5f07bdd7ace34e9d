# Each model gives its pointwise log likelihood through this generic.

# `what` names the function that needs it. The result has
#   log_likelihood(points)   a [draws, points] matrix, in the order of as.matrix()
#   count, width             the number of points, and how many values one takes to compute
#   chain                    each draw's chain
#   response                 a list of vectors that tell this response from another
likelihood_points <- function(fit, what) {
  UseMethod("likelihood_points")
}

# Returns the fit's unit-level draws, if they are enough for loo.
likelihood_draws <- function(fit, what) {
  check_loo_count(length(fit$kept$chain), what, keep_advice)
  need_kept(fit, paste(what, "needs"))
}

# loo smooths the largest fifth of the weights, and needs five of them.
min_loo_draws <- 25

check_loo_count <- function(count, what, advice) {
  if (count > 0 && count < min_loo_draws) {
    fail(
      what, " needs at least ", min_loo_draws, " kept draws, but this fit has ", count, ".\n",
      advice
    )
  }
}
