# A loop's body is traced once for all its steps, so data that differ by step are traced values too.
#
# Such a stepped value has `values`, a plain matrix with a column for each step. R does the
# arithmetic on those, so they can still be indices and conditions, and they get a node only when
# they meet a parameter. A branch narrows `tracer$loop$active` to the steps that go the same way as
# the step `tracer$loop$target`. The columns of the other steps then mean nothing.

is_stepped <- function(x) {
  is_traced(x) && !is.null(x$values)
}

is_data <- function(x) {
  if (is_traced(x)) !is.null(x$values) else is.atomic(x) || is.null(x)
}

any_stepped <- function(values) {
  any(vapply(values, is_stepped, NA))
}

# Tests whether all the `values` are data, of which some differ by step.
are_stepped <- function(values) {
  any_stepped(values) && all(vapply(values, is_data, NA))
}

# The result is a plain value if it is the same at every active step.
new_stepped <- function(values, shape = NULL) {
  loop <- tracer$loop
  attributes(values) <- list(dim = c(length(values) / loop$steps, loop$steps))
  first <- values[, loop$target]
  active <- which(loop$active)
  if (
    identical(first, values[, max(active)]) &&
      identical(c(values[, active]), rep(first, length(active)))
  ) {
    return(`attributes<-`(first, shape))
  }
  x <- new_traced(NULL, nrow(values), shape)
  x$values <- values
  x
}

# The target stands in for the steps that are not active, so that they compute nothing invalid.
active_values <- function(x) {
  values <- x$values
  if (!all(tracer$loop$active)) values[, !tracer$loop$active] <- values[, tracer$loop$target]
  values
}

# Returns a matrix of data with a column for each step.
values_by_step <- function(x) {
  if (is_traced(x)) {
    return(x$values)
  }
  check_width(length(x))
  matrix(x, length(x), tracer$loop$steps)
}

# `node` is from outside the loop, and has `size` elements for each step.
add_step_node <- function(node, size) {
  add_node("step", c(tracer$loop$node, node), as.integer(c(0, size, size)))
}

stepped_node <- function(x) {
  if (is.null(tracer$loop) || !is.null(x$shape$levels)) {
    fail("It uses a factor as a number, or a value from inside Reduce() outside it.")
  }
  add_step_node(node_of(active_values(x)), x$size)
}

# Returns for each step the first that has the same column.
column_keys <- function(values) {
  keys <- 0
  for (i in seq_len(nrow(values))) {
    pairs <- keys * ncol(values) + match(values[i, ], values[i, ])
    keys <- match(pairs, pairs)
  }
  keys
}

# Every step computes every branch, so many branches would cost more than unrolling.
max_branches <- 32

refuse_branches <- function() {
  fail(
    "The steps take more than ", max_branches, " different branches, or have as many lengths. ",
    "Use ifelse(), and pad vectors to one length."
  )
}

# Keeps active the steps whose key is the target's.
follow_branch <- function(keys) {
  loop <- tracer$loop
  if (length(unique(keys[loop$active])) > max_branches) refuse_branches()
  loop$active <- loop$active & keys == keys[loop$target]
}

# Returns the plain value of `x` on the target's branch.
branch_value <- function(x) {
  if (!is_stepped(x)) {
    return(x)
  }
  follow_branch(column_keys(x$values))
  `attributes<-`(x$values[, tracer$loop$target], x$shape)
}

# Calls a plain function on each step's `arguments`, once for each distinct set of them.
each_step <- function(fun, arguments) {
  values <- lapply(arguments, function(x) if (is_stepped(x)) active_values(x))
  keys <- column_keys(do.call(rbind, lapply(Filter(length, values), column_keys)))
  distinct <- unique(keys)
  columns <- Map(arguments, values, f = function(x, values) {
    if (is.null(values)) list(x) else split_columns(values[, distinct, drop = FALSE], x$shape)
  })
  check_width(length(do.call(fun, lapply(columns, `[[`, 1))))
  stack_items(.mapply(fun, columns, NULL), match(keys, distinct))
}

split_columns <- function(values, shape) {
  groups <- structure(c(col(values)), levels = character(ncol(values)), class = "factor")
  columns <- unname(split(c(values), groups))
  if (is.null(shape)) columns else lapply(columns, `attributes<-`, shape)
}

# A result that is wider than its stepped operands may have this many values over all the steps.
# The graph computes a larger one, step by step.
max_widened_values <- 2^24

is_too_wide <- function(size, operands) {
  size * tracer$loop$steps > max_widened_values &&
    size > sum(lengths(Filter(is_stepped, operands)))
}

# Indexing by step holds this many copies of its result at most, as positions and as values.
step_copies <- 16

# A loop holds its data for all steps at once, where unrolling holds one step's.
check_width <- function(size) {
  if (8 * size * tracer$loop$steps * step_copies > tracer$memory) {
    fail("Its ", big_number(size), " values for each step would not fit in memory together.")
  }
}

# Returns R's function for one of the graph's elementwise operations, or NULL.
plain_operation <- function(name) {
  switch(name,
    negate = `-`,
    ifelse = ifelse,
    pmax = pmax,
    positive_lgamma = lgamma,
    pnorm = stats::pnorm,
    logistic = function(x, ...) stats::plogis(x),
    if (is.primitive(get0(name, baseenv()))) get(name, baseenv())
  )
}

# This is elementwise_op() in R. It returns NULL if the graph must do the work.
stepped_op <- function(name, operands, size, shape) {
  operation <- plain_operation(name)
  if (is.null(operation) || !are_stepped(operands) || is_too_wide(size, operands)) {
    return(NULL)
  }
  count <- size * tracer$loop$steps
  vectors <- lapply(operands, function(x) {
    if (!is_traced(x)) {
      if (is.object(x) && !is.factor(x)) node_of(x)
      return(rep_len(as.vector(x), count))
    }
    values <- c(x$values[rep_len(seq_len(x$size), size), ])
    if (is.null(x$shape$levels)) values else x$shape$levels[values]
  })
  if (!is.null(shape$levels) && !name %in% c("==", "!=", "is.na")) {
    fail("In a loop, a factor can only be an index or be tested for equality.")
  }
  new_stepped(suppressWarnings(do.call(operation, vectors)), if (is.null(shape$levels)) shape)
}

# Within a loop, data get a negative number in place of a node for their slots. A view of only such
# slots is then data again.
data_number <- function(x) {
  number <- length(tracer$viewed) + 1L
  tracer$viewed[[as.character(number)]] <- x
  -number
}

viewed_data <- function(number) {
  tracer$viewed[[as.character(-number)]]
}

# Returns NULL if the view is too wide to be data.
data_view <- function(slots) {
  numbers <- as.integer(slots %/% slots_per_node)
  places <- unname(split(seq_along(numbers), match(numbers, unique(numbers))))
  sources <- lapply(unique(numbers), viewed_data)
  pieces <- Map(sources, places, f = function(x, at) {
    positions <- c(slots[at]) %% slots_per_node
    if (is_traced(x)) x$values[positions, , drop = FALSE] else as.vector(x)[positions]
  })
  rows <- order(unlist(places))
  if (!any_traced(sources)) {
    return(`attributes<-`(unlist(pieces)[rows], shape_of(slots)))
  }
  if (!is_too_wide(length(slots), sources)) {
    pieces <- lapply(pieces, function(x) if (is.matrix(x)) x else values_by_step(x))
    new_stepped(do.call(rbind, pieces)[rows, ], shape_of(slots))
  }
}
