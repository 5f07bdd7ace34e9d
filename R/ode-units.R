# This file reads the units of gpu_ode(): their first states, their parameters and their ids.

max_states <- 1000

# Returns a list with
#   count      the number of units
#   is_table   whether `y` or `parms` has a row for each
#   y          a list with each state's column, or its one value
#   columns    likewise for a table of `parms`, and otherwise NULL
#   other_columns   the names of its columns that are not numbers
#   shared     `parms`, if it is not a table
#   ids        the units' ids, or NULL if they have only numbers
#   unit       the name that the user gave for the columns of ids
read_ode_units <- function(y, parms, times, unit) {
  tables <- Filter(is.data.frame, list(y = y, parms = parms))
  tables <- Map(read_unit_table, tables, names(tables), list(unit))
  if (length(tables) == 2) tables <- align_unit_tables(tables$y, tables$parms)
  count <- max(1L, vapply(tables, `[[`, 1L, "count"))
  whole <- Filter(function(table) table$count == count, tables)
  named <- Find(function(table) !is.null(table$ids), whole)
  units <- list(
    count = count, is_table = length(tables) > 0, y = read_first_states(y, tables$y),
    columns = Filter(is_unit_number, tables$parms$columns),
    other_columns = names(Filter(Negate(is_unit_number), tables$parms$columns)),
    shared = if (is.null(tables$parms)) as_plain(parms), ids = named$ids, unit = unit,
    is_renumbered = any(vapply(whole, `[[`, NA, "is_renumbered"))
  )
  if (!units$is_table && is.data.frame(times)) {
    units$ids <- unique(ids_in(filled_rows(times), "times", unit))
    units$count <- max(1L, length(units$ids))
  }
  units
}

is_unit_number <- function(x) {
  (is.numeric(x) || is.logical(x)) && is.null(dim(x))
}

# Returns the heading of the table's column of ids, or NULL.
id_heading <- function(table, name, unit) {
  found <- if (is.null(unit)) {
    names(table)[tolower(without_byte_order_mark(names(table))) %in% c("unit", "id")]
  } else {
    intersect(find_heading(unit, table, name), names(table))
  }
  if (length(found) > 1) {
    fail(
      "`", name, "` has both ", enumerate(found, "`"), ". Say which has the units with `unit =`."
    )
  }
  if (length(found) == 1) found
}

ids_in <- function(table, name, unit) {
  heading <- id_heading(table, name, unit)
  if (is.null(heading)) {
    return(NULL)
  }
  ids <- clean_key(as_plain(table[[heading]]), heading, "keep")
  if (anyNA(ids)) {
    fail("Column `", heading, "` of `", name, "` is missing in ", name_rows(which(is.na(ids))), ".")
  }
  ids
}

filled_rows <- function(table) {
  blank <- if (!holds_traced(table)) blank_rows(table, seq_len(nrow(table)))
  if (length(blank) > 0) table[-blank, , drop = FALSE] else table
}

# A table without ids keeps its blank rows, since the others are known by their numbers.
read_unit_table <- function(table, name, unit) {
  heading <- id_heading(check_table(table, name, "unit"), name, unit)
  if (!is.null(heading)) table <- check_table(filled_rows(table), name, "unit")
  if (anyDuplicated(names(table))) check_columns(names(table), table, name)
  has_row_names <- .row_names_info(table) > 0
  row_names <- if (has_row_names) attr(table, "row.names")
  ids <- ids_in(table, name, unit) %||% if (is.character(row_names)) row_names
  if (anyDuplicated(ids)) {
    fail(
      "`", name, "` has more than one row for unit \"", key_labels(ids[anyDuplicated(ids)]), "\"."
    )
  }
  columns <- as.list(table)[setdiff(names(table), heading)]
  list(
    count = nrow(table), ids = ids, has_id_column = !is.null(heading),
    columns = Map(plain_numbers, columns, names(columns)),
    is_renumbered = is.null(ids) && has_row_names && !identical(row_names, seq_len(nrow(table)))
  )
}

align_unit_tables <- function(y, parms) {
  if (y$has_id_column && parms$has_id_column) {
    rows <- match_labels(key_labels(y$ids), key_labels(parms$ids))
    lone <- c(key_labels(y$ids[is.na(rows)]), key_labels(parms$ids[-rows[!is.na(rows)]]))
    if (length(lone) > 0) {
      fail("Unit \"", lone[1], "\" is in only one of `y` and `parms`.")
    }
    if (is.unsorted(rows)) parms$columns <- lapply(parms$columns, `[`, rows)
    parms$ids <- y$ids
  } else if (y$count != parms$count && min(y$count, parms$count) > 1) {
    fail(
      "`y` has ", counted(y$count, "row"), " and `parms` has ", big_number(parms$count),
      ".\nGive each a row for every unit, or one row for all."
    )
  } else if (are_reordered(y$ids, parms$ids)) {
    fail(
      "`y` and `parms` name the same units in different orders.\n",
      "Put their rows in one order, or give both a column of ids."
    )
  } else if (parms$has_id_column) {
    y$ids <- NULL
  }
  list(y = y, parms = parms)
}

are_reordered <- function(first, second) {
  if (is.null(first) || is.null(second)) {
    return(FALSE)
  }
  rows <- match_labels(key_labels(first), key_labels(second))
  !anyNA(rows) && is.unsorted(rows)
}

read_first_states <- function(y, table) {
  if (is.null(table) && !is_unit_number(y)) {
    fail(
      "`y` must be a numeric vector, or a data frame with a row for each unit, not ", describe(y),
      "."
    )
  }
  count <- length(table$columns %||% y)
  if (count < 1 || count > max_states) {
    fail(
      "`y` must have from 1 to ", big_number(max_states), " states, not ", big_number(count), "."
    )
  }
  states <- table$columns %||% as.list(plain_numbers(as_plain(y), "y"))
  for (name in names(Filter(Negate(is_unit_number), states))) {
    fail(
      "Column `", name, "` of `y` must have numbers, not ", describe(states[[name]]),
      ".\nIf it has the units' ids, say so with `unit = \"", name, "\"`."
    )
  }
  states
}

# Returns the number of the unit of each of the table's rows, or NULL if it has no ids.
units_of_rows <- function(table, name, units) {
  ids <- ids_in(table, name, units$unit)
  if (is.null(ids)) {
    return(NULL)
  }
  distinct <- unique(ids)
  labels <- key_labels(distinct)
  numbers <- if (is.null(units$ids)) {
    row_numbers_of(distinct, name, units)
  } else {
    match_labels(labels, key_labels(units$ids))
  }
  if (anyNA(numbers)) {
    fail(
      "`", name, "` has unit \"", labels[is.na(numbers)][1], "\", which is not one of the ",
      counted(units$count, "unit"), ".",
      if (is.null(units$ids)) "\nUse row numbers, or give `y` or `parms` a column with these ids."
    )
  }
  numbers[match(ids, distinct)]
}

# A factor's codes, or the row names that subsetting leaves, could be meant just as well.
row_numbers_of <- function(ids, name, units) {
  numbers <- if (is.numeric(ids)) ids else suppressWarnings(as.numeric(as.character(ids)))
  if (units$is_renumbered || (is.factor(ids) && any(numbers != as.integer(ids), na.rm = TRUE))) {
    fail(
      "It is not clear which row each unit of `", name, "` means, since ",
      if (units$is_renumbered) {
        "the row names are not the row numbers"
      } else {
        "its factor's labels are not its codes"
      },
      ".\nGive `y` or `parms` a column with the same ids."
    )
  }
  for (column in names(Filter(is_shuffled, units$columns))) {
    fail(
      "`", name, "` has units, but it is not clear whether they are rows of `parms` or its `",
      column, "`.\nGive both a column with the same ids and the same name."
    )
  }
  match(numbers, seq_len(units$count))
}

# Such a column has each row's number once, in another order.
is_shuffled <- function(x) {
  is_plain <- !is_traced(x) && !inherits(x, "gpu_vector")
  is_plain && x[1] %in% seq_along(x) && all(seq_along(x) %in% x) && is.unsorted(x)
}

unit_labels <- function(units, numbers) {
  ids <- units$ids[numbers]
  if (is.null(ids)) big_number(numbers) else paste0("\"", key_labels(ids), "\"")
}
