#' Fitted models
#'
#' Every sampler returns a `gpubayes_fit`. It is plain R data, so it survives [saveRDS()] and opens
#' on a machine with no GPU. It holds its chains' last state, from which [gpu_extend()] continues.
#'
#' A fit holds the columns that it used, and copies of your own functions and variables that its
#' formula uses. So its answers stay the same when those change or are gone. If a formula takes
#' something by another route, such as [getOption()], and no longer gives the fitted values, a
#' prediction is an error.
#'
#' What is used is found by reading the code, and a variable that the code does not name is not
#' stored. A list that is read only as in `cfg$k`, `cfg[["k"]]` or `with(cfg, k)` is stored with
#' just those entries. Used in any other way, as in `f(cfg)`, it is stored whole. A name that may be
#' a column of a table that is known only when the code runs, as `w` is in
#' `function(d) with(d, w)`, also stores your variable `w` if you have one. Write `d$w` to avoid
#' that.
#'
#' `print()` shows the model and its main parameters, and `summary()` all of them. `plot()` draws
#' intervals or traces. [posterior::as_draws()] and its relatives, and `coda::as.mcmc.list()`, give
#' the draws of the population parameters.
#'
#' R-hat and the effective sample sizes (ESS) are those of [posterior::rhat()],
#' [posterior::ess_bulk()] and [posterior::ess_tail()]; [gpu_sample()] uses nested R-hat for many
#' short chains. A sampler gives a warning of class `gpubayes_convergence` if any parameter has an
#' R-hat above 1.01, a bulk or tail ESS below 400, or too few distinct draws to estimate them. All
#' three are missing if any draw is not finite.
#'
#' @param x,object A `gpubayes_fit`.
#' @param ... For `plot()`, arguments for the plot's frame, such as `main` and `xlim`.
#' @return `summary()` gives a data frame with a row for each parameter: its mean, median, SD,
#'   quantiles, R-hat, and bulk and tail ESS. They are missing for a generated quantity that is
#'   missing in any draw. `print()` and `plot()` return the fit, invisibly.
#' @examples
#' fit <- gpu_hmnl(choice ~ zoom + price, subset(cameras, id <= 60), draws = 2000, seed = 1)
#' fit
#' summary(fit)
#' plot(fit)
#' plot(fit, type = "trace", variables = "mean")
#' as_draws(fit)
#' head(as.data.frame(fit, variables = "mean"))
#' @name gpubayes_fit
NULL

# Raise this, and migrate older fits in open_fit(), when a stored field changes its meaning.
fit_format_version <- 3L

new_fit <- function(spec, run_state, seed) {
  batches <- run_state$batches
  fit <- structure(spec$record, class = spec$fit_class)
  fit$draws <- run_state$draws
  fit$sampling <- list(
    chains = ncol(fit$draws), warmup = run_state$warmup, draws = nrow(fit$draws),
    thin = run_state$thin, device = paste(unique(collect_field(batches, "device")), collapse = "+"),
    precision = batches[[1]]$precision
  )
  fit$sampler <- store_run_state(fit$sampler, run_state, seed)
  diagnose_fit(add_results(spec, fit, run_state))
}

# Every method reads a fit through this.
open_fit <- function(fit) {
  if (!isTRUE(fit$format_version %in% 2:fit_format_version)) {
    fail("This version of gpubayes cannot read this fit. Update the package.")
  }
  fit
}

# Returns the name of each variable without its index, so "mean" for "mean[price]".
base_names <- function(variables) {
  sub("\\[.*", "", variables)
}

# Returns the full names that `variables` stands for: "mean" is every "mean[...]".
select_variables <- function(fit, variables) {
  all <- rownames(fit$diagnostics)
  if (is.null(variables)) {
    return(all)
  }
  if (!is.character(variables) || length(variables) == 0 || anyNA(variables)) {
    fail("`variables` must be names of parameters, not ", describe(variables), ".")
  }
  groups <- base_names(all)
  unknown <- setdiff(variables, c(all, groups))
  if (length(unknown) > 0) {
    fail("The fit has no parameter `", unknown[1], "`.", did_you_mean(unknown[1], c(all, groups)))
  }
  indices <- pmin(match(all, variables), match(groups, variables), na.rm = TRUE)
  all[order(indices, na.last = NA)]
}
