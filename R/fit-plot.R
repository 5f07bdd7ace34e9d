#' @rdname gpubayes_fit
#' @param type A string. `"intervals"` draws each median with its 50% and 90% intervals. `"trace"`
#'   draws the chains, by default for the six parameters with the smallest bulk ESS.
#' @param col A vector of colours for the intervals, or for the chains.
#' @export
plot.gpubayes_fit <- function(x, type = "intervals", variables = NULL, col = NULL, ...) {
  fit <- open_fit(x)
  if (identical(type, "intervals")) {
    variables <- if (is.null(variables)) fit$headline else variables
    plot_intervals(fit, variables, if (is.null(col)) "steelblue4" else col, ...)
  } else if (identical(type, "trace")) {
    slowest <- utils::head(rownames(fit$diagnostics)[order(fit$diagnostics[, "ess_bulk"])], 6)
    variables <- if (is.null(variables)) slowest else select_variables(fit, variables)
    colours <- if (is.null(col)) grDevices::hcl.colors(fit$sampling$chains, "Dark 3") else col
    plot_traces(fit, variables, colours, ...)
  } else {
    fail("`type` must be \"intervals\" or \"trace\", not ", describe(type), ".")
  }
  invisible(x)
}

# Empty axes, where the user's arguments replace ours.
plot_frame <- function(defaults, ...) {
  do.call(graphics::plot, c(list(NA), utils::modifyList(defaults, list(...))))
}

plot_intervals <- function(fit, variables, colours, ...) {
  table <- summary(fit, variables, probs = c(0.05, 0.25, 0.75, 0.95))
  rows <- rev(seq_len(nrow(table)))
  labels <- max(graphics::strwidth(table$variable, "inches"))
  left <- min(labels + 0.3, graphics::par("fin")[1] / 2) / graphics::par("csi")
  old <- graphics::par(mar = c(4.5, left, 2.5, 1))
  on.exit(graphics::par(old))
  plot_frame(list(
    xlim = range(table$q5, table$q95), ylim = c(0.5, nrow(table) + 0.5), yaxt = "n", ylab = "",
    xlab = "Posterior median, with 50% and 90% intervals"
  ), ...)
  graphics::axis(2, rows, table$variable, las = 1, tick = FALSE, line = -0.5, gap.axis = 0)
  graphics::abline(h = rows, col = "grey92")
  graphics::abline(v = 0, col = "grey60", lty = 2)
  graphics::segments(table$q5, rows, table$q95, col = colours)
  graphics::segments(table$q25, rows, table$q75, col = colours, lwd = 4, lend = "butt")
  graphics::points(table$median, rows, pch = 21, bg = "white", col = colours, cex = 0.8)
}

plot_traces <- function(fit, variables, colours, ...) {
  panels <- grDevices::n2mfrow(min(length(variables), 12))
  old <- graphics::par(mfrow = panels, mar = c(3, 3, 2, 1), mgp = c(1.8, 0.6, 0))
  on.exit(graphics::par(old))
  for (variable in variables) {
    draws <- matrix(fit$draws[, , variable], fit$sampling$draws)
    plot_frame(list(
      xlim = c(1, nrow(draws)), ylim = range(draws), xlab = "Draw", ylab = "", main = variable
    ), ...)
    graphics::matlines(draws, col = colours, lty = 1, lwd = 0.5)
  }
}
