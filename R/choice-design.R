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
  frame <- stats::model.frame(terms, data, na.action = stats::na.pass, drop.unused.levels = TRUE)
  response <- names(frame)[1]
  tasks <- group_tasks(keys, read_response(frame[[1]], response, keys), response)
  choices <- c(tasks, code_attributes(frame, keys))
  choices$spread <- check_identified(choices)
  choices
}

choice_terms <- function(formula, data, keys) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("`formula` must have the response on the left, as in `choice ~ brand + price`.")
  }
  if ("|" %in% all.names(formula[[3]])) {
    fail("`formula` cannot contain `|`. Every coefficient already varies by respondent.")
  }
  # As in lm(), a variable that is not a column may be in the formula's environment.
  used <- setdiff(all.vars(formula), ".")
  found <- mget(used, environment(formula), ifnotfound = list(NULL), inherits = TRUE)
  outside <- !vapply(found, function(x) is.null(x) || is.function(x), logical(1))
  check_columns(used[used %in% names(data) | !outside], data)

  # `.` leaves out the id and the task, unless the formula itself names them, as in `. - id`.
  columns <- setdiff(names(data), setdiff(keys, used))
  terms <- stats::terms(formula, data = as.data.frame(data)[columns], simplify = TRUE)
  if (!is.null(attr(terms, "offset"))) {
    fail("`formula` cannot contain an offset.")
  }
  if (length(attr(terms, "term.labels")) == 0) {
    fail("`formula` has no attributes on its right side.")
  }
  # Written out again, it no longer mentions the columns that were taken away.
  stats::terms(stats::formula(terms))
}

# The design matrix without an intercept, and what is needed to code new data in the same way.
code_attributes <- function(frame, keys) {
  for (name in names(frame)[-1]) {
    values <- frame[[name]]
    if (anyNA(values)) {
      missing <- !stats::complete.cases(values)
      refuse_rows(missing, keys, name, rep(NA, nrow(frame)), "Fill it in, or remove that task.")
    }
    if (is.character(values)) {
      frame[[name]] <- factor(values)
    }
  }
  check_width(frame)
  terms <- attr(frame, "terms")
  design <- stats::model.matrix(terms, frame)
  environment(terms) <- globalenv() # or a saved fit would carry the caller's variables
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
  # With fewer contrasts than coefficients some combination is always left to the prior.
  if (contrasts >= length(names) && spectrum$values[length(names)] < 1e-11) {
    involved <- abs(spectrum$vectors[, length(names)]) > 1e-4
    fail(
      "The columns ", enumerate(names[involved], "`", most = 12), " are redundant: a combination ",
      "of them is constant within every task.\nRemove one of them from the formula."
    )
  }
  size / sqrt(contrasts)
}
