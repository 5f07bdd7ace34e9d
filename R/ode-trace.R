# This file traces the function of gpu_ode(), and hands its nodes to the C++.
#
# One vector, the `argument`, stands for the time, the states, and a unit's value in each column.

# Calls `func` on plain numbers. Returns a list with that `probe`, the names of the result's
# `columns`, whether the call `is_in_model`, and all that tracing needs.
probe_equations <- function(func, units, outputs, more) {
  check_columns_used(func, units)
  states <- length(units$y)
  given <- c(units$y, list(outputs$start), units$columns)
  is_column <- lengths(given) > 1
  equations <- list(
    func = func, more = more, units = units, direction = outputs$direction, given = given,
    is_column = is_column, wants_list = "$" %in% all.names(body(func))
  )
  # These need only be values at which no term vanishes.
  point <- 0.3 + (seq_len(1 + states + sum(is_column)) * 0.618034) %% 1
  point[1] <- outputs$start[1] + (max(outputs$times) - outputs$start[1]) * 0.618034
  plain <- plain_equations(equations)
  attempt <- function() {
    tryCatch(on_first_path(call_equations(plain, point, call_plain)), gpubayes_error = identity)
  }
  probe <- attempt()
  # A row is a named vector for `parms["k"]`, and a list for `parms$k` or `with(parms, )`.
  if (inherits(probe, "error") && length(units$columns) > 0) {
    equations$wants_list <- plain$wants_list <- !equations$wants_list
    second <- attempt()
    if (!inherits(second, "error")) probe <- second
  }
  if (inherits(probe, "error")) stop(probe)
  equations$is_in_model <- holds_traced(list(probe, given, units$shared, more))
  equations$probe <- flatten_derivatives(probe, states)
  equations$point <- point
  equations$columns <- result_names(units$y, equations$probe[-seq_len(states)])
  equations
}

# Within with(), such a column's name would find any other variable that has it.
check_columns_used <- function(func, units) {
  if (length(units$other_columns) == 0) {
    return(invisible())
  }
  words <- unlist(strsplit(deparse(body(func)), "[^[:alnum:]._]+"))
  for (name in intersect(units$other_columns, words)) {
    fail(
      "`func` uses `", name, "`, but that column of `parms` does not have numbers.\n",
      "Code it as numbers, or as TRUE and FALSE."
    )
  }
}

# A lone value of a table is used as it is, and a gpu_vector is too much for one number.
plain_equations <- function(equations) {
  equations$given[!equations$is_column] <- lapply(equations$given[!equations$is_column], as_plain)
  equations
}

state_names <- function(states) {
  labels <- names(states) %||% character(length(states))
  ifelse(nzchar(labels), labels, seq_along(states))
}

# The numbers are those of deSolve's columns, of which time is the first.
result_names <- function(states, others) {
  labels <- names(others) %||% character(length(others))
  numbered <- paste0("V", 1 + length(states) + seq_along(others))
  c(state_names(states), ifelse(nzchar(labels), labels, numbered))
}

# Returns a list with one unit's first states, its start and its parameters.
unit_values <- function(equations, argument) {
  values <- plain_equations(equations)$given
  first <- 1 + length(equations$units$y)
  values[equations$is_column] <- as.list(argument[first + seq_len(sum(equations$is_column))])
  values
}

# `caller(func, arguments, "func")` makes the call.
call_equations <- function(equations, argument, caller) {
  units <- equations$units
  states <- length(units$y)
  parms <- units$shared
  if (length(units$columns) > 0) {
    parms <- unit_values(equations, argument)[-seq_len(states + 1)]
    if (!equations$wants_list) parms <- traced_unlist(lapply(parms, unname))
  }
  time <- if (equations$direction < 0) -argument[1] else argument[1]
  usual <- list(
    t = time, y = `names<-`(argument[1 + seq_len(states)], names(units$y)), parms = parms
  )
  formal <- names(formals(equations$func))
  named <- utils::head(formal[cumsum(formal == "...") == 0], 3)
  names(usual) <- c(named, paste0(".", names(usual))[seq_along(usual) > length(named)])
  if (!"..." %in% formal) usual <- usual[seq_along(named)]
  caller(equations$func, c(usual, equations$more), "func")
}

# Returns the derivatives, and then the other results, as one vector.
flatten_derivatives <- function(result, states) {
  if (!is.list(result)) result <- list(result)
  if (length(result) > 0 && is.list(result[[1]])) result[[1]] <- traced_unlist(result[[1]])
  count <- if (length(result) > 0) length(result[[1]]) else 0
  if (count != states) {
    fail(
      "`func` gives ", counted(count, "derivative"), " for ", counted(states, "state"),
      ".\nIts result must begin with all of them, as in `list(c(dx, dy))`."
    )
  }
  flat <- traced_unlist(result)
  if (!is.numeric(flat) && !is.logical(flat)) {
    fail("`func` must give numbers, not ", describe(flat), ".")
  }
  flat
}

# Returns the nodes of the argument, the derivatives, the start and the result's columns, and as
# `flat` the traced result of `func`.
trace_equations <- function(equations, caller) {
  states <- length(equations$units$y)
  size <- length(equations$point)
  argument <- new_traced(add_node("state", data = size), size)
  # The far tails that are counted are a model's own.
  outer <- tracer$tails
  on.exit(tracer$tails <- outer)
  tracer$tails <- new.env()
  flat <- over_all_paths(function() {
    flatten_derivatives(call_equations(equations, argument, caller), states)
  })
  if (length(flat) != length(equations$probe)) {
    fail("`func` must give as many results every time.")
  }
  own <- seq_len(states)
  parts <- list(
    argument, if (equations$direction < 0) -flat[own] else flat[own],
    traced_unlist(unit_values(equations, argument)[seq_len(states + 1)], use.names = FALSE),
    traced_c(argument[1 + own], flat[-own])
  )
  list(nodes = vapply(parts, node_of, 1L), flat = flat)
}

# Returns the traced results' columns, end to end. The model's own checks cover this call too.
solve_in_model <- function(equations, timetable) {
  traced <- trace_equations(equations, function(func, arguments, name) {
    call_with(find_override(func), lapply(arguments, mask_value))
  })
  columns <- vapply(equations$given[equations$is_column], function(x) node_of(as_plain(x)), 1L)
  rows <- length(timetable$times) * if (length(timetable$time_starts) == 0) timetable$units else 1
  node <- add_node("ode", c(traced$nodes, unname(columns)), timetable)
  new_traced(node, as.integer(rows * length(equations$columns)))
}

# Call this within with_graph().
checked_equations <- function(equations) {
  plain <- call_equations(equations, equations$point, function(func, arguments, name) arguments)
  caller <- function(func, arguments, name) trace_function(func, arguments, name, plain)
  traced <- withCallingHandlers(
    trace_equations(equations, caller),
    gpubayes_error = function(error) {
      is_untraced <- grepl("cannot be traced.*parameter", conditionMessage(error))
      note <- paste(
        "\nHere the time, the states and the columns count as parameters. To look a value up by",
        "one,\nuse a function from approxfun() or stepfun(). To bound one, use pmax() or pmin()."
      )
      if (is_untraced) fail(conditionMessage(error), note)
    }
  )
  nodes <- c(traced$nodes[1], node_of(0), node_of(traced$flat))
  found <- c(evaluate_nodes(nodes, cbind(equations$point))$reported)
  expected <- equations$probe
  allowed <- 1e-6 * max(abs(expected[is.finite(expected)]), 1e-6)
  for (k in which(is.finite(expected) & !(abs(found - expected) <= allowed) %in% TRUE)) {
    fail(
      "`func` gives ", format(expected[[k]]), " as its result ", k, " in plain R, but ",
      format(found[k]), " when it is traced.\nIt must use only the functions of ?gpu_language, ",
      "draw no random numbers, and keep nothing from one call to the next."
    )
  }
  traced$nodes
}

# Returns the `values` and the `statuses` of C_ode_solve.
solve_equations <- function(equations, timetable, resident, device) {
  traced <- with_graph(list(nodes = checked_equations(equations), graph = tracer$graph))
  .Call(
    C_ode_solve, traced$graph, traced$nodes, timetable, equations$given[equations$is_column],
    list(resident = resident, device = device)
  )
}
