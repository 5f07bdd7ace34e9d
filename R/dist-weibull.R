#' The Weibull distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Weibull]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param shape,scale Numeric vectors of shapes and scales.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dweibull(c(5, 10), shape = 1.5, scale = 10)
#' gpu_pweibull(10, shape = 1.5, scale = 10)
#' gpu_qweibull(0.5, shape = 1.5, scale = 10)
#' gpu_rweibull(3, shape = 1.5, scale = 10)
#' @export
gpu_dweibull <- function(x, shape, scale = 1, log = FALSE) {
  density_at("weibull", list(x = x, shape = shape, scale = scale), log)
}

#' @rdname gpu_dweibull
#' @export
gpu_pweibull <- function(q, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("weibull", list(q = q, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dweibull
#' @export
gpu_qweibull <- function(p, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("weibull", list(p = p, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dweibull
#' @export
gpu_rweibull <- function(n, shape, scale = 1, resident = FALSE) {
  draw_from("weibull", n, list(shape = shape, scale = scale), resident)
}
