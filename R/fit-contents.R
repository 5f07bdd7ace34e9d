# These functions make a fit store what it uses of its caller's objects, and nothing else.

# Drops the source references of calls, and those attributes of columns that hold code. A
# coding's environment is already self-contained; see terms_environment().
without_surrounding_code <- function(x) {
  if (is.call(x)) {
    return(capture_code(x, capture_state()))
  }
  if (is.list(x)) {
    items <- unclass(x)
    indices <- which(vapply(items, may_hold_code, logical(1)))
    items[indices] <- lapply(items[indices], without_surrounding_code)
    return(`oldClass<-`(items, oldClass(x)))
  }
  if (is.atomic(x)) {
    for (name in names(Filter(holds_code, attributes(x)))) attr(x, name) <- NULL
  }
  x
}

holds_code <- function(x) {
  members <- c(if (is.list(x)) unclass(x), attributes(x))
  !(is.null(x) || is.atomic(x) || is.list(x)) || any(vapply(members, holds_code, logical(1)))
}

# R finds a contrast function by its name each time. This replaces those of a `layout` that are not
# in stats by their matrices. `levels` is a list of the levels of each factor.
with_own_contrasts <- function(layout, levels) {
  for (name in names(Filter(is_users_contrast, layout$contrasts))) {
    like <- factor(NULL, levels[[name]] %||% c("FALSE", "TRUE"))
    attr(like, "contrasts") <- layout$contrasts[[name]]
    layout$contrasts[[name]] <- stats::contrasts(like)
  }
  layout
}

is_users_contrast <- function(contrast) {
  is.character(contrast) && !contrast %in% getNamespaceExports("stats")
}
