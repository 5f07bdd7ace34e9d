#' The binomial distribution
#'
#' Drop-in replacements for the functions in [stats][stats::Binomial]; see [gpu_distributions].
#'
#' @inheritParams gpu_dnorm
#' @param size A numeric vector of numbers of trials.
#' @param prob A numeric vector of probabilities of success.
#' @inherit gpu_dnorm return
#' @examples
#' gpu_dbinom(0:4, 4, 0.5)
#' gpu_pbinom(38, 5000, 0.2, log.p = TRUE)
#' gpu_qbinom(c(0.05, 0.95), 100, 0.2)
#' gpu_rbinom(3, 100, 0.2)
#' @export
gpu_dbinom <- function(x, size, prob, log = FALSE) {
  density_at("binom", list(x = x, size = size, prob = prob), log)
}

#' @rdname gpu_dbinom
#' @export
gpu_pbinom <- function(q, size, prob, lower.tail = TRUE, log.p = FALSE) {
  warn_of_fractional_size(q, size, prob)
  probability_at("binom", list(q = q, size = size, prob = prob), lower.tail, log.p)
}

#' @rdname gpu_dbinom
#' @export
gpu_qbinom <- function(p, size, prob, lower.tail = TRUE, log.p = FALSE) {
  quantile_at("binom", list(p = p, size = size, prob = prob), lower.tail, log.p)
}

#' @rdname gpu_dbinom
#' @export
gpu_rbinom <- function(n, size, prob, resident = FALSE) {
  draw_from("binom", n, list(size = size, prob = prob), resident)
}

# Of all the functions in stats, only pbinom() warns of a size that is not whole. The tolerance is
# that of is_fraction() in the C++ headers, and R keeps only 50 warnings by default.
warn_of_fractional_size <- function(q, size, prob) {
  if (is.double(size) && any(size != trunc(size), na.rm = TRUE)) {
    fractional <- abs(size - round(size)) > 1e-9 * pmax(1, abs(size))
    positions <- which(suppressWarnings(fractional & !is.na(q) & is.finite(prob)))
    for (position in utils::head(positions, 50)) {
      warn(sprintf("non-integer n = %f", size[(position - 1) %% length(size) + 1]))
    }
  }
}
