# Shares a course's parts among the workers of the user's future::plan().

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

# Gives what run_leg() does.
run_on_workers <- function(course, task, settings, checkpoint) {
  count <- length(course$parts)
  crew <- new_crew(count)
  # Workers stop when they see this file. It stays for any that have not answered.
  stop_file <- tempfile("gpubayes-stop-", tempdir(check = TRUE))
  old <- options(future.globals.maxSize = Inf)
  on.exit({
    if (all(lengths(crew$outcomes) > 0) && all(lengths(crew$failures) == 0)) {
      unlink(stop_file)
    } else {
      file.create(stop_file)
    }
    options(old)
  })
  if (!is.null(checkpoint)) save_checkpoint(checkpoint, course)
  order <- list(
    task = task, settings = replace(settings, "progress", FALSE), options = read_options(),
    variables = loaded_from$variables, home = this_host(), process = Sys.getpid(),
    stop_file = stop_file, count = count,
    checkpoint = checkpoint[names(checkpoint) %in% c("path", "run", "defaults", "unmarked")]
  )
  workers <- NULL
  interrupt <- tryCatch(interrupt = identity, {
    workers <- survey_workers(count, dirname(stop_file))
    order$hosts <- workers$hosts
    for (i in seq_len(count)) {
      crew$futures[[i]] <- start_future(
        quote(work(number, part, order)),
        work = run_worker, number = i, part = course$parts[[i]], order = order
      )
    }
    await_workers(crew, Inf, settings$progress, scheduled = is.null(workers))
    NULL
  })
  if (!is.null(interrupt)) {
    file.create(stop_file)
    await_workers(crew, if (isTRUE(workers$all_see)) Inf else 0.7, FALSE, is.null(workers))
  }

  lost <- which(!vapply(crew$outcomes, function(outcome) is.list(outcome[["part"]]), NA))
  for (i in setdiff(seq_len(count), lost)) {
    course$parts[[i]] <- crew$outcomes[[i]]$part
    interrupt <- interrupt %||% crew$outcomes[[i]]$interrupt
  }
  losses <- unlist(Map(describe_loss, course$parts[lost], crew$outcomes[lost]))
  list(course = course, interrupt = interrupt, lost = lost, losses = losses)
}

# A future of the call, or the error that kept it from starting. A scheduler is asked for a free
# place before each job, and that can fail as a poll can.
start_future <- function(call, ...) {
  call <- bquote({
    loadNamespace("gpubayes")
    .(call)
  })
  for (pause in c(0, 1, 4, 16)) {
    Sys.sleep(pause)
    future <- tryCatch(
      future::future(call, substitute = FALSE, globals = list(...), seed = NULL),
      error = identity
    )
    if (!inherits(future, "error") || inherits(future, "FutureError")) break
  }
  future
}

# The `hosts` of the workers that will get a part, and whether they `all_see` the caller's temporary
# `folder`. NULL under a scheduler, where asking would start jobs of its own.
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
    list(hosts = of_parts(answers, "host"), all_see = all(of_parts(answers, "sees")))
  }
}

describe_loss <- function(part, error) {
  chains <- paste(unique(part$first + c(1, part$chains)), collapse = " to ")
  paste0(
    "The worker with chain", if (part$chains > 1) "s", " ", chains,
    if (is.null(error)) " did not answer." else paste(" failed:", conditionMessage(error))
  )
}
