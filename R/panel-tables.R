# Reads the long tables of gpu_hmnl() and gpu_hlm().

# Returns `data` without the rows that are blank in the `keys`, of which the id is first, and in the
# `other` columns. The attribute "row_numbers" then says where the rest were.
without_blank_rows <- function(data, keys, other, table = "data") {
  id <- if (keys[[1]] %in% names(data)) read_class(data[[keys[[1]]]], keys[[1]])
  is_text <- is.character(id) || is.factor(id)
  if (!is.atomic(id) || !(anyNA(id) || (is_text && any(is_blank(levels(id) %||% unique(id)))))) {
    return(data)
  }
  used <- "." %in% other | names(data) %in% c(keys, other)
  blank <- blank_rows(.subset(data, used), which(is_blank(id)))
  if (length(blank) == 0) {
    return(data)
  }
  rows <- seq_len(nrow(data))[-blank]
  if (length(rows) == 0) fail("`", table, "` has only blank rows.")
  inform("Skipped ", counted(length(blank), "blank row"), of_table(table), ".")
  structure(
    as_table(lapply(data, take_rows, rows), length(rows)),
    row_numbers = rows, respondents = attr(data, "respondents", exact = TRUE),
    coded = attr(data, "coded", exact = TRUE)
  )
}

# Returns the class of the ids, if new ones may need converting to it.
id_prototype <- function(data, id) {
  like <- read_class(take_rows(data[[id]], 0), id)
  like <- column_prototypes(stats::setNames(list(like), id), data)[[1]]
  if (is_labelled(like) || !is.na(time_class(like)) || !is.null(missing_codes(data[[id]]))) like
}

# Returns new data under the fit's headings, with ids in the fit's form and without blank rows.
new_panel_table <- function(coding, newdata, name = "newdata") {
  check_table(newdata, name, if (is.null(coding$task)) "observation" else "alternative")
  keys <- c(coding$id, coding$task, if (is.character(coding$none)) coding$none)
  for (key in setdiff(keys, names(newdata))) {
    names(newdata)[names(newdata) == find_heading(key, newdata, name)] <- key
  }
  newdata <- without_blank_rows(newdata, keys, all.vars(coding$terms), name)
  like <- coding$fitted_ids
  if (!is.null(like) && coding$id %in% names(newdata)) {
    ids <- read_column(newdata[[coding$id]], coding$id, TRUE, "keep")
    ids <- without_missing_codes(ids, like, coding$id, name)
    if (is.factor(ids)) ids <- as.character(ids)
    newdata[[coding$id]] <- convert_time(as_codes_of(ids, like), like)
  }
  newdata
}

# Returns each row's `id`, and its `task` if it has one.
prediction_keys <- function(coding, data) {
  columns <- c(id = coding$id, task = coding$task)
  as_table(stats::setNames(pick_columns(data, columns), names(columns)), nrow(data))
}

# Returns the table that a fit stores: the `keys`, the variables of the `terms`, and any `marker`
# column.
used_columns <- function(data, keys, terms, marker = NULL) {
  used <- unique(c(keys, intersect(all.vars(terms), names(data)), marker))
  as_table(copy_if_data_table(pick_columns(data, used), data), nrow(data))
}
