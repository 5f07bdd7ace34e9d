# These are the methods of model.frame() and its relatives for a model that has none of its own. R's
# default methods would look among the user's variables.

# `what` names the function that was called.
refuse_without_formula <- function(what) {
  fail(what, " needs a model with a formula, but this fit has none.")
}

fitted_terms <- function(fit, what) {
  open_coded_fit(fit)$coding[["terms"]] %||% refuse_without_formula(what)
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats model.frame
#' @export
model.frame.gpubayes_fit <- function(formula, ...) {
  refuse_without_formula("model.frame()")
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats model.matrix
#' @export
model.matrix.gpubayes_fit <- function(object, ...) {
  refuse_without_formula("model.matrix()")
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats formula
#' @export
formula.gpubayes_fit <- function(x, ...) {
  stats::formula(fitted_terms(x, "formula()"))
}

#' @rdname model.frame.gpubayes_glm
#' @importFrom stats terms
#' @export
terms.gpubayes_fit <- function(x, ...) {
  check_dots_empty(...)
  fitted_terms(x, "terms()")
}

#' @rdname model.frame.gpubayes_glm
#' @export
family.gpubayes_fit <- function(object, ...) {
  refuse_without_formula("family()")
}

#' @rdname model.frame.gpubayes_glm
#' @export
weights.gpubayes_fit <- function(object, ...) {
  check_dots_empty(...)
  fitted_terms(object, "weights()")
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
