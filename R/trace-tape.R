# The tape records the calls that built a graph, as plain data. It rebuilds the graph on a worker or
# from a saved fit, where the user's functions and their environments may be missing.

# Raise this whenever a function is traced to different operations, so that the tapes in checkpoints
# are not compared with the new ones.
tape_revision <- 4

# A recorder keeps the first call that gave each node. Its size is the number of nodes, and the
# bytes of their data.
new_recorder <- function() {
  calls <- list()
  known <- logical()
  bytes <- 0
  add <- function(node, name, inputs, data) {
    if (node < length(known) && !is.na(known[node + 1])) {
      return()
    }
    known[node + 1] <<- TRUE
    calls[[length(calls) + 1]] <<- list(node, name, inputs, data)
    bytes <<- bytes + length(data) * if (is.integer(data)) 4 else 8
    if (length(data) > 1 && graph_load()[2] > 1) refuse_too_large(graph_load(), "So far the model")
  }
  list(add = add, read = function() calls, size = function() c(length(known), bytes))
}

# This must be called within with_graph().
read_tape <- function() {
  calls <- tracer$record$read()
  list(
    node = vapply(calls, `[[`, 1L, 1), name = vapply(calls, `[[`, "", 2),
    inputs = lapply(calls, `[[`, 3), data = lapply(calls, `[[`, 4)
  )
}

# Returns a new `graph`, and the numbers that the tape's `nodes` have in it.
play_tape <- function(tape, nodes) {
  graph <- .Call(C_graph_new)
  new <- integer(max(tape$node) + 1)
  for (i in seq_along(tape$node)) {
    inputs <- new[tape$inputs[[i]] + 1]
    new[tape$node[i] + 1] <- .Call(C_graph_add, graph, tape$name[i], inputs, tape$data[[i]])
  }
  list(graph = graph, nodes = new[nodes + 1])
}
