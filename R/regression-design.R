# Turns a formula and data into the design of gpu_glmer() or gpu_glm().

# `call` is the user's, for `weights`, `offset`, `subset` and `na.action`, and `envir` is where it
# was made. `family` is a key of `regression_families`. `may_code` allows a coded factor. The
# result has
#   x, intercept                 the model matrix, and whether its first column is an intercept
#   factor                       NULL, or the coded factor, whose columns `x` lacks
#   largest_factor               as from largest_factor(), for the default prior
#   y, trials, weights, offset   a value for each row, or NULL
#   groups                       for each grouping factor: each row's `level`, the `levels`, the
#                                model matrix `z`, and the widths of its terms' `blocks`
#   data, coding                 from which new_regression_design() gives the matrices again
#   dropped                      the number of rows that had missing values
#   formula                      with only what it mentions in its environment
regression_design <- function(call, envir, formula, data, family, contrasts, grouped,
                              may_code = FALSE) {
  formula <- read_regression_formula(formula, envir, grouped)
  source <- read_regression_data(data, formula, envir)
  model <- split_formula(formula, source$data, grouped)
  read <- read_variables(model, call, envir, source$data, source$scope)
  keys <- read$keys
  values <- read$values

  effects <- c(list(model$fixed), lapply(model$bars, `[[`, "effects"))
  frame <- values[unique(unlist(lapply(effects, function(term) names(term$variables))))]
  frame <- Map(as_predictor, frame, names(frame))
  contrasts <- read_contrasts(contrasts, frame[names(model$fixed$variables)])
  factors <- Map(group_factor, read$labels, names(read$labels))
  for (name in names(factors)) {
    warn_of_long_ids(read$labels[[name]], name)
    if (!is.numeric(read$labels[[name]])) warn_of_space_duplicates(levels(factors[[name]]), name)
  }
  groups <- learn_groups(model$bars, factors, frame)
  candidates <- if (may_code) coded_candidates(model$fixed, frame, contrasts, groups)
  fixed <- learn_fixed_layout(model$fixed, frame, contrasts, read$count, candidates)
  response <- read_fitted_response(values, deparse1(model$response), family, keys)
  warn_of_precision_weights(response$weights, call$weights, regression_families[[family]])
  coding <- c(read$coding, list(
    fixed = fixed, groups = lapply(groups, `[[`, "coding"), frame = lapply(frame, take_rows, 0),
    offsets = c(names(model$offsets), intersect("(offset)", names(values))),
    response = response$coding, reader = reader_version()
  ))
  offset <- check_log_offset(total_offset(values[coding$offsets]), family, keys)
  groups <- lapply(groups, function(group) {
    group_design(group$coding, group$level, group$coding$levels, frame, keys)
  })
  list(
    x = layout_matrix(fixed, frame, read$count, keys), intercept = fixed$intercept,
    factor = layout_factor(fixed, frame), largest_factor = largest_factor(frame[fixed$variables]),
    y = response$y, trials = response$trials, weights = response$weights, offset = offset,
    groups = groups, data = read$data, coding = coding, dropped = length(coding$na_action),
    formula = without_surroundings(formula, names(source$data))
  )
}

# Returns each row's weight times its trials, where either counts as 1 if the design has none.
weighted_trials <- function(design) {
  rep_len((design$weights %||% 1) * (design$trials %||% 1), length(design$y))
}

read_regression_formula <- function(formula, envir, grouped) {
  if (is.character(formula) && length(formula) == 1) {
    formula <- with_formula_errors(str2lang(formula), "formula")
  }
  if (is_call_to(formula, "~") && !inherits(formula, "formula")) formula <- eval(formula, envir)
  check_two_sided(formula, if (grouped) "y ~ x + (1 | group)" else "y ~ x")
  formula
}

# A formula made in a function would carry all that function's variables into a saved fit.
without_surroundings <- function(formula, columns) {
  scope <- environment(formula) %||% globalenv()
  if (!is_outermost(scope)) environment(formula) <- terms_environment(formula, columns)
  formula
}

# Returns the `values` of the variables, the response first, and the `labels` of the grouping
# variables, both in the rows used; with the fit's `data` and the part of the `coding` that
# evaluates them.
read_variables <- function(model, call, envir, data, scope) {
  arguments <- lapply(c(weights = "weights", offset = "offset", subset = "subset"), function(name) {
    row_argument(call, name, data, scope, envir)
  })
  action <- read_na_action(call, envir)
  of_bars <- function(pick) do.call(c, c(list(list()), lapply(model$bars, pick)))
  calls <- first_of_each(c(
    name_calls(list(model$response)), model$fixed$variables,
    of_bars(function(bar) bar$effects$variables), model$offsets
  ))
  grouping <- first_of_each(of_bars(function(bar) bar$factors))
  columns <- gather_columns(c(calls, grouping, arguments), data, scope)
  numbers <- read_integer64(columns_of(formula_of(c(calls, arguments)), columns))
  given <- Map(argument_value, arguments, names(arguments), MoreArgs = list(numbers, scope, data))
  extra <- names(Filter(Negate(is.null), given[c("weights", "offset")]))
  in_brackets <- function(x) stats::setNames(x[extra], sprintf("(%s)", extra))
  values <- c(evaluate_calls(calls, numbers, scope, data), in_brackets(given))
  calls <- c(calls, in_brackets(arguments))
  ids <- read_integer64(columns_of(formula_of(grouping), columns), key = TRUE)
  labels <- evaluate_calls(grouping, ids, scope, data)
  learnt <- list(
    variables = learn_calls(calls, values, numbers, scope),
    grouping = learn_calls(grouping, labels, ids, scope, freeze = FALSE)
  )

  keys <- observation_keys("data")
  if (!is.null(given$subset)) keys$rows <- subset_rows(given$subset, data)
  is_suspect <- !are_safe_numbers(values)
  omitted <- omitted_rows(first_of_each(c(values[is_suspect], labels)), action, keys)
  if (!is.null(omitted)) keys$rows <- (keys$rows %||% seq_len(nrow(data)))[-omitted]
  columns <- columns_of(formula_of(c(calls, grouping)), columns)
  table <- rows_in_use(columns, keys$rows)
  values <- rows_in_use(values, keys$rows, columns, table)
  labels <- rows_in_use(labels, keys$rows, columns, table)
  for (i in setdiff(which(is_suspect), 1)) check_values(values[[i]], names(values)[i], keys, "")

  is_kept <- c(learnt$variables$kinds, learnt$grouping$kinds) != "plain"
  table <- first_of_each(c(table, c(values, labels)[is_kept]))
  live <- Filter(is.call, c(learnt$variables$calls, learnt$grouping$calls))
  list(
    values = values, labels = labels, keys = keys, count = count_rows(data, keys),
    data = fitted_table(table, data, keys$rows),
    coding = c(learnt, list(
      columns = read_integer64(column_prototypes(table, data)), na_action = omitted,
      scope = terms_environment(formula_of(live, scope), names(table))
    ))
  )
}

first_of_each <- function(x) {
  x[!duplicated(names(x))]
}

# A variable that is one of the `columns` shares the rows that were `taken` from it.
rows_in_use <- function(values, rows, columns = list(), taken = list()) {
  if (is.null(rows)) {
    return(values)
  }
  Map(function(x, index) {
    if (!is.na(index) && identical(x, columns[[index]])) taken[[index]] else take_rows(x, rows)
  }, values, match(names(values), names(columns)))
}

total_offset <- function(offsets) {
  for (name in names(offsets)) {
    if (!is.numeric(offsets[[name]]) || NCOL(offsets[[name]]) != 1) {
      fail("The offset `", name, "` must be one column of numbers.")
    }
  }
  Reduce(`+`, lapply(unname(offsets), as.double))
}

# An exposure that was given without its log overflows exp().
check_log_offset <- function(offset, family, keys) {
  if (!is.null(offset) && regression_families[[family]]$link_name == "log") {
    refuse_rows(abs(offset) > log(.Machine$double.xmax), keys, "offset", offset, paste(
      "An offset is added to the log of the mean. For an exposure, use",
      "`offset(log(exposure))`."
    ))
  }
  offset
}

# Returns the family's reading of the response, and the `coding` that reads a new one in the same
# way.
read_fitted_response <- function(values, name, family, keys) {
  given <- values[[name]]
  is_declared <- is.factor(given)
  if (is_labelled(given)) given <- labelled_response(given, name, regression_families[[family]])
  weights <- check_weights(values[["(weights)"]], keys)
  response <- regression_families[[family]]$read(given, weights, name, keys$rows)
  if (!is.null(weights) && max(weights) == 0) fail("`weights` is 0 in every row.")
  if (!is.null(response$trials) && max(response$trials) == 0) {
    fail("The response `", name, "` has no trials in any row.")
  }
  labels <- if (is.character(given) || is.factor(given)) levels(two_outcomes(given, name, NULL))
  if (!is.null(labels) && !is_declared) {
    inform("In `", name, "`, \"", labels[2], "\" is the success.")
  }
  form <- if (NCOL(given) == 2) {
    "counts"
  } else if (!is.null(weights) && is.null(response$weights)) {
    "proportion"
  } else if (!is.null(response$trials)) {
    "binary"
  } else {
    "number"
  }
  c(response, list(coding = list(name = name, family = family, form = form, labels = labels)))
}
