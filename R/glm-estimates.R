#' Estimates of a regression
#'
#' The usual extractors for fits of [gpu_glmer()] and [gpu_glm()]. Every estimate is a posterior
#' mean over all draws. [ranef()][ranef.gpubayes_glm] and [VarCorr()][ranef.gpubayes_glm] describe
#' the groups, and [summary()][gpubayes_fit] has every parameter with its diagnostics. See
#' also [model.frame()][model.frame.gpubayes_glm] and its relatives.
#'
#' @param object The result of [gpu_glmer()] or [gpu_glm()].
#' @param parm A character vector of parameters or of groups of them, such as `"sd"`, or a vector of
#'   their positions. As in lme4, `"beta_"` stands for the fixed effects and `"theta_"` for the
#'   rest but a smooth's penalised coefficients. The default is every parameter of [gpu_glmer()],
#'   and the fixed effects of [gpu_glm()].
#' @param level A number between 0 and 1: the probability that each interval holds.
#' @param ... Empty, except that `nobs()` ignores it.
#' @return
#' \describe{
#'   \item{`fixef()`}{A named vector of the fixed effects. They include any thresholds, the
#'     coefficients of `zi` and `dispersion`, and the fixed columns of smooths.}
#'   \item{`coef()`}{For [gpu_glm()], the same. For [gpu_glmer()], a list with a data frame for each
#'     grouping factor, whose rows are the fixed effects plus one level's own. Effects that two
#'     terms have for one column are added up. In an ordinal model the thresholds are the same for
#'     every level, and `(Intercept)` is the level's own effect.}
#'   \item{`vcov()`}{The posterior covariance matrix of the fixed effects.}
#'   \item{`confint()`}{A matrix of central posterior intervals, with a row for each parameter.}
#'   \item{`sigma()`}{`sigma` for the families that have it, and the coefficient of variation
#'     `1 / sqrt(shape)` for the Gamma. It is `NA` for those if `dispersion` or `se` makes it differ
#'     between rows. It is 1 for the other families.}
#'   \item{`nobs()`}{The number of rows that were fitted.}
#' }
#' @examples
#' fit <- gpu_glmer(weight ~ Time + (Time | Chick), ChickWeight, seed = 1)
#' fixef(fit)
#' head(coef(fit)$Chick)
#' confint(fit, level = 0.9)
#' vcov(fit)
#' sigma(fit)
#' nobs(fit)
#' @export
fixef.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_fit(object)
  stats::setNames(posterior_means(fit, seq_along(fit$fixed)), fit$fixed)
}

#' @importFrom nlme fixef
#' @export
nlme::fixef

#' @rdname fixef.gpubayes_glm
#' @export
coef.gpubayes_glm <- function(object, ...) {
  fixef(object, ...)
}

#' @rdname fixef.gpubayes_glm
#' @export
coef.gpubayes_glmer <- function(object, ...) {
  estimates <- fixef(object, ...)
  fit <- open_fit(object)
  warn_of_mixed_contrasts(fit$coding)
  prefixes <- predictor_table(family_of(fit), names(fit[["others"]]), fit_categories(fit))$prefix
  # Terms on one factor may share a column, and their effects then add up.
  varying <- lapply(fit$coding$groups, function(group) {
    paste0(prefixes[predictor_of(group)], unlist(lapply(group$layouts, `[[`, "names")))
  })
  unmatched <- setdiff(unlist(varying), names(estimates))
  fixed <- c(stats::setNames(double(length(unmatched)), unmatched), estimates)
  Map(function(group, names) {
    columns <- lapply(fixed, rep.int, length(group$levels))
    for (j in seq_along(names)) columns[[names[j]]] <- columns[[names[j]]] + unname(group$mean[, j])
    structure(columns, class = "data.frame", row.names = group$levels)
  }, fit$groups, varying)
}

# As in lme4, `contrasts` does not reach the group terms, yet their columns may get the same names.
warn_of_mixed_contrasts <- function(coding) {
  fixed <- coding$fixed$contrasts
  own <- group_contrasts(coding$groups)
  differs <- function(name) !identical(fixed[[name]], own[[name]])
  mixed <- Filter(differs, intersect(names(fixed), names(own)))
  if (length(mixed) > 0) {
    warn(
      "`", mixed[1], "` has other contrasts among the fixed effects than in its group term, so ",
      "their coefficients do not add up.\nSet its contrasts in the data, with contrasts()."
    )
  }
}

#' @rdname fixef.gpubayes_glm
#' @export
vcov.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_fit(object)
  covariance <- stats::cov(pooled_draws(fit, seq_along(fit$fixed)))
  dimnames(covariance) <- list(fit$fixed, fit$fixed)
  covariance
}

#' @rdname fixef.gpubayes_glm
#' @export
confint.gpubayes_glm <- function(object, parm = NULL, level = 0.95, ...) {
  check_dots_empty(..., .known = c("parm", "level"))
  fit <- open_fit(object)
  probs <- central_probs(level, "level")
  indices <- interval_indices(fit, parm %||% if (length(fit$groups) == 0) "beta_")
  limits <- vapply(indices, function(index) {
    stats::quantile(fit$draws[, , index], probs, names = FALSE)
  }, numeric(2))
  percents <- paste(format(100 * probs, trim = TRUE, scientific = FALSE, digits = 3), "%")
  matrix(t(limits), ncol = 2, dimnames = list(rownames(fit$diagnostics)[indices], percents))
}

interval_indices <- function(fit, parm) {
  all <- seq_len(nrow(fit$diagnostics))
  if (identical(parm, "beta_")) {
    seq_along(fit$fixed)
  } else if (identical(parm, "theta_")) {
    setdiff(all[all > length(fit$fixed)], fit$places[["basis"]])
  } else if (is.numeric(parm)) {
    vapply(parm, check_count, integer(1), "parm", most = length(all))
  } else if (is.null(parm) || is.character(parm)) {
    variable_indices(fit, parm)
  } else {
    fail("`parm` must be names or positions of parameters, not ", describe(parm), ".")
  }
}

#' @rdname fixef.gpubayes_glm
#' @export
sigma.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_fit(object)
  sigma <- family_of(fit)$sigma
  if (is.null(sigma)) {
    return(1)
  }
  if (is.null(aux_index(fit))) NA_real_ else colMeans(sigma(pooled_draws(fit, aux_index(fit))))
}

#' @rdname fixef.gpubayes_glm
#' @importFrom stats nobs
#' @export
nobs.gpubayes_glm <- function(object, ...) {
  length(open_fit(object)$y)
}

# A regression may have thousands of coefficients, so only those furthest from 0 are shown. Its
# correlations are shown only if they are few.
# nolint start: object_name_linter, object_length_linter.
#' @export
headline_variables.gpubayes_glm <- function(fit) {
  indices <- NextMethod()$indices
  correlations <- unlist(lapply(covariance_indices(fit), `[[`, "cor"))
  if (length(correlations) > max_headline_rows) indices <- setdiff(indices, correlations)
  fixed <- indices[indices <= length(fit$fixed)]
  if (length(fixed) <= max_headline_rows) {
    return(list(indices = indices))
  }
  distance <- vapply(fixed, function(index) {
    draws <- fit$draws[, , index]
    abs(mean(draws)) / stats::sd(draws)
  }, numeric(1))
  list(
    indices = setdiff(indices, fixed[order(-distance)[-seq_len(max_headline_rows)]]),
    note = paste(
      "Shown are the", max_headline_rows, "of", big_number(length(fixed)),
      "coefficients furthest from 0, in SDs."
    )
  )
}
# nolint end
