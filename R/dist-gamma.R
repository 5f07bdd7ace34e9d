#' The gamma distribution
#'
#' Drop-in replacements for the functions in [stats][stats::GammaDist]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param shape A numeric vector of shapes.
#' @param rate,scale Numeric vectors. Give one or the other.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dgamma(1:3, shape = 2.5, scale = 0.5)
#' gpu_pgamma(1e-200, 3, log.p = TRUE)
#' gpu_qgamma(c(0.05, 0.95), shape = 2.5, rate = 2)
#' gpu_rgamma(3, shape = 2.5, rate = 2)
#' @export
gpu_dgamma <- function(x, shape, rate = 1, scale = 1 / rate, log = FALSE) {
  if (!missing(rate)) rate <- check_rate(rate, if (!missing(scale)) scale)
  density_at("gamma", list(x = x, shape = shape, scale = scale), log)
}

#' @rdname gpu_dgamma
#' @export
gpu_pgamma <- function(q, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(rate)) rate <- check_rate(rate, if (!missing(scale)) scale)
  probability_at("gamma", list(q = q, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dgamma
#' @export
gpu_qgamma <- function(p, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(rate)) rate <- check_rate(rate, if (!missing(scale)) scale)
  quantile_at("gamma", list(p = p, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dgamma
#' @export
gpu_rgamma <- function(n, shape, rate = 1, scale = 1 / rate, resident = FALSE) {
  if (!missing(rate)) rate <- check_rate(rate, if (!missing(scale)) scale)
  draw_from("gamma", n, list(shape = shape, scale = scale), resident)
}

# As in stats, both may be given only if they agree to rounding.
check_rate <- function(rate, scale) {
  rate <- plain_numbers(rate, "rate")
  scale <- plain_numbers(scale, "scale")
  if (!is.numeric(rate) && !is.logical(rate)) {
    fail("Non-numeric argument: `rate` is ", describe(rate), ".")
  }
  if (!is.null(scale)) {
    report <- if (isTRUE(all(abs(rate * scale - 1) < 1e-15))) warn else fail
    report("specify 'rate' or 'scale' but not both")
  }
  rate
}
