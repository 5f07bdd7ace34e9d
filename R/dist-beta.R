#' The beta distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Beta]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param shape1,shape2 Numeric vectors of shapes.
#' @param ncp A numeric vector of non-centrality parameters. A call that gives it is passed to
#'   `stats`, so it runs at that speed and draws from R's generator.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dbeta(0.3, 31, 71)
#' gpu_pbeta(0.25, 31, 71)
#' gpu_qbeta(c(0.05, 0.95), 31, 71)
#' gpu_rbeta(3, 31, 71)
#' @export
gpu_dbeta <- function(x, shape1, shape2, ncp = 0, log = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::dbeta(x, shape1, shape2, ncp, log)))
  }
  density_at("beta", list(x = x, shape1 = shape1, shape2 = shape2), log)
}

#' @rdname gpu_dbeta
#' @export
gpu_pbeta <- function(q, shape1, shape2, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::pbeta(q, shape1, shape2, ncp, lower.tail, log.p)))
  }
  probability_at("beta", list(q = q, shape1 = shape1, shape2 = shape2), lower.tail, log.p)
}

#' @rdname gpu_dbeta
#' @export
gpu_qbeta <- function(p, shape1, shape2, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::qbeta(p, shape1, shape2, ncp, lower.tail, log.p)))
  }
  quantile_at("beta", list(p = p, shape1 = shape1, shape2 = shape2), lower.tail, log.p)
}

#' @rdname gpu_dbeta
#' @export
gpu_rbeta <- function(n, shape1, shape2, ncp = 0, resident = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::rbeta(n, shape1, shape2, ncp), resident))
  }
  draw_from("beta", n, list(shape1 = shape1, shape2 = shape2), resident)
}
