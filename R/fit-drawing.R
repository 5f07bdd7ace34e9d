# These functions draw the plots of fits and of the tables made from them.

# Draws empty axes, where the user's arguments replace ours.
plot_frame <- function(defaults, ...) {
  do.call(graphics::plot, c(list(NA), utils::modifyList(defaults, list(...))))
}

# Sets the margins in lines, with room above only if the user's `arguments` name a title. Returns
# the old.
set_margins <- function(left, right, arguments) {
  graphics::par(mar = c(4.5, left, if ("main" %in% arguments) 2.5 else 1, right))
}

# Returns limits for an axis, even if there is nothing to draw on it.
finite_range <- function(...) {
  if (any(is.finite(c(...)))) range(..., finite = TRUE) else c(-1, 1)
}

translucent <- function(colour, opacity) {
  grDevices::adjustcolor(colour, alpha.f = opacity)
}

# This many labelled intervals fit in a plot, and this many points can still be told apart.
max_plot_rows <- 40
max_plot_points <- 5000

# Draws a labelled interval for each point. `bars` has a list of `centre`, the two columns of
# `outer` and of `inner` limits if there are any, the axis `title`, and perhaps `groups`, which a
# gap sets apart.
draw_intervals <- function(labels, bars, colours, ...) {
  groups <- bars$groups
  gaps <- if (anyDuplicated(groups) > 0) cumsum(c(0, groups[-1] != groups[-length(groups)])) else 0
  rows <- -seq_along(labels) - gaps / 2
  width <- max(graphics::strwidth(labels, "inches"))
  left <- min(width + 0.3, graphics::par("fin")[1] / 2) / graphics::par("csi")
  old <- set_margins(left, 1, ...names())
  on.exit(graphics::par(old))
  plot_frame(list(
    xlim = finite_range(bars$centre, bars$outer, bars$origin),
    ylim = range(rows) + c(-0.5, 0.5), yaxt = "n", ylab = "", xlab = bars$title
  ), ...)
  # Labels shrink to fit their rows, because axis() would leave some out.
  size <- min(1, graphics::par("pin")[2] / (1 - min(rows)) / graphics::par("csi") * 1.1)
  graphics::axis(2, rows, labels, las = 1, tick = FALSE, line = -0.5, gap.axis = 0, cex.axis = size)
  graphics::abline(h = rows, col = "grey92")
  graphics::abline(v = 0, col = "grey60", lty = 2)
  bar <- function(limits, ...) {
    if (!is.null(limits)) graphics::segments(limits[, 1], rows, limits[, 2], col = colours, ...)
  }
  bar(bars$outer)
  bar(bars$inner, lwd = 4, lend = "butt")
  graphics::points(bars$centre, rows, pch = 21, bg = "white", col = colours, cex = 0.8)
}

# Returns the widest interval in a table's quantile columns: its `limits`, and a `note` for the
# axis.
widest_interval <- function(table) {
  names <- grep("^q[0-9.]+$", names(table), value = TRUE)
  percents <- as.numeric(substring(names, 2))
  if (length(names) > 1) {
    list(
      limits = as.matrix(table[names[c(which.min(percents), which.max(percents))]]),
      note = sprintf(", with %g%% interval", diff(range(percents)))
    )
  }
}

plot_estimates <- function(table, labels, title, colours, groups, ...) {
  interval <- widest_interval(table)
  draw_intervals(labels, list(
    centre = table[[intersect(c("mean", "median"), names(table))[1]]], outer = interval$limits,
    title = paste0(title, interval$note), groups = groups, origin = 0
  ), colours, ...)
}
