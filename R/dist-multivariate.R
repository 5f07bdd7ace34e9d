# The multivariate distributions share these functions.

# Runs a kernel on `n` observations in `k` dimensions. The C++ header batch.h says what each kernel
# takes. `attributes` are the result's.
run_multivariate <- function(name, n, k, tables = list(), shared = NULL, degrees = 0, constant = 0,
                             variant = FALSE, log = FALSE, attributes = list()) {
  call <- list(
    n = n, k = k, tables = lapply(tables, as_doubles), shared = as_doubles(shared),
    degrees = degrees, constant = constant, variant = variant, log = check_flag(log, "log")
  )
  .Call(C_multivariate, name, call, as.pairlist(attributes))
}

# Unlike as.double(), this does not copy a matrix of doubles.
as_doubles <- function(x) {
  if (is.double(x) && !is.object(x)) x else as.double(x)
}

# Returns the attributes of a matrix of draws.
matrix_attributes <- function(rows, columns, row_names = NULL, column_names = NULL) {
  named <- !is.null(row_names) || !is.null(column_names)
  list(dim = c(rows, columns), dimnames = if (named) list(row_names, column_names))
}

# A kernel's NaN is NA to the user.
mark_missing <- function(density) {
  if (anyNA(density)) {
    density[is.na(density)] <- NA
  }
  density
}

# Checks a number of draws or trials. As in stats, a fraction is dropped.
check_draws <- function(x, name = "n") {
  x <- plain_numbers(x, name)
  check_count(if (is_number(x) && x >= 0) trunc(x) else x, name, least = 0)
}

# Checks a numeric vector or matrix. A data frame becomes a matrix, and a one-way table a vector.
check_numbers <- function(x, name) {
  if (is.data.frame(x)) x[] <- Map(plain_numbers, x, names(x))
  values <- if (is.data.frame(x)) as.matrix(x) else plain_numbers(x, name)
  if (!(is.numeric(values) || is.logical(values)) || length(dim(values)) > 2) {
    fail("`", name, "` must be a numeric vector or matrix, not ", describe(x), ".")
  }
  if (length(dim(values)) == 1) c(values) else values
}

# Returns a matrix with a row for each observation. A vector is one observation.
check_observations <- function(x, name) {
  x <- check_numbers(x, name)
  if (!is.matrix(x)) {
    x <- matrix(x, 1, dimnames = list(NULL, names(x)))
  }
  if (ncol(x) == 0) {
    fail("`", name, "` must have at least one value for each observation.")
  }
  x
}

# Names the first element that is missing or outside the bounds. `what` puts the bounds in words.
check_range <- function(x, name, what, least = -.Machine$double.xmax, most = .Machine$double.xmax) {
  if (length(x) > 0 && !isTRUE(min(x) >= least && max(x) <= most)) {
    first <- which(is.na(x) | x < least | x > most)[1]
    place <- if (is.matrix(x) && nrow(x) > 1) arrayInd(first, dim(x)) else first
    fail(
      "`", name, "` must be ", what, ", but `", name, "[", toString(sprintf("%.0f", place)),
      "]` is ", describe(x[[first]]), "."
    )
  }
  x
}

# Checks a square matrix of finite numbers, and drops its names. A single number will do for one
# dimension.
check_scale <- function(x, name, symmetric = TRUE) {
  x <- check_numbers(x, name)
  if (length(x) == 0 || NROW(x) != NCOL(x)) {
    shape <- if (is.matrix(x)) paste(nrow(x), "by", ncol(x)) else describe(x)
    fail("`", name, "` must be a square matrix, not ", shape, ".")
  }
  x <- matrix(as.double(check_range(x, name, "finite")), NROW(x))
  if (symmetric && max(abs(standardise(x - t(x), x))) > sqrt(.Machine$double.eps)) {
    fail("`", name, "` must be symmetric.")
  }
  x
}

check_lower_triangular <- function(x, name) {
  if (any(x[upper.tri(x)] != 0)) {
    fail("`", name, "` must be lower triangular. The factor from chol() is upper: use t() of it.")
  }
  x
}

# Returns `x` in the units that give `scale` a diagonal of ones, so that no variable's size hides
# another's.
standardise <- function(x, scale = x) {
  size <- sqrt(abs(diag(scale)))
  size[size == 0] <- max(size, 1e-150) # The floor's square does not underflow.
  x / outer(size, size)
}

# Divides weights by a power of 2, which keeps their ratios exact and makes their sum finite.
scale_weights <- function(prob) {
  check_range(prob, "prob", "finite and not negative", least = 0)
  if (!any(prob > 0)) {
    fail("`prob` must have at least one positive weight.")
  }
  as.double(prob) / 2^min(floor(log2(max(prob))), 1023)
}

normalise_weights <- function(prob) {
  prob <- scale_weights(prob)
  prob <- prob / max(prob)
  prob / sum(prob)
}

# Returns lgamma(s) - (s - 1 / 2) * log(h) + h, with h = df / 2 and s = (df + extra) / 2. For a
# large df those terms cancel, so the result comes from Stirling's series.
log_gamma_remainder <- function(df, extra) {
  s <- (df + extra) / 2
  series_from <- 20 # From here the first omitted term, 1 / (1188 s^9), is below 2e-15.
  if (min(s) < series_from) {
    return(lgamma(s + 1) - log(df + extra) + log(2) - (s - 0.5) * (log(df) - log(2)) + df / 2)
  }
  series <- (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * s^2)) / s^2) / s^2) / s
  (s - 0.5) * log1p(extra / df) - extra / 2 + log(2 * pi) / 2 + series
}
