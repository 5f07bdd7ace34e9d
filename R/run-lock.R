# Keeps a second run from a checkpoint that is in use.
#
# Each save puts a new file in the checkpoint's place, so the lasting lock is on a file beside it.
# The checkpoint itself is also locked between saves, for the sake of its hard links.

# Returns an environment for the locks' handles, or NULL if there is no `path`.
lock_checkpoint <- function(path) {
  if (is.null(path)) {
    return(NULL)
  }
  beside <- file.path(dirname(path), paste0(".", basename(path), ".gpubayes-lock"))
  handle <- tryCatch(.Call(C_lock_file, beside, path), gpubayes_error = identity)
  if (is.null(handle)) refuse_live_checkpoint(path)
  if (inherits(handle, "error")) {
    warn(
      "The checkpoint \"", path, "\" could not be locked (", conditionMessage(handle), ").\n",
      "Sampling goes on; make sure that no other run uses it.",
      class = "gpubayes_checkpoint"
    )
    handle <- NULL
  }
  list2env(list(beside = handle))
}

# Returns whether no other run holds the file that is now at `path`.
lock_contents <- function(locks, path) {
  .Call(C_unlock_file, locks$contents)
  locks$contents <- .Call(C_lock_file, path, NULL)
  !is.null(locks$contents)
}

unlock_checkpoint <- function(locks) {
  .Call(C_unlock_file, locks$contents)
  .Call(C_unlock_file, locks$beside)
}

refuse_live_checkpoint <- function(path) {
  fail(
    "The checkpoint \"", path, "\" is in use by another run.\n",
    "Give each run its own `checkpoint`, or wait until that one has ended."
  )
}
