# This file converts a gpu_vector to plain R values.

#' @export
as.double.gpu_vector <- function(x, ...) {
  as.double(as_plain(x))
}

#' @export
as.integer.gpu_vector <- function(x, ...) {
  as.integer(as_plain(x))
}

#' @export
as.logical.gpu_vector <- function(x, ...) {
  as.logical(as_plain(x))
}

#' @export
as.vector.gpu_vector <- function(x, mode = "any") {
  as.vector(as_plain(x), mode)
}

#' @export
as.data.frame.gpu_vector <- function(x, row.names = NULL, optional = FALSE, ...,
                                     nm = deparse1(substitute(x))) {
  as.data.frame(as_plain(x), row.names, optional, ..., nm = nm)
}

# Operations on the device would lose names and dimensions, so a vector that gains them is plain.

#' @export
`names<-.gpu_vector` <- function(x, value) {
  if (is.null(value)) x else stats::setNames(as_plain(x), value)
}

#' @export
`dim<-.gpu_vector` <- function(x, value) {
  if (is.null(value)) x else `dim<-`(as_plain(x), value)
}

#' @export
t.gpu_vector <- function(x) {
  t(as_plain(x))
}

# By default, order() would compare classed logicals a pair at a time, match() may compare classed
# numbers as text, and all.equal() would stop at the class.

#' @export
xtfrm.gpu_vector <- function(x) {
  as.double(x)
}

#' @method mtfrm gpu_vector
#' @export
mtfrm.gpu_vector <- function(x) { # nolint: object_name_linter.
  as_plain(x)
}

#' @method all.equal gpu_vector
#' @export
all.equal.gpu_vector <- function(target, current, ...) {
  all.equal(as_plain(target), as_plain(current), ...)
}
