# Summarises the rows of all ranks, of which each gives its own. For one process these are R's own
# functions. A condition that decides whether one is called must be the same on all ranks.

whole_sum <- function(x) {
  sum_over_ranks(sum(x))
}

whole_rows <- function(x) {
  sum_over_ranks(as.double(NROW(x)))
}

whole_all <- function(...) {
  !on_any_rank(!all(...))
}

whole_max <- function(x) {
  max(unlist(from_ranks(max(x))))
}

whole_min <- function(x) {
  min(unlist(from_ranks(min(x))))
}

whole_mean <- function(x) {
  if (is_sharded()) whole_sum(x) / whole_rows(x) else mean(x)
}

whole_sd <- function(x) {
  if (!is_sharded()) {
    return(stats::sd(x))
  }
  # A constant has an SD of exactly 0 about any of its values.
  x <- x - unlist(from_ranks(utils::head(x, 1)))[1]
  count <- whole_rows(x)
  if (count < 2) NA_real_ else sqrt(whole_sum((x - whole_mean(x))^2) / (count - 1))
}

whole_column_means <- function(x) {
  if (is_sharded()) sum_over_ranks(colSums(x)) / whole_rows(x) else colMeans(x)
}

# Returns the cross product of the columns less their `centre`. `weights` may be NULL.
whole_gram <- function(x, centre, weights = NULL) {
  sum_over_ranks(.Call(C_centred_gram, x, centre, weights))
}

# Returns a matrix of the sums of `x` in each of `count` levels. `level` runs from 1.
level_sums <- function(x, level, count = max(level, 0)) {
  sums <- matrix(0, count, NCOL(x))
  if (length(level) > 0) sums[tabulate(level, count) > 0, ] <- rowsum(x, level)
  sums
}

whole_level_sums <- function(x, level) {
  count <- whole_max(max(level, 0))
  sum_over_ranks(level_sums(x, level, count))
}

whole_unique <- function(x) {
  unique(unlist(from_ranks(unique(x))))
}

# Returns a matrix with the cross product of all ranks' `x`. Each gives only its QR factor.
whole_triangles <- function(x) {
  if (is_sharded()) stack_rows(qr_triangle(x)) else x
}

qr_triangle <- function(x) {
  factors <- qr(x, tol = 0)
  qr.R(factors)[, order(factors$pivot), drop = FALSE]
}

# Returns those of this rank's `count` rows that thin_rows() takes from the rows of all ranks.
own_thin_rows <- function(count, most) {
  counts <- unlist(from_ranks(as.double(count)))
  rows <- thin_rows(sum(counts), most) - sum(counts[seq_len(ranks$rank %||% 0)])
  rows[rows > 0 & rows <= count]
}

# Joins the ranks' vectors or matrices, which must be small.
stack_rows <- function(x) {
  do.call(if (is.matrix(x)) rbind else c, from_ranks(x))
}

# A start needs a median only roughly, so ranks take theirs from a sample of this size.
max_median_rows <- 10000

median_sample <- function(x) {
  if (is_sharded()) stack_rows(x[own_thin_rows(length(x), max_median_rows)]) else x
}
