# Checks that a fit's formula still gives the values that were fitted.
#
# A fit has copies of what its formula names, but a formula can also read an option, the clock or a
# name that it computes. And a fit from version 0.5.0 has no copies of global functions.

# Every answer that codes rows reads a fit through this.
open_coded_fit <- function(fit) {
  fit <- open_fit(fit)
  if (!is.null(fit[["probe"]])) {
    now <- probe_formula(fit, names(fit$probe))
    for (name in names(fit$probe)) {
      if (differs(fit$probe[[name]], now[[name]])) refuse_changed(name)
    }
  } else if (!is.null(fit$sampler[["sketch"]]) && uses_live_functions(fit)) {
    check_fitted_rows(fit)
  }
  fit
}

refuse_changed <- function(name) {
  fail(
    "`", name, "` no longer gives the values that were fitted.\n",
    "Something that it uses from outside `data` has changed. Restore that, or fit again."
  )
}

# The named `calls` that are evaluated when rows are coded, and their `scope`.
formula_calls <- function(fit) {
  coding <- fit[["coding"]]
  if (is.null(coding[["terms"]])) {
    learnt <- coding[c("variables", "grouping")]
    calls <- do.call(c, lapply(unname(learnt), function(part) part$calls[part$kinds == "plain"]))
    return(list(calls = Filter(is.call, calls), scope = coding[["scope"]]))
  }
  terms <- coding$terms
  response <- stats::setNames(list(attr(terms, "predvars")[[2]]), deparse1(terms[[2]]))
  calls <- c(response, predictors(terms, "predvars"))
  list(calls = Filter(is.call, calls), scope = environment(terms))
}

probe_rows <- 1000

# A fingerprint of the values of each call in some of the fitted rows. A call that cannot be
# evaluated in those rows alone has none.
probe_formula <- function(fit, wanted = TRUE) {
  found <- formula_calls(fit)
  calls <- found$calls[wanted]
  if (length(calls) == 0) {
    return(list())
  }
  rows <- thin_rows(nrow(fit$data), probe_rows)
  columns <- lapply(columns_of(formula_of(calls), as.list(fit$data)), take_rows, rows)
  evaluate <- function(call) {
    own <- columns_of(call, columns)
    own <- Map(read_class, own, names(own))
    # A none option's row may be blank, and poly() stops at a missing value.
    own <- lapply(own, take_rows, complete_rows(own))
    fingerprint_values(eval_formula(call, own, found$scope))
  }
  prints <- keeping_seed(suppressMessages(suppressWarnings(lapply(calls, function(call) {
    tryCatch(evaluate(call), error = function(error) NULL)
  }))))
  Filter(Negate(is.null), prints)
}

fingerprint_values <- function(x) {
  if (!is.factor(x) && !is.character(x)) {
    return(sketch_values(as.double(unclass(x))))
  }
  labels <- as.character(x)
  distinct <- unique(labels)
  # Other characters depend on the locale and the decimal mark.
  plain <- gsub("[^A-Za-z0-9]", "", distinct, useBytes = TRUE, perl = TRUE)
  list(sketch_values(match(labels, distinct)), cli::hash_obj_md5(plain))
}

uses_live_functions <- function(fit) {
  coding <- fit[["coding"]]
  found <- formula_calls(fit)
  contrasts <- c(coding[["contrasts"]], coding$fixed$contrasts, group_contrasts(coding[["groups"]]))
  any(vapply(contrasts, is_users_contrast, TRUE)) || calls_users_function(found$calls, found$scope)
}

calls_users_function <- function(calls, scope) {
  names <- free_names(formula_of(calls))
  any(vapply(c(names$functions, names$variables), function(name) {
    fun <- get0(name, scope, mode = "function")
    typeof(fun) == "closure" && !is_package_environment(environment(fun))
  }, logical(1)))
}

# Making a job codes all the rows, and compares them with the sampler's sketch.
check_fitted_rows <- function(fit) {
  suppressMessages(if (inherits(fit, "gpubayes_glm")) {
    check_regression_rows(fit)
    fit$coding$offsets <- character()
    regression_job(fit, fitted_regression_model(fit))
  } else if (length(fit$coding$response_columns) == 0) {
    NULL
  } else if (inherits(fit, "gpubayes_hmnl")) {
    hmnl_job(fit, new_choices(fit$coding, fit$data, "data"))
  } else {
    hlm_job(fit, fitted_units(fit))
  })
}

# That sketch leaves out a regression's response, offset and grouping. The fit holds the first two,
# so most answers can do without a function that only they used.
check_regression_rows <- function(fit) {
  coding <- fit$coding
  keys <- list(table = "data", noun = "observation")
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
}

# Such a fit does not hold the covariates that were fitted, so there is nothing to compare with.
warn_of_live_covariates <- function(fit) {
  terms <- fit$covariates$terms
  if (is.null(fit[["probe"]]) && !is.null(terms) &&
        calls_users_function(predictors(terms), environment(terms))) {
    warn(
      "This fit is from version 0.5.0, and has no copy of your function in `covariates`.\n",
      "New ids are predicted rightly only if that has not changed. Fit again to be sure."
    )
  }
}
