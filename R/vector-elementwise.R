# This file has the operators and functions that give a value for each element of a gpu_vector.

utils::globalVariables(".Generic")

apply_each <- function(name, ...) {
  .Call(C_vector_apply, name, list(...))
}

as_real <- function(x) {
  if (is.logical(x)) apply_each("as.double", x) else x
}

# On a short vector R's own calls are most of the time, so binary operators call only primitives.
#' @export
Ops.gpu_vector <- function(e1, e2) {
  if (nargs() == 2L) {
    unstorable <- is.complex(e1) || is.character(e1) || is.array(e1) ||
      is.complex(e2) || is.character(e2) || is.array(e2)
    if (unstorable && (has_stray_class(e1) || has_stray_class(e2))) {
      return(match.fun(.Generic)(as_plain(e1), as_plain(e2)))
    }
    return(.Call(C_vector_apply, .Generic, list(e1, e2)))
  }
  apply_unary(.Generic, e1)
}

apply_unary <- function(name, x) {
  if (has_stray_class(x)) {
    return(match.fun(name)(unclass(x)))
  }
  switch(name,
    "+" = as_real(x),
    "-" = apply_each("negate", x),
    apply_each(name, x)
  )
}

#' @export
Math.gpu_vector <- function(x, ...) {
  if (has_stray_class(x)) {
    return(match.fun(.Generic)(unclass(x), ...))
  }
  switch(.Generic,
    cumsum = ,
    cumprod = ,
    cummax = ,
    cummin = .Call(C_vector_scan, x, .Generic),
    log = {
      if (...length() == 1 && is_resident(x) && is_resident(..1)) {
        check_base_last(match.call(function(...) NULL, sys.call(), envir = parent.frame()))
      }
      logarithm(x, ...)
    },
    round = round_each("round", x, ...),
    signif = round_each("signif", x, ...),
    .Call(C_vector_apply, .Generic, list(x))
  )
}

# When `base` comes first R may swap the arguments' values, and two resident ones look alike.
check_base_last <- function(call) {
  given <- names(call)[-1]
  if (!is.null(given) && (!given[1] %in% c("", "x") || given[2] == "x")) {
    fail("When `x` and `base` are both resident, give `x` first, as in log(x, base).")
  }
}

logarithm <- function(x, base) {
  if (missing(base)) {
    return(apply_each("log", x))
  }
  # Dispatch is on `x`, but for log(base = 2, x = v) R hands the method each under the other's name.
  if (!is_resident(x) && is_resident(base)) {
    return(logarithm(base, x))
  }
  base <- check_storable(base, "base")
  # Each logarithm is stored before the division, so neither may be narrower than the result.
  precision <- result_precision(list(x, base))
  if (is_resident(base) && identical(precision, "double")) {
    x <- gpu_vector(x, precision)
    base <- gpu_vector(base, precision)
  }
  # A ratio of logarithms would miss the exact answers at powers of these two.
  if (is_number(base) && base %in% c(2, 10)) {
    return(apply_each(paste0("log", base), x))
  }
  apply_each("log", x) / log(base)
}

round_each <- function(name, x, digits = if (name == "round") 0 else 6) {
  apply_each(name, x, digits)
}

#' @export
is.na.gpu_vector <- function(x) {
  apply_unary("is.na", x)
}

#' @export
is.nan.gpu_vector <- function(x) {
  apply_unary("is.nan", x)
}

#' @export
is.finite.gpu_vector <- function(x) {
  apply_unary("is.finite", x)
}

#' @export
is.infinite.gpu_vector <- function(x) {
  apply_unary("is.infinite", x)
}

#' Choose between two vectors, on the device
#'
#' [ifelse()] for a [gpu_vector], without a download.
#'
#' @param test A logical or numeric vector, resident or plain.
#' @param yes,no Numeric or logical vectors, resident or plain, which are recycled to the length of
#'   `test`. Both are always evaluated.
#' @return `yes` where `test` is true, `no` where it is false, and `NA` where it is missing. The
#'   result is a `gpu_vector` if any argument is one.
#' @examples
#' x <- gpu_vector(c(-2, 0.5, NA))
#' gpu_ifelse(x > 0, x, 0)
#' @export
gpu_ifelse <- function(test, yes, no) {
  test <- check_storable(test, "test")
  yes <- check_storable(yes, "yes")
  no <- check_storable(no, "no")
  if (is_resident(test) || is_resident(yes) || is_resident(no)) {
    apply_each("ifelse", test, yes, no)
  } else {
    ifelse(test, yes, no)
  }
}
