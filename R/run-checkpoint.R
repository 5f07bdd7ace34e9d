# Checkpoints: a course in a file, and beside it the parts that workers have saved.

# For checkpoints and `fit$sampler`. Raise this, and migrate older ones in open_sampler_format(),
# when a course or a sampler's archive changes.
sampler_format_version <- 1L

open_sampler_format <- function(stored, what) {
  if (!isTRUE(stored$format_version <= sampler_format_version)) {
    fail(what, " was made by a later version of gpubayes. Update the package.")
  }
  stored
}

check_checkpoint <- function(path, name) {
  if (!is.character(path) || length(path) != 1 || is.na(path) || !nzchar(path)) {
    fail("`", name, "` must be the path of a file, not ", describe(path), ".")
  }
  if (dir.exists(path) || grepl("[/\\\\]$", path)) {
    fail("`", name, "` must be the path of a file, but \"", path, "\" is a folder.")
  }
  folder <- dirname(path)
  if (!dir.exists(folder) || file.access(folder, 2) != 0) {
    fail("`", name, "` is in the folder \"", folder, "\", which is missing or cannot be written.")
  }
  # Workers may have other working directories.
  file.path(normalizePath(folder), basename(path))
}

part_paths <- function(path, numbers) {
  sprintf("%s-part%d", path, numbers)
}

# NULL if the plan has none. Otherwise its `path`, the `identity` of the job, a name for this `run`,
# and the stored `course` if there is one.
open_checkpoint <- function(plan, job, course) {
  path <- plan$checkpoint
  if (is.null(path)) {
    return(NULL)
  }
  identity <- c(job$identify(), list(
    fit = if (!is.null(course$draws)) course$draws[nrow(course$draws), , ],
    settings = c(
      plan[c("chains", "warmup", "thin", "seed", "precision")],
      list(draws = plan$asked, keep = job$fit$sampler$keep)
    )
  ))
  if (!file.exists(path)) {
    run <- paste(Sys.getpid(), format(Sys.time(), "%F %H:%M:%OS6"))
    return(list(path = path, identity = identity, run = run))
  }
  stored <- read_stored(path, "gpubayes_checkpoint")
  refuse_other_job(stored$identity, identity, path)
  paths <- part_paths(path, seq_along(stored$course$parts))
  for (i in which(file.exists(paths))) {
    own <- read_stored(paths[i], "gpubayes_checkpoint_part")
    if (own$run == stored$run && own$part$sweeps > stored$course$parts[[i]]$sweeps) {
      stored$course$parts[[i]] <- own$part
    }
  }
  # A process that is killed as it saves leaves a draft.
  others <- list.files(dirname(path), "-draft[[:xdigit:]]+$", all.files = TRUE, full.names = TRUE)
  unlink(others[sub("-draft[[:xdigit:]]+$", "", others) %in% c(path, paths)], expand = FALSE)
  inform("Resuming from the checkpoint \"", path, "\".", class = "gpubayes_resumed")
  list(path = path, identity = identity, run = stored$run, course = stored$course)
}

refuse_checkpoint <- function(path, ...) {
  fail(
    "The checkpoint \"", path, "\" ", ..., ".\nIt is left as it is. Give another `checkpoint`, or ",
    "delete that file to start again."
  )
}

read_stored <- function(path, class) {
  stored <- tryCatch(suppressWarnings(readRDS(path)), error = function(error) {
    cause <- conditionMessage(error)
    refuse_checkpoint(path, "is cut off, damaged or another kind of file (", cause, ")")
  })
  if (!inherits(stored, class)) {
    refuse_checkpoint(path, "holds ", describe(stored), " and is no checkpoint")
  }
  open_sampler_format(stored, paste0("The checkpoint \"", path, "\""))
}

refuse_other_job <- function(stored, identity, path) {
  other <- other_job(stored, identity)
  if (!is.null(other)) refuse_checkpoint(path, "is of ", other)
  for (name in names(identity$settings)) {
    if (!identical(stored$settings[[name]], identity$settings[[name]])) {
      refuse_checkpoint(
        path, "has `", name, " = ", describe(stored$settings[[name]]), "`, and this call ",
        describe(identity$settings[[name]])
      )
    }
  }
}

save_checkpoint <- function(checkpoint, course) {
  fields <- c(checkpoint[c("identity", "run")], list(course = course))
  write_stored(fields, "gpubayes_checkpoint", checkpoint$path)
}

save_part <- function(checkpoint, number, part) {
  path <- part_paths(checkpoint$path, number)
  write_stored(list(run = checkpoint$run, part = part), "gpubayes_checkpoint_part", path)
}

# The file is replaced whole or not at all. Gives whether it was.
write_stored <- function(fields, class, path) {
  stored <- structure(c(list(format_version = sampler_format_version), fields), class = class)
  draft <- tempfile(paste0(basename(path), "-draft"), dirname(path))
  on.exit(unlink(draft, expand = FALSE))
  write <- function() {
    connection <- file(draft, "wb")
    on.exit(close(connection))
    serialize(stored, connection, xdr = FALSE)
  }
  # A failure to write the last bytes is only a warning, from close().
  problem <- NULL
  note <- function(condition) {
    problem <<- problem %||% conditionMessage(condition)
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(error = note, withCallingHandlers(warning = note, {
    write()
    if (is.null(problem)) file.rename(draft, path)
  }))
  if (!is.null(problem)) {
    warn(
      "The checkpoint \"", path, "\" could not be written (", problem, "). Is the disk full?\n",
      "Any earlier one is kept, and sampling goes on.",
      class = "gpubayes_checkpoint"
    )
  }
  is.null(problem)
}
