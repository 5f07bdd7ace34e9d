# This file reads and checks the values that a coding is learnt from or applied to.

# This bound keeps the squares of differences between values within the range of single precision.
max_magnitude <- 1e15

count_rows <- function(data, keys) {
  if (is.null(keys$rows)) nrow(data) else length(keys$rows)
}

# Returns the rows in use of these columns, and of any of the `calls`' variables that stand in for a
# column.
read_columns <- function(data, used, keys, calls, terms) {
  columns <- pick_columns(data, used, keys$table)
  if (!is.null(keys$rows)) {
    outside <- outside_values(setdiff(variables_in(calls), used), terms)
    long <- Filter(function(x) is.atomic(x) && NROW(x) == nrow(data) && nrow(data) > 1, outside)
    columns <- lapply(c(columns, long), take_rows, keys$rows)
  }
  columns
}

is_plain_number <- function(x) {
  is.numeric(x) && is.null(dim(x))
}

refuse_missing <- function(values, name, keys, advice) {
  # anyNA() of a factor would allocate a vector as long.
  missing <- if (is.factor(values)) {
    sum(tabulate(values, nlevels(values))) < length(values)
  } else {
    anyNA(values)
  }
  if (missing) {
    shown <- if (is_plain_number(values)) values else rep(NA, NROW(values))
    refuse_rows(!stats::complete.cases(values), keys, name, shown, advice)
  }
}

# Refuses missing and huge values. Returns the range of numbers.
check_values <- function(values, name, keys, advice) {
  refuse_missing(values, name, keys, advice)
  if (is.factor(values) || is.character(values) || length(values) == 0) {
    return(NULL)
  }
  values <- unclass(values)
  range <- as.double(c(min(values), max(values)))
  if (max(abs(range)) > max_magnitude) {
    values <- as.matrix(values)
    for (j in seq_len(ncol(values))) {
      huge <- abs(values[, j]) > max_magnitude
      refuse_rows(huge, keys, name, values[, j], "Values must be finite and below 1e15.")
    }
  }
  range
}

missing_regressor_advice <- "Fill it in, or remove that row."

# Each variable is within the bound, but a product of them need not be. `x` is the design of `rows`,
# with NA where the caller has yet to fill it.
check_products <- function(x, rows, keys) {
  if (max(-min(x, 0, na.rm = TRUE), x, na.rm = TRUE) > max_magnitude) {
    keys$rows <- if (is.null(keys$rows)) rows else keys$rows[rows]
    for (name in colnames(x)) check_values(replace(x[, name], is.na(x[, name]), 0), name, keys, "")
  }
}
