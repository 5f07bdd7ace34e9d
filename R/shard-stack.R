# Joins the ranks' columns and tables into those that the whole data would have.

# An id means the same whatever the order of its levels, so the parts need not agree on one.
as_plain_key <- function(x) {
  if (is.factor(x)) as_factor(as.integer(x), levels(x)) else x
}

# Refuses the `columns` of a model if a part was scaled by itself, or the parts do not settle the
# order of a factor's levels.
check_shared_columns <- function(columns) {
  for (name in if (is_sharded()) names(columns)) {
    x <- columns[[name]]
    agreed(
      lapply(c("scaled:center", "scaled:scale"), attr, x = x), paste0("how `", name, "` is scaled"),
      "Scale it before the data are split."
    )
    if (on_any_rank(is.factor(x))) {
      stack_values(from_ranks(if (is.factor(x)) x[0] else unique(x)), name, needs_order = TRUE)
    }
  }
}

# `call` gives a factor whose order is part of the model, so that order must not come from sorting
# the parts' labels.
refuse_guessed_order <- function(call, data) {
  if (is_call_to(call, c("factor", "ordered")) && !is.null(match.call(factor, call)$levels)) {
    return(invisible())
  }
  for (name in intersect(all.vars(call), names(data))) {
    orders <- from_ranks(levels(data[[name]]))
    all <- unique(unlist(orders))
    if (all(lengths(orders) < length(all)) && anyNA(suppressWarnings(as.numeric(all)))) {
      fail(
        "No part has all the levels of `", name, "`, so their order is not known.\n",
        "Give it the same `levels` in all the parts."
      )
    }
  }
}

# Joins the ranks' `values` of one column.
stack_values <- function(values, name, needs_order = FALSE) {
  values <- without_odd_integer64(values)
  like <- lapply(values, function(x) attributes(unname(take_rows(x, 0))))
  is_declared <- is.factor(values[[1]]) && length(unique(like)) == 1
  is_text <- vapply(values, function(x) is.factor(x) || is.character(x) && !is.object(x), NA)
  is_blank <- vapply(values, function(x) is.logical(x) && all(is.na(x)), NA)
  if (!is_declared && any(is_text) && all(is_text | is_blank)) {
    return(stack_text(values, name, needs_order))
  }
  check_parts_alike(values, name)
  if (is_declared || is_labelled(values[[1]]) || inherits(values[[1]], "integer64")) {
    return(`attributes<-`(unlist(lapply(values, unclass), use.names = FALSE), like[[1]]))
  }
  do.call(if (is.matrix(values[[1]])) rbind else c, values)
}

# fread() makes 64-bit integers only in the parts that need them. Those may have to become text.
without_odd_integer64 <- function(values) {
  is_long <- vapply(values, inherits, NA, "integer64")
  if (all(is_long) || !any(is_long)) {
    return(values)
  }
  values[is_long] <- lapply(values[is_long], integer64_ids)
  if (all(vapply(values[is_long], is.numeric, NA))) values else lapply(values, key_labels)
}

# A reader that took "01" for a number, or "F" for FALSE, has lost what the other parts would match.
check_parts_alike <- function(values, name) {
  kinds <- lapply(values, function(x) {
    if (is_labelled(x)) {
      attributes(take_rows(x, 0))
    } else {
      list(is.character(x), oldClass(x), attr(x, "units"), setdiff(attr(x, "tzone")[1], ""))
    }
  })
  other <- Position(function(kind) !identical(kind, kinds[[1]]), kinds)
  if (!is.na(other)) {
    show <- function(x) paste(c(class(x)[1], attr(x, "units"), attr(x, "tzone")[1]), collapse = " ")
    fail(
      "Column `", name, "` differs in its class, units or value labels: it is ", show(values[[1]]),
      " on rank 0 and ", show(values[[other]]), " on rank ", other - 1,
      ".\nRead all the parts in the same way, as with `colClasses`."
    )
  }
}

stack_text <- function(values, name, needs_order) {
  labels <- unlist(lapply(values, key_labels))
  factors <- Filter(is.factor, values)
  if (length(factors) == 0) {
    return(labels)
  }
  orders <- lapply(factors, levels)
  is_ordered <- any(vapply(factors, is.ordered, NA))
  all <- union(unlist(orders), labels[!is.na(labels)])
  levels <- joint_levels(all, orders)
  has_contrasts <- any(lengths(lapply(factors, attr, "contrasts")) > 0)
  if (has_contrasts || (is_ordered || needs_order) && is.null(levels)) {
    fail(
      "The factor `", name, "` differs in its levels or contrasts between the ranks.\n",
      "Give it the same `levels` in all the parts."
    )
  }
  levels <- levels %||% all
  structure(match(labels, levels), levels = levels, class = c(if (is_ordered) "ordered", "factor"))
}

# Returns `all` the levels in an order that agrees with each of the parts' `orders`, or NULL. It is
# one part's own, or else the one that factor() would give.
joint_levels <- function(all, orders) {
  numbers <- suppressWarnings(as.numeric(all))
  candidates <- c(
    orders[lengths(orders) == length(all)], if (!anyNA(numbers)) list(all[order(numbers)]),
    list(all[order_labels(all)])
  )
  agrees <- function(levels) {
    !any(vapply(orders, function(order) is.unsorted(match(order, levels)), NA))
  }
  Find(agrees, candidates)
}

stack_tables <- function(tables) {
  names <- stats::setNames(nm = names(tables[[1]]))
  columns <- lapply(names, function(name) stack_values(lapply(tables, `[[`, name), name))
  as_table(columns, sum(vapply(tables, nrow, 1L)))
}
