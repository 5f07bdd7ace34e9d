# Compares the traced model with plain R where the posterior turned out to be.

# More points would catch rarer differences, but each is a call of the user's function. The check
# may take this many seconds or a twentieth of the run, and arrays of 128 MiB, within these bounds
# on its points.
check_seconds <- 0.3
check_time_ratio <- 20
max_check_values <- 2^24
min_check_points <- 12
max_check_points <- 1000

# A function whose calls take longer than this many seconds gets half the least number of points.
slow_call_seconds <- 0.25

fewest_check_points <- function(check) {
  min_check_points / if (check$seconds > slow_call_seconds) 2 else 1
}

# Two thirds of the points are extreme draws. A sixth are evenly spaced draws, and a sixth lie
# beyond the draws, up to this many of each.
max_extra_points <- 50

# An error in the log density changes the density by about that share. One of 10% is an error, and
# one of 1% a warning.
density_error_limit <- 0.1
density_warning_limit <- 0.01

# Returns the fit, once its density has passed, with any traced quantities that R disagrees with
# computed again. `check` is from trace_model(), and `seconds` is the time that sampling took.
check_at_draws <- function(fit, check, seconds) {
  model <- fit$sampler$model
  width <- length(model$variables) + length(model$tape$node) + sum(lengths(model$tape$data))
  calls <- max(check_seconds, seconds / check_time_ratio) / check$seconds
  count <- max(fewest_check_points(check), min(max_check_points, calls, max_check_values / width))
  drawn <- positions_to_check(fit, count)
  points <- cbind(drawn, beyond_draws(drawn, min(max_extra_points, count / 6)))
  is_draw <- seq_len(ncol(points)) <= ncol(drawn)
  found <- trace_at_points(model, check, fit$parameters, points)
  check_resolution(fit)
  check_density_size(fit$parameters, found$density[is_draw])
  keeping_seed({
    check_density(check$plain, found, is_draw)
    traced <- found$generated[, is_draw, drop = FALSE]
    agrees <- nrow(traced) == 0 ||
      generated_agrees(check, model, traced, found$values, found$in_tails[2, ])
  })
  if (agrees) fit else regenerate(fit, check)
}

# Returns the traced `density`, the parameters' `values` and the `generated` quantities at the
# `points`, whether the first and the last are `in_tails`, and `density_at()` for other points. It
# also has the density's `tail_counts`, and `on_bound(k)` for the points numbered k.
trace_at_points <- function(model, check, parameters, points) {
  played <- play_tape(model$tape, check$nodes)
  reported_at <- function(x) evaluate_nodes(played$nodes, x, graph = played$graph)$reported
  found <- reported_at(points)
  rows <- split_values(seq_len(nrow(found)), c(density = 1, tails = 2, values = sum(model$sizes)))
  values_at <- function(k) parameter_values(found[rows$values, k], parameters)
  list(
    points = points, density = found[rows$density, ],
    values = lapply(seq_len(ncol(points)), values_at),
    generated = found[-unlist(rows), , drop = FALSE],
    in_tails = found[rows$tails, , drop = FALSE] > 0, tail_counts = found[rows$tails[1], ],
    on_bound = function(k) {
      is_on_bound(parameters, found[rows$values, k, drop = FALSE], points[, k, drop = FALSE])
    },
    density_at = function(x) reported_at(x)[rows$density, ]
  )
}

# Draws whose spread is under this many rounding steps are visibly on a grid.
min_rounding_steps <- 20

# A value is its bound plus a distance, and the rounding of that sum must be small beside the spread
# of its draws.
check_resolution <- function(fit) {
  sizes <- fit$sampler$model$sizes
  refuse_far_bounds(fit$parameters, function(name, bound) {
    draws <- pooled_draws(fit, cumsum(sizes)[[name]] - sizes[[name]] + seq_len(sizes[[name]]))
    distance <- abs(apply(draws, 2, stats::median) - bound)
    step <- .Machine$double.eps * (abs(bound) + distance)
    nrow(draws) > 1 & apply(draws, 2, stats::mad) < min_rounding_steps * step
  })
}

# The rounding of the log `densities` must be small beside 1.
check_density_size <- function(parameters, densities) {
  densities <- densities[is.finite(densities)]
  size <- max(abs(densities), 0)
  if (size * .Machine$double.eps > density_error_limit) {
    # A chain or a search that starts near a distant bound may never leave it.
    refuse_far_bounds(parameters, function(name, bound) !is.na(bound))
    if (length(densities) > 1 && diff(range(densities)) < 1e-12 * size) {
      fail(
        "`log_density` is about ", format(densities[1], digits = 3), " at every draw, so rounding ",
        "loses its differences.\nLeave out the terms that do not depend on the parameters."
      )
    }
  }
}

# Each parameter's extremes over all chains come first, from the shortest parameter to the longest,
# and then its extremes in the other chains. Evenly spaced draws follow.
positions_to_check <- function(fit, count) {
  sizes <- fit$sampler$model$sizes
  total <- draw_count(fit)
  scanned <- min(count / 3, max(8, max_check_values / total))
  variables <- utils::head(setdiff(order(rep(sizes, sizes)), fit$sampler$model$constant), scanned)
  extremes <- utils::head(unique(ranked_extremes(fit, variables)), 2 * count / 3)
  spaced <- thin_rows(total, min(max_extra_points, count %/% 6))
  draws <- draws_at(fit, unique(c(extremes, spaced)), seq_len(sum(sizes)))
  free <- unconstrain_draws(fit$parameters, draws)
  # A value may have been rounded onto its bound, and exp(-30) from it is still told apart.
  ifelse(is.finite(free), free, ifelse(is.na(free), 0, 30 * sign(free)))
}

# Returns the numbers of each chain's largest and smallest draw of each variable. Every variable's
# most extreme two come first, and then those of its next chains.
ranked_extremes <- function(fit, variables) {
  chains <- ncol(fit$draws)
  rows <- .Call(C_extreme_draws, fit$draws, variables)
  values <- fit$draws[rows + draw_count(fit) * rep(variables - 1, each = 2 * chains)]
  ends <- (seq_along(rows) - 1) %/% chains
  ranked <- order(ends, ifelse(ends %% 2 == 0, -values, values))
  c(matrix(rows[ranked], ncol = chains, byrow = TRUE))
}

# No draw shows where the trace is too low, so the first points are also moved further out, each
# along its most extreme coordinate.
beyond_draws <- function(points, count) {
  offsets <- points - rowMeans(points)
  spreads <- sqrt(rowMeans(offsets^2)) + 1e-300
  moved <- seq_len(min(count, ncol(points)))
  at <- cbind(max.col(t(abs(offsets[, moved, drop = FALSE]) / spreads), "first"), moved)
  points[at] <- points[at] + offsets[at] / 2
  points[, moved, drop = FALSE]
}

# It is the difference of log densities that distorts a posterior, whatever their size. `found` is
# from trace_at_points().
check_density <- function(plain_at, found, is_draw, seeker = "chains") {
  traced <- found$density
  results <- lapply(found$values, plain_at)
  possible <- function(x) replace(x, is.na(x), -Inf)
  plain <- possible(unlist(results))
  # The second term allows for the rounding of a long sum.
  errors <- abs(plain - possible(traced)) - 1e-11 * pmin(abs(possible(traced)), 1e12)
  # Beyond the draws, only a density as high as theirs matters.
  matters <- is_draw | pmax(plain, possible(traced)) >= min(possible(traced[is_draw]))
  errors[is.na(errors) | !matters | is_cancellation(traced, plain, found$tail_counts)] <- 0
  large <- which(errors > density_warning_limit)
  if (length(large) > 0) errors[large[found$on_bound(large)]] <- 0
  large <- which(errors > density_warning_limit)
  rounded <- logical(length(errors))
  if (length(large) > 0) {
    rounded[large] <- is_rounding(
      results[large], traced[large], found$points[, large, drop = FALSE], found$density_at,
      plain_at, found$values[large]
    )
  }
  errors[rounded & !is_draw] <- 0
  difference <- function(k) describe_difference(results[[k]], traced[k], found$values[[k]])
  is_real <- errors > density_error_limit & !found$in_tails[1, ] & !rounded
  if (any(is_real)) {
    fail(
      difference(which.max(replace(errors, !is_real, 0))), "\nThe ", seeker, " went near there, ",
      "so the draws would be of another density. ", tracing_advice
    )
  }
  worst <- which.max(errors)
  if (errors[worst] > density_warning_limit) {
    advice <- paste(
      "It may differ only by rounding, as where R takes the logarithm of a probability near 0 or",
      "1. If not, they are wrong.", tracing_advice
    )
    warn(
      difference(worst), "\nThe draws are of the traced density. ",
      if (rounded[worst]) conditioning_advice else advice,
      class = "gpubayes_trace"
    )
  }
}
