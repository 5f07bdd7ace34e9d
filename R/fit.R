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

# A fit with no draws yet. `description` is the lines that print() begins with, and `headline` the
# variables that it shows. `fields` is a list of the model's own, and `sampler` a list of what only
# its job needs.
new_fit <- function(class, description, headline, fields, plan, sampler = list()) {
  fit <- list(format_version = fit_format_version, description = description, headline = headline)
  sampler <- c(list(format_version = sampler_format_version, seed = plan$seed), sampler)
  fit <- c(fit, stored_fields(fields), list(sampler = sampler))
  fit$probe <- probe_formula(fit)
  structure(fit, class = c(class, "gpubayes_fit"))
}

diagnose_fit <- function(fit) {
  diagnostics <- .Call(C_diagnose, fit$draws, fit$sampling$superchains %||% 0L)
  diagnostics[is.nan(diagnostics)] <- NA
  dimnames(diagnostics) <- list(dimnames(fit$draws)$variable, c("rhat", "ess_bulk", "ess_tail"))
  fit$diagnostics <- diagnostics
  fit
}

warn_of_convergence <- function(fit) {
  problem <- convergence_problem(fit)
  if (!is.null(problem)) warn(problem, class = "gpubayes_convergence")
}

# Every method reads a fit through this.
open_fit <- function(fit) {
  if (!isTRUE(fit$format_version %in% 2:fit_format_version)) {
    fail("This version of gpubayes cannot read this fit. Update the package.")
  }
  fit
}

most_rhat <- 1.01

# Only the first `checked` variables count, if the sampler has said how many.
checked_diagnostics <- function(fit) {
  utils::head(fit$diagnostics, fit$sampling$checked %||% Inf)
}

# The text of the convergence warning, or NULL.
convergence_problem <- function(fit) {
  diagnostics <- checked_diagnostics(fit)
  rhat <- diagnostics[, "rhat"]
  ess <- pmin(diagnostics[, "ess_bulk"], diagnostics[, "ess_tail"], na.rm = TRUE)
  report <- function(what, bad, example) {
    count <- sum(bad, na.rm = TRUE)
    if (count > 0) sprintf("%s for %d of %d parameters (%s).", what, count, length(bad), example)
  }
  worst <- function(at, values) paste0("worst: ", rownames(diagnostics)[at], ", ", values[at])
  unknown <- !stats::complete.cases(diagnostics)
  found <- c(
    report(
      paste("R-hat is above", most_rhat), rhat > most_rhat,
      worst(which.max(rhat), sprintf("%.3f", rhat))
    ),
    report("ESS is below 400", ess < 400, worst(which.min(ess), floor(ess))),
    report(
      "There are too few distinct draws to estimate R-hat or ESS", unknown,
      paste("first:", rownames(diagnostics)[which.max(unknown)])
    ),
    stuck_chains(fit$draws, c(which(unknown), which.max(rhat)))
  )
  if (length(found) > 0) {
    advice <- "Raise `draws` or `thin`, and perhaps `warmup`, before relying on this fit."
    paste(c(found, advice), collapse = "\n")
  }
}

# Names the chains in which the first of these `variables` has never moved, or gives NULL.
stuck_chains <- function(draws, variables) {
  if (length(variables) == 0 || nrow(draws) < 20) {
    return(NULL)
  }
  variable <- variables[1]
  # Every fit comes here, so only a chain that ends where it began is read in full.
  suspects <- which(draws[1, , variable] == draws[nrow(draws), , variable])
  still <- function(chain) all(draws[, chain, variable] == draws[1, chain, variable])
  stuck <- Filter(still, suspects)
  if (length(stuck) > 0) {
    sprintf(
      "%s never moved in %d of %d chains (first: chain %d).", dimnames(draws)[[3]][variable],
      length(stuck), ncol(draws), stuck[1]
    )
  }
}

# The full names that `variables` stands for: "mean" is every "mean[...]".
select_variables <- function(fit, variables) {
  all <- rownames(fit$diagnostics)
  if (is.null(variables)) {
    return(all)
  }
  if (!is.character(variables) || length(variables) == 0 || anyNA(variables)) {
    fail("`variables` must be names of parameters, not ", describe(variables), ".")
  }
  groups <- sub("\\[.*", "", all)
  unknown <- setdiff(variables, c(all, groups))
  if (length(unknown) > 0) {
    fail("The fit has no parameter `", unknown[1], "`.", did_you_mean(unknown[1], c(all, groups)))
  }
  places <- pmin(match(all, variables), match(groups, variables), na.rm = TRUE)
  all[order(places, na.last = NA)]
}
