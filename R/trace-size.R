# This file rejects a graph that would be too large, if possible long before its loops have been
# traced.

# This must equal the limit on a graph's nodes in the C++ code.
max_nodes <- 2e6

# Data are held on the tape, in two graphs and by the back end.
data_copies <- 4

# Returns the shares of the node limit and of the memory that the graph has used so far.
graph_load <- function() {
  tracer$record$size() / c(max_nodes, tracer$memory / data_copies)
}

refuse_too_large <- function(load, subject) {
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
    ".\n", tracer$unrolled %||% paste(
      "Write its longest loop as arithmetic on vectors, or as Reduce() if it is a recursion, and",
      "compute what is constant outside it."
    )
  )
}

# Returns a function to call before each iteration of a loop whose code has those `names`. Whenever
# the iteration count has doubled, it extrapolates the graph's growth to the loop's end, if that
# growth is large and steady.
loop_guard <- function(iterations, names) {
  done <- 0
  due <- 8 # Fewer iterations would show little of the trend.
  min_share <- 0.002 # A smaller share of the limit may be the cost of setting the loop up.
  steady_ratio <- 0.9 # The growth per iteration is steady if it keeps this much of its last value.
  before <- rate <- c(NA, NA)
  function() {
    done <<- done + 1
    if (done < due) {
      return()
    }
    due <<- 2 * done
    load <- graph_load()
    growth <- load - before
    steady <- growth > min_share & growth / (done / 2) >= steady_ratio * rate
    before <<- load
    rate <<- growth / (done / 2)
    projected <- ifelse(steady %in% TRUE, load + rate * (iterations - done), 0)
    if (max(projected) > 1 && max(projected) > projection_margin(names)) {
      refuse_too_large(projected, paste("A loop of", big_number(iterations), "iterations"))
    }
  }
}

# Returns the factor by which an extrapolation must exceed the limit to be trusted. The later
# iterations of a loop that branches may do less, or never run.
projection_margin <- function(names) {
  if (any(c("break", "return") %in% names)) {
    return(Inf)
  }
  if (any(c("if", "switch", "while") %in% names)) 10 else 1.25
}

# This overrides `for`. The loop runs as a promise, so that return() leaves the user's function.
guarded_for <- function(variable, values, code) {
  if (is_traced(values)) values <- as.list(values)
  guard <- loop_guard(length(values), all.names(substitute(code)))
  body <- call("{", as.call(list(guard)), substitute(code))
  loop <- as.call(list(`for`, substitute(variable), call("quote", values), body))
  do.call(delayedAssign, list("result", loop, parent.frame(), environment()))
  get("result")
}

# Wraps `fun` in a loop_guard(), for a function such as lapply() to call `iterations` times.
guarded_function <- function(fun, iterations) {
  fun <- find_override(fun)
  guard <- loop_guard(iterations, setdiff(all.names(body(fun)), "return"))
  function(...) {
    guard()
    fun(...)
  }
}
