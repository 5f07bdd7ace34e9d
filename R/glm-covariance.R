# Computes the covariance of a group term's effects from the draws of its SDs and correlations.

# Returns the lower Cholesky factor of a term's covariance in each draw, as [draws, q, q].
covariance_choleskys <- function(fit, rows, term) {
  block <- term$block
  wanted <- match(term$columns, block$columns)
  pairs <- matrix(0, length(block$columns), length(block$columns))
  pairs[upper.tri(pairs)] <- block$cor
  q <- length(wanted)
  lower <- array(0, c(length(rows), q, q))
  for (j in seq_len(q)) {
    for (i in j:q) {
      correlation <- if (i == j) 1 else c(draws_at(fit, rows, pairs[wanted[j], wanted[i]]))
      rest <- correlation - rowSums(lower[, i, , drop = FALSE] * lower[, j, , drop = FALSE])
      # Rounding can leave a correlation matrix just short of positive definite, so no entry may
      # take more than its row has left.
      limit <- sqrt(pmax(1 - rowSums(lower[, i, , drop = FALSE]^2), .Machine$double.eps))
      lower[, i, j] <- if (i == j) limit else pmax(pmin(rest / lower[, j, j], limit), -limit)
    }
  }
  lower * c(draws_at(fit, rows, block$sd[wanted]))
}

# Returns a function that fails if rounding has lost the variance of fresh effects at some rows of a
# group. Far from a column's 0, z' Sigma z is a small difference of large terms. Each correlation is
# stored to within eps, so its error is at most eps (|z|' sd)^2, and a tenth of it is 5% of one
# draw's SD.
covariance_check <- function(term, fit, draws) {
  known <- length(fit$groups[[term$group]]$levels)
  q <- length(term$columns)
  cholesky <- bound <- NULL
  function(group) {
    new <- if (q > 1) which(rep_len(term$redrawn | group$level > known, nrow(group$z)))
    if (length(new) == 0) {
      return(invisible())
    }
    if (is.null(cholesky)) {
      lower <- covariance_choleskys(fit, draws$rows, term)
      # The sum of the draws' covariances would lose more digits than its Cholesky factor does.
      cholesky <<- qr.R(qr(matrix(aperm(lower, c(1, 3, 2)), ncol = q), tol = 0))
      bound <<- .Machine$double.eps * crossprod(sqrt(rowSums(lower^2, dims = 2)))
    }
    z <- group$z[new, term$columns, drop = FALSE]
    is_rounded <- 10 * rowSums(abs(z) %*% bound * abs(z)) > rowSums(tcrossprod(z, cholesky)^2)
    if (any(is_rounded)) {
      names <- fit$groups[[term$group]]$columns[term$columns]
      sizes <- z[which.max(is_rounded), ]^2 * diag(bound)
      far <- setdiff(names[sizes > 1e-4 * max(sizes)], "(Intercept)")
      fail(
        "Effects for new levels of `", names(fit$groups[term$group]), "` cannot be drawn, because ",
        enumerate(far, "`"), " varies little for its distance from 0, and the correlation of the ",
        "effects rounds to 1 or -1.\nCentre it and fit again: subtract a typical value, such as ",
        "the first date. The fitted levels' answers are not affected."
      )
    }
  }
}
