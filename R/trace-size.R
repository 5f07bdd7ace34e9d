# Refusing a graph that cannot fit, if possible long before its loops have been traced.

# The limit of src/graph/graph.h.
max_nodes <- 2e6

# Data are on the tape, in two graphs and on the executor.
data_copies <- 4

# The shares of the operations and of the memory that the graph has taken so far.
graph_load <- function() {
  tracer$record$size() / c(max_nodes, tracer$memory / data_copies)
}

refuse_load <- function(load, subject) {
  tracer$too_large <- TRUE
  gigabytes <- function(share) format(signif(share * tracer$memory / 1e9, 2))
  fail(
    subject, " would take about ",
    if (load[1] > load[2]) {
      paste(
        big_number(signif(load[1] * max_nodes, 2)), "operations, and a model may have",
        big_number(max_nodes)
      )
    } else {
      paste(gigabytes(load[2]), "GB for its data, and this process can have", gigabytes(1), "GB")
    },
    ".\nWrite its longest loop as arithmetic on vectors, and compute what is constant outside it."
  )
}

# A function to call before each iteration of a loop whose code has those `names`. Whenever their
# count has doubled, it projects the graph's growth to the loop's end, if that is large and steady.
loop_guard <- function(iterations, names) {
  done <- 0
  due <- 8
  before <- rate <- c(NA, NA)
  function() {
    done <<- done + 1
    if (done < due) {
      return()
    }
    due <<- 2 * done
    load <- graph_load()
    growth <- load - before
    steady <- growth > 0.002 & growth / (done / 2) >= 0.9 * rate
    before <<- load
    rate <<- growth / (done / 2)
    projected <- ifelse(steady %in% TRUE, load + rate * (iterations - done), 0)
    if (max(projected) > 1 && max(projected) > projection_margin(names)) {
      refuse_load(projected, paste("A loop of", big_number(iterations), "iterations"))
    }
  }
}

# The later iterations of a loop that branches may do less, or never run.
projection_margin <- function(names) {
  if (any(c("break", "return") %in% names)) {
    return(Inf)
  }
  if (any(c("if", "switch", "while") %in% names)) 10 else 1.25
}

# Stands in for `for`. The loop runs as a promise, from which return() leaves the user's function.
guarded_for <- function(variable, values, code) {
  guard <- loop_guard(length(values), all.names(substitute(code)))
  body <- call("{", as.call(list(guard)), substitute(code))
  loop <- as.call(list(`for`, substitute(variable), call("quote", values), body))
  do.call(delayedAssign, list("result", loop, parent.frame(), environment()))
  get("result")
}

# `fun`, for a function such as lapply() to call that many times.
guarded_function <- function(fun, iterations) {
  force(fun)
  guard <- loop_guard(iterations, setdiff(all.names(body(fun)), "return"))
  function(...) {
    guard()
    fun(...)
  }
}
