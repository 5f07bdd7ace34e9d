# This file reads the terms of formulas and evaluates their variables.

# Replaces `.` by the `columns` that are not in the response.
expand_dot <- function(formula, columns, name) {
  side <- length(formula)
  if ("." %in% all.vars(formula[[side]])) {
    columns <- dot_columns(columns, if (side == 3) formula[[2]], name)
    total <- Reduce(function(sum, column) call("+", sum, column), lapply(columns, as.name))
    dot <- list(. = if (is.null(total)) 1 else call("(", total))
    formula[[side]] <- do.call(substitute, list(formula[[side]], dot))
  }
  formula
}

dot_columns <- function(columns, response, name) {
  columns <- setdiff(columns, all.vars(response))
  if (anyNA(columns) || !all(nzchar(columns))) {
    fail("The `.` in `", name, "` includes a column with no name. Name it or remove it.")
  }
  columns
}

# Evaluates `value`, and reports an error as a problem with the formula called `name`.
with_formula_errors <- function(value, name) {
  tryCatch(value, error = function(error) {
    fail("`", name, "` could not be read: ", conditionMessage(error), ".")
  })
}

is_call_to <- function(x, names) {
  is.call(x) && deparse(x[[1]])[1] %in% names
}

is_bar <- function(x) {
  is_call_to(x, c("|", "||"))
}

# `advice` ends the errors about a `|` and about an offset.
read_terms <- function(formula, columns, name, advice) {
  formula <- expand_dot(formula, columns, name)
  terms <- with_formula_errors(stats::terms(formula, simplify = TRUE), name)
  if (any(vapply(attr(terms, "variables"), is_bar, logical(1)))) {
    fail("`", name, "` cannot contain `|`. ", advice[["bar"]])
  }
  if (!is.null(attr(terms, "offset"))) {
    fail("`", name, "` cannot contain an offset. ", advice[["offset"]])
  }
  # Rebuilding the terms drops the variables that the formula subtracts.
  stats::terms(stats::formula(terms))
}

check_two_sided <- function(formula, example) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("`formula` must have the response on the left, as in `", example, "`.")
  }
}

# Returns the expressions on the right side, named as in a model frame. Their "predvars" form has
# the constants that were estimated from the fitted data.
predictors <- function(terms, form = "variables") {
  calls <- as.list(attr(terms, form))[-1]
  names(calls) <- vapply(as.list(attr(terms, "variables"))[-1], deparse1, character(1))
  if (attr(terms, "response") == 1) calls[-1] else calls
}

variables_in <- function(calls) {
  unique(as.character(unlist(lapply(calls, all.vars))))
}

# As in lm(), a variable that is not a column may be in the formula's environment.
outside_values <- function(names, terms) {
  found <- mget(names, environment(terms), ifnotfound = list(NULL), inherits = TRUE)
  Filter(function(x) !is.null(x) && !is.function(x), found)
}

# Returns the value of an expression, which must have an element for each of `count` rows. `data`
# and its `name` serve to explain a failure.
evaluate_variable <- function(call, columns, count, terms, data, name) {
  value <- tryCatch(eval_formula(call, columns, environment(terms)), error = identity)
  if (!is.atomic(value) || is.complex(value) || is.raw(value) || NROW(value) != count) {
    wanted <- setdiff(all.vars(call), names(columns))
    check_columns(setdiff(wanted, names(outside_values(wanted, terms))), data, name)
    if (inherits(value, "error")) {
      fail("`", deparse1(call), "` could not be evaluated: ", conditionMessage(value))
    }
    fail(
      "`", deparse1(call), "` must have a number or a label for each row of `", name, "`, but is ",
      describe(value), "."
    )
  }
  value
}

# Rewrites a call so that it treats new data as it treated `columns`. makepredictcall() does that
# for an outermost poly() or scale(); this also reaches inner ones, factors, and summaries such as
# the mean in I(price - mean(price)).
freeze_call <- function(call, value, columns, scope, inner = FALSE) {
  if (!is.call(call)) {
    return(call)
  }
  evaluate <- function(part) {
    tryCatch(suppressWarnings(eval_formula(part, columns, scope)), error = function(error) NULL)
  }
  call <- stats::makepredictcall(value, with_named_scales(call, value))
  if (deparse1(call[[1]]) %in% c("factor", "as.factor", "ordered") && (inner || length(call) > 2)) {
    call <- match.call(factor, call)
    if (is.null(call$levels)) {
      arguments <- as.list(call)[names(call) %in% c("x", "exclude")]
      call$levels <- levels(evaluate(as.call(c(quote(factor), arguments))))
      call$ordered <- is.ordered(value)
      call[[1]] <- quote(factor)
    }
  }
  for (i in seq_along(call)[-1]) {
    if (is.call(call[[i]]) && any(all.vars(call[[i]]) %in% names(columns))) {
      part <- evaluate(call[[i]])
      if (is.atomic(part) && length(part) > 0) {
        by_row <- NROW(part) == NROW(value)
        call[[i]] <- if (by_row) freeze_part(call[[i]], part, columns, scope) else part
      }
    }
  }
  call
}

# makepredictcall() adds scale()'s arguments by name, even if they were given by position.
with_named_scales <- function(call, value) {
  is_scaled <- any(c("scaled:center", "scaled:scale") %in% names(attributes(value)))
  if (is_scaled && is_call_to(call, "scale")) match.call(base::scale, call) else call
}

# The unit of a difference of times depends on its size, and as.numeric() would hide the change.
freeze_part <- function(call, value, columns, scope) {
  call <- freeze_call(call, value, columns, scope, inner = TRUE)
  if (inherits(value, "difftime")) call("units<-", call, units(value)) else call
}

# Tests whether a row's value still depends on the other rows, as with rank(price).
depends_on_others <- function(call, value, columns, scope) {
  differs <- function(row) {
    alone <- tryCatch(
      suppressWarnings(eval_formula(call, lapply(columns, take_rows, row), scope)),
      error = function(error) take_rows(value, row)
    )
    plain <- function(x) as.vector(name_missing_level(x))
    !isTRUE(all.equal(plain(alone), plain(take_rows(value, row))))
  }
  sampled_rows <- ceiling(NROW(value) * 1:5 / 5) # Each costs an evaluation, so few are tried.
  is.call(call) && any(vapply(sampled_rows, differs, logical(1)))
}

warn_of_relative <- function(variables, table) {
  warn(
    "A row's value of ", enumerate(variables, "`"), " depends on the other rows, so `", table,
    "` may not be coded as the fitted data were.\nMake it a column, and fit again."
  )
}

# Returns an environment with copies of the user's values and functions that the terms use, so that
# a fit codes new data the same way later, and does not carry the caller's other variables.
# `columns` are the data's names.
terms_environment <- function(terms, columns) {
  environment(self_contained(terms, stats::setNames(vector("list", length(columns)), columns)))
}

# Returns the left side of the formula. Labels are left as they were typed.
response_values <- function(terms, data, name, call = terms[[2]]) {
  columns <- pick_columns(data, intersect(all.vars(call), names(data)), name)
  columns <- Map(if (is.call(call)) clean_variable else read_class, columns, names(columns))
  evaluate_variable(call, columns, nrow(data), terms, data, name)
}

# Returns the response in the rows that a fit of gpu_hmnl() or gpu_hlm() holds.
fitted_response <- function(fit) {
  terms <- fit$coding$terms
  call <- attr(terms, "predvars")[[2]]
  suppressMessages(with_reading_of(fit$coding, response_values(terms, fit$data, "data", call)))
}

# Returns the response in new data, or NULL if they have none or it is wholly missing.
new_response <- function(coding, data, name) {
  needed <- coding$response_columns
  if (length(needed) == 0 || !all(needed %in% names(data))) {
    return(NULL)
  }
  for (column in names(coding$coded_responses)) {
    like <- coding$coded_responses[[column]]
    data[[column]] <- without_missing_codes(read_class(data[[column]], column), like, column, name)
  }
  values <- response_values(coding$terms, data, name, attr(coding$terms, "predvars")[[2]])
  if (anyNA(values) && all(is.na(values))) NULL else values
}

# Returns a formula that mentions `calls`, without the depth of a sum.
formula_of <- function(calls, scope = globalenv()) {
  listed <- as.call(c(quote(list), unname(calls)))
  structure(call("~", listed), class = "formula", .Environment = scope)
}
