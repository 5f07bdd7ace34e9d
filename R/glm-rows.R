# Codes the rows that a regression is asked about, a block at a time.

# A block of the design has about this many values, enough to repay matching the groups' labels.
block_values <- 2^22

# Returns a list of the `count` of rows, their `row_names`, and `read(rows)`. For consecutive rows,
# that gives the `rows`, `x`, any coded `factor` and `basis`, `offset`, the `others` and the
# `groups` that the `terms` use, which rows have only `known` levels, and what `response` has of the
# `response_fields`. A new level gets a number beyond the fit's, and keeps it from block to block.
row_reader <- function(fit, newdata, terms, offset = NULL, response = NULL, new_levels = TRUE) {
  data <- if (is.null(newdata)) fit$data else check_table(newdata, "newdata", "observation")
  count <- nrow(data)
  check_offset(offset, count)
  check_flag(new_levels, "allow.new.levels")
  if (is.null(newdata)) response <- response_of(fit)
  wanted <- unique(vapply(terms, `[[`, "", "group"))
  check_group_variables(fit$coding, wanted, data)
  levels <- lapply(fit$groups[wanted], `[[`, "levels")
  size <- block_rows(fit, wanted, newdata)
  once <- without_repeats()
  aliases <- if (!is.null(newdata)) fitted_aliases(fit)
  block <- NULL
  first <- last <- 0

  load <- function(rows) {
    block <<- NULL
    first <<- rows[1]
    last <<- min(count, first + max(size, length(rows)) - 1)
    design <- once(suppressMessages(
      code_block(fit, data, first:last, wanted, offset, is.null(newdata), attr(terms, "roles")),
      classes = "gpubayes_new_levels"[!new_levels]
    ))
    warn_of_aliased_rows(aliases, design, first:last)
    design <- select_columns(design, fit$columns)
    for (role in names(design$others)) {
      own <- fit$others[[role]]
      if (!is.null(newdata)) warn_of_aliased_rows(own$aliases, design$others[[role]], first:last)
      design$others[[role]] <- select_columns(design$others[[role]], own$columns)
    }
    for (name in wanted) {
      group <- design$groups[[name]]
      if (length(group$levels) > group$known) {
        if (!new_levels) refuse_new_levels(group$levels[-seq_len(group$known)], name)
        levels[[name]] <<- union(levels[[name]], group$levels)
        design$groups[[name]]$level <- match(group$levels, levels[[name]])[group$level]
      }
    }
    block <<- design
  }
  read <- function(rows) {
    if (rows[1] < first || rows[length(rows)] > last) load(rows)
    chunk <- block_chunk(block, rows - (first - 1))
    c(chunk, lapply(response, `[`, rows), list(rows = rows))
  }
  list(count = count, row_names = .row_names_info(data, 0L), read = read)
}

row_labels <- function(reader) {
  rownames(structure(list(), class = "data.frame", row.names = reader$row_names))
}

check_offset <- function(offset, count) {
  if (!is.null(offset) && (!is.numeric(offset) || !length(offset) %in% c(1, count))) {
    fail(
      "`offset` must be one number, or one for each of the ", big_number(count), " rows, not ",
      describe(offset), "."
    )
  }
}

check_group_variables <- function(coding, groups, data) {
  for (name in groups) {
    calls <- calls_for(coding$grouping, names(crossed_levels(coding$groups[[name]])), data)
    absent <- setdiff(needed_columns(calls, coding), names(data))
    if (length(absent) > 0) {
      fail(
        "`newdata` has no column `", absent[1], "`.", did_you_mean(absent[1], names(data)),
        "\nAdd it, with any unused label for a new group. In predict(), `re.form = NA` leaves the ",
        "groups out."
      )
    }
  }
}

block_rows <- function(fit, groups, newdata) {
  coding <- fit$coding
  # A value that depends on the other rows must see them all.
  if (!is.null(newdata) && "relative" %in% c(coding$variables$kinds, coding$grouping$kinds)) {
    return(Inf)
  }
  varying <- lengths(lapply(fit$groups[groups], `[[`, "columns"))
  layouts <- c(list(coding$fixed), lapply(coding[["others"]], `[[`, "fixed"))
  columns <- vapply(layouts, function(x) length(x$names) + sum(smooth_sizes(x[["smooths"]])), 1)
  block_values %/% (sum(columns) + sum(varying + 1) + 1)
}

# Returns the design of some `rows` of the data. If they are `fitted` rows, the fit has their
# offset, and has already said what there is to say about them.
code_block <- function(fit, data, rows, groups, offset, fitted, roles = NULL) {
  if (length(rows) < nrow(data)) {
    used <- which(names(data) %in% names(fit$coding$columns))
    data <- as_table(lapply(.subset(data, used), take_rows, rows), length(rows))
  }
  if (length(offset) > 1) offset <- offset[rows]
  if (fitted) {
    design <- suppressMessages(
      new_regression_design(fit$coding, data, groups, "data", offset %||% 0, roles)
    )
    if (is.null(offset)) design["offset"] <- list(fit$offset[rows])
    return(design)
  }
  withCallingHandlers(
    new_regression_design(fit$coding, data, groups, offset = offset, roles = roles),
    gpubayes_error = function(error) {
      if (rows[1] > 1) {
        fail(
          conditionMessage(error), "\nRows are counted from row ", big_number(rows[1]),
          " of `newdata`, which is read in blocks."
        )
      }
    }
  )
}

block_chunk <- function(block, at) {
  groups <- lapply(block$groups, function(group) {
    list(level = group$level[at], z = group$z[at, , drop = FALSE], known = group$known)
  })
  known <- lapply(groups, function(group) group$level <= group$known)
  c(part_rows(block, at), list(
    others = lapply(block$others, part_rows, at), groups = groups,
    known = Reduce(`&`, known, rep(TRUE, length(at)))
  ))
}

# Returns some rows of one predictor's columns.
part_rows <- function(part, at) {
  factor <- part$factor
  factor$level <- factor$level[at]
  list(
    x = part$x[at, , drop = FALSE], factor = factor, offset = part$offset[at],
    basis = if (!is.null(part$basis)) part$basis[at, , drop = FALSE]
  )
}

refuse_new_levels <- function(labels, name) {
  fail(
    "`", name, "` has ", enumerate(labels, "\""), " in `newdata`, but not in the fit.\n",
    "Use `allow.new.levels = TRUE` to predict new groups."
  )
}

# Returns a function that evaluates code, and lets each distinct message or warning through only
# once.
without_repeats <- function() {
  seen <- character()
  muffle <- function(restart) {
    function(condition) {
      if (conditionMessage(condition) %in% seen) tryInvokeRestart(restart)
      seen <<- c(seen, conditionMessage(condition))
    }
  }
  function(code) {
    withCallingHandlers(code, message = muffle("muffleMessage"), warning = muffle("muffleWarning"))
  }
}

# Returns the `y` and `trials` of new rows, which must have them. NULL stands for the fitted rows.
needed_response <- function(fit, newdata) {
  if (!is.null(newdata)) {
    check_table(newdata, "newdata", "observation")
    new_outcome(fit$coding, newdata, observation_keys("newdata"))
  }
}

# Returns the response of new rows if it is valid, or else NULL. It serves only for scores, so gaps
# or placeholders in it must not stop a prediction.
optional_response <- function(fit, newdata) {
  coding <- fit$coding
  name <- coding$response$name
  of_dispersion <- coding[["others"]]$dispersion
  wanted <- c(name, of_dispersion$fixed$variables, of_dispersion$offsets, of_dispersion$se)
  if (is.null(newdata) || !can_evaluate(wanted, coding, newdata)) {
    return(NULL)
  }
  columns <- needed_columns(calls_for(coding$variables, name, newdata), coding)
  if (any(vapply(.subset(newdata, columns), function(x) all(is.na(x)), TRUE))) {
    return(NULL)
  }
  check_table(newdata, "newdata", "observation")
  tryCatch(needed_response(fit, newdata), gpubayes_error = function(error) {
    inform("The predictions are not scored. ", sub("\n.*", "", conditionMessage(error)))
    NULL
  })
}

# Returns the `trials` of new rows of a binomial model.
needed_trials <- function(fit, newdata) {
  if (is.null(newdata) || is.null(fit$trials)) {
    return(NULL)
  }
  check_table(newdata, "newdata", "observation")
  coding <- fit$coding
  source <- if (coding$response$form == "proportion") "(weights)" else coding$response$name
  columns <- needed_columns(calls_for(coding$variables, source, newdata), coding)
  given <- Filter(Negate(anyNA), .subset(newdata, which(names(newdata) %in% columns)))
  absent <- setdiff(columns, names(given))
  # The trials of cbind(y, n - y) do not depend on y, which two stand-ins for it show.
  with_stand_in <- function(value) {
    if (length(absent) == 1) given[[absent]] <- rep(value, nrow(newdata))
    new_trials(coding, as_table(given, nrow(newdata)), observation_keys("newdata"))
  }
  found <- with_stand_in(0)
  if (is.null(found) || !identical(found, with_stand_in(1))) {
    fail(
      "Simulating this response needs each row's number of trials.\nGive `newdata` ",
      enumerate(columns, "`"), ", with whole numbers of trials in every row."
    )
  }
  list(trials = found)
}

# Returns the values in the fitted rows of the `wanted` ones of the fit's "variables" or its
# "grouping".
fitted_variables <- function(fit, wanted, role = "variables") {
  keys <- observation_keys("data")
  coding <- fit$coding
  suppressMessages(with_reading_of(
    coding, new_values(coding[[role]], wanted, coding, fit$data, keys, role == "variables")
  ))
}

# Returns the fit as if it had only these rows.
fit_rows <- function(fit, rows) {
  fit$data <- as_table(lapply(fit$data, take_rows, rows), length(rows))
  fields <- intersect(c(response_fields, "offset"), names(fit))
  fit[fields] <- lapply(fields, function(field) fit[[field]][rows])
  fit
}
