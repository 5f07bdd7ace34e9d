#' Student's t distribution
#'
#' Drop-in replacements for the functions in [stats][stats::TDist]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param df A numeric vector of degrees of freedom, which may be infinite.
#' @param ncp A numeric vector of non-centrality parameters. A call that gives it is passed to
#'   `stats`, so it runs at that speed and draws from R's generator.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dt(0, df = c(1, Inf))
#' 2 * gpu_pt(-2.5, df = 10)
#' gpu_qt(0.975, df = c(5, 30, Inf))
#' gpu_rt(3, df = 5)
#' @export
gpu_dt <- function(x, df, ncp, log = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::dt(x, df, ncp, log)))
  }
  density_at("t", list(x = x, df = df), log)
}

#' @rdname gpu_dt
#' @export
gpu_pt <- function(q, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::pt(q, df, ncp, lower.tail, log.p)))
  }
  probability_at("t", list(q = q, df = df), lower.tail, log.p)
}

#' @rdname gpu_dt
#' @export
gpu_qt <- function(p, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::qt(p, df, ncp, lower.tail, log.p)))
  }
  quantile_at("t", list(p = p, df = df), lower.tail, log.p)
}

#' @rdname gpu_dt
#' @export
gpu_rt <- function(n, df, ncp, resident = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::rt(n, df, ncp), resident))
  }
  draw_from("t", n, list(df = df), resident)
}
