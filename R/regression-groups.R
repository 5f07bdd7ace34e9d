# Codes grouping factors, and the columns whose coefficients vary by them.

# Each level has a dense matrix of this order in the sampler.
max_group_columns <- 20

# Groups are named by their value labels, if they have any.
group_factor <- function(x, name) {
  if (is.array(x) && length(x) == nrow(x)) dim(x) <- NULL
  check_key(x, name)
  if (is_labelled(x) && !reads_as_released()) labelled_factor(x) else label_factor(x)
}

# Returns the combinations that occur, with the first factor changing slowest. `find` gives the
# distinct ones.
cross_factors <- function(first, second, find = unique) {
  width <- as.double(nlevels(second))
  pairs <- (as.integer(first) - 1) * width + as.integer(second) - 1
  distinct <- sort(find(pairs))
  as_factor(match(pairs, distinct), paste(
    levels(first)[distinct %/% width + 1], levels(second)[distinct %% width + 1],
    sep = ":"
  ))
}

# For each grouping factor, this returns what codes new data (`coding`) and each row's `level`.
# `factors` are the grouping variables as factors.
learn_groups <- function(bars, factors, frame) {
  names <- vapply(bars, `[[`, "", "name")
  groups <- lapply(split(bars, factor(names, unique(names))), function(bars) {
    name <- bars[[1]]$name
    crossed <- factors[names(bars[[1]]$factors)]
    level <- Reduce(function(first, second) cross_factors(first, second, whole_unique), crossed)
    check_group_levels(levels(level), name)
    layouts <- lapply(bars, function(bar) {
      layout <- learn_layout(bar$effects, frame, NULL, check_group_width(name))
      if (length(layout$names) == 0) fail("The group term `", bar$label, "` has no coefficients.")
      c(layout, list(independent = bar$independent))
    })
    check_group_columns(lapply(layouts, `[[`, "names"), name)
    coding <- list(levels = levels(level), parts = lapply(crossed, levels), layouts = layouts)
    list(level = as.integer(level), coding = coding)
  })
  # lme4's order: the most levels first, with ties reversed if anything has to move.
  counts <- vapply(groups, function(group) length(group$coding$levels), integer(1))[names]
  groups[unique(if (any(diff(counts) > 0)) names[rev(order(counts))] else names)]
}

check_group_levels <- function(levels, name) {
  if (length(levels) == 1) {
    fail(
      "The grouping factor `", name, "` has only one level (\"", levels, "\") in the rows used.\n",
      "Remove its term from the formula."
    )
  }
  if (anyDuplicated(levels) > 0) {
    fail(
      "Two levels of `", name, "` would be named \"", levels[anyDuplicated(levels)], "\".\n",
      "Take the colons out of the labels."
    )
  }
}

check_group_width <- function(name) {
  function(count, term) {
    if (count > max_group_columns) {
      fail(
        big_number(count), " or more coefficients vary by `", name, "`; the limit is ",
        max_group_columns, ".",
        if (length(term) > 0) {
          paste0("\nIf `", term, "` is a factor, consider `(1 | ", name, ":", term, ")`.")
        }
      )
    }
  }
}

# `columns` has the names of each term's. Terms may share some, as two with an intercept do.
check_group_columns <- function(columns, name) {
  check_group_width(name)(sum(lengths(columns)), NULL)
  twice <- anyDuplicated(lapply(columns, sort))
  if (twice > 0) {
    fail(
      enumerate(columns[[twice]], "`"), " varies by `", name, "` in two terms that are alike.\n",
      "Keep one of them."
    )
  }
}

group_design <- function(group, level, levels, frame, keys) {
  blocks <- lapply(group$layouts, layout_matrix, frame, length(level), keys)
  z <- if (length(blocks) == 1) blocks[[1]] else do.call(cbind, blocks)
  if (anyDuplicated(colnames(z)) > 0) colnames(z) <- make.unique(colnames(z))
  found <- list(
    level = level, levels = levels, z = z,
    blocks = unlist(lapply(group$layouts, function(layout) {
      if (isTRUE(layout$independent)) rep(1L, length(layout$names)) else length(layout$names)
    }))
  )
  found$predictor <- group[["predictor"]]
  found$all_levels <- group[["all_levels"]]
  found
}

# Returns the number of levels on all ranks. `group` is one of a design.
count_levels <- function(group) {
  group[["all_levels"]] %||% length(group$levels)
}

# Returns the design of a group in new data, whose new levels follow the `known` ones.
new_group <- function(group, name, factors, frame, keys) {
  fitted <- crossed_levels(group)
  crossed <- Reduce(cross_factors, Map(respell_levels, factors[names(fitted)], fitted))
  index <- match_few(levels(crossed), group$levels)
  levels <- group$levels
  if (anyNA(index)) {
    new <- levels(crossed)[is.na(index)]
    index[is.na(index)] <- length(levels) + match(new, unique(new))
    report_new_levels(unique(new), levels, name, "group")
    levels <- c(levels, unique(new))
  }
  c(group_design(group, index[crossed], levels, frame, keys), list(known = length(group$levels)))
}

# Works like match(), but hashes the labels, which in a chunk of rows are far fewer than the
# table's.
match_few <- function(labels, table) {
  hits <- which(table %in% labels)
  hits[match(labels, table[hits])]
}

# Renames the levels that the fit knows to their fitted labels, as 7 to "007".
respell_levels <- function(x, known) {
  index <- match_few(levels(x), known)
  if (anyNA(index)) index <- match_labels(levels(x), known)
  attr(x, "levels")[!is.na(index)] <- known[index[!is.na(index)]]
  x
}

# Returns the layouts of all the terms of some groups of a coding.
group_layouts <- function(groups) {
  do.call(c, lapply(unname(groups), `[[`, "layouts"))
}

# Returns the levels of each variable that a group of a coding crosses.
crossed_levels <- function(group) {
  group[["parts"]]
}
