# The directions in which the units of a panel differ a priori, one set for each term of the
# formula.
#
# They follow the design, so that another unit, origin or baseline level gives the same model. A
# term's size counts each of its distinct values once, so that a rare value does not widen it.

# How many values of the design are looked at.
sampled_values <- 2^20

# The `term` of each of the design's `columns`, and each term's `variables`. The intercept and the
# none option have no variables.
prior_terms <- function(coding, columns) {
  term <- coding$assign
  labels <- attr(coding$terms, "term.labels")
  variables <- lapply(term, function(t) if (t > 0) all.vars(str2lang(labels[t])))
  first <- 1
  for (j in seq_along(term)[-1]) {
    if (term[j] > 0 && all(term[first:j] > 0) && are_levels(columns[, first:j])) {
      is_alone <- function(column) sum(coding$assign == coding$assign[column]) == 1
      if (is_alone(first) && is_alone(j)) {
        term[j] <- term[first]
        next
      }
    }
    first <- j
  }
  term <- match(term, unique(term))
  list(term = term, variables = lapply(split(variables, term), function(x) unique(unlist(x))))
}

# Whether the last column is one more level of a factor that was given as dummies or effects codes.
# MaxDiff's items are such dummies, negated where the worst is chosen.
are_levels <- function(columns) {
  last <- columns[, ncol(columns)]
  is_code <- function(x) all(x == 0 | abs(x) == 1)
  shared <- last != 0 & rowSums(columns != 0) > 1
  is_code(last) && is_code(columns[, 1]) && all(columns[shared, ] == -1)
}

# Numbers the distinct rows of a matrix.
distinct_rows <- function(x) {
  key <- integer(nrow(x))
  for (j in seq_len(ncol(x))) {
    key <- key * as.double(nrow(x)) + match(x[, j], x[, j])
    key <- match(key, key)
  }
  key
}

# `values` are rows of the design, and `x` the same rows as the likelihood feels them. `terms` are
# from prior_terms(). Only `free` columns may take up a part of another. Rows that are `blank` have
# no attributes. `spread` is the size of each column, for one that these rows leave out.
#
# `x %*% centring` is each term less its regression on the terms that it rests on. Each term's
# columns of `x %*% centring %*% directions` are orthogonal, with mean squares that add up to 1.
term_directions <- function(x, values, terms, spread, free = TRUE, blank = FALSE) {
  k <- ncol(x)
  root <- qr.R(qr(rbind(x, matrix(0, k, k)), tol = 0))
  is_free <- rep_len(free, k)
  own <- lapply(seq_along(terms$variables), function(t) terms$term == t)
  inside <- lapply(seq_along(own), function(t) {
    is_inside <- vapply(terms$variables, function(v) all(v %in% terms$variables[[t]]), NA)
    is_earlier <- seq_along(own) < t | lengths(terms$variables) == 0 | !any(is_free[own[[t]]])
    (is_inside & is_earlier)[terms$term] & is_free & !own[[t]]
  })
  keys <- lapply(own, function(columns) {
    own_values <- values[, columns, drop = FALSE]
    distinct_rows(if (all(own_values %in% -1:1)) abs(own_values) else own_values)
  })
  # A quantity has more values than a factor with as many columns could have.
  is_quantity <- (lengths(lapply(keys, unique)) > vapply(own, sum, 1L) + 1)[terms$term]
  for (t in seq_along(own)) is_quantity[own[[t]]] <- any(is_quantity[own[[t]] | inside[[t]]])

  centring <- directions <- diag(k)
  for (t in seq_along(own)) {
    columns <- own[[t]]
    factors <- is_free & !is_quantity & any(is_quantity[columns])
    slopes <- term_regression(root, columns, inside[[t]], factors)
    centring[, columns] <- centring[, columns] - slopes
    used <- which(rowSums(centring[, columns, drop = FALSE] != 0) > 0)
    left <- x[, used, drop = FALSE] %*% centring[used, columns, drop = FALSE]
    key <- distinct_rows(do.call(cbind, keys[unique(c(t, terms$term[inside[[t]]]))]))
    is_counted <- rep_len(!blank | length(terms$variables[[t]]) == 0, nrow(x))
    weights <- is_counted / pmax(tabulate(key[is_counted], nrow(x))[key], 1)
    if (any(is_quantity[columns])) {
      white <- left %*% whitener(left, weights, spread[columns])
      weights <- weights * outlier_weights(white, weights)
    }
    directions[columns, columns] <- whitener(left, weights, spread[columns]) / sqrt(sum(columns))
  }
  list(centring = centring, directions = directions, is_quantity = is_quantity)
}

# The lower triangular matrix that makes the columns of `x` orthonormal under those weights.
whitener <- function(x, weights, spread) {
  gram <- crossprod(x * sqrt(weights / sum(weights)))
  is_missed <- !(diag(gram) > 1e-24 * spread^2)
  gram[is_missed, ] <- gram[, is_missed] <- 0
  diag(gram)[is_missed] <- spread[is_missed]^2
  t(chol(invert_gram(gram)))
}

# One extreme price would otherwise make every plausible slope look huge. These weights fall from 1
# to 0 around five times the rows' typical length.
outlier_weights <- function(x, weights) {
  lengths <- sqrt(rowSums(x^2))
  sorted <- order(lengths)
  shares <- cumsum((weights * (lengths > 1e-9 * max(lengths)))[sorted])
  # The mean log of the middle half varies smoothly, where a median would jump between tied values.
  middle <- diff(pmin(pmax(c(0, shares), max(shares) / 4), max(shares) * 3 / 4))
  typical <- exp(sum((middle * log(lengths[sorted]))[middle > 0]) / sum(middle))
  if (is.finite(typical)) 1 / (1 + (lengths / (5 * typical))^6) else 1
}

# The coefficients of a term's `columns` on those `inside` it, in a design with the triangular
# factor `root`. A quantity is also regressed on the `factors` if they explain much of it: as when
# only some brands have it, or when a row of zeros stands for none.
term_regression <- function(root, columns, inside, factors) {
  target <- root[, columns, drop = FALSE]
  regress <- function(on) {
    result <- 0 * target
    if (any(on)) result[on, ] <- qr.coef(qr(root[, on, drop = FALSE], tol = 1e-12), target)
    replace(result, is.na(result), 0)
  }
  left <- function(coefficients) colSums((target - root %*% coefficients)^2)
  narrow <- regress(inside)
  wide <- regress(inside | factors)
  if (any(left(wide) < 0.95 * left(narrow))) wide else narrow
}
