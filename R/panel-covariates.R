# Reads the covariates of respondents or units, from the long data or from a table joined by id.

# Each covariate has at least one effect, so this is `max_effects`.
max_covariates <- 2048

# `z` has a row for each of `ids` and of other ranks' ids, and centred columns. `table_name` is
# "respondents" or "units".
covariate_design <- function(covariates, data, table, id, ids, table_name) {
  if (is.null(covariates)) {
    if (!is.null(table)) {
      warn("`", table_name, "` is not used without `covariates`, as in `covariates = ~ age`.")
    }
    return(NULL)
  }
  id <- find_heading(id, data)
  table <- table %||% carried_table(data, id, if (is.call(covariates)) all.vars(covariates))
  terms <- covariate_terms(covariates, table, id, table_name)
  calls <- predictors(terms)
  # A vector from elsewhere could be joined only by position, so each variable needs a column.
  needed <- unlist(lapply(calls, function(call) {
    found <- intersect(all.vars(call), c(names(table), names(data)))
    if (length(found) > 0) found else all.vars(call)
  }))
  values <- gather_covariates(unique(needed), data, table, id, ids, table_name)
  check_shared_columns(values)
  values <- whole_units(values)
  keys <- covariate_keys(whole_units(ids), table, table_name)
  learnt <- learn_coding(terms, values, keys, covariate_advice(keys), limit = max_covariates)
  coding <- learnt$coding
  z <- code_covariates(coding, learnt$frame, keys)

  moments <- column_moments(function(rows) z[rows, , drop = FALSE], nrow(z))
  everyone <- paste("the same for every", keys$noun)
  constant <- is_constant(moments)
  if (any(constant)) {
    fail(
      "`covariates` has ", enumerate(coding$names[constant], "`"), ", which ",
      if (sum(constant) == 1) "is " else "are ", everyone, ".\nTake it out of the formula."
    )
  }
  combinations <- null_space(moments$covariance)
  read <- centred_reader(function(rows) z[rows, , drop = FALSE], moments$centre)
  check_centred_enough(combinations, nrow(z) * moments$covariance, coding$names, read, nrow(z))
  refuse_redundant(combinations, coding$names, "covariates", everyone)
  coding$centre <- moments$centre
  list(z = z - rep(unname(coding$centre), each = nrow(z)), coding = coding)
}

# Returns `z` for other respondents or units, coded and centred as in the fit.
new_covariates <- function(coding, data, table, id, ids, table_name) {
  table <- table %||% carried_table(data, id, names(coding$columns))
  values <- with_reading_of(
    coding, gather_covariates(names(coding$columns), data, table, id, ids, table_name, "newdata")
  )
  keys <- covariate_keys(ids, table, table_name, "newdata")
  z <- code_covariates(coding, apply_coding(coding, values, keys, covariate_advice(keys)), keys)
  z - rep(unname(coding$centre), each = nrow(z))
}

# Returns the table that choice_data() attaches, if `data` lacks something `needed`. Its own columns
# win.
carried_table <- function(data, id, needed) {
  table <- attr(data, "respondents", exact = TRUE)
  if (id %in% names(table) && any(setdiff(needed, names(data)) %in% c(".", names(table)))) {
    table[c(id, setdiff(names(table), names(data)))]
  }
}

covariate_terms <- function(covariates, table, id, table_name) {
  if (!inherits(covariates, "formula") || length(covariates) != 2) {
    fail("`covariates` must be a formula with no left side, as in `~ age + income`.")
  }
  if (!is.null(table)) {
    check_table(table, table_name, table_noun(table_name))
  } else if ("." %in% all.vars(covariates)) {
    fail("`.` in `covariates` needs the table `", table_name, "`. Give it, or name the columns.")
  }
  advice <- "Join the covariates with `+`."
  columns <- setdiff(names(table), find_heading(id, table, table_name))
  terms <- read_terms(covariates, columns, "covariates", c(bar = advice, offset = advice))
  if (length(attr(terms, "term.labels")) == 0) {
    fail("`covariates` has no variables. Name some, or leave it out.")
  }
  # The population's mean is the intercept, whether or not the formula has one.
  attr(terms, "intercept") <- 1L
  terms
}

table_noun <- function(table_name) {
  sub("s$", "", table_name)
}

# The gathered values have no row numbers that the user would know.
covariate_keys <- function(ids, table, table_name, data_name = "data") {
  source <- if (is.null(table)) data_name else table_name
  list(id = ids, noun = table_noun(table_name), table = source, gathered = TRUE)
}

covariate_advice <- function(keys) {
  paste0("Fill in that covariate, or remove the ", keys$noun, " from the data.")
}

code_covariates <- function(coding, frame, keys) {
  row_coder(coding, frame, keys, 1L + seq_along(coding$names), coding$names)(seq_along(keys$id))
}

# Returns a data frame of these columns with a row for each of `ids`. The table is looked in first.
gather_covariates <- function(columns, data, table, id, ids, table_name, data_name = "data") {
  noun <- table_noun(table_name)
  absent <- setdiff(columns, c(names(table), names(data)))
  if (length(absent) > 0) {
    fail(
      "The covariate `", absent[1], "` is not a column of `", data_name, "`",
      if (is.null(table)) ", and there is no table `" else " or `", table_name, "`.",
      did_you_mean(absent[1], c(names(table), names(data)))
    )
  }
  listed <- intersect(columns, names(table))
  values <- list()
  if (!is.null(table)) {
    check_table(table, table_name, noun)
    rows <- join_rows(table, find_heading(id, table, table_name), ids, table_name)
    values <- lapply(pick_columns(table, listed, table_name), take_rows, rows)
  }
  if (length(listed) < length(columns)) {
    # The design has already checked the ids and the blank rows, and said what it had to.
    data <- suppressMessages(without_blank_rows(data, id, NULL, data_name))
    keys <- silently(read_keys(data, c(id = id), data_name, noun, TRUE))
    values <- c(values, constant_values(pick_columns(data, setdiff(columns, listed)), keys, ids))
  }
  as_table(values, length(ids))
}

# Returns the row of the table for each of `ids`. Other rows are ignored, whatever they hold.
join_rows <- function(table, id, ids, table_name) {
  noun <- table_noun(table_name)
  key <- table[[check_columns(id, table, table_name)]]
  key <- check_key(suppressMessages(read_column(key, id, TRUE, "keep")), id)
  labels <- key_labels(key)
  rows <- match_labels(ids, labels)
  if (anyNA(rows)) {
    warn_of_long_ids(key, id)
    absent <- ids[is.na(rows)]
    blank <- which(is.na(labels))
    twin <- labels[normalise_label(labels) %in% normalise_label(absent[1])]
    fail(
      "`", table_name, "` has no row for ", noun, if (length(absent) > 1) "s", " ",
      enumerate(absent, "\""), ".\nEvery ", noun, " in the data needs one.",
      if (length(twin) > 0) paste0(" It has \"", twin[1], "\", which is spelt differently."),
      if (length(blank) > 0) paste0(" Its `", id, "` is missing in ", name_rows(blank), ".")
    )
  }
  repeated <- intersect(labels[rows], labels[duplicated(labels)])
  if (length(repeated) > 0) {
    fail(
      "`", table_name, "` has ", noun, " \"", repeated[1], "\" more than once (",
      name_rows(which(labels == repeated[1])), ").\nKeep one row for each ", noun, "."
    )
  }
  rows
}

# Returns each id's value in columns of the long data, which must not vary within an id.
constant_values <- function(columns, keys, ids) {
  rows <- order(keys$id, method = "radix")
  starts <- run_starts(keys["id"], rows)[[1]]
  wanted <- match_labels(ids, key_labels(keys$id[rows[starts]]))
  if (anyNA(wanted)) {
    fail("`", keys$table, "` has no row for ", keys$noun, " \"", ids[is.na(wanted)][1], "\".")
  }
  sizes <- diff(c(starts, length(rows) + 1L))[wanted]
  firsts <- rows[starts[wanted]]
  collect <- garbage_collector(length(rows))
  Map(function(values, name) {
    values <- clean_variable(values, name, "keep")
    if (!is.atomic(values)) {
      fail("Column `", name, "` must hold numbers or labels, not ", describe(values), ".")
    }
    map_chunks(length(ids), 4 * mean(sizes), function(chunk) {
      collect(4 * sum(sizes[chunk]))
      first <- rep.int(firsts[chunk], sizes[chunk])
      other <- rows[sequence(sizes[chunk], from = starts[wanted[chunk]])]
      refuse_variation(values, first, other, name, keys)
    })
    take_rows(values, firsts)
  }, columns, names(columns))
}

refuse_variation <- function(values, first, other, name, keys) {
  a <- unclass(take_rows(values, first))
  b <- unclass(take_rows(values, other))
  differs <- which(a != b | is.na(a) != is.na(b))
  if (length(differs) > 0) {
    at <- arrayInd(differs[1], c(length(first), NCOL(values)))
    rows <- c(first[at[1]], other[at[1]])
    shown <- key_labels(if (is.matrix(values)) values[rows, at[2]] else values[rows])
    fail(
      name_task(keys, rows[1]), " has both ", enumerate(shown), " in `", name, "` (",
      name_rows(rows, keys), of_table(keys$table), ").\nA covariate must be the same in all of a ",
      keys$noun, "'s rows."
    )
  }
}
