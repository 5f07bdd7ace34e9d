#' The hypergeometric distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Hypergeometric];
#' see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param m,n,k Numeric vectors of the numbers of white balls, black balls, and balls drawn.
#' @param nn The number of draws, or a vector whose length is that number.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dhyper(0:3, m = 10, n = 30, k = 12)
#' gpu_phyper(3, m = 10, n = 30, k = 12)
#' gpu_qhyper(0.95, m = 10, n = 30, k = 12)
#' gpu_rhyper(5, m = 10, n = 30, k = 12)
#' @export
gpu_dhyper <- function(x, m, n, k, log = FALSE) {
  density_at("hyper", list(x = x, m = m, n = n, k = k), log)
}

#' @rdname gpu_dhyper
#' @export
gpu_phyper <- function(q, m, n, k, lower.tail = TRUE, log.p = FALSE) {
  probability_at("hyper", list(q = q, m = m, n = n, k = k), lower.tail, log.p)
}

#' @rdname gpu_dhyper
#' @export
gpu_qhyper <- function(p, m, n, k, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("hyper", list(p = p, m = m, n = n, k = k), lower.tail, log.p)
}

#' @rdname gpu_dhyper
#' @export
gpu_rhyper <- function(nn, m, n, k, resident = FALSE) {
  draw_from("hyper", nn, list(m = m, n = n, k = k), resident)
}
