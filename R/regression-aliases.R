# Finds the new rows that the data say nothing about, because the columns that would matter were
# dropped.

# In the fitted rows, each `dropped` column less its `centre` is a combination of the kept `columns`
# less theirs, with these `weights`. `moments` are those of all the columns. The result is NULL if
# all are kept.
column_aliases <- function(design, moments, columns) {
  dropped <- setdiff(seq_along(moments$size), columns)
  if (length(dropped) == 0) {
    return(NULL)
  }
  varying <- dropped[moments$size[dropped] > 0]
  weights <- matrix(0, length(columns), length(varying))
  if (!is.null(design$factor)) {
    fit <- coded_least_squares(select_columns(design, columns), moments$centre[columns])$fit
    for (i in seq_along(varying)) {
      column <- expand_columns(design, varying[i]) - moments$centre[[varying[i]]]
      weights[, i] <- fit(column)$coefficients
    }
  } else if (length(varying) > 0) {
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
  is_whole <- length(fit$columns) == length(layout_names(fit$coding$fixed))
  if (!is.null(fit[["aliases"]]) || is_whole) {
    return(fit[["aliases"]])
  }
  design <- suppressMessages(new_regression_design(fit$coding, fit$data, NULL, offset = 0))
  column_aliases(design, design_moments(design$x, fit$coding$fixed$intercept), fit$columns)
}

# `design` has every fixed column, for these `rows` of `newdata`. A column is dropped if all but
# 1e-6 of its size is made of others, so a gap a hundred times that is no rounding error.
warn_of_aliased_rows <- function(aliases, design, rows) {
  if (is.null(aliases)) {
    return(invisible())
  }
  by_column <- function(values) rep(values, each = length(rows))
  dropped <- aliases$dropped
  gap <- expand_columns(design, dropped) - by_column(aliases$centre[dropped])
  tolerance <- 1e-6 * abs(gap) +
    by_column(1e-4 * aliases$size[dropped] + 1e-12 * abs(aliases$centre[dropped]))
  varying <- seq_len(ncol(aliases$weights))
  if (length(varying) > 0) {
    kept <- select_columns(design, aliases$columns)
    centre <- aliases$centre[aliases$columns]
    dense <- dense_columns(kept)
    kept$x <- kept$x - by_column(centre[dense])
    of_levels <- c(replace(centre, dense, 0) %*% aliases$weights)
    gap[, varying] <- gap[, varying] - t(combine_columns(t(aliases$weights), kept) - of_levels)
  }
  is_off <- abs(gap) > tolerance
  if (any(is_off)) {
    warn(
      "The fitted data cannot determine the prediction for ", name_rows(rows[rowSums(is_off) > 0]),
      " of `newdata`: such a combination of predictors was never observed, and the dropped ",
      enumerate(colnames(gap)[colSums(is_off) > 0], "`"), " would matter.\nThe answer ",
      "depends on the baseline levels. Simplify the formula, or leave such rows out.",
      class = "gpubayes_not_estimable"
    )
  }
}
