# Presents the units of all ranks as one panel, in the order that their rows would have together.
# So the code that sets up a prior needs to know nothing of ranks.

# Returns the `design`, with the fields of all the ranks' in `whole`, whose `part` is this rank's.
# `starts` are the positions from 0 where its units begin, and then their end.
join_units <- function(design, starts, data, id) {
  # A task's first position may be a none option that has no row.
  firsts <- starts[-length(starts)] + 1L
  rows <- design$rows[firsts + is.na(design$rows[firsts])]
  parts <- from_ranks(as_plain_key(take_rows(data[[id]], rows)))
  owners <- rep(seq_along(parts) - 1L, lengths(parts))
  values <- stack_values(parts, id)
  keys <- silently(clean_key(values, id))
  ids <- key_labels(keys)
  refuse_shared_ids(ids, owners)
  ranks$order <- order(keys, method = "radix")
  ranks$own <- order(ranks$order)[owners == ranks$rank]

  sizes <- whole_units(diff(starts))
  if (sum(as.double(sizes)) > .Machine$integer.max) {
    fail("The parts have more than ", big_number(.Machine$integer.max), " rows in all.")
  }
  whole_starts <- c(0L, cumsum(sizes))
  design$ids <- ids[owners == ranks$rank]
  design$whole <- list(
    ids = ids[ranks$order], id_values = values, unit_starts = whole_starts,
    rows = seq_len(sum(sizes)), design = whole_coder(design$design, starts, whole_starts),
    part = design[c("rows", "design")]
  )
  design
}

refuse_shared_ids <- function(ids, owners, noun = "id") {
  second <- anyDuplicated(ids)
  if (second > 0) {
    fail(
      "The ", noun, " \"", ids[second], "\" is on ranks ", enumerate(owners[ids == ids[second]]),
      ".\nKeep all of its rows in one part. If the parts number their ids separately, make them ",
      "differ."
    )
  }
}

# Every rank codes the positions that it has, and all get the result.
whole_coder <- function(code, starts, whole_starts) {
  force(code)
  own <- match(seq_along(ranks$order), ranks$own)
  function(positions) {
    units <- findInterval(positions - 1L, whole_starts)
    mine <- which(!is.na(own[units]))
    offsets <- positions[mine] - whole_starts[units[mine]]
    x <- if (length(mine) > 0) code(starts[own[units[mine]]] + offsets)
    parts <- from_ranks(list(places = mine, x = x))
    do.call(rbind, lapply(parts, `[[`, "x"))[order(collect_field(parts, "places")), , drop = FALSE]
  }
}

with_whole_units <- function(design, data, id) {
  if (is_sharded()) join_units(design, design$unit_starts, data, id) else design
}

with_whole_choices <- function(choices, data, id) {
  if (!is_sharded()) {
    return(choices)
  }
  tasks <- choices$respondent_starts
  positions <- choices$task_starts[tasks + 1L]
  choices <- join_units(choices, positions, data, id)
  choices$whole$respondent_starts <- c(0L, cumsum(whole_units(diff(tasks))))
  choices$whole$task_starts <- c(0L, cumsum(whole_runs(diff(choices$task_starts), tasks)))
  if (!is.null(choices[["counts"]])) choices$whole$counts <- whole_runs(choices$counts, positions)
  choices
}

as_whole <- function(design) {
  replace(design, names(design[["whole"]]), design[["whole"]])
}

# `x` is a vector with a value for each of this rank's units, or a table with a row for each.
whole_units <- function(x) {
  if (!is_sharded()) {
    x
  } else if (is.data.frame(x)) {
    as_table(lapply(stack_tables(from_ranks(x)), take_rows, ranks$order), length(ranks$order))
  } else {
    unlist(from_ranks(x))[ranks$order]
  }
}

# `x` has a run of values for each unit, and those begin at `starts`.
whole_runs <- function(x, starts) {
  stacked <- c(0L, cumsum(unlist(from_ranks(diff(starts)))))
  unlist(from_ranks(x))[run_items(stacked, ranks$order)$items]
}

own_units <- function(x) {
  if (is_sharded() && length(x) > 0) take_rows(x, ranks$own) else x
}

# Gives the sampler the first rank's model, to the last bit, with this rank's covariates.
own_population <- function(population) {
  population$model <- agreed(population$model, "their model or prior")
  population$model$covariates <- own_units(population$model$covariates)
  population
}
