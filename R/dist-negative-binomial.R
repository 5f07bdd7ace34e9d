#' The negative binomial distribution
#'
#' Drop-in replacements for the functions in [stats][stats::NegBinomial]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param size A numeric vector of numbers of successes, which need not be whole.
#' @param prob,mu Numeric vectors of probabilities of success, or of means. Give one or the other.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dnbinom(0:3, size = 2, mu = 5)
#' gpu_pnbinom(3, size = 2, prob = 0.5)
#' gpu_qnbinom(0.95, size = 2, mu = 5)
#' gpu_rnbinom(3, size = 2, mu = 5)
#' @export
gpu_dnbinom <- function(x, size, prob, mu, log = FALSE) {
  model <- nbinom_model(size, prob, mu)
  density_at(model$family, c(list(x = x), model$parameters), log)
}

#' @rdname gpu_dnbinom
#' @export
gpu_pnbinom <- function(q, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  model <- nbinom_model(size, prob, mu)
  probability_at(model$family, c(list(q = q), model$parameters), lower.tail, log.p)
}

#' @rdname gpu_dnbinom
#' @export
gpu_qnbinom <- function(p, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  model <- nbinom_model(size, prob, mu)
  quantile_at(model$family, c(list(p = p), model$parameters), lower.tail, log.p)
}

#' @rdname gpu_dnbinom
#' @export
gpu_rnbinom <- function(n, size, prob, mu, resident = FALSE) {
  model <- nbinom_model(size, prob, mu)
  draw_from(model$family, n, model$parameters, resident)
}

nbinom_model <- function(size, prob, mu) {
  if (missing(prob) == missing(mu)) {
    fail(if (missing(mu)) "Give `prob` or `mu`." else "'prob' and 'mu' both specified")
  }
  if (missing(mu)) {
    list(family = "nbinom", parameters = list(size = size, prob = prob))
  } else {
    list(family = "nbinom_mu", parameters = list(size = size, mu = mu))
  }
}
