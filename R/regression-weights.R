# Checks a regression's weights, which count a row that many times.

check_weights <- function(weights, keys) {
  refuse_rows(weights < 0, keys, "weights", weights, "Weights cannot be negative.")
  weights
}

# lm() and glm() take weights as precisions wherever they estimate a dispersion. The two readings
# agree if the weights average 1, and at this factor from 1 the intervals differ by a tenth.
max_weight_ratio <- 1.25

# Whole numbers are taken for counts, unless the `call` that gave them is a reciprocal.
warn_of_precision_weights <- function(weights, call, family) {
  if (is.null(weights) || family$discrete) {
    return(invisible())
  }
  rows <- whole_sum(weights > 0)
  total <- whole_sum(weights)
  is_reciprocal <- grepl("^[(]*1/|\\^[(]?-", deparse1(if (is.call(call)) call))
  is_unbalanced <- abs(log(total / rows)) > log(max_weight_ratio)
  if (is_unbalanced && (is_reciprocal || !whole_all(is_count(weights)))) {
    warn(
      "`weights` look like inverse variances or survey weights, but each counts its row that many ",
      "times, so ", big_number(rows), " rows count as ", big_number(signif(total, 3)),
      " and the intervals are too ", if (total > rows) "narrow" else "wide", ".\n",
      "For relative precisions, as in lm(), divide them by their mean. For known standard errors, ",
      "as in a meta-analysis, give `se`.",
      class = "gpubayes_weights"
    )
  }
}
