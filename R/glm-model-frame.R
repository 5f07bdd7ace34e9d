#' A model's formula, data and family
#'
#' These give a fit's formula, variables, design, family and weights, from the data that it holds.
#' For [gpu_glm()] they are those of [glm()], and for [gpu_glmer()] those of lme4.
#'
#' For [gpu_hlm()] and [gpu_hmnl()] they describe the main formula, without `covariates`. A none
#' option's row is `NA` in the attributes of the model frame. A model of [gpu_sample()] has none of
#' these.
#'
#' @param formula,object,x A [gpubayes_fit].
#' @param fixed.only `TRUE` to leave out the group terms, or `FALSE`.
#' @param type A string: `"prior"`.
#' @param ... For `update()`, arguments of the sampler to replace. `formula()` ignores it. Otherwise
#'   empty.
#' @return
#' \describe{
#'   \item{`model.frame()`}{A data frame of the model's variables in the fitted rows, with any
#'     `(weights)`, `(offset)` and `(se)`, or with the columns `id` and `task`. It includes the
#'     variables of smooths, `zi` and `dispersion`.}
#'   \item{`model.matrix()`}{The design, with a row for each fitted row and a column for each fixed
#'     effect, or for each coefficient of a respondent or unit. It is that of `formula` alone, and
#'     has only the fixed columns of a smooth. An ordinal model's has an intercept in place of the
#'     thresholds, and a categorical model's has each column once.}
#'   \item{`formula()`, `terms()`}{The formula and its [terms][terms.object].}
#'   \item{`family()`}{A [family] object. [gpu_hmnl()] has none. A negative binomial's variance is
#'     that of the posterior mean of `reciprocal_dispersion`, if that is the same in every row. The
#'     other families that stats lacks have only their name and link.}
#'   \item{`weights()`}{Each row's weight, times its trials for a binomial. `NULL` for [gpu_hlm()]
#'     and [gpu_hmnl()].}
#'   \item{`update()`}{A new fit of [gpu_glm()] or [gpu_glmer()]. Of data that [do.call()] passed, a
#'     saved fit has only the columns that it used, so give `data` to add another.}
#' }
#' @examples
#' fit <- gpu_glm(cbind(ncases, ncontrols) ~ alcgp, esoph, family = binomial, seed = 1)
#' head(model.frame(fit))
#' head(model.matrix(fit))
#' head(weights(fit))
#' family(fit)
#' formula(update(fit, . ~ . + tobgp))
#' @export
model.frame.gpubayes_glm <- function(formula, fixed.only = FALSE, ...) {
  check_dots_empty(..., .known = "fixed.only")
  regression_frame(open_coded_fit(formula), check_flag(fixed.only, "fixed.only"))
}

regression_frame <- function(fit, fixed_only) {
  coding <- fit$coding
  terms <- frame_terms(fit, fixed_only)
  variables <- as.list(attr(terms, "variables"))[-1]
  is_offset <- vapply(variables, is_offset_call, logical(1))
  wanted <- names(name_calls(replace(variables, is_offset, lapply(variables[is_offset], `[[`, 2))))
  wanted <- c(wanted, intersect(c("(weights)", "(offset)", "(se)"), names(coding$variables$calls)))
  grouping <- setdiff(wanted, names(coding$variables$calls))
  values <- c(
    fitted_variables(fit, setdiff(wanted, grouping)), fitted_variables(fit, grouping, "grouping")
  )[wanted]
  labelled <- intersect(names(Filter(is_labelled, values)), names(coding$frame))
  values[labelled] <- new_frame(coding, labelled, fit$data, list(table = "data"))
  names(values)[seq_along(variables)] <- names(name_calls(variables))
  values <- lapply(values, function(x) {
    # lme4 makes text into factors, and glm() does not.
    if (is.character(x) && length(fit$groups) > 0) x <- label_factor(x)
    if (is.factor(x)) drop_unused(x) else x
  })
  frozen <- Map(function(variable, name, is_offset) {
    learnt <- coding[[if (name %in% grouping) "grouping" else "variables"]]
    if (learnt$kinds[[name]] == "outside") {
      return(variable)
    }
    if (is_offset) `[[<-`(variable, 2, learnt$calls[[name]]) else learnt$calls[[name]]
  }, variables, wanted[seq_along(variables)], is_offset)
  attr(terms, "predvars") <- as.call(c(quote(list), frozen))
  terms <- structure(terms, dataClasses = vapply(values, stats::.MFclass, character(1)))
  structure(
    values,
    terms = terms, class = "data.frame", row.names = .row_names_info(fit$data, 0L),
    na.action = coding$na_action
  )
}

# As in lme4, a model frame's formula has a plus for each bar.
frame_terms <- function(fit, fixed_only) {
  coding <- fit$coding
  unbarred <- function(bar) call("(", call("+", bar[[2]], bar[[3]]))
  formula <- replace_bars(fit$formula, if (!fixed_only) unbarred)
  for (other in if (!fixed_only) fit[["others"]]) {
    side <- replace_bars(call("~", 1, other$formula[[2]]), unbarred)[[3]]
    variables <- attr(
      stats::terms(stats::as.formula(call("~", side)), allowDotAsName = TRUE), "variables"
    )
    for (variable in as.list(variables)[-1]) {
      if (is_offset_call(variable)) variable <- variable[[2]]
      formula[[3]] <- call("+", formula[[3]], variable)
    }
  }
  if (length(fit$places[["basis"]]) > 0 || !is.null(coding$fixed[["smooths"]])) {
    formula[[3]] <- without_smooths(formula[[3]])
  }
  environment(formula) <- coding$scope
  formula <- expand_dot(formula, plain_predictors(coding), "formula")
  if (identical(fit$formula[[3]], quote(.)) && is.call(formula[[3]])) {
    formula[[3]] <- formula[[3]][[2]]
  }
  terms <- stats::terms(formula)
  known <- c(names(coding$variables$calls), names(coding$grouping$calls))
  variables <- Filter(Negate(is_offset_call), as.list(attr(terms, "variables"))[-1])
  if (all(names(name_calls(variables)) %in% known)) {
    return(terms)
  }
  # The fit does not hold a column that was taken away, as in `. - id`.
  stats::terms(stats::formula(stats::terms(formula, simplify = TRUE)))
}

# Puts the sum of each smooth's variables in its place.
without_smooths <- function(side) {
  if (is_call_to(side, c("s", "t2", "mgcv::s", "mgcv::t2"))) {
    arguments <- as.list(side)[-1]
    is_variable <- (names(arguments) %||% character(length(arguments))) %in% c("", "by")
    return(Reduce(function(a, b) call("+", a, b), arguments[is_variable]))
  }
  if (is_call_to(side, c("+", "-", "("))) side[-1] <- lapply(as.list(side)[-1], without_smooths)
  side
}

# Returns the formula with change(bar) in the place of each group term, or without them.
replace_bars <- function(formula, change = NULL) {
  addends <- summands(formula[[3]])
  is_group <- addends$added & vapply(addends$calls, is_bar, logical(1))
  if (!any(is_group)) {
    return(formula)
  }
  if (is.null(change)) {
    addends <- lapply(addends, `[`, !is_group)
  } else {
    addends$calls[is_group] <- lapply(addends$calls[is_group], change)
  }
  formula[[3]] <- sum_of(addends)
  formula
}

# Returns the columns that a `.` stood for, in the order of their coefficients.
plain_predictors <- function(coding) {
  layouts <- c(list(coding$fixed), group_layouts(coding$groups))
  names <- unique(unlist(lapply(layouts, function(layout) {
    c(column_terms(layout, coding$frame), layout$variables)
  })))
  calls <- Filter(is.name, coding$variables$calls[coding$variables$kinds == "plain"])
  intersect(names, names(calls))
}

# For each column of a layout's matrix, this returns the variable or the term that it codes.
column_terms <- function(layout, frame) {
  terms <- layout$terms
  own <- terms_frame(terms, layout$runs, frame, 0)
  assign <- attr(model_rows(terms, own, integer(), layout$contrasts), "assign")
  labels <- names(name_calls(lapply(attr(terms, "term.labels"), str2lang)))
  found <- rep("(Intercept)", length(layout$names))
  found[layout$to] <- labels[assign[layout$from]]
  found[unlist(layout$copied)] <- rep(names(layout$copied), lengths(layout$copied))
  coded <- layout$coded
  smooth <- lapply(layout[["smooths"]], function(own) rep(own$basis$label, length(own$fixed)))
  c(append(found, rep(coded$variable, length(coded$names)), coded$before %||% 0), unlist(smooth))
}

#' @rdname model.frame.gpubayes_glm
#' @export
model.matrix.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_coded_fit(object)
  layout <- fit$coding$fixed
  check_size(length(fit$y), length(fit$columns), "For the variables, use model.frame().")
  design <- code_block(fit, fit$data, seq_along(fit$y), character(), NULL, TRUE)
  x <- expand_columns(design, fit$columns)
  terms <- column_terms(layout, fit$coding$frame)
  rownames(x) <- rownames(fit$data)
  attr(x, "assign") <- (match(terms, unique(terms)) - layout$intercept)[fit$columns]
  contrasts <- c(layout$contrasts, layout$lookups)
  contrasts[layout$coded$variable] <- list("contr.treatment")
  attr(x, "contrasts") <- if (length(contrasts) > 0) {
    contrasts[intersect(layout$variables, names(contrasts))]
  }
  x
}

#' @rdname model.frame.gpubayes_glm
#' @export
formula.gpubayes_glm <- function(x, fixed.only = FALSE, ...) {
  formula <- open_fit(x)$formula
  if (check_flag(fixed.only, "fixed.only")) replace_bars(formula) else formula
}

#' @rdname model.frame.gpubayes_glm
#' @export
terms.gpubayes_glm <- function(x, fixed.only = TRUE, ...) {
  check_dots_empty(..., .known = "fixed.only")
  first <- fit_rows(open_coded_fit(x), 1)
  attr(regression_frame(first, check_flag(fixed.only, "fixed.only")), "terms")
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats family
#' @export
family.gpubayes_glm <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_fit(object)
  entry <- family_of(fit)
  if (entry$name %in% c("gaussian", "binomial", "poisson", "Gamma")) {
    return(do.call(getExportedValue("stats", entry$name), list(link = entry$link_name)))
  }
  # stats has no such family.
  link <- stats::make.link(entry$link_name)[c("linkfun", "linkinv", "mu.eta", "valideta")]
  fields <- c(list(family = entry$name, link = entry$link_name), link)
  if (entry$name == "negative binomial" && !is.null(aux_index(fit))) {
    fields$variance <- negative_binomial_variance(posterior_means(fit, aux_index(fit)))
  }
  structure(fields, class = "family")
}

negative_binomial_variance <- function(size) {
  self_contained(function(mu) mu + mu^2 / size)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats weights
#' @export
weights.gpubayes_glm <- function(object, type = "prior", ...) {
  check_dots_empty(..., .known = "type")
  check_option(type, "type", "prior")
  fit <- open_fit(object)
  weights <- (fit$weights %||% rep(1, length(fit$y))) * (fit$trials %||% 1)
  if (length(fit$groups) == 0) names(weights) <- rownames(fit$data)
  with_excluded(fit, weights)
}
