#' Leave-one-out cross-validation
#'
#' Estimates how well the model predicts a further task of a fitted respondent, or for [gpu_hlm()] a
#' further row of a fitted unit, by Pareto-smoothed importance sampling of the kept draws. Call it
#' as `loo::loo(fit)`, and compare fits of the same data with `loo::loo_compare()`.
#'
#' For [gpu_glmer()] and [gpu_glm()] a point is a row, predicted from the others with its groups
#' known. As in rstanarm, its weight multiplies its log likelihood. [gpu_glm()] uses every draw.
#' For [gpu_sample()] the points are the elements of the generated `log_lik`.
#'
#' One task can say a lot about a respondent who answered few, so some high Pareto k values are
#' usual. If there are many, hold tasks out and use [predict()][predict.gpubayes_hmnl].
#'
#' For [gpu_glmer()] and [gpu_glm()], `reloo` or `k_threshold` fits the model again without each row
#' whose k is high, as [`loo::kfold()`][kfold.gpubayes_glm] does. That row gets its exact score and
#' a k of 0, and the attribute `"refitted"` lists such rows. A fit with `prior_only` is refused.
#'
#' If a binomial's default prior has [pseudo-counts][gpu_glmer], a row with a level's only success
#' or only failure is always scored by one of up to ten refits, and `waic()` refuses the fit.
#'
#' `loo::waic(fit)` has the same points. `loo::loo_compare()` warns if the fits have different
#' responses, as `y` and `log(y)` are, or different trials or weights. It cannot tell that of
#' [gpu_sample()]'s fits. There is no moment matching.
#'
#' @param x The result of [gpu_hmnl()], [gpu_hlm()], [gpu_glmer()], [gpu_glm()] or [gpu_sample()].
#' @param ... Must be empty. The arguments after it are given by name.
#' @param save_psis,cores,is_method As in `loo::loo()`.
#' @param reloo `TRUE` to refit a regression for each row with a high Pareto k, or `FALSE`.
#' @param k_threshold The number above which a k is high, or `NULL` for 0.7.
#' @param seed A whole number that seeds the refits, or `NULL` to follow [set.seed()].
#' @return The result of `loo::loo()` or `loo::waic()`. Its points are the tasks, sorted by
#'   respondent and then task, or the rows of the data in their order.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' fit <- gpu_hmnl(choice ~ zoom + price, subset(cameras, id <= 15),
#'   draws = 3000, keep = 2000, seed = 1
#' )
#' loo::loo(fit)
#' @exportS3Method loo::loo
loo.gpubayes_fit <- function(x, ..., save_psis = FALSE, # nolint: object_name_linter.
                             cores = getOption("mc.cores", 1), is_method = "psis",
                             reloo = !is.null(k_threshold), k_threshold = NULL, seed = NULL) {
  if ("moment_match" %in% ...names()) {
    fail("There is no argument `moment_match`. For a regression, use `reloo = TRUE`.")
  }
  check_dots_empty(..., .known = names(formals(loo.gpubayes_fit)))
  check_flag(save_psis, "save_psis")
  cores <- check_count(cores, "cores")
  is_method <- check_option(is_method, "is_method", c("psis", "tis", "sis"))
  fit <- open_coded_fit(x)
  if (check_flag(reloo, "reloo")) check_refits(fit, k_threshold, is_method)
  points <- likelihood_points(fit, "loo::loo()")
  found <- withCallingHandlers(
    loo_by_blocks(points, save_psis = save_psis, cores = cores, is_method = is_method),
    warning = function(condition) {
      if (reloo && grepl("Pareto k", conditionMessage(condition))) invokeRestart("muffleWarning")
    }
  )
  lone <- lone_outcome_rows(fit)
  if (length(lone) > 0) found <- seeded(seed, with_lone_scores(found, fit, lone))
  if (reloo) found <- seeded(seed, with_exact_scores(found, fit, k_threshold %||% max_pareto_k))
  structure(found, yhash = response_hash(points$response))
}

# Above this, loo calls importance sampling unreliable.
max_pareto_k <- 0.7

check_refits <- function(fit, threshold, is_method) {
  if (!inherits(fit, "gpubayes_glm")) {
    fail(
      "`reloo` and `k_threshold` are for gpu_glmer() and gpu_glm(): this model's points with a ",
      "high Pareto k cannot be corrected.\nHold them out, and score them with predict()."
    )
  }
  if (!is.null(threshold) && !is_number(threshold)) {
    fail("`k_threshold` must be a number, such as 0.7, not ", describe(threshold), ".")
  }
  if (is_method != "psis") fail("Refits need Pareto k values, and so `is_method = \"psis\"`.")
}

#' @rdname loo.gpubayes_fit
#' @exportS3Method loo::waic
waic.gpubayes_fit <- function(x, ...) { # nolint: object_name_linter.
  check_dots_empty(...)
  fit <- open_coded_fit(x)
  if (length(lone_outcome_rows(fit)) > 0) {
    fail(
      "WAIC would flatter this fit, whose prior has pseudo-counts for the levels with both ",
      "outcomes.\nUse loo::loo() or loo::kfold()."
    )
  }
  points <- likelihood_points(fit, "loo::waic()")
  data <- cbind(seq_len(points$count))
  found <- loo::waic(point_reader(points), data = data, draws = points$chain)
  structure(found, yhash = response_hash(points$response))
}

# loo::loo_compare() gives these to all.equal(). The last digits of log(y) depend on the machine.
response_hash <- function(response) {
  hashes <- vapply(response, function(x) cli::hash_obj_md5(signif(as.double(x), 12) + 0), "")
  structure(unname(hashes), class = "gpubayes_yhash")
}

#' @method all.equal gpubayes_yhash
#' @export
all.equal.gpubayes_yhash <- function(target, current, ...) {
  # A model with no declared response is not known to differ from another.
  length(target) == 0 || length(current) == 0 || identical(target, current)
}

# loo is quicker with the whole matrix, so it gets that if it has at most `max_values`, or 64 MiB.
loo_by_blocks <- function(points, ..., max_values = 2^23) {
  chain <- points$chain
  if (as.double(points$count) * length(chain) <= max_values) {
    logs <- do.call(cbind, map_chunks(points$count, points$width, points$log_likelihood))
    return(loo::loo(logs, ..., r_eff = relative_efficiency(logs, chain)))
  }
  efficiency <- unlist(map_chunks(points$count, points$width, function(some) {
    relative_efficiency(points$log_likelihood(some), chain)
  }))
  data <- cbind(seq_len(points$count))
  loo::loo(point_reader(points), ..., data = data, draws = chain, r_eff = efficiency)
}

# loo asks for one point at a time, in order, so each block is computed once.
point_reader <- function(points) {
  size <- max(1, chunk_values %/% points$width)
  first <- -Inf
  block <- NULL
  function(data_i, draws, ...) {
    point <- data_i[1]
    if (point < first || point >= first + size) {
      first <<- point
      block <<- points$log_likelihood(point:min(points$count, point + size - 1))
    }
    block[, point - first + 1]
  }
}

# Returns each likelihood's effective sample size over its number of draws, or 1 if that cannot be
# told.
relative_efficiency <- function(logs, chain) {
  # A shorter chain than this says nothing of its autocorrelations.
  if (min(tabulate(chain)) < 6) {
    return(rep(1, ncol(logs)))
  }
  scaled <- exp(logs - rep(column_maxima(logs), each = nrow(logs)))
  varying <- column_maxima(-scaled) > -1
  efficiency <- rep(1, ncol(logs))
  if (any(varying)) {
    efficiency[varying] <- loo::relative_eff(scaled[, varying, drop = FALSE], chain, cores = 1)
  }
  efficiency
}
