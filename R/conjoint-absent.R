# This file handles the quantities that choice_data() found absent from some concepts, in a fit and
# in new products.

# Returns a fit's absence_record() for a column, or NULL if the column was changed between
# choice_data() and the fit.
fitted_absence <- function(fit, name) {
  record <- fit$coding$coded$absent[[name]]
  x <- fit$data[[name]]
  if (is.null(record) || !is_plain_number(x) || !all(x %in% c(record$levels, record$value, NA))) {
    return(NULL)
  }
  absent <- if (any(record$by %in% names(fit$data))) fit$data[[record$by]] %in% record$at
  if (is.null(absent) || (any(absent) && all(x[absent] %in% c(record$value, NA)))) record
}

# Returns the values of a fitted column, without one that only stands for absence.
without_absence <- function(values, record) {
  if (is.null(record) || record$value %in% record$levels) values else values[values != record$value]
}

# Returns `table` with the number that the fit used for absence, wherever a quantity is absent.
fill_absences <- function(fit, table, table_name) {
  if (!is.data.frame(table)) {
    return(table)
  }
  own <- attr(table, "coded", exact = TRUE)$absent
  recorded <- c(names(fit$coding$coded$absent), names(own))
  for (name in intersect(recorded, intersect(names(table), names(fit$coding$columns)))) {
    x <- product_values(fit, table, name, table_name)
    if (!is_plain_number(x) && !all(is.na(x))) next
    record <- fitted_absence(fit, name)
    value <- record$value %||% if (counted_as_zero(fit, name, own[[name]])) 0
    if (is.null(value)) next
    absent <- absences_from_conversion(table, name, own[[name]], value, table_name)
    if (!is.null(record)) absent <- absent | absences_from_user(table, x, name, record, table_name)
    table[[name]] <- replace(as.double(x), absent, value)
  }
  table
}

# Tests whether a fit with no record of its own has 0 for absence, as choice_data() wrote it in
# 0.5.0.
counted_as_zero <- function(fit, name, record) {
  released <- with_reading_of(fit$coding, reads_as_released())
  !is.null(record) && 0 %in% fit$data[[name]] && (released || !0 %in% record$levels)
}

# Returns the rows in which choice_data() wrote another number for absence than the fit's `value`.
absences_from_conversion <- function(table, name, record, value, table_name) {
  if (is.null(record) || record$value == value) {
    return(FALSE)
  }
  filled <- table[[name]] %in% record$value
  if (!record$value %in% record$levels) {
    return(filled)
  }
  # long[rows, ] keeps the rows' numbers as their names, with a suffix on a row that is repeated.
  marked <- trunc(parse_numbers(attr(table, "row.names"))) %in% record$rows
  if (!all(table[[name]][marked] %in% c(record$value, value, NA))) {
    fail(
      "The fit has ", enumerate(key_labels(value)), " where `", name, "` is absent, but `",
      table_name, "` has ", enumerate(key_labels(record$value)), ", which is also a level.\n",
      "Keep the row names that choice_data() gave, which tell the two apart."
    )
  }
  marked
}

# Returns the rows that a factor's level, an NA, or the design's code 0 marks as absent.
absences_from_user <- function(table, x, name, record, table_name) {
  if (!is.null(record$by) && record$by %in% names(table)) {
    labels <- suppressMessages(read_column(table[[record$by]], record$by, on_case = "keep"))
    absent <- !is.na(match_answers(labels, record$at))
    if (!all(x[absent] %in% c(NA, 0, record$value))) {
      inform(
        "`", name, "` does not apply ", describe_absence(record), ", so its value there is ignored."
      )
    }
    return(absent)
  }
  coded <- x %in% 0 & (0 < min(record$levels) || 0 > max(record$levels))
  if (any(coded)) {
    warn(
      "`", name, "` is 0 in `", table_name, "`, which is outside its levels and is read as absent.",
      "\nWrite NA for a quantity that is absent.",
      class = "gpubayes_extrapolation"
    )
  }
  is.na(x) | coded
}

# Data that did not come through choice_data() may have a 0 for absence, which is no level.
suggest_absences <- function(fit, columns, none_rows) {
  factors <- intersect(names(fit$coding$levels), names(fit$data))
  read <- function(name) fitted_values(fit, name, none_rows)
  for (name in if (length(factors) > 0) names(fitted_numbers(fit, setdiff(columns, factors)))) {
    x <- read(name)
    if (!0 %in% x || !is.null(fitted_absence(fit, name))) next
    profiles <- sapply(factors, read, simplify = FALSE)
    if (is_placeholder(x, x == 0, profiles)) {
      by <- deciding_factor(x == 0, profiles)
      record <- list(by = by, at = unique(profiles[[by]][x == 0]))
      inform(
        "`", name, "` is 0 just ", describe_absence(record),
        ", and 0 counts as one of its levels.\nIf it does not apply there, fit with the mean of ",
        "its levels in those rows, or importances and the part-worths of `", by, "` are distorted."
      )
    }
  }
}
