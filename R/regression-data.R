# Reads the columns that a regression mentions.

# Returns the named list of `columns` that the `calls` use, as the fit stores them. 64-bit integers
# wait for read_integer64(), since a column may be both a predictor and a grouping variable.
read_fitted_columns <- function(columns, calls) {
  declared <- declared_factors(calls)
  Map(function(x, name) {
    if (whole_all(inherits(x, "integer64"))) {
      return(x)
    }
    if (on_any_rank(inherits(x, "integer64"))) x <- code_jointly(x, name, identity, labels = TRUE)
    on_case <- if (name %in% declared) "warn"
    x <- code_jointly(name_missing_level(x), name, read_column, name, on_case = on_case)
    if (name %in% declared) warn_of_long_ids(x, name)
    x
  }, columns, names(columns))
}

# Only a `key`, such as a grouping variable, needs every digit.
read_integer64 <- function(columns, key = FALSE) {
  is_long <- vapply(columns, inherits, logical(1), "integer64")
  columns[is_long] <- lapply(columns[is_long], if (key) integer64_ids else integer64_numbers)
  columns
}

# Returns the columns of `newdata` with these `names`, converted to the classes of the fitted ones.
read_new_columns <- function(newdata, names, coding, keys, key = FALSE) {
  columns <- lapply(pick_columns(newdata, names, keys$table), name_missing_level)
  Map(read_new_column, columns, coding$columns[names], names, MoreArgs = list(keys$table, key))
}

# Returns the `keys` by which an error names the rows of a `table`.
observation_keys <- function(table) {
  list(table = table, noun = "observation")
}
