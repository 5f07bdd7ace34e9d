# Decides how far a run must grow to reach `until_ess`.

# An extension adds between these multiples of the draws so far. The minimum bounds how often the
# diagnostics are computed, and the maximum bounds the work that a noisy estimate of ESS can waste.
min_growth <- 0.25
max_growth <- 3

# An extension aims this far past the target, so that noise in the ESS seldom calls for another.
ess_margin <- 1.15

# R-hat does not say how many draws are missing, so a high one asks for this fixed growth.
rhat_growth <- 0.5

# Returns the number of draws to add to each chain, which is 0 once the run should stop.
draws_wanted <- function(fit, plan) {
  growth <- ess_shortfall(fit, plan$until_ess)
  if (growth == 0) {
    return(0)
  }
  draws <- fit$sampling$draws
  min(ceiling(draws * min(max(growth, min_growth), max_growth)), plan$max_draws - draws)
}

# Returns roughly the share by which a run must grow, or 0 if it has met the target.
ess_shortfall <- function(fit, target) {
  if (is.null(target)) {
    return(0)
  }
  diagnostics <- checked_diagnostics(fit)
  if (anyNA(diagnostics)) {
    return(Inf)
  }
  ess <- min(diagnostics[, c("ess_bulk", "ess_tail")])
  max(
    if (ess < target) ess_margin * target / ess - 1 else 0,
    if (max(diagnostics[, "rhat"]) > max_rhat) rhat_growth
  )
}

# Returns plan_extension()'s result, or warns and returns NULL if the draws would not fit.
try_extension <- function(run_state, draws, spec) {
  tryCatch(plan_extension(run_state, draws, spec), gpubayes_error = function(error) {
    warn("The run cannot grow. ", conditionMessage(error), class = "gpubayes_convergence")
    NULL
  })
}
