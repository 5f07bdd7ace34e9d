# Reads the option to choose none of the alternatives.

check_none <- function(none) {
  none <- tryCatch(none, error = function(error) {
    fail("`none` must be TRUE, FALSE or a column name in quotes: ", conditionMessage(error), ".")
  })
  if (is.null(none)) {
    return(FALSE)
  }
  if (!(is.logical(none) || is.character(none)) || length(none) != 1 || is.na(none)) {
    fail("`none` must be TRUE, FALSE or the name of a column, not ", describe(none), ".")
  }
  as.vector(none)
}

has_none <- function(none) {
  isTRUE(none) || is.character(none)
}

# Returns whether each row is a none row, or NULL if no column says so.
none_rows <- function(data, none, keys) {
  if (!is.character(none)) {
    return(NULL)
  }
  marks <- read_class(data[[check_columns(none, data, keys$table)]], none)
  marks <- labelled_answers(marks, function(labels) says_none(labels, read_yes_no))
  advice <- paste0(
    "`", none, "` must be 1, TRUE or Yes on the none rows, and 0, FALSE or No on the others."
  )
  if (is.character(marks) || is.factor(marks)) {
    answers <- read_answers(marks, none)
    is_yes <- if (nlevels(answers) %in% 1:2) says_none(levels(answers), read_yes_no_pair)
    if (is.null(is_yes) && nlevels(answers) > 0) {
      fail("Column `", none, "` is text (", enumerate(levels(answers), "\""), ").\n", advice)
    }
    marks <- as.logical(is_yes)[answers]
  }
  if (!(is.numeric(marks) || is.logical(marks)) || NCOL(marks) != 1) {
    fail("Column `", none, "` is ", describe(marks), ".\n", advice)
  }
  refuse_rows(is.na(marks) | (marks != 0 & marks != 1), keys, none, marks, advice)
  as.vector(marks == 1)
}

# Where the labels speak of buying, none is the answer that says no.
says_none <- function(labels, read) {
  says <- read(labels)
  text <- lower_case(labels)
  of_buying <- any(grepl("buy|bought|purchas", text)) && !any(grepl("none|nothing", text))
  if (of_buying && !is.null(says)) !says else says
}

# The design gets its own none column, so the formula's term for it is taken away.
without_none_term <- function(formula, none, data) {
  if (has_none(none)) {
    aliases <- c(if (is.character(none)) none, setdiff("none", names(data)))
    for (alias in intersect(aliases, all.vars(formula[[3]]))) {
      formula[[3]] <- call("-", formula[[3]], as.name(alias))
    }
  }
  formula
}

check_none_terms <- function(terms, none) {
  variables <- names(predictors(terms))
  if (isTRUE(none) && "none" %in% variables) {
    fail(
      "`none = TRUE` adds a none option to every task, but the formula also uses a column `none`.",
      "\nIf that column marks none rows, write `none = \"none\"`; otherwise rename it."
    )
  }
  if (is.character(none) && none %in% variables) {
    fail(
      "`", none, "` marks the none rows, whose attributes are ignored, so it cannot be in an ",
      "interaction.\nTo let the none option's appeal vary between respondents, use `covariates`."
    )
  }
}

# `none = TRUE` is easily given for data that have none rows already. `blank` counts the tasks with
# a row of zeros, as such a row usually is.
check_implicit_none <- function(choices, blank) {
  tasks <- length(choices$task_starts) - 1
  ever_chosen <- on_any_rank(anyNA(choices$rows[choices$task_starts[seq_len(tasks)] + 1L]))
  advice <- "If the data have none rows, mark them in a 0/1 column and give its name as `none`."
  if (whole_all(blank == tasks)) {
    report <- if (ever_chosen) warn else fail
    report(
      "`none = TRUE` adds a none option, but every task already has a row whose attributes are ",
      "all 0.\n", advice, " Or leave `none` out."
    )
  } else if (!ever_chosen) {
    warn(
      "`none = TRUE`, but every task has a chosen row, so nobody chose none and only the prior ",
      "bounds its coefficient.\n", advice
    )
  }
}

missing_attribute_advice <- function(none) {
  paste0(
    "Fill it in, or remove that task.",
    if (!is.character(none)) {
      paste(
        " If the row is a \"none\" option, mark such rows in a 0/1 column and fit with",
        "`none = \"column\"`, giving that column's name."
      )
    }
  )
}
