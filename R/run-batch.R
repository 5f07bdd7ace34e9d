# Runs one batch of chains in this process. The C++ returns often, so that R can draw the progress
# bar, notice Ctrl-C and save.
#
# A batch is the chains of one C++ sampler: the index of its `first` chain from 0, its number of
# `chains`, the `sweeps` made, and the number of draws `kept` in this extension. Once it has run, it
# also has those `draws`, `statistics` and `details`, and the sampler's `state` and
# `averages`.

# The C++ returns after this many seconds, which is too short for Ctrl-C to seem slow.
advance_seconds <- 0.1

# By default a crash loses at most this many seconds of work, unless saving is slow. Then the
# interval is this multiple of a save's time, so that saving takes at most 2.5% of the run.
default_save_interval <- 60
save_interval_ratio <- 40

# Returns the `batch` at the end of the extension, or as it was at an `interrupt` or when
# `must_stop()`. `save(batch)` is called at intervals.
run_batch <- function(batch, spec, settings, save = NULL, must_stop = function() FALSE) {
  if (batch$kept == settings$draws) {
    return(list(batch = batch))
  }
  plan <- c(settings, batch[c("first", "chains", "sweeps")])
  plan$draws <- settings$draws - batch$kept
  plan$detailed <- settings$detailed[settings$detailed > batch$kept] - batch$kept
  plan[c("state", "variables")] <- list(batch$state, spec$variables)
  if (is_sharded()) {
    plan$sharded <- TRUE
    # Ranks are often short of memory, and R would keep the set-up's garbage for the whole run.
    gc()
  }
  sampler <- NULL
  on.exit(if (!is.null(sampler)) .Call(C_close_chains, sampler$handle))
  interrupt <- tryCatch(interrupt = identity, {
    sampler <- start_sampler(spec, plan)
    save_now <- if (!is.null(save)) function() save(batch_so_far(batch, sampler, plan))
    advance_chains(sampler, plan, save_now, must_stop)
    NULL
  })
  if (!is.null(interrupt)) end_ranks()
  if (!is.null(sampler)) batch <- batch_so_far(batch, sampler, plan)
  list(batch = batch, interrupt = interrupt)
}

now_seconds <- function() {
  unclass(Sys.time())
}

advance_chains <- function(sampler, plan, save, must_stop) {
  if (plan$progress) {
    total <- max(plan$sweeps, plan$warmup) + as.double(plan$draws) * plan$thin
    cli::cli_progress_bar(paste("Sampling on the", toupper(sampler$device)), total = total)
  }
  interval <- plan$checkpoint_interval %||% default_save_interval
  due <- now_seconds() + interval
  repeat {
    done <- .Call(C_advance_chains, sampler$handle, min(advance_seconds, interval))
    if (plan$progress) {
      cli::cli_progress_update(set = done[1], status = if (done[1] < plan$warmup) "warm-up" else "")
    }
    if (done[2] == plan$draws || must_stop()) break
    began <- now_seconds()
    if (!is.null(save) && on_any_rank(began >= due)) {
      save()
      now <- now_seconds()
      usual <- max(interval, save_interval_ratio * (now - began))
      due <- now + (plan$checkpoint_interval %||% usual)
    }
  }
}

batch_so_far <- function(batch, sampler, plan) {
  now <- .Call(C_chain_state, sampler$handle)
  if (now$sweeps == batch$sweeps) {
    return(batch)
  }
  rows <- seq_len(sum(plan$detailed <= now$kept) * batch$chains)
  batch$draws <- bind_arrays(list(batch$draws, slice_array(sampler$draws, seq_len(now$kept))))
  batch$statistics <- append_statistics(
    batch$statistics, slice_array(sampler$statistics, seq_len(now$kept)), batch$kept
  )
  batch$details <- bind_details(batch$details, lapply(sampler$details, slice_array, rows))
  now$kept <- batch$kept + now$kept
  now <- c(now, sampler[c("device", "precision")])
  replace(batch, names(now), now)
}
