# This file completes the priors of a regression: it fills in the defaults and scales the priors to
# the data.

prior_kinds <- list(
  prior = c("normal", "student_t", "laplace", "horseshoe", "flat"),
  prior_intercept = c("normal", "student_t", "laplace", "flat"),
  prior_aux = c("exponential", "normal", "student_t", "flat"),
  prior_covariance = c("exponential", "normal", "student_t", "decov"),
  prior_zi = c("normal", "student_t"), prior_dispersion = c("normal", "student_t"),
  prior_smooth = c("exponential", "normal", "student_t")
)

# `priors` are the user's arguments, checked and named. `moments` are of all the mean's columns in
# `design`, of which `columns` are fitted. Its `others` have their own of both. The result has
#   kind          of the slopes' prior
#   coefficients  a row for each column: kind, location, scale, df. The intercept's is for centred
#                 predictors. A horseshoe's scale multiplies its whole prior, and its df is local
#   horseshoe     NULL, or global_df, global_scale, slab_df and slab_scale
#   aux           NULL, or kind, location, scale and df, to be truncated at 0. It is that of the
#                 dispersion, or of each gap between thresholds
#   given         those priors before scaling, named by what they are for
#   pseudo_counts NULL until new_regression_spec() adds those of level_pseudo_counts()
#   marginal_t    TRUE if the mean's only t priors are defaults, so that none needs local scales
# and the fields of complete_group_prior() and complete_other_priors(). With `rstanarm`, the
# defaults are those of that package.
complete_regression_prior <- function(priors, family, design, moments, columns, rstanarm = FALSE) {
  family <- regression_families[[family]]
  names <- column_names(design)
  is_slope <- seq_along(names) > design$intercept
  view <- least_squares_view(design, family)
  own <- regression_defaults(family, view, moments, columns)
  later <- priors[-(1:4)]
  priors <- priors[1:4]
  is_theirs <- vapply(priors, prior_kind, "") == "rstanarm"
  rstanarm <- rstanarm || is_theirs[["prior"]]
  theirs <- rstanarm_defaults(view$family, view)
  priors[is_theirs] <- if (rstanarm) list(NULL) else theirs[is_theirs]
  defaults <- if (rstanarm) theirs else own
  aux <- aux_label(family, design)
  is_used <- c(any(is_slope), design$intercept, !is.null(aux), length(design$groups) > 0)
  lacking <- c("slope", "intercept", "sigma, shape or dispersion", "group term")
  chosen <- Map(function(name, is_used, lacking) {
    warn_of_unused_prior(priors, name, is_used, lacking)
    if (is_used) priors[[name]] %||% defaults[[name]]
  }, names(priors), is_used, lacking)
  slopes <- chosen[["prior"]]
  is_scaled <- vapply(chosen, function(x) isTRUE(x$autoscale), NA) |
    (is_used & !rstanarm & vapply(priors, is.null, NA))
  unit <- response_unit(view, view$family$additive, any(is_scaled))
  aux_unit <- if (family$real && !view$family$additive) response_unit(
    design, TRUE, is_scaled[3]
  ) else unit
  is_ordinal <- identical(family$categories, "ordered")
  first <- if (is_ordinal) paste("Threshold", threshold_names(design)[middle_threshold(design)])
  given <- stats::setNames(chosen[c(2, 1, 3)], c(first %||% "Intercept", "Slopes", aux %||% ""))
  coefficients <- rbind(
    coefficient_prior(chosen$prior_intercept, "prior_intercept", names[!is_slope], unit, 1),
    coefficient_prior(slopes, "prior", names[is_slope], unit, moments$spread[is_slope])
  )
  # The sampler's intercept is minus the threshold.
  if (is_ordinal) coefficients$location[1] <- -coefficients$location[1]
  # With no sigma for decov() to be tied to, the response's SD gives the groups' SDs their unit.
  is_untied <- prior_kind(chosen$prior_covariance) == "decov" && !has_plain_sigma(family, design)
  decov_unit <- response_unit(view, view$family$additive, is_untied)
  others <- complete_other_priors(later, family, design, view, own$unit, unit)
  # A user's own t or other shrinkage prior brings local scales, which then serve all coefficients.
  kinds <- c(
    vapply(chosen[1:2], prior_kind, ""),
    unlist(lapply(others$others, function(x) x$coefficients$kind))
  )
  is_marginal <- !any(vapply(priors[1:2], has_local_scales, NA)) && "student_t" %in% kinds
  structure(class = "gpubayes_regression_prior", c(
    list(
      kind = slopes_kind(slopes), coefficients = coefficients,
      horseshoe = horseshoe_prior(slopes, unit, has_plain_sigma(family, design)),
      aux = aux_prior(chosen$prior_aux, family, aux_unit), given = Filter(Negate(is.null), given)
    ),
    if (is_marginal) list(marginal_t = TRUE),
    complete_group_prior(
      chosen$prior_covariance, design$groups, unit, decov_unit, group_roles(design) == "mean"
    ),
    others
  ))
}

warn_of_unused_prior <- function(priors, name, is_used, lacking) {
  if (!is_used && !is.null(priors[[name]])) {
    warn("`", name, "` is ignored: there is no ", lacking, ".")
  }
}

# Returns what `prior_aux` is for, or NULL.
aux_label <- function(family, design) {
  if (!identical(family$categories, "ordered")) {
    if (is.null(design$others$dispersion)) family$aux
  } else if (whole_max(design$y) > 2) {
    "Gaps between thresholds"
  }
}

# Returns whether sigma is the only auxiliary parameter, and in the units of the coefficients.
has_plain_sigma <- function(family, design) {
  family$real && family$transform == "none" && is.null(family$df) && is.null(
    design$others$dispersion
  )
}

group_roles <- function(design) {
  design$predictors$role[vapply(design$groups, predictor_of, 1)]
}

has_local_scales <- function(prior) {
  inherits(prior, paste0("gpubayes_prior_", c("student_t", "laplace", "horseshoe")))
}

slopes_kind <- function(prior) {
  if (is.null(prior) || prior_kind(prior) == "rstanarm") "normal" else prior_kind(prior)
}

check_regression_priors <- function(priors) {
  priors <- priors[seq_along(prior_kinds)]
  stats::setNames(Map(check_regression_prior, priors, names(prior_kinds)), names(prior_kinds))
}

check_regression_prior <- function(prior, name) {
  kinds <- c(prior_kinds[[name]], if (name %in% names(prior_kinds)[1:4]) "rstanarm")
  if (is.null(prior) || inherits(prior, paste0("gpubayes_prior_", kinds))) {
    return(prior)
  }
  ours <- enumerate(paste0("prior_", prior_kinds[[name]], "()"), last = "or")
  given <- if (inherits(prior, "gpubayes_prior")) {
    paste0("prior_", prior_kind(prior), "()")
  } else if (is.list(prior) && is.character(prior[["dist"]])) {
    paste0("rstanarm's \"", prior[["dist"]][1], "\" prior")
  } else {
    describe(prior)
  }
  fail("`", name, "` must be NULL or the result of ", ours, ", not ", given, ".")
}

# Returns the factor by which autoscaling multiplies scales.
response_unit <- function(design, has_units, is_needed) {
  if (!has_units || !is_needed) {
    return(1)
  }
  y <- design$y
  if (whole_min(y) == whole_max(y) && is.null(design[["se"]])) {
    fail(
      "The response is ", format(y[1]), " in every row, so the priors cannot be scaled to it.\n",
      "Check the data, or give every prior without autoscaling."
    )
  }
  max(whole_sd(y), design[["se"]], na.rm = TRUE)
}

# Returns the location, scale and df of any prior of one number.
prior_fields <- function(prior) {
  kind <- prior_kind(prior)
  list(
    location = prior[["location"]] %||% 0,
    scale = switch(kind, flat = Inf, exponential = 1 / prior$rate, prior[["scale"]] %||% 1),
    df = prior[["df"]] %||% Inf
  )
}

coefficient_prior <- function(prior, argument, names, unit, spreads) {
  fields <- prior_fields(prior)
  fields <- Map(function(values, field) {
    is_one <- argument %in% c("prior_intercept", "prior_aux", "prior_smooth")
    if (is_one) only_value(values, field, argument) else by_slope(values, field, names, argument)
  }, fields, names(fields))
  kind <- prior_kind(prior)
  if (isTRUE(prior$autoscale)) {
    # The horseshoe takes the response's unit from sigma and from its slab.
    if (kind == "horseshoe") unit <- 1
    fields$scale <- fields$scale * unit / ifelse(spreads > 0, spreads, 1)
  }
  columns <- lapply(c(list(kind = kind), fields), rep_len, length(names))
  structure(columns, class = "data.frame", row.names = names)
}

only_value <- function(values, field, argument) {
  if (length(values) != 1) {
    fail("`", field, "` in `", argument, "` must be one number, not ", length(values), ".")
  }
  as.double(values)
}

by_slope <- function(values, field, slopes, argument) {
  labels <- names(values)
  what <- paste0("`", field, "` in `", argument, "`")
  if (!any(nzchar(labels))) {
    if (!length(values) %in% c(1, length(slopes))) {
      fail(
        what, " has ", length(values), " values, but must have one, or one for each slope: ",
        enumerate(slopes, "`"), "."
      )
    }
    return(as.double(values))
  }
  unknown <- setdiff(labels, c(slopes, ""))
  if (length(unknown) > 0) {
    fail(
      what, " names `", unknown[1], "`, but the slopes are ", enumerate(slopes, "`"), ".",
      did_you_mean(unknown[1], slopes)
    )
  }
  if (anyDuplicated(labels) > 0) {
    fail(what, " must name each slope once, with at most one unnamed value for the others.")
  }
  places <- match(slopes, labels, nomatch = match("", labels))
  if (anyNA(places)) {
    fail(
      what, " has no value for ", enumerate(slopes[is.na(places)], "`"), ".\n",
      "Name every slope, or add one unnamed value for the others."
    )
  }
  as.double(values)[places]
}

# With no `sigma` to multiply it, the global scale takes the response's unit as the slab does.
horseshoe_prior <- function(prior, unit, in_sigmas) {
  if (prior_kind(prior) == "horseshoe") {
    if (!prior$autoscale) unit <- 1
    list(
      global_df = prior$global_df, global_scale = prior$global_scale * if (in_sigmas) 1 else unit,
      slab_df = prior$slab_df, slab_scale = prior$slab_scale * unit
    )
  }
}

aux_prior <- function(prior, family, unit) {
  if (is.null(prior)) {
    return(NULL)
  }
  if (prior_kind(prior) == "flat" && family$levels_off) {
    fail(
      "`prior_aux` cannot be flat for the ", family$name, ": the likelihood levels off as `",
      family$aux, "` grows, so the posterior would be improper.\nUse prior_exponential()."
    )
  }
  c(coefficient_prior(prior, "prior_aux", "aux", unit, 1), taper = prior[["taper"]])
}

#' @export
format.gpubayes_regression_prior <- function(x, ...) {
  is_first <- grepl("^(Intercept$|Threshold )", names(x$given))
  is_slope <- seq_len(nrow(x$coefficients)) > any(is_first)
  lines <- vapply(seq_along(x$given), function(i) {
    part <- names(x$given)[i]
    scale <- if (part == "Slopes") x$coefficients$scale[is_slope] else x$aux$scale
    paste0(
      part, if (is_first[i] && any(is_slope)) " (predictors centred)", ": ",
      format_scaled_prior(
        x$given[[i]], if (is_first[i]) x$coefficients$scale[1] else scale, x$horseshoe
      )
    )
  }, character(1))
  levels <- sprintf("Levels of %s: pseudo-counts, against bias", x$pseudo_counts$variable)
  c(lines, levels, format_other_priors(x), format_group_prior(x))
}

format_scaled_prior <- function(prior, scale, horseshoe = NULL) {
  if (prior_kind(prior) == "inverse_root") {
    return(paste("its inverse square root is", format(prior_exponential(1 / prior$scale))))
  }
  is_scaled <- isTRUE(prior$autoscale)
  prior$autoscale <- NULL
  given <- switch(prior_kind(prior), exponential = 1 / prior$rate, horseshoe = NA, prior$scale)
  if (!is_scaled || isTRUE(all(scale == given[1]))) {
    return(format(prior))
  }
  paste0(format(prior), ", adjusted to ", switch(prior_kind(prior),
    exponential = paste("rate =", format_numbers(1 / scale)),
    horseshoe = paste0(
      "slab_scale = ", format_numbers(horseshoe$slab_scale), ", all times ", format_numbers(scale)
    ),
    paste("scale =", format_numbers(scale))
  ))
}

#' @export
print.gpubayes_regression_prior <- function(x, ...) {
  writeLines(c("Priors:", paste0("  ", format(x))))
  invisible(x)
}
