# Codes new rows as a regression's own were coded.

# Returns `x`, any coded `factor`, `offset` and the wanted `groups`, each with the count of its
# `known` levels, which new ones follow.
#
# `offset` takes the place of the fit's `offset` argument, or of the formula's if it had no other.
new_regression_design <- function(coding, newdata, groups = names(coding$groups), name = "newdata",
                                  offset = NULL) {
  with_reading_of(coding, code_new_rows(coding, newdata, groups, name, offset))
}

code_new_rows <- function(coding, newdata, groups, name, offset) {
  count <- nrow(check_table(newdata, name, "observation"))
  keys <- observation_keys(name)
  groups <- coding$groups[as.character(groups)]
  layouts <- c(list(coding$fixed), group_layouts(groups))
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
  list(
    x = layout_matrix(coding$fixed, frame, count, keys),
    factor = layout_factor(coding$fixed, frame),
    offset = new_offset(coding, newdata, keys, offset), groups = groups
  )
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

# Returns the `y` and `trials` of new rows.
new_outcome <- function(coding, newdata, keys) {
  response <- coding$response
  name <- response$name
  wanted <- c(name, if (response$form == "proportion") "(weights)")
  if (!can_evaluate(wanted, coding, newdata)) {
    needed <- needed_columns(calls_for(coding$variables, wanted, newdata), coding)
    fail(
      "`", keys$table, "` needs the response, but has no column ",
      enumerate(setdiff(needed, names(newdata)), "`"), "."
    )
  }
  values <- new_frame(coding, wanted, newdata, keys)
  y <- values[[1]]
  if (!is.null(response$labels)) {
    y <- conform(y, factor(NULL, response$labels), name, keys)
  } else if (response$form != "number" && !is.logical(y) && !is.matrix(y)) {
    y <- conform(y, double(), name, keys)
  }
  weights <- if (length(wanted) == 2) check_weights(conform(values[[2]], 0, "weights", keys), keys)
  read <- family_of(response)$read(y, weights, name, NULL)
  # Proportions that happen all to be 0 or 1 still have their trials.
  if (!is.null(read$weights)) read <- read_proportions(read$y, weights, name, NULL)
  read[c("y", "trials")]
}

# Returns a binomial's `trials`, or NULL if the rows do not tell them.
new_trials <- function(coding, newdata, keys) {
  form <- coding$response$form
  source <- switch(form, counts = coding$response$name, proportion = "(weights)")
  trials <- if (form == "binary") rep(1, nrow(newdata))
  if (!is.null(source) && can_evaluate(source, coding, newdata)) {
    trials <- tryCatch(
      rowSums(as.matrix(new_values(coding$variables, source, coding, newdata, keys)[[1]])),
      error = function(error) NA
    )
    trials <- if (isTRUE(all(is_count(trials)))) round(unname(trials))
  }
  trials
}
