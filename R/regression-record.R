# Builds what the fit of a regression records about its model.

# `columns` are the useful ones of the model matrix, and `aliases` are from column_aliases().
regression_record <- function(design, call, family, prior, columns, aliases, sampler) {
  variables <- regression_variables(design, family, prior$horseshoe)
  fields <- c(
    list(
      fixed = column_names(design), columns = columns, places = variables$indices,
      family = family, call = call, prior = prior, groups = lapply(design$groups, describe_group),
      aliases = aliases
    ),
    lapply(design[c("formula", "coding", "data")], without_surrounding_code),
    design[c("dropped", "y", "trials", "weights", "offset")]
  )
  fields$coding <- with_layout_contrasts(fields$coding)
  fields$call <- stored_call(fields)
  record <- new_record(describe_regression(design, family, prior), variables$names, fields, sampler)
  with_call_fingerprints(record, formula_code.gpubayes_glm(record))
}

# Applies with_own_contrasts() to the fixed effects and to each group term.
with_layout_contrasts <- function(coding) {
  resolve <- function(layout) with_own_contrasts(layout, lapply(coding$frame, levels))
  coding$fixed <- resolve(coding$fixed)
  for (name in names(coding$groups)) {
    coding$groups[[name]]$layouts <- lapply(coding$groups[[name]]$layouts, resolve)
  }
  coding
}

# Returns the `names` of the variables, in the order of src/models/regression/sampler.h, and the
# `indices` of some.
regression_variables <- function(design, family, horseshoe) {
  aux <- regression_families[[family]]$aux
  names <- c(column_names(design), aux)
  indices <- list(aux = if (!is.null(aux)) length(names), groups = list())
  if (!is.null(horseshoe)) {
    names <- c(names, "global_scale", if (is.finite(horseshoe$slab_df)) "slab_scale")
  }
  for (name in names(design$groups)) {
    columns <- colnames(design$groups[[name]]$z)
    block <- block_of(design$groups[[name]])
    pairs <- which(outer(block, block, `==`) & upper.tri(diag(length(block))), arr.ind = TRUE)
    indices$groups[[name]] <- list(
      sd = length(names) + seq_along(columns),
      cor = length(names) + length(columns) + seq_len(nrow(pairs))
    )
    names <- c(
      names, sprintf("sd[%s,%s]", name, columns),
      sprintf("cor[%s,%s,%s]", name, columns[pairs[, 1]], columns[pairs[, 2]])
    )
  }
  if (length(names) == 0) fail("The model has no parameters.\nAdd an intercept or a predictor.")
  # A predictor may be called sigma, and then it is the predictor that gets the suffix.
  list(names = rev(make.unique(rev(names))), indices = indices)
}

# These two read the `indices` of regression_variables() from a fit.
aux_index <- function(fit) {
  fit$places$aux
}

covariance_indices <- function(fit) {
  fit$places$groups
}

describe_group <- function(group) {
  list(
    levels = group$levels, columns = colnames(group$z), blocks = group$blocks,
    counts = tabulate(group$level, length(group$levels))
  )
}

describe_regression <- function(design, family, prior) {
  levels <- vapply(design$groups, function(group) length(group$levels), integer(1))
  dropped <- paste0(" (", big_number(design$dropped), " with missing values dropped)")
  weight <- paste(", with weights that count them as", big_number(signif(sum(design$weights), 3)))
  sizes <- paste0("; levels: ", toString(paste(names(levels), big_number(levels))))
  c(
    paste0(
      if (length(levels) > 0) "Mixed model: " else "Regression: ",
      cli::ansi_strtrim(deparse1(design$formula), 300)
    ),
    paste("Family:", regression_families[[family]]$label),
    paste0(
      "Rows: ", big_number(length(design$y)),
      if (design$dropped > 0) dropped, if (!is.null(design$weights)) weight,
      if (length(levels) > 0) sizes
    ),
    "Priors:", paste(" ", format(prior))
  )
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
  compare(coding$response$name, new_outcome(coding, fit$data, keys), unclass(fit)[c("y", "trials")])
  compare("offset", new_offset(coding, fit$data, keys, NULL), fit$offset)
  for (name in names(fit$groups)) {
    groups <- new_regression_design(coding, fit$data, name, "data", offset = 0)$groups
    compare(name, tabulate(groups[[name]]$level), fit$groups[[name]]$counts)
  }
  fit$coding$offsets <- character()
  as_spec(fit)
}
# nolint end
