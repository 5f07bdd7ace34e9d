# Turns a formula and data into the design of gpu_glmer() or gpu_glm().

# `call` is the user's, for `weights`, `offset`, `se`, `subset` and `na.action`, and `envir` is
# where it was made. `family` is a key of `regression_families`. `may_code` allows a coded factor,
# and `others` are from other_formulas(). The result has
#   x, intercept                 the mean's model matrix, and whether it starts with an intercept
#   factor                       NULL, or the coded factor, whose columns `x` lacks
#   basis, sizes                 NULL, or its smooths' basis columns and the widths of their blocks
#   largest_factor               as from largest_factor(), for the default prior
#   y, trials, weights, offset   a value for each row, or NULL; so are censored `lower` and `upper`
#   others                       for each other role, as from other_columns()
#   predictors                   as from predictor_table()
#   groups                       for each grouping factor: each row's `level`, the `levels`, the
#                                model matrix `z`, and the widths of its terms' `blocks`
#   data, coding                 from which new_regression_design() gives the matrices again
#   dropped                      the number of rows that had missing values
#   formula, formulas            the mean's and the others, with only what they mention in their
#                                environments
regression_design <- function(call, envir, formula, data, family, contrasts, grouped,
                              may_code = FALSE, others = list()) {
  formula <- read_regression_formula(formula, envir, grouped)
  source <- read_regression_data(data, formula, envir)
  mean <- split_formula(formula, source$data)
  arguments <- as.list(call)[intersect(c("weights", "offset", "se", "subset"), names(call))]
  copy_outside_values(others, formula_of(c(formula, arguments)), source)
  others <- lapply(others, with_mean_terms, formula)
  sides <- c(
    list(mean = mean),
    Map(split_side, others, list(mean$response), list(source$data), names(others))
  )
  check_grouping(lapply(sides, `[[`, "bars"), grouped)
  read <- read_variables(sides, call, envir, source$data, source$scope)
  keys <- read$keys
  values <- read$values

  frame <- values[unique(as.character(names(join_lists(lapply(sides, side_variables)))))]
  frame <- Map(function(x, name) code_jointly(x, name, as_predictor, name), frame, names(frame))
  in_fixed <- lapply(sides, function(side) names(side$fixed$variables))
  contrasts <- read_contrasts(contrasts, frame[unique(as.character(unlist(in_fixed)))])
  factors <- Map(function(x, name) {
    code_jointly(x, name, group_factor, name, labels = TRUE)
  }, read$labels, names(read$labels))
  for (name in names(factors)) {
    warn_of_long_ids(read$labels[[name]], name)
    if (!is.numeric(read$labels[[name]])) warn_of_space_duplicates(levels(factors[[name]]), name)
  }
  groups <- split_groups(lapply(sides, function(side) learn_groups(side$bars, factors, frame)))
  entry <- regression_families[[family]]
  if (identical(entry$categories, "ordered")) refuse_guessed_order(mean$response, source$data)
  may_code <- may_code && length(sides) == 1 && length(mean$smooths) == 0 &&
    takes_coded_factor(entry)
  layouts <- Map(function(side, names) {
    own <- if (any(names(contrasts) %in% names)) contrasts[names(contrasts) %in% names]
    candidates <- if (may_code) coded_candidates(side$fixed, frame, own, groups$mean)
    with_smooths(
      learn_fixed_layout(side$fixed, frame, own, read$count, candidates), side$smooths, frame
    )
  }, sides, in_fixed)
  response <- read_fitted_response(values, deparse1(mean$response), family, keys)
  warn_of_precision_weights(response$weights, call$weights, entry)
  predictors <- predictor_table(entry, names(others), response$coding$labels)
  groups <- join_groups(groups, predictors)
  coding <- c(read$coding, list(
    fixed = layouts$mean, groups = lapply(groups, `[[`, "coding"),
    frame = lapply(frame, take_rows, 0),
    offsets = c(names(mean$offsets), intersect("(offset)", names(values))),
    response = response$coding, reader = reader_version()
  ))
  for (role in names(others)) {
    coding$others[[role]] <- list(
      fixed = layouts[[role]], offsets = names(sides[[role]]$offsets),
      se = if (role == "dispersion") intersect("(se)", names(values))
    )
  }
  offset <- check_log_offset(total_offset(values[coding$offsets]), family, keys)
  check_category_terms(entry, layouts$mean, offset)
  c(predictor_columns(layouts$mean, frame, read$count, keys), response_of(response), list(
    largest_factor = largest_factor(frame[in_fixed$mean]), offset = offset, predictors = predictors,
    others = lapply(coding$others, other_columns, frame, values, read$count, keys),
    groups = lapply(groups, function(group) {
      group_design(group$coding, group$level, group$coding$levels, frame, keys)
    }),
    data = read$data, coding = coding, dropped = length(coding$na_action),
    formula = without_surroundings(formula, names(source$data)),
    formulas = lapply(others, without_surroundings, names(source$data))
  ))
}

# Returns the columns of a predictor other than the mean's, from its `coding`. Known standard errors
# are an offset of the dispersion's.
other_columns <- function(coding, frame, values, count, keys) {
  offsets <- values[coding$offsets]
  for (se in values[coding$se]) {
    refuse_rows(se <= 0, keys, "se", se, "Standard errors must be above 0.")
    offsets$se <- log(se)
  }
  c(predictor_columns(coding$fixed, frame, count, keys), list(offset = total_offset(offsets)))
}

# All the formulas are evaluated in the mean's scope. That gets the values of the others' own
# variables, which must not be those of the `shared` expressions under the same name.
copy_outside_values <- function(others, shared, source) {
  for (role in names(others)) {
    home <- environment(others[[role]])
    names <- setdiff(all.names(others[[role]]), names(source$data))
    is_own <- function(name) {
      exists(name, home) && !identical(get(name, home), get0(name, source$scope))
    }
    for (name in Filter(is_own, unique(names))) {
      if (name %in% all.names(shared) && exists(name, source$scope)) {
        fail(
          "`", name, "` means one thing where `", role,
          "` was written, and another in the rest of ",
          "the call.\nRename one, or make them columns of `data`."
        )
      }
      assign(name, get(name, home), source$scope)
    }
    shared <- formula_of(list(shared, others[[role]]))
  }
}

check_category_terms <- function(family, layout, offset) {
  if (identical(family$categories, "ordered") && !layout$intercept) {
    fail(
      "The thresholds of a cumulative model are its intercepts.\nTake the 0 or -1 out of `formula`."
    )
  }
  if (identical(family$categories, "unordered") && !is.null(offset)) {
    fail("A categorical model has a predictor for each category, so it cannot have an offset.")
  }
}

# Returns each row's weight times its trials, where either counts as 1 if the design has none.
weighted_trials <- function(design) {
  rep_len((design$weights %||% 1) * (design$trials %||% 1), length(design$y))
}

read_regression_formula <- function(formula, envir, grouped) {
  refuse_brms_formula(formula)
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
read_variables <- function(sides, call, envir, data, scope) {
  arguments <- sapply(c("weights", "offset", "se", "subset"), simplify = FALSE, function(name) {
    row_argument(call, name, data, scope, envir)
  })
  action <- read_na_action(call, envir)
  calls <- first_of_each(c(
    name_calls(list(sides$mean$response)),
    join_lists(lapply(sides, function(side) c(side_variables(side), side$offsets)))
  ))
  grouping <- first_of_each(join_lists(lapply(sides, side_factors)))
  agreed(list(names(calls), names(grouping), vapply(arguments, is.null, NA)), "their formula")
  in_calls <- all.vars(formula_of(c(calls, arguments, Filter(is.call, grouping))))
  only_ids <- setdiff(all.vars(formula_of(grouping)), in_calls)
  columns <- gather_columns(c(calls, grouping, arguments), data, scope, only_ids)
  numbers <- read_integer64(columns_of(formula_of(c(calls, arguments)), columns))
  given <- evaluate_jointly(arguments, numbers, scope, data, argument_values)
  extra <- names(Filter(Negate(is.null), given[c("weights", "offset", "se")]))
  agreed(extra, "their weights, offset or standard errors")
  in_brackets <- function(x) stats::setNames(x[extra], sprintf("(%s)", extra))
  values <- c(evaluate_jointly(calls, numbers, scope, data), in_brackets(given))
  calls <- c(calls, in_brackets(arguments))
  ids <- read_integer64(columns_of(formula_of(grouping), columns), key = TRUE)
  labels <- evaluate_jointly(grouping, ids, scope, data)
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
