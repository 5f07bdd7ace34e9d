#' Estimated marginal means with emmeans
#'
#' `emmeans::emmeans()`, `emtrends()` and `ref_grid()` take fits of [gpu_glmer()] and [gpu_glm()],
#' and summarise all the posterior draws. The group effects are 0. To average over the fitted
#' groups, use [marginaleffects][get_predict.gpubayes_glm]. Cells that the data cannot determine are
#' not estimable.
#'
#' By default the means are of the linear predictor, and `type = "response"` inverts its link. That
#' leaves out any extra zeros or truncation, and gives a lognormal's median. An ordinal response has
#' its latent scale, on which the thresholds lie. A categorical one has the log odds of each
#' category against the first, as levels of a factor with the response's name.
#'
#' `epred = TRUE` gives the expected response with every part of the family, or the probability of
#' each category, and averages on that scale. Any offset is then already in it, so set that with
#' `at` and not with emmeans' `offset`. The variables of an `offset()` are covariates, by default at
#' their means, and a fit's `offset` argument is the covariate `offset.`.
#'
#' @param object The result of [gpu_glmer()] or [gpu_glm()].
#' @param dpar `NULL` or a string that names one part of the family, as in
#'   [posterior_epred()][posterior_predict.gpubayes_glm]. Give it to `emmeans()`.
#' @param epred `TRUE` for expected responses, or `FALSE` for linear predictors. Give it to
#'   `emmeans()`.
#' @param data,trms,xlev,grid,... These are emmeans' own.
#' @return What emmeans needs to build a reference grid.
#' @examplesIf requireNamespace("emmeans", quietly = TRUE)
#' fit <- gpu_glm(breaks ~ wool * tension, warpbreaks, family = poisson, seed = 1)
#' means <- emmeans::emmeans(fit, ~ tension | wool, type = "response")
#' means
#' pairs(means)
#' @exportS3Method emmeans::recover_data
# nolint start: object_name_linter, object_length_linter.
recover_data.gpubayes_glm <- function(object, data = NULL, ..., dpar = NULL, epred = FALSE) {
  fit <- open_coded_fit(object)
  # emmeans reports a string as an error, and would replace the message of a real one.
  tryCatch(gpubayes_error = conditionMessage, {
    refuse_grid_arguments(list(...))
    target <- grid_target(fit, dpar, epred)
    terms <- grid_terms(fit, target)
    own <- model_data(fit)
    if (target$has_offset) own$offset. <- fitted_variables(fit, "(offset)")[[1]]
    found <- emmeans::recover_data(
      call("gpu_glm", call("~", grid_response(fit, target), 1)), terms, NULL,
      data = data %||% own, params = setdiff(all.vars(terms), names(own))
    )
    if (is.null(data)) found[["(weights)"]] <- fit$weights
    found
  })
}

#' @rdname recover_data.gpubayes_glm
#' @exportS3Method emmeans::emm_basis
emm_basis.gpubayes_glm <- function(object, trms, xlev, grid, ..., dpar = NULL, epred = FALSE) {
  fit <- open_coded_fit(object)
  fit["kept"] <- list(NULL)
  target <- grid_target(fit, dpar, epred)
  # The variables that the target does not use may have any value.
  rows <- model_data(fit_rows(fit, rep(1, nrow(grid))))
  rows[intersect(names(grid), names(rows))] <- grid[intersect(names(grid), names(rows))]
  offset <- if ("(offset)" %in% fit$coding$offsets) grid[["offset."]] %||% 0
  design <- new_regression_design(fit$coding, rows, NULL, offset = offset, roles = target$roles)
  basis <- if (epred) {
    expected_basis(fit, target, design, rows, offset)
  } else {
    linear_basis(fit, target$roles, design)
  }
  misc <- grid_labels(fit, target)
  is_known <- basis$is_known
  list(
    X = basis$x, bhat = replace(rep(NA_real_, length(is_known)), is_known, colMeans(basis$draws)),
    nbasis = if (all(is_known)) matrix(NA) else basis$null, V = stats::cov(basis$draws),
    dffun = function(k, dfargs) Inf, dfargs = list(), misc = misc,
    post.beta = structure(basis$draws, n.chains = ncol(fit$draws))
  )
}
# nolint end

# emmeans passes on any argument, so one that is meant for another package's fits would be ignored.
refuse_grid_arguments <- function(arguments) {
  usual <- c(component = "cond", mode = "latent")
  for (name in intersect(names(usual), names(arguments))) {
    if (!identical(arguments[[name]], usual[[name]])) {
      fail(
        "This fit has no `", name, " = ", describe(arguments[[name]]), "`. Use `epred = TRUE` for ",
        "expected responses or probabilities, and `dpar` for the zeros or the dispersion."
      )
    }
  }
  for (form in arguments[names(arguments) %in% c("re.form", "re_formula")]) {
    if (is.null(form) || length(re_form_bars(form)) > 0) {
      fail("emmeans sets this fit's group effects to 0. To include them, use marginaleffects.")
    }
  }
}

# Returns regression_quantity() for what the means are of, with `epred`, its `type`, and whether it
# `has_offset` from the fit's argument.
grid_target <- function(fit, dpar, epred) {
  type <- dpar_type(fit, dpar, check_flag(epred, "epred"))
  target <- regression_quantity(fit, type)
  if (type == "dispersion" && !"dispersion" %in% parameter_table(fit)$role) {
    fail("The fit has no `dispersion` formula, so its dispersion has no marginal means.")
  }
  target$roles <- intersect(target$roles, fit_roles(fit))
  has_offset <- "mean" %in% target$roles && "(offset)" %in% fit$coding$offsets
  c(target, list(type = type, epred = epred, has_offset = has_offset))
}

# Returns the terms of the target's fixed effects. emmeans adds the offsets that it finds in them.
grid_terms <- function(fit, target) {
  sides <- lapply(target$roles, function(role) replace_bars(role_formula(fit, role))[[3]])
  fit$formula[[3]] <- Reduce(function(a, b) call("+", a, call("(", b)), sides)
  terms <- stats::delete.response(stats::terms(fit))
  variables <- lapply(as.list(attr(terms, "variables"))[-1], function(variable) {
    if (is_offset_call(variable)) variable[[2]] else variable
  })
  refuse_unsettable(fit, names(name_calls(variables)), "emmeans")
  if (target$has_offset) {
    frozen <- as.call(c(as.list(attr(terms, "predvars")), quote(offset(offset.))))
    formula <- stats::formula(terms)
    formula[[2]] <- call("+", formula[[2]], quote(offset(offset.)))
    terms <- structure(stats::terms(formula), predvars = frozen)
  }
  if (target$epred) attr(terms, "offset") <- NULL
  terms
}

# emmeans undoes a transformation that it finds in the response. Surv() and ordered() are not ones.
grid_response <- function(fit, target) {
  response <- fit$formula[[2]]
  if (!is.null(fit[["lower"]]) && is.call(response)) response <- response[[2]]
  if ("mean" %in% target$roles && !family_of(fit)$discrete) response else quote(response)
}

# Returns emmeans' `misc`.
grid_labels <- function(fit, target) {
  family <- family_of(fit)
  misc <- list()
  if (!is.null(target$categories)) {
    response <- fit$formula[[2]]
    name <- if (is.name(response)) as.character(response) else "category"
    misc$ylevs <- stats::setNames(list(target$categories), name)
  }
  if (target$epred) {
    note <- "Any offset is included at its reference value: set it with `at`, not with `offset`"
    return(c(misc, if (!is.null(fit$offset)) list(initMesg = note)))
  }
  link <- switch(target$type,
    zi = list(family = "binomial", link = "logit"),
    dispersion = list(family = "", link = "log"),
    if (is.null(family$categories)) {
      name <- if (is.null(family$has_trials)) sub("binomial", "", family$name) else "binomial"
      list(family = name, link = if (family$logged) "log" else family$link_name)
    }
  )
  emmeans::.std.link.labels(link, misc)
}
