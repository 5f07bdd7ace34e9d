# This file copies functions and formulas together with the variables that they use, and nothing
# else of their environments.

# `x` is a function, a formula, or any object that may hold them. The copy gives the same results
# after the user's variables and functions have changed or gone, also in another process. `data` is
# a named list of what it will be applied to: a formula takes those names from there, and the user's
# S3 methods for their classes are kept.
#
# Each of the user's environments is mirrored by one that has only the names in use, so scoping and
# recursion work as before. The mirror of the global environment leads to base R and then to the
# real one, where a name that the code computes, as in get(paste0("k", 1)), is still looked up.
# The copy holds `read(value)` in place of each vector that has a class.
self_contained <- function(x, data = list(), read = identity) {
  state <- capture_state(read)
  state$classes <- as.character(unlist(lapply(c(list(data), data), oldClass)))
  copy <- if (inherits(x, "formula")) capture_formula(x, state, names(data)) else capture(x, state)
  keep_methods(state)
  if (inherits(x, "formula")) environment(copy) <- first_nonempty_scope(environment(copy))
  copy
}

capture_state <- function(read = identity) {
  list2env(list(mirrors = utils::hashtab(), read = read))
}

# Most formulas need only base R. Sharing its environment lets equal fits be identical.
first_nonempty_scope <- function(scope) {
  while (!is_outermost(scope) && length(scope) == 0) scope <- parent.env(scope)
  scope
}

capture <- function(x, state) {
  if (isS4(x) || is.primitive(x) || is.name(x)) {
    return(x)
  }
  if (is.atomic(x) && is.object(x)) x <- state$read(x)
  state$classes <- union(state$classes, oldClass(x))
  if (is.environment(x)) {
    return(capture_environment(x, state))
  }
  if (is.function(x)) {
    return(capture_function(x, state))
  }
  if (inherits(x, "formula") && is.call(x)) {
    return(capture_formula(x, state))
  }
  if (is.call(x)) {
    return(capture_code(x, state))
  }
  capture_attributes(if (is.list(x) || is.expression(x)) capture_list(x, state) else x, state)
}

may_hold_code <- function(x) {
  is.recursive(x) || !all(names(attributes(x)) %in% c("names", "dim"))
}

capture_list <- function(x, state) {
  items <- unclass(x)
  for (i in which(vapply(items, may_hold_code, logical(1)))) {
    items[i] <- list(capture(items[[i]], state))
  }
  if (inherits(x, "data.table")) items[] <- copy_if_data_table(items, x)
  oldClass(items) <- oldClass(x)
  items
}

# An object is copied only if an attribute changes.
capture_attributes <- function(x, state) {
  for (name in setdiff(names(attributes(x)), c("row.names", "dimnames", ".Environment"))) {
    value <- attr(x, name, exact = TRUE)
    if (name %in% c("srcref", "srcfile", "wholeSrcref")) {
      attr(x, name) <- NULL
    } else if (may_hold_code(value)) {
      copy <- capture(value, state)
      if (!identical(copy, value, ignore.srcref = FALSE)) attr(x, name) <- copy
    }
  }
  x
}

# Drops source references, which hold the whole script, and captures objects that were spliced in.
capture_code <- function(code, state) {
  if (!is.call(code) || free_names(`attributes<-`(code, NULL))$is_plain) {
    return(if (is.call(code)) capture_attributes(code, state) else capture(code, state))
  }
  parts <- as.list(unclass(code))
  if (is_call_to(code, "function")) parts <- c(parts[1:3], list(NULL))
  copy <- as.call(capture_list(parts, state))
  if (is_call_to(code, "function")) copy[2] <- list(as.pairlist(copy[[2]]))
  attributes(copy) <- attributes(code)
  capture_attributes(copy, state)
}

capture_formula <- function(formula, state, columns = character()) {
  home <- environment(formula) %||% globalenv()
  code <- attr(formula, "predvars") %||% formula
  names <- free_names(`attributes<-`(code, NULL), c(columns, "."), list_finder(home))
  keep_names(names, home, state)
  formula <- capture_code(formula, state)
  environment(formula) <- mirror_of(home, state)$copy
  formula
}

capture_function <- function(fun, state) {
  home <- environment(fun)
  if (is_package_environment(home)) {
    return(fun)
  }
  code <- call("function", formals(fun), body(fun))
  keep_names(free_names(code, list_named = list_finder(home)), home, state)
  # The methods of a package's closures, such as ecdf()'s, read their frames.
  if (is.object(fun) && isNamespace(parent.env(home))) capture_environment(home, state)
  code <- capture_code(code, state)
  copy <- as.function(c(as.list(code[[2]]), list(code[[3]])), mirror_of(home, state)$copy)
  attributes(copy) <- attributes(fun)
  capture_attributes(copy, state)
}

# Returns a function that gives the plain list or data frame that a name stands for in `home`, or
# NULL.
list_finder <- function(home) {
  function(name) {
    value <- if (nzchar(name)) binding_value(name, home)[[1]]
    if (is.list(value) && (!is.object(value) || is.data.frame(value))) value
  }
}

capture_environment <- function(x, state, fields = names(x)) {
  if (is_outermost(x)) {
    return(x)
  }
  mirror <- mirror_of(x, state)
  for (name in intersect(fields, names(x))) keep_value(name, x, mirror$copy, state)
  oldClass(mirror$copy) <- oldClass(x)
  mirror$copy
}

is_package_environment <- function(x) {
  isNamespace(x) || identical(x, baseenv()) || grepl("^(package|imports):", environment_label(x))
}

environment_label <- function(x) {
  as.character(attr(x, "name", exact = TRUE) %||% "")[1]
}

# Tests whether `x` is outside the frames of the user's functions.
is_outermost <- function(x) {
  identical(x, globalenv()) || identical(x, emptyenv()) || is_package_environment(x)
}

# Returns the `original` environment and its `copy`. The copy of an outermost one has an extra
# parent, for what is attached to the search path.
mirror_of <- function(original, state) {
  mirror <- state$mirrors[[original]]
  if (is.null(mirror)) {
    parent <- if (is_outermost(original)) {
      new.env(parent = if (identical(original, globalenv())) .BaseNamespaceEnv else original)
    } else {
      mirror_of(parent.env(original), state)$copy
    }
    mirror <- list(original = original, copy = new.env(parent = parent))
    state$mirrors[[original]] <- mirror
    state$homes <- c(state$homes, original)
  }
  mirror
}

keep_names <- function(names, home, state) {
  state$classes <- union(state$classes, names$classes)
  state$generics <- union(state$generics, names$generics)
  by_name <- any(names$functions %in% c(finders_of_functions, finders_of_variables))
  for (name in names$functions) keep_name(name, home, state, "function")
  for (name in names(names$fields)) keep_name(name, home, state, fields = names$fields[[name]])
  for (name in names$variables) {
    value <- keep_name(name, home, state)
    # A variable may in turn name what the code needs, as in do.call(name, x) or eval(rule).
    if (by_name && is.character(value) && length(value) == 1 && isTRUE(nzchar(value))) {
      keep_name(value, home, state, if (any(names$functions == "get")) "any" else "function")
    } else if ("eval" %in% names$functions && is.language(value)) {
      keep_names(free_names(as.call(c(quote(list), value))), home, state)
    }
  }
}

# Finds `name` as R would from `home`, and puts it in the same place among the mirrors.
keep_name <- function(name, home, state, mode = "any", fields = NULL) {
  place <- home
  outermost <- NULL
  while (!identical(place, emptyenv())) {
    if (is.null(outermost) && is_outermost(place)) outermost <- place
    if (has_binding(name, place, mode)) break
    place <- parent.env(place)
  }
  is_attached <- startsWith(environment_label(place), "package:")
  if (identical(place, emptyenv()) || (is_package_environment(place) && !is_attached)) {
    return(NULL)
  }
  copy <- mirror_of(outermost %||% place, state)$copy
  if (!is.null(outermost) && !identical(place, globalenv())) copy <- parent.env(copy)
  package <- sub("^package:", "", environment_label(place))
  if (is_attached && isNamespaceLoaded(package) && name %in% getNamespaceExports(package)) {
    # It is found in the package each time, which need not be attached then.
    reference <- as.function(list(call("::", as.name(package), as.name(name))), baseenv())
    makeActiveBinding(name, reference, copy)
    return(NULL)
  }
  keep_value(name, place, copy, state, fields)
}

has_binding <- function(name, place, mode) {
  exists(name, place, inherits = FALSE) &&
    (mode == "any" || is.function(binding_value(name, place)[[1]]))
}

# Returns the value in a list, or NULL for an argument that is missing or cannot be evaluated.
binding_value <- function(name, place) {
  code <- if (name == "...") quote(list(list(...))) else call("list", as.name(name))
  code[[1]] <- list
  if (name == "...") code[[2]][[1]] <- list
  tryCatch(eval(code, place), error = function(error) NULL)
}

# Copies one variable. If a plain list, a data frame or an environment is read only by `fields`,
# only they are kept. It returns the value the first time that it is kept whole.
keep_value <- function(name, place, copy, state, fields = NULL) {
  key <- list(copy, name)
  before <- state$mirrors[[key]]
  if (isTRUE(before) || (!is.null(fields) && all(fields %in% before))) {
    return(NULL)
  }
  state$mirrors[[key]] <- wanted <- if (is.null(fields)) TRUE else union(before, fields)
  found <- binding_value(name, place)
  if (is.null(found)) {
    return(NULL)
  }
  value <- found[[1]]
  kept <- if (isTRUE(wanted)) capture(value, state) else capture_fields(value, wanted, state)
  # A function among the fields may have asked for more of them meanwhile.
  if (identical(state$mirrors[[key]], wanted)) {
    assign(name, if (name == "...") as_dots(kept) else kept, copy)
  }
  if (isTRUE(wanted)) value
}

capture_fields <- function(x, fields, state) {
  if (is.environment(x) && !is.object(x)) {
    return(capture_environment(x, state, fields))
  }
  if (is.list(x) && (!is.object(x) || is.data.frame(x))) {
    places <- pmatch(fields, names(x), duplicates.ok = TRUE)
    part <- .subset(x, sort(unique(c(match(fields, names(x)), places))))
    x <- copy_if_data_table(part, x)
  }
  capture(x, state)
}

# Returns the value of `...` in a call with these arguments, once they are evaluated.
as_dots <- function(values) {
  frame <- do.call(function(...) list(environment(), ...)[[1]], values, quote = TRUE)
  mget("...", frame)[[1]]
}

# Keeps the user's methods for the generics and classes found so far, until they bring no new ones.
keep_methods <- function(state) {
  repeat {
    before <- mget(c("classes", "generics", "homes"), state, ifnotfound = list(NULL))
    for (home in Filter(Negate(is_package_environment), state$homes)) {
      for (name in method_names(home, state)) keep_name(name, home, state, "function")
    }
    if (identical(before, mget(names(before), state, ifnotfound = list(NULL)))) break
  }
}

method_names <- function(home, state) {
  names <- sort(grep(".", names(home), fixed = TRUE, value = TRUE), method = "radix")
  Filter(function(name) {
    classes <- state$classes[endsWith(name, sprintf(".%s", state$classes))]
    generics <- substring(name, 1, nchar(name) - nchar(c(classes, name)) - 1)
    is_generic <- function(generic) nzchar(generic) && exists(generic, home, mode = "function")
    any(startsWith(name, sprintf("%s.", state$generics))) || any(generics == "Ops") ||
      any(vapply(generics, is_generic, logical(1)))
  }, names)
}
