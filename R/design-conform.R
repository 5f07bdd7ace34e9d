# This file converts the values of new data to the types that a model was fitted to.

# Gives `values` the type, unit and levels of the fitted ones in `like`, or says why it cannot.
conform <- function(values, like, name, keys) {
  if (is.factor(like)) {
    return(conform_levels(values, like, name, keys))
  }
  if (is_labelled(like) && is_labelled(values)) {
    return(values)
  }
  if (is_labelled(like) && is.factor(values) && !reads_as_released()) {
    # convert_labels() has left a label that has no code, so this call raises an error.
    conform_levels(values, as_factor(integer(), names(value_labels(like))), name, keys)
  }
  if (is.character(like)) {
    return(key_labels(values))
  }
  values <- convert_time(without_labels(values), like)
  if (!(anyNA(values) && all(is.na(values)))) check_same_kind(values, like, name, keys$table)
  conform_numbers(values, like, name, keys)
}

conform_levels <- function(values, like, name, keys) {
  places <- function(x) match_labels(levels(x), levels(name_missing_level(like)))[x]
  shown <- label_factor(name_missing_level(values))
  codes <- places(shown)
  if (is_labelled(values)) {
    labelled <- labelled_factor(values)
    if (sum(is.na(places(labelled))) <= sum(is.na(codes))) shown <- labelled
    codes <- places(shown)
  }
  unknown <- is.na(codes) & !is.na(shown)
  if (!is.numeric(values) || is_labelled(values)) values <- shown
  refuse_rows(unknown, keys, name, values, paste0(
    "The fit knows only the levels ", enumerate(levels(like), "\"", most = 12), ".",
    did_you_mean(as.character(shown[unknown][1]), levels(like))
  ))
  structure(codes, levels = levels(like), class = class(like))
}

check_same_kind <- function(values, like, name, table) {
  if (is.character(values) || is.factor(values)) {
    fail(
      "`", name, "` is text in `", table, "` (", enumerate(unique(values), "\""), "), but was ",
      class(without_labels(like))[1], " in the fitted data.\nConvert it."
    )
  }
  kind <- function(x) {
    if (!is.na(time_class(x))) {
      time_class(x)
    } else if (NCOL(x) > 1) {
      paste("a matrix of", NCOL(x), "columns")
    } else {
      "a plain column"
    }
  }
  if (kind(values) != kind(like)) {
    fail(
      "`", name, "` is ", kind(values), " in `", table, "`, but was ", kind(like),
      " in the fitted data.\nConvert it."
    )
  }
}

conform_numbers <- function(values, like, name, keys) {
  if (is.matrix(values) && setequal(colnames(values), colnames(like)) &&
        !identical(colnames(values), colnames(like)) && !anyDuplicated(colnames(like))) {
    values <- values[, colnames(like), drop = FALSE]
  }
  if (is.logical(like) && !is.logical(values)) {
    refuse_rows(values != 0 & values != 1, keys, name, values, "It must be TRUE or FALSE.")
    return(values == 1)
  }
  if (is.numeric(like) && is.logical(values)) values + 0 else values
}
