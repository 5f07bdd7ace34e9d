# These are the methods of model.frame() and its relatives for gpu_hmnl() and gpu_hlm().

#' @export
model.frame.gpubayes_hmnl <- function(formula, ...) {
  check_dots_empty(...)
  fit <- open_coded_fit(formula)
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

#' @export
model.frame.gpubayes_hlm <- model.frame.gpubayes_hmnl

#' @export
model.matrix.gpubayes_hmnl <- function(object, ...) {
  check_dots_empty(...)
  fit <- open_coded_fit(object)
  x <- suppressMessages(code_profiles(fit, fit$data, "data"))
  rownames(x) <- rownames(fit$data)
  structure(x, assign = fit$coding$assign, contrasts = fit$coding$contrasts)
}

#' @export
model.matrix.gpubayes_hlm <- model.matrix.gpubayes_hmnl

#' @export
family.gpubayes_hmnl <- function(object, ...) {
  fail("A fit of gpu_hmnl() is a multinomial logit, for which R has no family object.")
}

#' @export
family.gpubayes_hlm <- function(object, ...) {
  check_dots_empty(...)
  stats::gaussian()
}
