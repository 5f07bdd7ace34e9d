# This file reads the times and events of gpu_ode() into the lists that its kernels follow.
#
# A kernel's time only rises. For a solution that goes backwards, all times are negated.

# Returns a list with
#   given       the times as the user gave them, or their table's columns of units and times
#   times       the times by unit and then by time, in that `order` of the table's rows
#   starts      how many of them come before each unit's, if they are a table
#   rows        the number of results for each column
#   direction   1, or -1 if the times fall
#   start       the first time, for all units or for each
read_ode_times <- function(times, units, start) {
  outputs <- if (is.data.frame(times)) {
    read_time_table(times, units)
  } else {
    read_time_vector(times, units)
  }
  if (is.null(start) && any(outputs$firsts != outputs$firsts[1], na.rm = TRUE)) {
    fail(
      "The units have different first times, so it is not clear when their states are `y`.\n",
      "Give `start`, such as `start = 0`, or `start = \"first\"` for each unit's own first time."
    )
  }
  if (is.null(start) || identical(start, "first")) {
    earliest <- min(outputs$times)
    outputs$start <- if (is.null(start)) {
      earliest
    } else {
      replace(outputs$firsts, is.na(outputs$firsts), earliest)
    }
    return(outputs)
  }
  if (is_traced(start) || !is_number(start)) {
    fail("`start` must be a number or \"first\", not ", describe(start), ".")
  }
  outputs$start <- outputs$direction * as.double(start)
  if (outputs$start > min(outputs$times)) {
    fail(
      "`start` is ", start, ", which comes after the time ", outputs$direction * min(outputs$times),
      "."
    )
  }
  outputs
}

check_times <- function(x, name) {
  if (is_traced(x)) {
    fail(
      "`", name, "` cannot depend on a parameter. For a lag, compare the time with it in `func`."
    )
  }
  x <- plain_numbers(as_plain(x), name)
  if (inherits(x, c("Date", "POSIXt", "difftime"))) {
    fail(
      "`", name, "` must be plain numbers, in the unit of time of `func`, not ", describe(x), "."
    )
  }
  as.double(check_finite(x, name))
}

read_time_vector <- function(times, units) {
  if (NCOL(times) > 1) {
    fail("`times` must be a vector, or a data frame with columns of units and times, not a matrix.")
  }
  times <- check_times(times, "times")
  direction <- if (times[length(times)] < times[1]) -1 else 1
  if (is.unsorted(direction * times)) {
    fail("`times` must rise throughout, or fall throughout.")
  }
  list(
    given = times, times = direction * times, rows = units$count * as.double(length(times)),
    direction = direction, firsts = direction * times[1]
  )
}

column_of <- function(table, column, name) {
  table[[check_columns(find_heading(column, table, name), table, name)]]
}

# `numbers` are the rows' units. Returns how many rows come before each unit's, and their total.
unit_starts <- function(numbers, units) {
  c(0, cumsum(as.double(tabulate(numbers, units$count))))
}

read_time_table <- function(table, units) {
  table <- check_table(filled_rows(table), "times", "time")
  times <- check_times(column_of(table, "time", "times"), "times$time")
  numbers <- units_of_rows(table, "times", units)
  if (is.null(numbers)) {
    fail(
      "`times` has no column `", units$unit %||% "unit` or `id", "`.\n",
      "Name its column of units with `unit =`, or give a vector of times that all share."
    )
  }
  order <- order(numbers, times, method = "radix")
  starts <- unit_starts(numbers, units)
  headings <- c(id_heading(table, "times", units$unit), find_heading("time", table, "times"))
  list(
    given = as.list(table)[headings], times = times[order], starts = starts, rows = length(times),
    order = if (is.unsorted(order)) order, direction = 1,
    firsts = replace(times[order[starts[-length(starts)] + 1]], diff(starts) == 0, NA)
  )
}

event_columns <- c("var", "time", "value", "method")

# Returns the `values` of src/expr/ode/job.h's events, and their `starts` if they are by unit.
read_ode_events <- function(events, units, outputs) {
  table <- event_table(events)
  if (NROW(table) == 0) {
    return(NULL)
  }
  numbers <- units_of_rows(table, "events", units)
  others <- setdiff(names(table), vapply(event_columns, find_heading, "", table, "events"))
  check_no_dosing_rules(table[others])
  if (is.null(numbers) && units$count > 1 && length(others) > 0) {
    fail(
      "`events` has a column `", others[1], "`, but none of units.\nIf that has the units, give ",
      "`unit = \"", others[1], "\"`. If all units have every event, leave it out."
    )
  }
  times <- outputs$direction * check_times(column_of(table, "time", "events"), "events$time")
  start <- outputs$start
  times <- snap_times(times, c(outputs$times, start))
  is_early <- times < if (is.null(numbers) || length(start) == 1) max(start) else start[numbers]
  if (any(is_early)) {
    fail(
      "`events` has a time before the start, in ", name_rows(which(is_early)),
      ".\nGive an earlier `start`, or leave that event out."
    )
  }
  values <- rbind(
    times, event_states(column_of(table, "var", "events"), units$y), event_changes(table)
  )
  order <- if (is.null(numbers)) order(times) else order(numbers, times, method = "radix")
  list(values = c(values[, order]), starts = if (!is.null(numbers)) unit_starts(numbers, units))
}

# These are NONMEM's columns for infusions, repeated doses and steady states.
check_no_dosing_rules <- function(columns) {
  is_rule <- tolower(trim_text(names(columns))) %in% c("rate", "dur", "addl", "ss")
  for (name in names(Filter(function(x) !all(x %in% c(0, NA, ".")), columns[is_rule]))) {
    fail(
      "`events` has a column `", name, "`, but each event is one change at one instant.\n",
      "Give a repeated dose a row for each time, and write an infusion in `func`."
    )
  }
}

# A dose at 0.3 is meant for the time that seq(0, 1, 0.1) gives, which is a rounding error later. Of
# several such times this takes the last, so that all their results are from before the event.
snap_times <- function(times, targets) {
  targets <- sort(unique(targets))
  slack <- 1e-13 * pmax(abs(times), abs(targets[1]))
  near <- c(-Inf, targets)[findInterval(times + slack, targets) + 1]
  ifelse(near >= times - slack, near, times)
}

event_table <- function(events) {
  table <- if (is.list(events) && identical(names(events), "data")) events$data else events
  if (!is.null(table) && !is.data.frame(table)) {
    fail(
      "`events` must be a data frame with the columns ", enumerate(event_columns, "`"),
      ", or `list(data = )` with one.\nEvent functions and roots are not supported."
    )
  }
  if (holds_traced(table)) {
    fail("`events` cannot depend on a parameter. Put such a dose in `y`, or its factor in `func`.")
  }
  if (!is.null(table)) filled_rows(table)
}

# Returns positions from 0.
event_states <- function(var, states) {
  given <- if (is.numeric(var)) var else trim_text(as.character(var))
  positions <- match(given, if (is.numeric(var)) seq_along(states) else state_names(states))
  for (unknown in given[is.na(positions)]) {
    fail(
      "`events$var` has ", describe(unknown), ", but the states are ",
      enumerate(state_names(states), "\""), "."
    )
  }
  positions - 1
}

# Returns the events' factors and amounts. deSolve numbers the methods in this order.
event_changes <- function(table) {
  methods <- c("replace", "add", "multiply")
  value <- check_finite(plain_numbers(column_of(table, "value", "events"), "value"), "events$value")
  given <- column_of(table, "method", "events")
  method <- if (is.numeric(given)) {
    match(given, 1:3)
  } else {
    pmatch(tolower(trim_text(as.character(given))), methods, duplicates.ok = TRUE)
  }
  for (unknown in as.vector(given[is.na(method)])) {
    fail(
      "`events$method` must be ", enumerate(methods, "\"", last = "or"), ", not ",
      describe(unknown), "."
    )
  }
  rbind(ifelse(method == 3, value, method == 2), ifelse(method == 3, 0, value))
}

ode_timetable <- function(outputs, events, units) {
  list(
    units = as.double(units$count), times = outputs$times, time_starts = as.double(outputs$starts),
    events = as.double(events$values), event_starts = as.double(events$starts)
  )
}
