# This file reads the ids and task labels that group rows, join tables and locate bad values.
#
# `keys` is a list: the `table`'s name; each row's `id` and `task`, where it has them; the `noun`
# for what an id stands for; and, if only some rows are in use, those `rows`. If blank rows were
# skipped, `numbers` are the row numbers of the others in the user's table.

# Returns the headings in `data` of the `id` and `task` columns. `task` is left out for data that
# have none.
key_columns <- function(data, id, task) {
  has_tasks <- !missing(task)
  names <- tryCatch(c(list(id = id), if (has_tasks) list(task = task)), error = function(error) {
    fail(
      if (has_tasks) "`id` and `task` must be column names" else "`id` must be a column name",
      " in quotes: ", conditionMessage(error), "."
    )
  })
  Map(function(name, role) find_heading(check_column_name(name, role), data), names, names(names))
}

# `columns` comes from key_columns(). The keys of `new` data get no warnings about their case or
# size.
read_keys <- function(data, columns, table = "data", noun = "respondent", new = FALSE) {
  keys <- list(table = table, noun = noun, numbers = attr(data, "row_numbers", exact = TRUE))
  for (role in names(columns)) {
    name <- columns[[role]]
    advice <- if (table == "data") {
      sprintf("\n`%s =` names the column of %ss.", role, if (role == "id") noun else role)
    }
    values <- data[[check_columns(name, data, table, advice)]]
    keys[[role]] <- clean_key(values, name, if (new) "keep")
    if (anyNA(keys[[role]])) {
      fail(
        "Column `", name, "`", of_table(table), " is missing in ",
        name_rows(which(is.na(keys[[role]])), keys), ".\nEvery row needs a ", noun,
        if (length(columns) > 1) " and a task", "."
      )
    }
  }
  keys
}

# Says which labels of `newdata` the fit lacks, since a misspelt one would pass for a new `noun`.
report_new_levels <- function(new, known, name, noun) {
  folded <- lower_case(known)
  same <- match(lower_case(new), folded)
  if (!all(is.na(same)) && anyDuplicated(folded) == 0) {
    first <- which(!is.na(same))[1]
    fail(
      "`", name, "` has \"", new[first], "\" in `newdata` and \"", known[same[first]], "\" in ",
      "the fit, which differ only in case.\nSpell them alike, or give a new ", noun,
      " another label."
    )
  }
  inform(
    "`", name, "` has ", enumerate(new, "\"", most = 4), " in `newdata` but not in the fit, so ",
    if (length(new) == 1) "it is" else "each is", " predicted as a new ", noun, ".",
    class = "gpubayes_new_levels"
  )
}

# Finds where the value of any of the `keys` changes along `rows`. It returns a list with the
# positions, from 1, for the first key, then for the first two, and so on.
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

name_rows <- function(rows, keys = NULL) {
  if (!is.null(keys$numbers)) rows <- keys$numbers[rows]
  paste(if (length(rows) == 1) "row" else "rows", enumerate(rows))
}

of_table <- function(table) {
  if (!is.null(table) && table != "data") paste0(" of `", table, "`")
}

# Names the respondent or unit of a row, and its task if it has one.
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
  bad_rows <- which(bad)
  if (length(bad_rows) > 0) {
    row <- if (is.null(keys$rows)) bad_rows[1] else keys$rows[bad_rows[1]]
    value <- without_labels(values[bad_rows[1]])
    is_label <- (is.character(value) || is.factor(value)) && !is.na(value)
    place <- c(
      if (!isTRUE(keys$gathered)) paste0(name_rows(row, keys), of_table(keys$table)),
      if (length(bad_rows) > 1) paste("as do", big_number(length(bad_rows) - 1), "more")
    )
    fail(
      name_task(keys, row), " has ", if (is_label) paste0("\"", value, "\"") else format(value),
      " in `", column, "`", if (length(place) > 0) paste0(" (", toString(place), ")"),
      ".\n", advice
    )
  }
}
