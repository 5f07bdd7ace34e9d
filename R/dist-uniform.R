#' The uniform distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Uniform]; see [gpu_distributions].
#'
#' Draws on (0, 1) have 52 random bits, and are never 0 or 1.
#'
#' @inheritParams gpu_dnorm
#' @param min,max Numeric vectors of lower and upper limits.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dunif(c(1, 3), 0, 2)
#' gpu_punif(0.25, 0, 2)
#' gpu_qunif(0.25, 0, 2)
#' gpu_runif(3)
#' @export
gpu_dunif <- function(x, min = 0, max = 1, log = FALSE) {
  density_at("unif", list(x = x, min = min, max = max), log)
}

#' @rdname gpu_dunif
#' @export
gpu_punif <- function(q, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("unif", list(q = q, min = min, max = max), lower.tail, log.p)
}

#' @rdname gpu_dunif
#' @export
gpu_qunif <- function(p, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("unif", list(p = p, min = min, max = max), lower.tail, log.p)
}

#' @rdname gpu_dunif
#' @export
gpu_runif <- function(n, min = 0, max = 1, resident = FALSE) {
  draw_from("unif", n, list(min = min, max = max), resident)
}
