# The typical error variance of a hierarchical linear model, which scales its default prior.

# This many residual degrees of freedom give an SD to about 13%.
enough_spare_rows <- 30

# A unit's spare rows are those beyond the rank of its own design. The result is the residual
# variance of separate least-squares fits if those rows are enough, and otherwise the error variance
# of the random-coefficient model.
default_noise <- function(design, pooled) {
  refuse_exact_fit(pooled$variance, design)
  units <- sample_units(design)
  total <- function(field) sum(vapply(units, `[[`, numeric(1), field))
  if (total("repeats") >= length(units)) refuse_exact_fit(total("spread"), design)
  spare <- total("spare")
  squares <- total("squares")
  is_exact <- is_negligible_noise(squares / max(spare, 1), design)
  if (spare >= enough_spare_rows || (is_exact && spare >= length(units))) {
    return(refuse_exact_fit(squares / spare, design))
  }
  # A few spare rows can fit exactly by chance, as when a rating is repeated.
  if (is_exact) spare <- squares <- 0
  most <- pooled$variance
  share <- random_coefficient_noise(units, sqrt(most), spare, squares / most)
  refuse_exact_fit(most * min(share, 1), design)
}

is_negligible_noise <- function(noise, design) {
  last <- length(design$names) + 1
  noise <= 1e-14 * design$covariance[last, last]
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

# An even sample of the units, and of the rows of long ones. Over the sample, the columns are made
# orthogonal with mean squares of 1 and the response orthogonal to them, so that no unit of measure
# or origin is left. Each unit is rotated into as many rows `x` and `y` as its rank, and `spare`
# rows that are pure error, with the sum of squares `squares`. Its `repeats` are its rows after the
# first, and `spread` is the square of its response's range.
sample_units <- function(design) {
  k <- length(design$names)
  starts <- design$unit_starts
  picked <- thin_rows(length(starts) - 1, min(1000, max(50, 2^24 %/% k^3)))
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
      spare = length(rows) - sum(is_real), squares = sum((y[rows] - left %*% rotated)^2),
      repeats = length(rows) - 1, spread = diff(range(values[rows, k + 1]))^2
    )
  })
}

# The estimate of sigma^2 in y / scale ~ N(x mean, x root root' x' + sigma^2 I), for each unit. It
# maximises the likelihood times sigma, which keeps it about a standard error away from 0. With few
# rows for each of its entries a full `root` could fit them all exactly, so then it is diagonal.
random_coefficient_noise <- function(units, scale, spare, squares) {
  ranks <- lengths(lapply(units, `[[`, "y"))
  picked <- thin_rows(length(units), ceiling(3000 / mean(ranks)))
  picked <- picked[ranks[picked] > 0]
  k <- ncol(units[[1]]$x)
  if (length(picked) < 2) {
    return(if (spare > 0) squares / spare else 1)
  }
  is_full <- sum(ranks[picked]) >= 10 * choose(k + 1, 2) && length(picked) >= 4 * k
  entries <- which(if (is_full) lower.tri(diag(k), diag = TRUE) else diag(k) == 1)
  batches <- lapply(split(units[picked], cumsum(ranks[picked]) %/% 24), stack_units, scale)
  root_of <- function(theta) replace(matrix(0, k, k), entries, theta[-seq_len(k + 1)])
  latest <- NULL
  evaluate <- function(theta) {
    if (!identical(theta, latest$theta)) {
      variance <- exp(2 * theta[1])
      sums <- marginal_deviance(batches, theta[1 + seq_len(k)], root_of(theta), variance)
      latest <<- list(
        theta = theta, value = sums$value + 2 * (spare - 1) * theta[1] + squares / variance,
        gradient = c(
          2 * (variance * sums$variance + spare - 1 - squares / variance), sums$mean,
          sums$root[entries]
        )
      )
    }
    latest
  }
  theta <- c(log(0.5), double(k), diag(sqrt(0.75 / k), k)[entries])
  # The coefficients' SDs can differ by orders of magnitude, so each restart is scaled to them.
  for (restart in 1:4) {
    sizes <- sqrt(rowSums(root_of(theta)^2) + exp(2 * theta[1]) / k)
    theta <- stats::optim(
      theta, function(theta) evaluate(theta)$value, function(theta) evaluate(theta)$gradient,
      method = "BFGS", control = list(
        maxit = 20, fnscale = 2 * length(picked),
        parscale = c(3, sizes, sizes[row(diag(k))[entries]])
      )
    )$par
  }
  exp(2 * theta[1])
}

# R takes about as long over a few small units at once as over one.
stack_units <- function(units, scale) {
  y <- lapply(units, `[[`, "y")
  owner <- rep(seq_along(y), lengths(y))
  list(
    x = do.call(rbind, lapply(units, `[[`, "x")), y = unlist(y, use.names = FALSE) / scale,
    same_unit = outer(owner, owner, `==`), identity = diag(length(owner))
  )
}

# The `value` of -2 log likelihood, and its derivatives by the `mean`, `root` and `variance`.
marginal_deviance <- function(batches, mean, root, variance) {
  sums <- list(value = 0, mean = 0, root = 0, variance = 0)
  for (batch in batches) {
    loadings <- batch$x %*% root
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
    sums$root <- sums$root + 2 * crossprod(batch$x, by_covariance %*% loadings)
    sums$variance <- sums$variance + sum(by_covariance * batch$identity)
  }
  sums
}
