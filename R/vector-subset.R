# This file selects and replaces the elements of a gpu_vector.

# Returns `count` elements, `step` apart, after skipping `start` of them. It wraps round at the end.
strided_slice <- function(x, start, step, count) {
  .Call(C_vector_stride, x, as.double(start), as.double(step), as.double(count))
}

values_at <- function(x, positions) {
  .Call(C_vector_values, .Call(C_vector_take, x, positions))
}

concatenate <- function(first, second) {
  if (length(first) == 0 || length(second) == 0) {
    return(if (length(first) == 0) second else first)
  }
  count <- as.double(length(first)) + length(second)
  positions <- cumsum(strided_slice(gpu_vector(1, "double"), 0, 0, count))
  # `second` is rotated so that its first element comes just after the last of `first`.
  rotated <- strided_slice(second, -length(first) %% length(second), 1, count)
  apply_each("ifelse", positions <= length(first), first, rotated)
}

#' @export
`[.gpu_vector` <- function(x, i, ..., drop = TRUE) {
  if (has_stray_class(x)) {
    return(unclass(NextMethod()))
  }
  check_one_index(...length())
  if (missing(i)) {
    return(x)
  }
  start <- .Call(C_index_range, i, length(x))
  if (!is.null(start)) {
    return(.Call(C_vector_stride, x, start, 1, length(i)))
  }
  i <- read_index(i)
  if (is.logical(i)) .Call(C_vector_select, x, i) else pick_positions(x, i)
}

check_one_index <- function(extra) {
  if (extra > 0) {
    fail("A gpu_vector has no dimensions, so it takes one index.")
  }
}

read_index <- function(i) {
  if (has_stray_class(i)) i <- unclass(i)
  if (is_resident(i)) {
    return(i)
  }
  if (!typeof(i) %in% c("NULL", "logical", "integer", "double")) {
    fail("A gpu_vector has no names: index it by positions or a mask, not ", describe(i), ".")
  }
  if (is.factor(i)) as.integer(i) else as.vector(i) %||% integer()
}

# As in R, fractions are truncated and an infinite position is a missing one.
pick_positions <- function(x, i) {
  lowest <- min(i, 1, na.rm = TRUE)
  if (lowest == -Inf) lowest <- min(i[is.finite(i)], 1)
  if (lowest > -1) {
    return(.Call(C_vector_take, x, if (lowest < 1) i[is.na(i) | abs(i) >= 1] else i))
  }
  dropped <- -trunc(as.double(i))
  if (!all(is.finite(dropped) & dropped >= 0)) {
    fail("Negative positions cannot be mixed with positive or missing ones.")
  }
  dropped <- sort(unique(dropped[dropped >= 1 & dropped <= length(x)]))
  kept <- length(x) - length(dropped)
  leading <- sum(dropped == seq_along(dropped))
  if (all(dropped == seq_along(dropped) | dropped > leading + kept)) {
    return(strided_slice(x, leading, 1, kept))
  }
  .Call(C_vector_drop, x, dropped)
}

#' @export
`[[.gpu_vector` <- function(x, i, ..., exact = TRUE) {
  if (has_stray_class(x)) {
    return(NextMethod())
  }
  check_one_index(...length())
  i <- as_plain(i)
  if (!is_number(i) || i < 1 || i >= length(x) + 1) {
    fail("`[[` takes one position from 1 to ", big_number(length(x)), ", not ", describe(i), ".")
  }
  as_plain(strided_slice(x, floor(i) - 1, 1, 1))
}

#' @export
`[<-.gpu_vector` <- function(x, i, ..., value) {
  if (has_stray_class(x)) {
    return(unclass(NextMethod()))
  }
  check_one_index(...length())
  replaced <- if (!missing(i)) replace_range(x, i, value)
  if (!is.null(replaced)) {
    return(replaced)
  }
  if (!missing(i) && is_mask_for(i, x) && is_storable(value) && length(value) == 1) {
    return(apply_each("ifelse", i & !is.na(i), value, x))
  }
  values <- as_plain(x)
  if (missing(i)) values[] <- as_plain(value) else values[as_plain(i)] <- as_plain(value)
  store_like(values, x, value)
}

#' @export
`[[<-.gpu_vector` <- function(x, i, ..., value) {
  if (has_stray_class(x)) {
    return(unclass(NextMethod()))
  }
  check_one_index(...length())
  replaced <- if (length(i) == 1) replace_range(x, i, value)
  if (!is.null(replaced)) {
    return(replaced)
  }
  values <- as_plain(x)
  values[[as_plain(i)]] <- as_plain(value)
  store_like(values, x, value)
}

# Returns NULL unless the index picks a run of elements, and the value is one number or fills it.
replace_range <- function(x, i, value) {
  start <- .Call(C_index_range, i, length(x))
  if (!is.null(start) && is_storable(value) && length(value) %in% c(1, length(i))) {
    .Call(C_vector_replace, list(x, value), start, length(i))
  }
}

is_mask_for <- function(i, x) {
  is.logical(i) && is_storable(i) && length(i) == length(x)
}

# Uploads `values` with the precision that arithmetic on the operands would have. Values that have
# become text or gained names stay plain.
store_like <- function(values, ...) {
  if (!is_storable(values) || !is.null(names(values))) {
    return(values)
  }
  gpu_vector(values, result_precision(list(...)) %||% "double")
}

#' @export
rev.gpu_vector <- function(x) {
  if (has_stray_class(x)) {
    return(rev(unclass(x)))
  }
  if (length(x) == 0) x else strided_slice(x, length(x) - 1, -1, length(x))
}

#' @importFrom utils head
#' @export
head.gpu_vector <- function(x, n = 6L, ...) {
  if (has_stray_class(x)) {
    return(head(unclass(x), n, ...))
  }
  strided_slice(x, 0, 1, end_length(x, n))
}

#' @importFrom utils tail
#' @export
tail.gpu_vector <- function(x, n = 6L, ...) {
  if (has_stray_class(x)) {
    return(tail(unclass(x), n, ...))
  }
  count <- end_length(x, n)
  strided_slice(x, length(x) - count, 1, count)
}

end_length <- function(x, n) {
  if (!is.numeric(n) || length(n) != 1 || is.na(n) || n != trunc(n)) {
    fail("`n` must be a whole number, not ", describe(n), ".")
  }
  if (n < 0) max(length(x) + n, 0) else min(n, length(x))
}

#' @method rep_len gpu_vector
#' @export
rep_len.gpu_vector <- function(x, length.out) { # nolint: object_name_linter.
  if (has_stray_class(x)) {
    return(rep_len(unclass(x), length.out))
  }
  if (!is_number(length.out) || length.out < 0 || length.out > 2^52) {
    fail("`length.out` must be a length from 0 to 2^52, not ", describe(length.out), ".")
  }
  if (length(x) == 0 && length.out >= 1) {
    fail("An empty vector cannot be repeated to a length of ", big_number(length.out), ".")
  }
  strided_slice(x, 0, 1, trunc(length.out))
}
