#' The normal distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Normal]; see [gpu_distributions].
#'
#' @param x,q A numeric vector of points.
#' @param p A numeric vector of probabilities.
#' @param n The number of draws, or a vector whose length is that number.
#' @param mean,sd Numeric vectors of means and standard deviations.
#' @param log,log.p `TRUE` or `FALSE`: are densities or probabilities on the log scale?
#' @param lower.tail `TRUE` for \eqn{P(X \le x)}, `FALSE` for \eqn{P(X > x)}.
#' @param resident `TRUE` or `FALSE`: keep the draws on the device, as a [gpu_vector]?
#' @return A numeric vector as long as the longest argument, or of `n` draws. It is a [gpu_vector]
#'   if any argument is one, or if `resident` is `TRUE`.
#' @examples
#' gpu_dnorm(c(-1, 0, 1))
#' gpu_pnorm(-50, log.p = TRUE)
#' gpu_qnorm(0.975, mean = 100, sd = 15)
#' set.seed(1)
#' mean(gpu_rnorm(1e6))
#' @export
gpu_dnorm <- function(x, mean = 0, sd = 1, log = FALSE) {
  density_at("norm", list(x = x, mean = mean, sd = sd), log)
}

#' @rdname gpu_dnorm
#' @export
gpu_pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  probability_at("norm", list(q = q, mean = mean, sd = sd), lower.tail, log.p)
}

#' @rdname gpu_dnorm
#' @export
gpu_qnorm <- function(p, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("norm", list(p = p, mean = mean, sd = sd), lower.tail, log.p)
}

#' @rdname gpu_dnorm
#' @export
gpu_rnorm <- function(n, mean = 0, sd = 1, resident = FALSE) {
  draw_from("norm", n, list(mean = mean, sd = sd), resident)
}
