# Columns as users type and import them.

# Text loses its outer spaces, and a blank is missing. Labels that differ only in case are refused,
# because either merging them or keeping them apart could be wrong.
clean_labels <- function(x, name) {
  if (is.factor(x)) {
    x <- droplevels(x)
    levels(x) <- clean_labels(levels(x), name)
  } else if (is.character(x)) {
    distinct <- unique(x)
    labels <- trimws(enc2utf8(distinct), whitespace = "[\\h\\v]")
    labels[!nzchar(labels)] <- NA
    refuse_case_twins(unique(labels), name)
    x <- labels[match(x, distinct)]
  }
  x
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

# A column of ids or task labels. 64-bit integers become text, because their bits are not doubles.
clean_key <- function(x, name) {
  if (!is.atomic(x) || !is.null(dim(x)) || is.complex(x) || is.raw(x)) {
    fail("Column `", name, "` must be a vector of text, factors or numbers, not ", describe(x), ".")
  }
  if (inherits(x, "integer64")) {
    x <- factor(as.character(x), as.character(sort(unique(x))))
  }
  clean_labels(x, name)
}

# A predictor or a response.
clean_variable <- function(x, name) {
  if (inherits(x, "integer64")) as.double(x) else clean_labels(x, name)
}

# Text becomes a factor, but text that looks like numbers was probably meant as numbers.
as_categories <- function(x, name) {
  x <- factor(x)
  digits <- grepl("^[-+]?\\p{Sc}?\\s*[0-9][0-9.,]*\\s*\\p{Sc}?$", levels(x), perl = TRUE)
  if (mean(digits) > 0.5) {
    warn(
      "`", name, "` is text (", enumerate(levels(x), "\""), "), so each value gets a coefficient.",
      "\nConvert it to numbers, or use factor() if that is what you want."
    )
  }
  x
}
