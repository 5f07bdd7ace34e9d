# The tape: the calls that built a graph, as plain data. It builds the graph again on a worker or
# from a saved fit, where the user's functions and their surroundings may be missing.

new_recorder <- function() {
  calls <- list()
  list(add = function(call) calls[[length(calls) + 1]] <<- call, read = function() calls)
}

# Call within with_graph().
read_tape <- function() {
  calls <- tracer$record$read()
  nodes <- vapply(calls, `[[`, 1L, 1)
  calls <- calls[!duplicated(nodes)]
  list(
    node = unique(nodes), name = vapply(calls, `[[`, "", 2), inputs = lapply(calls, `[[`, 3),
    data = lapply(calls, `[[`, 4)
  )
}

# A new `graph`, and the numbers that the tape's `nodes` have in it.
play_tape <- function(tape, nodes) {
  graph <- .Call(C_graph_new)
  new <- integer(max(tape$node) + 1)
  for (i in seq_along(tape$node)) {
    inputs <- new[tape$inputs[[i]] + 1]
    new[tape$node[i] + 1] <- .Call(C_graph_add, graph, tape$name[i], inputs, tape$data[[i]])
  }
  list(graph = graph, nodes = new[nodes + 1])
}
