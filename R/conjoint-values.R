# This file reads the values of a fit's attributes, in its data and in products.

# Returns a column of the fitted data, for the rows that are products.
fitted_values <- function(fit, name, none_rows) {
  values <- fit$data[[name]]
  if (length(none_rows) > 0) values <- take_rows(values, -none_rows)
  read_quietly(fit, clean_variable(values, name, "keep"))
}

# Returns those of the fitted `columns` that hold numbers, in all their rows.
fitted_numbers <- function(fit, columns) {
  columns <- names(Filter(is_plain_number, .subset(fit$data, columns)))
  sapply(columns, function(name) fitted_values(fit, name, NULL), simplify = FALSE)
}

# Returns a column of products, in the class and the codes of the fitted one.
product_values <- function(fit, table, name, table_name) {
  like <- fit$coding$columns[[name]]
  read_quietly(fit, read_new_column(table[[name]], like, name, table_name))
}

# Building the design matrix already gives every message about a column, so these are muffled.
read_quietly <- function(fit, values) {
  without_labels(silently(with_reading_of(fit$coding, values)))
}

# Tests whether these values of a column are numbers to the model, as dates and durations are too.
is_quantity <- function(values, fit, name) {
  is.null(fit$coding$levels[[name]]) && (is_plain_number(values) || !is.na(time_class(values)))
}

# Gives bare numbers the class and unit of the times in `like`, if it has any.
in_class_of <- function(numbers, like) {
  if (!is.na(time_class(like))) mostattributes(numbers) <- attributes(unname(like[0]))
  numbers
}

distinct_values <- function(x) {
  x <- x[!duplicated(x) & !is.na(x)]
  x[if (is.character(x)) order_labels(x) else order(x)]
}

# Formats numbers to 6 significant digits of their size or of the range of their `levels`.
format_quantities <- function(x, levels = x) {
  spread <- diff(range(levels))
  extra <- if (spread > 0) pmax(0, floor(log10(abs(x) / spread))) else 0
  key_labels(signif(x, pmin(6 + extra, 15)))
}
