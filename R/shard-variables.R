# Gives a regression's variables the values and the levels that they would have if the rows of all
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
  stack_tables(from_ranks(as_table(lapply(columns, take_rows, rows), length(rows))))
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
    if (!is.call(call) || is_call_to(call, c("$", "[["))) {
      return(value_in(columns, data))
    }
    if (on_any_rank(is_outside_call(call, own, scope))) {
      value_in(columns, data)
      fail("`", deparse1(call), "` reaches outside the part.\nMake it a column of each part.")
    }
    shown <- shown_columns(call, own, scope)
    value <- value_in(stack_tables(list(as_table(own, nrow(data)), shown)))
    quietly <- function(code) suppressMessages(suppressWarnings(code))
    together <- quietly(value_in(shown))
    agree_on(together, deparse1(call))
    beside <- take_rows(value, -seq_len(nrow(data)))
    value <- take_rows(value, seq_len(nrow(data)))
    # By itself, the part may lack a level that the call names.
    alone <- tryCatch(
      quietly(value_in(own, data, unambiguous_surv(call, as.list(shown), scope))),
      gpubayes_error = function(error) value
    )
    if (on_any_rank(has_other_values(beside, together) || has_other_values(value, alone))) {
      refuse_pooled_term(deparse1(call))
    }
    value
  }, calls, as.character(names(calls)))
}

has_other_values <- function(a, b) {
  is_reordered <- is.unsorted(match(levels(a), levels(b)), na.rm = TRUE)
  !identical(a, b) && (is_reordered || differs(as.vector(a), as.vector(b)))
}

# With no ids to compare, ranks that all read one file would count each row many times.
refuse_equal_parts <- function(part) {
  if (is_sharded() && is.data.frame(part)) {
    rows <- thin_rows(nrow(part), sampled_values)
    hashes <- unlist(from_ranks(cli::hash_obj_md5(list(rows, lapply(part, take_rows, rows)))))
    if (length(rows) > 1 && length(unique(hashes)) == 1) {
      fail("Every rank has the same rows.\nGive each its own part, chosen by gpu_rank().")
    }
  }
}

# `groups` has the result of learn_groups() for each role. The factor with the most levels, of those
# that have each level on one rank, is split: a rank keeps only its own levels of that one.
split_groups <- function(groups) {
  factors <- first_of_each(join_lists(unname(groups)))
  if (!is_sharded() || length(factors) == 0) {
    return(groups)
  }
  held <- lapply(factors, function(group) from_ranks(unique(group$level)))
  counts <- vapply(factors, function(group) length(group$coding$levels), 1)
  holders <- vapply(held, function(parts) sum(lengths(parts)), 1) / counts
  name <- names(factors)[order(holders, -counts)[1]]
  refuse_shared_ids(
    factors[[name]]$coding$levels[unlist(held[[name]])],
    rep(seq_len(ranks$count) - 1, lengths(held[[name]])), paste0("`", name, "`")
  )
  ranks$own <- sort(held[[name]][[ranks$rank + 1]])
  lapply(groups, function(side) {
    if (name %in% names(side)) {
      side[[name]]$level <- match(side[[name]]$level, ranks$own)
      side[[name]]$coding$all_levels <- counts[[name]]
      side[[name]]$coding$levels <- side[[name]]$coding$levels[ranks$own]
    }
    side
  })
}

# `group` is one of a design or of a coding.
is_split <- function(group) {
  !is.null(group[["all_levels"]])
}

# Marks a regression's model as one rank's, and gives it the first rank's priors and start, to the
# last bit. Gaussian rows that were `reduced` are those of all ranks.
own_regression <- function(model, reduced) {
  if (!is_sharded()) {
    return(model)
  }
  rows <- whole_rows(model$y)
  columns <- sum(ncol(model$x), vapply(model[["others"]], function(other) ncol(other$x), 1))
  if (!reduced && columns > rows) {
    fail("The parts have fewer rows than coefficients, so shards gain nothing.\nFit them as one.")
  }
  if (!reduced) model$all_rows <- rows
  agree <- function(part, own) {
    common <- setdiff(names(part), own)
    replace(part, common, agreed(part[common], "their model or prior"))
  }
  by_row <- if (!reduced) c("x", "y", "extra", "weights", "offset")
  for (i in seq_along(model[["others"]])) model$others[[i]] <- agree(model$others[[i]], by_row)
  model$groups <- lapply(model$groups, agree, c("count", "level", "z", "orthogonal_z"))
  agree(model, c(by_row, "others", "groups"))
}
