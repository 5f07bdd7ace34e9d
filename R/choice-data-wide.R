# This file converts wide data, which have a row for each task and a column for each attribute of
# each alternative.

from_wide <- function(data, attributes = NULL, id = "id", task = NULL, choice = "choice",
                      alternatives = NULL, available = NULL, constants = FALSE, none = FALSE) {
  check_flag(constants, "constants")
  if (!is.list(attributes) || is.null(names(attributes)) || any(is_blank(names(attributes)))) {
    fail(
      "`attributes` must be a named list with each attribute's columns, as in ",
      "`list(price = c(\"price1\", \"price2\"))`, not ", describe(attributes), "."
    )
  }
  size <- if (is.null(alternatives)) max(lengths(attributes)) else length(alternatives)
  labels <- if (is.null(alternatives)) seq_len(size) else alternatives
  check_level_labels(labels, "alternatives")
  sheet <- with_task_keys(as_sheet(data), id, task)
  answers <- sheet_columns(sheet, choice, "choice", 1)
  map <- Map(alternative_columns, attributes, paste0("attributes$", names(attributes)),
    MoreArgs = list(sheet = sheet, size = size)
  )
  pick <- wide_picks(sheet, answers, labels, none)

  # `offered` has a row for each alternative and a column for each task, so that a task's profiles
  # are adjacent.
  offered <- matrix(!is.na(pick), size, length(pick), byrow = TRUE)
  flags <- if (!is.null(available)) alternative_columns(available, "available", sheet, size)
  for (j in which(!is.na(flags))) {
    offered[j, ] <- offered[j, ] & sheet_flags(sheet, flags[j], needed = !is.na(pick))
    refuse_cells(sheet, pick == j & !offered[j, ], flags[j], "But that alternative was chosen.")
  }
  profiles <- Map(stack_alternatives, map, names(map), list(sheet), list(offered))
  if (constants) {
    alternative <- as_factor(row(offered)[offered], key_labels(labels))
    profiles <- c(list(alternative = alternative), profiles)
  }
  absent <- list()
  for (name in names(Filter(anyNA, map))) {
    lacking <- is.na(map[[name]])[row(offered)[offered]]
    if (is_placeholder(profiles[[name]], lacking, profiles)) {
      profiles[[name]][lacking] <- NA
      absent[[name]] <- absence_record(name, profiles)
    } else if (!constants && length(unique(profiles[[name]][!lacking])) > 1) {
      inform(
        "`", name, "` is 0 for an alternative that has no column for it. If it does not apply ",
        "there, use `constants = TRUE`."
      )
    }
  }
  shown <- colSums(offered)
  tasks <- data.frame(
    id = sheet$id, task = sheet$task, first = cumsum(shown) - shown + 1, size = shown,
    none = !isFALSE(none), pick = colSums(offered & row(offered) < rep(pick, each = size)) + 1
  )
  tasks$pick[is.na(pick)] <- NA
  used <- c(sheet$used, answers, unlist(map), flags)
  respondents <- respondent_table(sheet, used[!is.na(used)])
  long_table(tasks, profiles, sheet$id, respondents, Filter(length, list(absent = absent)))
}

# Returns a column for each alternative, or NA.
alternative_columns <- function(wanted, argument, sheet, size) {
  if (length(wanted) != size) {
    fail(
      "`", argument, "` needs a column for each of the ", size, " alternatives, but has ",
      length(wanted), ".\nUse NA for an alternative that has no such column."
    )
  }
  given <- !is.na(wanted)
  replace(rep(NA_integer_, size), given, sheet_columns(sheet, wanted[given], argument))
}

# Returns the number of each chosen alternative. None comes after the others.
wide_picks <- function(sheet, column, labels, none) {
  x <- sheet$columns[[column]]
  if (!is.atomic(none) || length(none) != 1) {
    fail("`none` must be TRUE, FALSE or the answer that means none, not ", describe(none), ".")
  }
  last <- length(labels) + 1L
  pick <- match_answers(x, labels)
  if (all(is.na(pick)) && all(is.na(parse_numbers(labels)))) {
    pick <- match_answers(x, seq_along(labels))
  }
  if (!isFALSE(none)) {
    # A missing code is a skipped task, unless `none` names it.
    missing <- missing_cells(sheet, column)
    declined <- if (is_blank(none)) {
      is_blank(x) & !missing$is_coded
    } else if (!isTRUE(none) && any(missing$is_coded)) {
      !is.na(match_answers(x, none)) | !is.na(match_answers(missing$values, none))
    } else {
      !is.na(match_answers(x, if (isTRUE(none)) last else none))
    }
    refuse_cells(
      sheet, declined & !is.na(pick), column, "That means both `none` and one of `alternatives`."
    )
    pick[declined] <- last
  }
  refuse_cells(
    sheet, is.na(pick) & !is_blank(x), column, "The alternatives are ",
    enumerate(key_labels(labels), "\""),
    ". Give their labels in `alternatives`, and the answer that means none in `none`."
  )
  pick
}
