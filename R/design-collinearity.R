# This file distinguishes linearly dependent columns from those that are only nearly collinear
# because a variable lies far from 0.
#
# A Gram matrix cannot tell them apart, since it loses any component below a millionth of a column.
# That is all that separates year^3 from the lower powers, or a time's product with a factor from
# the factor.
#
# These thresholds sit in the wide gaps between the two cases, so their exact values matter little.
collinearity_limits <- list(
  weight = 1e-5, # A column with less weight than this, relative to the suspect, is not involved.
  far_involved = 10, # An involved column is far from 0 at this many SDs,
  far_other = 1e4, # and any other column at this many.
  far_power = 1e5, # Beyond this many SDs, rounding can hide the curvature of a power.
  degree = 1e-4, # An estimated degree this near to an integer is that of a power.
  resolved = 0.1, # The Gram matrix resolves a residual that it gives to this relative error.
  refined = 1e-12, # Iterative refinement stops at this relative change.
  constant = 1e-13 # A smaller relative spread is rounding error.
)

# The `suspects` are the columns of `gram` that are nearly linear combinations of the others.
# `read(indices)` gives, for some of 1:count, the columns' `values` and the rows `x` that `gram` is
# the cross product of. `pool` adds other ranks' sums, if they have rows that `read` does not give.
#
# The result has an entry for each suspect that only lacks centring: its `column`, the names of the
# columns `involved` and of those `far` from 0, and whether `gram` `resolves` its residual.
find_uncentred <- function(gram, names, suspects, read, count, width = ncol(gram),
                           pool = identity) {
  if (reads_as_released() || length(suspects) == 0 || length(suspects) == ncol(gram)) {
    return(list())
  }
  limits <- collinearity_limits
  sum_over_rows <- function(fun) {
    total <- 0
    map_chunks(count, width, function(indices) {
      total <<- total + fun(read(indices))
      NULL
    })
    pool(total)
  }
  combinations <- residual_combinations(gram, suspects, sum_over_rows)
  origins <- column_origins(sum_over_rows)
  residuals <- sum_over_rows(function(rows) c(nrow(rows$x), colSums((rows$x %*% combinations)^2)))
  rounding <- text_precision * c(origins$size %*% abs(combinations))
  is_real <- sqrt(residuals[-1] / residuals[1]) > rounding |
    is_rounded_power(combinations, suspects, origins)
  in_gram <- colSums(combinations * gram %*% combinations) / residuals[-1]
  found <- lapply(which(is_real), function(i) {
    parts <- abs(combinations[, i]) * sqrt(diag(gram))
    is_involved <- parts > limits$weight * parts[suspects[i]]
    is_far <- origins$distance > ifelse(is_involved, limits$far_involved, limits$far_other)
    # With no far variable and no product, what is left is the rounding of the user's own numbers.
    if (any(is_far) || any(grepl(":", names[is_involved], fixed = TRUE))) {
      list(
        column = suspects[i], involved = names[is_involved], far = names[is_far],
        resolves = isTRUE(abs(in_gram[i] - 1) < limits$resolved)
      )
    }
  })
  Filter(Negate(is.null), found)
}

# Returns, for each suspect, the column weights that give its least-squares residual on the others.
# The normal equations lose up to 12 of 16 digits, so each step of iterative refinement recovers at
# least 4.
residual_combinations <- function(gram, suspects, sum_over_rows) {
  size <- sqrt(diag(gram))[-suspects]
  factors <- qr(gram[-suspects, -suspects, drop = FALSE] / outer(size, size), LAPACK = TRUE)
  regress <- function(products) qr.coef(factors, products[-suspects, , drop = FALSE] / size) / size
  combinations <- matrix(0, ncol(gram), length(suspects))
  combinations[cbind(suspects, seq_along(suspects))] <- 1
  combinations[-suspects, ] <- -regress(gram[, suspects, drop = FALSE])
  tolerance <- collinearity_limits$refined * sqrt(diag(gram))[suspects]
  for (step in 1:4) {
    products <- sum_over_rows(function(rows) crossprod(rows$x, rows$x %*% combinations))
    change <- regress(products)
    combinations[-suspects, ] <- combinations[-suspects, ] - change
    if (all(colSums(abs(change) * size) < tolerance)) break
  }
  combinations
}

# Returns each column's root mean square `size`, its `mean`, and the `distance` of its absolute
# values from 0 in their own SDs. The distance ignores zeros, which an interaction with a factor
# makes.
column_origins <- function(sum_over_rows) {
  sums <- sum_over_rows(function(rows) {
    x <- rows$values
    cbind(nrow(x), colSums(x != 0), colSums(x), colSums(abs(x)), colSums(x^2))
  })
  typical <- sums[, 4] / pmax(sums[, 2], 1)
  squares <- sum_over_rows(function(rows) {
    colSums((abs(rows$values) - along_rows(typical, rows$values))^2 * (rows$values != 0))
  })
  spread <- sqrt(squares / pmax(sums[, 2], 1))
  list(
    size = sqrt(sums[, 5] / sums[, 1]), mean = sums[, 3] / sums[, 1],
    distance = ifelse(spread > collinearity_limits$constant * typical, typical / spread, 0)
  )
}

# The square of a time that spans a few minutes is linear to within its rounding error. It is
# recognised by its elasticity: near its mean, a product of degree d changes d times as fast, in
# proportion, as its factors do.
is_rounded_power <- function(combinations, suspects, origins) {
  degree <- 1 - c(origins$mean %*% combinations) / origins$mean[suspects]
  origins$distance[suspects] > collinearity_limits$far_power & degree > 1.5 &
    abs(degree - round(degree)) < collinearity_limits$degree
}

# Fails with the first problem that find_uncentred() has `found`, if any.
refuse_uncentred <- function(found) {
  if (length(found) == 0) {
    return(invisible())
  }
  involved <- found[[1]]$involved
  far <- found[[1]]$far
  is_named <- vapply(far, function(name) any(grepl(name, involved, fixed = TRUE)), logical(1))
  variable <- if (length(far) > 0) paste0("`", far[which.max(is_named)], "`") else "a variable"
  fail(
    "The columns ", enumerate(involved, "`", most = 12), " are too nearly collinear to fit, ",
    "because ", variable, " varies little for its distance from 0.\nCentre it before it enters a ",
    "product or a power: subtract a typical value, such as the first date or the mean price."
  )
}

# Does the same for the `combinations` from null_space(gram).
check_centred_enough <- function(combinations, gram, names, read, count, ...) {
  if (ncol(combinations) > 0) {
    suspects <- qr(t(combinations), LAPACK = TRUE)$pivot[seq_len(ncol(combinations))]
    refuse_uncentred(find_uncentred(gram, names, suspects, read, count, ...))
  }
}

# Makes a `read` function for find_uncentred() from one that gives rows of `values`.
centred_reader <- function(values_at, centre) {
  function(indices) {
    values <- values_at(indices)
    list(values = values, x = values - along_rows(unname(centre), values))
  }
}
