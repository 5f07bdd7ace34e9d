# Computes R-hat and effective sample sizes, and warns about them.

# These are the thresholds of Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), "Rank-
# normalization, folding, and localization", Bayesian Analysis 16, 667-718.
max_rhat <- 1.01
min_ess <- 400

# In fewer draws than this, a healthy chain may reject every proposal.
min_draws_for_stuck <- 20

diagnose_fit <- function(fit) {
  # A worker's GPU may have made the draws, so this session's is not demanded.
  device <- if (identical(fit$sampling$device, "gpu")) "auto" else "cpu"
  diagnostics <- .Call(C_diagnose, fit$draws, fit$sampling$superchains %||% 0L, device)
  diagnostics[is.nan(diagnostics)] <- NA
  dimnames(diagnostics) <- list(dimnames(fit$draws)$variable, c("rhat", "ess_bulk", "ess_tail"))
  fit$diagnostics <- diagnostics
  fit
}

warn_of_convergence <- function(fit) {
  problem <- convergence_problem(fit)
  if (!is.null(problem)) warn(problem, class = "gpubayes_convergence")
}

# Only the first `checked` variables count, if the sampler has said how many, and none that is
# `constant` by construction.
checked_diagnostics <- function(fit) {
  diagnostics <- utils::head(fit$diagnostics, fit$sampling$checked %||% Inf)
  diagnostics[!seq_len(nrow(diagnostics)) %in% fit$sampling$constant, , drop = FALSE]
}

# Returns the text of the convergence warning, or NULL.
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
  suspects <- rownames(diagnostics)[c(which(unknown), which.max(rhat))]
  found <- c(
    report(
      paste("R-hat is above", max_rhat), rhat > max_rhat,
      worst(which.max(rhat), sprintf("%.3f", rhat))
    ),
    report(paste("ESS is below", min_ess), ess < min_ess, worst(which.min(ess), floor(ess))),
    report(
      "There are too few distinct draws to estimate R-hat or ESS", unknown,
      paste("first:", rownames(diagnostics)[which.max(unknown)])
    ),
    stuck_chains(fit$draws, match(suspects, rownames(fit$diagnostics)))
  )
  if (length(found) > 0) {
    advice <- "Raise `draws` or `thin`, and perhaps `warmup`, before relying on this fit."
    paste(c(found, advice), collapse = "\n")
  }
}

# Names the chains in which the first of these `variables` has never moved, or returns NULL.
stuck_chains <- function(draws, variables) {
  if (length(variables) == 0 || nrow(draws) < min_draws_for_stuck) {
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
