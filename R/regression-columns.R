# Computes the moments of a regression's columns, and finds the redundant ones.

# The default prior and the sampler work from the columns' cross product. Scaled to a unit diagonal,
# it must have no eigenvalue below this.
min_eigenvalue <- 1e-13

# A column whose SD is under this share of its mean varies only by rounding.
constant_tolerance <- 1e-14

# `centre` is what the sampler subtracts, `spread` each column's SD, and `gram` the cross product of
# the centred columns, unless they outnumber the rows.
design_moments <- function(x, intercept) {
  rows <- whole_rows(x)
  means <- whole_column_means(x)
  is_intercept <- intercept & seq_along(means) == 1
  gram <- if (ncol(x) <= rows) whole_gram(x, means * !is_intercept)
  squares <- if (is.null(gram)) {
    sum_over_ranks(colSums((x - along_rows(means, x))^2))
  } else {
    diag(gram)
  }
  spread <- sqrt(squares / max(rows - 1, 1))
  spread[is_intercept | spread <= constant_tolerance * abs(means)] <- 0
  if (!intercept && !is.null(gram)) gram <- gram + rows * tcrossprod(means)
  centre <- means * (intercept & !is_intercept)
  list(centre = centre, spread = spread, size = sqrt(spread^2 + (means - centre)^2), gram = gram)
}

# A column is redundant if the others leave less than this share of its variance, which is 1e-6 of
# its SD. A message names the others whose weights in it are above the second number.
redundancy_tolerance <- 1e-12
min_named_weight <- 1e-5

# Returns the positions of the columns to fit. As in lm(), a column that earlier ones add up to is
# dropped, but not if the prior is there to choose among columns, or they outnumber the rows.
useful_columns <- function(x, moments, kind) {
  names <- colnames(x)
  useful <- which(moments$size > 0)
  if (length(useful) < length(names)) {
    inform(
      "Dropping ", enumerate(names[moments$size == 0], "`"), ": constant in the rows used.",
      class = "gpubayes_redundant"
    )
  }
  if (is.null(moments$gram)) {
    if (kind == "flat") {
      fail(
        "There are ", big_number(ncol(x)), " coefficients and only ", big_number(whole_rows(x)),
        " rows, so a flat prior gives no posterior.\nUse prior_horseshoe() or prior_normal()."
      )
    }
    return(useful)
  }
  if (length(useful) == 0) {
    return(useful)
  }
  gram <- stats::cov2cor(moments$gram[useful, useful, drop = FALSE])
  factors <- qr(gram, tol = redundancy_tolerance)
  independent <- with_far_columns(x, moments, useful, factors$pivot[seq_len(factors$rank)])
  redundant <- setdiff(seq_along(useful), independent)
  if (length(redundant) == 0) {
    return(useful)
  }
  involved <- which(abs(qr.coef(factors, gram[, redundant[1]])) > min_named_weight)
  keeping <- kind %in% c("laplace", "horseshoe")
  inform(
    if (keeping) "Only the prior determines " else "Dropping ",
    enumerate(names[useful[redundant]], "`"), ": ",
    if (length(redundant) > 1) "each is made of other columns, the first" else "it is made",
    " of ", enumerate(names[useful[involved]], "`"), ".",
    class = "gpubayes_redundant"
  )
  if (keeping) useful else useful[independent]
}

# Adds to the `independent` indices among the `useful` columns those that only a far origin makes
# seem redundant. Fails if such an origin leaves the columns too nearly collinear to fit.
with_far_columns <- function(x, moments, useful, independent) {
  on_rows <- function(fun, columns, ...) {
    read <- centred_reader(function(rows) x[rows, columns, drop = FALSE], moments$centre[columns])
    gram <- moments$gram[columns, columns, drop = FALSE]
    names <- colnames(x)[columns]
    fun(..., gram = gram, names = names, read = read, count = nrow(x), pool = sum_over_ranks)
  }
  found <- on_rows(find_uncentred, useful, suspects = setdiff(seq_along(useful), independent))
  refuse_uncentred(Filter(function(far) !far$resolves, found))
  independent <- sort(c(independent, vapply(found, `[[`, integer(1), "column")))
  kept <- useful[independent]
  gram <- stats::cov2cor(moments$gram[kept, kept, drop = FALSE])
  if (is.null(try_cholesky(gram - diag(min_eigenvalue, length(kept))))) {
    refuse_uncentred(found)
    on_rows(check_centred_enough, kept, combinations = null_space(gram, min_eigenvalue))
  }
  independent
}

# Rows with no weight or no trials say nothing, so a flat prior needs the others to fix `columns`.
refuse_unweighted_columns <- function(design, moments, columns) {
  is_used <- weighted_trials(design) > 0
  if (whole_all(is_used)) {
    return(invisible())
  }
  undetermined <- if (is.null(design$factor)) {
    x <- design$x[is_used, columns, drop = FALSE]
    useful <- suppressMessages(useful_columns(x, design_moments(x, design$intercept), "flat"))
    setdiff(colnames(x), colnames(x)[useful])
  } else {
    design <- select_columns(design, columns)
    undetermined_coded_columns(design, keep_columns(moments, columns), is_used)
  }
  if (length(undetermined) > 0) {
    fail(
      "Only rows with a weight of 0 or no trials determine ", enumerate(undetermined, "`"),
      ", so a flat prior gives no posterior.\nLeave those rows out with `subset`, or use ",
      "prior_normal()."
    )
  }
}

keep_columns <- function(moments, columns) {
  c(
    lapply(moments[c("centre", "spread", "size")], `[`, columns),
    list(gram = moments$gram[columns, columns, drop = FALSE])
  )
}
