# Joins the ranks' columns and tables into those that the whole data would have.

# Joins the ranks' `values` of one column. Numbers on one rank may be text on another.
stack_values <- function(values, name) {
  like <- lapply(values, function(x) attributes(unname(take_rows(x, 0))))
  is_declared <- is.factor(values[[1]]) && length(unique(like)) == 1
  is_text <- vapply(values, function(x) is.factor(x) || is.character(x) && !is.object(x), NA)
  if (!is_declared && any(is_text) && !any(vapply(values[!is_text], is.object, NA))) {
    return(stack_text(values, name))
  }
  kind <- function(x) if (is_labelled(x)) attributes(take_rows(x, 0)) else oldClass(x)
  other <- Position(function(x) !identical(kind(x), kind(values[[1]])), values)
  if (!is.na(other)) {
    fail(
      "Column `", name, "` differs in its class or value labels: it is ", class(values[[1]])[1],
      " on rank 0 and ", class(values[[other]])[1], " on rank ", other - 1,
      ".\nRead all the parts in the same way."
    )
  }
  if (is_declared || is_labelled(values[[1]]) || inherits(values[[1]], "integer64")) {
    return(`attributes<-`(unlist(lapply(values, unclass), use.names = FALSE), like[[1]]))
  }
  do.call(if (is.matrix(values[[1]])) rbind else c, values)
}

stack_text <- function(values, name) {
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
  if (has_contrasts || is_ordered && is.null(levels)) {
    fail(
      "The factor `", name, "` differs in its levels or contrasts between the ranks.\n",
      "Give it the same `levels` in all the parts."
    )
  }
  levels <- levels %||% all
  structure(match(labels, levels), levels = levels, class = c(if (is_ordered) "ordered", "factor"))
}

# Returns `all` the levels in an order that agrees with each of the parts' `orders`, or NULL. That is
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
