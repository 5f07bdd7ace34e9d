# model.frame() and its relatives for the fits that are not regressions. R's default methods would
# look among the user's variables.

# `what` names the function that was called.
open_panel <- function(fit, what) {
  if (!inherits(fit, c("gpubayes_hmnl", "gpubayes_hlm"))) {
    fail(what, " needs a model with a formula, but this is a fit of gpu_sample().")
  }
  open_coded_fit(fit)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats model.frame
#' @export
model.frame.gpubayes_fit <- function(formula, ...) {
  check_dots_empty(...)
  fit <- open_panel(formula, "model.frame()")
  coding <- fit$coding
  terms <- coding$terms
  data <- fit$data
  keys <- list(table = "data")
  if (is.character(coding[["none"]])) keys$rows <- which(!none_rows(data, coding$none, keys))
  values <- suppressMessages(apply_coding(coding, data, keys, missing_regressor_advice))
  if (!is.null(keys$rows)) {
    values <- lapply(values, take_rows, match(seq_len(nrow(data)), keys$rows))
  }
  keys <- pick_columns(data, c(coding$id, coding[["task"]]))
  values <- c(list(fitted_response(fit)), values, keys)
  names(values)[1] <- deparse1(terms[[2]])
  structure(as_table(first_of_each(values), nrow(data)), terms = terms)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats model.matrix
#' @export
model.matrix.gpubayes_fit <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_panel(object, "model.matrix()")
  x <- suppressMessages(code_profiles(fit, fit$data, "data"))
  rownames(x) <- rownames(fit$data)
  structure(x, assign = fit$coding$assign, contrasts = fit$coding$contrasts)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats formula
#' @export
formula.gpubayes_fit <- function(x, ...) {
  stats::formula(open_panel(x, "formula()")$coding$terms)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats terms
#' @export
terms.gpubayes_fit <- function(x, ...) {
  check_dots_empty(...)
  open_panel(x, "terms()")$coding$terms
}

#' @rdname model.frame.gpubayes_glm
#' @export
family.gpubayes_fit <- function(object, ...) {
  check_dots_empty(...)
  if (inherits(open_panel(object, "family()"), "gpubayes_hmnl")) {
    fail("A fit of gpu_hmnl() is a multinomial logit, for which R has no family object.")
  }
  stats::gaussian()
}

#' @rdname model.frame.gpubayes_glm
#' @export
weights.gpubayes_fit <- function(object, ...) {
  check_dots_empty(...)
  open_panel(object, "weights()")
  NULL
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats update
#' @export
update.gpubayes_fit <- function(object, ...) {
  fail(
    "update() takes only a fit of gpu_glm() or gpu_glmer().\n",
    "Call the sampler again, or use gpu_extend() for more draws."
  )
}
