#' K-fold cross-validation of a regression
#'
#' Fits the model again without each fold of the rows, and scores those rows. Call it as
#' `loo::kfold(fit)`, and compare fits with `loo::loo_compare()`. Give them the same `folds`, or the
#' same `seed`.
#'
#' The refits share the fit's design: its columns, smooths, categories and levels, and its priors as
#' they were scaled to all the rows. They have its `chains`, `warmup` and `thin`, at least the
#' default `keep`, and the device and precision of [gpu_options()]. Any pseudo-counts of the
#' [default prior][regression_priors] come from a refit's own rows. One warning reports those that
#' may not have converged.
#'
#' A group with no row left gets effects from the population, so folds of whole groups measure how
#' well the model predicts a new group. Each row is scored by itself. As in
#' [`loo::loo()`][loo.gpubayes_fit], its weight multiplies its log likelihood.
#'
#' @param x The result of [gpu_glmer()] or [gpu_glm()], without `prior_only`.
#' @param K A whole number of folds, or `NULL`. The default is 10, or one for each level if `group`
#'   is given without `folds`.
#' @param ... Must be empty. The arguments after it are given by name.
#' @param folds `NULL` for random folds; a vector with the fold of each fitted row; or a string, as
#'   in brms: `"grouped"` keeps each level of `group` in one fold, `"stratified"` spreads each level
#'   over the folds, and `"loo"` holds out one row at a time.
#' @param group The name of a grouping factor or another variable of the model, a vector with a
#'   value for each fitted row, or `NULL`. Without `folds`, its levels are held out whole.
#' @param draws A whole number of draws for each chain of a refit, or `NULL` for the fit's.
#' @param seed A whole number that seeds the folds and the refits, or `NULL` to follow [set.seed()].
#' @return An object of loo's class `"kfold"`. Its `estimates` are the totals, and its `pointwise`
#'   each row's values, of `elpd_kfold`, `p_kfold` and `kfoldic`. Its attribute `"folds"` has each
#'   row's fold. `p_kfold` is `NA` if the fit kept fewer than 25 draws of its group effects.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' fit <- gpu_glmer(weight ~ Time + (1 | Chick), ChickWeight, seed = 1)
#' loo::kfold(fit, K = 3, seed = 1)
#' loo::kfold(fit, K = 3, group = "Chick", seed = 1)
#' @exportS3Method loo::kfold
# nolint start: object_name_linter.
kfold.gpubayes_glm <- function(x, K = NULL, ..., folds = NULL, group = NULL, draws = NULL,
                               seed = NULL) {
  # nolint end
  check_dots_empty(..., .known = names(formals(kfold.gpubayes_glm)))
  fit <- open_coded_fit(x)
  refuse_prior_only(fit, "loo::kfold()")
  seeded(seed, {
    folds <- assign_folds(fit, K, folds, group)
    rows <- split(seq_along(folds), folds)
    scores <- score_by_refits(fit, rows, "loo::kfold()", draws)
  })
  elpd <- unsplit(lapply(scores, `[[`, "elpd"), folds)
  pointwise <- score_columns(elpd, fitted_log_scores(fit))
  colnames(pointwise) <- c("elpd_kfold", "p_kfold", "kfoldic")
  structure(
    list(estimates = score_totals(pointwise), pointwise = pointwise),
    class = c("kfold", "loo"), K = length(rows), folds = folds,
    yhash = response_hash(scored_response(fit))
  )
}

fitted_log_scores <- function(fit) {
  if (length(fit$groups) > 0 && length(fit$kept$chain) < min_loo_draws) {
    return(NA_real_)
  }
  points <- likelihood_points(fit, "loo::kfold()")
  unlist(map_chunks(points$count, points$width, function(some) {
    log_column_means(points$log_likelihood(some))
  }))
}

default_folds <- 10

# Returns the number of each row's fold. `count` is the user's `K`.
assign_folds <- function(fit, count, folds, group) {
  rows <- length(fit$y)
  scheme <- if (is.character(folds) && length(folds) == 1) {
    check_option(folds, "folds", c("grouped", "stratified", "loo"))
  }
  if (identical(scheme, "loo")) folds <- seq_len(rows)
  if (length(folds) > 0 && !is.element(scheme %||% "", c("grouped", "stratified"))) {
    if (!is.null(group)) fail("These `folds` leave `group` nothing to decide. Give one of them.")
    folds <- row_classes(folds, "folds", rows)
    if (!is.null(count) && check_count(count, "K") != max(folds)) {
      fail("`K` is ", count, ", but `folds` has ", counted(max(folds), "fold"), ".")
    }
    return(folds)
  }
  if (!is.null(scheme) && is.null(group)) fail("`folds = \"", scheme, "\"` needs `group`.")
  level <- if (is.null(group)) seq_len(rows) else group_classes(fit, group)
  is_stratified <- identical(scheme, "stratified")
  units <- if (is_stratified) rows else max(level)
  usual <- if (is.null(scheme) && !is.null(group)) units else min(default_folds, units)
  count <- check_count(count %||% usual, "K", least = 2, most = units)
  if (is_stratified) {
    return(rep_len(seq_len(count), rows)[order(order(level, stats::runif(rows)))])
  }
  if (count == units) level else sample(rep_len(seq_len(count), units))[level]
}

group_classes <- function(fit, group) {
  if (is.character(group) && length(group) == 1) {
    group <- if (group %in% names(fit$groups)) {
      code_block(fit, fit$data, seq_along(fit$y), group, NULL, TRUE)$groups[[group]]$level
    } else {
      advice <- "\nA fit holds only its model's variables. Give any other as a vector."
      fit$data[[check_columns(group, fit$data, advice = advice)]]
    }
  }
  row_classes(group, "group", length(fit$y))
}

# Numbers the distinct values of the argument called `name`.
row_classes <- function(x, name, rows) {
  if (!is.atomic(x) || length(x) != rows || anyNA(x)) {
    fail(
      "`", name, "` must have a value for each of the ", big_number(rows), " fitted rows, and no ",
      "NA. It is ", describe(x), "."
    )
  }
  classes <- match(x, sort(unique(x), method = "radix"))
  if (max(classes) < 2) fail("`", name, "` must have at least two different values.")
  classes
}
