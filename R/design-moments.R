# The moments of a design's columns, and the redundancies that they show.

# The means of the columns of design(1:count), and their centred mean outer product. Each piece is
# centred by itself, so large means cost no accuracy and a constant has a variance of exactly 0.
column_moments <- function(design, count) {
  origin <- design(1L)[1, ]
  pieces <- map_chunks(count, length(origin), function(positions) {
    size <- length(positions)
    x <- design(positions) - rep(unname(origin), each = size)
    mean <- colMeans(x)
    list(size = size, mean = mean, squares = crossprod(x - rep(unname(mean), each = size)))
  })
  mean <- Reduce(`+`, lapply(pieces, function(piece) piece$size * piece$mean)) / count
  squares <- lapply(pieces, function(piece) {
    piece$squares + piece$size * tcrossprod(piece$mean - mean)
  })
  list(centre = origin + mean, covariance = Reduce(`+`, squares) / count)
}

# Which columns vary by no more than rounding error.
is_constant <- function(moments) {
  sqrt(diag(moments$covariance)) <= 1e-14 * abs(moments$centre)
}

# The combinations of columns that vanish, given their mean outer product with a positive diagonal:
# an orthonormal basis, for columns scaled to the same size.
null_space <- function(gram, least = 1e-11) {
  size <- sqrt(diag(gram))
  spectrum <- eigen(gram / outer(size, size), symmetric = TRUE)
  spectrum$vectors[, spectrum$values < least, drop = FALSE]
}

# Fails, naming the columns that take part in any of the `combinations`.
refuse_redundant <- function(combinations, names, noun, reason) {
  if (ncol(combinations) > 0) {
    involved <- rowSums(combinations^2) > 1e-8
    fail(
      "The ", noun, " ", enumerate(names[involved], "`", most = 12), " are redundant: a ",
      "combination of them is ", reason, ".\nChange the formula or the coding so that one goes."
    )
  }
}
