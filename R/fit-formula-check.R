# Checks that a fit's formula still gives the values that were fitted.
#
# A fit has copies of what its formula names, but a formula can also read an option, the clock or a
# name that it computes. And a fit from version 0.5.0 has no copies of global functions.
#
# A fit stores two fingerprints, and only this file knows their stored names. `fit$probe` is that of
# each call in the formula, and `fit$sampler$sketch` that of the design matrices.

# Returns the named `calls` that are evaluated when a fit's rows are coded, their `scope`, and the
# `contrasts` of its factors. It is NULL for a model with no formula.
formula_code <- function(fit) {
  UseMethod("formula_code")
}

#' @export
formula_code.default <- function(fit) {
  NULL
}

# Codes all the fitted rows again, and fails if they have changed.
check_fitted_rows <- function(fit) {
  UseMethod("check_fitted_rows")
}

# Every method that codes rows reads a fit through this.
open_coded_fit <- function(fit) {
  fit <- open_fit(fit)
  if (has_call_fingerprints(fit)) {
    now <- fingerprint_calls(formula_code(fit), fit$data, names(fit$probe))
    for (name in names(fit$probe)) {
      if (differs(fit$probe[[name]], now[[name]])) refuse_changed(name)
    }
  } else if (!is.null(fit$sampler[["sketch"]]) && uses_live_functions(formula_code(fit))) {
    suppressMessages(check_fitted_rows(fit))
  }
  fit
}

refuse_changed <- function(name) {
  fail(
    "`", name, "` no longer gives the values that were fitted.\n",
    "Something that it uses from outside `data` has changed. Restore that, or fit again."
  )
}

# A fit from version 0.5.0 has none.
has_call_fingerprints <- function(fit) {
  !is.null(fit[["probe"]])
}

# `code` is as from formula_code().
with_call_fingerprints <- function(record, code) {
  record$probe <- fingerprint_calls(code, record$data)
  record
}

# gpu_extend() codes the data again with the user's functions, and must get the same design.
with_design_fingerprint <- function(record, fingerprint) {
  if (differs(record$sampler[["sketch"]] %||% fingerprint, fingerprint)) {
    fail(
      "The formula no longer gives the values that were fitted.\n",
      "A function or a variable that it uses from outside `data` has changed."
    )
  }
  record$sampler$sketch <- fingerprint
  record
}

# The check runs before every prediction, so it reads only this many rows. Stored fingerprints
# depend on the number.
call_fingerprint_rows <- 1000

# Returns a fingerprint of the values of each call in some of the fitted rows. A call that cannot be
# evaluated in those rows alone has none.
fingerprint_calls <- function(code, data, wanted = TRUE) {
  calls <- code$calls[wanted]
  if (length(calls) == 0) {
    return(list())
  }
  rows <- thin_rows(nrow(data), call_fingerprint_rows)
  columns <- lapply(columns_of(formula_of(calls), as.list(data)), take_rows, rows)
  evaluate <- function(call) {
    own <- columns_of(call, columns)
    own <- Map(read_class, own, names(own))
    # A none option's row may be blank, and poly() stops at a missing value.
    own <- lapply(own, take_rows, complete_rows(own))
    fingerprint_values(eval_formula(call, own, code$scope))
  }
  found <- keeping_seed(silently(lapply(calls, function(call) {
    tryCatch(evaluate(call), error = function(error) NULL)
  })))
  Filter(Negate(is.null), found)
}

fingerprint_values <- function(x) {
  if (!is.factor(x) && !is.character(x)) {
    return(fingerprint_numbers(as.double(unclass(x))))
  }
  labels <- as.character(x)
  distinct <- unique(labels)
  # Other characters depend on the locale and the decimal mark.
  plain <- gsub("[^A-Za-z0-9]", "", distinct, useBytes = TRUE, perl = TRUE)
  list(fingerprint_numbers(match(labels, distinct)), cli::hash_obj_md5(plain))
}

uses_live_functions <- function(code) {
  any(vapply(code$contrasts, is_users_contrast, TRUE)) ||
    calls_users_function(code$calls, code$scope)
}

calls_users_function <- function(calls, scope) {
  names <- free_names(formula_of(calls))
  any(vapply(c(names$functions, names$variables), function(name) {
    fun <- get0(name, scope, mode = "function")
    typeof(fun) == "closure" && !is_package_environment(environment(fun))
  }, logical(1)))
}
