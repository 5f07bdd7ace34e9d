# This file overrides Reduce(). Its first steps are run one by one, until the state depends on a
# parameter and has its lasting form. The rest are one loop if they can be, and otherwise unrolled.

# Fewer steps than this are unrolled, since a loop's nodes would not be many fewer.
min_loop_steps <- 16

# While the state's form changes within this many steps, those are unrolled and the loop is tried
# again, up to the second number of times.
max_peeled_steps <- 100
max_loop_attempts <- 4

# The user is told when this many steps are unrolled, which takes seconds.
slow_unrolled_steps <- 2000

traced_reduce <- function(f, x, init, right = FALSE, accumulate = FALSE, simplify = TRUE) {
  f <- match_traced(f)
  if (!is_traced(x) && (!is.vector(x) || is.object(x))) x <- as.list(x)
  positions <- if (right) rev(seq_len(length(x))) else seq_len(length(x))
  if (length(x) == 0) {
    return(if (!missing(init)) init)
  }
  if (missing(init)) {
    init <- x[[positions[1]]]
    positions <- positions[-1]
  }
  run <- new_recursion(f, x, positions, init, right, accumulate)
  # On data alone, a function of the language is R's own.
  plain <- if (!is_users_function(tracer$originals[[f]] %||% f)) tracer$originals[[f]]
  if (!is.null(plain) && !holds_traced(list(x, init))) run$f <- plain
  unroll(run, length(positions), function(state) !is.atomic(state) && holds_traced(state))
  is_sum <- identical(plain, `+`) && is.list(x)
  reason <- if (!is_sum) loop_if_long(run, simplify)
  unroll_rest(run, reason)
  if (accumulate) accumulated(run, simplify) else run$state
}

# A recursion has `done` some of its steps. If it accumulates, `states` are those so far. A loop's
# scalar states are `joined` in one vector.
new_recursion <- function(f, x, positions, init, right, accumulate) {
  list2env(list(
    f = f, x = x, positions = positions, right = right, state = init, done = 0,
    states = if (accumulate) list(init)
  ))
}

steps_left <- function(run) {
  length(run$positions) - run$done
}

# Runs `count` steps one by one, or fewer if a state `is_last`.
unroll <- function(run, count, is_last = function(state) FALSE) {
  f <- run$f
  x <- run$x
  right <- run$right
  state <- run$state
  states <- if (!is.null(run$states)) vector("list", count)
  guard <- loop_guard(count, setdiff(all.names(body(f)), "return"))
  done <- 0
  for (i in run$positions[run$done + seq_len(count)]) {
    guard()
    state <- if (right) forceAndCall(2, f, x[[i]], state) else forceAndCall(2, f, state, x[[i]])
    done <- done + 1
    if (!is.null(states)) states[done] <- list(state)
    if (is_last(state)) break
  }
  run$state <- state
  run$states <- c(run$states, states[seq_len(done)])
  run$done <- run$done + done
}

unroll_rest <- function(run, reason) {
  count <- steps_left(run)
  if (is.null(reason)) {
    return(unroll(run, count))
  }
  outer <- tracer$unrolled
  on.exit(tracer$unrolled <- outer)
  tracer$unrolled <- paste("Reduce() could not be kept as one loop.", reason, sep = "\n")
  unroll(run, count)
  if (count >= slow_unrolled_steps) {
    inform(
      tracer$unrolled, "\nIts ", big_number(count), " steps were unrolled, which is slower.",
      class = "gpubayes_unrolled"
    )
  }
}

# Returns the reason if a long recursion could not be a loop.
loop_if_long <- function(run, simplify) {
  # Differential equations are unrolled into scalars.
  if (!is.null(tracer$path)) {
    return(NULL)
  }
  # Loops do not nest, so the shorter one is unrolled.
  if (!is.null(tracer$loop)) {
    if (steps_left(run) > max(tracer$loop$steps, max_peeled_steps)) {
      fail("It is a longer Reduce() within another.")
    }
    return(NULL)
  }
  attempts <- 1
  while (steps_left(run) >= min_loop_steps) {
    is_strict <- attempts < max_loop_attempts
    loop <- trace_loop(stepped_body(run), run$state, steps_left(run), is_strict)
    if (is.null(loop$reason)) {
      return(take_loop(run, loop, simplify))
    }
    if (is.null(loop$step) || !is_strict) {
      return(loop$reason)
    }
    if (loop$step <= max_peeled_steps) unroll(run, loop$step)
    attempts <- if (loop$step <= max_peeled_steps) attempts + 1 else max_loop_attempts
  }
  NULL
}

stepped_body <- function(run) {
  positions <- run$positions[run$done + seq_len(steps_left(run))]
  function(state) {
    element <- extract_steps(run$x, list(new_stepped(positions)))
    if (run$right) run$f(element, state) else run$f(state, element)
  }
}

take_loop <- function(run, loop, simplify) {
  steps <- steps_left(run)
  if (!is.null(run$states)) {
    if (simplify && is_traced(run$state) && all(vapply(run$states, is_scalar_state, NA))) {
      joined <- carried_history(loop$parts[[1]], steps)
      if (!is.null(names(run$state))) names(joined) <- rep(names(run$state), steps)
      run$joined <- joined
    } else {
      run$states <- c(run$states, loop_history(run$state, loop$parts, steps))
    }
  }
  run$state <- loop$last
  run$done <- run$done + steps
  NULL
}

is_scalar_state <- function(state) {
  !is.list(state) && length(state) == 1
}

# As in R, states of length 1 are joined.
accumulated <- function(run, simplify) {
  states <- run$states
  if (!is.null(run$joined)) {
    all <- rearrange(c, c(states, list(run$joined)))
    return(if (run$right) rev(all) else all)
  }
  if (run$right) states <- rev(states)
  if (!simplify || length(states[[length(states)]]) != 1 || any(lengths(states) != 1)) {
    return(states)
  }
  if (any_traced(states)) do.call(traced_c, states) else unlist(states, recursive = FALSE)
}
