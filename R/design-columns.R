# Columns as users type and import them.

# A list of these columns, not copied, from any kind of data frame.
pick_columns <- function(data, columns, name = "data") {
  .subset(data, check_columns(columns, data, name))
}

as_table <- function(columns, rows) {
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}

take_rows <- function(x, rows) {
  if (length(dim(x)) == 2) x[rows, , drop = FALSE] else x[rows]
}

trim_text <- function(x) {
  x <- as.character(x)
  distinct <- unique(x)
  trimws(enc2utf8(distinct), whitespace = "[\\h\\v]")[match(x, distinct)]
}

trim_labels <- function(x) {
  labels <- trim_text(x)
  replace(labels, !nzchar(labels), NA)
}

# Without case, spaces, or the marks that join words.
fold_label <- function(x) {
  gsub("[\\h\\v]|(?<=\\p{L})[._-](?=\\p{L})", "", tolower(x), perl = TRUE)
}

# Text loses its outer spaces, and a blank is missing. Labels that differ only in case are refused,
# because either merging them or keeping them apart could be wrong. A clean column is not copied.
clean_labels <- function(x, name) {
  if (is.factor(x)) {
    x <- drop_unused(x)
    labels <- clean_labels(levels(x), name)
    if (anyNA(labels) || !identical(labels, levels(x))) levels(x) <- labels
  } else if (is.character(x)) {
    distinct <- unique(as.vector(x))
    labels <- trim_labels(distinct)
    refuse_case_twins(unique(labels), name)
    padded <- distinct[which(labels != distinct)]
    if (length(padded) > 0) {
      inform("Spaces around ", enumerate(padded, "\"", most = 3), " in `", name, "` are ignored.")
    }
    # Sorting needs one encoding, and identical() does not see a difference in that.
    is_clean <- identical(labels, distinct) && !any(grepl("[^ -~]", distinct, useBytes = TRUE))
    if (!is_clean || is.object(x)) x <- labels[match(x, distinct)]
  }
  x
}

drop_unused <- function(x) {
  used <- tabulate(x, nlevels(x)) > 0
  if (all(used)) x else structure(cumsum(used)[x], levels = levels(x)[used], class = class(x))
}

refuse_case_twins <- function(labels, name) {
  folded <- tolower(labels)
  twin <- anyDuplicated(folded)
  if (twin > 0) {
    fail(
      "`", name, "` has both ", enumerate(labels[folded %in% folded[twin]], "\""),
      ", which differ only in case.\nSpell them alike, or number them if they are distinct."
    )
  }
}

check_key <- function(x, name) {
  if (!is.atomic(x) || !is.null(dim(x)) || is.complex(x) || is.raw(x)) {
    fail("Column `", name, "` must be a vector of text, factors or numbers, not ", describe(x), ".")
  }
  x
}

# A column of ids or task labels. 64-bit integers become text, because their bits are not doubles.
clean_key <- function(x, name) {
  if (inherits(check_key(x, name), "integer64")) {
    x <- factor(as.character(x), as.character(sort(unique(x))))
  }
  clean_labels(x, name)
}

# A predictor or a response.
clean_variable <- function(x, name) {
  if (is.factor(x) && !is.null(attr(x, "contrasts"))) {
    inform("The contrasts set on `", name, "` are not used. To set them, use C() in the formula.")
    attr(x, "contrasts") <- NULL
  }
  if (inherits(x, "integer64")) as.double(x) else clean_labels(x, name)
}

# Text becomes a factor, but text that looks like numbers was probably meant as numbers.
as_categories <- function(x, name) {
  if (is.character(x)) {
    x <- factor(x)
    currency <- "\\h*(\\p{Sc}|USD|EUR|GBP|CHF)?\\h*"
    number <- paste0("^[-+]?", currency, "[.]?[0-9][0-9.,]*", currency, "$")
    digits <- grepl(number, levels(x), perl = TRUE)
    if (isTRUE(mean(digits) > 0.5)) {
      warn(
        "`", name, "` is text (", enumerate(levels(x), "\""), "), so each value gets a ",
        "coefficient.\nConvert it to numbers, or use factor() if that is what you want."
      )
    }
  }
  if (is.factor(x)) {
    x <- drop_unused(x)
    warn_of_space_twins(levels(x), name)
  }
  x
}

warn_of_space_twins <- function(labels, name) {
  folded <- gsub("[\\h\\v]", "", tolower(labels), perl = TRUE)
  twin <- anyDuplicated(folded)
  if (twin > 0) {
    warn(
      "`", name, "` has both ", enumerate(labels[folded %in% folded[twin]], "\""), ", which ",
      "differ only in spaces or case.\nThey are kept apart; spell them alike if they are one level."
    )
  }
}
