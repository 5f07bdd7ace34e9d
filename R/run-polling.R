# Waits for futures. On a cluster each poll is a call to the scheduler, which may fail for a while.

# The `crew` is an environment, so that what has come survives Ctrl-C. Each future has an outcome,
# which is its value or its error, and a record of the polls that have failed in a row.
new_crew <- function(count) {
  empty <- vector("list", count)
  list2env(list(futures = empty, outcomes = empty, failures = empty))
}

# Fills in the outcomes as they come, for at most `seconds`.
await_workers <- function(crew, seconds, progress, scheduled) {
  began <- now_seconds()
  if (progress) cli::cli_progress_bar("Sampling on workers", total = length(crew$futures))
  repeat {
    open <- which(lengths(crew$outcomes) == 0 & !vapply(crew$futures, is.null, NA))
    if (progress) cli::cli_progress_update(set = length(crew$futures) - length(open))
    waited <- now_seconds() - began
    if (length(open) == 0 || waited >= seconds) break
    Sys.sleep(min(poll_delay(waited, scheduled), seconds - waited))
    for (i in open) crew$outcomes[i] <- list(poll_worker(crew, i))
  }
}

# The end of a run is noticed at most a tenth late, beyond the shortest delay.
poll_delay <- function(waited, scheduled) {
  range <- if (scheduled) c(0.5, 30) else c(0.01, 1)
  min(max(waited / 10, range[1]), range[2])
}

# The outcome of a future, or NULL if it is not known yet.
poll_worker <- function(crew, i) {
  future <- crew$futures[[i]]
  if (inherits(future, "error")) {
    return(future)
  }
  # result() fails only if the answer cannot be fetched, and value() also if it is an error.
  answer <- tryCatch(if (future::resolved(future)) future::result(future), error = identity)
  if (!inherits(answer, "error")) {
    crew$failures[i] <- list(NULL)
    return(if (!is.null(answer)) tryCatch(future::value(future), error = identity))
  }
  failures <- crew$failures[[i]] %||% list(first = answer, since = now_seconds(), count = 0)
  failures$count <- failures$count + 1
  crew$failures[[i]] <- failures
  # A FutureError is how future reports a dead worker. Any other error says nothing of the worker,
  # and a scheduler that restarts can be silent for minutes.
  minutes <- if (inherits(answer, "FutureError")) 0 else 15
  if (failures$count >= 5 && now_seconds() - failures$since >= 60 * minutes) {
    return(failures$first)
  }
  if (failures$count == 5) {
    inform(
      "Worker ", i, " cannot be polled (", conditionMessage(answer), "). Trying again for ",
      minutes, " minutes."
    )
  }
  NULL
}
