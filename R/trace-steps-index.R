# This file indexes by data that differ by step. `positions` have a column for each step.

# Returns the indices among a call's `...`, with TRUE for one that is left empty.
index_list <- function(...) {
  written <- as.list(substitute(list(...)))[-1]
  indices <- lapply(written, function(code) TRUE)
  for (k in which(!vapply(written, is_empty_argument, NA))) indices[k] <- list(...elt(k))
  indices
}

# Returns the `positions` that the `indices` select from `x`, and the result's `shape`.
locate_steps <- function(x, indices, drop = TRUE) {
  shape <- shape_of(x)
  numbered <- `attributes<-`(seq_len(length(x)), shape[!names(shape) %in% c("levels", "class")])
  select <- function(...) numbered[..., drop = drop]
  is_flat <- length(indices) == 1
  extents <- if (is_flat) length(x) else dim(x)
  stepped <- which(vapply(indices, is_stepped, NA))
  if (!all(mapply(is_position, indices[stepped], extents[stepped]))) {
    found <- each_step(select, indices)
    return(list(positions = values_by_step(found), shape = shape_of(found)))
  }
  labels <- if (is_flat) list(names(numbered)) else dimnames(numbered)
  positions <- values_by_step(1)
  for (k in seq_along(indices)) {
    along <- if (k %in% stepped) {
      trunc(active_values(indices[[k]]))
    } else {
      values_by_step(stats::setNames(seq_len(extents[k]), labels[[k]])[indices[[k]]])
    }
    check_width(as.double(nrow(positions)) * nrow(along))
    offsets <- (along - 1) * prod(extents[seq_len(k - 1)])
    positions <- positions[rep(seq_len(nrow(positions)), nrow(along)), , drop = FALSE] +
      offsets[rep(seq_len(nrow(along)), each = nrow(positions)), , drop = FALSE]
  }
  # Names that would differ by step are left out.
  indices[stepped] <- lapply(indices[stepped], function(index) index$values[, tracer$loop$target])
  shape <- shape_of(do.call(select, indices))
  if (length(unlist(labels[stepped])) > 0 && !is.null(shape$names %||% shape$dimnames)) {
    if (is_flat) names(numbered) <- NULL else dimnames(numbered)[stepped] <- list(NULL)
    shape <- shape_of(do.call(select, indices))
  }
  list(positions = positions, shape = shape)
}

is_position <- function(index, extent) {
  values <- active_values(index)
  length(dim(index)) < 2 && is.numeric(values) && isTRUE(min(values) >= 1 && max(values) <= extent)
}

# Choosing among elements of the loop's state costs an operation for each candidate at each step.
max_candidates <- 128

# Returns a traced test of which of the `candidates` is at each step's position.
is_chosen <- function(positions, candidates) {
  if (length(candidates) > max_candidates) {
    fail(
      "It chooses by step among more than ", max_candidates, " elements of the state. ",
      "Carry only the latest values, and collect them with `accumulate = TRUE`."
    )
  }
  new_traced(node_of(new_stepped(positions)), 1L) == candidates
}

gather_steps <- function(x, positions, shape) {
  if (!is_traced(x)) {
    if (is.object(x) && !inherits(x, c("factor", "ts", "table", "AsIs"))) {
      fail("It takes each step's value from ", describe(x), ". Make that plain numbers beforehand.")
    }
    if (is.factor(x)) shape <- c(shape, list(levels = levels(x), class = oldClass(x)))
    return(new_stepped(.subset(x, c(positions)), shape))
  }
  if (anyNA(positions)) {
    fail("An index is missing, or is not a position from 1 to ", big_number(x$size), ".")
  }
  size <- nrow(positions)
  if (size == 0 || is_stepped(x)) {
    values <- if (size > 0) x$values[cbind(c(positions), c(col(positions)))] else double()
    return(new_stepped(values, c(shape, x$shape[intersect(names(x$shape), c("levels", "class"))])))
  }
  if (!is_in_loop(node_of(x))) {
    gathered <- add_node("[", node_of(x), as.integer(positions))
    return(new_traced(add_step_node(gathered, size), size, shape))
  }
  elements <- lapply(seq_len(size), function(i) {
    candidates <- sort(unique(positions[i, ]))
    sum(elementwise_op("ifelse", is_chosen(positions[i, ], candidates), x[candidates], 0))
  })
  with_shape(rearrange(c, elements), shape)
}

# This is `[` with at least one stepped index.
subset_steps <- function(x, indices) {
  if (inherits(x, "data.table")) {
    fail("A data.table is indexed by step only through its columns, as in `d$y[t]`.")
  }
  drop <- indices$drop %||% !inherits(x, "tbl_df")
  indices$drop <- NULL
  if (is.data.frame(x) && length(indices) == 2 && !is_stepped(indices[[2]])) {
    columns <- lapply(x[indices[[2]]], function(column) {
      subset_steps(column, c(indices[1], if (is.matrix(column)) list(TRUE, drop = FALSE)))
    })
    if (drop && length(columns) == 1) {
      return(columns[[1]])
    }
    return(structure(columns, class = "data.frame", row.names = seq_len(NROW(columns[[1]]))))
  }
  if (!is.atomic(x) && !is_traced(x)) {
    return(do.call(`[`, c(list(x), lapply(indices, branch_value), if (!drop) list(drop = FALSE))))
  }
  located <- locate_steps(x, indices, drop)
  gather_steps(x, located$positions, located$shape)
}

# This is `[[` with at least one stepped index.
extract_steps <- function(x, indices) {
  if (is.data.frame(x) && length(indices) == 2) {
    return(extract_steps(x[[branch_value(indices[[2]])]], indices[1]))
  }
  if (!is.list(x) && !is.atomic(x) && !is_traced(x)) {
    return(do.call(`[[`, c(list(x), lapply(indices, branch_value))))
  }
  positions <- locate_steps(if (is.data.frame(x)) as.list(x) else x, indices)$positions
  if (nrow(positions) != 1 || anyNA(positions)) {
    fail("At some step it does not select exactly one element.")
  }
  if (is.list(x)) stack_items(x, c(positions)) else gather_steps(x, positions, NULL)
}

# This is `[<-` with at least one stepped index, for numbers.
assign_steps <- function(x, indices, value) {
  positions <- locate_steps(x, indices)$positions
  if (anyNA(positions)) {
    fail("It assigns beyond the end of a vector. Collect values with `accumulate = TRUE`.")
  }
  for (i in seq_len(nrow(positions))) {
    candidates <- sort(unique(positions[i, ]))
    old <- as.double(x[candidates])
    new <- value[[(i - 1) %% length(value) + 1]]
    chosen <- if (is_data(x) && is_data(new) && length(candidates) <= max_candidates) {
      new_stepped(positions[i, ]) == candidates
    } else {
      is_chosen(positions[i, ], candidates)
    }
    x <- `[<-.gpubayes_traced`(x, candidates, value = elementwise_op("ifelse", chosen, new, old))
  }
  x
}

# Returns the value that at each step is the `chosen` one of a list's `items`. Items of different
# forms are different branches.
stack_items <- function(items, chosen) {
  loop <- tracer$loop
  first <- items[[chosen[loop$target]]]
  keep_active <- function() {
    chosen[!loop$active] <<- chosen[loop$target]
    items <<- .subset(items, unique(chosen))
    chosen <<- match(chosen, unique(chosen))
  }
  keep_active()
  if (!is.list(first) && !is_data(first) && !is_traced(first)) {
    follow_branch(chosen)
    return(mask_value(first))
  }
  follow_branch(lengths(items, FALSE)[chosen])
  is_uniform <- !is_traced(first) && length(unique(lapply(items, attributes))) == 1
  if (!is_uniform) follow_branch(has_same(items, first, item_form)[chosen])
  keep_active()
  if (length(first) == 0) {
    return(first)
  }
  if (is.list(first)) {
    fields <- lapply(seq_along(first), function(k) stack_items(lapply(items, .subset2, k), chosen))
    return(like_list(fields, first))
  }
  check_width(length(first))
  shape <- shape_of(first)
  if (!is_uniform && !all(has_same(items, first, shape_of))) shape$names <- shape$dimnames <- NULL
  joined <- if (!is_uniform && any_traced(items)) {
    rearrange(c, unname(items))
  } else if (is.object(first)) {
    do.call(c, unname(items))
  } else {
    unlist(items, FALSE, FALSE)
  }
  positions <- outer(seq_len(length(first)), (chosen - 1) * length(first), `+`)
  gather_steps(joined, positions, if (length(shape) > 0) shape)
}

item_form <- function(x) {
  if (is.list(x)) list(names(x), oldClass(x)) else as.integer(dim(x))
}

has_same <- function(items, first, property) {
  found <- lapply(items, property)
  is_constant <- length(unique(found)) == 1
  if (is_constant) rep(TRUE, length(items)) else vapply(found, identical, NA, property(first))
}
