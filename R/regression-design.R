# Turns a formula and data into the design of gpu_glmer() or gpu_glm().

# `call` is the user's, for `weights`, `offset`, `subset` and `na.action`, and `envir` is where it
# was made. `family` is a key of `regression_families`. The result has
#   x, intercept                 the model matrix, and whether its first column is an intercept
#   y, trials, weights, offset   a value for each row, or NULL
#   groups                       for each grouping factor: each row's `level`, the `levels`, the
#                                model matrix `z`, and the widths of its terms' `blocks`
#   data, coding                 from which new_regression_design() gives all this again
#   dropped                      the number of rows that had missing values
regression_design <- function(call, envir, formula, data, family, contrasts, grouped) {
  formula <- read_regression_formula(formula, envir, grouped)
  source <- read_regression_data(data, formula, envir)
  model <- split_formula(formula, vapply(source$data, is_plain_number, logical(1)), grouped)
  read <- read_variables(model, call, envir, source$data, source$scope)
  keys <- read$keys
  values <- read$values

  effects <- c(list(model$fixed), lapply(model$bars, `[[`, "effects"))
  frame <- values[unique(unlist(lapply(effects, function(part) names(part$variables))))]
  frame <- Map(as_predictor, frame, names(frame))
  contrasts <- read_contrasts(contrasts, frame[names(model$fixed$variables)])
  fixed <- learn_layout(model$fixed, frame, contrasts, check_fixed_width(read$count))
  factors <- Map(group_factor, read$labels, names(read$labels))
  for (name in names(Filter(Negate(is.numeric), read$labels))) {
    warn_of_space_twins(levels(factors[[name]]), name)
  }
  groups <- learn_groups(model$bars, factors, frame)
  response <- read_fitted_response(values, deparse1(model$response), family, keys)
  coding <- c(read$coding, list(
    fixed = fixed, groups = lapply(groups, `[[`, "coding"), frame = lapply(frame, take_rows, 0),
    offsets = c(names(model$offsets), intersect("(offset)", names(values))),
    response = response$coding
  ))
  offset <- total_offset(values[coding$offsets])
  groups <- lapply(groups, function(group) {
    group_design(group$coding, group$level, group$coding$levels, frame, keys)
  })
  list(
    x = layout_matrix(fixed, frame, read$count, keys), intercept = fixed$intercept,
    y = response$y, trials = response$trials, weights = response$weights, offset = offset,
    groups = groups, data = read$data, coding = coding, dropped = length(coding$na_action)
  )
}

read_regression_formula <- function(formula, envir, grouped) {
  if (is.character(formula) && length(formula) == 1) {
    formula <- or_unreadable(str2lang(formula), "formula")
  }
  if (is_call_to(formula, "~") && !inherits(formula, "formula")) formula <- eval(formula, envir)
  check_two_sided(formula, if (grouped) "y ~ x + (1 | group)" else "y ~ x")
  formula
}

# The `values` of the variables and the `labels` of the grouping variables, in the rows used.
read_variables <- function(model, call, envir, data, scope) {
  arguments <- lapply(c(weights = "weights", offset = "offset", subset = "subset"), function(name) {
    row_argument(call, name, data, scope, envir)
  })
  action <- read_na_action(call, envir)
  distinct <- function(calls) calls[!duplicated(names(calls))]
  of_bars <- function(part) do.call(c, c(list(list()), lapply(model$bars, part)))
  calls <- distinct(c(
    name_calls(list(model$response)), model$fixed$variables,
    of_bars(function(bar) bar$effects$variables), model$offsets,
    Filter(Negate(is.null), list("(weights)" = arguments$weights, "(offset)" = arguments$offset))
  ))
  grouping <- distinct(of_bars(function(bar) bar$factors))
  columns <- gather_columns(c(calls, grouping, list(arguments$subset)), data, scope)
  used <- intersect(all.vars(formula_of(c(calls, grouping))), names(columns))
  numbers <- columns[intersect(all.vars(formula_of(calls)), used)]
  numbers <- without_integer64(numbers)
  values <- evaluate_calls(calls, numbers, scope, data)
  labels <- evaluate_calls(grouping, columns, scope, data)
  learnt <- list(
    variables = learn_calls(calls, values, numbers, scope),
    grouping = learn_calls(grouping, labels, columns, scope, freeze = FALSE)
  )

  keys <- list(table = "data", noun = "observation")
  if (!is.null(arguments$subset)) {
    keys$rows <- subset_rows(eval(arguments$subset, columns, scope), data)
  }
  is_suspect <- !are_sound_numbers(values)
  omitted <- omitted_rows(c(values[is_suspect], labels), action, keys)
  if (!is.null(omitted)) keys$rows <- (keys$rows %||% seq_len(nrow(data)))[-omitted]
  in_use <- function(x) if (is.null(keys$rows)) x else lapply(x, take_rows, keys$rows)
  table <- in_use(columns[used])
  # A variable that is a column shares that column's copy.
  shared <- function(x, calls, sources) {
    is_column <- names(x) %in% sources & vapply(calls, is.name, logical(1))
    replace(replace(x, !is_column, in_use(x[!is_column])), is_column, table[names(x)[is_column]])
  }
  values <- shared(values, calls, names(Filter(is_plain_double, table)))
  labels <- shared(labels, grouping, used)
  for (name in names(values)[is_suspect]) {
    if (name != names(values)[1]) check_values(values[[name]], name, keys, "")
  }

  is_kept <- c(learnt$variables$kinds, learnt$grouping$kinds) != "plain"
  table <- distinct(c(table, c(values, labels)[is_kept]))
  live <- Filter(is.call, c(learnt$variables$calls, learnt$grouping$calls))
  list(
    values = values, labels = labels, keys = keys, count = count_rows(data, keys),
    data = fitted_table(table, data, keys$rows),
    coding = c(learnt, list(
      columns = without_integer64(lapply(table, take_rows, 0)), na_action = omitted,
      scope = terms_environment(formula_of(live, scope), names(table))
    ))
  )
}

is_plain_double <- function(x) {
  is.numeric(x) && !is.object(x)
}

total_offset <- function(parts) {
  for (name in names(parts)) {
    if (!is.numeric(parts[[name]]) || NCOL(parts[[name]]) != 1) {
      fail("The offset `", name, "` must be a column of numbers, not ", describe(parts[[name]]), ".")
    }
  }
  Reduce(`+`, lapply(unname(parts), as.double))
}

read_weights <- function(weights, keys) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (!is.numeric(weights) && !is.logical(weights)) {
    fail("`weights` must be numbers, not ", describe(weights), ".")
  }
  refuse_rows(weights < 0, keys, "weights", weights, "Weights cannot be negative.")
  as.double(weights)
}

# The family's reading of the response, and the `coding` that reads a new one in the same way.
read_fitted_response <- function(values, name, family, keys) {
  given <- values[[name]]
  weights <- read_weights(values[["(weights)"]], keys)
  response <- regression_families[[family]]$read(given, weights, name, keys$rows)
  if (!is.null(weights) && max(weights) == 0) fail("`weights` is 0 in every row.")
  if (!is.null(response$trials) && max(response$trials) == 0) {
    fail("The response `", name, "` has no trials in any row.")
  }
  labels <- if (is.character(given) || is.factor(given)) levels(two_outcomes(given, name, NULL))
  if (is.character(given)) inform("In `", name, "`, \"", labels[2], "\" is the success.")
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
