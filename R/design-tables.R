# This file tolerates what spreadsheets leave in tables: blank rows, and headings in any case.

is_blank <- function(x) {
  if (is.character(x) || is.factor(x)) is.na(x) | !nzchar(trim_text(x)) else is.na(x)
}

# A file's byte order mark ends up in its first heading, in one of these forms.
without_byte_order_mark <- function(headings) {
  sub("^(\ufeff|X\\.U\\.FEFF\\.|\u00ef\\.\\.|X\\.\\.\\.)", "", as_utf8(headings))
}

# Normalises a heading, so that case, spaces and the changes that read.csv() makes do not matter.
normalise_heading <- function(x) {
  lower_case(gsub("[._]", "", make.names(trim_text(without_byte_order_mark(x)))))
}

# Returns the heading of `data` that `name` stands for, or `name` if none does.
find_heading <- function(name, data, table = "data") {
  if (name %in% names(data) || is.null(names(data))) {
    return(name)
  }
  found <- names(data)[normalise_heading(names(data)) == normalise_heading(name)]
  if (length(found) > 1) {
    fail("`", table, "` has more than one column that could be `", name, "`. Rename one.")
  }
  c(found, name)[1]
}

# Returns those of the `rows` that are blank in all the `columns`.
blank_rows <- function(columns, rows) {
  for (column in columns) {
    blank <- is_blank(read_class(take_rows(column, rows), ""))
    rows <- rows[if (length(dim(blank)) == 2) rowSums(!blank) == 0 else blank]
  }
  rows
}
