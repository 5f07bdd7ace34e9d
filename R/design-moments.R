# This file computes the moments of a design matrix and finds its linearly dependent columns.

# Returns the column means and the covariance (with divisor `count`) of design(1:count). Each chunk
# is centred by itself, so large means cost no accuracy and a constant has a variance of exactly 0.
column_moments <- function(design, count) {
  origin <- design(1L)[1, ]
  pieces <- map_chunks(count, length(origin), function(positions) {
    size <- length(positions)
    x <- design(positions) - rep(unname(origin), each = size)
    mean <- colMeans(x)
    list(size = size, mean = mean, squares = crossprod(x - rep(unname(mean), each = size)))
  })
  join_moments(pieces, origin)
}

# Returns the moments of all ranks' rows, from those of this rank's `count`.
whole_moments <- function(moments, count) {
  if (!is_sharded()) {
    return(moments)
  }
  origin <- from_first_rank(moments$centre)
  own <- list(size = count, mean = moments$centre - origin, squares = count * moments$covariance)
  join_moments(from_ranks(own), origin)
}

# Each of the `pieces` has a `size`, a `mean` less the `origin`, and `squares` about that mean.
join_moments <- function(pieces, origin) {
  count <- sum(collect_field(pieces, "size"))
  mean <- Reduce(`+`, lapply(pieces, function(piece) piece$size * piece$mean)) / count
  squares <- lapply(pieces, function(piece) {
    piece$squares + piece$size * tcrossprod(piece$mean - mean)
  })
  list(centre = origin + mean, covariance = Reduce(`+`, squares) / count)
}

# A number that has been through a text file keeps 15 digits, so it has this relative error at most.
text_precision <- 1e-14

# Tests which columns vary by no more than rounding error.
is_constant <- function(moments) {
  sqrt(diag(moments$covariance)) <= text_precision * abs(moments$centre)
}

# Returns an orthonormal basis of the null space of a Gram matrix with a positive diagonal, after
# scaling the columns to the same norm. The default `least` eigenvalue is well above the matrix's
# rounding error.
null_space <- function(gram, least = 1e-11) {
  size <- sqrt(diag(gram))
  spectrum <- eigen(gram / outer(size, size), symmetric = TRUE)
  spectrum$vectors[, spectrum$values < least, drop = FALSE]
}

# Fails, naming the columns that take part in any of the `combinations`.
refuse_redundant <- function(combinations, names, noun, reason) {
  if (ncol(combinations) > 0) {
    negligible_weight <- 1e-8 # The combinations have norm 1, so less is rounding error.
    involved <- rowSums(combinations^2) > negligible_weight
    fail(
      "The ", noun, " ", enumerate(names[involved], "`", most = 12), " are redundant: a ",
      "combination of them is ", reason, ".\nChange the formula or the coding so that one goes."
    )
  }
}
