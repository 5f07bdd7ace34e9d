# The ids and task labels that group rows, join tables and say where a fault is.
#
# `keys` is a list: the `table`'s name; each row's `id` and `task`, where it has them; the `noun`
# for what an id stands for; and, if only some rows are in use, those `rows`.

# `task` is left out for data that have none.
read_keys <- function(data, id, task, table = "data", noun = "respondent") {
  has_tasks <- !missing(task)
  keys <- tryCatch(c(list(id = id), if (has_tasks) list(task = task)), error = function(error) {
    fail(
      if (has_tasks) "`id` and `task` must be column names" else "`id` must be a column name",
      " in quotes: ", conditionMessage(error), "."
    )
  })
  for (role in names(keys)) {
    name <- check_column_name(keys[[role]], role)
    advice <- if (table == "data") {
      sprintf("\n`%s =` names the column of %ss.", role, if (role == "id") noun else role)
    }
    keys[[role]] <- clean_key(data[[check_columns(name, data, table, advice)]], name)
    if (anyNA(keys[[role]])) {
      fail(
        "Column `", name, "`", of_table(table), " is missing in ",
        name_rows(which(is.na(keys[[role]]))), ".\nEvery row needs a ", noun,
        if (has_tasks) " and a task", "; remove any blank rows."
      )
    }
  }
  c(keys, table = table, noun = noun)
}

# Where the value of any of the `keys` changes as we go through `rows`: a list with the positions,
# from 1, for the first key, then for the first two, and so on.
run_starts <- function(keys, rows) {
  collect <- garbage_collector(length(rows))
  pieces <- map_chunks(length(rows) - 1, 4, function(before) {
    collect(4 * length(before))
    previous <- rows[before]
    following <- rows[before + 1L]
    changes <- lapply(keys, function(key) {
      unclass(.subset(key, previous)) != unclass(.subset(key, following))
    })
    lapply(Reduce(`|`, changes, accumulate = TRUE), function(changed) which(changed) + before[1])
  })
  lapply(seq_along(keys), function(key) c(1L, unlist(lapply(pieces, `[[`, key), use.names = FALSE)))
}

name_rows <- function(rows) {
  paste(if (length(rows) == 1) "row" else "rows", enumerate(rows))
}

of_table <- function(table) {
  if (!is.null(table) && table != "data") paste0(" of `", table, "`")
}

# The respondent or unit of a row, and its task if it has one.
name_task <- function(keys, row) {
  if (is.null(keys$id)) {
    return(if (identical(keys$noun, "observation")) "An observation" else "An alternative")
  }
  paste0(
    if (identical(keys$noun, "unit")) "Unit" else "Respondent",
    " \"", key_labels(keys$id[row]), "\"",
    if (!is.null(keys$task)) paste0(", task ", key_labels(keys$task[row]))
  )
}

# Fails at the first of the rows in use where `bad` is TRUE.
refuse_rows <- function(bad, keys, column, values, advice) {
  faults <- which(bad)
  if (length(faults) > 0) {
    row <- if (is.null(keys$rows)) faults[1] else keys$rows[faults[1]]
    value <- values[faults[1]]
    is_label <- (is.character(value) || is.factor(value)) && !is.na(value)
    place <- c(
      if (!isTRUE(keys$gathered)) paste0("row ", row, of_table(keys$table)),
      if (length(faults) > 1) paste("as do", big_number(length(faults) - 1), "more")
    )
    fail(
      name_task(keys, row), " has ", if (is_label) paste0("\"", value, "\"") else format(value),
      " in `", column, "`", if (length(place) > 0) paste0(" (", toString(place), ")"),
      ".\n", advice
    )
  }
}
