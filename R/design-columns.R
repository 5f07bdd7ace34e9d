# This file reads the columns of every model's data, and of new data.

# Returns a list of these columns, not copied, from any kind of data frame.
pick_columns <- function(data, columns, name = "data") {
  .subset(data, check_columns(columns, data, name))
}

as_table <- function(columns, rows) {
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}

# setkey() and := change a data.table's columns in place, and would change a fit's with them.
copy_if_data_table <- function(columns, data) {
  if (inherits(data, "data.table")) lapply(columns, function(x) x[]) else columns
}

take_rows <- function(x, rows) {
  if (length(dim(x)) == 2) {
    return(x[rows, , drop = FALSE])
  }
  if (!is.object(x) || !(is_labelled(x) || inherits(x, "integer64"))) {
    return(x[rows])
  }
  # `[` drops these classes unless their packages are loaded.
  part <- .subset(x, rows)
  attributes(part) <- attributes(x)[names(attributes(x)) != "names"]
  part
}

# Converts a column by its class and cleans its text. A clean column is not copied, and a clean
# factor keeps its contrasts and unused levels, on which as.integer() and a binomial response
# depend. 64-bit integers keep every digit if they are a `key`. `on_case` is the `action` of
# check_case_duplicates().
read_column <- function(x, name, key = FALSE, on_case = NULL) {
  x <- if (key && inherits(x, "integer64")) integer64_ids(x) else read_class(x, name)
  if (is_labelled(x)) {
    return(x)
  }
  cleaned <- clean_labels(x, name, on_case)
  is_same <- is.factor(x) && identical(levels(cleaned), levels(x)[tabulate(x, nlevels(x)) > 0])
  if (is_same) x else cleaned
}

# This is read_column() for new data. Times and value labels are converted to those of the fitted
# column `like`; conform() rejects values that are still of another type.
read_new_column <- function(x, like, name, table, key = FALSE) {
  values <- without_missing_codes(read_column(x, name, key, "keep"), like, name, table)
  convert_column(values, like, name, table)
}

convert_column <- function(values, like, name, table) {
  if (is_labelled(like) && length(value_labels(like)) > 0 && !reads_as_released()) {
    convert_labels(values, like, name, table)
  } else if (is_labelled(values) && is.numeric(values) && is.character(like)) {
    as.character(labelled_factor(values))
  } else {
    convert_time(values, like)
  }
}

check_key <- function(x, name) {
  if (!is.atomic(x) || !is.null(dim(x)) || is.complex(x) || is.raw(x)) {
    fail("Column `", name, "` must be a vector of text, factors or numbers, not ", describe(x), ".")
  }
  x
}

# Reads a column of ids or task labels. These join tables by their codes, whatever their value
# labels.
clean_key <- function(x, name, on_case = NULL) {
  x <- check_key(without_labels(read_column(x, name, TRUE, on_case)), name)
  if (!identical(on_case, "keep")) warn_of_long_ids(x, name)
  if (is.factor(x)) clean_labels(x, name, "keep") else x
}

warn_of_long_ids <- function(x, name) {
  x <- without_labels(x)
  if (is.double(x) && !is.object(x) && max(-min(x, 0, na.rm = TRUE), x, na.rm = TRUE) >= 2^53) {
    warn(
      "`", name, "` has ids above 2^53, which lose their last digits as numbers, so different ids ",
      "may have become one.\nRead that column as text, as in `colClasses = c(", name,
      " = \"character\")`."
    )
  }
}

# Reads a predictor of gpu_hmnl() or gpu_hlm(), whose factors have neither unused levels nor
# contrasts.
clean_variable <- function(x, name, on_case = NULL) {
  if (is.factor(x) && !is.null(attr(x, "contrasts"))) {
    inform("The contrasts set on `", name, "` are not used. To set them, use C() in the formula.")
    attr(x, "contrasts") <- NULL
  }
  if (is.factor(x)) clean_labels(x, name, on_case) else read_column(x, name, on_case = on_case)
}

# Text and labelled values become a factor.
as_categories <- function(x, name) {
  if (is_labelled(x)) x <- labelled_predictor(x, name)
  if (is.character(x)) {
    x <- label_factor(x)
    warn_of_text_quantities(levels(x), name)
  }
  if (is.factor(x)) {
    x <- drop_unused(x)
    warn_of_space_duplicates(levels(x), name)
  }
  x
}
