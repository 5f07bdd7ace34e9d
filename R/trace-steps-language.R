# This file has the overrides that hold only within a loop's body.

# These functions have no effects, so on stepped data R can call them for each step.
stepwise_functions <- c(
  ":", "seq", "seq_len", "seq.int", "any", "all", "anyNA", "sum", "min", "max", "median", "sort",
  "order", "unique", "which", "which.min", "which.max", "match", "%in%", "findInterval", "isTRUE",
  "isFALSE", "identical", "xor", "is.nan", "is.infinite", "complete.cases", "as.vector",
  "as.integer", "as.logical", "as.character", "paste", "paste0", "sprintf", "nchar", "levels",
  "nlevels", "is.numeric", "is.integer", "is.double", "is.logical", "is.character", "is.factor",
  "is.atomic", "is.vector", "inherits", "class", "typeof", "choose", "lchoose", "beta", "lbeta",
  "besselI", "besselJ", "besselK", "besselY", "qt", "qgamma", "qbeta", "qchisq"
)

# Each size is a branch. These functions' sizes are all their arguments but `x` or `data`, and
# diag()'s is also a lone number.
sizing_functions <- c("numeric", "double", "rep", "rep_len", "matrix", "array", "diag")

step_syntax <- c(
  "[", "[[", "[<-", "[[<-", "$<-", "<<-", "assign", "if", "&&", "||", "switch", "ifelse", "names",
  "as.numeric"
)

has_step_override <- function(name, called) {
  name %in% c(step_syntax, stepwise_functions, sizing_functions) &&
    (identical(called, standard_function(name)) || identical(c(attr(called, "generic")), name))
}

standard_function <- function(name) {
  get(name, asNamespace("stats"))
}

# The binding is active, so that outside a loop it gives the `usual` function itself. R's compiler
# sees the binding too, and so does not build the plain function into the code.
bind_step_override <- function(name, usual, mask) {
  force(name)
  force(usual)
  makeActiveBinding(env = mask, name, function() {
    if (!is.null(tracer$loop)) {
      step_override(name, usual)
    } else if (!is.null(tracer$path) && name %in% path_syntax) {
      path_override(name)
    } else {
      usual
    }
  })
}

step_override <- function(name, usual) {
  if (name %in% sizing_functions) {
    return(function(...) call_sized(name, usual, ...))
  }
  # nolint start: object_name_linter.
  switch(name,
    "[" = function(x, ...) {
      indices <- index_list(...)
      if (any_stepped(indices)) subset_steps(x, indices) else x[...]
    },
    "[[" = function(x, ...) {
      indices <- index_list(...)
      if (any_stepped(indices)) extract_steps(x, indices) else x[[...]]
    },
    "[<-" = , "[[<-" = step_assignment(usual),
    "$<-" = function(x, name, value) {
      refuse_environment(x)
      eval(call("$<-", quote(x), substitute(name), quote(value)))
    },
    "<<-" = function(target, value) {
      refuse_outer_variable(substitute(target), parent.frame())
      eval(as.call(list(usual, substitute(target), call("quote", value))), parent.frame())
    },
    "assign" = function(...) refuse_side_effect(),
    "if" = function(test, yes, no = NULL) if (branch_value(test)) yes else no,
    "&&" = function(a, b) branch_value(a) && branch_value(b),
    "||" = function(a, b) branch_value(a) || branch_value(b),
    "switch" = function(EXPR, ...) switch(branch_value(EXPR), ...),
    "ifelse" = step_ifelse(usual),
    "names" = function(x) {
      if (is_stepped(x) && is.null(names(x))) {
        fail("Names that differ by step are not kept. Index the names, as in `names(y)[t]`.")
      }
      usual(x)
    },
    # A row of a data frame is a list.
    "as.numeric" = function(x, ...) {
      usual(if (is.list(x) && any_traced(x)) do.call(traced_c, unname(as.list(x))) else x, ...)
    },
    function(...) if (are_stepped(list(...))) call_stepwise(name, list(...)) else usual(...)
  )
  # nolint end
}

step_assignment <- function(usual) {
  function(x, ..., value) {
    refuse_environment(x)
    indices <- index_list(...)
    if (!any_stepped(indices)) {
      return(usual(x, ..., value = value))
    }
    if (is.numeric(x)) {
      return(assign_steps(x, indices, value))
    }
    do.call(usual, c(list(x), lapply(indices, branch_value), list(value = value)))
  }
}

# Data keep their type, so that they can be indices.
step_ifelse <- function(usual) {
  function(test, yes, no) {
    is_stepwise <- is_stepped(test) && is_data(yes) && is_data(no) &&
      all(c(length(yes), length(no)) %in% c(1, length(test)))
    if (!is_stepwise) {
      return(usual(test, yes, no))
    }
    with_shape(elementwise_op("ifelse", test, yes, no), shape_of(test))
  }
}

call_stepwise <- function(name, arguments) {
  x <- if (length(arguments) == 1) arguments[[1]]
  values <- if (is.null(x$shape$levels)) x$values
  if (name == "sum" && !is.null(values)) {
    return(new_stepped(colSums(values)))
  }
  if (name == "as.vector" && !is.null(values)) {
    return(new_stepped(values))
  }
  each_step(standard_function(name), arguments)
}

call_sized <- function(name, usual, ...) {
  arguments <- index_list(...)
  is_size <- vapply(arguments, is_stepped, NA)
  content <- c(which(names(arguments) %in% c("x", "data")), 1)[1]
  is_lone <- name == "diag" && length(arguments) == 1 && length(..1) == 1 && is.null(dim(..1))
  if (!name %in% c("numeric", "double") && !is_lone) is_size[content] <- FALSE
  if (!any(is_size)) {
    return(usual(...))
  }
  arguments <- list(...)
  arguments[is_size] <- lapply(arguments[is_size], branch_value)
  do.call(usual, arguments)
}

# The body runs once and not at every step, so it is stopped before it has any effect.
refuse_side_effect <- function() {
  fail("It changes something outside the function. Keep that in the state.")
}

refuse_environment <- function(x) {
  if (is.environment(x) && !is_traced(x)) refuse_side_effect()
}

# `<<-` may change a variable of a function that was called within the step.
refuse_outer_variable <- function(target, frame) {
  while (is.call(target)) target <- target[[2]]
  place <- parent.env(frame)
  while (!identical(place, emptyenv()) && !exists(as.character(target), place, inherits = FALSE)) {
    place <- parent.env(place)
  }
  own <- as.list(sys.frames())[-seq_len(tracer$loop$depth)]
  if (!any(vapply(own, identical, NA, place))) refuse_side_effect()
}
