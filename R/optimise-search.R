# Climbs a log density with R's optimisers, from several starts.

# The gradient in a whitening basis is the distance to the mode in standard deviations. A climb aims
# for the first distance, and has converged within the second.
wanted_distance <- 1e-6
converged_distance <- 1e-3

# A round measures the curvature, and then runs the optimiser for up to this many iterations. The
# curvature has a cost too, so a round counts as at least the second number.
round_iterations <- 100
min_round_iterations <- 25

# A round that gains less than this has stalled.
min_gain <- 1e-10

# Returns the end `x`, its `value`, its `status` and the coordinates that are `involved` in that,
# and for a mode its `basis`. The statuses are the names of `status_words`.
climb <- function(target, start, iterations) {
  x <- if (length(start) > max_hessian_size) nudge(target, start) else start
  scales <- rep(1, length(x))
  is_stalled <- FALSE
  repeat {
    here <- target$at(cbind(x), TRUE)
    scales <- find_scales(target, x, scales)
    local <- whitening_basis(target, x, scales)
    distance <- sqrt(sum(gradient_in(local$basis, here$gradient)^2))
    is_done <- is_stalled || !isTRUE(distance > wanted_distance)
    # A scale that rounding has cut short makes any gradient look small.
    if (any(scales <= min_scale(x)) && !local$is_definite) {
      is_done <- is_stalled
      distance <- Inf
    }
    plateau <- if (is_done || iterations <= 0) explore_plateaus(target, x, here$value, scales)
    if (!is.null(plateau$higher)) distance <- Inf
    if (iterations <= 0 || (is_done && is.null(plateau$higher))) break
    if (is_done) x <- plateau$higher
    step <- run_optimiser(target, x, if (is_done) scales else local$basis, iterations)
    is_stalled <- !is_done && !(step$value > here$value + min_gain)
    x <- step$x
    iterations <- iterations - max(step$iterations, min_round_iterations)
  }
  end <- list(x = x, value = here$value, scales = scales, distance = distance)
  c(end, classify_end(target, c(end, local), start, here$gradient, plateau$at_bound))
}

# Without a Hessian a saddle passes for a mode, and a start such as 0 often leads to one by
# symmetry. So the start moves at random, by a hundredth of a standard deviation.
nudge <- function(target, x) {
  moved <- x + 0.01 * find_scales(target, x, rep(1, length(x))) * stats::rnorm(length(x))
  if (can_start_at(target, cbind(moved))) moved else x
}

can_start_at <- function(target, points) {
  found <- target$at(points, TRUE)
  is.finite(found$value) & is.finite(colSums(found$gradient^2))
}

# Runs the optimiser in the coordinates of the `basis`, and returns the best point that it saw.
run_optimiser <- function(target, x, basis, iterations) {
  iterations <- min(iterations, round_iterations)
  best <- list(x = x, value = target$at(cbind(x), TRUE)$value)
  first <- best$value
  last <- NULL
  at <- function(z) {
    if (!identical(z, last$z)) {
      point <- x + from_basis(basis, z)
      found <- target$at(cbind(point), TRUE)
      slope <- gradient_in(basis, found$gradient)
      ok <- is.finite(found$value) && is.finite(sum(slope^2))
      if (ok && found$value >= best$value) best <<- list(x = point, value = found$value)
      last <<- list(z = z + 0, loss = if (ok) first - found$value else Inf, slope = -slope)
      if (!ok) last$slope[] <<- 0
    }
    last
  }
  slope <- function(z) at(z)$slope
  if (length(x) <= max_hessian_size) {
    control <- list(iter.max = iterations, eval.max = 5 * round_iterations, rel.tol = 1e-14)
    found <- stats::nlminb(0 * x, function(z) at(z)$loss, slope, control = control)
    return(c(best, list(iterations = found$iterations)))
  }
  # This method's memory is linear in the size. It needs finite values, and backs off from any that
  # is above the first.
  loss <- function(z) if (is.finite(at(z)$loss)) at(z)$loss else 1 + best$value - first
  control <- list(maxit = iterations, factr = 10)
  found <- stats::optim(0 * x, loss, slope, method = "L-BFGS-B", control = control)
  newton <- newton_step(target, best$x, basis)
  reached <- (best$x - x) / basis
  for (share in 4^-(0:5)) at(reached + share * newton$z)
  c(best, list(iterations = min(found$counts[[1]], iterations) + newton$iterations))
}

# Conjugate gradients stop once the residual is this share of the gradient. They take no more
# products than the largest Hessian does, and this many of those count as an iteration.
newton_tolerance <- 1e-4
products_per_iteration <- 10

# Returns the Newton step `z` in units of the `scales`, by conjugate gradients. It makes the
# progress along a narrow ridge that L-BFGS, with its short memory, does not.
newton_step <- function(target, x, scales) {
  residual <- direction <- gradient_in(scales, target$at(cbind(x), TRUE)$gradient)
  z <- 0 * x
  square <- sum(residual^2)
  goal <- max(newton_tolerance^2 * square, wanted_distance^2 / 4)
  products <- 0
  while (isTRUE(square > goal) && products < max_hessian_size) {
    products <- products + 1
    size <- max(abs(direction))
    product <- size * scales * c(curvature_times(target, x, cbind(scales * direction / size)))
    step <- square / sum(direction * product)
    if (!is.finite(step) || step <= 0) break
    z <- z + step * direction
    residual <- residual - step * product
    direction <- residual + sum(residual^2) / square * direction
    square <- sum(residual^2)
  }
  list(z = z, iterations = products %/% products_per_iteration)
}

# Returns `count` starts in columns. Their values come from `init` where it has any. The first has
# the rest of `centre`, a usable point, and the others draw theirs as the sampler does, and are then
# pulled towards it until they are usable too.
optimiser_starts <- function(target, centre, init, count) {
  size <- length(centre)
  given <- if (is.null(init)) NA else init[, rep_len(seq_len(ncol(init)), count)]
  given <- matrix(given, size, count)
  offsets <- cbind(0, matrix(stats::runif(size * (count - 1), -2, 2), size) - centre)
  for (halving in seq_len(60)) {
    starts <- ifelse(is.na(given), centre + offsets, given)
    usable <- can_start_at(target, starts)
    if (all(usable)) break
    offsets[, !usable] <- offsets[, !usable] / 2
  }
  if (any(usable)) unique(starts[, usable, drop = FALSE], MARGIN = 2) else cbind(centre)
}

# Climbs from each start. Returns the `best` end, all the `ends`, and one of them for each of the
# different `modes`. A maximum is preferred to a higher point at which a climb gave up.
search_modes <- function(target, starts, iterations) {
  ends <- lapply(seq_len(ncol(starts)), function(k) climb(target, starts[, k], iterations))
  highest <- which.max(vapply(ends, `[[`, 1, "value"))
  ends[[highest]] <- leave_plateau(target, ends[[highest]], iterations)
  values <- vapply(ends, `[[`, 1, "value")
  ranked <- order(-values)
  maxima <- ranked[vapply(ends[ranked], is_maximum, NA)]
  modes <- list()
  for (end in ends[maxima]) {
    if (!any(vapply(modes, is_same_mode, NA, end, target))) modes <- c(modes, list(end))
  }
  list(best = ends[[c(maxima, ranked)[1]]], ends = ends, modes = modes)
}

# A search leaves up to this many plateaus, and tries up to this many points and values for each.
max_plateaus <- 4
plateau_points <- 2000
max_plateau_values <- 2^18

# A start in the wrong units may saturate a curve, and no gradient then leads to the mode. So around
# an `end` that is flat or unconverged, this changes a few coordinates at a time by orders of
# magnitude, and climbs again from the highest such point. Returns the last end.
leave_plateau <- function(target, end, iterations) {
  size <- length(end$x)
  count <- max(1, min(plateau_points, max_plateau_values %/% size))
  for (plateau in seq_len(max_plateaus)) {
    if (!end$status %in% c("flat", if (size <= max_hessian_size) "unconverged")) break
    shares <- ifelse(seq_len(size) %in% end$involved, 0.8, min(0.5, 2 / size))
    spans <- rep(sample(c(3, 8, 25), count, TRUE), each = size)
    shifts <- spans * stats::runif(size * count, -1, 1) * (stats::runif(size * count) < shares)
    signs <- ifelse(abs(shifts) > spans / 2, sample(c(-1, 1), size * count, TRUE), 1)
    is_linear <- rep(target$is_linear, count)
    points <- matrix(ifelse(is_linear, end$x * signs * exp(shifts), end$x + shifts), size)
    values <- target$at(points)$value
    start <- points[, which.max(replace(values, !is.finite(values), -Inf)), drop = FALSE]
    is_higher <- target$at(start)$value > end$value + height_tolerance(end$value)
    if (!is_higher || !can_start_at(target, start)) break
    end <- climb(target, c(start), iterations)
  }
  end
}

# Two maxima are different if the density dips between them.
is_same_mode <- function(a, b, target) {
  shares <- c(0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
  between <- target$at(a$x + outer(b$x - a$x, shares))$value
  all(between >= min(a$value, b$value) - height_tolerance(a$value))
}
