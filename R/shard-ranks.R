# Lets the ranks of an MPI job work together. Outside with_ranks(), these functions act as if this
# process were alone. All ranks must call them in the same order.

# Within with_ranks(), this holds what C_start_ranks returns. join_units() and split_groups() add
# the places of this rank's units or levels.
ranks <- new.env()

is_sharded <- function() {
  !is.null(ranks$count)
}

# Evaluates `code` together with the other ranks, if it is `shared` and there are any. The caller's
# `arguments` may hold other fits, which must be made first.
with_ranks <- function(shared, device, code, arguments = as.list(parent.frame())) {
  if (!shared || gpu_rank()$count == 1) {
    return(code)
  }
  force(arguments)
  list2env(c(.Call(C_start_ranks), frame = sys.nframe()), ranks)
  finished <- FALSE
  on.exit({
    if (!finished) end_ranks("The call was abandoned.")
    rm(list = ls(ranks), envir = ranks)
  })
  result <- withCallingHandlers(
    {
      if (uses_workers()) fail("Shards cannot be combined with a future::plan() of workers.")
      old <- gpu_options(rank_options(device))
      on.exit(gpu_options(old), add = TRUE)
      code
    },
    error = function(error) end_ranks(conditionMessage(error)),
    interrupt = function(interrupt) end_ranks()
  )
  finished <- TRUE
  result
}

# The other ranks would wait for ever for one that stopped alone.
end_ranks <- function(reason = "Interrupted.") {
  if (is_sharded()) {
    cat(paste0("Error on rank ", ranks$rank, ": ", reason, "\n"), file = stderr())
    .Call(C_abort_ranks)
  }
}

# A scheduler may already have given this rank fewer cores than its share, or a GPU of its own.
rank_options <- function(device) {
  own <- .Call(C_settings, device, NULL)
  gpus <- if (own$device == "cpu") 0 else nrow(gpu_info()$gpus)
  list(
    threads = min(own$threads, max(ranks$cores %/% ranks$local_count, 1)),
    gpu = (own$gpu + ranks$local_rank - 1) %% max(gpus, 1) + 1
  )
}

# Returns a list of every rank's `x`. Unless `to_all` is set, it is NULL on all but the first.
from_ranks <- function(x, to_all = TRUE) {
  if (!is_sharded()) {
    return(list(x))
  }
  message <- list(x = x, depth = sys.nframe() - ranks$frame)
  parts <- .Call(C_gather_bytes, serialize(message, NULL, xdr = FALSE), to_all)
  if (to_all || ranks$rank == 0) {
    parts <- lapply(parts, unserialize)
    if (any(collect_field(parts, "depth") != message$depth)) refuse_other_steps()
    lapply(parts, `[[`, "x")
  }
}

refuse_other_steps <- function() {
  fail("The ranks are at different steps.\nAll must make the same call, on parts of one form.")
}

sum_over_ranks <- function(x) {
  if (!is_sharded()) {
    return(x)
  }
  # A sum of unequal lengths would hang.
  sizes <- unlist(from_ranks(length(x)))
  if (any(sizes != length(x))) refuse_other_steps()
  .Call(C_sum_over_ranks, x + 0)
}

on_any_rank <- function(flag) {
  any(unlist(from_ranks(flag)))
}

from_first_rank <- function(x) {
  force(x)
  from_ranks(if (!is_sharded() || ranks$rank == 0) x)[[1]]
}

# Returns the first rank's `x`, from which the others' may differ only by rounding.
agreed <- function(x, what, advice = "All must make the same call.") {
  first <- from_first_rank(x)
  other <- if (is_sharded()) match(TRUE, unlist(from_ranks(differs(first, x)))) else NA
  if (!is.na(other)) fail("Ranks 0 and ", other - 1, " differ in ", what, ".\n", advice)
  first
}
