# Codes new rows as a regression's own were coded.

# Returns the mean's columns as from predictor_columns(), its `offset`, the `others` of these
# `roles`, and the wanted `groups`, each with the count of its `known` levels, which new ones
# follow.
#
# `offset` takes the place of the fit's `offset` argument, or of the formula's if it had no other.
new_regression_design <- function(coding, newdata, groups = names(coding$groups), name = "newdata",
                                  offset = NULL, roles = names(coding[["others"]])) {
  with_reading_of(coding, code_new_rows(coding, newdata, groups, name, offset, roles))
}

code_new_rows <- function(coding, newdata, groups, name, offset, roles) {
  count <- nrow(check_table(newdata, name, "observation"))
  keys <- observation_keys(name)
  groups <- coding$groups[as.character(groups)]
  others <- coding[["others"]][intersect(names(coding[["others"]]), roles)]
  layouts <- c(list(coding$fixed), lapply(others, `[[`, "fixed"), group_layouts(groups))
  wanted <- unique(as.character(unlist(lapply(layouts, `[[`, "variables"))))
  frame <- new_frame(coding, wanted, newdata, keys)

  variables <- unique(as.character(unlist(lapply(lapply(groups, crossed_levels), names))))
  labels <- new_values(coding$grouping, variables, coding, newdata, keys, conformed = FALSE)
  factors <- Map(function(x, variable) {
    refuse_missing(x, variable, keys, "Name its group; a label that the fit lacks is a new group.")
    group_factor(x, variable)
  }, labels, variables)
  groups <- Map(new_group, groups, names(groups), MoreArgs = list(factors, frame, keys))
  if (any(vapply(groups, function(group) length(group$levels) > group$known, TRUE))) {
    for (variable in variables) warn_of_long_ids(labels[[variable]], variable)
  }
  offsets <- new_frame(
    coding, as.character(unlist(lapply(others, `[`, c("offsets", "se")))), newdata, keys
  )
  c(predictor_columns(coding$fixed, frame, count, keys), list(
    offset = new_offset(coding, newdata, keys, offset), groups = groups,
    others = lapply(others, other_columns, frame, offsets, count, keys)
  ))
}

# Returns the checked values of some variables, with the types and levels of any that are
# predictors.
new_frame <- function(coding, wanted, newdata, keys) {
  frame <- with_reading_of(coding, new_values(coding$variables, wanted, coding, newdata, keys))
  likes <- coding$frame[match(wanted, names(coding$frame))]
  is_ready <- vapply(likes, is_plain_number, TRUE) & vapply(frame, is_plain_number, TRUE) &
    !vapply(frame, is.object, TRUE) & are_safe_numbers(frame)
  for (i in which(!is_ready)) {
    if (!is.null(likes[[i]])) frame[[i]] <- conform(frame[[i]], likes[[i]], wanted[i], keys)
    check_values(frame[[i]], wanted[i], keys, missing_regressor_advice)
  }
  frame
}

new_offset <- function(coding, newdata, keys, given) {
  wanted <- coding$offsets
  if (!is.null(given)) {
    if (!is.numeric(given) || !length(given) %in% c(1, nrow(newdata))) {
      fail(
        "`offset` must be a number for each row of `", keys$table, "`, not ", describe(given), "."
      )
    }
    given <- list(offset = rep_len(read_class(given, "offset"), nrow(newdata)))
    check_values(given$offset, "offset", keys, missing_regressor_advice)
    wanted <- if ("(offset)" %in% wanted) setdiff(wanted, "(offset)") else character()
  } else if ("(offset)" %in% wanted && !can_evaluate("(offset)", coding, newdata)) {
    fail(
      "The fit has an `offset` that cannot be worked out from `", keys$table, "`.\nGive `offset`",
      ", with a number for each new row", add_columns_advice("(offset)", coding), "."
    )
  }
  total_offset(c(new_frame(coding, wanted, newdata, keys), given))
}

add_columns_advice <- function(variable, coding) {
  if (coding$variables$kinds[[variable]] != "outside") {
    columns <- needed_columns(coding$variables$calls[variable], coding)
    paste0(", or add ", enumerate(columns, "`"), " to the new rows")
  }
}
