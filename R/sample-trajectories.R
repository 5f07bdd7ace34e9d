# Describes the trajectories of gpu_sample(): for print(), in warnings, and for bayesplot.

# Above this share of divergent trajectories there is a warning. A lower share would also warn of
# the rare divergences that well-behaved models show in long runs.
max_divergent_share <- 3e-4

# A trajectory that is cut short is exact, but slow to cross the posterior. The far tails of a
# Cauchy cut a few in a thousand.
max_cut_share <- 0.05

# This is the threshold of Betancourt, "Diagnosing suboptimal cotangent disintegrations in
# Hamiltonian Monte Carlo", arXiv:1604.00695. The estimate needs some dozens of draws, and gains
# little from more than some dozens of chains.
min_bfmi <- 0.3
min_bfmi_draws <- 50
max_bfmi_chains <- 32

# These are the reasons for the local sampler, in the order of src/models/traced/adaptation.h.
hazards <- c(
  "sharp bends", "a heavy tail", "long trajectories", "a wide range of the log density"
)

add_trajectories <- function(fit, run_state) {
  # A batch that an earlier version finished has only some of the averages.
  of_chains <- function(name, otherwise = NULL) {
    unlist(lapply(run_state$batches, function(batch) {
      rep_len(batch$averages[[name]] %||% otherwise, batch$chains)
    }))
  }
  fit$divergences <- of_chains("divergences")
  if ("ode" %in% fit$sampler$model$tape$name) fit$failed_solves <- of_chains("failed_solves", 0)
  fit$step_size <- pool_average(run_state, "step_size")
  fit$steps <- pool_average(run_state, "steps")
  fit$trajectories <- data.frame(
    hazard = c(NA, hazards)[of_chains("hazard", 0) + 1],
    step_size = of_chains("chain_step_sizes", fit$step_size),
    per_sweep = of_chains("repeats", 1), cut_short = of_chains("cut_short", 0),
    missed_tail = of_chains("missed_tail", 0) > 0
  )
  fit
}

count_trajectories <- function(fit) {
  sum(fit$trajectories$per_sweep) * fit$sampling$draws * fit$sampling$thin
}

share_of_trajectories <- function(fit, counts) {
  paste(big_number(sum(counts)), "of", big_number(count_trajectories(fit)), "trajectories")
}

describe_trajectories <- function(fit) {
  found <- unique(stats::na.omit(fit$trajectories$hazard))
  per_sweep <- max(fit$trajectories$per_sweep)
  c(
    sprintf(
      "Hamiltonian Monte Carlo: %.1f steps of size %s%.2g; %s diverged", fit$steps,
      if (length(found) > 0) "up to " else "", fit$step_size,
      share_of_trajectories(fit, fit$divergences)
    ),
    if (sum(fit$failed_solves) > 0) describe_failed_solves(fit),
    if (length(found) > 0) {
      paste0(
        "Steps and lengths adapt locally (WALNUTS), because of ", enumerate(found),
        if (per_sweep > 1) paste0("; ", per_sweep, " trajectories a sweep")
      )
    }
  )
}

describe_failed_solves <- function(fit) {
  paste(counted(sum(fit$failed_solves), "solve"), "of the differential equations failed")
}

warn_of_trajectories <- function(fit) {
  total <- count_trajectories(fit)
  advice <- if (anyNA(fit$trajectories$hazard)) {
    "Warm-up did not meet this. Raise `warmup` or `acceptance`, or rewrite the model;"
  } else {
    "Look for an edge, a jump or a narrow spike in the density, and rewrite the model;"
  }
  advice <- paste(advice, "?gpu_sample says how.")
  if (sum(fit$divergences) > max_divergent_share * total) {
    warn(
      share_of_trajectories(fit, fit$divergences),
      " diverged, so the draws may miss part of the posterior.\n",
      if (sum(fit$failed_solves) > 0) {
        paste0(describe_failed_solves(fit), ". Bound the parameters, or raise `maxsteps`.")
      } else {
        advice
      },
      class = "gpubayes_divergence"
    )
  }
  if (sum(fit$trajectories$cut_short) > max_cut_share * total) {
    warn(
      share_of_trajectories(fit, fit$trajectories$cut_short), " reached the limit on their ",
      "length.\nThe posterior may be improper, or have a very long ridge: check the priors.\n",
      "Or its density may jump, as ifelse() on a parameter can make it: smooth or sum that out.",
      class = "gpubayes_convergence"
    )
  }
  if (any(fit$trajectories$missed_tail)) {
    warn(
      "The posterior has a heavy tail that warm-up did not adapt to, so the draws may miss its ",
      "far end.\nRaise `warmup` or `thin`, or give that parameter a lighter prior.",
      class = "gpubayes_convergence"
    )
  }
  bfmi <- energy_bfmi(fit)
  if (isTRUE(bfmi < min_bfmi)) {
    warn(
      "The energy changes slowly (E-BFMI is ", sprintf("%.2f", bfmi), "), so the draws may miss ",
      "the posterior's tails.\n", sub(" or `acceptance`", " or `thin`", advice, fixed = TRUE),
      class = "gpubayes_convergence"
    )
  }
}

# Returns the energy's Bayesian fraction of missing information, pooled within the chains, or NULL.
energy_bfmi <- function(fit) {
  statistics <- fit$sampler$statistics
  if (NROW(statistics) < min_bfmi_draws) {
    return(NULL)
  }
  chains <- seq_len(min(ncol(statistics), max_bfmi_chains))
  energy <- matrix(statistics[, chains, 1], nrow(statistics))
  mean(diff(energy)^2, na.rm = TRUE) / mean(apply(energy, 2, stats::var, na.rm = TRUE))
}

# Returns a matrix of draws by chain for each of Stan's statistics. The sampler stores the energy,
# and a number that packs the rest as src/models/traced/dynamics.h says.
draw_statistics <- function(fit) {
  statistics <- fit$sampler$statistics
  if (is.null(statistics)) {
    fail(
      "This fit has no record of its trajectories: it is from an earlier version of gpubayes, or ",
      "`fit$sampler` was removed. Fit it again."
    )
  }
  draws <- nrow(statistics)
  packed <- matrix(statistics[, , 2], draws)
  list(
    accept_stat__ = packed %% 1 * 2,
    stepsize__ = matrix(fit$trajectories$step_size, draws, ncol(packed), byrow = TRUE),
    treedepth__ = packed %% 32 %/% 2, n_leapfrog__ = packed %/% 32,
    divergent__ = floor(packed) %% 2, energy__ = matrix(statistics[, , 1], draws)
  )
}

draw_numbers <- function(fit) {
  sampling <- fit$sampling
  data.frame(
    Chain = rep(seq_len(sampling$chains), each = sampling$draws),
    Iteration = seq_len(sampling$draws)
  )
}

#' @exportS3Method bayesplot::nuts_params
nuts_params.gpubayes_sample <- function(object, pars = NULL, ...) { # nolint: object_name_linter.
  check_dots_empty(..., .known = "pars")
  fit <- open_fit(object)
  statistics <- draw_statistics(fit)
  known <- names(statistics)
  if (!is.null(pars) && !(is.character(pars) && length(pars) > 0 && all(pars %in% known))) {
    fail("`pars` must be some of ", enumerate(known), ", not ", describe(pars), ".")
  }
  pars <- unique(pars %||% known)
  data.frame(
    lapply(draw_numbers(fit), rep, length(pars)),
    Parameter = rep(factor(pars, pars), each = draw_count(fit)),
    Value = unlist(statistics[pars], use.names = FALSE)
  )
}

#' @exportS3Method bayesplot::log_posterior
log_posterior.gpubayes_sample <- function(object, ...) { # nolint: object_name_linter.
  check_dots_empty(...)
  fit <- open_fit(object)
  if (!"lp__" %in% rownames(fit$diagnostics)) {
    fail("This fit is from an earlier version of gpubayes, and has no `lp__`. Fit it again.")
  }
  data.frame(draw_numbers(fit), Value = c(fit$draws[, , "lp__"]))
}
