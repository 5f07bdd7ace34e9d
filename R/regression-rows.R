# Picks the rows that a regression uses, and evaluates the arguments that may name the data's
# columns.

# Returns the data as a table, and the `scope` in which its other variables are found. lm() also
# takes a list, an environment or nothing.
read_regression_data <- function(data, formula, envir) {
  scope <- new.env(parent = environment(formula) %||% envir)
  if (is.environment(data)) {
    parent.env(scope) <- data
    data <- NULL
  }
  if (is.null(data) || (is.list(data) && !is.object(data))) {
    data <- as.list(data)[nzchar(names(data))]
    response <- tryCatch(eval(formula[[2]], data, scope), error = function(error) NULL)
    if (!is.atomic(response) || NROW(response) == 0) {
      fail("The response `", deparse1(formula[[2]]), "` was not found. Is `data` missing?")
    }
    is_column <- vapply(data, NROW, numeric(1)) == NROW(response)
    list2env(data[!is_column], scope)
    data <- as_table(data[is_column], NROW(response))
  }
  list(data = check_table(data, "data", "observation"), scope = scope)
}

# Returns the expression of an argument such as `weights`. Variables that are neither in the data
# nor with the formula, where lm() looks, are copied to `scope` from the caller.
row_argument <- function(call, name, data, scope, envir) {
  given <- call[[name]]
  if (is.name(given) && grepl("^[.][.][0-9]+$", given)) {
    # It came through a wrapper's dots.
    typed <- eval(quote(substitute(list(...))), envir)[[as.integer(substring(given, 3)) + 1]]
    given <- if (any(all.vars(typed) %in% names(data))) typed else eval(given, envir)
  }
  wanted <- setdiff(all.vars(given), names(data))
  absent <- setdiff(wanted, names(outside_values(wanted, formula_of(NULL, scope))))
  found <- mget(Filter(function(name) exists(name, envir), absent), envir, inherits = TRUE)
  list2env(Filter(Negate(is.function), found), scope)
  if (is.character(given) && length(given) == 1 && name != "subset") {
    fail("Give `", name, "` without quotes, as in `", name, " = ", given, "`.")
  }
  given
}

argument_values <- function(arguments, columns, scope, data) {
  values <- Map(argument_value, arguments, names(arguments), MoreArgs = list(columns, scope, data))
  if (is_sharded() && !is.logical(values$subset %||% TRUE)) {
    fail("For shards, `subset` must be TRUE or FALSE for each row.")
  }
  values
}

argument_value <- function(given, name, columns, scope, data) {
  value <- tryCatch(eval_formula(given, columns_of(given, columns), scope), error = identity)
  value <- without_labels(read_class(value, name))
  if (!is.atomic(value) && !is.null(value)) {
    wanted <- setdiff(all.vars(given), names(columns))
    check_columns(setdiff(wanted, names(outside_values(wanted, formula_of(NULL, scope)))), data)
    if (inherits(value, "error")) {
      fail("`", name, "` could not be evaluated: ", conditionMessage(value))
    }
  }
  is_numbers <- (is.numeric(value) || is.logical(value)) && length(value) == nrow(data)
  if (name != "subset" && !is.null(value) && !is_numbers) {
    fail(
      "`", name, "` must have a number for each of the ", big_number(nrow(data)), " rows, but is ",
      describe(value), "."
    )
  }
  if (name == "subset" || is.null(value)) value else as.double(value)
}

# Returns the rows that `subset` picks, as `[` would, except that NA picks none.
subset_rows <- function(subset, data) {
  count <- nrow(data)
  if (is.numeric(subset)) refuse_column_as_subset(subset[!is.na(subset)], length(subset) == count)
  rows <- if (is.logical(subset) && length(subset) %in% c(1, count)) {
    which(rep_len(subset, count))
  } else if (is.character(subset)) {
    match(subset, row.names(data))
  } else if (is.numeric(subset)) {
    tryCatch(seq_len(count)[subset[!is.na(subset)]], error = function(error) NA)
  } else {
    NA
  }
  if (anyNA(rows)) {
    fail(
      "`subset` must be TRUE or FALSE for each of the ", big_number(count), " rows, or the ",
      "numbers or names of some of them, not ", describe(subset), "."
    )
  }
  if (length(rows) == 0) {
    fail("`subset` leaves no rows.")
  }
  rows
}

# Numbers pick rows by their positions, but a number for every row may be a column of flags or
# codes. A resample of the rows is as long, and reaches beyond the first quarter of them.
refuse_column_as_subset <- function(numbers, is_for_every_row) {
  if (any(numbers != round(numbers))) {
    fail("`subset` has fractions, so it is neither TRUE or FALSE nor the numbers of rows.")
  }
  if (is_for_every_row && length(numbers) > 1 && all(numbers %in% 0:1)) {
    fail("`subset` is 0s and 1s, which would be read as row numbers. Compare it with 1.")
  }
  is_codes <- anyDuplicated(numbers) > 0 && max(abs(numbers)) <= max(2, length(numbers) / 4)
  if (is_for_every_row && is_codes) {
    fail(
      "`subset` has one of ", enumerate(key_labels(sort(unique(numbers))), last = "or"), " for ",
      "every row, which would be read as row numbers.\nCompare it with the value to keep."
    )
  }
}

read_na_action <- function(call, envir) {
  action <- getOption("na.action")
  if ("na.action" %in% names(call)) action <- eval(call$na.action, envir)
  if (is.character(action) && length(action) == 1) {
    action <- get0(action, envir, mode = "function") %||% action
  }
  if (!is.null(action) && !is.function(action)) {
    fail("`na.action` must be a function such as na.omit, or its name, not ", describe(action), ".")
  }
  action %||% stats::na.pass
}

# Returns which of the rows in use `action` drops for the missing ones among `values`, as na.omit()
# gives them, or NULL.
omitted_rows <- function(values, action, keys) {
  values <- Filter(anyNA, rows_in_use(Filter(anyNA, values), keys$rows))
  if (length(values) == 0) {
    return(NULL)
  }
  is_complete <- complete_rows(values)
  # The action sees only whether a row is complete, which saves it from copying the data.
  marks <- as_table(list(complete = ifelse(is_complete, TRUE, NA)), length(is_complete))
  left <- tryCatch(action(marks), error = function(error) NULL)
  if (!is.data.frame(left) || anyNA(left) || nrow(left) != sum(is_complete)) {
    advice <- "Fill it in, or drop such rows with `na.action = na.omit`."
    refuse_missing(values[[1]], names(values)[1], keys, advice)
  }
  counts <- vapply(values, function(x) sum(!complete_rows(list(x))), numeric(1))
  where <- enumerate(paste0("`", names(values), "` (", big_number(counts), ")"))
  if (!any(is_complete)) {
    fail("Every row has a missing value, in ", where, ".\nFill them in, or change the formula.")
  }
  omitted <- which(!is_complete)
  inform(
    "Dropped ", big_number(length(omitted)), " of ", big_number(length(is_complete)),
    " rows with missing values, in ", where, "."
  )
  structure(omitted, class = oldClass(attr(left, "na.action")) %||% "omit")
}

# Returns the table of these columns, which are the `rows` of `data`, under their names there.
fitted_table <- function(columns, data, rows) {
  names <- .row_names_info(data, 0L)
  if (!is.null(rows)) {
    names <- attr(data, "row.names")[rows]
    if (anyDuplicated(rows) > 0) names <- make.unique(as.character(names))
  }
  structure(columns, class = "data.frame", row.names = names)
}
