# This file handles the codes that stand for missing values in columns from SPSS and Stata.

# Returns the `values` and the `range` that a column declares missing, and their `labels`, or NULL.
missing_codes <- function(x) {
  declared <- list(values = attr(x, "na_values", TRUE), range = attr(x, "na_range", TRUE))
  if (is_labelled(x) && any(lengths(declared) > 0)) {
    c(declared, list(labels = value_labels(x)[is_missing_code(value_labels(x), declared)]))
  }
}

is_missing_code <- function(codes, declared) {
  range <- declared$range
  listed <- codes %in% declared$values
  !is.na(codes) & (if (is.null(range)) listed else listed | codes >= range[1] & codes <= range[2])
}

# haven reads Stata's missing codes, .a to .z, as NA with the letter in the fifth byte.
is_tagged_missing <- function(x) {
  missing <- if (is.double(x)) which(is.na(x))
  replace(logical(length(x)), missing, integer64_halves(as.double(x[missing]))$high %% 256 != 0)
}

# Returns zero-row copies of the fitted `columns`. Each records the missing codes that it had in
# `data`.
column_prototypes <- function(columns, data) {
  Map(function(x, name) {
    like <- take_rows(x, 0)
    attr(like, "missing_codes") <- if (!reads_as_released()) missing_codes(.subset2(data, name))
    like
  }, columns, names(columns))
}

# New values are NA where they have the code or the label of a value that was missing in the fitted
# column `like`, unless a label gives them another meaning.
without_missing_codes <- function(values, like, name, table) {
  declared <- attr(like, "missing_codes", exact = TRUE)
  if (is.null(declared) || !(is.numeric(values) || is.character(values) || is.factor(values))) {
    return(values)
  }
  codes <- without_labels(values)
  distinct <- unique(as.vector(codes))
  typed <- key_labels(distinct)
  shown <- as.character(names(value_labels(values)))[match(distinct, value_labels(values))]
  shown <- ifelse(is.na(shown), typed, shown)
  is_text <- is.character(c(declared$values, declared$range))
  is_missing <- is_missing_code(if (is_text) typed else parse_numbers(distinct), declared) |
    shown %in% names(declared$labels)
  is_missing <- is_missing & !shown %in% names(value_labels(like))
  if (any(is_missing)) {
    inform(
      "`", name, "` has ", enumerate(typed[is_missing]), " in `", table, "`, which the fitted ",
      "data declare missing."
    )
    codes[codes %in% distinct[is_missing]] <- NA
    values <- new_labelled(codes, if (is_labelled(values)) value_labels(values))
  }
  values
}
