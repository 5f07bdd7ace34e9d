# Estimates the typical error variance of a hierarchical linear model, which scales its default
# prior.

# This many residual degrees of freedom give an SD to about 13%.
enough_residual_df <- 30

# The result is the residual variance of a separate least-squares fit to each unit, if those leave
# enough degrees of freedom, and otherwise the error variance of the random-coefficient model.
default_noise <- function(design, pooled) {
  refuse_exact_fit(pooled$variance, design)
  units <- sample_units(design)
  total <- function(field) sum(vapply(units, `[[`, numeric(1), field))
  if (total("repeats") >= length(units)) refuse_exact_fit(total("spread"), design)
  residual_df <- total("residual_df")
  squares <- total("squares")
  is_exact <- is_negligible_noise(squares / max(residual_df, 1), design)
  if (residual_df >= enough_residual_df || (is_exact && residual_df >= length(units))) {
    return(refuse_exact_fit(squares / residual_df, design))
  }
  # A few residuals can vanish by chance, as when a rating is repeated.
  if (is_exact) residual_df <- squares <- 0
  variance <- pooled$variance
  share <- random_coefficient_noise(units, sqrt(variance), residual_df, squares / variance)
  refuse_exact_fit(variance * min(share, 1), design)
}

# Squares are rounded to about 1e-16 of the response's variance, so a share under this is not noise.
negligible_variance <- 1e-14

is_negligible_noise <- function(noise, design) {
  last <- length(design$names) + 1
  noise <= negligible_variance * design$covariance[last, last]
}

# Returns the variance `noise` unless it is only rounding error.
refuse_exact_fit <- function(noise, design) {
  if (is_negligible_noise(noise, design)) {
    fail(
      "The formula fits every unit's response exactly, so there is no noise to scale the default ",
      "prior by.\nCheck that the response varies within units and is not among the predictors."
    )
  }
  noise
}

# The sample trades the estimate's precision against its time. It has as many units as this many
# operations allow, at k^3 for each, between these bounds.
noise_operations <- 2^24
min_noise_units <- 50
max_noise_units <- 1000

# Returns an even sample of the units, and of the rows of long ones. Over the sample, the columns
# are made orthogonal with mean squares of 1 and the response orthogonal to them, so that no unit of
# measure or origin is left. Each unit is rotated into as many rows `x` and `y` as its rank, and
# `residual_df` rows that are pure error, with the sum of squares `squares`. Its `repeats` are its
# rows after the first, and `spread` is the square of its response's range.
sample_units <- function(design) {
  k <- length(design$names)
  starts <- design$unit_starts
  count <- min(max_noise_units, max(min_noise_units, noise_operations %/% k^3))
  picked <- thin_rows(length(starts) - 1, count)
  longest <- max(2 * k, chunk_values %/% (k * length(picked)))
  positions <- lapply(picked, function(unit) {
    starts[unit] + as.integer(thin_rows(starts[unit + 1] - starts[unit], longest))
  })
  values <- design$design(unlist(positions))
  factors <- qr(values[, seq_len(k), drop = FALSE], tol = 1e-12)
  y <- qr.resid(factors, values[, k + 1])
  rank <- max(factors$rank, 1)
  columns <- values[, factors$pivot[seq_len(rank)], drop = FALSE]
  basis <- if (factors$rank > 0) backsolve(qr.R(factors), diag(sqrt(length(y)), rank), rank) else 1
  x <- columns %*% basis
  rounding <- 100 * .Machine$double.eps * max(abs(columns) %*% abs(basis))
  lapply(split(seq_along(y), rep(seq_along(picked), lengths(positions))), function(rows) {
    own <- svd(x[rows, , drop = FALSE])
    is_real <- own$d > rounding * sqrt(length(rows) * k)
    left <- own$u[, is_real, drop = FALSE]
    rotated <- crossprod(left, y[rows])
    list(
      x = t(own$v[, is_real, drop = FALSE]) * own$d[is_real], y = c(rotated),
      residual_df = length(rows) - sum(is_real), squares = sum((y[rows] - left %*% rotated)^2),
      repeats = length(rows) - 1, spread = diff(range(values[rows, k + 1]))^2
    )
  })
}

# The estimate only scales a weak prior, so the optimiser's work is bounded by its rows, its
# restarts and the iterations of each.
noise_rows <- 3000
# A row costs k^2 operations, so a model of over 128 coefficients has fewer.
noise_row_operations <- noise_rows * 128^2
noise_restarts <- 4
noise_iterations <- 20

# A full covariance is fitted only with this many rows for each entry, and units for each column.
rows_per_entry <- 10
units_per_column <- 4

# Returns the estimate of sigma^2 in y / scale ~ N(x mean, x L L' x' + sigma^2 I), where L is
# `cholesky`. It maximises the likelihood times sigma, which keeps it about a standard error away
# from 0. With few rows for each of its entries a full `cholesky` could fit them all exactly, so
# then it is diagonal.
random_coefficient_noise <- function(units, scale, residual_df, squares) {
  ranks <- lengths(lapply(units, `[[`, "y"))
  k <- ncol(units[[1]]$x)
  rows <- min(noise_rows, noise_row_operations / k^2)
  picked <- thin_rows(length(units), max(ceiling(rows / mean(ranks)), 2))
  picked <- picked[ranks[picked] > 0]
  if (length(picked) < 2) {
    return(if (residual_df > 0) squares / residual_df else 1)
  }
  is_full <- sum(ranks[picked]) >= rows_per_entry * choose(k + 1, 2) &&
    length(picked) >= units_per_column * k
  entries <- which(if (is_full) lower.tri(diag(k), diag = TRUE) else diag(k) == 1)
  batches <- split(units[picked], cumsum(ranks[picked]) %/% stacked_rows)
  batches <- lapply(batches, stack_units, scale)
  cholesky_of <- function(theta) replace(matrix(0, k, k), entries, theta[-seq_len(k + 1)])
  latest <- NULL
  evaluate <- function(theta) {
    if (!identical(theta, latest$theta)) {
      variance <- exp(2 * theta[1])
      sums <- marginal_deviance(batches, theta[1 + seq_len(k)], cholesky_of(theta), variance)
      latest <<- list(
        theta = theta, value = sums$value + 2 * (residual_df - 1) * theta[1] + squares / variance,
        gradient = c(
          2 * (variance * sums$variance + residual_df - 1 - squares / variance), sums$mean,
          sums$cholesky[entries]
        )
      )
    }
    latest
  }
  theta <- c(log(0.5), double(k), diag(sqrt(0.75 / k), k)[entries])
  # The coefficients' SDs can differ by orders of magnitude, so each restart is scaled to them.
  for (restart in seq_len(noise_restarts)) {
    sizes <- sqrt(rowSums(cholesky_of(theta)^2) + exp(2 * theta[1]) / k)
    theta <- stats::optim(
      theta, function(theta) evaluate(theta)$value, function(theta) evaluate(theta)$gradient,
      method = "BFGS", control = list(
        maxit = noise_iterations, fnscale = 2 * length(picked),
        parscale = c(3, sizes, sizes[row(diag(k))[entries]])
      )
    )$par
  }
  exp(2 * theta[1])
}

# R takes about as long over a matrix of this many rows as over one small unit.
stacked_rows <- 24

stack_units <- function(units, scale) {
  y <- lapply(units, `[[`, "y")
  owner <- rep(seq_along(y), lengths(y))
  list(
    x = do.call(rbind, lapply(units, `[[`, "x")), y = unlist(y, use.names = FALSE) / scale,
    same_unit = outer(owner, owner, `==`), identity = diag(length(owner))
  )
}

# Returns the `value` of -2 log likelihood, and its derivatives by the `mean`, `cholesky` and
# `variance`.
marginal_deviance <- function(batches, mean, cholesky, variance) {
  sums <- list(value = 0, mean = 0, cholesky = 0, variance = 0)
  for (batch in batches) {
    loadings <- batch$x %*% cholesky
    upper <- try_cholesky(tcrossprod(loadings) * batch$same_unit + variance * batch$identity)
    if (is.null(upper)) {
      return(replace(sums, "value", Inf))
    }
    precision <- chol2inv(upper)
    residuals <- batch$y - batch$x %*% mean
    weighted <- precision %*% residuals
    by_covariance <- precision - tcrossprod(weighted) * batch$same_unit
    sums$value <- sums$value + 2 * sum(log(diag(upper))) + sum(residuals * weighted)
    sums$mean <- sums$mean - 2 * crossprod(batch$x, weighted)
    sums$cholesky <- sums$cholesky + 2 * crossprod(batch$x, by_covariance %*% loadings)
    sums$variance <- sums$variance + sum(by_covariance * batch$identity)
  }
  sums
}
