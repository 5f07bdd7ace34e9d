#' The Cauchy distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Cauchy]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param location,scale Numeric vectors of locations and scales.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dcauchy(0, scale = 1:2)
#' gpu_pcauchy(c(-1, 1e10))
#' gpu_qcauchy(c(0.25, 0.75))
#' gpu_rcauchy(3)
#' @export
gpu_dcauchy <- function(x, location = 0, scale = 1, log = FALSE) {
  density_at("cauchy", list(x = x, location = location, scale = scale), log)
}

#' @rdname gpu_dcauchy
#' @export
gpu_pcauchy <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("cauchy", list(q = q, location = location, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dcauchy
#' @export
gpu_qcauchy <- function(p, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("cauchy", list(p = p, location = location, scale = scale), lower.tail, log.p)
}

#' @rdname gpu_dcauchy
#' @export
gpu_rcauchy <- function(n, location = 0, scale = 1, resident = FALSE) {
  draw_from("cauchy", n, list(location = location, scale = scale), resident)
}
