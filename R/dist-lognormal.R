#' The log-normal distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Lognormal]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param meanlog,sdlog Numeric vectors of the means and standard deviations of the logarithm.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dlnorm(1:3, 1, 0.5)
#' gpu_plnorm(exp(1), 1, 0.5)
#' gpu_qlnorm(c(0.05, 0.95), 1, 0.5)
#' gpu_rlnorm(3, 1, 0.5)
#' @export
gpu_dlnorm <- function(x, meanlog = 0, sdlog = 1, log = FALSE) {
  density_at("lnorm", list(x = x, meanlog = meanlog, sdlog = sdlog), log)
}

#' @rdname gpu_dlnorm
#' @export
gpu_plnorm <- function(q, meanlog = 0, sdlog = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("lnorm", list(q = q, meanlog = meanlog, sdlog = sdlog), lower.tail, log.p)
}

#' @rdname gpu_dlnorm
#' @export
gpu_qlnorm <- function(p, meanlog = 0, sdlog = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("lnorm", list(p = p, meanlog = meanlog, sdlog = sdlog), lower.tail, log.p)
}

#' @rdname gpu_dlnorm
#' @export
gpu_rlnorm <- function(n, meanlog = 0, sdlog = 1, resident = FALSE) {
  draw_from("lnorm", n, list(meanlog = meanlog, sdlog = sdlog), resident)
}
