# Turns a formula and long choice data into the design that the sampler takes.

# `design(positions)` codes alternatives on demand, so the whole matrix never exists. It refers to
# the data and must not be stored in a fit. `.` skips the columns in `aside`.
choice_design <- function(formula, data, id, task, none = FALSE, aside = character(),
                          fixed = NULL, task_weight = NULL) {
  check_table(data, "data", "alternative", "choice_data() converts bayesm's lists.")
  check_shared_conversion(attr(data, "coded", exact = TRUE))
  columns <- key_columns(data, id, task)
  id <- columns$id
  task <- columns$task
  none <- check_none(none)
  marker <- if (is.character(none)) find_heading(none, data)
  none <- marker %||% none
  check_two_sided(formula, "choice ~ brand + price")
  data <- without_blank_rows(data, c(id, task, marker), c(all.vars(formula), all.vars(fixed)))
  keys <- read_keys(data, columns)
  marked <- none_rows(data, none, keys)
  if (!is.null(marked) && !on_any_rank(any(marked))) {
    fail("`", none, "` marks no row.\nIf the none option has no rows, use `none = TRUE`.")
  }
  terms <- choice_terms(formula, data, none, c(id, task, marker, aside))
  added <- absent_fixed_terms(fixed, terms, data, none)
  if (length(added) > 0) {
    formula[[3]] <- Reduce(function(sum, term) call("+", sum, str2lang(term)), added, formula[[3]])
    terms <- choice_terms(formula, data, none, c(id, task, marker, aside))
  }
  name <- deparse1(terms[[2]])
  response <- read_response(response_values(terms, data, "data"), name, keys, none, task_weight)
  choices <- group_tasks(keys, response$chosen, name, none, marked)
  choices$counts <- response[["counts"]][choices$rows]
  response[c("chosen", "counts")] <- NULL
  agreed(response, "how they read the response", paste(
    "Give it as 0 and 1 in every part, or give `task_weight = \"counts\"`."
  ))
  collect_garbage(nrow(data))

  keys$rows <- if (!is.null(marked)) which(!marked)
  learnt <- learn_shared_coding(
    terms, data, keys, missing_attribute_advice(none),
    extra = if (has_none(none)) "none"
  )
  coding <- c(learnt$coding, list(id = id, task = task, none = none))
  # A fit stores each respondent's mass matrix, in single precision or better.
  check_unit_memory(length(choices$ids), length(coding$names), "respondent", bytes = 4)
  coding$fitted_ids <- id_prototype(data, id)
  coding$response_levels <- response$levels
  coding$task_weight <- response[["task_weight"]]
  coding$coded <- attr(data, "coded", exact = TRUE)
  choices$design <- alternative_coder(coding, learnt$frame, keys, choices$rows, nrow(data))
  choices <- with_whole_choices(choices, data, id)
  stored <- used_columns(data, c(id, task), terms, marker)
  c(choices, measure_contrasts(choices, coding), list(
    names = coding$names, data = stored, coding = coding
  ))
}

# Returns the design of tasks that a fit is asked about.
new_choices <- function(coding, newdata, name = "newdata") {
  check_table(newdata, name, "alternative")
  keys <- read_keys(newdata, coding[c("id", "task")], name, new = TRUE)
  none <- check_none(coding$none)
  marked <- none_rows(newdata, none, keys)
  values <- with_reading_of(coding, new_response(coding, newdata, name))
  response_name <- deparse1(coding$terms[[2]])
  response <- if (!is.null(values)) {
    read_response(values, response_name, keys, none, coding[["task_weight"]], coding)
  }
  chosen <- response$chosen
  choices <- with_reading_of(coding, group_tasks(keys, chosen, response_name, none, marked))
  choices$counts <- response[["counts"]][choices$rows]
  keys$rows <- if (!is.null(marked)) which(!marked)
  frame <- apply_coding(coding, newdata, keys, missing_attribute_advice(none))
  design <- alternative_coder(coding, frame, keys, choices$rows, nrow(newdata))
  c(choices, list(design = design, answered = !is.null(chosen)))
}

# Returns the design matrix of a table of attributes.
code_alternatives <- function(coding, table, name) {
  check_table(table, name, "alternative")
  keys <- list(table = name)
  marked <- marked_products(coding, table, name)
  if (any(marked)) keys$rows <- which(!marked)
  frame <- apply_coding(coding, table, keys, "Every attribute needs a value.")
  rows <- seq_len(nrow(table))
  alternative_coder(coding, frame, keys, rows, nrow(table))(rows)
}

# Flags the rows of a table of attributes that are marked as the none option.
marked_products <- function(coding, table, name) {
  marker <- if (is.character(coding[["none"]])) find_heading(coding$none, table, name)
  if (any(marker %in% names(table))) none_rows(table, marker, list(table = name)) else FALSE
}

choice_terms <- function(formula, data, none, aside) {
  formula <- without_none_term(formula, none, data)
  terms <- read_terms(formula, setdiff(names(data), aside), "formula", c(
    bar = "Every coefficient already varies by respondent.",
    offset = "Give that variable a coefficient, or leave it out."
  ))
  if (length(attr(terms, "term.labels")) == 0) {
    fail("`formula` has no attributes on its right side.")
  }
  check_none_terms(terms, none)
  # A full set of dummies is constant, so `0 +` and `- 1` must not bring one in.
  attr(terms, "intercept") <- 1L
  terms
}

# `rows` has each position's row among the `count` rows of the data.
alternative_coder <- function(coding, frame, keys, rows, count) {
  force(count)
  k <- length(coding$names)
  none <- has_none(coding$none)
  code <- row_coder(coding, frame, keys, c(1L + seq_len(k - none), if (none) NA), coding$names)
  # The frame has no none rows, so their positions become NA, like those of an implicit none.
  rows <- if (is.null(keys$rows)) {
    rows
  } else {
    replace(rep(NA_integer_, count), keys$rows, seq_along(keys$rows))[rows]
  }
  function(positions) {
    wanted <- rows[positions]
    x <- code(wanted)
    if (none) {
      x[is.na(wanted), ] <- 0
      x[, k] <- is.na(wanted)
    }
    x
  }
}

# Returns the mean outer product of the differences between unchosen and chosen alternatives, and
# each column's root mean square difference.
measure_contrasts <- function(choices, coding) {
  tasks <- length(choices$task_starts) - 1
  positions <- length(choices$rows)
  gram <- 0
  blank <- 0
  map_chunks(tasks, length(coding$names) * positions / tasks, function(chunk) {
    rows <- task_contrasts(choices, chunk)
    gram <<- gram + sparse_crossprod(rows$x)
    if (isTRUE(coding$none)) {
      is_zero <- function(x) rowSums(x != 0) == 0
      has_blank <- union(which(is_zero(rows$chosen)), rows$owners[is_zero(rows$unchosen)])
      blank <<- blank + length(has_blank)
    }
  })
  if (isTRUE(coding$none)) {
    check_implicit_none(choices, blank)
  }
  gram <- sum_over_ranks(gram)
  check_identified(gram, coding$names, as_whole(choices))
  gram <- gram / sum_over_ranks(positions - tasks)
  list(gram = gram, spread = sqrt(diag(gram)))
}

# For some `tasks`, this returns the `chosen` alternatives, the `unchosen` ones, the `owners` of
# those among the tasks, and the differences `x`.
task_contrasts <- function(choices, tasks) {
  firsts <- choices$task_starts[tasks] + 1L
  sizes <- choices$task_starts[tasks + 1L] - firsts
  chosen <- choices$design(firsts)
  unchosen <- choices$design(sequence(sizes, from = firsts + 1L))
  owners <- rep.int(seq_along(tasks), sizes)
  x <- unchosen - chosen[owners, , drop = FALSE]
  list(chosen = chosen, unchosen = unchosen, owners = owners, x = x)
}

# Fails if the choices say nothing about a coefficient, or about a combination of them.
check_identified <- function(gram, names, choices) {
  tasks <- length(choices$task_starts) - 1
  positions <- length(choices$rows)
  if (any(diag(gram) == 0)) {
    fail(
      "No task has alternatives that differ in ", enumerate(names[diag(gram) == 0], "`"),
      ", so the choices say nothing about the effect.\nChange the formula or check the data. ",
      "What describes the respondent belongs in `covariates`."
    )
  }
  if (positions - tasks < length(names)) {
    warn("The data are too few to tell all ", length(names), " coefficients apart.")
  } else {
    combinations <- null_space(gram)
    read <- function(chunk) {
      rows <- task_contrasts(choices, chunk)
      list(x = rows$x, values = rbind(rows$chosen, rows$unchosen))
    }
    check_centred_enough(combinations, gram, names, read, tasks, ncol(gram) * positions / tasks)
    refuse_redundant(combinations, names, "columns", "constant within every task")
  }
}
