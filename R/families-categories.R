# This file makes the families whose response is a category, and reads such responses.

# An ordinal row's cost grows with its categories. The other limit is that of the sampler's
# predictors.
max_categories <- c(ordered = 101, unordered = 49)

cumulative_family <- function(link_name) {
  below <- regression_links[[link_name]][[2]]
  probabilities <- function(at) {
    ends <- cbind(-Inf, at$thresholds, Inf)
    lapply(seq_len(ncol(ends) - 1), function(k) {
      # The difference of the two smaller tails keeps its digits.
      side <- ifelse(ends[, k] + ends[, k + 1] > 2 * at$eta, -1, 1)
      side * (below(side * (ends[, k + 1] - at$eta)) - below(side * (ends[, k] - at$eta)))
    })
  }
  category_family(
    "cumulative", link_name, paste0("cumulative_", link_name), "ordered", probabilities
  )
}

categorical_family <- function() {
  category_family("categorical", "logit", "categorical", "unordered", function(at) {
    top <- Reduce(pmax, at$eta, 0 * at$eta[[1]])
    odds <- lapply(c(list(0), at$eta), function(eta) exp(eta - top))
    lapply(odds, `/`, Reduce(`+`, odds))
  })
}

category_family <- function(name, link_name, functor, categories, probabilities) {
  read <- function(values, weights, name, rows) {
    list(y = as.double(values), trials = NULL, weights = weights)
  }
  draw <- function(trials, at, mean) {
    below <- Reduce(`+`, probabilities(at), accumulate = TRUE)
    uniform <- stats::runif(length(below[[1]]))
    1 + Reduce(`+`, lapply(utils::head(below, -1), `<`, uniform))
  }
  new_family(
    name, link_name, functor, read, draw,
    expected = probabilities, categories = categories, discrete = TRUE
  )
}

# Returns a fitted response as a factor of the categories that occur, in their order.
category_factor <- function(values, name, family, rows) {
  is_ordinal <- family$categories == "ordered"
  if (is_labelled(values)) {
    values <- if (is_ordinal) {
      labelled_numbers(values, name)
    } else {
      code_jointly(values, name, labelled_factor)
    }
  }
  if (NCOL(values) != 1) fail("The response `", name, "` must be one column of categories.")
  if (is.numeric(values)) {
    advice <- "Categories are whole numbers or labels. For other numbers, use another family."
    refuse_response(!is.finite(values) | values != round(values), values, name, rows, advice)
  }
  found <- code_jointly(values, name, label_factor, labels = TRUE)
  if (is_ordinal) check_category_order(values, levels(found), name)
  if (nlevels(found) < 2) {
    fail("The response `", name, "` is \"", levels(found), "\" in every row.")
  }
  if (nlevels(found) > max_categories[[family$categories]]) {
    fail(
      "The response `", name, "` has ", big_number(nlevels(found)), " categories; the limit for ",
      "the ", family$name, " family is ", max_categories[[family$categories]], "."
    )
  }
  unused <- setdiff(levels(values), levels(found))
  if (length(unused) > 0) {
    inform(
      "No row of `", name, "` is ", enumerate(unused, "\"", last = "or"), ", so that is left out."
    )
  }
  found
}

# Text and plain factors are usually in the order of the alphabet, which is seldom that of a scale.
check_category_order <- function(values, labels, name) {
  numbers <- suppressWarnings(as.numeric(labels))
  is_text <- is.character(values) || (is.factor(values) && !is.ordered(values))
  if (is_text && length(labels) > 1 && !isFALSE(is.unsorted(numbers))) {
    fail(
      "The response `", name, "` does not say in which order its categories come: ",
      enumerate(labels, "\""), ".\nMake it ordered(", name, ", levels = c(...)), lowest first."
    )
  }
}
