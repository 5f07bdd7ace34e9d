# Finds the new rows that the data say nothing about, because the columns that would matter were
# dropped.

# In the fitted rows, each `dropped` column less its `centre` is a combination of the kept `columns`
# less theirs, with these `weights`. `moments` are those of all the columns. The result is NULL if
# all are kept.
column_aliases <- function(moments, columns) {
  dropped <- setdiff(seq_along(moments$size), columns)
  if (length(dropped) == 0) {
    return(NULL)
  }
  varying <- dropped[moments$size[dropped] > 0]
  weights <- matrix(0, length(columns), length(varying))
  if (length(varying) > 0) {
    gram <- moments$gram
    size <- sqrt(diag(gram))[columns]
    scaled <- gram[columns, columns, drop = FALSE] / outer(size, size)
    weights <- solve(scaled, gram[columns, varying, drop = FALSE] / size, tol = 0) / size
  }
  list(
    columns = columns, dropped = c(varying, setdiff(dropped, varying)), weights = weights,
    centre = unname(moments$centre), size = unname(moments$size)
  )
}

# A fit from version 0.5.0 has no record of them.
fitted_aliases <- function(fit) {
  if (!is.null(fit[["aliases"]]) || length(fit$columns) == length(fit$coding$fixed$names)) {
    return(fit[["aliases"]])
  }
  x <- suppressMessages(new_regression_design(fit$coding, fit$data, NULL, offset = 0))$x
  column_aliases(design_moments(x, fit$coding$fixed$intercept), fit$columns)
}

# `x` has every column of the model matrix, for these `rows` of `newdata`. A column is dropped if
# all but 1e-6 of its size is made of others, so a gap a hundred times that is no rounding error.
warn_of_aliased_rows <- function(aliases, x, rows) {
  if (is.null(aliases)) {
    return(invisible())
  }
  by_column <- function(values) rep(values, each = nrow(x))
  centred <- function(at) x[, at, drop = FALSE] - by_column(aliases$centre[at])
  dropped <- aliases$dropped
  gap <- centred(dropped)
  tolerance <- 1e-6 * abs(gap) +
    by_column(1e-4 * aliases$size[dropped] + 1e-12 * abs(aliases$centre[dropped]))
  varying <- seq_len(ncol(aliases$weights))
  if (length(varying) > 0) {
    gap[, varying] <- gap[, varying] - centred(aliases$columns) %*% aliases$weights
  }
  is_off <- abs(gap) > tolerance
  if (any(is_off)) {
    warn(
      "The fitted data cannot determine the prediction for ", name_rows(rows[rowSums(is_off) > 0]),
      " of `newdata`: such a combination of predictors was never observed, and the dropped ",
      enumerate(colnames(x)[dropped][colSums(is_off) > 0], "`"), " would matter.\nThe answer ",
      "depends on the baseline levels. Simplify the formula, or leave such rows out.",
      class = "gpubayes_not_estimable"
    )
  }
}
