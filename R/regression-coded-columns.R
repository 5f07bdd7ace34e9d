# Works with all the fixed columns of a design, whether or not some are those of a coded factor.
#
# With a coded factor, `design$x` has only the other columns, and `design$factor` has
#   variable, level   the factor's name, and each row's level
#   names             the names of all the columns
#   columns           each level's position among them, or NA if its coefficient is 0
#   dense             the positions of the columns of `x`

column_names <- function(design) {
  design$factor$names %||% as.character(colnames(design$x))
}

dense_columns <- function(design) {
  design$factor$dense %||% seq_len(ncol(design$x))
}

# Returns the design with only these `columns`, which are in order.
select_columns <- function(design, columns) {
  dense <- dense_columns(design)
  if (!all(dense %in% columns)) design$x <- design$x[, dense %in% columns, drop = FALSE]
  factor <- design$factor
  if (!is.null(factor)) {
    design$factor[c("names", "columns", "dense")] <- list(
      factor$names[columns], match(factor$columns, columns), which(columns %in% dense)
    )
  }
  design
}

# Returns those columns as a matrix.
expand_columns <- function(design, columns) {
  dense <- match(columns, dense_columns(design))
  if (!anyNA(dense)) {
    return(design$x[, dense, drop = FALSE])
  }
  x <- matrix(0, nrow(design$x), length(columns))
  colnames(x) <- column_names(design)[columns]
  x[, !is.na(dense)] <- design$x[, dense[!is.na(dense)]]
  own <- match(design$factor$columns, columns)[design$factor$level]
  x[cbind(which(!is.na(own)), own[!is.na(own)])] <- 1
  x
}

# Returns the [draws, rows] product of the `coefficients`, which have a row for each draw, and the
# design's columns.
combine_columns <- function(coefficients, design) {
  factor <- design$factor
  if (is.null(factor)) {
    return(tcrossprod(coefficients, design$x))
  }
  own <- factor$columns[factor$level]
  effects <- coefficients[, own, drop = FALSE]
  effects[, is.na(own)] <- 0
  tcrossprod(coefficients[, factor$dense, drop = FALSE], design$x) + unname(effects)
}

# Returns design_moments() of all the columns. With a coded factor they have no `gram`, and `dense`
# has those of `design$x`.
regression_moments <- function(design) {
  dense <- design_moments(design$x, design$intercept)
  factor <- design$factor
  if (is.null(factor)) {
    return(dense)
  }
  rows <- length(factor$level)
  shares <- level_shares(factor)
  spread <- sqrt(shares * (1 - shares) * rows / (rows - 1))
  own <- list(centre = shares, spread = spread, size = spread)
  c(Map(join_columns, dense[names(own)], own, list(factor)), list(dense = dense))
}

level_shares <- function(factor) {
  tabulate(factor$level, length(factor$columns)) / length(factor$level)
}

# Returns a value for each column, from those for the `dense` columns and for all the `levels`.
join_columns <- function(dense, levels, factor) {
  is_fitted <- !is.na(factor$columns)
  values <- stats::setNames(double(length(factor$names)), factor$names)
  replace(values, c(factor$dense, factor$columns[is_fitted]), c(dense, levels[is_fitted]))
}
