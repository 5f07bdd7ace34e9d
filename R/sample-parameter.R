#' Declare a parameter
#'
#' Describes one entry of the `parameters` of [gpu_sample()]. The sampler moves on an unconstrained
#' scale and adds the Jacobian itself, so write the density of the parameter as it is declared. One
#' that the density gives no prior is uniform on that range.
#'
#' @param size A whole number of elements. For a matrix, declare them all and call `matrix()` on
#'   them in the density.
#' @param lower,upper Numeric vectors of bounds: one for all elements, or one for each. For no
#'   bound, use an infinite one: one such as `-1e20` would round the values away, and is an error.
#' @param type A string. The elements of an `"ordered"` parameter increase, between single bounds if
#'   it has any. Those of a `"simplex"` are positive and sum to 1.
#' @return An object of class `gpubayes_parameter`.
#' @examples
#' parameter(lower = 0)
#' parameter(3, type = "simplex")
#' @export
parameter <- function(size = 1, lower = -Inf, upper = Inf, type = "real") {
  types <- c("real", "ordered", "simplex")
  if (!is.character(type) || length(type) != 1 || !tolower(type) %in% types) {
    fail("`type` must be \"real\", \"ordered\" or \"simplex\", not ", describe(type), ".")
  }
  type <- tolower(type)
  size <- check_count(size, "size", least = if (type == "simplex") 2 else 1, most = max_parameters)
  lower <- check_bound(lower, "lower", if (type == "real") size else 1)
  upper <- check_bound(upper, "upper", if (type == "real") size else 1)
  if (any(lower >= upper)) {
    fail("`lower` must be less than `upper`.")
  }
  if (type == "simplex" && (lower > 0 || upper < 1)) {
    fail("A simplex lies between 0 and 1, and cannot have narrower bounds.")
  }
  structure(
    list(size = size, lower = lower, upper = upper, type = type),
    class = "gpubayes_parameter"
  )
}

# Beyond this, tracing and naming the parameters would take minutes and gigabytes.
max_parameters <- 1e7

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
  bound <- function(word, values) {
    if (any(is.finite(values))) paste(word, enumerate(signif(values, 6), most = 3))
  }
  range <- if (x$type != "simplex") c(bound("above", x$lower), bound("below", x$upper))
  paste(c(paste0(x$type, if (x$size > 1) paste0("[", x$size, "]")), range), collapse = ", ")
}

#' @export
print.gpubayes_parameter <- function(x, ...) {
  writeLines(paste0("<parameter: ", format(x), ">"))
  invisible(x)
}

parameter_variables <- function(parameters) {
  unlist(Map(element_names, names(parameters), lapply(parameters, `[[`, "size")), FALSE, FALSE)
}

free_size <- function(parameter) {
  parameter$size - (parameter$type == "simplex")
}

# Each of these takes traced unconstrained values. It gives the parameter's `value` and the log of
# its `jacobian`, up to a constant.

constrain <- function(parameter, free) {
  switch(parameter$type,
    real = constrain_range(free, parameter$lower, parameter$upper),
    ordered = constrain_order(free, parameter$lower, parameter$upper),
    simplex = constrain_simplex(free)
  )
}

constrain_range <- function(free, lower, upper) {
  kinds <- is.finite(lower) + 2 * is.finite(upper)
  if (any(kinds != kinds[1])) {
    indices <- unname(split(seq_along(kinds), kinds))
    own <- function(bound, at) rep_len(bound, length(kinds))[at]
    each <- lapply(indices, function(at) constrain_range(free[at], own(lower, at), own(upper, at)))
    return(list(
      value = rearrange(c, lapply(each, `[[`, "value"))[order(unlist(indices))],
      jacobian = Reduce(`+`, lapply(each, `[[`, "jacobian"))
    ))
  }
  # A value that is left as it is keeps its origin.
  rescale <- function(x, width) if (all(lower == 0 & width == 1)) x else lower + width * x
  switch(kinds[1] + 1,
    list(value = free, jacobian = 0),
    list(value = rescale(exp(free), 1), jacobian = sum(free)),
    list(value = upper - exp(free), jacobian = sum(free)),
    list(
      value = rescale(links$logistic$value(free), upper - lower),
      jacobian = sum(free - 2 * traced_softplus(free))
    )
  )
}

constrain_order <- function(free, lower, upper) {
  if (is.finite(lower) && is.finite(upper)) {
    gaps <- constrain_simplex(free)
    gaps$value <- lower + (upper - lower) * cumsum(gaps$value[seq_along(free)])
    return(gaps)
  }
  if (is.finite(lower) || is.finite(upper)) {
    distances <- cumsum(exp(free))
    value <- if (is.finite(lower)) lower + distances else upper - rev(distances)
    return(list(value = value, jacobian = sum(free)))
  }
  list(value = cumsum(traced_c(free[1], exp(free[-1]))), jacobian = sum(free[-1]))
}

# Each element takes a share of what those before it have left. At 0 they are all equal.
constrain_simplex <- function(free) {
  logits <- free - log(rev(seq_along(free)))
  logs <- traced_c(links$logistic$log(logits), 0) - traced_c(0, cumsum(traced_softplus(logits)))
  list(value = exp(logs), jacobian = sum(logs))
}

# Inverts constrain(), on plain values.
unconstrain <- function(parameter, x) {
  lower <- parameter$lower
  upper <- parameter$upper
  logs <- function(x) log(pmax(x, 0))
  if (parameter$type == "real") {
    bounded <- rep_len(is.finite(lower) | is.finite(upper), length(x))
    side <- function(gap) ifelse(gap == Inf, 0, logs(gap))
    sign <- ifelse(is.finite(lower), -1, 1)
    return(ifelse(bounded, side(x - lower) + sign * side(upper - x), x))
  }
  if (parameter$type == "simplex" || (is.finite(lower) && is.finite(upper))) {
    shares <- if (parameter$type == "simplex") x else diff(c(lower, x, upper))
    later <- rev(cumsum(rev(shares)))[-1]
    return(logs(shares[-length(shares)]) - logs(later) + log(rev(seq_along(later))))
  }
  if (is.finite(upper)) {
    return(logs(rev(diff(c(x, upper)))))
  }
  if (is.finite(lower)) logs(diff(c(lower, x))) else c(x[1], logs(diff(x)))
}
