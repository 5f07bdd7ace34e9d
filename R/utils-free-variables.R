# This file finds the free variables of R code: the names that it looks up in its environment.

# These functions take a function or a variable by its name, as a string.
finders_of_functions <- c(
  "do.call", "match.fun", "call", "lapply", "sapply", "vapply", "mapply", "apply", "tapply",
  "outer", "sweep", "Map", "Reduce", "Filter", "Vectorize", "aggregate", "by", "ave"
)
finders_of_variables <- c("get", "get0", "mget", "exists")

# Returns the names that `code` may look up outside itself, if the `bound` ones are already defined:
#   variables   those that it reads whole
#   fields      for each that it reads only as in `x$a`, the fields that it reads
#   functions   those that it calls; R passes over other values when it looks for a function
#   generics    those that it gives to UseMethod()
#   classes     those that it gives to objects
# `is_plain` says that the code holds no source references and no objects but bare constants.
# `list_named(name)` gives the list that an outside name stands for, or NULL if that is not known.
free_names <- function(code, bound = character(), list_named = function(name) NULL) {
  found <- list2env(list(is_plain = TRUE))
  found$list_named <- function(name) if (!name %in% bound) list_named(name)
  kinds <- c("variables", "fields", "functions", "generics", "classes")
  for (kind in kinds) found[[kind]] <- new.env()
  walk_code(code, character(), found)
  names <- lapply(mget(kinds, found), function(set) sort(names(set), method = "radix"))
  names$variables <- setdiff(names$variables, bound)
  names$fields <- mget(setdiff(names$fields, c(bound, names$variables)), found$fields)
  c(names, list(is_plain = found$is_plain))
}

variables_read <- function(code) {
  found <- free_names(code)
  c(found$variables, names(found$fields))
}

note_names <- function(names, set) {
  max_bytes <- 1000 # A longer string is text, and may be too long for R to make a name of.
  for (name in names[!is.na(names) & nzchar(names) & nchar(names, "bytes") < max_bytes]) {
    set[[name]] <- TRUE
  }
}

# Adds what `code` uses to `found`, and gives the `local` names that are defined once it has run.
# A local function is listed a second time, as `f()`.
walk_code <- function(code, local, found) {
  # A formula may be thousands of terms deep.
  while (is.call(code) && length(code) == 3 && is_call_to(code, c("+", "-"))) {
    note_names(as.character(code[[1]]), found$functions)
    walk_code(code[[3]], local, found)
    code <- code[[2]]
  }
  if (is.name(code)) {
    note_names(setdiff(sub("^[.][.][0-9]+$", "...", as.character(code)), local), found$variables)
    return(local)
  }
  if (!is.null(attributes(code)) || (!is.call(code) && is.recursive(code))) found$is_plain <- FALSE
  if (!is.call(code)) {
    return(local)
  }
  head <- if (is.name(code[[1]])) as.character(code[[1]]) else ""
  parts <- as.list(unclass(code))[-1]
  if (!paste0(head, "()") %in% local) note_names(head, found$functions)
  switch(head,
    "::" = , ":::" = local,
    "{" = , "(" = , "repeat" = , "while" = walk_in_turn(parts, local, found),
    "for" = walk_code(code[[4]], c(walk_code(code[[3]], local, found), all.vars(code[[2]])), found),
    "if" = walk_if(parts, local, found),
    "function" = walk_function(code, local, found),
    "<-" = , "=" = , "<<-" = walk_assignment(code, local, found),
    "$" = , "@" = , "[[" = walk_field(code, local, found),
    "with" = , "within" = , "transform" = , "subset" = walk_masked(code, local, found),
    walk_call(code, local, found)
  )
}

walk_in_turn <- function(parts, local, found) {
  for (i in seq_along(parts)) local <- walk_code(parts[[i]], local, found)
  local
}

# R may never evaluate an argument, so what it assigns does not count afterwards.
walk_arguments <- function(parts, local, found) {
  for (part in Filter(Negate(is_empty_argument), parts)) walk_code(part, local, found)
  local
}

is_empty_argument <- function(x) {
  is.name(x) && !nzchar(x)
}

walk_if <- function(parts, local, found) {
  local <- walk_code(parts[[1]], local, found)
  after <- lapply(parts[-1], walk_code, local, found)
  if (length(after) == 2) intersect(after[[1]], after[[2]]) else local
}

walk_function <- function(code, local, found) {
  if (length(code) > 3 && !is.null(code[[4]])) found$is_plain <- FALSE
  arguments <- names(code[[2]])
  inner <- c(setdiff(local, paste0(arguments, "()")), arguments)
  walk_arguments(c(as.list(code[[2]]), list(code[[3]])), inner, found)
  local
}

walk_assignment <- function(code, local, found) {
  target <- code[[2]]
  is_outer <- is_call_to(code, "<<-")
  if (!is.call(target) && !is_outer) {
    name <- as.character(target)
    own <- if (is_call_to(code[[3]], "function")) c(name, paste0(name, "()"))
    return(union(walk_code(code[[3]], c(local, own), found), name))
  }
  local <- walk_code(code[[3]], local, found)
  if (is_call_to(target, c("class", "oldClass"))) note_names(strings_in(code[[3]]), found$classes)
  walk_code(target, local, found)
  while (is.call(target)) {
    if (is.name(target[[1]])) note_names(paste0(as.character(target[[1]]), "<-"), found$functions)
    target <- target[[2]]
  }
  note_names(setdiff(as.character(target), if (!is_outer) local), found$variables)
  if (is_outer) local else union(local, as.character(target))
}

walk_field <- function(code, local, found) {
  if (is_call_to(code, "[[") && !(length(code) == 3 && is.character(code[[3]]))) {
    return(walk_arguments(as.list(code)[-1], local, found))
  }
  if (!is.name(code[[2]])) {
    return(walk_code(code[[2]], local, found))
  }
  for (name in setdiff(as.character(code[[2]]), local)) {
    found$fields[[name]] <- union(found$fields[[name]], as.character(code[[3]]))
  }
  local
}

# In with(data, code) and its relatives, the entries of `data` hide the variables outside.
walk_masked <- function(code, local, found) {
  parts <- as.list(unclass(code))[-1]
  if (length(parts) < 2 || !c(names(parts), "")[1] %in% c("", "data", "x")) {
    return(walk_call(code, local, found))
  }
  data <- parts[[1]]
  known <- if (is.name(data) && !as.character(data) %in% local) found$list_named(as.character(data))
  entries <- if (is_call_to(data, c("list", "data.frame"))) names(data) else names(known)
  entries <- setdiff(entries, c("", if (is.call(data)) names(formals(data.frame))))
  used <- all.names(as.call(c(quote(list), parts[-1])))
  by_name <- c(finders_of_variables, "eval", "environment", "ls", "as.formula", "reformulate")
  computes_names <- any(used %in% by_name) ||
    (any(used %in% finders_of_functions) && any(vapply(known, is.function, logical(1))))
  if (!is.null(known) && is_call_to(code, "with") && !computes_names) {
    # The empty name keeps the list itself, even if none of its entries is used.
    name <- as.character(data)
    found$fields[[name]] <- union(found$fields[[name]], c("", intersect(used, entries)))
  } else {
    walk_code(data, local, found)
  }
  functions <- sprintf("%s()", names(Filter(is.function, known)))
  walk_arguments(parts[-1], c(local, entries, functions), found)
  local
}

walk_call <- function(code, local, found) {
  head <- code[[1]]
  parts <- as.list(unclass(code))[-1]
  if (!is.name(head)) walk_code(head, local, found)
  if (is_call_to(head, "::")) head <- head[[3]]
  head <- if (is.name(head)) as.character(head) else ""
  strings <- function() as.character(unlist(lapply(parts, strings_in)))
  if (head %in% finders_of_functions) note_names(strings(), found$functions)
  if (head %in% finders_of_variables) note_names(setdiff(strings(), local), found$variables)
  if (head == "UseMethod") note_names(strings(), found$generics)
  if (head == "structure") note_names(strings_in(parts[["class"]]), found$classes)
  if (head %in% c("...length", "...elt", "...names")) walk_code(quote(...), local, found)
  walk_arguments(parts, local, found)
}

# Returns the strings in "a" or c("a", "b").
strings_in <- function(code) {
  parts <- if (is_call_to(code, "c")) as.list(code) else list(code)
  as.character(unlist(Filter(is.character, parts)))
}
