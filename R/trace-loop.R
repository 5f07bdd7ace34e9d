# This file traces a recursion as one loop of the graph.
#
# The body is traced in passes, one for each branch that the data take, and each step selects its
# own pass's result. A round is all the passes under one plan for the parts of the state. Rounds are
# repeated until one bears its plan out.

# `advance(state)` gives the next state, from stepped data. Returns the `last` state and the `parts`
# for loop_history(). If there can be no loop it returns the `reason`, and the `step` if the state's
# form changes there. `is_strict` is for has_same_form().
trace_loop <- function(advance, state, steps, is_strict) {
  on.exit(tracer$loop <- NULL)
  plan <- function() {
    parts <- lapply(leaves_of(state), plan_part, steps)
    repeat {
      start_loop(steps)
      carries <- add_carries(parts)
      passes <- trace_passes(advance, state, parts, carries, is_strict)
      revised <- lapply(seq_along(parts), function(k) revise_part(parts[[k]], passes, k))
      if (identical(revised, parts)) break
      parts <- revised
    }
    parts <- end_loop(parts, carries, passes)
    list(last = with_leaves(state, lapply(parts, last_of_part)), parts = parts)
  }
  withRestarts(
    withCallingHandlers(plan(), error = abandon_loop),
    gpubayes_unroll = function(reason, step = NULL) list(reason = reason, step = step)
  )
}

# Whatever fails in a loop may still work unrolled, and if not it will fail again there.
abandon_loop <- function(error) {
  tracer$too_large <- FALSE
  call <- find_users_call(conditionCall(error))
  reason <- if (inherits(error, "gpubayes_error")) {
    conditionMessage(error)
  } else {
    "It cannot take a value that differs by step. Compute it for all steps beforehand."
  }
  culprit <- if (!is.null(call) && called_name(call) != "Reduce") {
    paste0(show_call(call), " prevents that. ")
  }
  invokeRestart("gpubayes_unroll", paste0(culprit, reason))
}

# `inner` marks the nodes that depend on the loop's own, counting from that one.
start_loop <- function(steps) {
  tracer$loop <- NULL
  tracer$loop <- list2env(list(
    node = add_node("loop", data = as.integer(steps)), steps = steps, inner = TRUE,
    active = rep(TRUE, steps), target = 1L, depth = sys.nframe()
  ))
}

is_in_loop <- function(nodes) {
  places <- nodes - tracer$loop$node + 1
  places > 0 & tracer$loop$inner[pmax.int(places, 1)]
}

mark_in_loop <- function(node, inputs) {
  loop <- tracer$loop
  if (is.na(is_in_loop(node))) loop$inner[node - loop$node + 1] <- any(is_in_loop(inputs))
}

add_carry <- function(start, number) {
  node <- add_node("carry", c(tracer$loop$node, node_of(start)), as.integer(number))
  new_traced(node, length(start), shape_of(start))
}

# Returns a list with each part's carry, or NULL.
add_carries <- function(parts) {
  numbers <- cumsum(vapply(parts, is_carried, NA)) - 1
  Map(parts, numbers, f = function(part, number) {
    if (is_carried(part)) add_carry(carried(part, part$start), number)
  })
}

# Each pass has its `active` steps, the `leaves` of its next state and its count of far `tails`.
trace_passes <- function(advance, state, parts, carries, is_strict) {
  loop <- tracer$loop
  outer_tails <- tracer$tails
  on.exit(tracer$tails <- outer_tails)
  passes <- list()
  is_left <- loop$active
  while (any(is_left)) {
    if (length(passes) == max_branches) refuse_branches()
    loop$active[] <- TRUE
    loop$target <- which.max(is_left)
    tracer$tails <- new.env()
    result <- advance(with_leaves(state, Map(part_in_body, parts, carries)))
    if (!has_same_form(result, state, is_strict)) {
      reason <- "The state changes its length or its form. Keep those fixed."
      invokeRestart("gpubayes_unroll", reason, loop$target)
    }
    keys <- as.character(names(tracer$tails))
    is_inner <- is_in_loop(tail_nodes(keys))
    for (key in keys[!is_inner]) outer_tails[[key]] <- TRUE
    leaves <- leaves_of(result)
    # Data get their nodes while the other steps can still be left out.
    for (leaf in leaves[lengths(carries) > 0]) if (is_traced(leaf)) node_of(leaf)
    pass <- list(active = loop$active, leaves = leaves, tails = count_tails(keys[is_inner]))
    passes <- c(passes, list(pass))
    is_left <- is_left & !loop$active
  }
  loop$active[] <- TRUE
  passes
}

# Returns the node that at each step has the value of that step's pass.
select_by_pass <- function(values, passes) {
  nodes <- vapply(values, node_of, 1L)
  selected <- nodes[1]
  for (node in unique(nodes[nodes != selected])) {
    is_taken <- Reduce(`|`, lapply(passes[nodes == node], `[[`, "active"))
    selected <- add_node("ifelse", c(add_step_node(node_of(is_taken), 1), node, selected))
  }
  selected
}

# Returns the `parts`, each carried one with the loop's `end` and its `number`. One more carry
# counts the far tails.
end_loop <- function(parts, carries, passes) {
  kept <- which(vapply(parts, is_carried, NA))
  starts <- vapply(carries[kept], node_of, 1L)
  nexts <- vapply(kept, FUN.VALUE = 1L, function(k) {
    select_by_pass(lapply(passes, function(pass) carried(parts[[k]], pass$leaves[[k]])), passes)
  })
  tails <- lapply(passes, `[[`, "tails")
  if (any_traced(tails)) {
    count <- node_of(add_carry(0, length(kept)))
    starts <- c(starts, count)
    nexts <- c(nexts, add_node("+", c(count, select_by_pass(tails, passes))))
  }
  loop <- tracer$loop$node
  tracer$loop <- NULL
  end <- add_node("end", c(loop, starts, nexts))
  if (any_traced(tails)) {
    tracer$loop_tails <- c(tracer$loop_tails, new_traced(add_node("last", end, length(kept)), 1L))
  }
  for (j in seq_along(kept)) parts[[kept[j]]][c("end", "number")] <- list(end, j - 1L)
  parts
}
