# Reads a regression's response, in the fitted data and in new data.

# These fields of a design, a fit or a chunk of rows describe the response, with a value for each
# row.
response_fields <- c("y", "trials", "weights", "lower", "upper")

response_of <- function(x) {
  unclass(x)[intersect(response_fields, names(x))]
}

# Returns the family's reading of the response, and the `coding` that reads a new one in the same
# way. Categories that are numbers have those as their `values`.
read_fitted_response <- function(values, name, key, keys) {
  family <- regression_families[[key]]
  given <- values[[name]]
  coding <- list(name = name, family = key, form = "number", labels = NULL)
  is_declared <- is.factor(given)
  if (!is.null(family$categories)) {
    given <- category_factor(given, name, family, keys$rows)
    coding[c("form", "labels")] <- list("category", levels(given))
    is_number <- is.numeric(values[[name]]) && !anyNA(suppressWarnings(as.numeric(levels(given))))
    coding$values <- if (is_number) as.numeric(levels(given))
  } else if (is_labelled(given)) {
    given <- code_jointly(given, name, labelled_response, name, family)
  }
  weights <- check_weights(values[["(weights)"]], keys)
  response <- read_family_response(family, given, weights, name, keys$rows)
  if (!is.null(weights) && whole_max(weights) == 0) fail("`weights` is 0 in every row.")
  if (!is.null(response$trials)) {
    coding[c("form", "labels")] <- binomial_form(given, response, weights, name, is_declared)
  }
  check_informative(response, family, name)
  c(response, list(coding = coding))
}

# Returns a list of the form in which the user wrote successes, and their labels.
binomial_form <- function(given, response, weights, name, is_declared) {
  labels <- if (is.character(given) || is.factor(given)) levels(two_outcomes(given, name, NULL))
  if (!is.null(labels) && !is_declared) {
    inform("In `", name, "`, \"", labels[2], "\" is the success.")
  }
  is_proportion <- !is.null(weights) && is.null(response$weights)
  list(if (NCOL(given) == 2) "counts" else if (is_proportion) "proportion" else "binary", labels)
}

# Refuses a response that says nothing about a part of its family.
check_informative <- function(response, family, name) {
  fault <- if (!is.null(response$trials) && whole_max(response$trials) == 0) {
    "has no trials in any row."
  } else if (identical(family$has_trials, "extra") && whole_max(response$trials) == 1) {
    "has one trial in each row, which says nothing about `phi`.\nUse the binomial family."
  } else if (!is.null(family$zeros) && whole_max(response$y) == 0) {
    "is 0 in every row."
  } else if (!is.null(response$upper) && whole_all(response$upper == Inf)) {
    "is censored on the right in every row.\nCheck that its status is 1 or TRUE for an event."
  } else if (family$real && family$link_name != "identity" && whole_sum(response$y) <= 0) {
    paste0("is not above 0 on average, as the ", family$link_name, " link needs.")
  }
  if (!is.null(fault)) fail("The response `", name, "` ", fault)
}

# Returns the `y` of new rows, with any `trials`, `lower` and `upper`.
new_outcome <- function(coding, newdata, keys) {
  response <- coding$response
  name <- response$name
  wanted <- c(name, if (response$form == "proportion") "(weights)")
  if (!can_evaluate(wanted, coding, newdata)) {
    needed <- needed_columns(calls_for(coding$variables, wanted, newdata), coding)
    fail(
      "`", keys$table, "` needs the response, but has no column ",
      enumerate(setdiff(needed, names(newdata)), "`"), "."
    )
  }
  values <- new_frame(coding, wanted, newdata, keys)
  y <- values[[1]]
  if (!is.null(response$labels)) {
    y <- conform(y, factor(NULL, response$labels), name, keys)
  } else if (response$form != "number" && !is.logical(y) && !is.matrix(y)) {
    y <- conform(y, double(), name, keys)
  }
  weights <- if (length(wanted) == 2) check_weights(conform(values[[2]], 0, "weights", keys), keys)
  read <- read_family_response(family_of(response), y, weights, name, NULL)
  # Proportions that happen all to be 0 or 1 still have their trials.
  if (!is.null(read$weights)) read <- read_proportions(read$y, weights, name, NULL)
  read[names(read) != "weights"]
}

# Returns a binomial's `trials`, or NULL if the rows do not tell them.
new_trials <- function(coding, newdata, keys) {
  form <- coding$response$form
  source <- switch(form, counts = coding$response$name, proportion = "(weights)")
  trials <- if (form == "binary") rep(1, nrow(newdata))
  if (!is.null(source) && can_evaluate(source, coding, newdata)) {
    trials <- tryCatch(
      rowSums(as.matrix(new_values(coding$variables, source, coding, newdata, keys)[[1]])),
      error = function(error) NA
    )
    trials <- if (isTRUE(all(is_count(trials)))) round(unname(trials))
  }
  trials
}
