#' @rdname gpubayes_fit
#' @param type A string. `"intervals"` draws each median with its 50% and 90% intervals. `"trace"`
#'   draws the chains, by default for the six parameters with the smallest bulk ESS.
#' @param col A vector of colours for the intervals, or for the chains.
#' @export
plot.gpubayes_fit <- function(x, type = "intervals", variables = NULL, col = NULL, ...) {
  fit <- open_fit(x)
  if (identical(type, "intervals")) {
    shown <- if (is.null(variables)) {
      headline_variables(fit)
    } else {
      list(indices = variable_indices(fit, variables))
    }
    plot_intervals(fit, shown, col %||% "steelblue4", ...)
  } else if (identical(type, "trace")) {
    slowest <- utils::head(order(fit$diagnostics[, "ess_bulk"]), max_trace_panels / 2)
    indices <- if (is.null(variables)) slowest else variable_indices(fit, variables)
    colours <- if (is.null(col)) grDevices::hcl.colors(fit$sampling$chains, "Dark 3") else col
    plot_traces(fit, indices, colours, ...)
  } else {
    fail("`type` must be \"intervals\" or \"trace\", not ", describe(type), ".")
  }
  invisible(x)
}

# A page of traces stays legible with this many panels, and by default it has half as many.
max_trace_panels <- 12

plot_intervals <- function(fit, shown, colours, ...) {
  table <- summary_table(fit, shown$indices, c(0.05, 0.25, 0.75, 0.95))
  draw_intervals(table$variable, list(
    centre = table$median, outer = cbind(table$q5, table$q95), inner = cbind(table$q25, table$q75),
    title = paste(c("Posterior median, with 50% and 90% intervals", shown$note), collapse = "\n")
  ), colours, ...)
}

plot_traces <- function(fit, indices, colours, ...) {
  panels <- grDevices::n2mfrow(min(length(indices), max_trace_panels))
  old <- graphics::par(mfrow = panels, mar = c(3, 3, 2, 1), mgp = c(1.8, 0.6, 0))
  on.exit(graphics::par(old))
  for (index in indices) {
    variable <- rownames(fit$diagnostics)[index]
    draws <- matrix(fit$draws[, , index], fit$sampling$draws)
    plot_frame(list(
      xlim = c(1, nrow(draws)), ylim = finite_range(draws), xlab = "Draw", ylab = "",
      main = variable
    ), ...)
    if (any(is.finite(draws))) graphics::matlines(draws, col = colours, lty = 1, lwd = 0.5)
  }
}
