# Fits a regression again without some of its rows, and scores those.
#
# The held-out rows stay in the design with a weight of 0. So every refit has the fit's columns,
# smooths, categories, levels and priors, and a level with no row left gets effects from the
# population.

# `folds` is a list of vectors of rows. The result has a list for each fold, with each row's log
# predictive density `elpd`, and the `mcse` and `ess` of that. `what` names the user's function.
score_by_refits <- function(fit, folds, what, draws = NULL) {
  refit <- refitter(fit, what, draws)
  problems <- character()
  once <- without_repeats()
  scores <- once(lapply(folds, function(rows) {
    withCallingHandlers(
      held_out_scores(refit(rows), rows),
      gpubayes_convergence = function(condition) {
        problems <<- c(problems, conditionMessage(condition))
        invokeRestart("muffleWarning")
      },
      gpubayes_interrupted = function(condition) fail(what, " was interrupted.")
    )
  }))
  if (length(problems) > 0) {
    warn(
      length(problems), " of ", counted(length(folds), "refit"), " may not have converged. ",
      "In the first:\n", problems[1],
      class = "gpubayes_convergence"
    )
  }
  scores
}

# Returns a function from the rows to hold out to a fit of the others. It follows set.seed().
refitter <- function(fit, what, draws = NULL) {
  if (is_shard_fit(fit)) fail(what, " needs all the rows to refit.\nCall gpu_gather() first.")
  if (is.null(fit[["sampler"]])) {
    fail(
      what, " cannot refit this model: it is from an earlier version of gpubayes, or ",
      "`fit$sampler` was removed. Fit it again."
    )
  }
  fit$sampler <- open_sampler_format(fit$sampler, "This fit")
  fitted <- suppressMessages(fitted_design(fit))
  family <- regression_families[[fit$family]]
  fitted$design$largest_factor <- counted_factor(fit)
  record <- fit_record(fit)
  # The fingerprint of reduced gaussian rows depends on the weights.
  record$sampler$sketch <- NULL
  if (length(fit$kept$chain) < default_keep) record$sampler["keep"] <- list(NULL)
  sampling <- fit$sampling
  plan <- sampling_plan(
    sampling$chains, sampling$warmup, draws %||% sampling$draws, sampling$thin,
    seed = NULL, device = NULL, precision = NULL, progress = FALSE, until_ess = NULL,
    max_draws = NULL, checkpoint = NULL, checkpoint_interval = NULL
  )
  function(rows) {
    design <- fitted$design
    design$weights <- replace(design$weights %||% rep(1, length(design$y)), rows, 0)
    prior <- fit$prior
    # Only levels with both outcomes get pseudo-counts, so the fit's would betray the held-out rows.
    prior["pseudo_counts"] <- list(level_pseudo_counts(design, fitted$moments, family))
    tryCatch(
      {
        if (!any(weighted_trials(design) > 0)) fail("No row with any weight is left.")
        if (prior$kind == "flat") {
          refuse_unweighted_columns(design, fitted$moments, seq_along(fit$columns))
        }
        model <- regression_model(design, fitted$moments, prior, fit$family)
        run_sampler(regression_spec(record, model), plan)
      },
      gpubayes_error = function(error) {
        fail("The refit without ", name_rows(rows), " failed.\n", conditionMessage(error))
      }
    )
  }
}

# A refit's record has the original weights, which multiply the log likelihood as they do in loo().
held_out_scores <- function(refit, rows) {
  points <- likelihood_points(fit_rows(refit, rows), "A refit")
  join_chunks(map_chunks(points$count, points$width, function(some) {
    logs <- points$log_likelihood(some)
    # A link with a limited range gives no density to a row that a draw puts outside it.
    if (family_of(refit)$sign != 0) logs[is.na(logs)] <- -Inf
    if (any(column_maxima(logs) == -Inf)) {
      fail(
        "No draw of a refit gives ", name_rows(rows[some][column_maxima(logs) == -Inf]),
        " any density, so the score is minus infinity.\nUse a link with no limit to its range."
      )
    }
    elpd <- log_column_means(logs)
    ess <- nrow(logs) * relative_efficiency(logs, points$chain)
    spread <- moment_summary(exp(logs - along_rows(elpd, logs)))[, "sd"]
    list(elpd = elpd, mcse = spread / sqrt(ess), ess = ess)
  }))
}

# Returns largest_factor() of a fit whose prior has pseudo-counts, or else NULL.
counted_factor <- function(fit) {
  variable <- fit$prior[["pseudo_counts"]]$variable
  if (!is.null(variable)) {
    largest_factor(new_frame(fit$coding, variable, fit$data, observation_keys("data")))
  }
}

# Returns the rows that have all of a level's successes, or all of its failures. Without such a row
# the level would have no pseudo-counts, so the whole fit's draws flatter it.
lone_outcome_rows <- function(fit) {
  factor <- if (inherits(fit, "gpubayes_glm")) counted_factor(fit)
  if (is.null(factor)) {
    return(integer())
  }
  if (is_shard_fit(fit)) {
    fail("A score under pseudo-counts needs all the rows of each level.\nCall gpu_gather() first.")
  }
  has <- weighted_trials(fit) * cbind(fit$y, 1 - fit$y) > 0
  is_lone <- has & rowsum(has + 0, factor$level)[factor$level, ] == 1
  which(unname(rowSums(is_lone)) > 0 & fit$prior$pseudo_counts$counts > 0)
}

# Returns the result of loo::loo() with those `rows` scored by refits. Each refit leaves out a tenth
# of them, in different levels, and so keeps nearly all the information about the slopes.
with_lone_scores <- function(found, fit, rows) {
  count <- min(length(rows), 10)
  inform(
    "Refitting ", counted(count, "time"), " for ", counted(length(rows), "row"),
    " that alone give ",
    "a level of `", fit$prior$pseudo_counts$variable, "` both outcomes."
  )
  rows <- rows[order(counted_factor(fit)$level[rows])]
  with_refit_scores(found, fit, unname(split(rows, seq_along(rows) %% count)))
}

# Returns the result of loo::loo() with the scores of the rows in the `folds` from refits.
with_refit_scores <- function(found, fit, folds) {
  rows <- unlist(folds)
  exact <- join_chunks(score_by_refits(fit, folds, "loo::loo()"))
  within <- rowSums(found$pointwise[rows, c("elpd_loo", "p_loo"), drop = FALSE])
  totalled <- c("elpd_loo", "p_loo", "looic")
  found$pointwise[rows, totalled] <- score_columns(exact$elpd, within)
  found$pointwise[rows, "mcse_elpd_loo"] <- exact$mcse
  found$diagnostics$n_eff[rows] <- exact$ess
  found$diagnostics$pareto_k[rows] <- 0
  found$estimates <- score_totals(found$pointwise[, totalled, drop = FALSE])
  found[c(totalled, paste0("se_", totalled))] <- as.list(found$estimates)
  structure(found, refitted = sort(c(attr(found, "refitted"), rows)))
}

# Returns the result of loo::loo() with exact scores for the rows whose Pareto k is too high.
with_exact_scores <- function(found, fit, threshold) {
  is_high <- found$diagnostics$pareto_k > threshold
  # A row with no weight has a constant likelihood, which has no k and needs no refit.
  rows <- which(is_high & weighted_trials(fit) > 0)
  if (length(rows) > 0) {
    inform(
      "Refitting for ", counted(length(rows), "row"), " with a Pareto k above ", threshold, "."
    )
    found <- with_refit_scores(found, fit, as.list(rows))
  }
  found$diagnostics$pareto_k[which(is_high)] <- 0
  left <- sum(found$diagnostics$pareto_k > max_pareto_k, na.rm = TRUE)
  if (left > 0) {
    warn("Pareto k is still above ", max_pareto_k, " for ", counted(left, "row"), ".")
  }
  structure(found, refitted = attr(found, "refitted") %||% integer())
}

# Returns each row's held-out score, effective number of parameters and information criterion.
# `within` is its log predictive density in the whole fit.
score_columns <- function(elpd, within) {
  cbind(elpd, within - elpd, -2 * elpd)
}

score_totals <- function(pointwise) {
  cbind(Estimate = colSums(pointwise), SE = sqrt(nrow(pointwise)) * apply(pointwise, 2, stats::sd))
}
