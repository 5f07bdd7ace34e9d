#' The logistic distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Logistic]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param location,scale Numeric vectors of locations and scales.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dlogis(0)
#' gpu_plogis(-2:2)
#' gpu_qlogis(c(0.1, 0.5, 0.9))
#' gpu_rlogis(3, location = 10)
#' @export
gpu_dlogis <- function(x, location = 0, scale = 1, log = FALSE) {
  density_at("logis", list(x = x, location = location, scale = scale), log)
}

#' @rdname gpu_dlogis
#' @export
gpu_plogis <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("logis", list(q = q, location = location, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dlogis
#' @export
gpu_qlogis <- function(p, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("logis", list(p = p, location = location, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dlogis
#' @export
gpu_rlogis <- function(n, location = 0, scale = 1, resident = FALSE) {
  draw_from("logis", n, list(location = location, scale = scale), resident)
}
