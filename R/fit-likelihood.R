# The pointwise log likelihood of any fit.

# `what` names the function that needs it. The result has
#   log_likelihood(points)   a [draws, points] matrix, in the order of as.matrix()
#   count, width             the number of points, and how many values one takes to compute
#   chain                    each draw's chain
#   response                 a list of vectors that tell this response from another
likelihood_points <- function(fit, what) {
  fit <- open_coded_fit(fit)
  switch(class(fit)[1],
    gpubayes_hmnl = task_points(fit, likelihood_draws(fit, what)),
    gpubayes_hlm = unit_row_points(fit, likelihood_draws(fit, what)),
    gpubayes_sample = generated_points(fit, what),
    regression_points(fit, what)
  )
}

likelihood_draws <- function(fit, what) {
  check_loo_count(length(fit$kept$chain), what, keep_advice)
  need_kept(fit, paste(what, "needs"))
}

# loo smooths the largest fifth of the weights, and needs five of them.
check_loo_count <- function(count, what, advice) {
  if (count > 0 && count < 25) {
    fail(what, " needs at least 25 kept draws, but this fit has ", count, ".\n", advice)
  }
}

task_points <- function(fit, kept) {
  choices <- suppressMessages(new_choices(fit$coding, fit$data, "data"))
  sizes <- diff(choices$task_starts)
  owners <- rep.int(seq_along(choices$ids), diff(choices$respondent_starts))
  list(
    log_likelihood = function(tasks) {
      compute <- task_calculator(choices, tasks, kept$coefficients, owners[tasks], NULL)
      compute(log = TRUE)[order(kept$chain), first_places(sizes[tasks]), drop = FALSE]
    },
    count = length(sizes), width = max(dim(kept$coefficients)[-2]) * mean(sizes),
    chain = sort(kept$chain), response = list(chosen_places(choices$rows, sizes), sizes)
  )
}

# How many of each task's rows come before the chosen one. A none option with no row is last.
chosen_places <- function(rows, sizes) {
  rows[is.na(rows)] <- .Machine$integer.max
  task <- rep.int(seq_along(sizes), sizes)
  tabulate(task[rows < rows[first_places(sizes)][task]], length(sizes))
}

unit_row_points <- function(fit, kept) {
  units <- suppressMessages(new_units(fit$coding, fit$data, "data"))
  response <- as.double(without_labels(fitted_response(fit)))
  positions <- order(units$rows)
  owners <- rep.int(seq_along(units$ids), diff(units$unit_starts))[positions]
  list(
    log_likelihood = function(rows) {
      expected <- linear_draws(kept$coefficients, owners[rows], units$design(positions[rows]))
      logs <- log_normal(response[rows], expected, kept$sigma[, owners[rows]])
      logs[order(kept$chain), , drop = FALSE]
    },
    count = length(positions), width = max(dim(kept$coefficients)[-2]), chain = sort(kept$chain),
    response = list(response)
  )
}

regression_points <- function(fit, what) {
  advice <- if (is.null(fit$kept)) "Raise `draws`." else keep_advice
  check_loo_count(length(draw_rows(fit)), what, advice)
  terms <- read_re_form(fit, NULL)
  draws <- regression_draws(fit)
  reader <- row_reader(fit, NULL, terms)
  linear <- linear_predictor(fit, draws, terms, reader$count)
  counts <- Filter(function(x) any(x != 1), unclass(fit)[c("trials", "weights")])
  list(
    log_likelihood = function(rows) {
      part <- reader$read(rows)
      weighted_log_lik(fit, linear(part), part, draws)
    },
    count = reader$count, width = linear_width(draws, terms), chain = draws$chain,
    response = c(list(response_counts(fit)), counts)
  )
}

generated_points <- function(fit, what) {
  places <- which(sub("\\[.*", "", rownames(fit$diagnostics)) == "log_lik")
  if (length(places) == 0) {
    fail(what, " needs a `log_lik` from `generated`, with each observation's log likelihood.")
  }
  check_loo_count(draw_count(fit), what, "Raise `draws`.")
  list(
    log_likelihood = function(points) pooled_draws(fit, places[points]),
    count = length(places), width = draw_count(fit),
    chain = rep(seq_len(fit$sampling$chains), each = fit$sampling$draws), response = list()
  )
}
