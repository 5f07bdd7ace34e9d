# Gives all ranks the coding that their rows would have together. It is learnt from a few rows of
# each, which between them show every value that could be a level.

# No coding has more levels than this. A column with more values shows this many, with its extremes.
max_shown_values <- max_fixed_levels
# A sample of this many rows tells continuous numbers from codes, and one part from another.
sampled_values <- 1000

# Returns what learn_coding() does.
learn_shared_coding <- function(terms, data, keys, advice, ...) {
  if (!is_sharded()) {
    return(learn_coding(terms, data, keys, advice, ...))
  }
  used <- intersect(all.vars(terms), names(data))
  agree_on_columns(used)
  columns <- pick_columns(data, used)
  rows <- keys[["rows"]] %||% seq_len(nrow(data))
  rows <- rows_to_show(columns, predictors(terms), environment(terms), rows)
  parts <- rows_from_ranks(columns, rows)
  pooled <- stack_tables(parts)
  owners <- rep(seq_along(parts) - 1, vapply(parts, nrow, 1L))
  check_shared_response(terms, data, rows, pooled, owners == ranks$rank)

  labels <- lapply(keys[intersect(c("id", "task"), names(keys))], function(key) {
    unlist(from_ranks(key_labels(key[rows])))
  })
  pooled_keys <- c(keys[c("table", "noun")], labels, gathered = TRUE)
  learnt <- learn_coding(terms, pooled, pooled_keys, advice, ...)
  coding <- learnt$coding
  check_frozen_calls(predictors(terms), predictors(coding$terms, "predvars"), coding$relative)
  for (name in agreed(names(learnt$frame), "their formula")) agree_on(learnt$frame[[name]], name)
  coding$row_count <- sum_over_ranks(count_rows(data, keys))
  list(frame = apply_coding(coding, data, keys, advice), coding = coding)
}

# Returns some of the `rows`, which show the values of the columns and of every part of the `calls`.
# A factor that a call makes may have a level in a single row.
rows_to_show <- function(columns, calls, scope, rows) {
  show <- function(x) showing_rows(if (NROW(x) > length(rows)) take_rows(x, rows) else x)
  show_call <- function(call) {
    if (!is.call(call) || length(columns_of(call, columns)) == 0) {
      return(NULL)
    }
    value <- tryCatch(suppressWarnings(eval_formula(call, columns, scope)), error = identity)
    is_variable <- is.atomic(value) && NROW(value) == NROW(columns[[1]])
    c(if (is_variable) show(value), unlist(lapply(Filter(is.call, as.list(call)[-1]), show_call)))
  }
  rows[sort(unique(c(1L, unlist(lapply(columns, show)), unlist(lapply(calls, show_call)))))]
}

# Returns a table for each rank, of those `rows` of its `columns`.
rows_from_ranks <- function(columns, rows) {
  from_ranks(as_table(lapply(columns, take_rows, rows), length(rows)))
}

# This rank's `rows` of `data` are the `own` ones of the `pooled` table.
check_shared_response <- function(terms, data, rows, pooled, own) {
  if (!is.call(terms[[2]])) {
    return(invisible())
  }
  name <- deparse1(terms[[2]])
  evaluate <- function(table) suppressMessages(response_values(terms, table, "data"))
  together <- evaluate(pooled)
  apart <- take_rows(evaluate(data), rows)
  if (on_any_rank(differs(as.vector(apart), as.vector(take_rows(together, own))))) {
    refuse_pooled_term(name)
  }
  agree_on(together, name)
}

agree_on_columns <- function(names) {
  first <- from_first_rank(names)
  agreed(
    names, "the columns that the formula uses",
    paste0("Rank 0 has ", enumerate(first, "`", most = 20), ".")
  )
}

agree_on <- function(values, name) {
  agreed(
    values, paste0("what `", name, "` gives for the same rows"),
    "What it uses from outside `data` must be the same on all ranks."
  )
}

showing_rows <- function(x) {
  if (is.matrix(x)) {
    return(unlist(lapply(seq_len(ncol(x)), function(j) showing_rows(x[, j]))))
  }
  # Numbers that are nearly all different have no levels, so a sample and their ends will do.
  sample <- thin_rows(length(x), sampled_values)
  if (is_plain_number(x) && length(unique(x[sample])) > sampled_values / 2) {
    return(c(sample, which.min(x), which.max(x), if (anyNA(x)) which.max(is.na(x))))
  }
  x <- unclass(x)
  rows <- which(!duplicated(x))
  known <- rows[order(x[rows], na.last = NA, method = "radix")]
  c(if (length(known) > 0) known[thin_rows(length(known), max_shown_values)], rows[is.na(x[rows])])
}

# Fails at a call that took more from the data than a factor's levels when it was `frozen`.
check_frozen_calls <- function(calls, frozen, relative) {
  without_levels <- function(call) {
    if (!is.call(call)) {
      call
    } else if (deparse1(call[[1]]) %in% c("factor", "as.factor", "ordered")) {
      without_levels(match.call(factor, call)$x)
    } else {
      lapply(call, without_levels)
    }
  }
  is_same <- Map(identical, lapply(calls, without_levels), lapply(frozen, without_levels))
  pooled <- c(relative, names(calls)[!as.logical(is_same)])
  if (length(pooled) > 0) refuse_pooled_term(pooled[1])
}

refuse_pooled_term <- function(name) {
  fail(
    "`", name, "` depends on all the rows, and each rank has only some.\nCompute it before the ",
    "data are split, or from constants that are the same on all ranks."
  )
}

# choice_data() chooses its columns and the values of absent attributes by the levels that it sees.
check_shared_conversion <- function(coded) {
  coded$respondents <- NULL
  coded$absent <- lapply(coded$absent, function(record) record[names(record) != "rows"])
  agreed(
    coded, "the items, levels or absent attributes that choice_data() found",
    "Convert the whole data, and split the result."
  )
}
