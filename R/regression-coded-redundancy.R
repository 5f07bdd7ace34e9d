# Finds the redundant columns of a design with a coded factor. They are those that useful_columns()
# would find in the whole model matrix.

# A level's values of some columns count as new if the levels after it leave this much of them.
level_rank_tolerance <- 1e-7

# Returns the positions of the columns to fit. A combination of the dense columns may be constant
# within the levels. If its last column follows the factor, that one is dropped, and otherwise a
# level is.
useful_coded_columns <- function(design, moments, kind) {
  factor <- design$factor
  dense <- factor$dense[useful_columns(design$x, moments$dense, kind)]
  columns <- sort(c(dense, factor$columns))
  design <- select_columns(design, columns)
  split <- absorb_levels(design, moments$centre[columns], absorbed = TRUE)
  # The intercept always stays. It is orthogonal to what the levels leave of the other columns.
  split$within[, 1] <- 1
  split$gram[1, 1] <- rows <- length(factor$level)
  combinations <- vanishing_combinations(split$gram, moments$size[dense], rows)
  last <- attr(combinations, "last")
  # A column must not be dropped if only a far origin makes it seem redundant.
  read <- function(at) lapply(list(values = design$x, x = split$within), take_rows, at)
  refuse_uncentred(find_uncentred(split$gram, factor$names[dense], last, read, rows))
  is_later <- dense[last] > factor$columns[2]
  values <- split$means %*% combinations[, !is_later, drop = FALSE]
  redundant <- sort(c(dense[last[is_later]], factor$columns[determined_levels(values)]))
  if (length(redundant) > 0) {
    is_involved <- rowSums(abs(combinations) > min_named_weight / moments$size[dense]) > 0
    others <- factor$names[setdiff(dense[is_involved], c(1, redundant))]
    inform(
      "Dropping ", enumerate(factor$names[redundant], "`"), ": ",
      if (length(redundant) > 1) "each" else "it", " is made of the levels of `", factor$variable,
      "`", if (length(others) > 0) paste(" and", enumerate(others, "`")), ".",
      class = "gpubayes_redundant"
    )
  }
  setdiff(columns, redundant)
}

# `gram` is the cross product of what the levels leave of some columns, whose `sizes` in these many
# `rows` were taken before. The result has a column of weights for each combination that vanishes,
# and the `last` column in each, which earlier ones add up to.
vanishing_combinations <- function(gram, sizes, rows) {
  left <- sqrt(diag(gram))
  varying <- which(left^2 > redundancy_tolerance * rows * sizes^2)
  combinations <- diag(1 / sizes, length(sizes))
  independent <- integer()
  if (length(varying) > 0) {
    scaled <- stats::cov2cor(gram[varying, varying, drop = FALSE])
    factors <- qr(scaled, tol = redundancy_tolerance)
    independent <- varying[factors$pivot[seq_len(factors$rank)]]
    made <- which(!varying %in% independent)
    weights <- qr.coef(factors, scaled[, made, drop = FALSE])[-made, , drop = FALSE]
    combinations[sort(independent), varying[made]] <-
      -weights * outer(1 / left[varying[-made]], (left / sizes)[varying[made]])
  }
  last <- setdiff(seq_along(sizes), independent)
  structure(combinations[, last, drop = FALSE], last = last)
}

# `values` has a row for each level, and a column for each earlier column that is constant within
# the levels. A level's column is made of those and of the earlier levels' if its row, less the
# baseline's, is no combination of the later rows.
determined_levels <- function(values) {
  values <- values - along_rows(values[1, ], values)
  levels <- integer()
  for (column in seq_len(ncol(values))) {
    sizes <- sqrt(rowSums(values^2))
    levels[column] <- max(which(sizes > level_rank_tolerance * max(sizes)))
    direction <- values[levels[column], ] / sizes[levels[column]]
    values <- values - tcrossprod(values %*% direction, direction)
  }
  levels
}

# Returns the names of the columns that the rows marked `is_used` leave undetermined.
undetermined_coded_columns <- function(design, moments, is_used) {
  factor <- design$factor
  split <- absorb_levels(design, moments$centre, as.double(is_used))
  found <- vanishing_combinations(split$gram, moments$size[factor$dense], sum(is_used))
  dense <- factor$dense[attr(found, "last")]
  # Without the baseline's rows the other levels add up to the intercept, so the last is named.
  dense[dense == 1] <- max(1, factor$columns[split$totals > 0], na.rm = TRUE)
  factor$names[sort(c(dense, factor$columns[split$totals == 0]))]
}
