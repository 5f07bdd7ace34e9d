#' Continue a fit
#'
#' Adds draws to every chain of a fit, from where it stopped and with no new warm-up. The fit may
#' come from [readRDS()], from another machine or back end, or from an interrupted run.
#'
#' On the same back end, the draws are those of one longer run, but for rounding in terms such as
#' `poly()` and for R's random numbers in `generated`. Means of unit-level coefficients and group
#' effects cover all the draws. The stored unit-level draws stay within the fit's `keep`, and are
#' spread over the whole run.
#'
#' The fit holds its data, and copies of your own functions and variables that its formula or
#' `generated` uses, so later changes to them have no effect.
#'
#' @param fit A [gpubayes_fit].
#' @param draws A whole number of draws to add to each chain. `NULL` doubles them, or with
#'   `until_ess` adds as many as that needs.
#' @param ... Must be empty. The arguments after it are given by name.
#' @param device A string that replaces the setting of [gpu_options()] for this call.
#' @param max_draws A whole number: `until_ess` stops when each chain has this many draws in all.
#'   `NULL` is 20 times the sum of the fit's and `draws`.
#' @inheritParams gpu_hmnl
#' @return A fit like `fit`, whose first draws are those of `fit`.
#' @seealso [gpubayes_runs] for checkpoints, Ctrl-C and workers.
#' @examples
#' fit <- gpu_glm(mpg ~ wt + hp, mtcars, draws = 500, seed = 1)
#' gpu_extend(fit, draws = 1000)
#' gpu_extend(fit, until_ess = 10000)
#' @export
gpu_extend <- function(fit, draws = NULL, ..., device = NULL, progress = interactive(),
                       until_ess = NULL, max_draws = NULL, checkpoint = NULL,
                       checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_extend)
  if (!inherits(fit, "gpubayes_fit")) {
    fail("`fit` must come from one of gpubayes's samplers, but it is ", describe(fit), ".")
  }
  fit <- open_coded_fit(fit)
  if (is.null(fit[["sampler"]])) {
    fail(
      "This fit has no state to continue from: it is from an earlier version of gpubayes, or ",
      "`fit$sampler` was removed. Fit it again."
    )
  }
  fit$sampler <- open_sampler_format(fit$sampler, "This fit")
  check_own_shard(fit)
  with_ranks(is_shard_fit(fit), device, {
    sampling <- fit$sampling
    plan <- sampling_plan(
      sampling$chains, sampling$warmup, draws %||% sampling$draws, sampling$thin, fit$sampler$seed,
      device, sampling$precision, progress, until_ess, max_draws, checkpoint, checkpoint_interval,
      earlier = sampling$draws, most_chains = max_traced_chains
    )
    if (is.null(draws) && !is.null(until_ess)) {
      plan$requested_draws <- NULL
      plan$draws <- draws_wanted(fit, plan)
    }
    if (plan$draws > 0) {
      spec <- as_spec(fit)
      longer <- run_sampler(spec, plan, stored_run_state(fit, spec))
      fit[names(longer)] <- longer
    }
    fit
  })
}
