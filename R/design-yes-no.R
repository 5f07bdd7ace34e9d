# This file reads columns that say yes or no, in words or by value labels.

affirmative_verbs <- c(
  "chosen", "choice", "selected", "picked", "bought", "buy", "purchase", "purchased", "preferred",
  "accepted", "accept", "available", "offered", "shown"
)

with_negations <- function(words) {
  outer(c("not", "non", "no", "un"), words, paste0)
}

# Returns each label's `stem`, which leaves out negations, pronouns and auxiliary verbs, and whether
# it `is_negated`.
label_stems <- function(labels) {
  text <- gsub("n['\u2019]t", " not", sub("won['\u2019]t", "will not", lower_case(labels)))
  words <- strsplit(text, "[^\\p{L}\\p{N}]+", perl = TRUE)
  negations <- c("not", "no", "non", "never", "nicht")
  fillers <- c("i", "we", "it", "this", "would", "will", "do", "did", "is", "was")
  list(
    stem = vapply(words, function(x) paste(setdiff(x, c(negations, fillers)), collapse = ""), ""),
    is_negated = vapply(words, function(x) any(x %in% negations), logical(1))
  )
}

# Returns TRUE for each label that says yes, FALSE for no, and NA for neither. "No, thanks" says no,
# but "No answer" does not.
read_yes_no <- function(labels) {
  labels <- sub("^[0-9]+\\h*[-=.:)]?\\h*(?=\\p{L})", "", trim_text(labels), perl = TRUE)
  has <- function(...) grepl(paste0(...), lower_case(labels), perl = TRUE)
  yes <- has("^((yes|ja|oui|s\u00ed|s\u00ec|sim)(?![\\p{L}/])|(true|si)$)")
  no <- has(
    "^(no|nein|non|nee|nej|n\u00e3o|false)",
    "([.]?$|\\h*[,;:!(]|\\h+([-\u2013]|(i|we|ich|je|thanks|would)\\b))"
  )
  parts <- label_stems(labels)
  by_verb <- ifelse(parts$stem %in% affirmative_verbs, !parts$is_negated, NA)
  opposites <- c("rejected", "reject", with_negations(affirmative_verbs))
  by_verb[parts$stem %in% opposites & !parts$is_negated] <- FALSE
  ifelse(yes | no, yes, by_verb)
}

# Tests whether each of one or two labels says yes, and returns NULL if that is unclear. One of a
# pair may be recognised only as the opposite of the other.
read_yes_no_pair <- function(labels) {
  words <- normalise_label(labels)
  # These labels are ambiguous on their own: "1" may stand beside "2", and "y" beside "x".
  for (pair in list(c("1", "0"), c("y", "n"), c("t", "f"))) {
    if (all(words %in% pair)) {
      return(words == pair[1])
    }
  }
  says <- read_yes_no(labels)
  parts <- label_stems(labels)
  denies <- parts$is_negated & parts$stem %in% parts$stem[!parts$is_negated]
  says[denies | words %in% c("0", with_negations(words))] <- FALSE
  if (length(words) == 1) {
    return(if (!is.na(says)) says)
  }
  score <- ifelse(is.na(says), 0.5, says)
  if (score[1] != score[2]) score == max(score)
}

# Returns a factor of the value labels, unless the codes are 0 and 1. Those are kept, except where
# `read` finds that 0 says yes and 1 says no.
labelled_answers <- function(x, read = read_yes_no) {
  is_coded <- is_fully_labelled(x) &&
    (!all(unique(without_labels(x)) %in% c(0, 1, NA)) || is_reversed(x, read))
  if (is_coded) labelled_factor(x) else without_labels(x)
}

is_reversed <- function(x, read = read_yes_no) {
  labels <- value_labels(x)
  identical(read(names(labels)[match(0:1, labels)]), c(TRUE, FALSE))
}

# Returns a factor in which labels that differ only in case or spaces are one level.
read_answers <- function(x, name) {
  values <- label_factor(if (is.character(x)) trim_labels(x, name) else x)
  labels <- trim_labels(levels(values), name)
  levels <- labels[!is.na(labels) & !duplicated(normalise_label(labels))]
  as_factor(match(normalise_label(labels), normalise_label(levels))[values], levels)
}
