# Tells columns that are redundant from those that only seem so, because a variable lies far from 0.
#
# A cross product cannot tell them apart, since it loses what is under a millionth of a column: all
# that sets year^3 apart from the lower powers, or a time's product with a factor from the factor.

# The `suspects` among the columns of `gram` are nearly made of the others. `read(indices)` gives,
# for some of 1:count, the columns' `values` and the rows `x` that `gram` is the cross product of.
#
# The result has an entry for each suspect that only an origin makes seem so: its `column`, the
# `names` of those `involved` and of those `far` from 0, and whether `gram` `resolves` its residual.
far_origins <- function(gram, names, suspects, read, count, width = ncol(gram)) {
  if (reads_as_released() || length(suspects) == 0 || length(suspects) == ncol(gram)) {
    return(list())
  }
  over_rows <- function(fun) {
    total <- 0
    map_chunks(count, width, function(indices) {
      total <<- total + fun(read(indices))
      NULL
    })
    total
  }
  combinations <- least_combinations(gram, suspects, over_rows)
  origins <- column_origins(over_rows)
  residuals <- over_rows(function(rows) c(nrow(rows$x), colSums((rows$x %*% combinations)^2)))
  # A file of text keeps 15 digits.
  rounding <- 1e-14 * c(origins$size %*% abs(combinations))
  is_real <- sqrt(residuals[-1] / residuals[1]) > rounding |
    is_lost_power(combinations, suspects, origins)
  in_gram <- colSums(combinations * gram %*% combinations) / residuals[-1]
  found <- lapply(which(is_real), function(i) {
    parts <- abs(combinations[, i]) * sqrt(diag(gram))
    is_involved <- parts > 1e-5 * parts[suspects[i]]
    is_far <- origins$distance > ifelse(is_involved, 10, 1e4)
    # With no far variable and no product, what is left is the rounding of the user's own numbers.
    if (any(is_far) || any(grepl(":", names[is_involved], fixed = TRUE))) {
      list(
        column = suspects[i], involved = names[is_involved], far = names[is_far],
        resolves = isTRUE(abs(in_gram[i] - 1) < 0.1)
      )
    }
  })
  Filter(Negate(is.null), found)
}

# For each suspect, the weights of the columns that give its residual on the others. The normal
# equations lose up to 12 of 16 digits, so each step with the rows themselves recovers at least 4.
least_combinations <- function(gram, suspects, over_rows) {
  size <- sqrt(diag(gram))[-suspects]
  factors <- qr(gram[-suspects, -suspects, drop = FALSE] / outer(size, size), LAPACK = TRUE)
  regress <- function(products) qr.coef(factors, products[-suspects, , drop = FALSE] / size) / size
  combinations <- matrix(0, ncol(gram), length(suspects))
  combinations[cbind(suspects, seq_along(suspects))] <- 1
  combinations[-suspects, ] <- -regress(gram[, suspects, drop = FALSE])
  for (step in 1:4) {
    products <- over_rows(function(rows) crossprod(rows$x, rows$x %*% combinations))
    change <- regress(products)
    combinations[-suspects, ] <- combinations[-suspects, ] - change
    if (all(colSums(abs(change) * size) < 1e-12 * sqrt(diag(gram))[suspects])) break
  }
  combinations
}

# Each column's root mean square `size` and its `mean`, and the `distance` from 0 of its absolute
# values in their own SDs. Zeros are left out of that, as they are where a factor switches it off.
column_origins <- function(over_rows) {
  sums <- over_rows(function(rows) {
    x <- rows$values
    cbind(nrow(x), colSums(x != 0), colSums(x), colSums(abs(x)), colSums(x^2))
  })
  typical <- sums[, 4] / pmax(sums[, 2], 1)
  squares <- over_rows(function(rows) {
    colSums((abs(rows$values) - along_rows(typical, rows$values))^2 * (rows$values != 0))
  })
  spread <- sqrt(squares / pmax(sums[, 2], 1))
  list(
    size = sqrt(sums[, 5] / sums[, 1]), mean = sums[, 3] / sums[, 1],
    distance = ifelse(spread > 1e-13 * typical, typical / spread, 0)
  )
}

# The square of a time within a few minutes bends by less than its own rounding error. But near its
# mean a product of degree d changes d times as fast, in proportion, as its factors do.
is_lost_power <- function(combinations, suspects, origins) {
  degree <- 1 - c(origins$mean %*% combinations) / origins$mean[suspects]
  origins$distance[suspects] > 1e5 & degree > 1.5 & abs(degree - round(degree)) < 1e-4
}

# Fails with the first of what far_origins() has `found`, if anything.
refuse_far_origins <- function(found) {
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

# The same, for the `combinations` from null_space(gram).
refuse_far_combinations <- function(combinations, gram, names, read, count, width = ncol(gram)) {
  if (ncol(combinations) > 0) {
    suspects <- qr(t(combinations), LAPACK = TRUE)$pivot[seq_len(ncol(combinations))]
    refuse_far_origins(far_origins(gram, names, suspects, read, count, width))
  }
}

# A `read` for far_origins(), from a function that gives rows of `values`.
centred_reader <- function(values_at, centre) {
  function(indices) {
    values <- values_at(indices)
    list(values = values, x = values - along_rows(unname(centre), values))
  }
}
