# Writes, recognises and checks the files of a checkpoint.
#
# A file is a serialised list, which readRDS() can read, then `file_ending` and a checksum. The list
# starts with a `header`, a line of text that can be read without the rest. Format 1 has only the
# list, with no header.

checkpoint_format_version <- 2L

# This is the edition of the default priors for a run that begins now. Every run in format 1 has
# edition 1.
present_defaults <- 2L

file_ending <- "gpubayes CRC-64:"
checksum_bytes <- 8

# R's preamble and the header lie well within this many bytes at the start of a file.
header_bytes <- 200

# Returns the `class` and the `defaults` in the header, and whether the file is `marked` as ours.
# One mark is enough, so that a file with either end damaged is still checked.
peek_stored <- function(path) {
  size <- file.size(path)
  if (!isTRUE(size > 0) || dir.exists(path) || file.access(path, 4) != 0) {
    return(list(marked = FALSE))
  }
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  start <- readBin(connection, "raw", header_bytes)
  seek(connection, max(size - nchar(file_ending) - checksum_bytes, 0))
  ends <- identical(readBin(connection, "raw", nchar(file_ending)), charToRaw(file_ending))
  text <- rawToChar(start[start >= 32 & start < 127])
  header <- regmatches(text, regexec("<(gpubayes_checkpoint[_a-z]*), defaults (\\d)>", text))[[1]]
  if (length(header) == 0 || !identical(start[1:2], charToRaw("B\n"))) {
    return(list(marked = ends))
  }
  list(marked = TRUE, class = header[2], defaults = as.integer(header[3]))
}

# Returns the edition of the default priors under which the run at `path` began, or will begin.
checkpoint_defaults <- function(path) {
  if (is.null(path) || !file.exists(path)) present_defaults else peek_stored(path)$defaults %||% 1L
}

# `refuse(...)` is called with what is wrong with the file.
read_stored <- function(path, class, refuse) {
  marked <- peek_stored(path)$marked
  if (marked && !.Call(C_verify_file, path)) {
    refuse("is cut off or damaged: its checksum does not match")
  }
  stored <- tryCatch(suppressWarnings(readRDS(path)), error = function(error) {
    refuse("is cut off, damaged or another kind of file (", conditionMessage(error), ")")
  })
  if (!inherits(stored, class)) refuse("holds ", describe(stored), " and is no checkpoint")
  if (!isTRUE(stored$format_version <= checkpoint_format_version)) {
    refuse("was made by a later version of gpubayes, so it needs an update of the package")
  }
  if (!marked && stored$format_version > 1) refuse("has been rewritten without its checksum")
  if (stored$format_version == 1) stored$sampler_version <- 1L
  what <- paste0("The checkpoint \"", path, "\"")
  open_sampler_format(list(format_version = stored$sampler_version), what)
  from_stored_names(stored)
}

is_link <- function(path) {
  !Sys.readlink(path) %in% c("", NA)
}

# Returns whether `path` is free or holds one of our files of that class. Those of format 1 have no
# header, so the checkpoint lists the ones that it has read as `unmarked`.
is_replaceable <- function(path, class, checkpoint) {
  if (is_link(path) || !file.exists(path)) {
    return(!is_link(path))
  }
  path %in% checkpoint$unmarked || identical(peek_stored(path)$class, class)
}

# The file is replaced whole or not at all, and has the permissions of the checkpoint. The result
# says whether it was replaced.
write_stored <- function(fields, class, path, checkpoint) {
  versions <- list(
    header = sprintf("<%s, defaults %d>", class, checkpoint$defaults),
    format_version = checkpoint_format_version, sampler_version = sampler_format_version
  )
  stored <- structure(c(versions, to_stored_names(fields)), class = class)
  problem <- tryCatch(gpubayes_error = conditionMessage, {
    if (!is_replaceable(path, class, checkpoint)) fail("another file has taken its place")
    draft <- tempfile(draft_prefix(checkpoint$path), dirname(path))
    .Call(C_write_file, stored, charToRaw(file_ending), path, draft, checkpoint$path)
  })
  if (!is.null(problem)) {
    warn(
      "The checkpoint \"", path, "\" could not be written (", problem, ").\n",
      "What was there is kept, and sampling goes on.",
      class = "gpubayes_checkpoint"
    )
  }
  is.null(problem)
}

draft_prefix <- function(path) {
  paste0(basename(path), ".gpubayes-draft-")
}

# A process that is killed as it saves leaves a draft, which is empty or has its header.
remove_drafts <- function(path) {
  names <- list.files(dirname(path), all.files = TRUE)
  for (draft in file.path(dirname(path), names[startsWith(names, draft_prefix(path))])) {
    if (isTRUE(file.size(draft) == 0) || peek_stored(draft)$marked) unlink(draft, expand = FALSE)
  }
}
