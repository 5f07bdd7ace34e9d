#' Predictions, comparisons and slopes with marginaleffects
#'
#' marginaleffects' `predictions()`, `comparisons()` and `slopes()`, their averages and their plots
#' take fits of [gpu_glmer()] and [gpu_glm()]. Estimates are posterior medians, and intervals come
#' from the draws that [predict()][predict.gpubayes_glm] uses. An ordinal or categorical response
#' has a `group` for each category.
#'
#' The arguments below are given to those functions. marginaleffects warns that it does not know
#' `re.form`, `ndraws` or `dpar` for this class, and passes them on all the same. Loading gpubayes
#' adds its class to the option `marginaleffects_model_classes`.
#'
#' Only `predictions()` takes new groups, since a comparison would draw their effects anew for each
#' of its sides. A row that the fitted data cannot determine, or outside the link's range, is an
#' error.
#'
#' @inheritParams posterior_predict.gpubayes_glm
#' @param model The result of [gpu_glmer()] or [gpu_glm()].
#' @param type A string, as in [predict()][predict.gpubayes_glm].
#' @param re.form,re_formula The group terms to include: `NULL` for all, `NA` for none, or a formula
#'   of some. The second is brms's name for the argument.
#' @param ndraws A whole number of draws to use, spread evenly, or `NULL` for all.
#' @param mfx,... These are marginaleffects' own.
#' @return `get_predict()` gives a data frame of estimates, with the draws as an attribute.
#' @examplesIf all(sapply(c("marginaleffects", "collapse"), requireNamespace, quietly = TRUE))
#' fit <- gpu_glm(am ~ wt, mtcars, family = binomial, seed = 1)
#' marginaleffects::avg_slopes(fit)
#' @exportS3Method marginaleffects::get_predict
# nolint start: object_name_linter, object_length_linter.
get_predict.gpubayes_glm <- function(model, newdata = NULL, type = "response", mfx = NULL, ...,
                                     re.form = re_formula, re_formula = NULL, ndraws = NULL,
                                     dpar = NULL) {
  fit <- open_coded_fit(model)
  type <- check_option(type %||% "response", "type", prediction_types)
  if (!is.null(dpar) && !type %in% c("response", "link")) {
    fail("With `dpar`, `type` must be \"response\" or \"link\".")
  }
  variables <- c(names(fit$coding$frame), setdiff(fit$coding$offsets, "(offset)"))
  refuse_unsettable(fit, variables, "marginaleffects")
  ids <- newdata[["rowid"]]
  if (!is.null(newdata)) newdata <- without_padding(as.data.frame(newdata))
  is_difference <- !identical(attr(mfx, "calling_function"), "predictions")
  # marginaleffects hides the warnings of this method.
  draws <- withCallingHandlers(
    if (is.null(dpar)) {
      stats::predict(fit, newdata, re.form, type, summary = FALSE, draws = ndraws)
    } else {
      posterior_linpred.gpubayes_glm(fit, type == "response", newdata, ndraws, re.form, dpar = dpar)
    },
    gpubayes_warning = function(condition) {
      if (!inherits(condition, "gpubayes_few_draws")) fail(conditionMessage(condition))
    },
    gpubayes_new_levels = function(condition) if (is_difference) refuse_new_differences()
  )
  rows <- ncol(draws)
  categories <- if (length(dim(draws)) == 3) dimnames(draws)[[3]]
  draws <- matrix(draws, nrow(draws))
  table <- plain_table(estimate = wide_draw_summary(draws, NULL)[, "median"])
  if (!is.null(categories)) table$group <- factor(rep(categories, each = rows), categories)
  table$rowid <- rep_len(ids %||% seq_len(rows), nrow(table))
  structure(table[rev(names(table))], posterior_draws = t(draws))
}

#' @exportS3Method marginaleffects::get_coef
get_coef.gpubayes_glm <- function(model, ...) {
  fixef(model)
}

# With no covariance matrix, marginaleffects takes its intervals from the draws.
#' @exportS3Method marginaleffects::get_vcov
get_vcov.gpubayes_glm <- function(model, vcov = NULL, ...) {
  if (!is.null(vcov) && !is.logical(vcov)) {
    fail("`vcov` does not apply to this fit, whose intervals come from its posterior draws.")
  }
  NULL
}
# nolint end

# marginaleffects adds rows with every level and a negative `rowid`, and discards their answers. One
# of them could be an empty cell, so a real row stands in for them.
without_padding <- function(newdata) {
  is_padding <- if (is.numeric(newdata[["rowid"]])) newdata[["rowid"]] < 0
  if (!any(is_padding)) {
    return(newdata)
  }
  newdata[replace(seq_along(is_padding), is_padding, which.min(is_padding)), , drop = FALSE]
}

refuse_new_differences <- function() {
  fail(
    "Comparisons and slopes cannot have new groups, whose effects would be drawn anew for each ",
    "side.\nUse fitted levels or `re.form = NA`, or predictions() with `hypothesis`."
  )
}

# marginaleffects refuses a class that is not its own or in this option.
register_with_marginaleffects <- function() {
  known <- getOption("marginaleffects_model_classes")
  options(marginaleffects_model_classes = union(known, "gpubayes_glm"))
}
