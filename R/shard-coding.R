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
  check_shared_columns(columns)
  rows <- keys[["rows"]] %||% seq_len(nrow(data))
  rows <- rows_to_show(columns, predictors(terms), environment(terms), rows)
  pooled <- stack_rows_of_ranks(columns, rows)
  check_shared_response(terms, columns, data)

  labels <- lapply(keys[intersect(c("id", "task"), names(keys))], function(key) {
    unlist(from_ranks(key_labels(key[rows])))
  })
  pooled_keys <- c(keys[c("table", "noun")], labels, gathered = TRUE)
  learnt <- learn_coding(terms, pooled, pooled_keys, advice, ...)
  coding <- learnt$coding
  for (name in agreed(names(learnt$frame), "their formula")) agree_on(learnt$frame[[name]], name)
  coding$row_count <- sum_over_ranks(count_rows(data, keys))
  list(frame = shared_frame(coding, data, keys, advice), coding = coding)
}

# The coding froze constants from the shown rows. A call is refused if those change its values.
shared_frame <- function(coding, data, keys, advice) {
  if (length(coding$relative) > 0) refuse_pooled_term(coding$relative[1])
  calls <- Filter(is.call, predictors(coding$terms))
  columns <- coded_columns(coding, data, keys)
  table <- as_table(columns, count_rows(data, keys))
  joint <- silently(evaluate_jointly(calls, columns, environment(coding$terms), table))
  frame <- coded_frame(coding, data, keys, advice, columns)
  for (name in names(calls)) {
    coded <- name_missing_level(frame[[name]])
    if (on_any_rank(has_other_values(coded, joint[[name]]))) refuse_pooled_term(name)
  }
  frame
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

# Returns one table of those `rows` of every rank's `columns`.
stack_rows_of_ranks <- function(columns, rows) {
  stack_tables(from_ranks(as_table(lapply(columns, take_rows, rows), length(rows))))
}

check_shared_response <- function(terms, columns, data) {
  evaluate <- function(calls, columns, scope, table) {
    list(response_values(terms, table, "data", calls[[1]]))
  }
  if (is.call(terms[[2]])) {
    response <- list(response = terms[[2]])
    silently(evaluate_jointly(response, columns, environment(terms), data, evaluate))
  }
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
