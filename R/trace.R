# Traced values stand for numbers that depend on the parameters.
#
# Each is a node of the C++ expression graph, or a view of other nodes' elements. A view's `slots`
# are a plain vector that encodes a node and a position for each element, so R's own indexing and
# joining rearrange them. A traced value is an environment, so that functions outside the language
# fail on it and do not compute with its fields.

tracer <- new.env(parent = emptyenv())

# Evaluates `code` with a new graph.
with_graph <- function(code) {
  outer <- as.list(tracer)
  on.exit({
    rm(list = names(tracer), envir = tracer)
    list2env(outer, tracer)
  })
  rm(list = names(tracer), envir = tracer)
  list2env(list(graph = .Call(C_graph_new), tails = new.env(), viewed = new.env()), tracer)
  tracer$complements <- new.env()
  tracer$record <- new_recorder()
  tracer$memory <- .Call(C_usable_memory)
  tracer$too_large <- FALSE
  code
}

# A slot is node * slots_per_node + position, which a double holds exactly for `max_nodes` nodes.
slots_per_node <- 2^30

# `shape` is the names and dimensions. `origin` is the function and argument that gave the value,
# where knowing them lets a later step be simpler or more exact.
new_traced <- function(node, size, shape = NULL, slots = NULL, origin = NULL) {
  force(node)
  force(size)
  force(shape)
  force(slots)
  force(origin)
  `class<-`(environment(), "gpubayes_traced")
}

is_traced <- function(x) {
  inherits(x, "gpubayes_traced")
}

# Arithmetic on data passes through here, and is.object() spares it a call.
any_traced <- function(values) {
  for (value in values) {
    if (is.object(value) && is_traced(value)) {
      return(TRUE)
    }
  }
  FALSE
}

add_node <- function(name, inputs = integer(), data = NULL) {
  node <- .Call(C_graph_add, tracer$graph, name, inputs, data)
  tracer$record$add(node, name, inputs, data)
  if (!is.null(tracer$loop)) mark_in_loop(node, inputs)
  node
}

shape_of <- function(x) {
  if (is_traced(x)) {
    return(x$shape)
  }
  all <- attributes(x)
  if (!is.null(all)) all[names(all) %in% c("names", "dim", "dimnames", "Size")]
}

with_shape <- function(x, shape) {
  if (!is_traced(x)) {
    return(`attributes<-`(x, shape))
  }
  if (!is.null(x$values)) {
    return(new_stepped(x$values, shape))
  }
  new_traced(x$node, x$size, shape, `attributes<-`(x$slots, if (!is.null(x$slots)) shape), x$origin)
}

# Beyond these arguments R's result, or 1 minus it, has lost digits that the graph keeps.
tail_starts <- c(exp = 700, logistic = 15, normal = 5, complement = 15, cancelled = 0)

# A difference of probabilities that cancels in R counts as this many arguments in the tails, which
# is more than any model has. So one count says whether there are either.
cancelled_weight <- 2^50

note_tail <- function(name, argument) {
  tracer$tails[[paste(name, node_of(argument))]] <- TRUE
}

with_origin <- function(x, name, argument) {
  if (is_data(x)) {
    return(x)
  }
  note_tail(name, argument)
  new_traced(x$node, x$size, x$shape, x$slots, list(name = name, argument = argument))
}

# Returns the number of arguments of exponentials and probabilities that are in their far tails.
count_in_tails <- function() {
  Reduce(`+`, tracer$loop_tails, count_tails(names(tracer$tails)))
}

tail_nodes <- function(keys) {
  as.integer(sub(".* ", "", keys))
}

count_tails <- function(keys) {
  keys <- sort(keys, method = "radix")
  nodes <- split(tail_nodes(keys), sub(" .*", "", keys))
  counts <- lapply(names(nodes), function(name) {
    all <- add_node("c", nodes[[name]])
    far <- add_node(">", c(add_node("abs", all), node_of(tail_starts[[name]])))
    count <- new_traced(add_node("sum", add_node("&", c(add_node("is.finite", all), far))), 1L)
    if (name == "cancelled") cancelled_weight * count else count
  })
  Reduce(`+`, counts, 0)
}

# Returns the argument if `x` is the result of the function `name`, and otherwise NULL.
argument_of <- function(x, name) {
  if (is_traced(x) && identical(x$origin$name, name)) with_shape(x$origin$argument, x$shape)
}

slots_of <- function(x) {
  slots <- if (is_traced(x)) .subset2(x, "slots")
  if (!is.null(slots)) {
    return(slots)
  }
  number <- function() if (!is.null(tracer$loop) && is_data(x)) data_number(x) else node_of(x)
  slots <- if (length(x) > 0) number() * slots_per_node + seq_along(x) else double()
  attributes(slots) <- shape_of(x)
  if (is_traced(x)) x$slots <- slots
  slots
}

traced_view <- function(slots) {
  if (length(slots) == 0) {
    return(slots)
  }
  data <- if (!is.na(slots[[1]]) && slots[[1]] < 0 && isTRUE(all(slots < 0))) data_view(slots)
  data %||% new_traced(NULL, length(slots), shape_of(slots), slots)
}

# Applies a function such as c() to several vectors, any of which may be traced.
rearrange <- function(fun, values) {
  traced_view(do.call(fun, lapply(values, slots_of)))
}

node_of <- function(x) {
  if (!is_traced(x)) {
    if (!is.numeric(x) && !is.logical(x)) {
      fail("A parameter can be combined only with numbers, not with ", describe(x), ".")
    }
    return(add_node("data", data = as.double(x)))
  }
  if (is.null(x$node)) {
    x$node <- if (is.null(x$values)) gather_slots(as.vector(x$slots)) else stepped_node(x)
  }
  x$node
}

gather_slots <- function(slots) {
  if (anyNA(slots)) {
    fail("It uses an element that was never set.")
  }
  nodes <- as.integer(slots %/% slots_per_node)
  positions <- as.integer(slots - nodes * slots_per_node)
  for (number in unique(nodes[nodes < 0])) nodes[nodes == number] <- node_of(viewed_data(number))
  if (all(nodes == nodes[1])) {
    return(add_node("[", nodes[1], positions))
  }
  places <- unname(split(seq_along(nodes), match(nodes, unique(nodes))))
  pieces <- vapply(places, function(at) add_node("[", nodes[at[1]], positions[at]), 1L)
  add_node("[", add_node("c", pieces), order(unlist(places)))
}

# Recycles as R does, but lengths that would give a warning there are an error.
recycle <- function(x, size) {
  own <- length(x)
  if (own == 1 || own == size) {
    return(x)
  }
  if (size %% own != 0) {
    fail("It combines vectors of lengths ", big_number(own), " and ", big_number(size), ".")
  }
  x[rep_len(seq_len(own), size)]
}

# Adds one of the graph's elementwise operations.
elementwise_op <- function(name, ...) {
  operands <- list(...)
  nodes <- sizes <- integer(length(operands))
  for (i in seq_along(operands)) sizes[i] <- length(operands[[i]])
  if (min(sizes) == 0) {
    return(double())
  }
  size <- max(sizes)
  shape <- NULL
  for (i in seq_along(operands)) {
    if (is.null(shape$dim) && sizes[i] == size) shape <- shape_of(operands[[i]]) %||% shape
    operands[[i]] <- recycle(operands[[i]], size)
  }
  data <- if (!is.null(tracer$loop)) stepped_op(name, operands, size, shape)
  if (!is.null(data)) {
    return(data)
  }
  for (i in seq_along(operands)) nodes[i] <- node_of(operands[[i]])
  new_traced(add_node(name, nodes), size, shape)
}
