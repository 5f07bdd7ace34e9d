#' A histogram counted on the device
#'
#' [graphics::hist()] for a [gpu_vector]. Only the counts are downloaded.
#'
#' @param x A `gpu_vector` of numbers. Missing and infinite ones are left out.
#' @param breaks A suggested number of bins, a numeric vector of their edges, a function of the
#'   resident values that returns either, or a string: `"Sturges"`, `"Scott"` or `"FD"`.
#' @param freq,probability `TRUE` or `FALSE`: draw counts, or densities? Give at most one. The
#'   default is counts if the bins are equally wide.
#' @param include.lowest,right `TRUE` or `FALSE`: does the outermost bin hold both its edges, and do
#'   the others hold their right edge rather than their left?
#' @param fuzz A number: how near an edge a value counts as on it, as a fraction of a bin's width.
#' @param plot `TRUE` or `FALSE`: draw it?
#' @param nclass A number, which is another name for `breaks`.
#' @param col The colour of the bars.
#' @param ... Passed to [graphics::plot.histogram()].
#' @return The `"histogram"` that the plain values would give, invisibly if it is drawn.
#' @examples
#' hist(gpu_rgamma(1e5, 3, resident = TRUE), breaks = 50, freq = FALSE)
#' @importFrom graphics hist
#' @export
hist.gpu_vector <- function(x, breaks = nclass, freq = NULL, probability = NULL,
                            include.lowest = TRUE, right = TRUE, fuzz = 1e-7, plot = TRUE,
                            nclass = "Sturges", col = "lightgray", ...) {
  name <- deparse1(substitute(x), collapse = "\n")
  if (has_stray_class(x)) x <- gpu_vector(as.vector(x), "double")
  if (!is.null(probability)) {
    if (identical(freq, probability)) fail("Give `freq` or `probability`, not both.")
    freq <- !check_flag(probability, "probability")
  }
  result <- count_bins(x, breaks, include.lowest, check_flag(right, "right"), fuzz)
  result$xname <- name
  if (!check_flag(plot, "plot")) {
    return(result)
  }
  graphics::plot(result, freq = freq %||% result$equidist, col = col, ...)
  invisible(result)
}

count_bins <- function(x, breaks, include_lowest, right, fuzz) {
  if (is.logical(x)) {
    fail("A histogram needs numbers, but `x` is logical. summary(x) gives its counts.")
  }
  ends <- extremes(x)
  if (!all(is.finite(ends))) {
    x <- x[is.finite(x)]
    ends <- extremes(x)
  }
  if (length(x) == 0) {
    fail("`x` has no finite values to count.")
  }
  if (is.character(breaks)) breaks <- bin_rule(breaks)
  if (is.function(breaks)) breaks <- breaks(x)
  # From the two ends, graphics places the edges and checks that they span the values.
  result <- graphics::hist(
    ends, as_plain(breaks),
    include.lowest = include_lowest, right = right, fuzz = fuzz, plot = FALSE
  )
  widths <- diff(as.double(result$breaks))
  inner <- result$breaks[-c(1, length(result$breaks))]
  tolerance <- fuzz * typical_width(widths, ends)
  counts <- .Call(C_vector_count, x, if (right) inner + tolerance else inner - tolerance, right)
  result$counts <- as_counts(counts)
  result$density <- counts / (length(x) * widths)
  result
}

# Returns the width that ?hist makes `fuzz` a fraction of.
typical_width <- function(widths, ends) {
  if (length(widths) <= 2) {
    diff(ends)
  } else if (length(widths) <= 4) {
    min(widths[widths > 0])
  } else {
    stats::median(widths)
  }
}

# Returns one of the rules of ?nclass. Those in grDevices that look at the values would download
# them.
bin_rule <- function(name) {
  switch(match_choice(tolower(name), "breaks", c("sturges", "scott", "fd", "freedman-diaconis")),
    sturges = grDevices::nclass.Sturges,
    scott = function(x) bins_for_spread(x, scott_spread(x)),
    function(x) bins_for_spread(x, quartile_spread(x))
  )
}

# Both rules make a bin as wide as a measure of spread over the cube root of the count.
bins_for_spread <- function(x, spread) {
  if (isTRUE(spread > 0)) ceiling(diff(range(x)) / spread * length(x)^(1 / 3)) else 1
}

scott_spread <- function(x) {
  3.5 * sqrt(gpu_var(x))
}

# Returns twice the interquartile range, to five digits. Where ties make that 0, ever wider ranges
# take its place, each divided by the share of the values that it covers.
quartile_spread <- function(x) {
  tails <- 2^-(2:9)
  sorted <- ascending(signif(gpu_vector(x, "double"), 5))
  ranges <- sorted_quantiles(sorted, 1 - tails) - sorted_quantiles(sorted, tails)
  spreads <- ranges / (1 - 2 * tails)
  if (any(spreads > 0)) spreads[spreads > 0][1] else scott_spread(x)
}
