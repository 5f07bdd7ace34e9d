# This file has products, factorisations and solutions of matrices that may be traced or plain.

matrix_node <- function(name, inputs, data, dim, dimnames = NULL) {
  node <- add_node(name, vapply(inputs, node_of, 1L), as.integer(data))
  as_dim(new_traced(node, as.integer(prod(dim))), dim, dimnames)
}

check_square <- function(x, name) {
  if (!is.matrix(x) || nrow(x) != ncol(x)) {
    fail("`", name, "` must be a square matrix, not ", describe_dim(x), ".")
  }
  x
}

describe_dim <- function(x) {
  if (is.null(dim(x))) paste("a vector of", length(x)) else paste(dim(x), collapse = " by ")
}

refuse_unconformable <- function(x, y) {
  fail("Its arguments are not conformable: ", describe_dim(x), " and ", describe_dim(y), ".")
}

# `plain` is `%*%`, crossprod() or tcrossprod(). It decides whether a vector is a row or a column.
matrix_product <- function(x, y, plain = `%*%`) {
  if (isS4(x)) x <- as.matrix(x)
  if (isS4(y)) y <- as.matrix(y)
  zeros <- tryCatch(plain(stand_in(x), stand_in(y)), error = function(error) {
    if (is.numeric(x) && is.numeric(y)) refuse_unconformable(x, y) else stop(error)
  })
  if (!any_traced(list(x, y))) {
    return(zeros)
  }
  diagonals <- lapply(list(x, y), function(z) if (is_traced(z)) z$diagonal)
  if (identical(plain, crossprod) && is.matrix(x)) x <- t(x)
  if (identical(plain, tcrossprod) && is.matrix(y)) y <- t(y)
  inner <- length(x) / max(nrow(zeros), 1)
  x <- as_dim(x, c(nrow(zeros), inner))
  y <- as_dim(y, c(inner, ncol(zeros)))
  product <- if (length(x) == 0 || length(y) == 0) {
    zeros
  } else if (!is.null(diagonals[[1]])) {
    diagonals[[1]] * y
  } else if (!is.null(diagonals[[2]])) {
    by_column(x, `*`, diagonals[[2]])
  } else {
    conformable_product(x, y)
  }
  with_shape(product, shape_of(zeros))
}

# A data matrix times a column is read once for all chains. Up to this many columns are worth that.
few_columns <- 16

# A product with this few terms is arithmetic on vectors, which fuses with what is around it.
few_inner_terms <- 4

# A gather and a scatter cost about this many elements of a dense product for each of theirs, and
# for each row.
sparse_cost <- 10

# Returns a function that multiplies the data matrix `x` by a column. Values that are not finite are
# multiplied apart, since they would spoil the whole gradient even if the model left their rows out.
data_multiplier <- function(x) {
  dense <- function(x, column) new_traced(add_node("%*%", node_of(column), x), nrow(x))
  sparse <- function(at, column) sum_by(x[at] * column[at[, 2]], at[, 1], nrow(x))
  is_finite <- is.finite(min(x)) && is.finite(max(x))
  used <- if (is_finite) x != 0 else is.na(x) | x != 0
  if (any(used) && sparse_cost * (sum(used) + nrow(x)) < length(x)) {
    at <- which(used, arr.ind = TRUE)
    at <- at[order(at[, 1]), , drop = FALSE]
    return(function(column) sparse(at, column))
  }
  if (is_finite) {
    return(function(column) dense(x, column))
  }
  at <- which(!is.finite(x), arr.ind = TRUE)
  function(column) dense(replace(x, at, 0), column) + sparse(at, column)
}

conformable_product <- function(x, y) {
  if (nrow(x) == 1 && ncol(y) == 1) {
    return(sum(as.double(x) * as.double(y)))
  }
  if (!is_traced(x) && nrow(x) > 1 && ncol(y) <= few_columns) {
    columns <- lapply(each_column(y), data_multiplier(x))
    return(if (ncol(y) == 1) columns[[1]] else rearrange(c, columns))
  }
  if (!is_traced(y) && ncol(y) > 1 && nrow(x) <= few_columns) {
    return(t(as_dim(conformable_product(t(y), t(x)), c(ncol(y), nrow(x)))))
  }
  if (ncol(x) <= few_inner_terms) {
    terms <- lapply(seq_len(ncol(x)), function(k) {
      x[, k] * if (ncol(y) == 1) y[k] else rep(y[k, ], each = nrow(x))
    })
    return(Reduce(`+`, terms))
  }
  matrix_node("product", list(x, y), c(dim(x), ncol(y)), c(nrow(x), ncol(y)))
}

# Returns the upper triangular factor. Its last element is not positive unless `x` is positive
# definite.
cholesky_of <- function(x) {
  x <- check_square(as_matrix(x), "x")
  if (!is_traced(x)) {
    return(try_cholesky(x) %||% (x + NaN))
  }
  matrix_node("chol", list(x), nrow(x), dim(x), dimnames(x))
}

log_determinant_of_factor <- function(factor) {
  2 * sum(log(diagonal_of(factor)))
}

# Solves for the columns of `b`, with the upper triangle of `r` or with its transpose.
solve_upper <- function(r, b, transpose = FALSE) {
  if (length(b) == 0) {
    return(b)
  }
  if (is_traced(r)) {
    return(matrix_node("backsolve", list(r, b), c(nrow(r), transpose), dim(b)))
  }
  if (!is_traced(b)) {
    return(backsolve(r, b, transpose = transpose))
  }
  # With a fixed matrix, the solution is a product, whose rows do not wait for each other.
  matrix_product(backsolve(r, diag(nrow(r)), transpose = transpose), b)
}

traced_backsolve <- function(r, x, k = ncol(r), upper.tri = TRUE, transpose = FALSE) {
  r <- as_matrix(r)
  b <- as_matrix(x)
  if (k < 1 || k > min(dim(r), nrow(b))) refuse_unconformable(r, x)
  if (any(dim(r) > k)) r <- r[seq_len(k), seq_len(k), drop = FALSE]
  if (nrow(b) > k) b <- b[seq_len(k), , drop = FALSE]
  z <- if (upper.tri) solve_upper(r, b, transpose) else solve_upper(t(r), b, !transpose)
  if (is.matrix(x)) as_dim(z, dim(z)) else as.double(z)
}

traced_solve <- function(a, b, tol = NULL) {
  a <- check_square(as_matrix(a), "a")
  if (missing(b)) b <- `colnames<-`(diag(nrow(a)), rownames(a))
  if (NROW(b) != nrow(a)) refuse_unconformable(a, b)
  z <- if (is_traced(a)) {
    matrix_node("solve", list(a, b), nrow(a), c(nrow(a), NCOL(b)))
  } else {
    matrix_product(solve(a, tol = tol %||% .Machine$double.eps), b)
  }
  if (!is.matrix(b)) {
    return(with_shape(z, if (!is.null(colnames(a))) list(names = colnames(a))))
  }
  labels <- list(colnames(a), colnames(b))
  as_dim(z, dim(b), if (any(lengths(labels) > 0)) labels)
}

traced_determinant <- function(x, logarithm = TRUE) {
  both <- matrix_node("determinant", list(check_square(x, "x")), nrow(x), c(2, 1))
  list(modulus = if (logarithm) both[1] else exp(both[1]), sign = both[2])
}

# The gradient comes from the inverse, and would wrongly be 0 for a singular matrix. There the value
# is a square root of 0, which makes the gradient NaN.
traced_det <- function(x) {
  found <- traced_determinant(x)
  select_by(found$modulus == -Inf, sqrt(sum(x) - sum(x)), found$sign * exp(found$modulus))
}

traced_mahalanobis <- function(x, center, cov, inverted = FALSE) {
  x <- as_rows(x)
  gaps <- t(if (isFALSE(center)) x else by_column(x, `-`, center))
  solved <- if (inverted) matrix_product(cov, gaps) else traced_solve(cov, gaps)
  named_by(margin_sums(gaps * solved, 2), rownames(x))
}

# A vector is one row.
as_rows <- function(x) {
  if (is.matrix(x) || is.data.frame(x)) as_matrix(x) else as_dim(x, c(1, length(x)))
}

named_by <- function(x, names) {
  with_shape(x, if (!is.null(names)) list(names = names))
}

linear_algebra_functions <- list(
  "%*%" = function(x, y) matrix_product(x, y),
  crossprod = function(x, y = NULL) matrix_product(x, y %||% x, crossprod),
  tcrossprod = function(x, y = NULL) {
    if (is.null(y)) x <- y <- as_matrix(x)
    matrix_product(x, y, tcrossprod)
  },
  chol = function(x, pivot = FALSE) {
    if (pivot) fail("The language has no `pivot`.")
    # A model may use only the first rows, which stay finite where R would stop.
    factor <- cholesky_of(x)
    select_by(factor[length(factor)] > 0, factor, NaN)
  },
  chol2inv = function(x, size = NCOL(x)) {
    traced_backsolve(x, traced_backsolve(x, diag(size), size, transpose = TRUE), size)
  },
  backsolve = traced_backsolve,
  forwardsolve = function(l, x, k = NCOL(l), upper.tri = FALSE, transpose = FALSE) {
    traced_backsolve(l, x, k, upper.tri, transpose)
  },
  solve = traced_solve,
  determinant = traced_determinant,
  det = traced_det,
  mahalanobis = traced_mahalanobis
)
