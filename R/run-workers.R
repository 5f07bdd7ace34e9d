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
  # Workers on this machine stop when this file goes.
  leash <- tempfile("gpubayes-run-")
  file.create(leash)
  old <- options(future.globals.maxSize = Inf)
  on.exit({
    unlink(leash)
    options(old)
  })
  if (!is.null(checkpoint)) save_checkpoint(checkpoint, course)
  order <- list(
    task = task, settings = replace(settings, "progress", FALSE), options = read_options(),
    home = this_host(), process = Sys.getpid(), leash = leash, count = count,
    checkpoint = checkpoint[names(checkpoint) %in% c("path", "run", "defaults", "unmarked")]
  )
  crew <- list2env(list(futures = vector("list", count), outcomes = vector("list", count)))
  interrupt <- tryCatch(interrupt = identity, {
    order$hosts <- worker_hosts(count)
    for (i in seq_len(count)) {
      crew$futures[[i]] <- start_future(
        quote(work(number, part, order)),
        work = run_worker, number = i, part = course$parts[[i]], order = order
      )
    }
    await_workers(crew, Inf, settings$progress)
    NULL
  })
  if (!is.null(interrupt)) {
    unlink(leash)
    await_workers(crew, if (identical(unique(order$hosts), order$home)) Inf else 0.7, FALSE)
  }

  lost <- which(!vapply(crew$outcomes, function(outcome) is.list(outcome[["part"]]), NA))
  for (i in setdiff(seq_len(count), lost)) {
    course$parts[[i]] <- crew$outcomes[[i]]$part
    interrupt <- interrupt %||% crew$outcomes[[i]]$interrupt
  }
  losses <- unlist(Map(describe_loss, course$parts[lost], crew$outcomes[lost]))
  list(course = course, interrupt = interrupt, lost = lost, losses = losses)
}

# A future of the call, or the error that kept it from starting.
start_future <- function(call, ...) {
  tryCatch(error = identity, {
    call <- bquote({
      loadNamespace("gpubayes")
      .(call)
    })
    future::future(call, substitute = FALSE, globals = list(...), seed = NULL)
  })
}

# The machine of each worker that will get a part. NULL where asking would start jobs of its own.
worker_hosts <- function(count) {
  plan <- future::plan("next")
  count <- min(count, count_workers())
  if (inherits(plan, "multicore")) {
    rep(this_host(), count)
  } else if (inherits(plan, "cluster")) {
    # This also has them all load the package at once.
    ask <- body(this_host)
    futures <- lapply(seq_len(count), function(i) start_future(ask))
    vapply(futures, function(future) tryCatch(future::value(future), error = function(e) ""), "")
  }
}

# Fills in each future's outcome, which is its value or its error, as it comes.
await_workers <- function(crew, seconds, progress) {
  deadline <- Sys.time() + seconds
  if (progress) cli::cli_progress_bar("Sampling on workers", total = length(crew$futures))
  repeat {
    open <- which(lengths(crew$outcomes) == 0 & !vapply(crew$futures, is.null, NA))
    if (progress) cli::cli_progress_update(set = length(crew$futures) - length(open))
    if (length(open) == 0 || Sys.time() > deadline) break
    Sys.sleep(0.01)
    for (i in open) {
      future <- crew$futures[[i]]
      crew$outcomes[i] <- list(tryCatch(error = identity, {
        if (inherits(future, "error")) stop(future)
        if (future::resolved(future)) future::value(future)
      }))
    }
  }
}

describe_loss <- function(part, error) {
  chains <- paste(unique(part$first + c(1, part$chains)), collapse = " to ")
  paste0(
    "The worker with chain", if (part$chains > 1) "s", " ", chains,
    if (is.null(error)) " did not answer." else paste(" failed:", conditionMessage(error))
  )
}

run_worker <- function(number, part, order) {
  at_home <- this_host() == order$home
  gpus <- if (order$settings$device == "cpu") 0 else nrow(gpu_info()$gpus)
  old <- gpu_options(worker_options(number, order, this_host(), read_options(), gpus))
  on.exit(gpu_options(old))
  save <- function(part) save_part(order$checkpoint, number, part)
  # Signal 0 asks whether a process exists, but on Windows would end it.
  orphaned <- function() .Platform$OS.type == "unix" && !tools::pskill(order$process, 0)
  halted <- function() {
    gone <- at_home && (!file.exists(order$leash) || orphaned())
    # A terminal sends Ctrl-C to the workers too, and it must arrive while run_part() listens.
    if (gone) Sys.sleep(0.02)
    gone
  }
  ran <- run_part(part, order$task, order$settings, if (!is.null(order$checkpoint)) save, halted)
  if (!is.null(order$checkpoint)) save(ran$part)
  ran
}

# The workers of one machine divide its threads and take its GPUs in turn. On the caller's machine
# they start from the caller's options, and elsewhere from their `own`.
worker_options <- function(number, order, host, own, gpus) {
  at_home <- host == order$home
  hosts <- order$hosts %||% if (at_home) rep(host, order$count)
  start <- if (at_home) order$options else own
  place <- max(sum(utils::head(hosts, (number - 1) %% max(length(hosts), 1) + 1) == host), 1)
  list(
    threads = max(start$threads %/% max(sum(hosts == host), 1), 1),
    gpu = (start$gpu + place - 2) %% max(gpus, 1) + 1,
    memory_limit = order$options$memory_limit
  )
}
