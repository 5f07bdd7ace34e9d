# A checkpoint holds the run's state and a fingerprint of the data and model. Workers save their
# batches in files beside it.

# Linux also gives up on a path after this many symbolic links.
max_links <- 40

# Returns the full path of the file itself, since workers may have other working directories.
check_checkpoint <- function(path, name) {
  if (!is.character(path) || length(path) != 1 || is.na(path) || !nzchar(path)) {
    fail("`", name, "` must be the path of a file, not ", describe(path), ".")
  }
  path <- follow_links(path, name)
  if (dir.exists(path) || grepl("[/\\\\]$", path)) {
    fail("`", name, "` must be the path of a file, but \"", path, "\" is a folder.")
  }
  folder <- dirname(path)
  if (!dir.exists(folder) || file.access(folder, 2) != 0) {
    fail("`", name, "` is in the folder \"", folder, "\", which is missing or cannot be written.")
  }
  file.path(normalizePath(folder), basename(path))
}

# normalizePath() alone does not follow a link to a file that is yet to be written.
follow_links <- function(path, name) {
  for (step in seq_len(max_links)) {
    if (!is_link(path)) {
      return(if (file.exists(path)) normalizePath(path, "/") else path)
    }
    target <- Sys.readlink(path)
    path <- if (startsWith(target, "/")) target else file.path(dirname(path), target)
  }
  fail("`", name, "` is a symbolic link that leads round in a circle.")
}

# Returns a batch's usual path, and the one that it takes if some other file is there.
batch_path_choices <- function(checkpoint, number) {
  suffix <- paste0("-", substr(cli::hash_md5(checkpoint$run_id), 1, 12))
  paste0(batch_paths(checkpoint$path, number), c("", suffix))
}

# Returns the files that workers have written for the batches with these `numbers`.
batch_files <- function(checkpoint, numbers) {
  if (is.null(checkpoint)) {
    return(character())
  }
  paths <- unlist(lapply(numbers, batch_path_choices, checkpoint = checkpoint))
  is_ours <- function(path) file.exists(path) && is_replaceable(path, batch_file_class, checkpoint)
  as.character(Filter(is_ours, paths))
}

# Returns NULL if the plan has no checkpoint. Otherwise it returns its `path` and `locks`, the
# `fingerprint`, the edition of the `defaults`, a `run_id`, and any stored `run_state`.
open_checkpoint <- function(plan, spec, run_state, locks) {
  path <- plan$checkpoint
  if (is.null(path)) {
    return(NULL)
  }
  checkpoint <- list(
    path = path, locks = locks, fingerprint = run_fingerprint(spec, plan, run_state),
    defaults = plan$defaults,
    run_id = from_first_rank(paste(Sys.getpid(), format(Sys.time(), "%F %H:%M:%OS6")))
  )
  if (is_sharded()) align_checkpoints(path)
  if (file.exists(path)) {
    stored <- read_stored(path, checkpoint_class, function(...) refuse_checkpoint(path, ...))
    if (!lock_contents(locks, path)) refuse_live_checkpoint(path)
    refuse_other_run(stored$fingerprint, checkpoint$fingerprint, path)
    checkpoint[c("run_id", "run_state")] <- stored[c("run_id", "run_state")]
    if (stored$format_version == 1) checkpoint$unmarked <- path
    checkpoint <- merge_batches(checkpoint)
    if (stored$format_version == 1) check_unlabelled_state(spec, checkpoint$run_state, path)
    inform("Resuming from the checkpoint \"", path, "\".", class = "gpubayes_resumed")
  }
  remove_drafts(path)
  checkpoint
}

# Takes each batch from its worker's file, where that is further on than the checkpoint.
merge_batches <- function(checkpoint) {
  for (i in seq_along(checkpoint$run_state$batches)) {
    for (path in batch_path_choices(checkpoint, i)) {
      saved <- read_batch(path, checkpoint)
      if (!identical(saved$run_id, checkpoint$run_id)) next
      if (saved$format_version == 1) checkpoint$unmarked <- c(checkpoint$unmarked, path)
      if (saved$batch$sweeps > checkpoint$run_state$batches[[i]]$sweeps) {
        checkpoint$run_state$batches[[i]] <- saved$batch
      }
    }
  }
  checkpoint
}

# Returns NULL if no worker wrote the file.
read_batch <- function(path, checkpoint) {
  read <- function() {
    read_stored(path, batch_file_class, function(...) {
      fail(
        "The worker's file \"", path, "\" ", ..., ".\nIt is left as it is. Delete it, and its ",
        "chains will go on from the checkpoint."
      )
    })
  }
  found <- peek_stored(path)
  if (found$marked) {
    if (!identical(found$class, checkpoint_class)) read()
  } else if (checkpoint$defaults == 1 && file.exists(path)) {
    # Only reading it can tell a batch in format 1 from some other file.
    tryCatch(read(), gpubayes_error = function(error) NULL)
  }
}

refuse_checkpoint <- function(path, ...) {
  fail(
    "The checkpoint \"", path, "\" ", ..., ".\nIt is left as it is. Give another `checkpoint`, or ",
    "delete that file to start again."
  )
}

refuse_other_run <- function(stored, current, path) {
  other <- fingerprint_mismatch(stored, current)
  # A change in one rank's data can change the prior on all.
  if (on_any_rank(identical(other, "other data"))) {
    other <- paste(
      "other data.\nColumns that R computed on another machine may differ in their last digit. If",
      "so, save the data there and read it here"
    )
  }
  if (!is.null(other)) refuse_checkpoint(path, "is of ", other)
  for (name in names(current$settings)) {
    if (!identical(stored$settings[[name]], current$settings[[name]])) {
      refuse_checkpoint(
        path, "has `", name, " = ", describe(stored$settings[[name]]), "`, and this call ",
        describe(current$settings[[name]])
      )
    }
  }
}

save_checkpoint <- function(checkpoint, run_state) {
  on.exit(lock_contents(checkpoint$locks, checkpoint$path))
  fields <- c(checkpoint[c("fingerprint", "run_id")], list(run_state = run_state))
  if (is_sharded()) {
    write_shard(fields, checkpoint)
  } else {
    write_stored(fields, checkpoint_class, checkpoint$path, checkpoint)
  }
}

save_batch <- function(checkpoint, number, batch) {
  paths <- batch_path_choices(checkpoint, number)
  path <- paths[if (is_replaceable(paths[1], batch_file_class, checkpoint)) 1 else 2]
  write_stored(list(run_id = checkpoint$run_id, batch = batch), batch_file_class, path, checkpoint)
}
