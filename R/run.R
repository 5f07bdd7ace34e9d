# Runs any sampler to a fit. docs/runs.md describes a job, a course, its legs and its parts.

# `start(inputs, plan)` makes the sampler, whose draws are of `variables`. It may be sent to a
# worker, so it is a function of the package. The rest are called in this process:
#   fill(fit, course)          adds the model's own fields to a fit that has its draws
#   identify()                 what a checkpoint must match; see other_job(). Its `labels` are
#                              a list of the groups' or units' names, in the state's order
#   complete(draws, earlier)   makes new draws, which follow `earlier` ones, into the fit's
#   details(fit)               the details as the sampler gave them, `detail_size` values a draw
#   warn(fit)                  gives the model's own warnings
#   check_released(course, path)  refuses a checkpoint in format 1, which has no labels, if it must
# `sketch` sums up the coded data, which an extension codes again with the user's functions.
new_job <- function(fit, start, inputs, variables, fill, identify, sketch = NULL, detail_size = 0,
                    complete = function(draws, earlier) draws, details = function(fit) NULL,
                    warn = function(fit) NULL, check_released = function(course, path) NULL) {
  if (differs(fit$sampler[["sketch"]] %||% sketch, sketch)) {
    fail(
      "The formula no longer gives the values that were fitted.\n",
      "A function or a variable that it uses from outside `data` has changed."
    )
  }
  fit$sampler$sketch <- sketch
  list(
    fit = fit, task = list(start = start, inputs = inputs, variables = variables),
    variables = length(variables), fill = fill, detail_size = detail_size, complete = complete,
    details = details, warn = warn, check_released = check_released,
    identify = function() {
      identity <- identify()
      identity$model <- list(variables, sketch, identity$model)
      identity$labels <- hash_columns(unname(identity$labels))
      c(list(kind = class(fit)[1]), identity)
    }
  )
}

# `course` is that of a fit to be extended.
run_sampler <- function(job, plan, course = first_course(plan)) {
  course <- plan_leg(course, plan$draws, job)
  locks <- lock_checkpoint(plan$checkpoint)
  on.exit(unlock_checkpoint(locks))
  checkpoint <- open_checkpoint(plan, job, course, locks)
  course <- checkpoint$course %||% course
  interrupt <- NULL
  # A first Ctrl-C between the sweeps must not lose the draws, so it waits for the fit.
  defer_interrupt <- function(condition) {
    if (is.null(interrupt)) {
      interrupt <<- condition
      inform("Finishing the fit. Another Ctrl-C abandons it.")
      tryInvokeRestart("resume")
    }
  }
  withCallingHandlers(interrupt = defer_interrupt, repeat {
    ran <- run_leg(course, job$task, plan, checkpoint)
    interrupt <- interrupt %||% ran$interrupt
    course <- join_leg(ran$course, job, setdiff(seq_along(course$parts), ran$lost))
    fit <- if (!is.null(course)) fit_of(course, job)
    is_whole <- is_finished(ran$course) && length(ran$lost) == 0
    more <- if (is.null(interrupt) && is_whole) draws_wanted(fit, plan) else 0
    course <- if (more > 0) further_leg(course, more, job)
    if (is.null(course) || !is.null(interrupt)) break
  })
  if (is.null(fit)) {
    if (!is.null(interrupt)) pass_on_interrupt(interrupt)
    fail("No worker returned any draws.\n", ran$losses[1])
  }
  warn_of_run(fit, plan, !is.null(interrupt), ran)
  job$warn(fit)
  warn_of_convergence(fit)
  fit
}

first_course <- function(plan) {
  sizes <- tabulate(rep_len(seq_len(min(count_workers(), plan$chains)), plan$chains))
  parts <- Map(function(chains, end) {
    list(first = end - chains, chains = chains, sweeps = 0L, kept = 0L)
  }, sizes, cumsum(sizes))
  c(plan[c("warmup", "thin")], list(key = .Call(C_chain_key, plan$seed), parts = parts))
}

# Gives the `course`, any `interrupt`, and the parts that were `lost` with the text of the `losses`.
run_leg <- function(course, task, plan, checkpoint) {
  settings <- c(
    plan[c("device", "precision", "progress", "checkpoint_interval")],
    course[c("warmup", "thin", "key")], course$leg
  )
  finished <- is_finished(course)
  numbers <- seq_along(course$parts)
  if (finished && length(part_files(checkpoint, numbers)) == 0) {
    return(list(course = course))
  }
  ran <- if (uses_workers() && !finished) {
    run_on_workers(course, task, settings, checkpoint)
  } else {
    run_here(course, task, settings, checkpoint)
  }
  # The files of lost workers may be further on than the course.
  if (!is.null(checkpoint) && save_checkpoint(checkpoint, ran$course)) {
    unlink(part_files(checkpoint, setdiff(numbers, ran$lost)), expand = FALSE)
  }
  ran
}

run_here <- function(course, task, settings, checkpoint) {
  for (i in seq_along(course$parts)) {
    save <- function(part) {
      course$parts[[i]] <- part
      save_checkpoint(checkpoint, course)
    }
    ran <- run_part(course$parts[[i]], task, settings, if (!is.null(checkpoint)) save)
    course$parts[[i]] <- ran$part
    if (!is.null(ran$interrupt)) break
  }
  list(course = course, interrupt = ran$interrupt)
}

fit_of <- function(course, job) {
  fit <- job$fit
  parts <- course$parts
  fit$draws <- course$draws
  fit$sampling <- list(
    chains = ncol(course$draws), warmup = course$warmup, draws = nrow(course$draws),
    thin = course$thin, device = paste(unique(of_parts(parts, "device")), collapse = "+"),
    precision = parts[[1]]$precision
  )
  fit$sampler[c("key", "detailed", "parts")] <- list(
    course$key, course$detailed, lapply(parts, `[`, c("first", "chains", "sweeps", "state"))
  )
  diagnose_fit(job$fill(fit, course))
}

# The parts' means of something that the sampler averages after warm-up.
pool_average <- function(course, name, value = function(averages) averages[[name]]) {
  sampled <- as.double(of_parts(course$parts, "sweeps") - course$warmup)
  shares <- proportions(of_parts(course$parts, "chains") * sampled)
  Reduce(`+`, Map(function(part, share) share * value(part$averages), course$parts, shares))
}

# How many more draws a chain should make for `until_ess`. An estimate of ESS is noisy, so the run
# grows by at least a quarter and at most fourfold.
draws_wanted <- function(fit, plan) {
  growth <- shortfall(fit, plan$until_ess)
  draws <- fit$sampling$draws
  if (growth == 0) 0 else min(ceiling(draws * min(max(growth, 0.25), 3)), plan$max_draws - draws)
}

# Roughly the share by which a run must grow, or 0 if it has met the target.
shortfall <- function(fit, target) {
  if (is.null(target)) {
    return(0)
  }
  diagnostics <- checked_diagnostics(fit)
  if (anyNA(diagnostics)) {
    return(Inf)
  }
  ess <- min(diagnostics[, c("ess_bulk", "ess_tail")])
  max(if (ess < target) 1.15 * target / ess - 1, if (max(diagnostics[, "rhat"]) > most_rhat) 0.5, 0)
}

# NULL if there is no room for it.
further_leg <- function(course, draws, job) {
  tryCatch(plan_leg(course, draws, job), gpubayes_error = function(error) {
    warn("The run cannot grow. ", conditionMessage(error), class = "gpubayes_convergence")
    NULL
  })
}

# As R treats an interrupt that nothing has caught.
pass_on_interrupt <- function(interrupt) {
  signalCondition(interrupt)
  invokeRestart("abort")
}

warn_of_run <- function(fit, plan, interrupted, ran) {
  sampling <- fit$sampling
  resume <- if (!is.null(plan$checkpoint)) "The same call resumes from the checkpoint."
  if (length(ran$losses) > 0) {
    left <- cli::pluralize("The fit has the other {sampling$chains} chain{?s}.")
    warn(paste(c(ran$losses, left, resume), collapse = "\n"), class = "gpubayes_workers")
  }
  if (interrupted) {
    few <- length(fit$sampler$detailed) < ran$course$most_detailed / 2
    warn(
      "Interrupted. The fit has the ", big_number(sampling$draws), " draws that each chain had ",
      "made", if (few) ", and few unit-level draws", ".\n",
      resume %||% "gpu_extend() continues it.",
      class = "gpubayes_interrupted"
    )
  } else if (!is_finished(ran$course, except = ran$lost)) {
    warn(
      "A worker stopped early. The fit has ", counted(sampling$draws, "draw"), " from each of ",
      counted(sampling$chains, "chain"), ".\n", resume %||% "gpu_extend() continues it.",
      class = "gpubayes_workers"
    )
  } else if (shortfall(fit, plan$until_ess) > 0 && sampling$draws >= plan$max_draws) {
    warn(
      "The run stopped at `max_draws`, ", big_number(plan$max_draws), ", short of an ESS of ",
      big_number(plan$until_ess), " with R-hat at most ", most_rhat, ".\n",
      "gpu_extend() continues it.",
      class = "gpubayes_convergence"
    )
  }
}
