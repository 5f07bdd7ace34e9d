# Decides which of a regression's group terms a prediction includes.

# Returns a list with an entry for each term in use: the name of its `group`, its `block` from
# covariance_blocks(), the `columns` of the group's matrix that count, and whether its effects are
# `redrawn` from the population. With `redraw`, that happens to the terms that `re.form` leaves out.
# Only the predictors with these `roles` count, and the list has those as an attribute.
read_re_form <- function(fit, re.form, redraw = FALSE, roles = fit_roles(fit)) {
  bars <- if (!is.null(re.form)) with_reading_of(fit$coding, re_form_bars(re.form))
  named <- lapply(bars, bar_columns, fit$coding)
  used <- Filter(function(name) group_role(fit, name) %in% roles, names(fit$groups))
  terms <- lapply(used, function(group) {
    names <- fit$groups[[group]]$columns
    wanted <- if (is.null(re.form)) names else unlist(lapply(named, `[[`, group))
    lapply(covariance_blocks(fit, group), function(block) {
      columns <- block$columns[names[block$columns] %in% wanted]
      if (redraw && !length(columns) %in% c(0, length(block$columns))) {
        fail(
          "The effects of ", enumerate(names[block$columns], "`"), " by `", group, "` are ",
          "correlated, so `re.form` must keep all of them or none."
        )
      }
      redrawn <- redraw && length(columns) == 0
      if (redrawn) columns <- block$columns
      list(group = group, block = block, columns = columns, redrawn = redrawn)
    })
  })
  structure(Filter(function(term) length(term$columns) > 0, join_lists(terms)), roles = roles)
}

re_form_bars <- function(re.form) {
  if (is.atomic(re.form) && length(re.form) == 1 && is.na(re.form)) {
    return(list())
  }
  advice <- "Use NULL for all group terms, NA for none, or a formula such as `~ (1 | group)`."
  if (!inherits(re.form, "formula")) {
    fail("`re.form` cannot be ", describe(re.form), ".\n", advice)
  }
  side <- re.form[[length(re.form)]]
  bars <- Filter(is_bar, summands(side)$calls)
  if (length(bars) == 0 && length(all.vars(side)) > 0) {
    fail("`re.form` has no group term.\n", advice)
  }
  unlist(lapply(bars, expand_bar), recursive = FALSE)
}

# Returns the names of the columns that a bar stands for, in a list named by the fit's grouping
# factors. A bar counts in every predictor that has it.
bar_columns <- function(bar, coding) {
  factors <- names(crossed_factors(bar[[3]]))
  is_same <- vapply(coding$groups, function(g) setequal(names(crossed_levels(g)), factors), TRUE)
  groups <- unique(intersect(c(deparse1(bar[[3]]), names(which(is_same))), names(coding$groups)))
  groups <- groups[!duplicated(vapply(coding$groups[groups], predictor_of, 1))]
  start <- paste0("`re.form` has `(", deparse1(bar), ")`, but ")
  if (length(groups) == 0) {
    fail(
      start, "the fit has no grouping factor `", deparse1(bar[[3]]), "`.",
      if (length(is_same) > 0) paste0("\nIt has ", enumerate(names(is_same), "`"), ".")
    )
  }
  effects <- read_effects(summands(bar[[2]]), logical())
  found <- lapply(coding$groups[groups], function(group) {
    columns <- names(effects$variables)
    if (all(columns %in% names(coding$frame))) {
      contrasts <- group_contrasts(list(group))
      contrasts <- if (any(names(contrasts) %in% columns)) contrasts[names(contrasts) %in% columns]
      columns <- learn_layout(effects, coding$frame, contrasts, function(count, term) NULL)$names
    }
    # Where terms share a column, the bar that is one of them has that one's own.
    by_term <- lapply(group$layouts, `[[`, "names")
    own <- rep(vapply(by_term, setequal, NA, columns), lengths(by_term))
    varying <- unlist(by_term)
    if (all(columns %in% varying)) make.unique(varying)[if (any(own)) own else varying %in% columns]
  })
  if (all(lengths(found) == 0)) {
    varying <- unlist(lapply(coding$groups[[groups[1]]]$layouts, `[[`, "names"))
    fail(start, "what varies by `", groups[1], "` in the fit is ", enumerate(varying, "`"), ".")
  }
  found
}

# Returns the contrasts of the factors in the terms of some groups of a coding.
group_contrasts <- function(groups) {
  do.call(c, lapply(unname(group_layouts(groups)), `[[`, "contrasts"))
}
