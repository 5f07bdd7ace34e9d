# This file has sums and matrix products of traced values.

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

each_column <- function(x) {
  lapply(seq_len(ncol(x)), function(j) as.double(x[, j]))
}

# The loop is over the shorter side.
row_sums <- function(x) {
  if (ncol(x) <= nrow(x)) {
    return(Reduce(`+`, each_column(x)))
  }
  rearrange(c, lapply(each_column(t(x)), traced_sum))
}

# As in R, a vector is a row or a column, whichever fits.
matrix_product <- function(x, y) {
  if (length(dim(x)) < 2) {
    as_row <- length(x) == NROW(y)
    x <- with_shape(x, list(dim = if (as_row) c(1L, length(x)) else c(length(x), 1L)))
  }
  if (length(dim(y)) < 2) {
    y <- with_shape(y, list(dim = c(ncol(x), length(y) %/% max(ncol(x), 1L))))
  }
  if (!is_traced(y)) {
    return(t(matrix_product(t(y), t(x))))
  }
  columns <- lapply(each_column(y), function(column) {
    if (is_traced(x) || nrow(x) == 1) {
      return(row_sums(x * rep(column, each = nrow(x))))
    }
    storage.mode(x) <- "double"
    new_traced(add_node("%*%", node_of(column), x), nrow(x))
  })
  whole <- if (length(columns) == 1) columns[[1]] else rearrange(c, columns)
  with_shape(whole, list(dim = c(nrow(x), ncol(y))))
}
