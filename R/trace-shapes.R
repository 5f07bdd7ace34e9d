# This file indexes, joins and reshapes traced values. None of that adds to the graph.

#' @export
length.gpubayes_traced <- function(x) {
  .subset2(x, "size")
}

#' @export
dim.gpubayes_traced <- function(x) {
  x$shape$dim
}

#' @export
`dim<-.gpubayes_traced` <- function(x, value) {
  traced_view(`dim<-`(slots_of(x), value))
}

#' @export
names.gpubayes_traced <- function(x) {
  x$shape$names
}

#' @export
`names<-.gpubayes_traced` <- function(x, value) {
  traced_view(`names<-`(slots_of(x), value))
}

#' @export
is.numeric.gpubayes_traced <- function(x) {
  TRUE
}

#' @export
as.double.gpubayes_traced <- function(x, ...) {
  if (is_stepped(x)) new_stepped(as.double(x$values)) else with_shape(x, NULL)
}

#' @export
as.list.gpubayes_traced <- function(x, ...) {
  lapply(slots_of(x), traced_view)
}

#' @export
print.gpubayes_traced <- function(x, ...) {
  writeLines(paste0("<traced vector of length ", x$size, ">"))
  invisible(x)
}

#' @export
`[.gpubayes_traced` <- function(x, ...) {
  slots <- slots_of(x)[...]
  if (anyNA(slots)) {
    text <- paste0("An index is missing, or is not a position from 1 to ", big_number(x$size), ".")
    stop(errorCondition(text, class = c("gpubayes_index", "gpubayes_error"), call = user_call()))
  }
  traced_view(slots)
}

#' @export
`[[.gpubayes_traced` <- function(x, ...) {
  traced_view(slots_of(x)[[...]])
}

#' @export
`[<-.gpubayes_traced` <- function(x, ..., value) {
  slots <- slots_of(x)
  slots[...] <- slots_of(value)
  traced_view(slots)
}

#' @export
`[[<-.gpubayes_traced` <- `[<-.gpubayes_traced`

#' @export
c.gpubayes_traced <- function(...) {
  traced_c(...)
}

#' @export
rep.gpubayes_traced <- function(x, ...) {
  traced_view(rep(slots_of(x), ...))
}

#' @export
t.gpubayes_traced <- function(x) {
  traced_view(t(slots_of(x)))
}

traced_c <- function(...) {
  values <- list(...)
  # A traced value may also be added to a list.
  if (any(vapply(values, is.list, NA))) {
    return(do.call(c, lapply(values, function(x) if (is_traced(x)) list(x) else x)))
  }
  if (length(values) == 1 && is.null(names(values)) && !is.null(dim(..1))) {
    return(with_shape(..1, NULL))
  }
  rearrange(c, values)
}

# Simplifies as sapply() does, for results of which some are traced.
simplify_results <- function(results) {
  sizes <- unique(as.vector(lengths(results)))
  if (length(sizes) > 1) results else rearrange(if (sizes == 1) c else cbind, results)
}

# ifelse() takes its length and shape from the test.
traced_ifelse <- function(test, yes, no) {
  fitted <- lapply(list(yes, no), function(x) {
    if (length(x) %in% c(1, length(test))) as.double(x) else x[rep_len(seq_along(x), length(test))]
  })
  with_shape(elementwise_op("ifelse", test, fitted[[1]], fitted[[2]]), shape_of(test))
}
