# This file turns the right side of a formula into a design matrix, for attributes, covariates and
# regressors alike.
#
# A frame is a list of the formula's variables, checked and with text made into factors. It shares
# clean columns with the data. A coding is the plain data that turn a frame into a design matrix.
# `keys` say where the rows came from, for refuse_rows(). If `keys$rows` is given, only those rows
# are used.

max_coefficients <- 512 # This must equal kMaxCoefficients in the C++ panel kernels.

# Returns the frame of `data` and the coding learnt from it. `advice` ends the error about a missing
# value. `extra` names the coefficients that the caller adds.
learn_coding <- function(terms, data, keys, advice, intercept = FALSE, extra = NULL,
                         limit = max_coefficients) {
  calls <- predictors(terms)
  count <- count_rows(data, keys)
  scope <- environment(terms)
  used <- intersect(variables_in(calls), names(data))
  columns <- read_columns(data, used, keys, calls, terms)
  declared <- declared_factors(calls)
  for (name in used) {
    columns[[name]] <- clean_variable(columns[[name]], name, if (name %in% declared) "warn")
    if (name %in% declared) warn_of_long_ids(columns[[name]], name)
  }
  # Functions such as poly() would stop at a missing value without saying where it is.
  frame <- lapply(calls, function(call) {
    withCallingHandlers(
      evaluate_variable(call, columns, count, terms, data, keys$table),
      gpubayes_error = function(error) {
        for (name in intersect(all.vars(call), used)) {
          refuse_missing(columns[[name]], name, keys, advice)
        }
      }
    )
  })
  frozen <- Map(freeze_call, calls, frame, MoreArgs = list(columns, scope))
  relative <- unlist(Map(depends_on_others, frozen, frame, MoreArgs = list(columns, scope)))
  ranges <- Map(check_values, frame, names(frame), MoreArgs = list(keys, advice))
  frame <- Map(as_categories, frame, names(frame))

  response <- if (attr(terms, "response") == 1) terms[[2]]
  responses <- intersect(all.vars(response), names(data))
  coded <- Filter(function(x) !is.null(missing_codes(x)), .subset(data, responses))
  attr(terms, "predvars") <- as.call(c(quote(list), response, unname(frozen)))
  terms <- structure(terms, dataClasses = vapply(frame, stats::.MFclass, character(1)))
  environment(terms) <- terms_environment(terms, names(data))
  plain <- vapply(calls, is.name, logical(1)) & vapply(frame, is_plain_number, logical(1))
  coding <- c(
    list(terms = terms, levels = lapply(Filter(is.factor, frame), levels)),
    name_coefficients(terms, frame, intercept, extra, limit),
    list(
      ranges = ranges[plain], columns = column_prototypes(columns[used], data),
      response_columns = responses, coded_responses = column_prototypes(coded, data),
      relative = names(calls)[as.logical(relative)], row_count = count, reader = reader_version(),
      times = lapply(Filter(function(x) !is.na(time_class(x)), frame), take_rows, 0)
    )
  )
  list(frame = frame, coding = coding)
}

# Returns the frame of new data, with the fit's levels and constants.
apply_coding <- function(coding, data, keys, advice) {
  with_reading_of(coding, coded_frame(coding, data, keys, advice))
}

coded_columns <- function(coding, data, keys) {
  calls <- predictors(coding$terms, "predvars")
  used <- union(names(coding$columns), intersect(variables_in(calls), names(data)))
  columns <- read_columns(data, used, keys, calls, coding$terms)
  for (name in used) {
    like <- coding$columns[[name]]
    values <- read_new_column(columns[[name]], like, name, keys$table)
    columns[[name]] <- if (is.null(like)) values else conform(values, like, name, keys)
  }
  columns
}

coded_frame <- function(coding, data, keys, advice, columns = coded_columns(coding, data, keys)) {
  terms <- coding$terms
  calls <- predictors(terms, "predvars")
  count <- count_rows(data, keys)
  force(columns)
  if (length(coding$relative) > 0 && count != coding$row_count) {
    warn_of_relative(coding$relative, keys$table)
  }
  Map(function(call, name) {
    values <- evaluate_variable(call, columns, count, terms, data, keys$table)
    class <- attr(terms, "dataClasses")[[name]]
    if (name %in% names(coding$levels)) {
      values <- conform(values, as_factor(integer(), coding$levels[[name]]), name, keys)
    } else if (class %in% c("logical", "numeric")) {
      values <- conform(values, vector(class), name, keys)
    } else if (name %in% names(coding$times)) {
      values <- conform(values, coding$times[[name]], name, keys)
    }
    check_values(values, name, keys, advice)
    values
  }, calls, names(calls))
}

# Calls model.matrix() on some rows of a frame. Rows that are NA give NA.
model_rows <- function(terms, frame, rows, contrasts = NULL) {
  piece <- lapply(frame, function(values) {
    values <- take_rows(values, rows)
    # model.matrix() would make the same factor by way of text.
    if (is.logical(values) && is.null(dim(values))) {
      values <- structure(as.integer(values) + 1L, levels = c("FALSE", "TRUE"), class = "factor")
    }
    values
  })
  piece <- as_table(piece, length(rows))
  attr(piece, "terms") <- stats::delete.response(terms)
  stats::model.matrix(attr(piece, "terms"), piece, contrasts)
}

# Returns the coefficients' names and terms, and the factors' contrasts. A design that is too wide
# is refused before it is built.
name_coefficients <- function(terms, frame, intercept, extra, limit) {
  levels <- vapply(frame, nlevels, integer(1))
  if (any(levels == 1)) {
    fail("`", names(which(levels == 1))[1], "` has only one level. Remove it from the formula.")
  }
  too_many <- function(count, term) {
    fail(
      "The formula has ", count, " coefficients, most of them for `",
      attr(terms, "term.labels")[term], "`; the limit is ", limit,
      ".\nIf that should be a number, convert it with as.numeric()."
    )
  }
  if (length(frame) > 0) {
    sizes <- pmax(levels - 1, vapply(frame, NCOL, integer(1)))
    members <- attr(stats::delete.response(terms), "factors") > 0
    least <- apply(members, 2, function(has) prod(sizes[has]))
    if (sum(least) > limit) too_many(paste("at least", big_number(sum(least))), which.max(least))
  }
  empty <- model_rows(terms, frame, integer())
  kept <- intercept | attr(empty, "assign") > 0
  assign <- c(attr(empty, "assign")[kept], integer(length(extra)))
  names <- c(colnames(empty)[kept], extra)
  if (length(names) > limit) too_many(length(names), which.max(tabulate(assign)))
  check_coefficient_names(names)
  list(contrasts = attr(empty, "contrasts"), names = names, assign = assign)
}

# Returns a function that gives the design matrix for some rows of a frame. `columns` index
# model.matrix()'s result, where NA leaves a column for the caller to fill. `names` are their names.
row_coder <- function(coding, frame, keys, columns, names) {
  # This forces the arguments: a promise would serialise its caller's variables to a worker.
  list(keys, columns, names)
  collect <- garbage_collector(if (length(frame) > 0) NROW(frame[[1]]) else 0)
  products <- any(attr(coding$terms, "order") > 1)
  function(rows) {
    collect(length(rows) * length(names))
    x <- model_rows(coding$terms, frame, rows, coding$contrasts)
    attributes(x) <- list(dim = dim(x))
    x <- x[, columns, drop = FALSE]
    dimnames(x) <- list(NULL, names)
    if (products) check_products(x, rows, keys)
    x
  }
}

check_coefficient_names <- function(names) {
  if (anyDuplicated(names) > 0) {
    name <- names[anyDuplicated(names)]
    fail("Two coefficients would be named `", name, "`. Rename a column or a level.")
  }
  names
}
