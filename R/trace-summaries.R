# This file has summaries of traced values: of all elements, by row or column, and by group.

#' @export
Summary.gpubayes_traced <- function(..., na.rm = FALSE) {
  summarise_traced(.Generic, list(...), na.rm)
}

#' @export
mean.gpubayes_traced <- function(x, ..., na.rm = FALSE) {
  check_dots_empty(...)
  sum(x, na.rm = na.rm) / if (na.rm) sum(!is.na(x)) else length(x)
}

summarise_traced <- function(name, values, na_rm) {
  if (name == "sum") {
    return(Reduce(`+`, lapply(values, traced_sum, na_rm)))
  }
  combine <- switch(name,
    prod = `*`,
    max = traced_pmax,
    min = traced_pmin,
    any = `|`,
    all = `&`,
    fail("`", name, "()` is not in the language.")
  )
  refuse_na_rm(na_rm)
  x <- as.double(do.call(traced_c, unname(values)))
  while (length(x) > 1) {
    half <- seq_len(length(x) %/% 2)
    x <- traced_c(combine(x[half], x[half + length(half)]), x[-seq_len(2 * length(half))])
  }
  x
}

refuse_na_rm <- function(na_rm) {
  if (na_rm) {
    fail("The language has `na.rm` only in sum() and mean().")
  }
}

traced_sum <- function(x, na_rm = FALSE) {
  if (!is_traced(x)) {
    return(sum(x, na.rm = na_rm))
  }
  if (na_rm) x <- elementwise_op("ifelse", is.na(x), 0, x)
  new_traced(add_node("sum", node_of(x)), 1L)
}

# The "level" node is the maximum, or 0 if that is not finite. Subtracting it keeps the exponentials
# in range.
traced_log_sum_exp <- function(x) {
  shift <- new_traced(add_node("level", node_of(x)), 1L)
  shift + log(traced_sum(exp(x - shift)))
}

# Up to this many terms are combined one by one, which the scheduler fuses into one loop.
few_terms <- 8

# Returns the sums of `x` by `group`, which has positions from 1 to `count`.
sum_by <- function(x, group, count) {
  if (count == 1) {
    return(traced_sum(x))
  }
  new_traced(add_node("scatter", node_of(x), as.integer(c(count, group))), as.integer(count))
}

each_column <- function(x) {
  lapply(seq_len(ncol(x)), function(j) as.double(x[, j]))
}

# Returns the sums of a matrix's rows if `margin` is 1, or of its columns if it is 2.
margin_sums <- function(x, margin) {
  if (!is_traced(x)) {
    return(unname(if (margin == 1) rowSums(x) else colSums(x)))
  }
  if (dim(x)[-margin] <= few_terms) {
    return(Reduce(`+`, each_column(if (margin == 1) x else t(x))))
  }
  sum_by(x, if (margin == 1) .row(dim(x)) else .col(dim(x)), dim(x)[margin])
}

# Combines the elements of each row. Many columns are halved in each step.
fold_rows <- function(x, combine) {
  while (ncol(x) > few_terms) {
    half <- seq_len(ncol(x) %/% 2)
    pairs <- combine(x[, half, drop = FALSE], x[, half + length(half), drop = FALSE])
    x <- rearrange(cbind, list(pairs, x[, -seq_len(2 * length(half)), drop = FALSE]))
  }
  Reduce(combine, each_column(x))
}

# The shift only keeps the exponentials in range, and floor() leaves it out of the gradient.
row_log_sum_exp <- function(x) {
  shift <- floor(fold_rows(x, traced_pmax))
  shift <- elementwise_op("ifelse", is.finite(shift), shift, 0)
  if (ncol(x) > few_terms) {
    return(shift + log(margin_sums(exp(x - shift), 1)))
  }
  shift + log(Reduce(`+`, lapply(each_column(x), function(column) exp(column - shift))))
}

row_variances <- function(x) {
  margin_sums((x - margin_sums(x, 1) / ncol(x))^2, 1) / (ncol(x) - 1)
}

# These summaries are taken of all rows at once, and not row by row.
row_summaries <- list(
  sum = function(x) margin_sums(x, 1),
  mean = function(x) margin_sums(x, 1) / ncol(x),
  prod = function(x) fold_rows(x, `*`),
  max = function(x) fold_rows(x, traced_pmax),
  min = function(x) -fold_rows(-x, traced_pmax),
  var = row_variances,
  sd = function(x) sqrt(row_variances(x)),
  log_sum_exp = row_log_sum_exp
)

# Returns the name of the row summary that `fun` is or overrides, or NULL.
summary_name <- function(fun) {
  plain <- attr(fun, "plain") %||% fun
  Find(function(name) identical(plain_functions_named(name)[[1]], plain), names(row_summaries))
}

# Gives one value for each cell of the array's `margins` the shape and names that apply() does.
shaped_as_margins <- function(value, x, margins) {
  labels <- dimnames(x)[margins]
  with_shape(value, shape_of(
    if (length(margins) > 1) {
      array(0, dim(x)[margins], labels)
    } else {
      stats::setNames(double(length(value)), labels[[1]])
    }
  ))
}

apply_summary <- function(x, margins, name) {
  margins <- seq_along(dim(x))[margins]
  rows <- aperm(slots_of(x), c(margins, seq_along(dim(x))[-margins]))
  rows <- traced_view(matrix(rows, prod(dim(x)[margins])))
  shaped_as_margins(row_summaries[[name]](rows), x, margins)
}

# Returns rowSums() or one of its three relatives.
array_summary <- function(margin, averaged) {
  function(x, na.rm = FALSE, dims = 1) {
    if (dims < 1 || dims >= length(dim(x))) {
      fail("`x` must be an array with more than `dims` dimensions.")
    }
    rows <- prod(dim(x)[seq_len(dims)])
    flat <- as_dim(x, c(rows, length(x) / rows))
    counts <- dim(flat)[-margin]
    if (na.rm) {
      counts <- margin_sums(!is.na(flat), margin)
      flat <- elementwise_op("ifelse", is.na(flat), 0, flat)
    }
    sums <- margin_sums(flat, margin)
    kept <- seq_along(dim(x))[if (margin == 1) seq_len(dims) else -seq_len(dims)]
    shaped_as_margins(if (averaged) sums / counts else sums, x, kept)
  }
}

traced_rowsum <- function(x, group, reorder = TRUE, na.rm = FALSE) {
  refuse_na_rm(na.rm)
  x <- as_matrix(x)
  sums <- rowsum(stand_in(x), check_groups(group), reorder)
  levels <- if (reorder) sort(unique(group), na.last = TRUE, method = "quick") else unique(group)
  cells <- match(group, levels) + nrow(sums) * (.col(dim(x)) - 1L)
  with_shape(sum_by(x, cells, length(sums)), shape_of(sums))
}

check_groups <- function(groups) {
  if (is_traced(groups) || (is.list(groups) && any_traced(groups))) {
    fail("Groups cannot depend on a parameter.")
  }
  groups
}

# Returns `fun` of the elements of `x` at each of the `positions`, as one vector.
summarise_groups <- function(x, positions, fun, ...) {
  name <- if (...length() == 0) summary_name(fun)
  if (!isTRUE(name %in% c("sum", "mean"))) {
    return(rearrange(c, lapply(unname(positions), function(at) fun(x[at], ...))))
  }
  sizes <- lengths(positions, use.names = FALSE)
  group <- rep(seq_along(sizes), sizes)
  at <- unlist(positions, use.names = FALSE)
  sums <- sum_by(x[sort(at)], group[order(at)], length(sizes))
  if (name == "sum") sums else sums / sizes
}

# nolint start: object_name_linter.
traced_tapply <- function(X, INDEX, FUN, ..., default = NA) {
  cells <- tapply(seq_along(X), check_groups(INDEX), identity, simplify = FALSE)
  filled <- lengths(cells) > 0
  values <- summarise_groups(X, cells[filled], FUN, ...)
  if (length(values) != sum(filled)) {
    fail("In the language its function must return one number. Use lapply() on split() positions.")
  }
  slots <- array(slots_of(default), dim(cells), dimnames(cells))
  traced_view(replace(slots, filled, slots_of(values)))
}

traced_ave <- function(x, ..., FUN) {
  group <- if (...length() > 0) interaction(check_groups(list(...)), drop = TRUE) else 1
  positions <- split(seq_along(x), group)
  values <- summarise_groups(x, positions, FUN)
  is_summary <- length(values) == length(positions)
  if (!is_summary && length(values) != length(x)) {
    fail("Its function must return one number, or one for each element.")
  }
  x[unlist(positions)] <- if (is_summary) rep(values, lengths(positions)) else values
  x
}
# nolint end
