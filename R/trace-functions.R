# This file masks the functions that a model keeps in lists and environments, or names by a string.

# Masks a function, or those within a list or an environment.
mask_value <- function(x) {
  if (is.function(x)) {
    return(find_override(x))
  }
  if (!holds_functions(x)) {
    return(x)
  }
  if (is.list(x)) {
    return(like_list(lapply(unclass(x), mask_value), x))
  }
  if (is.null(tracer$masked[[x]])) {
    proxy <- remember_mask(x, `attributes<-`(new.env(parent = parent.env(x)), attributes(x)))
    for (name in ls(x, all.names = TRUE)) forward_variable(name, x, proxy)
  }
  tracer$masked[[x]]
}

# The user's own variables must not come to hold masked functions.
unmask_value <- function(x) {
  if (is.list(x) && holds_functions(x)) {
    return(like_list(lapply(unclass(x), unmask_value), x))
  }
  tracer$originals[[x]] %||% x
}

# Lets `mask` give the masked value of a variable of `home`, and pass assignments on to it.
forward_variable <- function(name, home, mask) {
  force(name)
  last <- list()
  makeActiveBinding(name, env = mask, function(value) {
    if (!missing(value)) {
      assignment <- as.call(list(`<<-`, as.name(name), quote(.value)))
      return(eval(assignment, list(.value = unmask_value(value)), home))
    }
    value <- get(name, home)
    if (!identical(value, last$value)) last <<- list(value = value, masked = mask_value(value))
    last$masked
  })
}

# The search goes level by level, which is fast for a long list of rows.
holds_functions <- function(x) {
  items <- list(x)
  seen <- if (is.recursive(x)) utils::hashtab("address")
  contents <- function(place) {
    if (is_traced(place) || isS4(place) || is_outermost(place) || !is.null(seen[[place]])) {
      return(NULL)
    }
    utils::sethash(seen, place, TRUE)
    do.call(c, lapply(ls(place, all.names = TRUE), binding_value, place))
  }
  while (is.list(items) && length(items) > 0) {
    items <- items[vapply(items, is.recursive, NA)]
    if (any(vapply(items, is.function, NA))) {
      return(TRUE)
    }
    places <- lapply(items[vapply(items, is.environment, NA)], contents)
    items <- unlist(c(items[vapply(items, is.list, NA)], places), FALSE, FALSE)
  }
  FALSE
}

# This is match.fun() for an override, which must call it directly.
match_traced <- function(fun, caller = parent.frame(2)) {
  if (is.character(fun) || is.name(fun)) fun <- get(as.character(fun), caller, mode = "function")
  find_override(match.fun(fun))
}

# Returns overrides of the functions that find a function by its name, or make one.
functional_language <- function() {
  # nolint start: object_name_linter.
  overrides <- list(
    match.fun = function(FUN, descend = TRUE) match_traced(FUN),
    do.call = function(what, args, quote = FALSE, envir = parent.frame()) {
      found <- if (is.character(what)) get(what, envir, mode = "function") else what
      override <- mask_value(found)
      do.call(if (identical(override, found)) what else override, args, quote, envir)
    },
    get = function(x, pos = parent.frame(), envir = as.environment(pos), ...) {
      mask_value(get(x, envir = envir, ...))
    },
    Map = function(f, ...) Map(guarded_function(match_traced(f), max(0, lengths(list(...)))), ...),
    Filter = function(f, x) {
      keep <- lapply(x, match_traced(f))
      if (any_traced(keep)) fail(selection_advice)
      x[which(as.logical(unlist(keep)))]
    },
    Reduce = traced_reduce,
    Vectorize = function(FUN, ...) find_override(Vectorize(FUN, ...))
  )
  # nolint end
  Map(list, plain = mget(names(overrides), baseenv()), override = overrides)
}
