# Completes the priors of a regression: fills in rstanarm's defaults and scales them to the data.

prior_kinds <- list(
  prior = c("normal", "student_t", "laplace", "horseshoe", "flat"),
  prior_intercept = c("normal", "student_t", "laplace", "flat"),
  prior_aux = c("exponential", "normal", "student_t", "flat"),
  prior_covariance = "decov"
)

# `spreads` are the standard deviations of the columns of `design$x`. The result has
#   kind          of the slopes' prior
#   coefficients  a row for each column: kind, location, scale, df. The intercept's is for centred
#                 predictors. A horseshoe's scale multiplies its whole prior, and its df is local
#   horseshoe     NULL, or global_df, global_scale, slab_df and slab_scale
#   aux           NULL, or kind, location, scale and df, to be truncated at 0
#   covariance    NULL, or a row for each group term: regularization, concentration, shape, scale
#   given         the priors before scaling, named by what they are for
complete_regression_prior <- function(prior, prior_intercept, prior_aux, prior_covariance, family,
                                      design, spreads) {
  family <- regression_families[[family]]
  aux_name <- family$aux
  is_slope <- seq_len(ncol(design$x)) > design$intercept
  centre <- if (family$additive) mean(design$y) else 0
  scale <- 2.5 * family$prior_scale
  choose <- function(given, name, default, is_used, lacking) {
    given <- check_regression_prior(given, name)
    if (!is_used && !is.null(given)) warn("`", name, "` is ignored: there is no ", lacking, ".")
    if (is_used) given %||% default
  }
  slopes <- choose(prior, "prior", prior_normal(0, scale, autoscale = TRUE), any(is_slope), "slope")
  intercept <- choose(
    prior_intercept, "prior_intercept", prior_normal(centre, scale, autoscale = TRUE),
    design$intercept, "intercept"
  )
  aux <- choose(
    prior_aux, "prior_aux", prior_exponential(autoscale = TRUE), !is.null(aux_name),
    "sigma, shape or dispersion"
  )
  covariance <- choose(
    prior_covariance, "prior_covariance", prior_decov(), length(design$groups) > 0, "group term"
  )
  unit <- response_unit(design$y, family, list(slopes, intercept, aux))
  names <- as.character(colnames(design$x))
  given <- list(intercept, slopes, aux)
  names(given) <- c("Intercept", "Slopes", aux_name %||% "")
  structure(class = "gpubayes_regression_prior", list(
    kind = if (is.null(slopes)) "normal" else prior_kind(slopes),
    coefficients = rbind(
      coefficient_prior(intercept, "prior_intercept", names[!is_slope], unit, 1),
      coefficient_prior(slopes, "prior", names[is_slope], unit, spreads[is_slope])
    ),
    horseshoe = horseshoe_prior(slopes, unit), aux = aux_prior(aux, family, unit),
    covariance = covariance_prior(covariance, design$groups),
    given = Filter(Negate(is.null), given)
  ))
}

check_regression_prior <- function(prior, name) {
  if (is.null(prior) || inherits(prior, paste0("gpubayes_prior_", prior_kinds[[name]]))) {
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

# What autoscaling multiplies scales by.
response_unit <- function(y, family, priors) {
  if (!family$additive || !any(vapply(priors, function(x) isTRUE(x$autoscale), logical(1)))) {
    return(1)
  }
  if (min(y) == max(y)) {
    fail(
      "The response is ", format(y[1]), " in every row, so the priors cannot be scaled to it.\n",
      "Check the data, or give `prior`, `prior_intercept` and `prior_aux` without autoscaling."
    )
  }
  stats::sd(y)
}

coefficient_prior <- function(prior, argument, names, unit, spreads) {
  each <- function(field, default) {
    values <- prior[[field]] %||% default
    if (argument == "prior") by_slope(values, field, names) else only_value(values, field, argument)
  }
  kind <- prior_kind(prior)
  scale <- each("scale", if (kind == "flat") Inf else 1)
  if (isTRUE(prior$autoscale)) {
    # The horseshoe takes the response's unit from sigma and from its slab.
    scale <- scale * (if (kind == "horseshoe") 1 else unit) / ifelse(spreads > 0, spreads, 1)
  }
  columns <- list(kind = kind, location = each("location", 0), scale = scale, df = each("df", Inf))
  structure(lapply(columns, rep_len, length(names)), class = "data.frame", row.names = names)
}

only_value <- function(values, field, argument) {
  if (length(values) != 1) {
    fail("`", field, "` in `", argument, "` must be one number, not ", length(values), ".")
  }
  as.double(values)
}

by_slope <- function(values, field, slopes) {
  labels <- names(values)
  what <- paste0("`", field, "` in `prior`")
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

horseshoe_prior <- function(prior, unit) {
  if (prior_kind(prior) == "horseshoe") {
    c(
      unclass(prior)[c("global_df", "global_scale", "slab_df")],
      list(slab_scale = prior$slab_scale * if (prior$autoscale) unit else 1)
    )
  }
}

aux_prior <- function(prior, family, unit) {
  if (is.null(prior)) {
    return(NULL)
  }
  if (prior_kind(prior) == "flat" && !is.null(family$flat_aux_fault)) {
    fail(
      "`prior_aux` cannot be flat for the ", family$name, ": ", family$flat_aux_fault,
      ", so the posterior would be improper.\nUse prior_exponential()."
    )
  }
  if (prior_kind(prior) == "exponential") prior$scale <- 1 / prior$rate
  as.list(coefficient_prior(prior, "prior_aux", "aux", unit, 1))
}

covariance_prior <- function(prior, groups) {
  if (is.null(prior)) {
    return(NULL)
  }
  terms <- unlist(use.names = FALSE, Map(function(group, name) {
    columns <- split(colnames(group$z), rep(seq_along(group$blocks), group$blocks))
    paste(vapply(columns, toString, character(1)), "by", name)
  }, groups, names(groups)))
  columns <- Map(function(values, field) {
    if (!length(values) %in% c(1, length(terms)) || length(values) > 1 && !is.null(names(values))) {
      fail(
        "`", field, "` in `prior_covariance` must have one value, or an unnamed one for each ",
        "group term in this order: ", paste(terms, collapse = "; "), "."
      )
    }
    rep_len(as.double(values), length(terms))
  }, unclass(prior), names(prior))
  structure(columns, class = "data.frame", row.names = terms)
}

#' @export
format.gpubayes_regression_prior <- function(x, ...) {
  is_slope <- seq_len(nrow(x$coefficients)) > !is.null(x$given[["Intercept"]])
  lines <- vapply(names(x$given), function(part) {
    prior <- x$given[[part]]
    scale <- switch(part,
      Intercept = x$coefficients$scale[1],
      Slopes = x$coefficients$scale[is_slope],
      x$aux$scale
    )
    paste0(
      if (part == "Intercept" && any(is_slope)) "Intercept (predictors centred)" else part, ": ",
      format_scaled_prior(prior, scale, x$horseshoe)
    )
  }, character(1), USE.NAMES = FALSE)
  terms <- vapply(seq_len(NROW(x$covariance)), function(term) {
    format(do.call(prior_decov, x$covariance[term, ]))
  }, character(1))
  labels <- row.names(x$covariance)
  if (length(terms) > 0 && all(terms == terms[1])) {
    return(c(lines, paste("Group terms:", terms[1])))
  }
  c(lines, sprintf("%s: %s", labels, terms))
}

format_scaled_prior <- function(prior, scale, horseshoe) {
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
