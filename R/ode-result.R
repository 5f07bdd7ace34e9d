# This file shapes the results of gpu_ode(), and warns of the units that failed.

# `values` has the result's columns end to end, and may be traced.
ode_result <- function(values, equations, units, outputs) {
  columns <- equations$columns
  if (!is.null(outputs$starts)) {
    rows <- given_rows(outputs) %||% seq_len(outputs$rows)
    solved <- lapply(seq_along(columns) - 1, function(j) values[j * outputs$rows + rows])
    return(list2DF(c(outputs$given, stats::setNames(solved, columns))))
  }
  times <- outputs$given
  if (!units$is_table) {
    both <- if (is_traced(values)) traced_c(times, values) else c(times, values)
    return(as_dim(both, c(length(times), 1 + length(columns)), list(NULL, c("time", columns))))
  }
  ids <- if (!is.null(units$ids)) key_labels(units$ids)
  labels <- list(unit = ids, time = key_labels(times), state = columns)
  as_dim(values, c(units$count, length(times), length(columns)), labels)
}

# Returns where each row of the table of times is among the sorted ones, or NULL if it was sorted.
given_rows <- function(outputs) {
  if (!is.null(outputs$order)) order(outputs$order)
}

# The values are plain if they were computed away from the device of resident vectors.
resident_ode_result <- function(values, equations, units, outputs) {
  if (!is.list(values)) {
    values <- lapply(seq_along(equations$columns) - 1, function(j) {
      gpu_vector(values[j * outputs$rows + seq_len(outputs$rows)], "double")
    })
  }
  rows <- given_rows(outputs)
  stats::setNames(if (is.null(rows)) values else lapply(values, `[`, rows), equations$columns)
}

# These are in the order of Status in src/expr/ode/job.h.
ode_failures <- c(
  "a missing value in `y` or `parms`",
  "a state or a derivative that is not finite. Check the names that `func` looks up",
  "steps that shrank to nothing, as where the solution blows up or leaves the range of `func`",
  "too many steps. Raise `maxsteps` or `hmax`, or ask for more times"
)

warn_of_failed_units <- function(statuses, units) {
  if (length(statuses) == 0) {
    return(invisible())
  }
  causes <- vapply(sort(unique(statuses[statuses > 0])), FUN.VALUE = "", function(status) {
    failed <- which(statuses == status)
    shown <- unit_labels(units, utils::head(failed, 6))
    others <- if (length(failed) > 6) paste(big_number(length(failed) - 6), "more")
    noun <- if (length(failed) == 1) "Unit" else "Units"
    who <- paste(noun, enumerate(c(shown, others), most = 7))
    paste0("\n", if (units$count > 1) who else "It", " had ", ode_failures[status], ".")
  })
  share <- paste(" for", big_number(sum(statuses > 0)), "of", counted(units$count, "unit"))
  warn(
    "The solution failed", if (units$count > 1) share, ", and is NA from then on.",
    paste(causes, collapse = ""),
    class = "gpubayes_ode"
  )
}
