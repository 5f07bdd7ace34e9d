#' The geometric distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Geometric]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param prob A numeric vector of probabilities of success.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dgeom(0:3, 0.1)
#' gpu_pgeom(9, 0.1)
#' gpu_qgeom(0.99, 0.1)
#' gpu_rgeom(3, 0.1)
#' @export
gpu_dgeom <- function(x, prob, log = FALSE) {
  density_at("geom", list(x = x, prob = prob), log)
}

#' @rdname gpu_dgeom
#' @export
gpu_pgeom <- function(q, prob, lower.tail = TRUE, log.p = FALSE) {
  probability_at("geom", list(q = q, prob = prob), lower.tail, log.p)
}

#' @rdname gpu_dgeom
#' @export
gpu_qgeom <- function(p, prob, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("geom", list(p = p, prob = prob), lower.tail, log.p)
}

#' @rdname gpu_dgeom
#' @export
gpu_rgeom <- function(n, prob, resident = FALSE) {
  draw_from("geom", n, list(prob = prob), resident)
}
