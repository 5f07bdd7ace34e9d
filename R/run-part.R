# Runs some of a fit's chains in this process. The C++ returns often, so that R can draw the
# progress bar, hear Ctrl-C and save.

# Gives the `part` at the end of the leg, or as it was at an `interrupt` or when `halted()`.
# `save(part)` is called at intervals.
run_part <- function(part, task, settings, save = NULL, halted = function() FALSE) {
  if (part$kept == settings$draws) {
    return(list(part = part))
  }
  plan <- c(settings, part[c("first", "chains", "sweeps")])
  plan$draws <- settings$draws - part$kept
  plan$detailed <- settings$detailed[settings$detailed > part$kept] - part$kept
  plan[c("state", "variables")] <- list(part$state, task$variables)
  run <- NULL
  on.exit(if (!is.null(run)) .Call(C_close_chains, run$handle))
  interrupt <- tryCatch(interrupt = identity, {
    run <- task$start(task$inputs, plan)
    save_now <- if (!is.null(save)) function() save(part_so_far(part, run, plan))
    advance_chains(run, plan, save_now, halted)
    NULL
  })
  list(part = if (is.null(run)) part else part_so_far(part, run, plan), interrupt = interrupt)
}

now_seconds <- function() {
  unclass(Sys.time())
}

advance_chains <- function(run, plan, save, halted) {
  if (plan$progress) {
    total <- max(plan$sweeps, plan$warmup) + as.double(plan$draws) * plan$thin
    cli::cli_progress_bar(paste("Sampling on the", toupper(run$device)), total = total)
  }
  interval <- plan$checkpoint_interval %||% 60
  due <- now_seconds() + interval
  repeat {
    done <- .Call(C_advance_chains, run$handle, min(0.1, interval))
    if (plan$progress) {
      cli::cli_progress_update(set = done[1], status = if (done[1] < plan$warmup) "warm-up" else "")
    }
    if (done[2] == plan$draws || halted()) break
    began <- now_seconds()
    if (!is.null(save) && began >= due) {
      save()
      # By default, saving takes at most a fortieth of the time.
      now <- now_seconds()
      due <- now + (plan$checkpoint_interval %||% max(interval, 40 * (now - began)))
    }
  }
}

part_so_far <- function(part, run, plan) {
  now <- .Call(C_chain_state, run$handle)
  if (now$sweeps == part$sweeps) {
    return(part)
  }
  rows <- seq_len(sum(plan$detailed <= now$kept) * part$chains)
  part$draws <- bind_arrays(list(part$draws, slice_array(run$draws, seq_len(now$kept))))
  part$details <- bind_details(part$details, lapply(run$details, slice_array, rows))
  now$kept <- part$kept + now$kept
  replace(part, c(names(now), "device", "precision"), c(now, run[c("device", "precision")]))
}
