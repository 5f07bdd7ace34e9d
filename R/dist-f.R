#' The F distribution
#'
#' Drop-in replacements for the functions in [stats][stats::FDist]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param df1,df2 Numeric vectors of degrees of freedom, which may be infinite.
#' @param ncp A numeric vector of non-centrality parameters. A call that gives it is passed to
#'   `stats`, so it runs at that speed and draws from R's generator.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_df(1, 2, 20)
#' gpu_pf(4, 2, 20, lower.tail = FALSE)
#' gpu_qf(0.95, 2, c(20, Inf))
#' gpu_rf(3, 2, 20)
#' @export
gpu_df <- function(x, df1, df2, ncp, log = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::df(x, df1, df2, ncp, log)))
  }
  density_at("f", list(x = x, df1 = df1, df2 = df2), log)
}

#' @rdname gpu_df
#' @export
gpu_pf <- function(q, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::pf(q, df1, df2, ncp, lower.tail, log.p)))
  }
  probability_at("f", list(q = q, df1 = df1, df2 = df2), lower.tail, log.p)
}

#' @rdname gpu_df
#' @export
gpu_qf <- function(p, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::qf(p, df1, df2, ncp, lower.tail, log.p)))
  }
  quantile_at("f", list(p = p, df1 = df1, df2 = df2), lower.tail, log.p)
}

#' @rdname gpu_df
#' @export
gpu_rf <- function(n, df1, df2, ncp, resident = FALSE) {
  if (!missing(ncp)) {
    return(call_stats(stats::rf(n, df1, df2, ncp), resident))
  }
  draw_from("f", n, list(df1 = df1, df2 = df2), resident)
}
