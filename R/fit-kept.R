# The unit-level draws that a fit has kept, and what to say when they are too few.

keep_advice <- "Fit again with a larger `keep`, such as `keep = 1000`."

# The fit's joint draws of respondents and population. `what` is the subject of the error.
need_kept <- function(fit, what) {
  if (is.null(fit$kept)) {
    fail(what, " draws of individual coefficients, but this fit kept none.\n", keep_advice)
  }
  warn_of_few_draws(length(fit$kept$chain), "individual coefficients")
  fit$kept
}

warn_of_few_draws <- function(count, of) {
  if (count < 100) {
    warn(
      "The fit kept only ", cli::pluralize("{count} draw{?s}"), " of ", of, ", so ",
      "intervals and scores are rough.\n", keep_advice,
      class = "gpubayes_few_draws"
    )
  }
}
