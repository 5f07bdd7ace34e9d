#' Posterior predictive checks of a regression
#'
#' Draws one of bayesplot's `ppc_*()` plots, which compare the response with simulated ones. Call it
#' as `bayesplot::pp_check(fit, type = "bars")`. A binomial's response is its count of successes.
#' A row appears as often as its weight says, except in the LOO plots.
#'
#' The types `"loo_pit_overlay"`, `"loo_pit_qq"`, `"loo_intervals"` and `"loo_ribbon"` compare each
#' row with its prediction from the other rows, by Pareto-smoothed importance sampling. Ties in the
#' probability integral transform are broken at random, so it is uniform under a true model for
#' counts too. `"error_binned"` uses expected responses, and a binomial's proportions.
#'
#' Simulated responses are not censored. So a right-censored response allows only `"km_overlay"` and
#' `"km_overlay_grouped"`, for which bayesplot needs ggfortify, and other censoring allows no plot.
#'
#' @param object The result of [gpu_glmer()] or [gpu_glm()].
#' @param type,plotfun The name of a `ppc_*()` function, with or without the prefix, or a function
#'   of `y` and `yrep`. The first is brms's name for the argument, and the second rstanarm's.
#' @param ndraws,nreps A whole number of simulated data sets, likewise. The default is 50 for
#'   overlaid curves, 8 for plots with a panel for each, up to 4,000 for the LOO plots, and
#'   otherwise up to 1,000.
#' @param seed A whole number that seeds this call alone, or `NULL` to follow [set.seed()].
#' @param ... Arguments for bayesplot's function. `group` and `x` may name a variable of the model.
#' @return A ggplot.
#' @examplesIf requireNamespace("bayesplot", quietly = TRUE)
#' fit <- gpu_glm(breaks ~ wool + tension, warpbreaks, family = poisson, seed = 1)
#' bayesplot::pp_check(fit, type = "stat_grouped", stat = "sd", group = "tension")
#' @exportS3Method bayesplot::pp_check
# nolint start: object_name_linter.
pp_check.gpubayes_glm <- function(object, plotfun = "dens_overlay", nreps = NULL, seed = NULL, ...,
                                  type = NULL, ndraws = NULL) {
  # nolint end
  if (!is.null(type) && !missing(plotfun)) fail("Give `type` or `plotfun`, not both.")
  if (!is.null(ndraws) && !is.null(nreps)) fail("Give `ndraws` or `nreps`, not both.")
  fit <- with_weights_as_trials(open_coded_fit(object))
  plotfun <- type %||% plotfun
  name <- if (is.function(plotfun)) "" else ppc_name(plotfun)
  if (!is.function(plotfun)) plotfun <- getExportedValue("bayesplot", name)
  available <- length(draw_rows(fit))
  count <- check_count(
    ndraws %||% nreps %||% min(available, usual_replicates(name)),
    if (is.null(nreps)) "ndraws" else "nreps",
    most = available
  )
  check_size(count, length(fit$y), "Use fewer `ndraws`, or plot(fit, type = \"predictive\").")
  arguments <- list(...)
  if ("newdata" %in% names(arguments)) {
    fail("pp_check() has no `newdata`. Give posterior_predict() of it to bayesplot's function.")
  }
  for (role in intersect(c("group", "x"), names(arguments))) {
    given <- arguments[[role]]
    if (is.character(given) && length(given) == 1) {
      arguments[[role]] <- fit$data[[check_columns(given, fit$data)]]
    }
  }
  if ("status_y" %in% names(formals(plotfun)) || grepl("^ppc_km_", name)) {
    arguments$status_y <- arguments[["status_y"]] %||% event_status(fit)
  } else {
    refuse_censored(fit, "This plot")
  }
  # A LOO plot leaves out a row with all of its weight.
  if (!is.null(fit$weights) && !startsWith(name, "ppc_loo_")) {
    rows <- rows_by_weight(fit, max_predictive_rows)
    check_size(count, length(rows), "Use fewer `ndraws`.")
    by_row <- lengths(arguments) == length(fit$y) & names(arguments) %in% c(
      "group", "x", "status_y"
    )
    arguments[by_row] <- lapply(arguments[by_row], `[`, rows)
    fit <- fit_rows(fit, rows)
  }
  if (any(c("lw", "psis_object", "pit") %in% names(arguments))) name <- ""
  seeded(seed, draw_ppc(fit, name, plotfun, count, arguments))
}

# The data stay out of the calls, which an error would print.
draw_ppc <- function(fit, name, plotfun, count, arguments) {
  if (name == "ppc_error_binned") {
    refuse_categories(fit, "A plot of errors")
    y <- fit$y
    yrep <- posterior_epred.gpubayes_glm(fit, draws = count)
  } else {
    y <- response_counts(fit)
    yrep <- posterior_predict.gpubayes_glm(fit, draws = count)
  }
  if (!startsWith(name, "ppc_loo_")) {
    return(do.call(function(...) plotfun(y, yrep, ...), arguments))
  }
  refuse_prior_only(fit, "A LOO plot")
  check_loo_count(count, "A LOO plot", "Raise `ndraws`.")
  # The efficiency sets only the length of the smoothed tail, and thinned draws are near 1 in it.
  psis <- loo::psis(-log_lik.gpubayes_glm(fit, draws = count), r_eff = rep(1, length(y)))
  if (startsWith(name, "ppc_loo_pit")) {
    pit <- randomised_pit(y, yrep, stats::weights(psis, log = FALSE))
    # bayesplot would say that it ignores `y`, which it was not given.
    suppressMessages(do.call(function(...) plotfun(pit = pit, ...), arguments))
  } else {
    do.call(function(...) plotfun(y, yrep, psis_object = psis, ...), arguments)
  }
}

# Returns each row's probability integral transform. Each column of the `weights` sums to 1.
randomised_pit <- function(y, yrep, weights) {
  observed <- along_rows(y, yrep)
  ties <- colSums(weights * (yrep == observed))
  unname(pmin(colSums(weights * (yrep < observed)) + stats::runif(length(y)) * ties, 1))
}

# Returns 1 for each exact response and 0 for each that is censored on the right.
event_status <- function(fit) {
  is_exact <- exact_rows(fit)
  if (any(fit[["upper"]][!is_exact] < Inf)) {
    fail(
      "A Kaplan-Meier plot needs right censoring, but this response is censored on the left or in ",
      "intervals.\nCensor the result of posterior_predict() as the data were, and plot that."
    )
  }
  as.double(is_exact)
}

ppc_name <- function(plotfun) {
  if (!is.character(plotfun) || length(plotfun) != 1 || is.na(plotfun)) {
    fail(
      "`type` or `plotfun` must be a function of bayesplot or its name, not ", describe(plotfun),
      "."
    )
  }
  name <- sub("^(ppc_)?", "ppc_", plotfun)
  known <- grep("^ppc_", getNamespaceExports("bayesplot"), value = TRUE)
  if (!name %in% known) {
    fail("bayesplot has no `", name, "`.", did_you_mean(name, known))
  }
  name
}

usual_replicates <- function(name) {
  if (startsWith(name, "ppc_loo_")) {
    return(4000)
  }
  panels <- "^ppc_(error_)?(hist|dens|boxplot|freqpoly|scatter|binned)(_grouped)?$"
  if (grepl("overlay", name)) 50 else if (grepl(panels, name)) 8 else 1000
}
