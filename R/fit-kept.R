# Reads the unit-level draws that a fit has kept, and warns when they are too few.

keep_advice <- "Fit again with a larger `keep`, such as `keep = 1000`."

# Returns the fit's joint draws of respondents and population. `what` is the subject of the error.
need_kept <- function(fit, what) {
  if (is.null(fit$kept)) {
    fail(what, " draws of individual coefficients, but this fit kept none.\n", keep_advice)
  }
  warn_of_few_draws(length(fit$kept$chain), "individual coefficients")
  fit$kept
}

# Returns the rows in as.matrix() of the kept draws, which are stored iteration by iteration. If
# there are none, answers use every draw.
draw_rows <- function(fit) {
  kept <- fit$kept
  if (is.null(kept)) {
    return(seq_len(draw_count(fit)))
  }
  iteration <- kept[["iteration"]] %||% rep(fit$sampler$detailed, each = ncol(fit$draws))
  iteration + nrow(fit$draws) * (kept$chain - 1)
}

# Returns the row names of an answer for these `rows` of as.matrix(). It needs none if it has them
# all.
draw_labels <- function(fit, rows) {
  if (length(rows) > 0 && length(rows) < draw_count(fit)) sprintf("%.0f", rows)
}

# Returns an answer with a row for each kept draw as stored, in the order of as.matrix().
in_draw_order <- function(answer, fit) {
  answer <- answer[order(fit$kept$chain), , drop = FALSE]
  rownames(answer) <- draw_labels(fit, sort(draw_rows(fit)))
  answer
}

# With fewer draws than this, the limits of a 90% interval each rest on under five of them.
min_kept_draws <- 100

warn_of_few_draws <- function(count, of) {
  if (count < min_kept_draws) {
    warn(
      "The fit kept only ", cli::pluralize("{count} draw{?s}"), " of ", of, ", so ",
      "intervals and scores are rough.\n", keep_advice,
      class = "gpubayes_few_draws"
    )
  }
}
