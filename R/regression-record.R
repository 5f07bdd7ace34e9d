# Builds what the fit of a regression records about its model.

# `columns` are the useful ones of the model matrix, and `aliases` are from column_aliases().
regression_record <- function(design, call, family, prior, columns, aliases, sampler) {
  variables <- regression_variables(design, family, prior$horseshoe)
  if (is.unsorted(variables$order)) sampler$order <- variables$order
  others <- Map(function(other, formula) {
    list(
      formula = without_surrounding_code(formula), columns = other$columns, aliases = other$aliases,
      centre = other$moments$centre
    )
  }, design$others, design$formulas)
  optional <- list(
    lower = design[["lower"]], upper = design[["upper"]], others = others,
    anchor = design[["anchor"]],
    prior_only = if (design$prior_only) TRUE,
    variables = if (length(variables$indices$basis) > 0) variables$names
  )
  fields <- c(
    list(
      fixed = variables$fixed, columns = columns, places = variables$indices,
      family = family, call = call, prior = prior, groups = lapply(design$groups, describe_group),
      aliases = aliases
    ),
    lapply(design[c("formula", "coding", "data")], without_surrounding_code),
    design[c("dropped", "y", "trials", "weights", "offset")], Filter(length, optional)
  )
  fields$coding <- with_layout_contrasts(fields$coding)
  fields$call <- stored_call(fields)
  headline <- variables$names[!seq_along(variables$names) %in% variables$indices$basis]
  record <- new_record(describe_regression(design, family, prior), headline, fields, sampler)
  with_call_fingerprints(record, formula_code.gpubayes_glm(record))
}

# Applies with_own_contrasts() to the fixed effects and to each group term.
with_layout_contrasts <- function(coding) {
  resolve <- function(layout) with_own_contrasts(layout, lapply(coding$frame, levels))
  coding$fixed <- resolve(coding$fixed)
  for (role in names(coding[["others"]])) {
    coding$others[[role]]$fixed <- resolve(coding$others[[role]]$fixed)
  }
  for (name in names(coding$groups)) {
    coding$groups[[name]]$layouts <- lapply(coding$groups[[name]]$layouts, resolve)
  }
  coding
}

describe_group <- function(group) {
  found <- list(
    levels = group$levels, columns = colnames(group$z), blocks = group$blocks,
    counts = tabulate(group$level, length(group$levels))
  )
  found$predictor <- group[["predictor"]]
  found
}

describe_regression <- function(design, family, prior) {
  levels <- vapply(design$groups, count_levels, 1)
  missing <- whole_sum(design$dropped)
  censored <- whole_sum(!exact_rows(design))
  dropped <- paste0(" (", big_number(missing), " with missing values dropped)")
  total <- signif(whole_sum(design$weights), 3)
  weight <- paste(", with weights that count them as", big_number(total))
  has_se <- length(design$coding[["others"]]$dispersion$se) > 0
  sizes <- paste0("; levels: ", toString(paste(names(levels), big_number(levels))))
  c(
    paste0(
      if (length(levels) > 0) "Mixed model: " else "Regression: ",
      cli::ansi_strtrim(deparse1(design$formula), 300)
    ),
    if (has_se) "Known standard errors" else describe_others(design$formulas),
    paste0("Family: ", regression_families[[family]]$label, describe_categories(design)),
    if (design$prior_only) "These are draws of the prior alone. They ignore the response.",
    paste0(
      "Rows: ", big_number(whole_rows(design$y)),
      if (censored > 0) paste0(", of which ", big_number(censored), " censored"),
      if (missing > 0) dropped, if (!is.null(design$weights)) weight,
      if (length(levels) > 0) sizes
    ),
    "Priors:", paste(" ", format(prior))
  )
}

describe_others <- function(formulas) {
  sprintf("  %s: %s", names(formulas), cli::ansi_strtrim(vapply(formulas, deparse1, ""), 300))
}

describe_categories <- function(design) {
  labels <- design$coding$response$labels
  if (!is.null(design[["anchor"]])) {
    paste0(", with the order ", cli::ansi_strtrim(paste(labels, collapse = " < "), 200))
  } else if (design$coding$response$form == "category") {
    paste0(", against \"", labels[1], "\"")
  }
}

# nolint start: object_name_linter, object_length_linter.
#' @export
formula_code.gpubayes_glm <- function(fit) {
  coding <- fit$coding
  plain_calls <- function(learnt) learnt$calls[learnt$kinds == "plain"]
  list(
    calls = Filter(is.call, c(plain_calls(coding$variables), plain_calls(coding$grouping))),
    scope = coding$scope, contrasts = c(coding$fixed$contrasts, group_contrasts(coding$groups))
  )
}

# The design's fingerprint leaves out the response, offset and grouping. The fit holds the first
# two, so most predictions can do without a function that only they used.
#' @export
check_fitted_rows.gpubayes_glm <- function(fit) {
  coding <- fit$coding
  keys <- observation_keys("data")
  compare <- function(name, now, fitted) {
    now <- tryCatch(now, gpubayes_error = function(error) fitted)
    if (differs(now, fitted)) refuse_changed(name)
  }
  compare(
    coding$response$name, new_outcome(coding, fit$data, keys)[c("y", "trials")],
    unclass(fit)[c("y", "trials")]
  )
  compare("offset", new_offset(coding, fit$data, keys, NULL), fit$offset)
  for (name in names(fit$groups)) {
    groups <- new_regression_design(coding, fit$data, name, "data", offset = 0)$groups
    compare(name, describe_group(groups[[name]])$counts, fit$groups[[name]]$counts)
  }
  fit$coding$offsets <- character()
  # One rank cannot make its model again by itself.
  if (!is_shard_fit(fit)) as_spec(fit)
}
# nolint end
