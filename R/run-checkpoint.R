# Checkpoints: a course in a file, and beside it the parts that workers have saved.

# For a checkpoint's contents and `fit$sampler`. Raise this, and migrate older ones in
# open_sampler_format(), when a course or a sampler's archive changes. Format 2 only adds the
# fields of priors that format 1 did not have, so that needs no migration.
sampler_format_version <- 2L

open_sampler_format <- function(stored, what) {
  if (!isTRUE(stored$format_version <= sampler_format_version)) {
    fail(what, " was made by a later version of gpubayes. Update the package.")
  }
  stored
}

# Gives the full path of the file itself, since workers may have other working directories.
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
  for (step in 1:40) {
    if (!is_link(path)) {
      return(if (file.exists(path)) normalizePath(path, "/") else path)
    }
    target <- Sys.readlink(path)
    path <- if (startsWith(target, "/")) target else file.path(dirname(path), target)
  }
  fail("`", name, "` is a symbolic link that leads round in a circle.")
}

part_paths <- function(path, numbers) {
  sprintf("%s-part%d", path, numbers)
}

# A part's usual path, and the one that it takes if another's file is there.
part_places <- function(checkpoint, number) {
  suffix <- paste0("-", substr(cli::hash_md5(checkpoint$run), 1, 12))
  paste0(part_paths(checkpoint$path, number), c("", suffix))
}

# The files that workers have written for those parts.
part_files <- function(checkpoint, numbers) {
  places <- if (!is.null(checkpoint)) unlist(lapply(numbers, part_places, checkpoint = checkpoint))
  is_ours <- function(path) {
    file.exists(path) && is_replaceable(path, "gpubayes_checkpoint_part", checkpoint)
  }
  as.character(Filter(is_ours, places))
}

# NULL if the plan has none. Otherwise its `path` and `locks`, the `identity` of the job, the
# edition of its `defaults`, a name for this `run`, and the stored `course` if there is one.
open_checkpoint <- function(plan, job, course, locks) {
  path <- plan$checkpoint
  if (is.null(path)) {
    return(NULL)
  }
  identity <- c(with_released_reading(job$identify(), is_released(plan)), list(
    fit = if (!is.null(course$draws)) course$draws[nrow(course$draws), , ],
    settings = c(
      plan[c("chains", "warmup", "thin", "seed", "precision")],
      list(draws = plan$asked, keep = job$fit$sampler$keep)
    )
  ))
  checkpoint <- list(
    path = path, locks = locks, identity = identity, defaults = plan$defaults,
    run = paste(Sys.getpid(), format(Sys.time(), "%F %H:%M:%OS6"))
  )
  if (file.exists(path)) {
    stored <- read_stored(path, "gpubayes_checkpoint", function(...) refuse_checkpoint(path, ...))
    if (!lock_contents(locks, path)) refuse_live_checkpoint(path)
    refuse_other_job(stored$identity, identity, path)
    checkpoint[c("run", "course")] <- stored[c("run", "course")]
    if (stored$format_version == 1) checkpoint$unmarked <- path
    checkpoint <- merge_parts(checkpoint)
    if (stored$format_version == 1) job$check_released(checkpoint$course, path)
    inform("Resuming from the checkpoint \"", path, "\".", class = "gpubayes_resumed")
  }
  remove_drafts(path)
  checkpoint
}

# Takes each part from its worker's file, where that is further on than the course.
merge_parts <- function(checkpoint) {
  for (i in seq_along(checkpoint$course$parts)) {
    for (path in part_places(checkpoint, i)) {
      own <- read_part(path, checkpoint)
      if (!identical(own$run, checkpoint$run)) next
      if (own$format_version == 1) checkpoint$unmarked <- c(checkpoint$unmarked, path)
      if (own$part$sweeps > checkpoint$course$parts[[i]]$sweeps) {
        checkpoint$course$parts[[i]] <- own$part
      }
    }
  }
  checkpoint
}

# NULL if no worker wrote the file.
read_part <- function(path, checkpoint) {
  read <- function() {
    read_stored(path, "gpubayes_checkpoint_part", function(...) {
      fail(
        "The worker's file \"", path, "\" ", ..., ".\nIt is left as it is. Delete it, and its ",
        "chains will go on from the checkpoint."
      )
    })
  }
  found <- peek_stored(path)
  if (found$marked) {
    if (!identical(found$class, "gpubayes_checkpoint")) read()
  } else if (checkpoint$defaults == 1 && file.exists(path)) {
    # Only reading it can tell a part in format 1 from another's file.
    tryCatch(read(), gpubayes_error = function(error) NULL)
  }
}

refuse_checkpoint <- function(path, ...) {
  fail(
    "The checkpoint \"", path, "\" ", ..., ".\nIt is left as it is. Give another `checkpoint`, or ",
    "delete that file to start again."
  )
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
  on.exit(lock_contents(checkpoint$locks, checkpoint$path))
  fields <- c(checkpoint[c("identity", "run")], list(course = course))
  write_stored(fields, "gpubayes_checkpoint", checkpoint$path, checkpoint)
}

save_part <- function(checkpoint, number, part) {
  class <- "gpubayes_checkpoint_part"
  places <- part_places(checkpoint, number)
  path <- places[if (is_replaceable(places[1], class, checkpoint)) 1 else 2]
  write_stored(list(run = checkpoint$run, part = part), class, path, checkpoint)
}
