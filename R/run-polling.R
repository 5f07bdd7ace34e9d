# Waits for futures. On a cluster each poll is a call to the scheduler, which may fail for a while.

# The pause between polls is this share of the time waited, so the end of a run is noticed at most
# that much late. Its bounds in seconds are higher for a scheduler, which other users share.
poll_share <- 0.1
poll_bounds <- list(local = c(0.01, 0.1), scheduler = c(0.5, 30))

# A worker is given up after this many failed polls in a row, so that one glitch costs no chains.
max_failed_polls <- 5

# A scheduler that restarts can be silent for minutes, so its own errors must also last this long.
scheduler_patience_minutes <- 15

# This is an environment, so that what has arrived survives Ctrl-C. Each future has an outcome,
# which is its value or its error, and a record of the polls that have failed in a row.
new_worker_set <- function(count) {
  empty <- vector("list", count)
  list2env(list(futures = empty, outcomes = empty, failures = empty))
}

# Fills in the outcomes as they come, for at most `seconds`.
await_workers <- function(workers, seconds, progress, scheduled) {
  began <- now_seconds()
  if (progress) cli::cli_progress_bar("Sampling on workers", total = length(workers$futures))
  repeat {
    open <- which(lengths(workers$outcomes) == 0 & !vapply(workers$futures, is.null, NA))
    if (progress) cli::cli_progress_update(set = length(workers$futures) - length(open))
    waited <- now_seconds() - began
    if (length(open) == 0 || waited >= seconds) break
    Sys.sleep(min(poll_delay(waited, scheduled), seconds - waited))
    for (i in open) workers$outcomes[i] <- list(poll_worker(workers, i))
  }
}

poll_delay <- function(waited, scheduled) {
  bounds <- if (scheduled) poll_bounds$scheduler else poll_bounds$local
  min(max(waited * poll_share, bounds[1]), bounds[2])
}

# Returns the outcome of a future, or NULL if it is not known yet.
poll_worker <- function(workers, i) {
  future <- workers$futures[[i]]
  if (inherits(future, "error")) {
    return(future)
  }
  # result() fails only if the answer cannot be fetched, and value() also if it is an error.
  answer <- tryCatch(if (future::resolved(future)) future::result(future), error = identity)
  if (!inherits(answer, "error")) {
    workers$failures[i] <- list(NULL)
    return(if (!is.null(answer)) tryCatch(future::value(future), error = identity))
  }
  failures <- workers$failures[[i]] %||% list(first = answer, since = now_seconds(), count = 0)
  failures$count <- failures$count + 1
  workers$failures[[i]] <- failures
  # A FutureError is how future reports a dead worker. Any other error says nothing of the worker.
  minutes <- if (inherits(answer, "FutureError")) 0 else scheduler_patience_minutes
  if (failures$count >= max_failed_polls && now_seconds() - failures$since >= 60 * minutes) {
    return(failures$first)
  }
  if (failures$count == max_failed_polls) {
    inform(
      "Worker ", i, " cannot be polled (", conditionMessage(answer), "). Trying again for ",
      minutes, " minutes."
    )
  }
  NULL
}
