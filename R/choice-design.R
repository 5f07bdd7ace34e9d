# Turns a formula and long choice data into the design that the sampler takes.

max_coefficients <- 128 # kMaxCoefficients in src/kernels/hmnl_pass.h

choice_design <- function(formula, data, id, task) {
  if (!is.data.frame(data)) {
    fail("`data` must be a data frame with a row for each alternative, not ", describe(data), ".")
  }
  if (nrow(data) == 0) {
    fail("`data` has no rows.")
  }
  keys <- read_keys(data, id, task)
  terms <- choice_terms(formula, data, c(id, task))
  frame <- choice_frame(terms, data)
  response <- names(frame)[1]
  tasks <- group_tasks(keys, read_response(frame[[1]], response, keys), response)
  choices <- c(tasks, code_attributes(frame, keys))
  environment(choices$coding$terms) <- terms_environment(terms, names(data))
  choices$spread <- check_identified(choices)
  choices
}

choice_terms <- function(formula, data, keys) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("`formula` must have the response on the left, as in `choice ~ brand + price`.")
  }
  # `.` leaves out the id and the task, unless the formula itself names them, as in `. - id`.
  columns <- setdiff(names(data), setdiff(keys, all.vars(formula)))
  terms <- stats::terms(formula, data = as.data.frame(data)[columns], simplify = TRUE)
  is_bar <- function(variable) is.call(variable) && deparse(variable[[1]])[1] %in% c("|", "||")
  if (any(vapply(attr(terms, "variables"), is_bar, logical(1)))) {
    fail("`formula` cannot contain `|`. Every coefficient already varies by respondent.")
  }
  if (!is.null(attr(terms, "offset"))) {
    fail("`formula` cannot contain an offset.")
  }
  if (length(attr(terms, "term.labels")) == 0) {
    fail("`formula` has no attributes on its right side.")
  }
  # Written out again, it no longer mentions the columns that were taken away.
  terms <- stats::terms(stats::formula(terms))
  # A full set of dummies is constant, so `0 +` and `- 1` must not bring one in.
  attr(terms, "intercept") <- 1L
  terms
}

choice_frame <- function(terms, data) {
  columns <- check_columns(intersect(all.vars(terms), names(data)), data)
  cleaned <- as.data.frame(data)[columns]
  cleaned[] <- Map(clean_variable, cleaned, columns)
  tryCatch(
    stats::model.frame(terms, cleaned, na.action = stats::na.pass, drop.unused.levels = TRUE),
    error = function(error) {
      # As in lm(), a variable that is not a column may be in the formula's environment.
      found <- mget(all.vars(terms), environment(terms), ifnotfound = list(NULL), inherits = TRUE)
      check_columns(names(Filter(function(x) is.null(x) || is.function(x), found)), data)
      fail("`formula` could not be evaluated: ", conditionMessage(error))
    }
  )
}

# An environment with only the local objects that the terms mention, so that a saved fit can code
# new data and does not carry the caller's other variables.
terms_environment <- function(terms, columns) {
  wanted <- setdiff(all.names(terms), columns)
  kept <- list()
  scope <- environment(terms)
  while (!identical(scope, topenv(scope)) && !identical(scope, emptyenv())) {
    kept <- c(kept, mget(setdiff(intersect(wanted, names(scope)), names(kept)), scope))
    scope <- parent.env(scope)
  }
  if (length(kept) == 0) globalenv() else list2env(kept, parent = globalenv())
}

# The design matrix without an intercept, and what is needed to code new data in the same way.
code_attributes <- function(frame, keys) {
  for (name in names(frame)[-1]) {
    values <- frame[[name]]
    if (anyNA(values)) {
      missing <- !stats::complete.cases(values)
      refuse_rows(missing, keys, name, rep(NA, nrow(frame)), paste(
        "Fill it in, or remove that task. On the row of a \"none\" option, use 0 and each factor's",
        "first level, and mark the row in a 0/1 column."
      ))
    }
    if (is.character(values)) {
      frame[[name]] <- as_categories(values, name)
    }
  }
  check_width(frame)
  terms <- attr(frame, "terms")
  design <- stats::model.matrix(terms, frame)
  coding <- list(
    terms = terms, levels = stats::.getXlevels(terms, frame), contrasts = attr(design, "contrasts")
  )
  dimnames(design) <- list(NULL, colnames(design))
  design <- design[, attr(design, "assign") > 0, drop = FALSE]
  if (anyDuplicated(colnames(design)) > 0) {
    name <- colnames(design)[anyDuplicated(colnames(design))]
    fail("Two coefficients would be named `", name, "`. Rename a column or a level.")
  }
  # The bound keeps the squares of contrasts within single precision.
  if (!isTRUE(max(-min(design), max(design)) <= 1e15)) {
    for (name in colnames(design)) {
      bad <- is.na(design[, name]) | abs(design[, name]) > 1e15
      refuse_rows(bad, keys, name, design[, name], "Attributes must be finite and below 1e15.")
    }
  }
  list(design = design, coding = coding)
}

# Refuses a design that is too wide before it is built.
check_width <- function(frame) {
  levels <- vapply(frame[-1], nlevels, integer(1))
  if (any(levels == 1)) {
    fail("`", names(which(levels == 1))[1], "` has only one level. Remove it from the formula.")
  }
  terms <- attr(frame, "terms")
  too_many <- function(count, term) {
    fail(
      "The formula has ", count, " coefficients, most of them for `", term, "`; the limit is ",
      max_coefficients, ".\nIf that should be a number, convert it with as.numeric()."
    )
  }
  sizes <- pmax(levels - 1, vapply(frame[-1], NCOL, integer(1)))
  least <- apply(attr(terms, "factors")[-1, , drop = FALSE] > 0, 2, function(has) prod(sizes[has]))
  if (sum(least) > max_coefficients) {
    too_many(paste("at least", big_number(sum(least))), names(which.max(least)))
  }
  owners <- attr(stats::model.matrix(terms, frame[0, ]), "assign")
  if (sum(owners > 0) > max_coefficients) {
    too_many(sum(owners > 0), names(least)[which.max(tabulate(owners))])
  }
}

# Fails if the choices say nothing about a coefficient, or about a combination of them.
# Returns each column's root mean square difference between alternatives.
check_identified <- function(choices) {
  names <- colnames(choices$design)
  gram <- matrix(.Call(C_contrast_gram, choices), length(names))
  size <- sqrt(diag(gram))
  if (any(size == 0)) {
    fail(
      "No task has alternatives that differ in ", enumerate(names[size == 0], "`"),
      ", so the choices say nothing about the effect.\nChange the formula or check the data."
    )
  }
  contrasts <- length(choices$order) - (length(choices$task_starts) - 1)
  spectrum <- eigen(gram / outer(size, size), symmetric = TRUE)
  if (contrasts < length(names)) {
    warn("The data are too few to tell all ", length(names), " coefficients apart.")
  } else if (spectrum$values[length(names)] < 1e-11) {
    involved <- abs(spectrum$vectors[, length(names)]) > 1e-4
    fail(
      "The columns ", enumerate(names[involved], "`", most = 12), " are redundant: a combination ",
      "of them is constant within every task.\nChange the formula or the coding so that one goes."
    )
  }
  size / sqrt(contrasts)
}
