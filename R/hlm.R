#' Hierarchical linear model
#'
#' Fits a linear regression for each unit, such as a store or a respondent who gave ratings. Each
#' unit has its own coefficients and its own error variance. The coefficients come from a
#' multivariate normal population, whose mean may depend on the units' covariates. This is the model
#' of `bayesm::rhierLinearModel()`.
#'
#' The formula is read as in [lm()], with an intercept unless it is removed. A unit may have fewer
#' rows than coefficients. Missing values are errors. There can be at most 512 coefficients, and
#' 2,048 covariate effects. The sampler always computes in double precision. [gpubayes_data] says
#' how the columns are read.
#'
#' With `k` coefficients, each unit's time in a sweep grows as `k^3`, and its memory as `k^2` for
#' each chain. Above 128 coefficients the correlations are not among the parameters, because their
#' draws would take gigabytes. `fit$kept$covariances` still has the kept draws of the covariance.
#'
#' @section Default prior:
#' The prior has the form of [gpu_hmnl()]'s, without its global scale. So the answer does not depend
#' on units of measure or on where a predictor's zero lies, and an SD can reach 0.
#'
#' A coefficient's unit is the size at which its term would account for all of the response's
#' variance. Each SD is half Student t with 4 degrees of freedom and a scale of 1 unit. The
#' population's mean is normal about the pooled fit, and the effects of one SD of a covariate about
#' 0, with SDs of 10 units.
#'
#' The error variances have the prior of [prior_bayesm()] with `nu.e = 3`. Its `ssq` is the residual
#' variance of separate least-squares fits to at most 1,000 units. If those leave under 30 degrees
#' of freedom, it is the error variance of a random-coefficient model, by penalised maximum
#' likelihood. `fit$prior` holds the values.
#'
#' @inheritParams gpu_hmnl
#' @param formula A formula with a numeric response.
#' @param data A data frame with a row for each observation, in any order, or a [gpu_shard()]
#'   of one.
#' @param id A string: the column of `data` that identifies the unit.
#' @param covariates `NULL`, or a formula such as `~ region + size` of what describes a unit. Each
#'   covariate is centred, and shifts the mean of every coefficient.
#' @param units `NULL`, or a data frame of covariates with a row for each unit and the column `id`.
#'   Covariates that it lacks are taken from `data`.
#' @param keep `NULL`, or a whole number or `Inf`: the most draws of every unit's coefficients to
#'   store, over all chains, for `predict()` and `loo()`. The default is that of [gpu_hmnl()].
#' @return A [gpubayes_fit] with the parameters and fields of [gpu_hmnl()]'s. `coef()` gives each
#'   unit's posterior mean coefficients, and `sigma()` its posterior mean error SD, whose stored
#'   draws are `fit$kept$sigma`.
#' @examples
#' fit <- gpu_hlm(weight ~ Time, ChickWeight, id = "Chick", covariates = ~Diet, seed = 1)
#' fit
#' summary(fit, "effect")
#' head(coef(fit))
#' head(sigma(fit))
#' @export
gpu_hlm <- function(formula, data, id = "id", covariates = NULL, units = NULL, prior = NULL,
                    keep = NULL, ..., chains = 4, warmup = 1000, draws = 5000, thin = 1,
                    seed = NULL, device = NULL, precision = NULL, progress = interactive(),
                    until_ess = NULL, max_draws = NULL, checkpoint = NULL,
                    checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_hlm, panel_advice)
  with_ranks(is_shard(data), device, {
    data <- own_part(data)
    plan <- sampling_plan(
      chains, warmup, draws, thin, seed, device, precision, progress, until_ess, max_draws,
      checkpoint, checkpoint_interval
    )
    keep <- check_keep(keep)
    prior <- check_prior(prior)
    with_released_reading(released = is_released(plan), {
      design <- unit_design(formula, data, id, aside = all.vars(covariates))
      covariates <- covariate_design(covariates, data, units, id, design$ids, "units")
    })
    check_effects(covariates, length(design$names))
    population <- linear_population(prior, design, covariates, is_released(plan))
    design <- population$design
    prior <- population$prior
    counts <- lengths(list(Units = as_whole(design)$ids, rows = as_whole(design)$rows))
    description <- describe_model(
      "Hierarchical linear model", formula, counts, design, covariates, prior
    )
    record <- panel_record(description, design, covariates, population, keep)
    record$error_prior <- list(degrees = prior$nu.e, scale = stats::median(prior$ssq))
    run_sampler(hlm_spec(record, design), plan)
  })
}

#' @rdname gpu_hlm
#' @param object The result of `gpu_hlm()`.
#' @export
coef.gpubayes_hlm <- function(object, ...) {
  open_fit(object)$coefficients
}

#' @rdname gpu_hlm
#' @importFrom stats sigma
#' @export
sigma.gpubayes_hlm <- function(object, ...) {
  open_fit(object)$sigma
}
