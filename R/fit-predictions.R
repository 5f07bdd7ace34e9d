# Builds, prints and plots the result of predict().

# Sorting the draws takes most of a prediction's time, so no `probs` means no median either.
prediction_summary <- function(draws, probs) {
  if (length(probs) == 0) moment_summary(draws) else draw_summary(draws, probs)
}

# Returns a matrix to fill, with a row for each row of the data.
prediction_space <- function(rows, draws, probs, summary) {
  if (check_flag(summary, "summary")) {
    names <- colnames(prediction_summary(matrix(0), probs))
    return(matrix(0, rows, length(names), dimnames = list(NULL, names)))
  }
  check_size(draws, rows, "Use `summary = TRUE`, or predict part of `newdata` at a time.")
  matrix(0, rows, draws)
}

# These are the names of each kind of prediction, in a heading and on an axis.
prediction_kinds <- list(
  choices = c("Choice probabilities", "Predicted probability"),
  means = c("Expected responses", "Expected response"),
  events = c("Probabilities", "Predicted probability"),
  dispersions = c("Dispersions", "Dispersion"),
  links = c("Linear predictors", "Linear predictor")
)

# `kind` names one of those. `fitted` says that the scores are of the fitted data.
new_predictions <- function(keys, estimates, kind, observed = NULL, scores = NULL, fitted = FALSE) {
  new_answer(
    plain_table(keys, cbind(estimates, observed)), "gpubayes_predictions",
    kind = kind, scores = scores, fitted = fitted
  )
}

# Returns the means of the columns of `values`, for known and new ids. `names` head the first two
# columns.
score_table <- function(values, known, names) {
  groups <- Filter(any, list(known = known, new = !known))
  if (length(groups) == 2) groups$all <- rep(TRUE, length(known))
  means <- lapply(groups, function(rows) colMeans(values[rows, , drop = FALSE]))
  table <- plain_table(names(groups), vapply(groups, sum, integer(1)), do.call(rbind, means))
  stats::setNames(table, c(names, colnames(values)))
}

# Returns the table of scores for a numeric response. `log_score` may be NULL.
error_scores <- function(estimates, observed, log_score, known, names) {
  scores <- score_table(cbind(rmse = (estimates[, "mean"] - observed)^2, log_score), known, names)
  scores$rmse <- sqrt(scores$rmse)
  scores
}

#' @rdname predict.gpubayes_hmnl
#' @export
summary.gpubayes_predictions <- function(object, ...) {
  check_dots_empty(...)
  if (attr(object, "kind") == "links") {
    fail("There are no scores on the link scale. Predict with `type = \"response\"`.")
  }
  if (is.null(attr(object, "scores"))) {
    fail("There are no scores, because `newdata` had no response.")
  }
  attr(object, "scores")
}

#' @rdname predict.gpubayes_hmnl
#' @param x The result of `predict()`.
#' @param digits A whole number of significant digits.
#' @param n A whole number of rows to show.
#' @export
print.gpubayes_predictions <- function(x, digits = 3, n = 10, ...) {
  n <- min(nrow(x), if (identical(n, Inf)) n else check_count(n, "n"))
  writeLines(paste0(prediction_kinds[[attr(x, "kind")]][1], ":"))
  print_estimates(x[seq_len(n), , drop = FALSE], digits, row_names = TRUE)
  if (nrow(x) > n) {
    writeLines(paste("... of", big_number(nrow(x)), "rows"))
  }
  if (!is.null(attr(x, "scores"))) {
    writeLines(paste0("\nScores", if (attr(x, "fitted")) " of the fitted data (not held out)", ":"))
    print(attr(x, "scores"), digits = digits, row.names = FALSE)
  }
  invisible(x)
}

#' @rdname predict.gpubayes_hmnl
#' @param col A colour.
#' @export
plot.gpubayes_predictions <- function(x, col = "steelblue4", ...) {
  what <- prediction_kinds[[attr(x, "kind")]][2]
  if (is.null(x[["observed"]])) {
    rows <- thin_rows(nrow(x), max_plot_rows)
    plot_estimates(x[rows, , drop = FALSE], paste("Row", rownames(x)[rows]), what, col, NULL, ...)
  } else if (attr(x, "kind") %in% c("choices", "events")) {
    share <- if (attr(x, "kind") == "choices") "Share chosen" else "Observed share"
    plot_calibration(x$mean, x$observed, share, col, ...)
  } else {
    limits <- range(x$mean, x$observed, na.rm = TRUE)
    plot_frame(list(xlim = limits, ylim = limits, xlab = what, ylab = "Observed response"), ...)
    graphics::abline(0, 1, col = "grey60", lty = 2)
    rows <- thin_rows(nrow(x), max_plot_points)
    graphics::points(x$mean[rows], x$observed[rows], pch = 20, col = translucent(col, 0.4))
  }
  invisible(x)
}

# Plots how often alternatives were chosen, in ten bands of probability, with Jeffreys intervals.
plot_calibration <- function(predicted, observed, title, colour, ...) {
  bands <- rowsum(cbind(1, predicted, observed), pmin(floor(10 * predicted), 9))
  count <- bands[, 1]
  chosen <- bands[, 3]
  limit <- function(p) stats::qbeta(p, chosen + 0.5, count - chosen + 0.5)
  old <- set_margins(4.5, 1, ...names())
  on.exit(graphics::par(old))
  plot_frame(list(
    xlim = 0:1, ylim = 0:1, las = 1,
    xlab = "Predicted probability", ylab = paste0(title, ", with 90% interval")
  ), ...)
  graphics::abline(0, 1, col = "grey60", lty = 2)
  graphics::segments(bands[, 2] / count, limit(0.05), y1 = limit(0.95), col = colour)
  graphics::points(bands[, 2] / count, chosen / count, pch = 21, bg = "white", col = colour)
}
