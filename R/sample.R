#' Sample a model written in R
#'
#' Write the log of the unnormalised posterior density as an R function of the parameters and data.
#' `gpu_sample()` runs it on tracing values to record its arithmetic, differentiates that, and
#' samples it by Hamiltonian Monte Carlo. `vignette("own-model")` works through examples.
#'
#' [gpu_language] lists what may be done with a parameter, and [parameter()] the shapes and
#' constraints that one may have. [gpu_optimise()] finds the same model's mode, and
#' [gpu_log_density()] gives its density and gradient as R functions.
#'
#' @section Sampler:
#' Warm-up fits a mass matrix to all the chains, and chooses between two exact samplers. Where it is
#' safe, all chains share one step size and one trajectory length, which is quickest. If warm-up
#' meets a heavy tail, a funnel, a curved ridge or long trajectories, each chain instead runs until
#' its path turns back, and splits its steps where the density bends sharply (WALNUTS, Bou-Rabee and
#' others, arXiv:2506.18746). A sweep may then have several trajectories, and Metropolis jumps along
#' any tail of infinite variance. `print()` gives the sampler and the reason. The choice needs a
#' `warmup` of a few hundred, and does not change afterwards.
#'
#' A GPU is at its best with hundreds or thousands of chains, or with much data. With 32 or more
#' chains, they begin from 8 points, and if they have at most 500 draws R-hat is the nested R-hat of
#' those 8 groups, which stays valid for short chains. One `init` for all chains gives the ordinary
#' R-hat, even if it leaves some parameters out, and that may warn of short chains that are sound.
#'
#' Neither sampler crosses between distant modes. Warm-up moves a chain out of one only if its mass
#' is negligible. Otherwise R-hat warns, and the shares of the draws are not the modes' masses.
#' A spike hundreds of times narrower than the rest, as in a continuous spike-and-slab prior, acts
#' as such a mode. Steps over it count as divergences, but no warning is possible if no step lands
#' in it, or if every chain starts in it. Fit the two parts separately, or use a horseshoe.
#'
#' A trajectory diverges where the density bends too sharply for the smallest step, or is not
#' finite. If more than 3 in 10,000 do, there is a warning of class `gpubayes_divergence`. There is
#' one of class `gpubayes_convergence` if over 5% reach the limit on their length, if the energy's
#' E-BFMI is below 0.3, or if a heavy tail shows only after warm-up or the draws stop short of its
#' far end. Raise `warmup` or `acceptance`, or rewrite the model: declare bounds, give proper
#' priors, and write a group effect as `mu + tau * z`. Such a form is also far quicker to sample.
#'
#' `bayesplot::nuts_params()` gives each draw's `accept_stat__`, `stepsize__`, `treedepth__`,
#' `n_leapfrog__`, `divergent__` and `energy__`, and `bayesplot::log_posterior()` its `lp__`, for
#' the `mcmc_nuts_*()` plots and for `np` in `mcmc_pairs()` and `mcmc_parcoord()`. A draw is
#' divergent if any trajectory since the last kept draw was. The others describe its own sweep.
#'
#' @section On the GPU:
#' A model is compiled by NVRTC, which comes with the CUDA toolkit. The result is kept for the R
#' process and in `tools::R_user_dir("gpubayes", "cache")`, which holds the last 100 and can be
#' deleted. Other data may need a new one. The CPU needs no compiler.
#'
#' @param log_density A function that returns one number. Its arguments are matched by name to
#'   `parameters` and `data`.
#' @param parameters A named list of the results of [parameter()].
#' @param data A named list or a data frame. Entries that a function does not name are not passed.
#'   SPSS's missing codes become `NA`, labelled values their codes, and 64-bit integers doubles.
#'   Missing codes and 64-bit integers are also read so in the variables that a function takes from
#'   its surroundings. Dates and durations keep their class, for the function to convert.
#' @param generated `NULL`, or a function of parameters and data that returns a named list of
#'   numeric vectors or matrices, which are added to the draws. It may use all of R, random numbers
#'   too, but outside the language R must call it for each draw. An entry `log_lik`, with each
#'   observation's log likelihood, enables `loo::loo()`. Where it fails, that draw's quantities are
#'   `NA`, with one warning of class `gpubayes_generated`. For [gpu_extend()], the fit keeps a copy
#'   of the variables and functions that it uses.
#' @param ... Must be empty. The arguments after it are given by name.
#' @param init `NULL` for random starts, or where the chains start, on the declared scale: a named
#'   list of values, a list with one such list for each chain, a function of nothing or of
#'   `chain_id` that returns one, or the result of [gpu_optimise()], whose approximation gives each
#'   chain a draw, or its centre if it is poor. Parameters that are left out start at random. R-hat
#'   can see less if all the chains start at one point. An earlier fit gives each chain one of its
#'   draws, and `0` starts all at 0 on the unconstrained scale.
#' @param acceptance A number between 0 and 1: the share of trajectories that warm-up aims to have
#'   accepted. A higher one gives smaller steps. Warm-up raises it if it meets parts of the
#'   posterior that are much narrower than the rest.
#' @param chains A whole number of chains, at most 65536.
#' @param device A string that replaces the setting of [gpu_options()] for this call.
#' @param precision A string. This sampler computes in double with either value.
#' @inheritParams gpu_hmnl
#' @return A [gpubayes_fit] of class `gpubayes_sample`, with variables such as `mu` and `theta[1]`.
#'   The last is `lp__`: `log_density` plus the log Jacobian of the parameters' constraints, up to a
#'   constant. `coef()` gives the parameters' posterior means. `fit$divergences`
#'   counts each chain's divergences after warm-up, `fit$step_size` is the step, and `fit$steps` is
#'   the mean number of gradients in a trajectory. `fit$trajectories` has a row for each chain: the
#'   `hazard` that called for local steps or `NA`, its `step_size`, its trajectories `per_sweep`,
#'   how many were `cut_short`, and whether there is a `missed_tail`. A model that calls
#'   [gpu_ode()] also has `fit$failed_solves`. R-hat and ESS warn about the parameters alone.
#' @examples
#' schools <- function(mu, tau, z, y, sigma) {
#'   sum(dnorm(y, mu + tau * z, sigma, log = TRUE)) + sum(dnorm(z, log = TRUE)) +
#'     dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE)
#' }
#' gpu_sample(
#'   schools,
#'   parameters = list(mu = parameter(), tau = parameter(lower = 0), z = parameter(8)),
#'   data = list(y = c(28, 8, -3, 7, -1, 1, 18, 12), sigma = c(15, 10, 16, 11, 9, 11, 10, 18)),
#'   generated = function(mu, tau, z) list(theta = mu + tau * z),
#'   seed = 1
#' )
#' @export
gpu_sample <- function(log_density, parameters, data = list(), generated = NULL, ...,
                       init = NULL, acceptance = 0.8, chains = 4, warmup = 1000, draws = 2000,
                       thin = 1, seed = NULL, device = NULL, precision = NULL,
                       progress = interactive(), until_ess = NULL, max_draws = NULL,
                       checkpoint = NULL, checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_sample, sample_advice)
  plan <- sampling_plan(
    chains, warmup, draws, thin, seed, device, precision, progress, until_ess, max_draws,
    checkpoint, checkpoint_interval,
    most_chains = max_traced_chains
  )
  if (!is_number(acceptance) || acceptance <= 0 || acceptance >= 1) {
    fail("`acceptance` must be a number between 0 and 1, not ", describe(acceptance), ".")
  }
  given <- read_model(log_density, parameters, data, generated, plan)
  parameters <- given$parameters
  distinct <- if (plan$chains < min_chains_for_nesting) plan$chains else superchain_count
  pilot <- function() pilot_values(given, init, plan)
  model <- seeded(plan$seed, {
    starts <- read_init(init, parameters, plan$chains, distinct)
    record_model(given, starts, given$generated, pilot)
  })
  check <- model$check
  model$check <- NULL
  spec <- sample_spec(sample_record(model, parameters, acceptance, plan$chains), check$generated)
  began <- now_seconds()
  fit <- run_sampler(spec, plan)
  check_at_draws(fit, check, now_seconds() - began)
}

sample_advice <- c(
  "adapt_delta control" = "Use `acceptance`.",
  "inits initial_values start" = "Use `init`.",
  "max_treedepth" = "Leave it out: the sampler tunes itself."
)

# A pilot run only has to reach the bulk of the posterior, so it is kept short.
pilot_warmup <- 200
pilot_draws <- 5

# Returns the parameters at each draw of a pilot run.
pilot_values <- function(given, init, plan) {
  fit <- suppressWarnings(classes = "gpubayes_warning", gpu_sample(
    given$log_density, given$parameters, given$data,
    init = if (is_list_of_points(init)) init[[1]] else init,
    warmup = min(plan$warmup, pilot_warmup), draws = pilot_draws, seed = 1, device = plan$device,
    progress = FALSE
  ))
  draws <- unname(as.matrix(fit))
  lapply(seq_len(nrow(draws)), function(i) parameter_values(draws[i, ], given$parameters))
}

#' @rdname gpu_sample
#' @param object The result of `gpu_sample()`.
#' @export
coef.gpubayes_sample <- function(object, ...) {
  fit <- open_fit(object)
  indices <- seq_len(fit$sampling$checked)
  stats::setNames(posterior_means(fit, indices), rownames(fit$diagnostics)[indices])
}
