# This file builds matrices and arrays from traced values. Where it can, it runs R's own function on
# positions or on zeros, which gives R's shapes, names and errors.

#' @export
dimnames.gpubayes_traced <- function(x) {
  x$shape$dimnames
}

#' @export
`dimnames<-.gpubayes_traced` <- function(x, value) {
  with_shape(x, shape_of(`dimnames<-`(stand_in(x), value)))
}

#' @export
is.matrix.gpubayes_traced <- function(x) {
  length(dim(x)) == 2
}

#' @export
is.array.gpubayes_traced <- function(x) {
  !is.null(dim(x))
}

# Returns plain numbers with the shape of `x`.
stand_in <- function(x) {
  if (is_traced(x)) `attributes<-`(double(length(x)), shape_of(x)) else x
}

as_dim <- function(x, dim, dimnames = NULL) {
  if (!is_traced(x)) x <- as.double(x)
  with_shape(x, c(list(dim = as.integer(dim)), if (!is.null(dimnames)) list(dimnames = dimnames)))
}

# The attribute "Size" marks the lower triangle that dist() returns.
as_matrix <- function(x, ...) {
  if (!is_traced(x)) {
    return(as.matrix(x, ...))
  }
  size <- x$shape$Size
  if (is.null(size) || is.matrix(x)) {
    return(with_shape(x, shape_of(as.matrix(stand_in(x)))))
  }
  positions <- as.matrix(structure(seq_along(x), Size = size, class = "dist"))
  with_shape(traced_c(0, x)[c(positions) + 1], shape_of(positions))
}

diagonal_positions <- function(rows, columns = rows) {
  1 + (seq_len(min(rows, columns)) - 1) * (rows + 1)
}

diagonal_of <- function(x) {
  x[diagonal_positions(nrow(x), ncol(x))]
}

# A square result keeps its `diagonal`, so that a product with it need only scale rows or columns.
traced_diag <- function(x = 1, ...) {
  if (!is_traced(x) || (length(x) == 1 && !is.matrix(x) && !any(sizes_given(...)))) {
    fail("A matrix's size cannot depend on a parameter. Give `nrow`, as in diag(x, nrow = 1).")
  }
  if (is.matrix(x)) {
    return(traced_view(diag(slots_of(x), ...)))
  }
  pattern <- diag(stand_in(x) + 1, ...)
  if (length(pattern) == 0) {
    return(pattern)
  }
  at <- diagonal_positions(nrow(pattern), ncol(pattern))
  values <- as.double(if (length(x) == 1) x else x[rep_len(seq_along(x), length(at))])
  whole <- if (length(x) == 1) {
    elementwise_op("scale", pattern, values)
  } else {
    sum_by(values, at, length(pattern))
  }
  whole <- with_shape(whole, shape_of(pattern))
  if (nrow(pattern) == ncol(pattern)) whole$diagonal <- values
  whole
}

sizes_given <- function(nrow, ncol, names) {
  c(!missing(nrow), !missing(ncol))
}

traced_sweep <- function(x, MARGIN, STATS, FUN, ...) { # nolint: object_name_linter.
  if (is.data.frame(x)) x <- as.matrix(x)
  zeros <- array(0L, dim(x), dimnames(x))
  positions <- sweep(zeros, MARGIN, seq_along(STATS), "+", check.margin = FALSE)
  FUN(x, as_dim(STATS[c(positions)], dim(x)), ...)
}

# nolint start: object_name_linter.
traced_kronecker <- function(X, Y, FUN, make.dimnames = FALSE, ...) {
  numbered <- function(x) with_shape(seq_along(x), shape_of(x))
  spread <- function(pick) kronecker(numbered(X), numbered(Y), pick, make.dimnames)
  from_x <- spread(function(a, b) a)
  with_shape(FUN(X[c(from_x)], Y[c(spread(function(a, b) b))], ...), shape_of(from_x))
}
# nolint end

# The square root has an infinite derivative at 0, which the squares' derivative of 0 cancels.
traced_dist <- function(x, method = "euclidean", diag = FALSE, upper = FALSE, p = 2) {
  methods <- c("euclidean", "maximum", "manhattan", "minkowski")
  method <- match_choice(methods[pmatch(method, methods)], "method", methods)
  x <- as_matrix(x)
  pairs <- which(lower.tri(matrix(NA, nrow(x), nrow(x))), arr.ind = TRUE)
  if (nrow(pairs) == 0) {
    return(stats::dist(stand_in(x)))
  }
  gaps <- x[pairs[, 1], , drop = FALSE] - x[pairs[, 2], , drop = FALSE]
  distances <- switch(method,
    euclidean = sqrt(margin_sums(gaps^2, 1)),
    maximum = fold_rows(abs(gaps), traced_pmax),
    manhattan = margin_sums(abs(gaps), 1),
    minkowski = margin_sums(abs(gaps)^p, 1)^(1 / p)
  )
  with_shape(distances, list(Size = nrow(x)))
}

# Applies `op` to each column and its element of `values`.
by_column <- function(x, op, values) {
  op(x, if (length(values) == 1) as.double(values) else rep(as.double(values), each = nrow(x)))
}

centre_columns <- function(x) {
  by_column(x, `-`, margin_sums(x, 2) / nrow(x))
}

traced_scale <- function(x, center = TRUE, scale = TRUE) {
  x <- as_matrix(x)
  for (given in list(center, scale)) {
    if (!is.logical(given) && length(given) != ncol(x)) {
      fail("`center` and `scale` must be TRUE, FALSE, or a number for each column.")
    }
  }
  if (!isFALSE(center)) x <- if (isTRUE(center)) centre_columns(x) else by_column(x, `-`, center)
  if (isTRUE(scale)) scale <- sqrt(margin_sums(x^2, 2) / max(nrow(x) - 1, 1))
  if (isFALSE(scale)) x else by_column(x, `/`, scale)
}

traced_cov <- function(x, y = NULL, use = "everything", method = "pearson") {
  if (!use %in% c("everything", "all.obs") || method != "pearson") {
    fail("The language has only Pearson's method, for complete observations.")
  }
  centred <- lapply(list(x, y %||% x), function(z) centre_columns(as_matrix(z)))
  products <- matrix_product(centred[[1]], centred[[2]], crossprod) / (NROW(x) - 1)
  if (length(dim(x)) < 2 && length(dim(y)) < 2) as.double(products) else products
}

traced_var <- function(x, y = NULL, na.rm = FALSE, use = "everything") {
  refuse_na_rm(na.rm)
  traced_cov(x, y, use)
}

traced_cor <- function(x, y = NULL, ...) {
  standard <- function(z) if (length(dim(z)) < 2) as.double(traced_scale(z)) else traced_scale(z)
  traced_cov(standard(x), if (!is.null(y)) standard(y), ...)
}

traced_cov2cor <- function(V) { # nolint: object_name_linter.
  check_square(V, "V")
  inverse_sd <- 1 / sqrt(diagonal_of(V))
  by_column(V * inverse_sd, `*`, inverse_sd)
}

array_functions <- function() {
  reshapers <- lapply(list(aperm = aperm, toeplitz = stats::toeplitz), function(fun) {
    function(x, ...) traced_view(fun(slots_of(x), ...))
  })
  c(reshapers, list(
    array = function(data, ...) traced_view(array(slots_of(data), ...)),
    append = function(x, values, after = length(x)) {
      if (is.list(x) || is.list(values)) {
        return(append(traced_c(list(), x), traced_c(list(), values), after))
      }
      traced_view(append(slots_of(x), slots_of(values), after))
    },
    as.matrix = as_matrix,
    diag = traced_diag,
    "diag<-" = function(x, value) traced_view(`diag<-`(slots_of(x), slots_of(value))),
    "%o%" = function(X, Y) outer(X, Y, `*`), # nolint: object_name_linter.
    "%x%" = function(X, Y) traced_kronecker(X, Y, `*`), # nolint: object_name_linter.
    dist = traced_dist,
    scale = traced_scale,
    cov = traced_cov,
    var = traced_var,
    cor = traced_cor,
    cov2cor = traced_cov2cor,
    sd = function(x, na.rm = FALSE) sqrt(traced_var(as.double(x), na.rm = na.rm)),
    weighted.mean = function(x, w, na.rm = FALSE) {
      refuse_na_rm(na.rm)
      if (missing(w)) mean(x) else sum(elementwise_op("scale", w, x)) / sum(w)
    }
  ))
}
