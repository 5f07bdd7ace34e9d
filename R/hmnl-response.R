# Reads which alternatives were chosen.

layout_advice <- paste(
  "If it holds the number or name of the chosen alternative, as in ChoiceModelR's layout or wide",
  "data, convert the data with choice_data()."
)

# Returns `chosen`, TRUE or FALSE for each row, and for a response of labels its two `levels`, the
# chosen one second. `known` are a fit's levels.
read_response <- function(response, name, keys, none = FALSE, known = NULL) {
  advice <- paste0("`", name, "` must be 1 for the chosen alternative and 0 for the others.")
  response <- labelled_answers(response)
  if (is.character(response) || is.factor(response)) {
    return(read_labelled_response(response, name, keys, none, known))
  }
  if (!(is.numeric(response) || is.logical(response)) || NCOL(response) != 1) {
    fail("The response is ", describe(response), ".\n", advice)
  }
  chosen <- as.vector(response == 1)
  if (anyNA(chosen) || sum(chosen) + sum(response == 0) < length(chosen)) {
    is_index <- any(response > 1 & response == round(response), na.rm = TRUE)
    # An index is often given in a task's first row only, so it is the fault to name first.
    bad <- (is.na(response) & !is_index) | (response != 0 & response != 1)
    if (is_index) advice <- paste0(advice, "\n", layout_advice)
    refuse_rows(bad, keys, name, response, advice)
  }
  list(chosen = chosen)
}

# Codes other than 0 and 1, as in 1 for Yes and 2 for No, mean what their value labels say.
labelled_answers <- function(x) {
  is_coded <- is_fully_labelled(x) && !all(unique(without_labels(x)) %in% c(0, 1, NA))
  if (is_coded) labelled_factor(x) else without_labels(x)
}

# A factor in which labels that differ only in case or spaces are one level.
read_answers <- function(x, name) {
  values <- label_factor(if (is.character(x)) trim_labels(x, name) else x)
  labels <- trim_labels(levels(values), name)
  levels <- labels[!is.na(labels) & !duplicated(fold_label(labels))]
  as_factor(match(fold_label(labels), fold_label(levels))[values], levels)
}

read_labelled_response <- function(response, name, keys, none, known) {
  answers <- read_answers(response, name)
  levels <- levels(answers)
  codes <- as.integer(answers)
  advice <- paste0("`", name, "` needs one value for the chosen rows and one for the others.")
  if (length(levels) > 2) {
    rarest <- which.min(tabulate(codes))
    fail(
      "The response is ", describe(response), " with the values ", enumerate(levels, "\""), " (\"",
      levels[rarest], "\" is in ", name_rows(which(codes == rarest), keys), ").\n", advice,
      "\n", layout_advice
    )
  }
  refuse_rows(is.na(codes), keys, name, codes, advice)

  as_fitted <- match(fold_label(levels), fold_label(known))
  means_chosen <- if (anyNA(as_fitted)) read_words(fold_label(levels)) else as_fitted == 2
  if (is.null(means_chosen)) {
    if (!is.null(known)) {
      fitted <- paste0("The fitted data had ", enumerate(known, "\""), ".")
      refuse_rows(is.na(as_fitted)[codes], keys, name, levels[codes], fitted)
    }
    if (length(levels) == 1) {
      fail("`", name, "` is \"", levels, "\" in every row.\n", advice)
    }
    means_chosen <- 1:2 == level_once_per_task(codes, keys, none)
    inform("\"", levels[means_chosen], "\" in `", name, "` is read as the chosen alternative.")
  }
  list(chosen = means_chosen[codes], levels = c(levels[!means_chosen][1], levels[means_chosen][1]))
}

# Whether each of one or two folded labels means chosen, or NULL if the words do not say.
read_words <- function(words) {
  affirmative <- c(
    "yes", "true", "chosen", "choice", "selected", "picked", "bought", "buy", "preferred",
    "accepted", "accept", "ja", "oui"
  )
  negated <- outer(c("not", "non", "no", "un"), c(affirmative, words), paste0)
  yes <- words %in% affirmative
  no <- words %in% c("no", "false", "0", "rejected", "reject", "nein", "non", negated)
  # These say too little alone: "1" may stand beside "2", and "y" beside "x".
  for (pair in list(c("1", "0"), c("y", "n"), c("t", "f"))) {
    if (all(words %in% pair)) {
      return(words == pair[1])
    }
  }
  if (length(words) == 1) {
    return(if (yes || no) yes)
  }
  score <- yes - no
  if (score[1] != score[2]) score == max(score)
}

# The level, 1 or 2, that more tasks have exactly once, or at most once if a task may have no chosen
# row. In pairs both do, and it is the second, as in glm().
level_once_per_task <- function(codes, keys, none) {
  rows <- order(keys$id, keys$task, method = "radix")
  starts <- run_starts(keys[c("id", "task")], rows)[[2]]
  seconds <- count_in_runs(codes[rows] == 2L, starts)
  firsts <- diff(c(starts, length(rows) + 1L)) - seconds
  faults <- function(count) sum(if (isTRUE(none)) count > 1 else count != 1)
  if (faults(firsts) < faults(seconds)) 1L else 2L
}
