#' The chi-squared distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Chisquare]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param df A numeric vector of degrees of freedom.
#' @param ncp A numeric vector of non-centrality parameters. A call that gives it is passed to
#'   `stats`, so it runs at that speed and draws from R's generator.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dchisq(2, df = 1:3)
#' gpu_pchisq(3.84, df = 1, lower.tail = FALSE)
#' gpu_qchisq(0.95, df = 1:3)
#' gpu_rchisq(3, df = 10)
#' @export
gpu_dchisq <- function(x, df, ncp = 0, log = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::dchisq(x, df, ncp, log)))
  }
  density_at("chisq", list(x = x, df = df), log)
}

#' @rdname gpu_dchisq
#' @export
gpu_pchisq <- function(q, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::pchisq(q, df, ncp, lower.tail, log.p)))
  }
  probability_at("chisq", list(q = q, df = df), lower.tail, log.p)
}

#' @rdname gpu_dchisq
#' @export
gpu_qchisq <- function(p, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::qchisq(p, df, ncp, lower.tail, log.p)))
  }
  quantile_at("chisq", list(p = p, df = df), lower.tail, log.p)
}

#' @rdname gpu_dchisq
#' @export
gpu_rchisq <- function(n, df, ncp = 0, resident = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::rchisq(n, df, ncp), resident))
  }
  draw_from("chisq", n, list(df = df), resident)
}
