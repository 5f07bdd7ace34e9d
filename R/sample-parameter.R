#' Declare a parameter
#'
#' Describes one entry of the `parameters` of [gpu_sample()]. The sampler moves on an unconstrained
#' scale and adds the Jacobian itself, so write the density of the parameter as it is declared. One
#' that the density gives no prior is uniform on its range.
#'
#' @section Types:
#' | Type | Constraint | The density is of |
#' |---|---|---|
#' | `"real"` | Each element is between its bounds | all elements |
#' | `"ordered"` | The elements increase, between single bounds | all elements |
#' | `"simplex"` | The elements are positive and sum to 1 | all but the last |
#' | `"sum_to_zero"` | The elements sum to 0 | all but the last |
#' | `"correlation"` | Positive definite, with 1 on the diagonal | those below the diagonal |
#' | `"covariance"` | Positive definite | the lower triangle |
#' | `"cholesky_correlation"` | `L %*% t(L)` is a correlation matrix | those below the diagonal |
#' | `"cholesky_covariance"` | `L %*% t(L)` is a covariance matrix | the lower triangle |
#'
#' In a matrix that is `"ordered"`, a `"simplex"` or `"sum_to_zero"`, each row has the constraint.
#' In an array it runs along the last dimension. Standard normal priors on the `K` elements of a
#' vector that sums to zero give each the variance `1 - 1 / K`.
#'
#' The last four types are `size` by `size` matrices. A Cholesky factor `L` has a positive diagonal
#' and is lower triangular, as in Stan, whereas [chol()] gives its transpose. Constant elements,
#' such as a factor's zeros, are in the draws, but have no R-hat or effective sample size.
#'
#' @section Bounds that depend on other values:
#' A bound may be a one-sided formula of the data and of other parameters, as in `upper = ~ min(y)`
#' or `upper = ~ 1 - alpha`. The parameters may be declared in any order, but no bound may lead back
#' to its own parameter. A bound that uses a parameter must be finite.
#'
#' With no prior, the parameters are jointly uniform on the region that the bounds enclose. So for
#' `beta` to be uniform given `alpha`, add `dunif(beta, 0, 1 - alpha, log = TRUE)` to the density.
#'
#' @param size A whole number of elements, or a vector with the dimensions of a matrix or an array.
#'   The draws of a matrix `B` have names such as `B[1,2]`.
#' @param lower,upper Numeric vectors of bounds, one for all elements or one for each, or one-sided
#'   formulas that give those. For no bound, use an infinite one: one such as `-1e20` would round
#'   the values away, and is an error.
#' @param type A string: one of the types below.
#' @return An object of class `gpubayes_parameter`.
#' @examples
#' parameter(lower = 0)
#' parameter(c(3, 2))
#' parameter(c(3, 3), type = "simplex")
#' parameter(4, type = "cholesky_correlation")
#' parameter(lower = 0, upper = ~ 1 - alpha)
#' @export
parameter <- function(size = 1, lower = -Inf, upper = Inf, type = "real") {
  types <- names(constraints())
  if (!is.character(type) || length(type) != 1 || !tolower(type) %in% types) {
    choices <- enumerate(types, "\"", most = Inf, last = "or")
    fail("`type` must be ", choices, ", not ", describe(type), ".")
  }
  type <- tolower(type)
  extents <- check_extents(size, type)
  bounds <- list(lower = lower, upper = upper)
  formulas <- Filter(function(x) inherits(x, "formula"), bounds)
  for (side in names(formulas)[lengths(formulas) != 2]) {
    fail("`", side, "` must be a one-sided formula, such as `~ 1 - alpha`.")
  }
  bounds[names(formulas)] <- list(lower = -Inf, upper = Inf)[names(formulas)]
  declared <- c(list(size = as.integer(prod(extents))), bounds, list(type = type))
  if (length(extents) > 1) declared$dim <- extents
  if (length(formulas) > 0) declared$formulas <- formulas
  structure(check_bounds(declared), class = "gpubayes_parameter")
}

# Beyond this, tracing and naming the parameters would take minutes and gigabytes.
max_parameters <- 1e7

# Returns the length of a vector, or the dimensions of an array.
check_extents <- function(size, type) {
  size <- plain_numbers(size, "size")
  constraint <- constraints()[[type]]
  each <- if (is.numeric(size) && length(size) > 1) as.list(unname(size)) else list(size)
  least <- c(rep(1, length(each) - 1), constraint$least)
  extents <- unlist(Map(check_count, each, "size", least, max_parameters))
  if (isTRUE(constraint$is_square)) {
    if (length(extents) > 2 || any(extents != extents[1])) {
      fail("A parameter of type \"", type, "\" is one square matrix, so `size` is its order.")
    }
    extents <- rep_len(extents, 2)
  }
  if (prod(extents) > max_parameters) {
    fail("A parameter may have at most ", big_number(max_parameters), " elements.")
  }
  extents
}

check_bounds <- function(declared) {
  type <- declared$type
  for (side in c("lower", "upper")) {
    declared[[side]] <- check_bound(declared[[side]], side, bound_size(declared))
  }
  if (any(declared$lower >= declared$upper)) {
    fail("`lower` must be less than `upper`.")
  }
  has_formula <- !is.null(declared$formulas)
  if (type == "simplex" && (has_formula || declared$lower > 0 || declared$upper < 1)) {
    fail("A simplex lies between 0 and 1, and cannot have narrower bounds.")
  }
  has_bound <- has_formula || any(is.finite(c(declared$lower, declared$upper)))
  if (has_bound && !type %in% c("real", "ordered", "simplex")) {
    fail("A parameter of type \"", type, "\" cannot have bounds.")
  }
  declared
}

bound_size <- function(parameter) {
  if (parameter$type == "real") parameter$size else 1
}

check_bound <- function(x, name, size) {
  x <- plain_numbers(x, name)
  if (!is.numeric(x) || anyNA(x) || !length(x) %in% c(1, size)) {
    wanted <- if (size == 1) "one number" else paste("1 or", size, "numbers")
    fail("`", name, "` must be ", wanted, ", not ", describe(x), ".")
  }
  as.double(x)
}

#' @export
format.gpubayes_parameter <- function(x, ...) {
  bound <- function(word, side) {
    if (!is.null(x$formulas[[side]])) {
      return(paste(word, deparse1(x$formulas[[side]][[2]])))
    }
    if (any(is.finite(x[[side]]))) paste(word, enumerate(signif(x[[side]], 6), most = 3))
  }
  range <- if (x$type != "simplex") c(bound("above", "lower"), bound("below", "upper"))
  extents <- x$dim %||% x$size
  shape <- if (length(extents) > 1 || x$size > 1) paste0("[", paste(extents, collapse = ","), "]")
  paste(c(paste0(x$type, shape), range), collapse = ", ")
}

#' @export
print.gpubayes_parameter <- function(x, ...) {
  writeLines(paste0("<parameter: ", format(x), ">"))
  invisible(x)
}

describe_parameters <- function(parameters) {
  enumerate(paste0(names(parameters), " (", vapply(parameters, format, ""), ")"))
}
