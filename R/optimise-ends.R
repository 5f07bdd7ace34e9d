# Says what kind of point a climb has ended at.

# Changes in a log density that are smaller than this do not count as a rise or a fall.
min_change <- function(value) {
  1e-6 + 100 * .Machine$double.eps * abs(value)
}

# Near a bound the density is flat in the unconstrained value, whether or not the mode is there. So
# each flat coordinate is tried far to both sides. Returns a `higher` point if that finds one, and
# the coordinates that are `at_bound`: on one side the density falls, and on the other it does not.
explore_plateaus <- function(target, x, value, scales) {
  flat <- utils::head(which(!target$is_linear & scales == 1), max_hessian_size)
  result <- list(at_bound = integer())
  highest <- value
  together <- x
  for (i in flat) {
    tried <- c(x[i] + c(-3, 3, -10, 10, -30, 30), x[i] * seq(0, 0.9, 0.1))
    points <- matrix(x, length(x), length(tried))
    points[i, ] <- tried
    found <- target$at(points)$value
    found[found == Inf] <- value
    if (max(found) > value + min_change(value)) together[i] <- tried[which.max(found)]
    if (max(found) > highest + min_change(value)) {
      highest <- max(found)
      result$higher <- points[, which.max(found)]
    }
    falls <- found < value - min_change(value)
    if (any(falls) && !all(falls[1:2])) result$at_bound <- c(result$at_bound, i)
  }
  if (highest > value && target$at(cbind(together))$value > highest) result$higher <- together
  result
}

# Ends of different climbs whose log densities are within this are as high as each other.
height_tolerance <- function(value) {
  100 * min_change(value)
}

is_maximum <- function(end) {
  end$status %in% c("mode", "bound")
}

status_words <- c(
  mode = "a mode", bound = "on a bound", flat = "not a strict maximum",
  unbounded = "rising without limit", unconverged = "not converged"
)

classify_end <- function(target, end, start, gradient, at_bound) {
  x <- end$x
  if (!isTRUE(end$distance < converged_distance)) {
    # A climb that has run this far ends only because the arithmetic gives out.
    escaped <- abs(x - start) > ifelse(target$is_linear, 1e15, 15) & sign(x - start) * gradient > 0
    status <- if (any(escaped)) "unbounded" else "unconverged"
    return(list(status = status, involved = which(escaped)))
  }
  status <- if (length(at_bound) > 0) "bound" else "mode"
  kept <- setdiff(seq_along(x), at_bound)
  if (length(x) > max_hessian_size || length(kept) == 0) {
    level <- level_coordinates(target, end, kept)
    if (length(level) > 0) {
      return(list(status = "flat", involved = level))
    }
    return(list(status = status, involved = at_bound))
  }
  inner <- restrict_target(target, x, kept)
  local <- if (status == "bound") whitening_basis(inner, x[kept], end$scales[kept]) else end
  flat <- flat_coordinates(inner, x[kept], end$value, end$scales[kept], local)
  if (length(flat) > 0) {
    return(list(status = "flat", involved = kept[flat]))
  }
  basis <- matrix(0, length(x), length(kept))
  basis[kept, ] <- local$basis
  list(status = status, involved = at_bound, basis = basis)
}

# Without a Hessian, this many of the widest coordinates are each tried far to both sides.
max_level_trials <- 16

# Returns those of the `kept` coordinates in which the density does not fall on one side.
level_coordinates <- function(target, end, kept) {
  is_level <- function(i) {
    points <- cbind(end$x, end$x)
    points[i, ] <- end$x[i] + c(-100, 100) * end$scales[i]
    any(target$at(points)$value >= end$value - min_change(end$value))
  }
  Filter(is_level, utils::head(kept[order(-end$scales[kept])], max_level_trials))
}

# Returns the coordinates that take part in a direction in which the density has no strict maximum.
#
# A curvature that is positive only by rounding, or only because the climb has stopped on its way to
# infinity, promises a fall that does not come. At a maximum the log density falls by about s^2 / 2
# at s standard deviations. It must show a fiftieth of that at 1, and keep near it at 0.01.
flat_coordinates <- function(target, x, value, scales, local) {
  main_parts <- function(direction) which(abs(direction) >= max(abs(direction)) / 10)
  if (!local$is_definite) {
    curvature <- curvature_in(target, x, scales)
    if (!all(is.finite(curvature))) {
      return(which(!is.finite(rowSums(curvature))))
    }
    return(main_parts(eigen(curvature, symmetric = TRUE)$vectors[, length(x)]))
  }
  # These move each coordinate in turn, and all in proportion, by one standard deviation.
  basis <- local$basis
  whitened <- cbind(t(basis), if (any(x != 0)) backsolve(basis, x))
  directions <- basis %*% (whitened / rep(sqrt(colSums(whitened^2)), each = length(x)))
  fall <- function(s) value - target$at(x + s * directions)$value
  near <- (fall(0.01) + fall(-0.01)) / 0.01^2
  is_flat <- pmin(fall(1), fall(-1)) < 0.01 | abs(near - 1) > 0.5 + min_change(value) / 0.01^2
  if (any(is_flat)) main_parts(directions[, which.max(is_flat)] / sqrt(rowSums(basis^2)))
}
