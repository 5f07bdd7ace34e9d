# Gives all ranks the coding that their rows would have together. It is learnt from a few rows of
# each, which between them show every value that could be a level.

# No coding has more levels than this. A column with more values shows this many, with its extremes.
max_shown_values <- 4096

# Returns what learn_coding() does.
learn_shared_coding <- function(terms, data, keys, advice, ...) {
  if (!is_sharded()) {
    return(learn_coding(terms, data, keys, advice, ...))
  }
  used <- agreed(intersect(all.vars(terms), names(data)), "the columns that the formula uses")
  rows <- keys[["rows"]] %||% seq_len(nrow(data))
  shown <- lapply(pick_columns(data, intersect(variables_in(predictors(terms)), used)), function(x) {
    showing_rows(take_rows(x, rows))
  })
  rows <- rows[sort(unique(c(1L, unlist(shown))))]
  pooled <- stack_tables(from_ranks(
    as_table(lapply(pick_columns(data, used), take_rows, rows), length(rows))
  ))
  ids <- unlist(from_ranks(key_labels(keys$id[rows])))
  pooled_keys <- list(table = keys$table, noun = keys$noun, id = ids, gathered = TRUE)
  coding <- learn_coding(terms, pooled, pooled_keys, advice, ...)$coding
  refuse_pooled_terms(predictors(terms), predictors(coding$terms, "predvars"), coding$relative)
  coding$row_count <- sum_over_ranks(count_rows(data, keys))
  list(frame = apply_coding(coding, data, keys, advice), coding = coding)
}

showing_rows <- function(x) {
  if (is.matrix(x)) {
    return(unlist(lapply(seq_len(ncol(x)), function(j) showing_rows(x[, j]))))
  }
  x <- unclass(x)
  rows <- which(!duplicated(x))
  known <- rows[order(x[rows], na.last = NA, method = "radix")]
  c(if (length(known) > 0) known[thin_rows(length(known), max_shown_values)], rows[is.na(x[rows])])
}

# Fails at a call that took more from the data than a factor's levels when it was `frozen`.
refuse_pooled_terms <- function(calls, frozen, relative = NULL) {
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
  if (is_sharded() && length(pooled) > 0) {
    fail(
      "`", pooled[1], "` depends on all the rows, and each rank has only some.\nGive it its ",
      "constants, or compute it before the data are split."
    )
  }
}
