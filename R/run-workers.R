# Shares a run's batches among the workers of the user's future::plan().

# Nobody has set a plan unless future is loaded.
uses_workers <- function() {
  isNamespaceLoaded("future") && !inherits(future::plan("next"), "sequential")
}

count_workers <- function() {
  if (uses_workers()) future::nbrOfWorkers() else 1
}

this_host <- function() {
  Sys.info()[["nodename"]]
}

# After Ctrl-C, workers that may not see the stop file get this many seconds to answer.
interrupt_grace_seconds <- 0.7

# A future that fails to start is tried again after these pauses, in seconds.
start_pauses <- c(0, 1, 4, 16)

# Returns what run_extension() does.
run_on_workers <- function(run_state, spec, settings, checkpoint) {
  count <- length(run_state$batches)
  workers <- new_worker_set(count)
  # Workers stop when they see this file. It stays for any that have not answered.
  stop_file <- tempfile("gpubayes-stop-", tempdir(check = TRUE))
  old <- options(future.globals.maxSize = Inf)
  on.exit({
    if (all(lengths(workers$outcomes) > 0) && all(lengths(workers$failures) == 0)) {
      unlink(stop_file)
    } else {
      file.create(stop_file)
    }
    options(old)
  })
  if (!is.null(checkpoint)) save_checkpoint(checkpoint, run_state)
  request <- list(
    spec = spec_for_workers(spec), settings = replace(settings, "progress", FALSE),
    options = read_options(), variables = loaded_from$variables, host = this_host(),
    process = Sys.getpid(), stop_file = stop_file, count = count,
    checkpoint = checkpoint[names(checkpoint) %in% c("path", "run_id", "defaults", "unmarked")]
  )
  survey <- NULL
  interrupt <- tryCatch(interrupt = identity, {
    survey <- survey_workers(count, dirname(stop_file))
    request$hosts <- survey$hosts
    for (i in seq_len(count)) {
      workers$futures[[i]] <- start_future(
        quote(work(number, batch, request)),
        work = run_worker, number = i, batch = run_state$batches[[i]], request = request
      )
    }
    await_workers(workers, Inf, settings$progress, scheduled = is.null(survey))
    NULL
  })
  if (!is.null(interrupt)) {
    file.create(stop_file)
    seconds <- if (isTRUE(survey$all_see)) Inf else interrupt_grace_seconds
    await_workers(workers, seconds, FALSE, is.null(survey))
  }

  lost <- which(!vapply(workers$outcomes, function(outcome) is.list(outcome[["batch"]]), NA))
  for (i in setdiff(seq_len(count), lost)) {
    run_state$batches[[i]] <- workers$outcomes[[i]]$batch
    interrupt <- interrupt %||% workers$outcomes[[i]]$interrupt
  }
  losses <- unlist(Map(describe_loss, run_state$batches[lost], workers$outcomes[lost]))
  list(run_state = run_state, interrupt = interrupt, lost = lost, losses = losses)
}

# Returns a future of the call, or the error that kept it from starting. A scheduler is asked for a
# free place before each job, and that can fail as a poll can.
start_future <- function(call, ...) {
  call <- bquote({
    loadNamespace("gpubayes")
    .(call)
  })
  for (pause in start_pauses) {
    Sys.sleep(pause)
    future <- tryCatch(
      future::future(call, substitute = FALSE, globals = list(...), seed = NULL),
      error = identity
    )
    if (!inherits(future, "error") || inherits(future, "FutureError")) break
  }
  future
}

# Returns the `hosts` of the workers that will get a batch, and whether they `all_see` the caller's
# temporary `folder`. It is NULL under a scheduler, where asking would start jobs of its own.
survey_workers <- function(count, folder) {
  plan <- future::plan("next")
  count <- min(count, count_workers())
  if (inherits(plan, c("multicore", "callr"))) {
    list(hosts = rep(this_host(), count), all_see = TRUE)
  } else if (inherits(plan, "cluster")) {
    # This also has them all load the package at once.
    ask <- bquote(list(host = .(body(this_host)), sees = dir.exists(.(folder))))
    futures <- lapply(seq_len(count), function(i) start_future(ask))
    answers <- lapply(futures, function(future) {
      tryCatch(future::value(future), error = function(error) list(host = "", sees = FALSE))
    })
    list(hosts = collect_field(answers, "host"), all_see = all(collect_field(answers, "sees")))
  }
}

describe_loss <- function(batch, error) {
  chains <- paste(unique(batch$first + c(1, batch$chains)), collapse = " to ")
  paste0(
    "The worker with chain", if (batch$chains > 1) "s", " ", chains,
    if (is.null(error)) " did not answer." else paste(" failed:", conditionMessage(error))
  )
}
