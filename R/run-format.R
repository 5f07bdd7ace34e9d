# Stores a run's state in fits and checkpoints. No other file knows the stored names of its fields.

# This is the version of a checkpoint's contents and of `fit$sampler`. Raise it, and migrate older
# ones in open_sampler_format(), when the run state or a sampler's archive changes. Format 2 only
# adds fields: those of new priors, each chain group's own sums of a regression's effects, the
# momenta of a panel's transport moves, and gpu_sample()'s choice of sampler and its draws'
# statistics. The samplers read format 1 without them.
sampler_format_version <- 2L

open_sampler_format <- function(stored, what) {
  if (!isTRUE(stored$format_version <= sampler_format_version)) {
    fail(what, " was made by a later version of gpubayes. Update the package.")
  }
  stored
}

# These are the classes of a checkpoint's file and of the file in which a worker saves its batch.
checkpoint_class <- "gpubayes_checkpoint"
batch_file_class <- "gpubayes_checkpoint_part"

batch_paths <- function(path, numbers) {
  sprintf("%s-part%d", path, numbers)
}

# These fields are stored under another name.
stored_names <- c(
  fingerprint = "identity", run_id = "run", run_state = "course", batch = "part",
  batches = "parts", extension = "leg", max_detailed = "most_detailed"
)

rename_fields <- function(fields, from, to) {
  at <- match(names(fields), from, 0)
  names(fields)[at > 0] <- to[at]
  for (name in intersect(names(fields), c("run_state", "course"))) {
    fields[[name]] <- rename_fields(fields[[name]], from, to)
  }
  fields
}

to_stored_names <- function(fields) {
  rename_fields(fields, names(stored_names), stored_names)
}

from_stored_names <- function(fields) {
  rename_fields(fields, stored_names, names(stored_names))
}

# Adds what gpu_extend() continues from to a record's `sampler`.
store_run_state <- function(sampler, run_state, seed) {
  batches <- lapply(run_state$batches, `[`, c("first", "chains", "sweeps", "state"))
  stored <- to_stored_names(
    list(seed = seed, key = run_state$key, detailed = run_state$detailed, batches = batches)
  )
  stored$statistics <- run_state$statistics
  replace(sampler, names(stored), stored)
}

# Returns the state in which a fit's run ended.
stored_run_state <- function(fit, spec) {
  sampler <- from_stored_names(fit$sampler)
  c(fit$sampling[c("warmup", "thin")], sampler[c("key", "detailed")], list(
    draws = fit$draws, statistics = sampler$statistics, details = stored_details(spec, fit),
    batches = lapply(sampler$batches, c, kept = 0L)
  ))
}

# Returns a fit's record of its model, without its draws and the state of its run.
fit_record <- function(fit) {
  record <- unclass(fit)
  record[c("draws", "sampling", "diagnostics", "kept")] <- NULL
  record$sampler[c("seed", "key", "detailed", "statistics", stored_names[["batches"]])] <- NULL
  record
}
