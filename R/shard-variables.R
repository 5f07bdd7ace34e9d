# Gives a formula's variables the values and the levels that they would have if the rows of all
# ranks were together.

# Returns code(x, ...), where `code` treats a value according to which others occur. It sees the
# distinct values of all ranks. Numbers are coded apart, unless they are `labels`.
code_jointly <- function(x, name, code, ..., labels = FALSE) {
  if (!is_sharded() || on_any_rank(NCOL(x) != 1 || !is.atomic(x))) {
    return(code(x, ...))
  }
  if (!on_any_rank(labels || is.character(x) || is.factor(x) || is_labelled(x))) {
    like <- stack_values(from_ranks(take_rows(x, 0)), name)
    if (is.logical(x) && !is.logical(like)) x <- x + 0
    return(code(x, ...))
  }
  dim(x) <- NULL
  # Some 64-bit integers have the bits of a NaN, and all NaNs match.
  values <- if (inherits(x, "integer64")) key_labels(x) else as.vector(unclass(x))
  rows <- which(!duplicated(values))
  parts <- from_ranks(take_rows(x, rows))
  earlier <- sum(lengths(parts)[seq_len(ranks$rank)])
  take_rows(code(stack_values(parts, name), ...), earlier + match(values, values[rows]))
}

# Returns a table of some rows of every rank's `columns`, which show the values of `call`.
shown_columns <- function(call, columns, scope) {
  rows <- rows_to_show(columns, list(call), scope, seq_len(NROW(columns[[1]])))
  stack_rows_of_ranks(columns, rows)
}

# Returns evaluate(calls, columns, scope, data). Each call also sees the rows that the ranks show,
# so that it finds all the levels. It is refused if either set of rows changes the other's values.
evaluate_jointly <- function(calls, columns, scope, data, evaluate = evaluate_calls) {
  if (!is_sharded()) {
    return(evaluate(calls, columns, scope, data))
  }
  Map(function(call, name) {
    value_in <- function(columns, table = columns, code = call) {
      evaluate(stats::setNames(list(code), name), as.list(columns), scope, table)[[1]]
    }
    own <- columns_of(call, columns)
    if (is_stored(call)) {
      return(value_in(columns, data))
    }
    if (on_any_rank(is_outside_call(call, own, scope))) {
      value_in(columns, data)
      fail("`", deparse1(call), "` reaches outside the part.\nMake it a column of each part.")
    }
    shown <- shown_columns(call, own, scope)
    value <- value_in(stack_tables(list(as_table(own, nrow(data)), shown)))
    together <- silently(value_in(shown))
    agree_on(together, deparse1(call))
    beside <- take_rows(value, -seq_len(nrow(data)))
    # C() and reorder() may summarise the rows in attributes, while each keeps its label.
    summaries <- function(x) lapply(c("contrasts", "scores"), attr, x = x)
    is_moved <- has_other_values(beside, together) || differs(summaries(value), summaries(together))
    value <- take_rows(value, seq_len(nrow(data)))
    # By itself, the part may lack a level that the call names.
    alone <- tryCatch(
      silently(value_in(own, data, unambiguous_surv(call, as.list(shown), scope))),
      gpubayes_error = function(error) value
    )
    if (on_any_rank(is_moved || has_other_values(value, alone))) refuse_pooled_term(deparse1(call))
    value
  }, calls, as.character(names(calls)))
}

# A name, or an element such as `part$x`, is only looked up, so no other rows can change it.
is_stored <- function(call) {
  !is.call(call) || (is_call_to(call, c("$", "[[")) && is_stored(call[[2]]))
}

# Either of two factors may lack some of the other's levels, but the rest must be in one order.
has_other_values <- function(a, b) {
  is_reordered <- is.unsorted(match(levels(a), levels(b)), na.rm = TRUE)
  !identical(a, b) && (is_reordered || differs(as.vector(a), as.vector(b)))
}
