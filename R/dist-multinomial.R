#' The multinomial distribution
#'
#' Probabilities and random draws, with the arguments of their namesakes in
#' [stats][stats::dmultinom]. [gpu_options()] decides where they run. They always use double
#' precision, and [set.seed()] makes the draws repeatable.
#'
#' Unlike `dmultinom()`, `gpu_dmultinom()` takes many observations at once, and keeps its accuracy
#' for large counts.
#'
#' @param x A numeric vector of counts, or a matrix with an observation in each column. Counts are
#'   rounded, and cannot be negative or missing.
#' @param n A number: how many draws.
#' @param size A number: the trials in a draw, at most 2^31 - 1. For `gpu_dmultinom()` it is `NULL`,
#'   or the total of `x` to check against: one number, or one for each column.
#' @param prob A numeric vector of finite weights that are not negative. They need not sum to 1.
#' @param log `TRUE` or `FALSE`: are probabilities on the log scale?
#' @return A numeric vector with a probability for each observation; or an integer matrix with a
#'   draw in each column, and the names of `prob` on its rows.
#' @examples
#' x <- gpu_rmultinom(4, size = 10, prob = c(a = 1, b = 2, c = 7))
#' x
#' gpu_dmultinom(x, prob = c(1, 2, 7))
#' @export
gpu_dmultinom <- function(x, size = NULL, prob, log = FALSE) {
  x <- check_numbers(x, "x")
  prob <- scale_weights(check_numbers(prob, "prob"))
  k <- length(prob)
  # As in stats, k counts are one observation whatever their shape.
  if (NROW(x) != k && length(x) != k) {
    fail("`x` has ", NROW(x), if (is.matrix(x)) " rows" else " counts", ", but `prob` has ", k, ".")
  }
  check_range(x, "x", "counts from 0 to 2^53", least = -0.5, most = 2^53)
  n <- length(x) / k
  if (!is.null(size)) {
    size <- plain_numbers(size, "size")
    check_totals(size, .colSums(if (is.double(x)) floor(x) + (x %% 1 >= 0.5) else x, k, n))
  }
  run_multivariate(
    "dmultinom", n, k, list(x), prob,
    log = log, attributes = list(names = if (NROW(x) == k) colnames(x))
  )
}

#' @rdname gpu_dmultinom
#' @export
gpu_rmultinom <- function(n, size, prob) {
  n <- check_draws(n)
  size <- check_draws(size, "size")
  prob <- check_numbers(prob, "prob")
  share <- normalise_weights(prob)
  # Each share becomes conditional on the trials that earlier categories left. The last possible
  # category gets exactly 1.
  share <- ifelse(share > 0, share / rev(cumsum(rev(share))), 0)
  run_multivariate(
    "rmultinom", n, length(share),
    shared = share, degrees = size, attributes = matrix_attributes(length(share), n, names(prob))
  )
}

check_totals <- function(size, totals) {
  if (!is.numeric(size) || anyNA(size) || !length(size) %in% c(1, length(totals))) {
    fail("`size` must be NULL, a number, or one for each observation, not ", describe(size), ".")
  }
  first <- which(size != totals)[1]
  if (!is.na(first)) {
    fail(
      "Observation ", first, " of `x` sums to ", big_number(totals[first]), ", but `size` is ",
      big_number(size[min(first, length(size))]), "."
    )
  }
}
