# This file checks a response against its family. `rows` are the values' rows in the user's data.

# Fails at the first value where `bad` is TRUE.
refuse_response <- function(bad, values, name, rows, advice) {
  faults <- which(bad)
  if (length(faults) > 0) {
    first <- faults[1]
    shown <- toString(vapply(take_rows(values, first), format, character(1), digits = 12))
    fail(
      "The response `", name, "` is ", shown, " in row ", if (is.null(rows)) first else rows[first],
      if (length(faults) > 1) {
        later <- name_rows((rows %||% seq_along(bad))[faults[-1]])
        paste0(" (the first of ", big_number(length(faults)), " such rows; also ", later, ")")
      },
      ".\n", advice
    )
  }
}

read_numbers <- function(values, weights, name, rows) {
  if (is.factor(values) || is.character(values)) {
    labels <- as.character(values)
    is_word <- is.na(suppressWarnings(as.numeric(labels)))
    advice <- "This family needs numbers. Convert it, or use `family = binomial` for two labels."
    refuse_response(is_word, paste0("\"", labels, "\""), name, rows, advice)
    fail(
      "The response `", name, "` is ", if (is.factor(values)) "a factor" else "text",
      ", but this family needs numbers.\nConvert it with as.numeric(as.character())."
    )
  }
  if (NCOL(values) != 1) {
    fail(
      "The response `", name, "` has ", NCOL(values), " columns, but this family takes one.\n",
      "For successes and failures, use `family = binomial`."
    )
  }
  y <- as.double(values)
  if (!isTRUE(max(-min(y), y) <= max_magnitude)) {
    bad <- is.na(y) | abs(y) > max_magnitude
    refuse_response(bad, y, name, rows, "Values must be finite and below 1e15.")
  }
  list(y = y, trials = NULL, weights = weights)
}

read_counts <- function(values, weights, name, rows) {
  response <- read_numbers(values, weights, name, rows)
  refuse_response(!is_count(response$y), response$y, name, rows, paste(
    "This family needs counts: 0, 1, 2 and so on. For a rate, give the count and",
    "`offset = log(exposure)`."
  ))
  response$y <- round(response$y)
  response
}

positive_reader <- function(family) {
  advice <- paste("The", family, "family needs values above 0.")
  function(values, weights, name, rows) {
    response <- read_numbers(values, weights, name, rows)
    refuse_response(response$y <= 0, response$y, name, rows, advice)
    response
  }
}

read_amounts <- function(values, weights, name, rows) {
  response <- read_numbers(values, weights, name, rows)
  refuse_response(response$y < 0, response$y, name, rows, "This family needs values of 0 or more.")
  response
}

read_fractions <- function(values, weights, name, rows) {
  response <- read_numbers(values, weights, name, rows)
  refuse_response(response$y <= 0 | response$y >= 1, response$y, name, rows, paste(
    "The beta family needs values strictly between 0 and 1. Divide percentages by 100. For",
    "successes out of trials, use \"beta_binomial\"."
  ))
  response
}

read_binomial <- function(values, weights, name, rows) {
  if (is.factor(values) || is.character(values)) {
    values <- as.integer(two_outcomes(values, name, rows)) - 1
  }
  if (NCOL(values) > 1) {
    return(read_successes(values, weights, name, rows))
  }
  y <- read_numbers(values, weights, name, rows)$y
  is_between <- y != 0 & y != 1
  if (whole_all(!is_between)) {
    return(list(y = y, trials = rep(1, length(y)), weights = weights))
  }
  advice <- paste(
    "A binomial response is 0 or 1, two labels, `cbind(successes, failures)`, or a proportion",
    "with its trials in `weights`."
  )
  refuse_response(y < 0 | y > 1, y, name, rows, advice)
  if (is.null(weights)) refuse_response(is_between, y, name, rows, advice)
  read_proportions(y, weights, name, rows)
}

# A labelled response is its codes, unless it is a binomial's and they are other than 0 and 1. The
# success is then the label that says yes, if one does.
labelled_response <- function(values, name, family) {
  if (is.null(family$has_trials)) {
    return(labelled_numbers(values, name))
  }
  if (is_reversed(values)) inform("In `", name, "`, 1 is the success, though its label says no.")
  values <- labelled_answers(values, read = function(labels) NA)
  is_yes <- if (nlevels(values) == 2) read_yes_no_pair(levels(values))
  if (isTRUE(is_yes[1])) factor(values, rev(levels(values))) else values
}

# Returns a factor whose second level is the success, as in glm().
two_outcomes <- function(values, name, rows) {
  if (is.character(values)) values <- code_jointly(values, name, label_factor)
  if (nlevels(values) > 2) values <- code_jointly(values, name, drop_unused)
  labels <- levels(values)
  if (length(labels) < 2) {
    fail("The response `", name, "` is \"", labels, "\" in every row. Code it as 0 or 1.")
  }
  if (length(labels) > 2) {
    commonest <- order(-sum_over_ranks(tabulate(values, nlevels(values))))[1:2]
    shown <- paste0("\"", values, "\"")
    refuse_response(!as.integer(values) %in% commonest, shown, name, rows, paste0(
      "A binomial response has two labels, not ", enumerate(labels, "\""), ". Say which are ",
      "successes, as in `", name, " != \"", labels[1], "\"`."
    ))
  }
  values
}

read_successes <- function(values, weights, name, rows) {
  if (ncol(values) != 2 || !(is.numeric(values) || is.logical(values))) {
    fail("The response `", name, "` must have two columns of numbers: successes and failures.")
  }
  is_valid <- is_count(values[, 1]) & is_count(values[, 2])
  refuse_response(
    is.na(is_valid) | !is_valid, values, name, rows,
    "Successes and failures must be counts: 0, 1, 2 and so on."
  )
  successes <- round(as.double(values[, 1]))
  trials <- successes + round(as.double(values[, 2]))
  list(y = successes / pmax(trials, 1), trials = trials, weights = weights)
}

# glm() lets successes be 0.001 from a whole number, for proportions that were rounded when saved.
read_proportions <- function(y, trials, name, rows) {
  successes <- round(y * trials)
  is_whole <- is_count(trials) & abs(y * trials - successes) <= pmax(1e-3, 1e-7 * trials)
  refuse_response(!is_whole, paste(signif(y, 7), "of", trials, "trials"), name, rows, paste(
    "A proportion times its `weights` must be a whole number of successes.",
    "If it was rounded, use `cbind(successes, failures)`."
  ))
  trials <- round(trials)
  list(y = successes / pmax(trials, 1), trials = trials, weights = NULL)
}
