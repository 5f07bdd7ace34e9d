#' Categorical draws
#'
#' Draws one category from each row of weights, as a mixture model's Gibbs sampler does, or many
#' from one vector. [gpu_options()] decides where it runs. It always uses double precision, and
#' [set.seed()] makes the draws repeatable.
#'
#' A draw takes time in proportion to the number of categories, unless all draws share one
#' vector, which is then prepared once. Probabilities are resolved to about 1e-16.
#'
#' @param n A number: how many draws. The default is one for each row of `prob`.
#' @param prob A numeric vector of weights, or a matrix with a row for each draw. Rows are recycled.
#'   Each that is used must be finite and not negative, with a positive sum that need not be 1.
#' @param log `TRUE` or `FALSE`: does `prob` hold the logarithms of the weights? They can be of any
#'   size, and `-Inf` rules a category out.
#' @return An integer vector of `n` categories, numbered from 1.
#' @examples
#' table(gpu_rcategorical(1000, c(1, 2, 7)))
#' gpu_rcategorical(prob = rbind(c(-1000, -1001, -Inf), c(-Inf, 0, 50)), log = TRUE)
#' @export
gpu_rcategorical <- function(n, prob, log = FALSE) {
  if (missing(prob)) {
    fail("`prob` is missing. To leave out `n`, name it: `gpu_rcategorical(prob = weights)`.")
  }
  prob <- check_observations(prob, "prob")
  n <- if (missing(n)) nrow(prob) else check_draws(n)
  check_flag(log, "log")
  if (nrow(prob) == 0 && n > 0) {
    fail("`prob` has no rows.")
  }
  if (nrow(prob) == 1) {
    check_weight_rows(prob, log, 1)
    return(shared_categories(n, if (log) exp(as.double(prob) - max(prob)) else prob))
  }
  draws <- run_multivariate("rcategorical", n, ncol(prob), list(prob), log = log)
  # The kernel has checked the weights, which saves a pass over them here.
  if (anyNA(draws)) {
    check_weight_rows(prob, log, which(is.na(draws))[1])
  }
  draws
}

shared_categories <- function(n, weights) {
  k <- length(weights)
  sums <- cumsum(normalise_weights(weights))
  sums <- sums / sums[k]
  # The guide table's size is a power of two, so that a uniform's cell is exact. It trades set-up
  # time against search time, and does not change the draws.
  cells <- 2^ceiling(log2(min(max(k, 1024), n / 16 + 1)))
  guide <- findInterval(0:cells / cells, sums, left.open = TRUE)
  run_multivariate("rcumulative", n, k, shared = c(sums, guide), degrees = cells)
}

# Looks for a bad weight anywhere, and then for nothing but zeros in one row.
check_weight_rows <- function(prob, log, row) {
  zero <- if (log) -Inf else 0
  check_range(prob, "prob", if (log) "finite or -Inf" else "finite and not negative", least = zero)
  if (max(prob[row, ]) == zero) {
    fail("Every weight in ", if (nrow(prob) > 1) paste("row", row, "of "), "`prob` is ", zero, ".")
  }
}
