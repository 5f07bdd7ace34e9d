# Draws the plots of part-worths, willingness to pay and shares.

# `values` has a row for each respondent.
plot_spread <- function(values, labels, title, colours, groups, ...) {
  limits <- column_quantiles(values, c(0.5, 0.05, 0.95, 0.25, 0.75))
  draw_intervals(labels, list(
    centre = limits[, 1], outer = limits[, 2:3, drop = FALSE], inner = limits[, 4:5, drop = FALSE],
    title = paste0(title, ": middle 50% and 90% of respondents"), groups = groups, origin = 0
  ), colours, ...)
}

# Each product's share against a numeric scenario.
plot_curves <- function(table, title, colours, ...) {
  products <- unique(table$product)
  table <- table[order(table$scenario), ]
  interval <- widest_interval(table)
  width <- max(graphics::strwidth(products, "inches")) + 0.7
  right <- min(width, graphics::par("fin")[1] / 3) / graphics::par("csi")
  old <- set_margins(4.5, right, ...names())
  on.exit(graphics::par(old))
  plot_frame(list(
    xlim = range(table$scenario), ylim = range(0, table$mean, interval$limits), xlab = title,
    ylab = paste0("Share", interval$note), las = 1
  ), ...)
  for (i in seq_along(products)) {
    rows <- which(table$product == products[i])
    x <- table$scenario[rows]
    if (!is.null(interval)) {
      band <- c(interval$limits[rows, 1], rev(interval$limits[rows, 2]))
      graphics::polygon(c(x, rev(x)), band, col = translucent(colours[i], 0.2), border = NA)
    }
    graphics::lines(x, table$mean[rows], col = colours[i], lwd = 2)
    # Points show where a coarse curve was computed, and would only clutter a fine one.
    if (length(x) <= 12) graphics::points(x, table$mean[rows], col = colours[i], pch = 20)
  }
  corner <- graphics::par("usr")[c(2, 4)]
  graphics::legend(
    corner[1], corner[2], products,
    col = colours, lwd = 2, seg.len = 1, bty = "n", xpd = NA
  )
}
