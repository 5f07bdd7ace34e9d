# This file writes the multivariate densities as arithmetic on values that may be traced or plain.
# Each takes the arguments of the plain function of its name. One factorisation serves all rows.

on_scale <- function(log_density, log) {
  if (check_flag(log, "log")) log_density else exp(log_density)
}

# Returns the upper triangular factor of the scale, from whichever argument was given.
scale_factor <- function(sigma, cholesky, k) {
  factor <- if (is.null(cholesky)) cholesky_of(sigma %||% diag(k)) else t(as_matrix(cholesky))
  if (any(dim(factor) != k)) {
    fail("A point of `x` has ", k, " values, but the scale is ", describe_dim(factor), ".")
  }
  factor
}

log_student_density <- function(x, centre, sigma, cholesky, df) {
  x <- as_rows(x)
  k <- ncol(x)
  if (!length(centre) %in% c(1, k)) {
    fail("A point of `x` has ", k, " values, but the centre has ", length(centre), ".")
  }
  factor <- scale_factor(sigma, cholesky, k)
  if (nrow(x) == 0) {
    return(double())
  }
  squares <- margin_sums(solve_upper(factor, t(x) - as.double(centre), transpose = TRUE)^2, 2)
  value <- if (!is_traced(df) && df %in% c(0, Inf)) {
    -0.5 * squares - k / 2 * log(2 * pi)
  } else {
    -(df + k) / 2 * log1p(squares / df) + (log_rising(df / 2, k / 2) - k / 2 * log(df * pi))
  }
  named_by(value - 0.5 * log_determinant_of_factor(factor), rownames(x))
}

# Applies `fun` to a matrix, or to each k by k matrix of an array.
each_matrix <- function(x, k, fun) {
  if (length(x) == k^2 && length(dim(x)) < 3) {
    return(fun(as_dim(x, c(k, k))))
  }
  values <- lapply(seq_len(length(x) / k^2), function(i) {
    fun(as_dim(x[(i - 1) * k^2 + seq_len(k^2)], c(k, k)))
  })
  values <- if (any_traced(values)) rearrange(c, values) else as.double(unlist(values))
  named_by(values, if (length(dim(x)) == 3) dimnames(x)[[3]])
}

# The inverse Wishart's density has the same form, with the two matrices' parts exchanged.
log_wishart_density <- function(x, df, scale, inverse) {
  scale <- cholesky_of(scale)
  k <- nrow(scale)
  if (k > 1 && !identical(dim(x)[1:2], dim(scale))) refuse_unconformable(x, scale)
  constant <- df * k / 2 * log(2) + k * (k - 1) / 4 * log(pi) +
    sum(log_gamma((df + 1 - seq_len(k)) / 2))
  values <- each_matrix(x, k, function(point) {
    point <- cholesky_of(point)
    top <- if (inverse) scale else point
    bottom <- if (inverse) point else scale
    log_ratio <- log_determinant_of_factor(top) - log_determinant_of_factor(bottom)
    df / 2 * log_ratio - (k + 1) / 2 * log_determinant_of_factor(point) -
      0.5 * sum(solve_upper(bottom, t(top), transpose = TRUE)^2)
  })
  within_support(df > k - 1, values - constant)
}

# A computed simplex or correlation meets its constraint only to rounding.
constraint_tolerance <- 1e-8

log_dirichlet_density <- function(x, alpha) {
  x <- as_rows(x)
  alpha <- as_rows(alpha)
  if (ncol(x) != ncol(alpha)) {
    fail("A point of `x` has ", ncol(x), " shares, but `alpha` has ", ncol(alpha), ".")
  }
  if (nrow(x) == 0 || nrow(alpha) == 0) {
    return(double())
  }
  n <- max(nrow(x), nrow(alpha))
  rows <- function(z) z[rep_len(seq_len(nrow(z)), n), , drop = FALSE]
  constant <- log_gamma(margin_sums(alpha, 1)) - margin_sums(log_gamma(alpha), 1)
  constant <- within_support(all(is_positive(alpha)), constant)[rep_len(seq_len(nrow(alpha)), n)]
  value <- within_support(
    abs(margin_sums(rows(x), 1) - 1) < constraint_tolerance & margin_sums(rows(x < 0), 1) == 0,
    margin_sums(weigh_log(rows(alpha - 1), rows(log(x))), 1) + constant
  )
  named_by(value, if (nrow(x) == n) rownames(x))
}

log_multinomial_density <- function(x, prob) {
  k <- length(prob)
  if (NROW(x) != k && length(x) != k) refuse_unconformable(x, prob)
  is_count_data(x)
  counts <- as_dim(floor(x + 0.5), c(k, length(x) / k))
  totals <- margin_sums(counts, 2)
  value <- within_support(
    all(is_nonnegative(prob)),
    margin_sums(weigh_log(counts, as.double(log(prob))), 2) - totals * log(sum(prob)) +
      (lfactorial(totals) - margin_sums(lfactorial(counts), 2))
  )
  named_by(value, if (NROW(x) == k) colnames(x))
}

# nolint start: object_name_linter.
multivariate_densities <- list(
  dmvnorm = function(x, mean = 0, sigma = NULL, log = FALSE, checkSymmetry = TRUE,
                     cholesky = NULL) {
    on_scale(log_student_density(x, mean, sigma, cholesky, Inf), log)
  },
  dmvt = function(x, delta = 0, sigma = NULL, df = 1, log = TRUE, type = "shifted",
                  checkSymmetry = TRUE, cholesky = NULL) {
    match_choice(type, "type", "shifted")
    on_scale(log_student_density(x, delta, sigma, cholesky, df), log)
  },
  dWishart = function(x, df, Sigma, log = FALSE) {
    on_scale(log_wishart_density(x, df, Sigma, inverse = FALSE), log)
  },
  dinvWishart = function(x, df, Sigma, log = FALSE) {
    on_scale(log_wishart_density(x, df, Sigma, inverse = TRUE), log)
  },
  ddirichlet = function(x, alpha, log = FALSE) {
    on_scale(log_dirichlet_density(x, alpha), log)
  },
  dmultinom = function(x, size = NULL, prob, log = FALSE) {
    on_scale(log_multinomial_density(x, prob), log)
  },
  dlkj = function(x, eta = 1, log = FALSE) {
    on_scale(log_lkj_density(x, eta, is_factor = FALSE), log)
  },
  dlkj_cholesky = function(x, eta = 1, log = FALSE) {
    on_scale(log_lkj_density(x, eta, is_factor = TRUE), log)
  }
)
# nolint end
