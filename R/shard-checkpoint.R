# Keeps the ranks' checkpoints at the same sweep. Each rank first saves beside its checkpoint, and
# moves that file into place once all have theirs. So whenever one has moved on, the rest can.

rank_path <- function(path) {
  if (is_sharded() && is.character(path)) paste0(path, "-rank", ranks$rank) else path
}

staged_path <- function(path) {
  paste0(path, "-next")
}

write_shard <- function(fields, checkpoint) {
  staged <- staged_path(checkpoint$path)
  is_staged <- !on_any_rank(!write_stored(fields, checkpoint_class, staged, checkpoint))
  if (is_staged) commit_staged(checkpoint$path, checkpoint)
  is_staged
}

commit_staged <- function(path, checkpoint = NULL) {
  is_ours <- is.null(checkpoint) || is_replaceable(path, checkpoint_class, checkpoint)
  if (!is_ours || !file.rename(staged_path(path), path)) {
    refuse_checkpoint(path, "could not be replaced by \"", staged_path(path), "\"")
  }
}

# Completes a save that the end of the job cut short.
align_checkpoints <- function(path) {
  progress <- function(path) {
    if (!file.exists(path)) {
      return(list(sweeps = -1))
    }
    stored <- read_stored(path, checkpoint_class, function(...) refuse_checkpoint(path, ...))
    count <- stored$fingerprint$settings[["ranks"]] %||% 1
    if (count != ranks$count) refuse_checkpoint(path, "is of a run on ", counted(count, "rank"))
    list(run_id = stored$run_id, sweeps = sum(collect_field(stored$run_state$batches, "sweeps")))
  }
  own <- progress(path)
  all <- from_ranks(own)
  leader <- which.max(collect_field(all, "sweeps"))
  if (identical(own, all[[leader]])) {
    return(invisible())
  }
  if (!identical(progress(staged_path(path)), all[[leader]])) {
    fail(
      "The checkpoint \"", path, "\" is missing, or is not of the same run and sweep as that of ",
      "rank ", leader - 1, ".\nResume with the same ranks and all of their files, or delete the ",
      "files to start again."
    )
  }
  commit_staged(path)
}
