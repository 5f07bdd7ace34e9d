#' The Poisson distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Poisson]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param lambda A numeric vector of means.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dpois(0:3, 2)
#' gpu_ppois(10, 2, lower.tail = FALSE)
#' gpu_qpois(c(0.05, 0.95), 100)
#' gpu_rpois(3, c(1, 100, 1e4))
#' @export
gpu_dpois <- function(x, lambda, log = FALSE) {
  density_at("pois", list(x = x, lambda = lambda), log)
}

#' @rdname gpu_dpois
#' @export
gpu_ppois <- function(q, lambda, lower.tail = TRUE, log.p = FALSE) {
  probability_at("pois", list(q = q, lambda = lambda), lower.tail, log.p)
}

#' @rdname gpu_dpois
#' @export
gpu_qpois <- function(p, lambda, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("pois", list(p = p, lambda = lambda), lower.tail, log.p)
}

#' @rdname gpu_dpois
#' @export
gpu_rpois <- function(n, lambda, resident = FALSE) {
  draw_from("pois", n, list(lambda = lambda), resident)
}
