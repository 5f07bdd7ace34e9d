# Runs any model's sampler to a fit. docs/runs.md defines the terms.

# `spec` is from new_spec() and `plan` from sampling_plan(). gpu_extend() gives the `run_state`.
run_sampler <- function(spec, plan, run_state = new_run_state(plan)) {
  run_state <- plan_extension(run_state, plan$draws, spec)
  locks <- lock_checkpoint(plan$checkpoint)
  on.exit(unlock_checkpoint(locks))
  checkpoint <- open_checkpoint(plan, spec, run_state, locks)
  run_state <- checkpoint$run_state %||% run_state
  spec <- resumed_spec(spec, run_state)
  interrupt <- NULL
  # A first Ctrl-C between the sweeps must not lose the draws, so it waits for the fit.
  defer_interrupt <- function(condition) {
    end_ranks()
    if (is.null(interrupt)) {
      interrupt <<- condition
      inform("Finishing the fit. Another Ctrl-C abandons it.")
      tryInvokeRestart("resume")
    }
  }
  withCallingHandlers(interrupt = defer_interrupt, repeat {
    outcome <- run_extension(run_state, spec, plan, checkpoint)
    interrupt <- interrupt %||% outcome$interrupt
    run_state <- join_extension(outcome$run_state, spec, outcome$lost, plan$seed)
    fit <- if (!is.null(run_state)) new_fit(spec, run_state, plan$seed)
    is_complete <- is_finished(outcome$run_state) && length(outcome$lost) == 0
    more <- if (is.null(interrupt) && is_complete) draws_wanted(fit, plan) else 0
    more <- from_first_rank(more)
    run_state <- if (more > 0) try_extension(run_state, more, spec)
    if (on_any_rank(is.null(run_state)) || !is.null(interrupt)) break
  })
  if (is.null(fit)) {
    if (!is.null(interrupt)) pass_on_interrupt(interrupt)
    lines <- c("No worker returned any draws.", outcome$losses[1], resume_advice(plan))
    fail(paste(lines, collapse = "\n"))
  }
  warn_of_run(fit, plan, !is.null(interrupt), outcome)
  warn_of_fit(spec, fit)
  warn_of_convergence(fit)
  fit
}

# Returns the `run_state`, any `interrupt`, the numbers of the batches that were `lost`, and a
# sentence on each of those `losses`.
run_extension <- function(run_state, spec, plan, checkpoint) {
  settings <- c(
    plan[c("device", "precision", "progress", "checkpoint_interval")],
    run_state[c("warmup", "thin", "key")], run_state$extension
  )
  finished <- is_finished(run_state)
  numbers <- seq_along(run_state$batches)
  if (finished && length(batch_files(checkpoint, numbers)) == 0) {
    return(list(run_state = run_state))
  }
  run <- if (uses_workers() && !finished) run_on_workers else run_in_process
  outcome <- run(run_state, spec, settings, checkpoint)
  # The files of lost workers stay, because they may be further on than the run state.
  if (!is.null(checkpoint) && save_checkpoint(checkpoint, outcome$run_state)) {
    unlink(batch_files(checkpoint, setdiff(numbers, outcome$lost)), expand = FALSE)
  }
  outcome
}

run_in_process <- function(run_state, spec, settings, checkpoint) {
  for (i in seq_along(run_state$batches)) {
    save <- function(batch) {
      run_state$batches[[i]] <- batch
      save_checkpoint(checkpoint, run_state)
    }
    outcome <- run_batch(run_state$batches[[i]], spec, settings, if (!is.null(checkpoint)) save)
    run_state$batches[[i]] <- outcome$batch
    if (!is.null(outcome$interrupt)) break
  }
  list(run_state = run_state, interrupt = outcome$interrupt)
}

# This is how R treats an interrupt that nothing has caught.
pass_on_interrupt <- function(interrupt) {
  signalCondition(interrupt)
  invokeRestart("abort")
}

resume_advice <- function(plan) {
  if (!is.null(plan$checkpoint)) "The same call resumes from the checkpoint."
}

warn_of_run <- function(fit, plan, interrupted, outcome) {
  sampling <- fit$sampling
  resume <- resume_advice(plan)
  if (length(outcome$losses) > 0) {
    left <- cli::pluralize("The fit has the other {sampling$chains} chain{?s}.")
    warn(paste(c(outcome$losses, left, resume), collapse = "\n"), class = "gpubayes_workers")
  }
  if (interrupted) {
    few <- length(fit$sampler$detailed) < outcome$run_state$max_detailed / 2
    warn(
      "Interrupted. The fit has the ", big_number(sampling$draws), " draws that each chain had ",
      "made", if (few) ", and few unit-level draws", ".\n",
      resume %||% "gpu_extend() continues it.",
      class = "gpubayes_interrupted"
    )
  } else if (!is_finished(outcome$run_state, except = outcome$lost)) {
    warn(
      "A worker stopped early. The fit has ", counted(sampling$draws, "draw"), " from each of ",
      counted(sampling$chains, "chain"), ".\n", resume %||% "gpu_extend() continues it.",
      class = "gpubayes_workers"
    )
  } else if (ess_shortfall(fit, plan$until_ess) > 0 && sampling$draws >= plan$max_draws) {
    warn(
      "The run stopped at `max_draws`, ", big_number(plan$max_draws), ", short of an ESS of ",
      big_number(plan$until_ess), " with R-hat at most ", max_rhat, ".\n",
      "gpu_extend() continues it.",
      class = "gpubayes_convergence"
    )
  }
}
