# This file cleans text that users have typed or imported.

# Text whose encoding is not declared is UTF-8 if it can be, whatever the locale. Invalid text is
# nearly always from Windows, and a wrong guess changes only how its labels look.
as_utf8 <- function(x, name = NULL) {
  if (reads_as_released()) {
    return(enc2utf8(x))
  }
  non_ascii <- which(grepl("[^ -~]", x, useBytes = TRUE) & Encoding(x) != "latin1")
  if (length(non_ascii) > 0) {
    text <- x[non_ascii]
    is_valid <- validUTF8(text)
    native <- iconv(text, "", "UTF-8")
    is_native <- !is_valid & Encoding(text) == "unknown" & !is.na(native) & validUTF8(native)
    Encoding(text) <- ifelse(is_valid, "UTF-8", "latin1")
    x[non_ascii] <- ifelse(is_native, native, enc2utf8(text))
    guessed <- non_ascii[!is_valid & !is_native]
    if (length(guessed) > 0 && !is.null(name)) {
      warn(
        "`", name, "` has text that is not valid UTF-8, so it is read as Windows-1252 (",
        enumerate(x[guessed], "\"", most = 3), ").\nGive the file's encoding when you read it, as ",
        "in read.csv(fileEncoding = \"windows-1252\")."
      )
    }
  }
  enc2utf8(x)
}

# `name` is that of the column, for a warning about its encoding.
trim_text <- function(x, name = NULL) {
  x <- as.character(x)
  distinct <- unique(x)
  trimws(as_utf8(distinct, name), whitespace = "[\\h\\v]")[match(x, distinct)]
}

trim_labels <- function(x, name = NULL) {
  labels <- trim_text(x, name)
  replace(labels, !nzchar(labels), NA)
}

# Removes case, spaces, and the punctuation that joins words.
normalise_label <- function(x) {
  gsub("[\\h\\v]|(?<=\\p{L})[._-](?=\\p{L})", "", lower_case(as.character(x)), perl = TRUE)
}

# Text loses its outer spaces, and a blank is missing. A clean column is not copied. `on_case` is
# the `action` of check_case_duplicates().
clean_labels <- function(x, name, on_case = NULL) {
  if (is.factor(x)) {
    x <- drop_unused(x)
    labels <- clean_labels(levels(x), name, on_case %||% "warn")
    if (anyNA(labels) || !identical(labels, levels(x))) {
      kept <- unique(labels[!is.na(labels)])
      x <- structure(match(labels, kept)[x], levels = kept, class = class(x))
    }
  } else if (is.character(x)) {
    distinct <- unique(as.vector(x))
    text <- as_utf8(distinct, name)
    labels <- trim_labels(text)
    check_case_duplicates(unique(labels), name, on_case %||% "refuse")
    padded <- text[which(labels != text)]
    if (length(padded) > 0) {
      inform("Spaces around ", enumerate(padded, "\"", most = 3), " in `", name, "` are ignored.")
    }
    # Sorting needs one encoding, and identical() does not see a difference in that.
    is_clean <- identical(labels, distinct) && !any(grepl("[^ -~]", distinct, useBytes = TRUE))
    if (!is_clean || is.object(x)) x <- labels[match(x, distinct)]
  }
  x
}

# Labels that differ only in case could be one level or several. `action` is "refuse" for text,
# "warn" for a factor, whose levels the user has declared, and "keep" once a fit has fixed the
# levels.
check_case_duplicates <- function(labels, name, action) {
  folded <- if (action != "keep") lower_case(labels)
  duplicate <- anyDuplicated(folded)
  if (duplicate > 0) {
    found <- paste0(
      "`", name, "` has both ", enumerate(labels[folded %in% folded[duplicate]], "\""),
      ", which differ only in case.\n"
    )
    if (action == "refuse") {
      fail(found, "Spell them alike, or make the column a factor if they are distinct.")
    }
    warn(found, "They are kept apart; spell them alike if they are one level.")
  }
}

warn_of_space_duplicates <- function(labels, name) {
  small <- lower_case(labels)
  labels <- labels[!duplicated(small)]
  folded <- gsub("[\\h\\v]", "", unique(small), perl = TRUE)
  duplicate <- anyDuplicated(folded)
  if (duplicate > 0) {
    warn(
      "`", name, "` has both ", enumerate(labels[folded %in% folded[duplicate]], "\""), ", which ",
      "differ only in spaces or case.\nThey are kept apart; spell them alike if they are one level."
    )
  }
}

# Tests whether most of these labels would be numbers but for a currency or a unit that they share.
looks_like_numbers <- function(labels) {
  currency <- "\\h*(?:\\p{Lu}{0,2}\\p{Sc}|USD|EUR|GBP|CHF)?\\h*"
  number <- "[.]?[0-9](?:[0-9.,']|\\h[0-9]{3})*(?:[eE][-+]?[0-9]+)?"
  unit <- "((?:[%/\u00b0\\p{L}][^0-9]*[23]?)?)"
  pattern <- paste0("^[(<>~]?[-+\u2212]?", currency, "-?", number, currency, "[)]?", unit, "$")
  units <- sub(pattern, "\\1", grep(pattern, labels, perl = TRUE, value = TRUE), perl = TRUE)
  units <- sub("s$", "", normalise_label(units))
  max(0, tabulate(match(units, units))) > length(labels) / 2
}

looks_like_times <- function(labels) {
  month <- paste0("(", paste(month.abb, collapse = "|"), ")[a-z]*[.]?")
  dates <- c(
    "[0-9]{4}[-/](0?[1-9]|1[0-2])([-/][0-9]{1,2})?", "[0-9]{4}[.][0-9]{2}[.][0-9]{2}",
    "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4}", paste0(month, " [0-9]{1,2},? [0-9]{4}"),
    paste0("([0-9]{1,2}[- ]?)?", month, "[- ]?[0-9]{2,4}")
  )
  clock <- "[0-9]{1,2}:[0-9]{2}(:[0-9.]+)?( ?[a-z]{1,4}| ?[-+][0-9:]{4,5})?"
  pattern <- paste0("^((", paste(dates, collapse = "|"), ")([ T]", clock, ")?|", clock, ")$")
  sum(grepl(pattern, labels, ignore.case = TRUE, perl = TRUE)) > length(labels) / 2
}

warn_of_text_quantities <- function(labels, name) {
  is_time <- looks_like_times(labels)
  if (is_time || looks_like_numbers(labels)) {
    kind <- if (is_time) "dates or times" else "numbers"
    warn(
      "`", name, "` is text (", enumerate(labels, "\""), "), so each value gets a coefficient.\n",
      "Convert it to ", kind, ", or use factor() if that is what you want."
    )
  }
}
