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
#' @param x The result of [gpu_hmnl()], [gpu_hlm()], [gpu_glmer()], [gpu_glm()] or [gpu_sample()].
#' @param ... Arguments for `loo::loo()`, such as `cores` and `save_psis`.
#' @return The result of `loo::loo()`. Its points are the tasks, sorted by respondent and then task,
#'   or the rows of the data in their order.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' fit <- gpu_hmnl(choice ~ zoom + price, subset(cameras, id <= 15),
#'   draws = 3000, keep = 2000, seed = 1
#' )
#' loo::loo(fit)
#' @exportS3Method loo::loo
loo.gpubayes_hmnl <- function(x, ...) { # nolint: object_name_linter.
  fit <- open_fit(x)
  kept <- loo_draws(fit)
  choices <- suppressMessages(new_choices(fit$coding, fit$data, "data"))
  sizes <- diff(choices$task_starts)
  owners <- rep.int(seq_along(choices$ids), diff(choices$respondent_starts))
  log_likelihood <- function(tasks) {
    compute <- task_calculator(choices, tasks, kept$coefficients, owners[tasks], NULL)
    compute(log = TRUE)[, first_places(sizes[tasks]), drop = FALSE]
  }
  width <- max(dim(kept$coefficients)[-2]) * mean(sizes)
  loo_by_blocks(log_likelihood, length(sizes), width, kept$chain, ...)
}

#' @rdname loo.gpubayes_hmnl
#' @exportS3Method loo::loo
loo.gpubayes_hlm <- function(x, ...) { # nolint: object_name_linter.
  fit <- open_fit(x)
  kept <- loo_draws(fit)
  units <- suppressMessages(new_units(fit$coding, fit$data, "data"))
  positions <- order(units$rows)
  owners <- rep.int(seq_along(units$ids), diff(units$unit_starts))[positions]
  log_likelihood <- function(rows) {
    design <- units$design(positions[rows])
    expected <- linear_draws(kept$coefficients, owners[rows], design)
    log_normal(design[, ncol(design)], expected, kept$sigma[, owners[rows]])
  }
  loo_by_blocks(log_likelihood, length(positions), max(dim(kept$coefficients)[-2]), kept$chain, ...)
}

#' @rdname loo.gpubayes_hmnl
#' @exportS3Method loo::loo
loo.gpubayes_glm <- function(x, ...) { # nolint: object_name_linter.
  fit <- open_fit(x)
  check_loo_count(length(draw_rows(fit)), if (is.null(fit$kept)) "Raise `draws`." else keep_advice)
  terms <- read_re_form(fit, NULL)
  draws <- regression_draws(fit)
  reader <- row_reader(fit, NULL, terms)
  linear <- linear_predictor(fit, draws, terms, reader$count)
  log_likelihood <- function(rows) {
    part <- reader$read(rows)
    weighted_log_lik(fit, linear(part), part, draws)
  }
  loo_by_blocks(log_likelihood, reader$count, linear_width(draws, terms), draws$chain, ...)
}

#' @rdname loo.gpubayes_hmnl
#' @exportS3Method loo::loo
loo.gpubayes_sample <- function(x, ...) { # nolint: object_name_linter.
  fit <- open_fit(x)
  places <- which(sub("\\[.*", "", rownames(fit$diagnostics)) == "log_lik")
  if (length(places) == 0) {
    fail("loo::loo() needs a `log_lik` from `generated`, with each observation's log likelihood.")
  }
  check_loo_count(draw_count(fit), "Raise `draws`.")
  chain <- rep(seq_len(fit$sampling$chains), each = fit$sampling$draws)
  log_likelihood <- function(points) pooled_draws(fit, places[points])
  loo_by_blocks(log_likelihood, length(places), length(chain), chain, ...)
}

loo_draws <- function(fit) {
  check_loo_count(length(fit$kept$chain), keep_advice)
  need_kept(fit, "loo::loo() needs")
}

# loo smooths the largest fifth of the weights, and needs five of them.
check_loo_count <- function(count, advice) {
  if (count > 0 && count < 25) {
    fail("loo::loo() needs at least 25 kept draws, but this fit has ", count, ".\n", advice)
  }
}

# `log_likelihood(points)` is [draws, points], and a point takes `width` values to compute. loo is
# quicker with the whole matrix, so it gets that if it has at most `most` values.
loo_by_blocks <- function(log_likelihood, count, width, chain, ..., most = 2^23) {
  if (as.double(count) * length(chain) <= most) {
    logs <- do.call(cbind, map_chunks(count, width, log_likelihood))
    return(loo::loo(logs, ..., r_eff = relative_efficiency(logs, chain)))
  }
  efficiency <- unlist(map_chunks(count, width, function(points) {
    relative_efficiency(log_likelihood(points), chain)
  }))
  # loo asks for one point at a time, in order, so each block is computed once.
  size <- max(1, chunk_values %/% width)
  first <- -Inf
  block <- NULL
  one_point <- function(data_i, draws, ...) {
    point <- data_i[1]
    if (point < first || point >= first + size) {
      first <<- point
      block <<- log_likelihood(point:min(count, point + size - 1))
    }
    block[, point - first + 1]
  }
  loo::loo(one_point, ..., data = cbind(seq_len(count)), draws = chain, r_eff = efficiency)
}

# Each likelihood's effective sample size over its number of draws, or 1 if that cannot be told.
relative_efficiency <- function(logs, chain) {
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
