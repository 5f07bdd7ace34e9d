# This file has small validators of arguments. Each returns the value, cleaned.

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && is.finite(x)
}

has_distinct_names <- function(x) {
  length(x) > 0 && length(setdiff(names(x), c("", NA))) == length(x)
}

check_count <- function(x, name, least = 1, most = .Machine$integer.max) {
  x <- plain_numbers(x, name)
  if (!is_number(x) || x != round(x) || x < least || x > most) {
    fail(
      "`", name, "` must be a whole number from ", big_number(least), " to ", big_number(most),
      ", not ", describe(x), "."
    )
  }
  as.integer(x)
}

check_positive <- function(x, name) {
  x <- plain_numbers(x, name)
  if (!is_number(x) || x <= 0) {
    fail("`", name, "` must be a positive number, not ", describe(x), ".")
  }
  as.double(x)
}

check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) {
    fail("`", name, "` must be TRUE or FALSE, not ", describe(x), ".")
  }
  x
}

check_probs <- function(probs) {
  probs <- probs %||% double()
  if (!is.numeric(probs) || anyNA(probs) || any(probs < 0 | probs > 1)) {
    fail("`probs` must be numbers from 0 to 1.")
  }
  unique(as.vector(probs))
}

# Returns a hint at the candidate that `name` is probably a misspelling of, or "".
did_you_mean <- function(name, candidates) {
  distance <- drop(utils::adist(name, candidates, ignore.case = TRUE))
  # Codes that differ only in their digits name different things.
  distance[gsub("[0-9]", "", candidates) == gsub("[0-9]", "", name)] <- Inf
  max_edits <- min(2, nchar(name) / 2) # More would suggest unrelated names.
  if (!any(distance <= max_edits, na.rm = TRUE)) {
    return("")
  }
  paste0("\nDid you mean `", candidates[which.min(distance)], "`?")
}

# A method calls this, since its `...` would otherwise swallow a misspelt argument.
check_dots_empty <- function(..., .known = character()) {
  if (...length() > 0) {
    name <- c(...names(), "")[1]
    fail(
      if (nzchar(name)) paste0("There is no argument `", name, "`.") else "Too many arguments.",
      did_you_mean(name, .known)
    )
  }
}

check_table <- function(x, name, row, list_advice = NULL) {
  if (is_shard(x)) {
    fail("`", name, "` cannot be a gpu_shard(): only the `data` of a model with a formula can.")
  }
  if (!is.data.frame(x)) {
    fail(
      "`", name, "` must be a data frame with a row for each ", row, ", not ", describe(x), ".",
      if (is.list(x) && !is.null(list_advice)) paste0("\n", list_advice)
    )
  }
  if (nrow(x) == 0) {
    fail("`", name, "` has no rows.")
  }
  x
}

check_column_name <- function(x, name) {
  if (!is.character(x) || length(x) != 1 || is.na(x)) {
    fail("`", name, "` must be the name of a column, not ", describe(x), ".")
  }
  x
}

check_columns <- function(columns, data, name = "data", advice = NULL) {
  absent <- setdiff(columns, names(data))
  if (length(absent) > 0) {
    fail(
      "`", name, "` has no column `", absent[1], "`.", did_you_mean(absent[1], names(data)), advice
    )
  }
  repeated <- intersect(columns, names(data)[duplicated(names(data))])
  if (length(repeated) > 0) {
    fail("`", name, "` has more than one column named `", repeated[1], "`.")
  }
  columns
}

# Returns one of the `options`, which may be abbreviated as in match.arg(), or spelt as in America.
check_option <- function(x, name, options) {
  is_string <- is.character(x) && length(x) == 1
  found <- if (is_string) pmatch(x, options) else NA
  if (is_string && is.na(found)) found <- match(x, sub("our", "or", sub("ised", "ized", options)))
  if (is.na(found)) {
    choices <- enumerate(options, "\"", last = "or")
    fail("`", name, "` must be ", choices, ", not ", describe(x), ".")
  }
  options[found]
}

# Does the same for an argument whose default lists the options, and so means the first.
match_choice <- function(x, name, options) {
  if (is.null(x) || identical(x, options)) options[1] else check_option(x, name, options)
}

check_finite <- function(x, name) {
  if (!is.numeric(x) || length(x) == 0 || !all(is.finite(x))) {
    fail("`", name, "` must be finite numbers, not ", describe(x), ".")
  }
  x
}

check_all_positive <- function(x, name) {
  if (any(check_finite(x, name) <= 0)) {
    fail("`", name, "` must be positive.")
  }
  x
}

# Counts that were computed, as in 0.07 * 100, can be off by rounding.
is_count <- function(x) {
  x >= 0 & abs(x - round(x)) <= 1e-8 + 1e-14 * x & x <= max_magnitude
}

# Base R has this from version 4.4.
`%||%` <- function(x, default) { # nolint: object_name_linter.
  if (is.null(x)) default else x
}
