#' The exponential distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Exponential]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param rate A numeric vector of rates.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dexp(0:2, rate = 2)
#' gpu_pexp(1:3, rate = 2)
#' gpu_qexp(0.5, rate = 2)
#' gpu_rexp(3, rate = 2)
#' @export
gpu_dexp <- function(x, rate = 1, log = FALSE) {
  density_at("exp", list(x = x, rate = rate), log)
}

#' @rdname gpu_dexp
#' @export
gpu_pexp <- function(q, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("exp", list(q = q, rate = rate), lower.tail, log.p)
}

#' @rdname gpu_dexp
#' @export
gpu_qexp <- function(p, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("exp", list(p = p, rate = rate), lower.tail, log.p)
}

#' @rdname gpu_dexp
#' @export
gpu_rexp <- function(n, rate = 1, resident = FALSE) {
  draw_from("exp", n, list(rate = rate), resident)
}
