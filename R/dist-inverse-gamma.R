#' The inverse gamma distribution
#'
#' The distribution of `1 / rgamma(n, shape, rate = scale)`. Its density is proportional to
#' `x^(-shape - 1) * exp(-scale / x)`, and its mean is `scale / (shape - 1)`. The functions follow
#' the conventions in [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param shape,scale Numeric vectors of positive, finite shapes and scales.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dinvgamma(1:3, shape = 3, scale = 2)
#' gpu_pinvgamma(1, shape = 3, scale = 2)
#' gpu_qinvgamma(c(0.05, 0.95), shape = 3, scale = 2)
#' gpu_rinvgamma(3, shape = 3, scale = 2)
#' @export
gpu_dinvgamma <- function(x, shape, scale = 1, log = FALSE) {
  density_at("invgamma", list(x = x, shape = shape, scale = scale), log)
}

#' @rdname gpu_dinvgamma
#' @export
gpu_pinvgamma <- function(q, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("invgamma", list(q = q, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dinvgamma
#' @export
gpu_qinvgamma <- function(p, shape, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("invgamma", list(p = p, shape = shape, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dinvgamma
#' @export
gpu_rinvgamma <- function(n, shape, scale = 1, resident = FALSE) {
  draw_from("invgamma", n, list(shape = shape, scale = scale), resident)
}
