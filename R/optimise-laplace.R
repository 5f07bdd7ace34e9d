# Draws from a Laplace approximation, and checks it by importance sampling.

# `mode` is the end of a climb, with the Jacobian. Returns the `mean` and `covariance` of the normal
# approximation, and for `count` draws their `points` and the `log_ratios` of the density to it.
laplace_approximation <- function(target, mode, count) {
  size <- length(mode$x)
  normal <- matrix(stats::rnorm(size * count), size)
  points <- mode$x + mode$basis %*% normal
  # The basis is triangular.
  log_normal <- colSums(stats::dnorm(normal, log = TRUE)) - sum(log(abs(diag(mode$basis))))
  log_ratios <- target$at(points)$value - log_normal
  list(
    mean = mode$x, covariance = tcrossprod(mode$basis), points = points, log_ratios = log_ratios,
    pareto_k = pareto_shape(log_ratios)
  )
}

# Fewer draws than this leave too short a tail to fit.
min_pareto_draws <- 100

# Returns the shape k of a generalised Pareto distribution fitted to the largest ratios, as in
# Vehtari, Simpson, Gelman, Yao and Gabry, "Pareto smoothed importance sampling", arXiv:1507.02646.
# It is -Inf if those hardly vary, as when the posterior is normal.
pareto_shape <- function(log_ratios) {
  count <- length(log_ratios)
  if (count < min_pareto_draws) {
    return(NA_real_)
  }
  n <- ceiling(min(count / 5, 3 * sqrt(count)))
  largest <- utils::tail(sort(log_ratios), n + 1)
  if (isTRUE(largest[n + 1] - largest[1] < 0.01)) {
    return(-Inf)
  }
  x <- exp(largest[-1] - largest[n + 1]) - exp(largest[1] - largest[n + 1])
  quartile <- x[floor(n / 4 + 0.5)]
  if (!isTRUE(quartile > 1e-300)) {
    return(Inf)
  }
  # Zhang and Stephens (2009) average theta = -k / sigma over a grid, by its profile likelihood.
  m <- 30 + floor(sqrt(n))
  theta <- 1 / x[n] + (1 - sqrt(m / (seq_len(m) - 0.5))) / (3 * quartile)
  shape_at <- function(theta) colMeans(log1p(-outer(x, theta)))
  profile <- n * (log(-theta / shape_at(theta)) - shape_at(theta) - 1)
  k <- shape_at(stats::weighted.mean(theta, exp(profile - max(profile))))
  # A prior that is worth 10 ratios draws it towards 0.5.
  (n * k + 5) / (n + 10)
}

# Returns the covariance of the parameters' elements by the delta method, from the `end` of a climb.
# `values_at(points)` gives them. Those that a bound holds are NA.
declared_covariance <- function(end, values_at) {
  changes <- function(directions) {
    steps <- difference_step * directions
    (values_at(end$x + steps) - values_at(end$x - steps)) / (2 * difference_step)
  }
  # A standard deviation of a logarithm or a logit may be too long a step.
  slopes <- changes(diag(end$scales, length(end$x)))
  covariance <- tcrossprod(slopes %*% (end$basis / end$scales))
  held <- rowSums(abs(slopes[, end$involved, drop = FALSE])) > 0 &
    rowSums(abs(slopes[, setdiff(seq_along(end$x), end$involved), drop = FALSE])) == 0
  covariance[held, ] <- covariance[, held] <- NA
  covariance
}

# Returns lists of values for `init`: `count` draws at which the density is finite, or one point.
optimum_starts <- function(optimum, parameters, count) {
  shared <- intersect(names(optimum$parameters), names(parameters))
  if (length(shared) == 0) {
    fail("`init` is the optimum of a model that has none of these parameters.")
  }
  usable <- utils::head(which(is.finite(optimum$laplace$log_ratios)), count)
  # The draws of a poor approximation may be far from the posterior.
  if (length(usable) < count || isTRUE(optimum$laplace$pareto_k > max_pareto_k)) {
    # Unlike the mode, its centre is never on a bound.
    return(list((optimum$laplace$centre %||% optimum$mode)[shared]))
  }
  draws <- unname(optimum$draws[usable, , drop = FALSE])
  lapply(seq_len(count), function(k) parameter_values(draws[k, ], optimum$parameters)[shared])
}
