# What a fit stores of its caller's objects: what it uses, and no way to reach anything else.

# A coding's environment is already self-contained; see terms_environment().
stored_fields <- function(fields) {
  for (name in intersect(c("formula", "data", "coding", "covariates"), names(fields))) {
    fields[name] <- list(without_surrounding_code(fields[[name]]))
  }
  for (name in intersect(c("coding", "covariates"), names(Filter(length, fields)))) {
    fields[[name]] <- with_own_contrasts(fields[[name]])
  }
  if (!is.null(fields[["call"]])) fields$call <- stored_call(fields)
  fields
}

# Drops the source references of calls, and those attributes of columns that hold code.
without_surrounding_code <- function(x) {
  if (is.call(x)) {
    return(contain_code(x, containing_state()))
  }
  if (is.list(x)) {
    items <- unclass(x)
    places <- which(vapply(items, may_hold_code, logical(1)))
    items[places] <- lapply(items[places], without_surrounding_code)
    return(`oldClass<-`(items, oldClass(x)))
  }
  if (is.atomic(x)) {
    for (name in names(Filter(holds_code, attributes(x)))) attr(x, name) <- NULL
  }
  x
}

holds_code <- function(x) {
  parts <- c(if (is.list(x)) unclass(x), attributes(x))
  !(is.null(x) || is.atomic(x) || is.list(x)) || any(vapply(parts, holds_code, logical(1)))
}

# R finds a contrast function by its name each time. This stores the matrices of those that are not
# in stats.
with_own_contrasts <- function(coding) {
  resolve <- function(layout) {
    for (name in names(Filter(is_users_contrast, layout$contrasts))) {
      levels <- levels(coding[["frame"]][[name]]) %||% coding[["levels"]][[name]]
      like <- factor(NULL, levels %||% c("FALSE", "TRUE"))
      attr(like, "contrasts") <- layout$contrasts[[name]]
      layout$contrasts[[name]] <- stats::contrasts(like)
    }
    layout
  }
  if (is.null(coding[["fixed"]])) {
    return(resolve(coding))
  }
  coding$fixed <- resolve(coding$fixed)
  for (name in names(coding$groups)) {
    coding$groups[[name]]$layouts <- lapply(coding$groups[[name]]$layouts, resolve)
  }
  coding
}

is_users_contrast <- function(contrast) {
  is.character(contrast) && !contrast %in% getNamespaceExports("stats")
}
