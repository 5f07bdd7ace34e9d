# Turns a formula and data with several rows for each unit into the design of a linear model.

# `design(positions)` codes cbind(X, y) on demand. It refers to the data and must not be stored in a
# fit. `centre` and `covariance` are that matrix's moments. `.` skips the `aside` columns.
unit_design <- function(formula, data, id, aside = character()) {
  check_table(data, "data", "observation")
  id <- key_columns(data, id)$id
  check_two_sided(formula, "sales ~ price")
  data <- without_blank_rows(data, id, all.vars(formula))
  keys <- read_keys(data, list(id = id), noun = "unit")
  terms <- read_terms(formula, setdiff(names(data), c(id, aside)), "formula", c(
    bar = "Every coefficient already varies by unit, and `id` names the units' column.",
    offset = "Subtract it from the response, as in `I(y - z) ~ x`."
  ))
  if (length(attr(terms, "term.labels")) == 0 && attr(terms, "intercept") == 0) {
    fail("`formula` has no coefficients on its right side.")
  }
  response <- response_values(terms, data, "data")
  response <- labelled_numbers(response, deparse1(terms[[2]]))
  check_numeric_response(response, terms, keys)
  learnt <- learn_shared_coding(terms, data, keys, missing_regressor_advice, intercept = TRUE)
  coding <- c(learnt$coding, list(id = id, fitted_ids = id_prototype(data, id)))
  sources <- pick_columns(data, coding$response_columns)
  attr(coding$terms, "predvars")[[2]] <- freeze_call(
    terms[[2]], response, Map(read_class, sources, names(sources)), environment(terms)
  )
  units <- with_whole_units(group_units(coding, learnt$frame, response, keys), data, id)
  # The units' factors are in memory together with the sampler's two triangles of data.
  check_unit_memory(length(units$ids), length(coding$names), "unit", bytes = 3 * 8)
  moments <- whole_moments(column_moments(units$design, nrow(data)), nrow(data))
  check_regressors(moments, as_whole(units)$design, length(as_whole(units)$rows))
  stored <- used_columns(data, id, terms)
  c(units, moments, list(names = coding$names, data = stored, coding = coding))
}

# Returns the design of rows that a fit is asked about.
new_units <- function(coding, newdata, name = "newdata") {
  check_table(newdata, name, "observation")
  keys <- read_keys(newdata, coding["id"], name, "unit", new = TRUE)
  response <- without_labels(with_reading_of(coding, new_response(coding, newdata, name)))
  if (!is.null(response)) {
    check_numeric_response(response, coding$terms, keys)
  }
  frame <- apply_coding(coding, newdata, keys, missing_regressor_advice)
  units <- with_reading_of(coding, group_units(coding, frame, response, keys))
  c(units, list(answered = !is.null(response)))
}

check_numeric_response <- function(response, terms, keys) {
  name <- deparse1(terms[[2]])
  if (!is.numeric(response) || NCOL(response) != 1) {
    fail("The response `", name, "` must be a column of numbers, not ", describe(response), ".")
  }
  check_values(response, name, keys, missing_regressor_advice)
}

# A unit's rows keep their order.
group_units <- function(coding, frame, response, keys) {
  rows <- order(keys$id, method = "radix")
  starts <- run_starts(keys["id"], rows)[[1]]
  k <- length(coding$names)
  names <- c(coding$names, deparse1(coding$terms[[2]]))
  code <- row_coder(coding, frame, keys, c(seq_len(k), NA), names)
  design <- function(positions) {
    wanted <- rows[positions]
    x <- code(wanted)
    x[, k + 1] <- if (is.null(response)) 0 else .subset(response, wanted)
    x
  }
  list(
    ids = key_labels(keys$id[rows[starts]]), unit_starts = c(starts - 1L, length(rows)),
    rows = rows, design = design
  )
}

# Fails if a combination of regressors is 0 in every row. In the uncentred moments, columns with
# large means would look alike, so this finds the constant combinations and then their means.
check_regressors <- function(moments, design, count) {
  names <- names(moments$centre)
  constant <- is_constant(moments)
  last <- length(names)
  if (constant[last]) {
    fail("The response `", names[last], "` is the same in every row.")
  }
  zero <- constant & moments$centre == 0
  if (any(zero)) {
    fail("Every row has 0 in ", enumerate(names[zero], "`"), ".\nCheck the formula and the data.")
  }
  constant <- constant[-last]
  centre <- moments$centre[-last]
  covariance <- moments$covariance[-last, -last, drop = FALSE]
  basis <- diag(nrow = last - 1)[, constant, drop = FALSE]
  if (!all(constant)) {
    varying <- null_space(covariance[!constant, !constant, drop = FALSE])
    basis <- cbind(basis, diag(nrow = last - 1)[, !constant, drop = FALSE] %*% varying)
  }
  scaled_centre <- centre / ifelse(constant, abs(centre), sqrt(diag(covariance)))
  means <- drop(scaled_centre %*% basis)
  # One constant that is not 0 is an intercept.
  if (any(abs(means) > 1e-6 + 1e-9 * drop(abs(scaled_centre) %*% abs(basis)))) {
    basis <- basis %*% qr.Q(qr(means), complete = TRUE)[, -1, drop = FALSE]
  }
  if (ncol(basis) > 0 && !all(constant)) {
    at <- which(!constant)
    read <- centred_reader(function(rows) design(rows)[, at, drop = FALSE], centre[at])
    gram <- count * covariance[at, at, drop = FALSE]
    check_centred_enough(varying, gram, names[at], read, count)
  }
  refuse_redundant(basis, names[-last], "columns", "0 in every row")
}
