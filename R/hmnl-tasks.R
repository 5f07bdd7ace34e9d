# Groups the rows of long choice data by respondent and task.

# Returns how many of `flags` are TRUE in each of the runs that begin at `starts`.
count_in_runs <- function(flags, starts) {
  diff(c(0L, cumsum(flags)[c(starts[-1L] - 1L, length(flags))]))
}

# Returns the positions that src/models/panel/choices.h describes, each one's row, and the
# respondents' ids in order. `chosen` is NULL for tasks that have not been answered. `marked` flags
# the none rows.
group_tasks <- function(keys, chosen, response_name, none = FALSE, marked = NULL) {
  rows <- if (is.null(chosen)) {
    order(keys$id, keys$task, method = "radix")
  } else {
    order(keys$id, keys$task, chosen, decreasing = c(FALSE, FALSE, TRUE), method = "radix")
  }
  collect_garbage(length(rows))
  runs <- run_starts(keys[c("id", "task")], rows)
  starts <- runs[[2]]
  ids <- key_labels(keys$id[rows[runs[[1]]]])

  # A task's first row, and no other, may now be a chosen one.
  declined <- if (is.null(chosen)) logical(length(starts)) else !chosen[rows[starts]]
  if (!is.null(chosen) && (sum(chosen) > sum(!declined) || (any(declined) && !isTRUE(none)))) {
    refuse_choices(keys, rows, starts, chosen, response_name, none)
  }
  if (!is.null(marked)) {
    refuse_second_none(keys, rows, starts, marked, none)
  }
  task_starts <- c(starts - 1L, length(rows))
  if (isTRUE(none)) {
    sizes <- diff(task_starts)
    task_starts <- task_starts + seq_along(task_starts) - 1L
    indices <- sequence(sizes, from = task_starts[-length(task_starts)] + 1L + declined)
    rows <- replace(rep(NA_integer_, length(rows) + length(sizes)), indices, rows)
  }
  list(
    ids = ids, rows = rows, task_starts = task_starts,
    respondent_starts = c(findInterval(runs[[1]], starts) - 1L, length(starts))
  )
}

task_rows <- function(rows, starts, task) {
  sort(rows[starts[task]:(c(starts, length(rows) + 1L)[task + 1L] - 1L)])
}

refuse_choices <- function(keys, rows, starts, chosen, response_name, none) {
  counts <- count_in_runs(chosen[rows], starts)
  wrong <- which(counts > 1 | (counts == 0 & !isTRUE(none)))
  members <- task_rows(rows, starts, wrong[1])
  picked <- members[chosen[members]]
  others <- length(wrong) - 1
  same_in_task <- all(counts == 0 | counts == diff(c(starts, length(rows) + 1L)))
  fail(
    name_task(keys, members[1]), " has ",
    if (length(picked) == 0) "no chosen alternative" else "more than one chosen alternative",
    " (", name_rows(if (length(picked) == 0) members else picked, keys), of_table(keys$table),
    ").\nEach task needs ", if (isTRUE(none)) "at most" else "exactly", " one chosen row in `",
    response_name, "`.",
    if (others > 0) cli::pluralize(" {others} other task{?s} {?is/are} also at fault."),
    if (length(picked) == 0 && isFALSE(none)) {
      "\nIf the answer was \"none of these\", use `none = TRUE`; remove tasks that were skipped."
    },
    if (same_in_task && any(counts > 0)) {
      paste0("\n`", response_name, "` never varies within a task. ", layout_advice)
    }
  )
}

refuse_second_none <- function(keys, rows, starts, marked, none) {
  wrong <- which(count_in_runs(marked[rows], starts) > 1)
  if (length(wrong) > 0) {
    members <- task_rows(rows, starts, wrong[1])
    fail(
      name_task(keys, members[1]), " has more than one none row (",
      name_rows(members[marked[members]], keys), of_table(keys$table), ").\n`", none,
      "` must be 1 on a task's none row and 0 on the others."
    )
  }
}
