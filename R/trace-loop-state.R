# This file takes a loop's state apart, and puts it together after the loop.
#
# A state is a value, or a list of states. Each of its leaves is a part of one `kind`:
#   carried   It depends on the parameters, so it is a carry of the loop. If it has an `origin`, the
#             argument is carried in its place.
#   data      It depends on data alone, as a counter does. `values` is a guess at it before each
#             step and after the last, which is right once the body gives it back.
#   fixed     It is anything else, or data too long to copy for each step. It must not change.

leaves_of <- function(state) {
  if (is.list(state)) do.call(c, c(list(list()), lapply(unname(state), leaves_of))) else list(state)
}

like_list <- function(items, x) {
  `attributes<-`(items, attributes(x))
}

# Returns a state like `template` with those `leaves`. `join` makes each of its lists.
with_leaves <- function(template, leaves, join = like_list) {
  used <- 0
  fill <- function(x) {
    if (is.list(x)) {
      return(join(lapply(unclass(x), fill), x))
    }
    used <<- used + 1
    leaves[[used]]
  }
  fill(template)
}

holds_traced <- function(state) {
  if (is.list(state)) any(vapply(state, holds_traced, NA)) else is_traced(state)
}

# Unless the test `is_strict`, extents of 1 may come and go. So may names, if they do not move.
has_same_form <- function(a, b, is_strict) {
  form <- function(state) {
    with_leaves(state, lapply(leaves_of(state), function(x) {
      extents <- as.integer(dim(x) %||% length(x))
      if (is_strict) list(extents, names(x), shape_of(x)$dimnames) else extents[extents != 1]
    }))
  }
  moves_names <- function(x, y) {
    any(match(names(x), names(y)) != match(names(x), names(x)), na.rm = TRUE)
  }
  identical(form(a), form(b)) && !any(unlist(Map(moves_names, leaves_of(a), leaves_of(b))))
}

origin_function <- function(name) {
  if (name == "exp") exp else links[[name]]$value
}

is_plain_vector <- function(x) {
  is.atomic(x) && !is.object(x) && length(x) > 0
}

plan_part <- function(leaf, steps) {
  if (is_traced(leaf)) {
    origin <- intersect(leaf$origin$name, c("exp", names(links)))
    return(list(kind = "carried", start = leaf, origin = if (length(origin) > 0) origin))
  }
  if (!is_plain_vector(leaf) || length(leaf) * steps > max_widened_values) {
    return(list(kind = "fixed", start = leaf))
  }
  list(kind = "data", start = leaf, values = matrix(leaf, length(leaf), steps + 1), guesses = 1)
}

is_carried <- function(part) {
  part$kind == "carried"
}

# Returns what the loop carries when the part has that `value`, and the reverse.
carried <- function(part, value) {
  if (is.null(part$origin)) value else argument_of(value, part$origin)
}

uncarried <- function(part, carry) {
  if (is.null(part$origin)) carry else origin_function(part$origin)(carry)
}

part_in_body <- function(part, carry) {
  switch(part$kind,
    carried = uncarried(part, carry),
    data = new_stepped(part$values[, -ncol(part$values)], shape_of(part$start)),
    fixed = part$start
  )
}

# Returns the part's plan for the next round, given the `passes`, in which it is leaf `k`.
revise_part <- function(part, passes, k) {
  results <- lapply(passes, function(pass) pass$leaves[[k]])
  switch(part$kind,
    carried = revise_carried(part, results),
    data = revise_data(part, results, passes),
    fixed = revise_fixed(part, results)
  )
}

as_carried <- function(part) {
  list(kind = "carried", start = part$start)
}

revise_carried <- function(part, results) {
  if (any(vapply(results, function(x) is.null(carried(part, x)), NA))) as_carried(part) else part
}

revise_fixed <- function(part, results) {
  if (all(vapply(results, identical, NA, part$start))) {
    return(part)
  }
  if (!is_plain_vector(part$start)) {
    fail("Its state holds ", describe(part$start), " that changes. Keep only numbers in it.")
  }
  as_carried(part)
}

# One matrix holds all the steps' values, so they must have one mode. A missing value suits any.
has_one_mode <- function(values) {
  modes <- lapply(values, function(x) {
    own <- if (is_traced(x)) x$values else x
    if (is.factor(x) || !is.null(shape_of(x)$levels)) "factor" else if (!all(is.na(own))) mode(own)
  })
  modes <- unique(unlist(modes))
  length(modes) <= 1 && !"factor" %in% modes
}

revise_data <- function(part, results, passes) {
  if (!all(vapply(results, is_data, NA)) || !has_one_mode(c(list(part$start), results))) {
    return(as_carried(part))
  }
  values <- part$values
  for (i in seq_along(passes)) {
    steps <- which(passes[[i]]$active)
    values[, steps + 1] <- values_by_step(results[[i]])[, steps]
  }
  if (identical(values, part$values)) part else guess_again(part, values)
}

# A counter takes three guesses, and data from k steps back take k + 1. A part that is still
# unsettled after this many is carried.
max_guesses <- 4

# `values` are what the body made of the last guess. Increments that did not change with the guess
# are added up.
guess_again <- function(part, values) {
  if (part$guesses == max_guesses) {
    return(as_carried(part))
  }
  if (is.numeric(values)) {
    increments <- values - cbind(0L, part$values[, -ncol(values), drop = FALSE])
    if (identical(increments, part$increments)) values <- t(apply(increments, 1, cumsum))
    part$increments <- increments
  }
  part$values <- values
  part$guesses <- part$guesses + 1
  part
}

last_of_part <- function(part) {
  shape <- shape_of(part$start)
  switch(part$kind,
    carried = {
      node <- add_node("last", part$end, part$number)
      uncarried(part, new_traced(node, length(part$start), shape))
    },
    data = `attributes<-`(part$values[, ncol(part$values)], shape),
    fixed = part$start
  )
}

# Returns a carried part's values after each of the `steps`, as one vector.
carried_history <- function(part, steps) {
  size <- length(part$start)
  all <- new_traced(add_node("history", part$end, part$number), as.integer(size * (steps + 1)))
  uncarried(part, all[-seq_len(size)])
}

# Returns a list of the states after each of the `steps`.
loop_history <- function(state, parts, steps) {
  columns <- lapply(parts, function(part) {
    size <- length(part$start)
    shape <- shape_of(part$start)
    switch(part$kind,
      carried = split_traced(carried_history(part, steps), size, shape),
      data = split_columns(part$values[, -1, drop = FALSE], shape),
      fixed = rep(list(part$start), steps)
    )
  })
  with_leaves(state, columns, function(fields, x) {
    states <- if (length(fields) > 0) .mapply(list, fields, NULL) else rep(list(x), steps)
    is_bare <- all(names(attributes(x)) == "names")
    if (is_bare) states else lapply(states, `attributes<-`, attributes(x))
  })
}

# Cuts `x` into views of one size and shape. Unlike new_traced(), this keeps no promises and no
# empty fields, which halves the time that a long list of them costs the garbage collector.
split_traced <- function(x, own_size, own_shape) {
  lapply(split_columns(matrix(slots_of(x), own_size), own_shape), function(slots) {
    slots <- slots
    # nolint start: object_usage_linter.
    size <- own_size
    if (!is.null(own_shape)) shape <- own_shape
    # nolint end
    `class<-`(environment(), "gpubayes_traced")
  })
}
