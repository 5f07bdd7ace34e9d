# Groups the rows of long choice data by respondent and task, and checks the response.

key_labels <- function(x) {
  if (is.double(x) && !is.object(x)) trimws(formatC(x, 15, format = "fg")) else as.character(x)
}

# A list of each row's respondent and task.
read_keys <- function(data, id, task) {
  keys <- tryCatch(list(id = id, task = task), error = function(error) {
    fail("`id` and `task` must be column names in quotes: ", conditionMessage(error), ".")
  })
  for (role in names(keys)) {
    name <- keys[[role]]
    if (!is.character(name) || length(name) != 1) {
      fail("`", role, "` must be the name of a column, not ", describe(name), ".")
    }
    keys[[role]] <- clean_key(data[[check_columns(name, data)]], name)
    if (anyNA(keys[[role]])) {
      fail(
        "Column `", name, "` is missing in ", name_rows(which(is.na(keys[[role]]))),
        ".\nEvery row needs a respondent and a task; remove any blank rows."
      )
    }
  }
  keys
}

name_rows <- function(rows) {
  paste(if (length(rows) == 1) "row" else "rows", enumerate(rows))
}

name_task <- function(keys, row) {
  paste0("Respondent \"", key_labels(keys$id[row]), "\", task ", key_labels(keys$task[row]))
}

# Fails at the first row where `bad` is TRUE.
refuse_rows <- function(bad, keys, column, values, advice) {
  rows <- which(bad)
  if (length(rows) > 0) {
    others <- if (length(rows) > 1) paste0(", as do ", big_number(length(rows) - 1), " more")
    fail(
      name_task(keys, rows[1]), " has ", format(values[rows[1]]), " in `", column, "` (row ",
      rows[1], others, ").\n", advice
    )
  }
}

read_response <- function(response, name, keys) {
  advice <- paste0("`", name, "` must be 1 for the chosen alternative and 0 for the others.")
  if (!(is.numeric(response) || is.logical(response)) || NCOL(response) != 1) {
    fail("The response is ", describe(response), ".\n", advice)
  }
  refuse_rows(is.na(response) | (response != 0 & response != 1), keys, name, response, advice)
  as.vector(response == 1)
}

# The positions, from 0, that src/mcmc/choices.h describes, and the respondents' ids in order.
group_tasks <- function(keys, chosen, response_name) {
  rows <- order(keys$id, keys$task, !chosen, method = "radix")
  begins <- function(key) {
    sorted <- unclass(key)[rows]
    c(TRUE, sorted[-1L] != sorted[-length(sorted)])
  }
  new_respondent <- begins(keys$id)
  new_task <- new_respondent | begins(keys$task)

  # Each task's first row, and no other, is now a chosen one.
  wrong <- which(chosen[rows] != new_task)
  if (length(wrong) > 0) {
    task <- cumsum(new_task)
    members <- sort(rows[task == task[wrong[1]]])
    picked <- members[chosen[members]]
    others <- length(unique(task[wrong])) - 1
    fail(
      name_task(keys, members[1]), " has ",
      if (length(picked) == 0) "no chosen alternative" else "more than one chosen alternative",
      " (", name_rows(if (length(picked) == 0) members else picked), ").\n",
      "Each task needs exactly one 1 in `", response_name, "`.",
      if (others > 0) cli::pluralize(" {others} other task{?s} {?is/are} also at fault.")
    )
  }
  list(
    order = rows - 1L,
    task_starts = which(c(new_task, TRUE)) - 1L,
    respondent_starts = which(c(new_respondent[new_task], TRUE)) - 1L,
    ids = key_labels(keys$id[rows[new_respondent]])
  )
}
