# Evaluates a regression's variables, in the fitted data and in new data.
#
# As in lm(), a variable is evaluated on all the data before any row is left out. `calls` is a named
# list of expressions, and `columns` a named list of what they can refer to.

# Returns the columns that `calls` mention, cleaned. A vector or matrix outside `data` with a value
# for each row counts as a column. The `keys` are the columns that only name groups.
gather_columns <- function(calls, data, scope, keys) {
  wanted <- all.vars(formula_of(calls))
  agree_on_columns(intersect(wanted, names(data)))
  outside <- outside_values(setdiff(wanted, names(data)), formula_of(NULL, scope))
  long <- Filter(function(x) whole_all(is.atomic(x) && NROW(x) == nrow(data)), outside)
  # all.vars() also lists the `x` of `d$x`, which must not bring the caller's own `x` into the fit.
  if (length(long) > 0) long <- long[names(long) %in% variables_read(formula_of(calls))]
  columns <- c(pick_columns(data, intersect(wanted, names(data))), long)
  keys <- intersect(keys, names(columns))
  check_shared_columns(columns[setdiff(names(columns), keys)])
  if (is_sharded()) columns[keys] <- lapply(columns[keys], as_plain_key)
  columns <- read_fitted_columns(columns, calls)
  copy_if_data_table(columns, data)
}

# `data` and its `name` serve to explain a failure.
evaluate_calls <- function(calls, columns, scope, data, name = "data") {
  symbols <- vapply(calls, function(call) if (is.name(call)) as.character(call) else "", "")
  values <- stats::setNames(columns[match(symbols, names(columns))], names(calls))
  is_ready <- vapply(values, function(x) is.numeric(x) && length(dim(x)) <= 2, logical(1))
  values[!is_ready] <- lapply(calls[!is_ready], function(call) {
    evaluate_call(call, columns_of(call, columns), formula_of(NULL, scope), data, name)
  })
  values
}

evaluate_call <- function(call, columns, formula, data, name) {
  evaluate <- function(columns, count) evaluate_variable(call, columns, count, formula, data, name)
  if (is_factor_of_column(call) && length(columns) == 1 && is_plain_number(columns[[1]])) {
    return(label_factor(columns[[1]]))
  }
  value <- tryCatch(evaluate(columns, nrow(data)), gpubayes_error = function(error) {
    # poly() stops at a missing value, where other functions pass it on.
    is_complete <- if (any(vapply(columns, anyNA, logical(1)))) complete_rows(columns)
    if (!any(is_complete)) stop(error)
    value <- evaluate(lapply(columns, take_rows, is_complete), sum(is_complete))
    padded <- take_rows(value, match(seq_along(is_complete), which(is_complete)))
    constants <- attributes(value)[setdiff(names(attributes(value)), c("dim", "names", "dimnames"))]
    attributes(padded)[names(constants)] <- constants
    padded
  })
  if (length(dim(value)) > 2 || (is.character(value) && NCOL(value) > 1)) {
    fail("`", deparse1(call), "` must be a vector or a matrix of numbers. Check it for text.")
  }
  if (is.logical(value) && is.matrix(value)) value + 0 else name_missing_level(value)
}

is_factor_of_column <- function(call) {
  is_call_to(call, c("factor", "as.factor")) && length(call) == 2 && is.name(call[[2]])
}

# Returns how to evaluate `calls` again: with the constants of the fitted data if `freeze`. No
# constants help a call that is `relative` to other rows, as x - ave(x, g) is, or that reaches
# `outside` the columns, as d$x does. The fit's data keep the values of those.
learn_calls <- function(calls, values, columns, scope, freeze = TRUE) {
  kinds <- stats::setNames(rep("plain", length(calls)), names(calls))
  for (i in which(!vapply(calls, is.name, logical(1)))) {
    own <- columns_of(calls[[i]], columns)
    if (on_any_rank(is_outside_call(calls[[i]], own, scope))) {
      kinds[i] <- "outside"
      calls[[i]] <- as.name(names(calls)[i])
    } else {
      if (is_sharded()) {
        shown <- shown_columns(calls[[i]], own, scope)
        own <- as.list(shown)
        values[[i]] <- suppressWarnings(evaluate_calls(calls[i], own, scope, shown))[[1]]
      }
      calls[[i]] <- unambiguous_surv(calls[[i]], own, scope)
      if (freeze) calls[[i]] <- unambiguous_poly(freeze_call(calls[[i]], values[[i]], own, scope))
      if (depends_on_others(calls[[i]], values[[i]], own, scope)) kinds[i] <- "relative"
    }
  }
  list(calls = calls, kinds = kinds)
}

# `columns` are those that the call mentions. One row of a matrix may drop to a longer vector, so
# more rows are tried.
is_outside_call <- function(call, columns, scope) {
  length_for <- function(count) {
    rows <- lapply(columns, take_rows, rep(1, count))
    NROW(tryCatch(suppressWarnings(eval_formula(call, rows, scope)), error = function(error) NULL))
  }
  length(columns) == 0 || (length_for(1) > 1 && (length_for(2) != 2 || length_for(3) != 3))
}

# In a single row, poly(x, z, degree = 2) would take z for the degree.
unambiguous_poly <- function(call) {
  if (is_call_to(call, c("poly", "stats::poly")) && sum(!nzchar(names(call))) > 2 &&
        "degree" %in% names(call)) {
    call[[1]] <- quote(stats::polym)
  }
  call
}

# Returns the values in new data of the `wanted` ones of the `learnt` calls. Grouping variables are
# not `conformed` to the fitted columns, since they may have new levels.
new_values <- function(learnt, wanted, coding, newdata, keys, conformed = TRUE) {
  calls <- calls_for(learnt, wanted, newdata)
  kinds <- learnt$kinds[wanted]
  absent <- wanted[kinds == "outside" & !wanted %in% names(newdata)]
  if (length(absent) > 0) {
    fail(
      "`", absent[1], "` was not taken from the columns of `data`, so `", keys$table,
      "` cannot supply it.\nWrite the formula with the columns' own names, and fit again."
    )
  }
  is_call <- !vapply(calls, is.name, logical(1))
  relative <- wanted[is_call & kinds == "relative"]
  if (length(relative) > 0) warn_of_relative(relative, keys$table)
  columns <- read_new_columns(newdata, needed_columns(calls, coding), coding, keys, !conformed)
  if (conformed) {
    # factor(x) is matched by its labels, whatever the type of x.
    for (name in needed_columns(Filter(Negate(is_factor_of_column), calls[is_call]), coding)) {
      columns[[name]] <- conform(columns[[name]], coding$columns[[name]], name, keys)
    }
  }
  evaluate_calls(calls, columns, coding$scope, newdata, keys$table)
}

# A value that the fit's data kept is read from there.
calls_for <- function(learnt, wanted, newdata) {
  calls <- learnt$calls[wanted]
  is_kept <- learnt$kinds[wanted] != "plain" & wanted %in% names(newdata)
  replace(calls, is_kept, lapply(wanted[is_kept], as.name))
}

needed_columns <- function(calls, coding) {
  intersect(all.vars(formula_of(calls)), names(coding$columns))
}

can_evaluate <- function(wanted, coding, newdata) {
  all(needed_columns(calls_for(coding$variables, wanted, newdata), coding) %in% names(newdata))
}

# Returns whether each variable is numbers that are all present and of a safe size. One pass over a
# long column settles both.
are_safe_numbers <- function(values) {
  vapply(values, function(x) {
    if (!is.numeric(x)) {
      return(FALSE)
    }
    if (is.integer(x)) {
      return(!anyNA(x))
    }
    isTRUE((if (is.matrix(x)) max(-min(x), x)^2 else crossprod(x)[1]) <= max_magnitude^2)
  }, logical(1))
}
