# This file handles attributes that are spread over several columns: dummies, effects codes and
# MaxDiff's items.

# Returns the attribute part (see column_part()) for one of the user's `groups`.
group_part <- function(fit, columns, group, none_rows) {
  count <- negative <- 0
  for (name in columns) {
    values <- fitted_values(fit, name, none_rows)
    if (!is_indicator(values)) {
      fail("`groups` puts `", name, "` in `", group, "`, but that column is not 0 or 1 (or -1).")
    }
    count <- count + (values != 0)
    negative <- negative + (values < 0)
  }
  last <- negative == length(columns)
  effects <- any(last) && all(last | negative == 0)
  if (any(count > 1 & !(effects & last))) {
    fail(
      "Some rows have a 1 in more than one of ", enumerate(columns, "`"), ", so these are not the ",
      "levels of one attribute.\nChange `", group, "` in `groups`."
    )
  }
  # In effects coding, a row of zeros lacks the attribute.
  labels <- if (effects) c(columns, "(last)") else c(if (any(count == 0)) "(other)", columns)
  values <- sapply(columns, function(x) (labels == x) - (labels == "(last)"), simplify = FALSE)
  list(labels = labels, values = values)
}

is_indicator <- function(x) {
  (is_plain_number(x) || is.logical(x)) && all(x == 0 | abs(x) == 1)
}

# Returns the parts that choice_data() recorded, except any whose columns or name the user has
# `claimed`.
recorded_parts <- function(coding, columns, claimed) {
  parts <- lapply(coding$coded$levels, function(table) {
    list(labels = rownames(table), values = as.list(table)[names(table) %in% columns])
  })
  free <- vapply(parts, function(part) {
    length(part$values) > 0 && !any(names(part$values) %in% claimed)
  }, logical(1))
  parts[free & !names(parts) %in% c(columns, claimed)]
}

# Tells the user of the sets of `columns` that look like one attribute.
suggest_groups <- function(fit, columns, none_rows) {
  sampled_rows <- 20000 # These are evidence enough for a hint, and keep it fast.
  rows <- setdiff(seq_len(min(nrow(fit$data), sampled_rows)), none_rows)
  values <- Filter(is_indicator, lapply(pick_columns(fit$data, columns), function(x) {
    read_quietly(fit, read_class(take_rows(x, rows), ""))
  }))
  if (length(values) < 2) {
    return(invisible())
  }
  x <- do.call(cbind, values)
  negative <- crossprod(x < 0)
  same_last <- negative > 0 & negative == outer(diag(negative), diag(negative), pmax)
  related <- crossprod(x != 0) == ifelse(same_last, negative, 0)
  sets <- list()
  for (name in names(values)) {
    home <- Position(function(set) all(related[name, set]), sets, nomatch = length(sets) + 1)
    sets[[home]] <- c(unlist(sets[home]), name)
  }
  sets <- sets[lengths(sets) > 1]
  if (length(sets) > 0) {
    names(sets) <- paste0("attribute", seq_along(sets))
    inform(
      paste(vapply(sets, enumerate, "", "`"), collapse = "; and "), " look like the levels of one ",
      "attribute, but count as an attribute each, which distorts importances and comparisons.\n",
      "To join them, use `groups = ", deparse1(sets), "`."
    )
  }
}
