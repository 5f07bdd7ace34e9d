# Does least squares with a coded factor. By the Frisch-Waugh-Lovell theorem, the other columns'
# coefficients are those of a regression within the levels, so no matrix has a column for a level.

# Returns the `totals` of the levels' weights, the weighted `means` of the columns of `x` in each
# level, and what those leave of the columns, as `within`. The means are 0 in the levels that are
# not `absorbed`, and in those with no weight.
split_by_level <- function(x, level, weights = NULL, absorbed = TRUE) {
  weights <- weights %||% rep(1, length(level))
  totals <- c(whole_level_sums(weights, level))
  means <- whole_level_sums(weights * x, level) / ifelse(absorbed & totals > 0, totals, Inf)
  list(totals = totals, means = means, within = x - means[level, , drop = FALSE])
}

# Splits a design's dense columns, less their `centre`, and adds the `gram` of what is left.
absorb_levels <- function(design, centre, weights = NULL,
                          absorbed = !is.na(design$factor$columns)) {
  x <- design$x - along_rows(unname(centre[design$factor$dense]), design$x)
  split <- split_by_level(x, design$factor$level, weights, absorbed)
  c(split, list(gram = .Call(C_centred_gram, split$within, double(ncol(x)), weights)))
}

# Prepares regressions on a design's columns less their `centre`. The result has `variances`, which
# for the slopes are the diagonal of the inverse cross product, and `fit(target)`, which returns the
# `coefficients` and the `residuals`.
coded_least_squares <- function(design, centre, weights = NULL) {
  factor <- design$factor
  split <- absorb_levels(design, centre, weights)
  inverse <- invert_gram(split$gram, min_eigenvalue)
  fit <- function(target) {
    own <- split_by_level(cbind(target), factor$level, weights, !is.na(factor$columns))
    residuals <- c(own$within)
    dense <- 0
    # A second step recovers the digits that the normal equations lose.
    for (step in 1:2) {
      change <- c(inverse %*% crossprod(split$within, (weights %||% 1) * residuals))
      dense <- dense + change
      residuals <- residuals - c(split$within %*% change)
    }
    levels <- c(own$means - split$means %*% dense)
    dense[1] <- dense[1] + sum(level_shares(factor) * levels)
    list(coefficients = join_columns(dense, levels, factor), residuals = residuals)
  }
  of_levels <- 1 / split$totals + rowSums(split$means %*% inverse * split$means)
  list(variances = join_columns(diag(inverse), of_levels, factor), fit = fit)
}

# A quadratic log likelihood depends on the rows only through the levels' means and the cross
# product within the levels. So each level becomes one row, except that the heaviest becomes pairs
# of rows on either side of its mean, whose spread has that cross product.
reduce_coded_rows <- function(model) {
  values <- cbind(model$x, model$y - (model$offset %||% 0))
  split <- split_by_level(values, model$factor$level, model$weights)
  cholesky <- qr.R(qr(sqrt(model$weights %||% 1) * split$within, tol = 0))
  heaviest <- which.max(split$totals)
  total <- split$totals[heaviest]
  spread <- rbind(cholesky, -cholesky) * sqrt(nrow(cholesky) / total)
  values <- rbind(split$means[-heaviest, ], spread + along_rows(split$means[heaviest, ], spread))
  model$x <- values[, -ncol(values), drop = FALSE]
  model$y <- values[, ncol(values)]
  model$weights <- c(split$totals[-heaviest], rep(total / nrow(spread), nrow(spread)))
  model["offset"] <- list(NULL)
  model$factor$level <- c(seq_along(split$totals)[-heaviest], rep(heaviest, nrow(spread)))
  model$factor$z <- rep(1, nrow(values))
  model
}
