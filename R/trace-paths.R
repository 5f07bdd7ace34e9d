# The function of gpu_ode() may branch on traced values. It is traced once for each path through its
# branches, and ifelse() selects among the results.
#
# `tracer$path` has the present path's `decisions`, named by their tests' nodes.

max_paths <- 256

path_syntax <- c("if", "&&", "||")

path_override <- function(name) {
  switch(name,
    "if" = function(test, yes, no = NULL) if (decide(test)) yes else no,
    "&&" = function(a, b) decide(a) && decide(b),
    "||" = function(a, b) decide(a) || decide(b)
  )
}

# A test that this path has not met is taken as true.
decide <- function(test) {
  if (!is_traced(test)) {
    return(test)
  }
  if (length(test) != 1) {
    fail("A condition must be one value, not ", length(test), ". Use ifelse() for a vector.")
  }
  key <- as.character(node_of(test))
  if (!key %in% names(tracer$path$decisions)) tracer$path$decisions[key] <- TRUE
  tracer$path$decisions[[key]]
}

# Returns the `value` of the code on the path that begins with those decisions, and all `decisions`.
on_path <- function(code, decisions) {
  outer <- tracer$path
  on.exit(tracer$path <- outer)
  tracer$path <- list(decisions = decisions)
  list(value = code, decisions = tracer$path$decisions)
}

on_first_path <- function(code) {
  on_path(code, logical())$value
}

# `run()` must give a vector of one length on every path.
over_all_paths <- function(run) {
  paths <- 0
  explore <- function(decided) {
    if ((paths <<- paths + 1) > max_paths) {
      fail("`func` has more than ", max_paths, " paths through its `if` statements. Use ifelse().")
    }
    path <- on_path(run(), decided)
    value <- path$value
    for (k in rev(setdiff(seq_along(path$decisions), seq_along(decided)))) {
      other <- explore(replace(path$decisions[seq_len(k)], k, FALSE))
      if (length(other) != length(value)) {
        fail("`func` must give as many results on every path through its `if` statements.")
      }
      test <- new_traced(as.integer(names(path$decisions)[k]), 1L)
      value <- elementwise_op("ifelse", test, as.double(value), as.double(other))
    }
    value
  }
  explore(logical())
}
