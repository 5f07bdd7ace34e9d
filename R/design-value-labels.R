# This file reads columns from SPSS and Stata, whose codes have labels and may stand for missing
# values.
#
# Such a column keeps its codes, so that `subset = sex == 1` and as.numeric(rating) mean what they
# do elsewhere in R. It becomes a factor only where it is a variable of the model by itself.

is_labelled <- function(x) {
  inherits(x, c("haven_labelled", "labelled", "labelled_spss")) && !is.factor(x) &&
    is.na(time_class(x))
}

# The class leaves out vctrs's, whose methods fail unless haven is loaded.
new_labelled <- function(codes, labels) {
  if (length(labels) == 0) {
    return(codes)
  }
  structure(codes, labels = labels, class = c("haven_labelled", mode(codes)))
}

without_labels <- function(x) {
  if (is_labelled(x)) attributes(x) <- list(dim = dim(x))
  x
}

value_labels <- function(x) {
  attr(x, "labels", exact = TRUE)
}

read_labelled <- function(x, name) {
  codes <- without_labels(x)
  declared <- missing_codes(x)
  missing <- if (!is.null(declared)) is_missing_code(codes, declared)
  if (any(missing) && reads_as_released()) {
    warn(
      "`", name, "` has the missing codes ", enumerate(key_labels(unique(codes[missing]))),
      ", which a fit from gpubayes 0.5.0 takes for values.\nFit the model again."
    )
  } else if (any(missing)) {
    codes[missing] <- NA
  }
  labels <- value_labels(x)
  if (length(names(labels)) == 0) {
    return(codes)
  }
  if (is.character(codes)) {
    codes <- clean_labels(codes, name, on_case = "keep")
    labels[] <- trim_labels(labels)
  }
  names(labels) <- trim_labels(as_utf8(names(labels), name))
  labels <- labels[!is.na(labels) & !is.na(names(labels)) & !is_missing_code(labels, declared)]
  # Two codes with one label stay two values.
  shared <- names(labels) %in% names(labels)[duplicated(names(labels))]
  names(labels)[shared] <- paste0(names(labels), " (", key_labels(unname(labels)), ")")[shared]
  new_labelled(codes, labels)
}

# Tests whether every value that occurs has a label, and so the column is one of categories.
is_fully_labelled <- function(x) {
  is_labelled(x) && !reads_as_released() &&
    all(unique(without_labels(x)) %in% c(value_labels(x), NA))
}

# Returns a factor in the order of the codes. A code with no label stands for itself.
labelled_factor <- function(x) {
  codes <- without_labels(x)
  values <- label_factor(codes)
  labels <- value_labels(x)
  names <- names(labels)[match(levels(values), key_labels(unname(labels)))]
  attr(values, "levels") <- make.unique(ifelse(is.na(names), levels(values), names))
  values
}

# Returns a predictor's categories if all its values have labels, and otherwise its codes.
labelled_predictor <- function(x, name) {
  if (!is_fully_labelled(x)) {
    return(labelled_numbers(x, name))
  }
  values <- labelled_factor(x)
  inform(
    "`", name, "` has value labels (", enumerate(levels(values), "\"", most = 4), "), so it is a ",
    "factor.", if (is.numeric(x)) " To use its codes as numbers, put it in as.numeric().",
    class = "gpubayes_labels"
  )
  values
}

# Returns the codes. It warns of a code that is labelled as a non-response but not declared missing.
labelled_numbers <- function(x, name) {
  if (!is_labelled(x)) {
    return(x)
  }
  codes <- without_labels(x)
  labels <- value_labels(x)
  words <- paste0(
    "refus|missing|n.?t know|no (answer|response)|not (applicable|asked|stated)|prefer not|",
    "^(n/?a|dk|unknown)$"
  )
  suspects <- labels[grepl(words, lower_case(as.character(names(labels))))]
  suspects <- suspects[suspects %in% unique(codes)]
  if (length(suspects) > 0 && is.numeric(codes)) {
    warn(
      "`", name, "` has ", enumerate(paste0(key_labels(suspects), " (\"", names(suspects), "\")")),
      ", which the file does not declare missing, so it counts as a number.\nMake it NA if it is ",
      "no value."
    )
  }
  codes
}

# Converts new values, given as codes or as labels, to the codes of the fitted column `like`. If
# some have no such code, the result is a factor of labels.
convert_labels <- function(values, like, name, table) {
  labels <- value_labels(like)
  is_text <- is.character(values) || is.factor(values)
  is_bare <- !is_text && !is_labelled(values)
  distinct <- unique(without_labels(values))
  distinct <- distinct[!is.na(distinct)]
  typed <- key_labels(distinct)
  by_code <- match_labels(typed, key_labels(unname(labels)))
  shown <- if (is_labelled(values)) {
    names(value_labels(values))[match(distinct, value_labels(values))]
  } else {
    typed
  }
  by_label <- match_labels(shown, names(labels))
  if (is_fully_labelled(values)) {
    refuse_changed_labels(typed, shown, replace(by_code, !is.na(by_label), NA), labels, name, table)
  } else if (is_bare && anyNA(by_label)) {
    # Numbers are codes, unless all of them are labels.
    by_label[] <- NA
  } else if (is_bare && !anyNA(by_code) && any(by_label != by_code)) {
    fail(
      "The numbers in `", name, "` of `", table, "` could be the fitted codes or their labels (",
      enumerate(paste0(key_labels(labels), " = \"", names(labels), "\""), most = 4),
      ").\nGive the labels as text."
    )
  }
  found <- ifelse(is.na(by_label), by_code, by_label)
  rows <- match(without_labels(values), distinct)
  if (is_text && is.numeric(labels) && anyNA(found)) {
    return(label_factor(ifelse(is.na(found), typed, names(labels)[found]))[rows])
  }
  codes <- unname(labels)[found]
  unmatched <- which(is.na(found))
  codes[unmatched] <- if (is.character(codes)) typed[unmatched] else as.double(distinct[unmatched])
  new_labelled(codes[rows], labels)
}

refuse_changed_labels <- function(codes, shown, fitted, labels, name, table) {
  first <- which(!is.na(fitted))[1]
  if (!is.na(first)) {
    fail(
      "Code ", codes[first], " of `", name, "` is \"", shown[first], "\" in `", table,
      "`, but was \"", names(labels)[fitted[first]], "\" in the fitted data.\nIf they are the ",
      "same, remove the labels with as.numeric()."
    )
  }
}
