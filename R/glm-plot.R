#' Plots of a regression
#'
#' Adds two kinds of plot to the intervals and traces of [every fit][gpubayes_fit].
#'
#' `"groups"` has a panel for each column of each group term, with the levels' effects in order of
#' size. Of more than 40 levels it shows 40 evenly spaced in that order, the extremes among them.
#'
#' `"predictive"` is a posterior predictive check. It draws a histogram of the response, and for
#' each bar the median and 90% interval of its height in 200 data sets simulated from the fit. A bar
#' far from its interval shows something that the model misses. A binomial response counts as its
#' number of successes, a row as often as its weight says, and of more than 50,000 rows that many
#' are used. It follows [set.seed()].
#'
#' @param x The result of [gpu_glmer()] or [gpu_glm()].
#' @param type A string: `"intervals"`, `"trace"`, `"groups"` or `"predictive"`.
#' @param variables A character vector of parameters, or for `"groups"` of grouping factors. By
#'   default `"intervals"` has at most 30 coefficients, those furthest from 0 in posterior SDs.
#' @param col A colour, or for `"trace"` a vector of one for each chain.
#' @param ... Arguments for the plot's frame, such as `main` and `xlim`.
#' @return The fit, invisibly.
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' plot(fit, type = "groups")
#' plot(fit, type = "predictive")
#' @export
plot.gpubayes_glm <- function(x, type = "intervals", variables = NULL, col = NULL, ...) {
  type <- check_option(type, "type", c("intervals", "trace", "groups", "predictive"))
  switch(type,
    groups = plot_groups(open_grouped(x, "This plot"), variables, col %||% "steelblue4", ...),
    predictive = plot_predictive(open_coded_fit(x), col %||% "steelblue4", ...),
    plot.gpubayes_fit(x, type, variables, col, ...)
  )
  invisible(x)
}

plot_groups <- function(fit, names, colour, ...) {
  names <- vapply(names %||% names(fit$groups), check_option, "", "variables", names(fit$groups))
  panels <- sum(lengths(lapply(fit$groups[names], `[[`, "columns")))
  # A single panel takes its place in the user's own layout.
  if (panels > 1) {
    old <- graphics::par(mfrow = c(if (panels > 3) 2 else 1, if (panels %in% c(2, 4)) 2 else 3))
    on.exit(graphics::par(old))
  }
  for (name in names) {
    for (j in seq_along(fit$groups[[name]]$columns)) {
      plot_effects(fit$groups[[name]], name, j, colour, ...)
    }
  }
}

plot_effects <- function(group, name, j, colour, ..., main = paste0(name, ": ", group$columns[j])) {
  count <- length(group$levels)
  shown <- order(group$mean[, j], decreasing = TRUE)[thin_rows(count, max_plot_rows)]
  centre <- group$mean[shown, j]
  spread <- outer(group$sd[shown, j], c(-1, 1))
  note <- if (count > length(shown)) paste0("\n", length(shown), " of ", counted(count, "level"))
  draw_intervals(group$levels[shown], list(
    centre = centre, outer = centre + 2 * spread, inner = centre + spread, origin = 0,
    title = paste0("Mean, with 1 and 2 SDs", note)
  ), colour, main = main, ...)
}

plot_predictive <- function(fit, colour, ...) {
  bins <- predictive_bins(with_weights_as_trials(fit))
  limits <- column_quantiles(bins$replicated, c(0.5, 0.05, 0.95))
  left <- utils::head(bins$breaks, -1)
  right <- bins$breaks[-1]
  middle <- (left + right) / 2
  old <- set_margins(4.5, 1, ...names())
  on.exit(graphics::par(old))
  few <- bins$whole && length(middle) <= 6
  response <- if (is.null(fit$trials)) deparse1(fit$formula[[2]]) else "Successes"
  plot_frame(list(
    xlim = range(bins$breaks), ylim = c(0, 1.25 * max(bins$observed, limits)),
    xlab = paste0(response, if (bins$open) "\n(the end bars include everything beyond them)"),
    ylab = "Rows", xaxt = if (few) "n" else "s"
  ), ...)
  if (few) graphics::axis(1, middle)
  graphics::rect(left, 0, right, bins$observed, col = "grey85", border = "white")
  graphics::segments(middle, limits[, 2], y1 = limits[, 3], col = colour, lwd = 2)
  graphics::points(middle, limits[, 1], pch = 21, bg = "white", col = colour)
  graphics::legend(
    "topright", c("Observed", "Simulated: median and 90% interval"),
    pch = c(15, 21), pt.cex = c(2, 1), pt.bg = "white", lty = c(0, 1), lwd = 2,
    col = c("grey85", colour), bty = "n"
  )
}

# The predictive check simulates this many data sets of at most this many rows. More would take
# longer and hardly move its bars.
predictive_replicates <- 200
max_predictive_rows <- 50000

# Returns a histogram's `breaks`, its `observed` counts, and the [draws, bins] counts of
# `replicated` data. `open` says that something fell beyond the breaks, and is counted in an end
# bin.
predictive_bins <- function(fit) {
  refuse_censored(fit, "This check")
  rows <- rows_by_weight(fit, max_predictive_rows)
  rows <- rows[thin_rows(length(rows), max_predictive_rows)]
  y <- response_counts(fit)[rows]
  whole <- family_of(fit)$discrete
  breaks <- histogram_breaks(y, whole)
  count <- length(breaks) - 1
  open <- FALSE
  tally <- function(values) {
    open <<- open || any(values < breaks[1] | values > breaks[count + 1], na.rm = TRUE)
    bin <- findInterval(values, breaks, all.inside = TRUE)
    matrix(tabulate(row(values) + nrow(values) * (bin - 1), nrow(values) * count), ncol = count)
  }
  terms <- read_re_form(fit, NULL)
  draws <- regression_draws(fit, min(predictive_replicates, length(draw_rows(fit))))
  reader <- row_reader(fit_rows(fit, rows), NULL, terms)
  replicated <- Reduce(`+`, map_linear(fit, reader, draws, terms, function(at, chunk) {
    tally(simulate_chunk(fit, at, chunk))
  }))
  observed <- c(tally(t(y)))
  list(breaks = breaks, observed = observed, replicated = replicated, whole = whole, open = open)
}

# More bars than this would hide their intervals.
max_histogram_bins <- 30

# A few extreme values must not squeeze the rest into one bin. `whole` numbers fall between breaks.
histogram_breaks <- function(y, whole) {
  ends <- stats::quantile(y, c(0.005, 0.995), names = FALSE, type = 1)
  if (whole) {
    width <- ceiling((diff(ends) + 1) / max_histogram_bins)
    return(seq(ends[1], max(ends[2], ends[1] + 1) + width, by = width) - 0.5)
  }
  if (ends[1] == ends[2]) ends <- ends + c(-1, 1)
  pretty(ends, min(max_histogram_bins, max(5, ceiling(sqrt(length(y))))))
}
