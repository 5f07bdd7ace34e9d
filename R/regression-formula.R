# Takes a regression formula apart: response, fixed terms, offsets and lme4's group terms.

# The result has the `response`, and the fields of split_side().
split_formula <- function(formula, data) {
  response <- formula[[2]]
  refuse_brms_response(response)
  c(list(response = response), split_side(formula, response, data, "formula"))
}

# Takes apart the right side of the argument called `name`. The result has the `offsets`, the
# `fixed` effects, the `smooths` and the `bars`. A bar has its `effects`, whether they are
# `independent`, and the `name` and `factors` of its grouping. Effects are as from read_effects(),
# and smooths as from read_smooth().
split_side <- function(formula, response, data, name) {
  side <- formula[[length(formula)]]
  scope <- environment(formula) %||% globalenv()
  addends <- summands(side)
  columns <- simple_columns(data)
  if ("." %in% all.vars(side)) {
    if (length(columns) == 0) fail("A `.` in `", name, "` needs `data`.")
    columns <- columns[dot_columns(names(columns), response, name)]
  }
  refuse_brms_terms(side, scope)
  is_group <- addends$added & vapply(addends$calls, is_bar, logical(1))
  is_offset <- addends$added & vapply(addends$calls, is_offset_call, logical(1))
  is_smooth <- find_smooths(addends, scope)
  fixed <- read_effects(lapply(addends, `[`, !is_group & !is_offset & !is_smooth), columns)
  smooths <- lapply(unique(addends$calls[is_smooth]), read_smooth, scope)
  bars <- unlist(lapply(addends$calls[is_group], expand_bar), recursive = FALSE)
  bars <- lapply(bars, function(bar) {
    list(
      label = paste0("(", deparse1(bar), ")"), name = deparse1(bar[[3]]),
      effects = read_effects(summands(bar[[2]]), columns), factors = crossed_factors(bar[[3]]),
      independent = is_call_to(bar, "||")
    )
  })
  offsets <- lapply(unique(addends$calls[is_offset]), `[[`, 2)
  found <- list(fixed = fixed, smooths = smooths, offsets = name_calls(offsets), bars = bars)
  if (deparse1(response) %in% names(c(side_variables(found), side_factors(found)))) {
    fail("The response `", deparse1(response), "` is also on the right side of `", name, "`.")
  }
  warn_of_bare_bar(side)
  doubled <- intersect(vapply(bars, `[[`, "", "name"), names(fixed$variables))
  doubled <- setdiff(doubled, all.vars(formula_of(addends$calls[!is_group])))
  if (length(doubled) > 0) {
    inform(
      "The `.` makes the grouping factor `", doubled[1], "` a predictor too. To leave it out, ",
      "write `. - ", doubled[1], "`."
    )
  }
  found
}

# These return the named calls of a side's predictors, and of its grouping variables.
side_variables <- function(side) {
  effects <- c(list(side$fixed), lapply(side$bars, `[[`, "effects"), side$smooths)
  join_lists(lapply(effects, `[[`, "variables"))
}

side_factors <- function(side) {
  join_lists(lapply(side$bars, `[[`, "factors"))
}

join_lists <- function(lists) {
  do.call(c, c(list(list()), unname(lists)))
}

name_calls <- function(calls) {
  text <- function(call) if (is.name(call)) as.character(call) else deparse1(call)
  stats::setNames(calls, vapply(calls, text, character(1)))
}

is_offset_call <- function(x) {
  is_call_to(x, c("offset", "stats::offset")) && length(x) == 2
}

# Returns the `calls` that a sum is made of, and whether each is `added` or taken away. It loops
# because a formula may be thousands of terms deep.
summands <- function(sum) {
  calls <- list()
  added <- logical()
  repeat {
    while (is_wrapped(sum)) sum <- sum[[2]]
    if (!is_call_to(sum, c("+", "-")) || length(sum) != 3) break
    calls[length(calls) + 1] <- list(sum[[3]])
    added[length(calls)] <- is_call_to(sum, "+")
    sum <- sum[[2]]
  }
  expanded <- Map(function(call, added) {
    inner <- if (added && is_wrapped(call)) summands(call)
    # What is taken away within brackets is taken only from the terms within them.
    if (!is.null(inner) && all(inner$added)) inner$calls else list(call)
  }, c(list(sum), rev(calls)), c(TRUE, rev(added)))
  list(calls = do.call(c, unname(expanded)), added = rep(c(TRUE, rev(added)), lengths(expanded)))
}

# This is the inverse of summands().
sum_of <- function(addends) {
  side <- NULL
  for (i in seq_along(addends$calls)) {
    is_first <- is.null(side) && addends$added[i]
    sign <- if (addends$added[i]) "+" else "-"
    term <- if (is_bar(addends$calls[[i]])) call("(", addends$calls[[i]]) else addends$calls[[i]]
    side <- if (is_first) term else call(sign, side %||% 1, term)
  }
  side %||% 1
}

# A term is wrapped if it is in brackets, or follows a plus that was typed twice.
is_wrapped <- function(x) {
  is_call_to(x, c("(", "+")) && length(x) == 2
}

# `bars` has those of each role.
check_grouping <- function(bars, grouped) {
  bars <- Filter(length, bars)
  if (grouped && length(bars) == 0) {
    fail("`formula` has no group term such as `(1 | group)`. Add one, or use gpu_glm().")
  }
  if (!grouped && length(bars) > 0) {
    name <- sub("mean", "formula", names(bars)[1])
    fail("`", name, "` has the group term `", bars[[1]][[1]]$label, "`, so it needs gpu_glmer().")
  }
}

# `|` binds less tightly than `+`, so y ~ x + 1 | g has no fixed slope.
warn_of_bare_bar <- function(side) {
  if (is_bar(side) && length(all.vars(side[[2]])) > 0) {
    warn(
      "The whole right side of `formula` is one group term, `(", deparse1(side), ")`, so there ",
      "are no fixed slopes.\nBracket each group term, as in `y ~ x + (1 | group)`."
    )
  }
}

# Returns the bars that nesting stands for. Loading reformulas takes longer than a small fit, so a
# bar that is already plain does without it.
expand_bar <- function(bar) {
  if (is_bar(bar[[2]])) {
    fail(
      "`", deparse1(bar), "` has two bars. Bracket each group term: `(1 | a) + (1 | b)`.\n",
      "brms's `(1 | id | g)`, for effects that are correlated across formulas, cannot be fitted."
    )
  }
  if (is_call_to(bar, "||") && !reads_as_released()) {
    # reformulas would split the terms, and leave a factor's columns correlated.
    bars <- expand_bar(call("|", bar[[2]], bar[[3]]))
    return(lapply(bars, function(nested) call("||", nested[[2]], nested[[3]])))
  }
  if (is_call_to(bar, "|") && all(all.names(bar[[3]]) %in% c(":", all.vars(bar[[3]])))) {
    return(list(bar))
  }
  with_formula_errors(reformulas::findbars(call("~", call("(", bar))), "formula")
}

crossed_factors <- function(call) {
  if (is_call_to(call, c(":", "("))) {
    return(do.call(c, lapply(as.list(call)[-1], crossed_factors)))
  }
  if (length(all.vars(call)) == 0) {
    fail("The right side of a `|` must name a grouping variable, not `", deparse1(call), "`.")
  }
  name_calls(list(call))
}

# model.matrix() is slow only beyond about this many columns. A category's lookup table grows with
# the square of its levels, so only small ones get one.
min_wide_columns <- 100
max_lookup_levels <- 20

# For each column, this returns "number" or "category" if it can be coded without model.matrix(),
# else "". Only wide data gain by that for categories.
simple_columns <- function(data) {
  is_wide <- length(data) > min_wide_columns
  vapply(data, function(x) {
    is_category <- is_wide && is.null(dim(x)) &&
      (is.logical(x) || is.factor(x) || is.character(x)) && length(unique(x)) <= max_lookup_levels
    if (is_plain_number(x) && !is_labelled(x)) "number" else if (is_category) "category" else ""
  }, character(1))
}

# Returns the `terms` of a sum and its `variables`. terms() and model.matrix() take time and memory
# that grow with the square of their number, so of a run of simple `columns` that appear nowhere
# else, they see only the first. `runs` has the whole of each run, under the name of its first.
read_effects <- function(addends, columns) {
  is_dot <- addends$added & vapply(addends$calls, identical, logical(1), quote(.))
  expanded <- lapply(addends$calls, list)
  expanded[is_dot] <- list(lapply(names(columns), as.name))
  calls <- do.call(c, c(list(list()), expanded))
  added <- rep(addends$added, lengths(expanded))

  uses <- all.vars(formula_of(calls), unique = FALSE)
  names <- vapply(calls, function(call) if (is.name(call)) as.character(call) else "", "")
  is_lone <- added & names %in% names(columns)[nzchar(columns)] &
    !names %in% uses[duplicated(uses)] & !"." %in% uses
  follows <- is_lone & c(FALSE, utils::head(is_lone, -1))
  runs <- unname(split(names[is_lone], cumsum(!follows)[is_lone]))
  names(runs) <- vapply(runs, `[`, "", 1)

  sum <- 1
  for (i in which(!follows)) sum <- call(if (added[i]) "+" else "-", sum, calls[[i]])
  formula <- expand_dot(stats::as.formula(call("~", sum), globalenv()), names(columns), "formula")
  terms <- without_unused(with_formula_errors(stats::terms(formula), "formula"))
  if (attr(terms, "intercept") == 0 && any(columns == "category")) {
    # The first factor then has a column for every level, and model.matrix() knows which it is.
    return(read_effects(addends, replace(columns, columns == "category", "")))
  }
  variables <- c(predictors(terms), name_calls(calls[follows]))
  list(terms = terms, runs = runs, variables = variables)
}

# Forgets the variables that were taken away, as in `. - id`. Writing the formula out again would
# do that too, but can turn a coefficient's name from b:a into a:b.
without_unused <- function(terms) {
  variables <- attr(terms, "variables")
  for (variable in as.list(variables)[-1]) {
    if (is_bar(variable) || is_offset_call(variable) || has_covariance_name(variable)) {
      fail(
        "`", deparse1(variable), "` cannot be used there. Add each group term and offset to the ",
        "formula by itself, as in `y ~ x + offset(log(t)) + (x | g) + (x || h)`."
      )
    }
  }
  factors <- attr(terms, "factors")
  used <- if (length(factors) > 0) rowSums(factors) > 0 else logical(length(variables) - 1)
  attr(terms, "variables") <- variables[c(TRUE, used)]
  if (any(used)) attr(terms, "factors") <- factors[used, , drop = FALSE]
  terms
}

# Recognises a covariance structure such as glmmTMB's ar1(0 + t | g).
has_covariance_name <- function(call) {
  is_call_to(call, c("us", "diag", "cs", "ar1", "toep", "rr")) && length(call) > 1 &&
    is_bar(call[[2]])
}
