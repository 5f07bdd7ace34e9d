#' Mixed models
#'
#' Fits a generalised linear mixed model written in lme4's syntax. [regression_families] lists the
#' families, [regression_terms] has smooths and the formulas for zeros and dispersion, and
#' [gpubayes_data] says how the columns are read.
#'
#' Group terms may have correlated slopes, `(x | g)`, or independent ones, `(x || g)`. Factors may
#' be nested, `(1 | a/b)`, combined, `(1 | a:b)`, or crossed. One factor can have at most 20
#' columns of effects, in one term or several.
#'
#' A fixed column that earlier ones add up to is dropped with a message, unless the prior is a
#' Laplace or a horseshoe, or the columns outnumber the rows. If they only nearly add up to it,
#' because a date or a year lies far from 0, that is an error: centre the variable.
#'
#' With `precision = "single"` the model matrix is stored in float, which halves its memory.
#' Arithmetic is always in double, and a gaussian model is also stored so.
#'
#' @section A fixed factor of many levels:
#' A fixed factor of 100 or more levels is stored as one code for each row, and not as columns of
#' the model matrix. The coefficients, their names and their priors are the same. This needs:
#'
#' * an intercept, and more than two rows for each coefficient;
#' * treatment contrasts, which are R's default unless the factor is ordered;
#' * no interaction with the factor;
#' * default, normal or flat priors on the coefficients, or [prior_rstanarm()];
#' * no group intercepts for the factor itself, or for groups that are made of its whole levels.
#'
#' Only the largest such factor is stored so. Any other has columns, and at most 10,000 levels.
#' Every coefficient's draws are kept, which for 5,000 levels is 400 MB at the default `draws`.
#'
#' @section Default priors:
#' The defaults are weak and take their scales from the data, so the answer does not depend on the
#' units or the origin of a column, or on the units of a continuous response. With enough data it
#' agrees with `lme4` and `glmmTMB`. The fit prints the priors that it used, and [prior_rstanarm()]
#' gives those of rstanarm. [regression_families] has the priors of `sigma`, the thresholds and the
#' families' other parameters, and [regression_terms] those of `zi`, `dispersion` and smooths.
#'
#' | Parameter | Prior |
#' |---|---|
#' | Slope | Centred on 0, with scale `2.5 * s / r` |
#' | Intercept, with the predictors centred | Centred on `m`, with scale `2.5 * s` |
#' | A group SD | Half Student t with 3 degrees of freedom and scale `e / r` |
#' | A group term's correlations | LKJ(1), which is uniform |
#'
#' The slopes and the intercept are normal for a gaussian or lognormal response with the
#' identity link and no censoring. Otherwise they are Student t with 3 degrees of freedom, unless
#' there are more than 8 columns and fewer than two rows for each.
#'
#' `m` is the link of the mean response, less any offset. `s` is the SD of a gaussian or student
#' response, less any offset, and `e` that of what least squares on the fixed columns leaves. Both
#' are at least the geometric mean of any `se`. For a lognormal, all three are those of the log
#' response. With a log link, `s` and `e` are those of the log response, but at least 1. With a
#' logit, probit or cloglog link they are 1, and with any other link they are the link of the mean
#' response. Without an intercept, the slopes' centres are those that come nearest to giving `m` in
#' every row.
#'
#' For a slope, `r` is the SD of what the other columns leave of its column; with fewer than two
#' rows for each column, it is the column's own SD. In a group term each column is first replaced by
#' what the term's earlier columns leave of it, which centres it if the term has an intercept, and
#' `r` is its root mean square. The SDs and correlations are reported for the columns as you gave
#' them.
#'
#' In a binomial model, a fixed factor of many small levels inflates the other slopes: with five
#' rows a level, by about a quarter in [glm()] and a half under wide priors. So if the largest
#' factor has 10 or more levels, with on average fewer than 100 of the rarer outcome, the default
#' `prior` adds one success and one failure to each level that has both (2/3 of each with a probit
#' or cloglog link). They are shared among its rows by their information. The slopes then agree with
#' a conditional logit from about five rows a level; with two or three, a strong effect comes out
#' too small. The pseudo-counts do not enter `log_lik()`. To compare small levels with each other,
#' use group effects.
#'
#' @inheritParams gpu_hmnl
#' @param formula A formula with at least one group term, such as `y ~ x + (1 + x | g)`. It may have
#'   smooths, and a `Surv()` as its response. The group term may be in `zi` or `dispersion` instead.
#' @param data A data frame, a [gpu_shard()] of one, or `NULL` if the variables are in the formula's
#'   environment.
#' @param family A family's name, or a family object or function of stats, brms or glmmTMB. See
#'   [regression_families].
#' @param zi,dispersion `NULL`, or a formula with no left side: for the log odds of a certain zero,
#'   and for the log of the family's dispersion. See [regression_terms].
#' @param se A numeric vector of known standard errors, which take the place of `sigma`. Like
#'   `weights`, it is looked up in `data` first.
#' @param prior_zi,prior_dispersion,prior_smooth `NULL` for the default, or a prior such as
#'   [prior_normal()]: for all the coefficients of `zi`, for those of `dispersion`, and for the SD
#'   of each smooth.
#' @param prior_only `TRUE` to sample the prior and ignore the likelihood, or `FALSE`. Default
#'   priors still take their scales from the data.
#' @param weights A numeric vector that multiplies each row's log likelihood, so a weight of 2
#'   counts the row twice. For a binomial proportion it is the number of trials.
#' @param offset A numeric vector that is added to the linear predictor.
#' @param subset A logical or numeric vector of the rows to use. Like `weights` and `offset`, it is
#'   looked up in `data` first.
#' @param na.action A function or its name, as in [lm()]. A message says how many rows it dropped.
#' @param contrasts `NULL`, or a named list of contrasts for the fixed factors, as in [lm()].
#'   As in lme4, it does not apply within group terms; contrasts set on a factor do.
#' @param prior,prior_intercept,prior_aux,prior_covariance `NULL` for the default, or a prior such
#'   as [prior_normal()]: for the slopes; the intercept; the family's dispersion, such as `sigma`,
#'   or the gaps between thresholds; and the group terms. `prior = prior_rstanarm()` gives all of
#'   rstanarm's defaults. Where rstanarm has `NULL` for a flat prior, use [prior_flat()].
#' @param keep `NULL`, or a whole number or `Inf`: the most draws of all group effects to store,
#'   over all chains, for predictions and `loo()`. The default is 1,000, or what fits in 128 MiB.
#' @param chains A whole number. Chains run in fours, so fewer than four take as long as four.
#' @return A [gpubayes_fit]. Its parameters are the model matrix's columns; those of the
#'   [family][regression_families] and of any [further terms][regression_terms]; and for each
#'   factor, such as `g`, `sd[g,(Intercept)]` and `cor[g,(Intercept),x]`. [update()] fits it again
#'   with another formula or other arguments.
#' @seealso [gpu_glm()] for models with no groups, `vignette("multilevel", "gpubayes")` and
#'   `vignette("families", "gpubayes")`.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' fit
#'
#' gpu_glmer(cbind(ncases, ncontrols) ~ alcgp + (1 | agegp), esoph, family = binomial, seed = 1)
#' @importFrom stats gaussian
#' @export
gpu_glmer <- function(formula, data = NULL, family = gaussian, weights, offset, subset,
                      na.action, contrasts = NULL, prior = NULL, # nolint: object_name_linter.
                      prior_intercept = NULL, prior_aux = NULL, prior_covariance = NULL,
                      keep = NULL, ..., zi = NULL, dispersion = NULL, se, prior_zi = NULL,
                      prior_dispersion = NULL, prior_smooth = NULL, prior_only = FALSE, chains = 4,
                      warmup = 500, draws = 2500, thin = 1,
                      seed = NULL, device = NULL, precision = NULL, progress = interactive(),
                      until_ess = NULL, max_draws = NULL, checkpoint = NULL,
                      checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_glmer, regression_advice)
  priors <- list(
    prior, prior_intercept, prior_aux, prior_covariance, prior_zi, prior_dispersion, prior_smooth
  )
  run_regression(
    match.call(), parent.frame(), formula, data, family, zi, dispersion, contrasts, TRUE, priors,
    prior_only, check_keep(keep), device, sampling_plan(
      chains, warmup, draws, thin, seed, device, precision, progress, until_ess, max_draws,
      checkpoint, checkpoint_interval
    )
  )
}

#' Generalised linear models
#'
#' Fits a regression with no group terms. With [prior_horseshoe()], or any other proper prior, there
#' may be more predictors than rows. [regression_families] lists the families, and
#' [regression_terms] has smooths, censoring and the formulas for zeros and dispersion.
#'
#' @inheritSection gpu_glmer A fixed factor of many levels
#' @inheritSection gpu_glmer Default priors
#' @inheritParams gpu_glmer
#' @param formula A formula, as in [glm()]. It may have smooths, and a `Surv()` as its response.
#' @param prior,prior_intercept,prior_aux `NULL` for the default, or a prior such as
#'   [prior_normal()]: for the slopes; the intercept; and the family's dispersion, such as `sigma`,
#'   or the gaps between thresholds. `prior = prior_rstanarm()` gives all of rstanarm's defaults.
#'   Where rstanarm has `NULL` for a flat prior, use [prior_flat()].
#' @return A [gpubayes_fit]. Its parameters are the model matrix's columns; those of the
#'   [family][regression_families] and of any [further terms][regression_terms]; and a horseshoe's
#'   `global_scale` and `slab_scale`.
#' @seealso [gpu_glmer()], which also describes redundant columns and `precision`.
#' @examples
#' gpu_glm(breaks ~ wool + tension, warpbreaks, family = "negative_binomial", seed = 1)
#'
#' gpu_glm(mpg ~ ., mtcars, prior = prior_horseshoe(global_scale = 0.1, autoscale = TRUE), seed = 1)
#' @export
gpu_glm <- function(formula, data = NULL, family = gaussian, weights, offset, subset,
                    na.action, contrasts = NULL, prior = NULL, # nolint: object_name_linter.
                    prior_intercept = NULL, prior_aux = NULL, ..., zi = NULL, dispersion = NULL, se,
                    prior_zi = NULL, prior_dispersion = NULL, prior_smooth = NULL,
                    prior_only = FALSE, chains = 4, warmup = 500, draws = 2500, thin = 1,
                    seed = NULL, device = NULL, precision = NULL, progress = interactive(),
                    until_ess = NULL, max_draws = NULL, checkpoint = NULL,
                    checkpoint_interval = NULL) {
  refuse_arguments(...names(), ...length(), gpu_glm, regression_advice)
  priors <- list(prior, prior_intercept, prior_aux, NULL, prior_zi, prior_dispersion, prior_smooth)
  run_regression(
    match.call(), parent.frame(), formula, data, family, zi, dispersion, contrasts, FALSE, priors,
    prior_only, NULL, device, sampling_plan(
      chains, warmup, draws, thin, seed, device, precision, progress, until_ess, max_draws,
      checkpoint, checkpoint_interval
    )
  )
}

# `call` is the user's, and `envir` is where it was made. `priors` are in the order of
# `prior_kinds`. The `plan` is not evaluated until any ranks are working together.
run_regression <- function(call, envir, formula, data, family, zi, dispersion, contrasts, grouped,
                           priors, prior_only, keep, device, plan) {
  force(call)
  force(envir)
  force(keep)
  check_flag(prior_only, "prior_only")
  family <- regression_family(family)
  if (!is.null(check_side(zi, "zi")) && !is_empty_side(zi)) family <- family_with_zeros(family)
  others <- other_formulas(zi, dispersion, !is.null(call[["se"]]), regression_families[[family]])
  with_ranks(is_shard(data), device, arguments = list(formula, contrasts), {
    force(plan)
    agreed(list(family, names(others), prior_only, keep), "their model")
    data <- own_part(data)
    refuse_equal_parts(data)
    design <- with_released_reading(released = is_released(plan), regression_design(
      call, envir, formula, data, family, contrasts, grouped,
      !prior_only && allows_coded_factor(priors), others
    ))
    design$prior_only <- prior_only
    run_sampler(new_regression_spec(design, call, family, priors, keep, is_released(plan)), plan)
  })
}

regression_advice <- c(
  "adapt_delta control max_treedepth" =
    "Leave it out: the sampler tunes itself. If chains disagree, raise `warmup` and `draws`.",
  "QR sparse" = "Leave it out: it sets how rstanarm computes, and is not needed here.",
  "algorithm method REML nAGQ" =
    "Leave it out: the fit is always a sample of the exact posterior, by MCMC.",
  "init init_r start etastart mustart" = "Leave it out: the chains find their own starting values.",
  "prior_PD sample_prior" = "To sample the prior alone, use `prior_only`.",
  "ziformula hu" = "Use `zi`.",
  "dispformula sigma shape phi" = "Use `dispersion`.",
  "sei vi" = "Give the standard errors as `se`.",
  knots = "Leave it out: mgcv places a smooth's knots.",
  "backend save_pars stanvars silent" = "Leave it out: it sets how brms runs Stan.",
  link = "Give the link in `family`, as in binomial(link = \"probit\").",
  random = "Put terms such as (1 | group) in gpu_glmer()'s `formula`.",
  prior_covariance = "It is for the group terms of gpu_glmer().",
  keep = "It is for gpu_glmer()'s group effects; here every draw is kept."
)
