#' The truncated normal distribution
#'
#' A normal variable given that it lies between `a` and `b`, accurate however far from the mean
#' those are. With `a == b` or `sd = 0`, all the mass is at the point nearest the mean. The
#' functions follow the conventions in [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param a,b Numeric vectors of lower and upper bounds, with `a <= b`.
#' @param mean,sd Numeric vectors of finite means and standard deviations, before truncation.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dtruncnorm(c(-1, 0, 1), a = 0)
#' gpu_ptruncnorm(9.1, a = 9, b = 10)
#' gpu_qtruncnorm(0.5, a = 0)
#' gpu_rtruncnorm(3, a = 40)
#' @export
gpu_dtruncnorm <- function(x, a = -Inf, b = Inf, mean = 0, sd = 1, log = FALSE) {
  density_at("truncnorm", list(x = x, a = a, b = b, mean = mean, sd = sd), log)
}

#' @rdname gpu_dtruncnorm
#' @export
gpu_ptruncnorm <- function(q, a = -Inf, b = Inf, mean = 0, sd = 1, lower.tail = TRUE,
                           log.p = FALSE) {
  probability_at("truncnorm", list(q = q, a = a, b = b, mean = mean, sd = sd), lower.tail, log.p)
}

#' @rdname gpu_dtruncnorm
#' @export
gpu_qtruncnorm <- function(p, a = -Inf, b = Inf, mean = 0, sd = 1, lower.tail = TRUE,
                           log.p = FALSE) {
  quantile_at("truncnorm", list(p = p, a = a, b = b, mean = mean, sd = sd), lower.tail, log.p)
}

#' @rdname gpu_dtruncnorm
#' @export
gpu_rtruncnorm <- function(n, a = -Inf, b = Inf, mean = 0, sd = 1, resident = FALSE) {
  draw_from("truncnorm", n, list(a = a, b = b, mean = mean, sd = sd), resident)
}
