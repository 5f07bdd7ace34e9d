# Decides which of a regression's group terms a prediction includes.

# Returns a list with an entry for each term in use: the name of its `group`, its `block` from
# covariance_blocks(), the `columns` of the group's matrix that count, and whether its effects are
# `redrawn` from the population. With `redraw`, that happens to the terms that `re.form` leaves out.
read_re_form <- function(fit, re.form, redraw = FALSE) {
  bars <- if (!is.null(re.form)) with_reading_of(fit$coding, re_form_bars(re.form))
  named <- lapply(bars, bar_columns, fit$coding)
  terms <- lapply(names(fit$groups), function(group) {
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
  Filter(function(term) length(term$columns) > 0, unlist(terms, recursive = FALSE))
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
# factor.
bar_columns <- function(bar, coding) {
  factors <- names(crossed_factors(bar[[3]]))
  is_same <- vapply(coding$groups, function(g) setequal(names(crossed_levels(g)), factors), TRUE)
  group <- intersect(c(deparse1(bar[[3]]), names(which(is_same))), names(coding$groups))[1]
  start <- paste0("`re.form` has `(", deparse1(bar), ")`, but ")
  if (is.na(group)) {
    fail(
      start, "the fit has no grouping factor `", deparse1(bar[[3]]), "`.",
      if (length(is_same) > 0) paste0("\nIt has ", enumerate(names(is_same), "`"), ".")
    )
  }
  varying <- unlist(lapply(coding$groups[[group]]$layouts, `[[`, "names"))
  effects <- read_effects(summands(bar[[2]]), logical())
  columns <- names(effects$variables)
  if (all(columns %in% names(coding$frame))) {
    contrasts <- group_contrasts(coding$groups[group])
    contrasts <- if (any(names(contrasts) %in% columns)) contrasts[names(contrasts) %in% columns]
    columns <- learn_layout(effects, coding$frame, contrasts, function(count, term) NULL)$names
  }
  if (!all(columns %in% varying)) {
    fail(start, "what varies by `", group, "` in the fit is ", enumerate(varying, "`"), ".")
  }
  stats::setNames(list(columns), group)
}

# Returns the contrasts of the factors in the terms of some groups of a coding.
group_contrasts <- function(groups) {
  do.call(c, lapply(unname(group_layouts(groups)), `[[`, "contrasts"))
}
