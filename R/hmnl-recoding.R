# Finds the columns on which the sampler's coefficients act, where signs make them differ from the
# formula's.
#
# A sign makes a coefficient log-normal, and a sum with a log-normal is not normal. So, unlike the
# others, a model with signs changes when its columns are combined. The sampler's design is the
# formula's times a `recoding`, and the coefficients to report are the recoding times the sampler's.

# Slopes that agree to this many digits differ only by rounding, and a matrix of them with a smaller
# reciprocal condition number than this is singular.
slope_digits <- 12
min_slope_rcond <- 1e-10

# A sign on `price` in `brand * price` is a sign on every brand's slope. Returns the `recoding` with
# a column for each slope, the sampler's `signs`, and the `families` of columns that were recoded.
bind_interactions <- function(signs, choices, is_fixed) {
  term <- choices$coding$assign
  members <- attr(choices$coding$terms, "factors")[-1, , drop = FALSE] > 0
  variables <- lapply(colnames(members), function(label) all.vars(str2lang(label)))
  bound <- list(recoding = diag(length(signs)), signs = signs, families = list())
  for (j in which(signs != 0 & term > 0)) {
    uses <- vapply(variables, function(v) all(variables[[term[j]]] %in% v), NA)
    is_product <- colSums(members < members[, term[j]]) == 0
    # A sign on a function of `price` is about that function. One on `price` is about all its uses.
    loose <- which(term %in% which(uses & !is_product) & signs == 0)
    if (length(loose) > 0 && is.name(str2lang(colnames(members)[term[j]]))) {
      refuse_loose_sign(names(signs)[c(j, loose)], "it has no one slope")
    }
    family <- c(j, which(term %in% setdiff(which(is_product), term[j])))
    if (length(family) == 1) next
    refuse <- function(reason) refuse_loose_sign(names(signs)[family], reason)
    if (sum(term == term[j]) > 1) refuse("its levels cannot all be bound in each combination")
    slopes <- distinct_slopes(choices, family)
    if (all(signs[family] != 0) && all(t(slopes) * signs[family] * signs[j] >= 0)) next
    if (any(bound$signs[family[-1]] != 0)) refuse("they have signs of their own")
    if (nrow(slopes) != length(family) || rcond(slopes) < min_slope_rcond) {
      refuse("there are more slopes than coefficients")
    }
    check_fixed_together(family, is_fixed, names(signs), "make up slopes that have a sign")
    bound$recoding[family, family] <- solve(slopes)
    bound$signs[family] <- signs[j]
    bound$families <- c(bound$families, list(family))
  }
  bound
}

# Each row holds the weights of the coefficients of `family` in one slope of its first column. If
# there are more slopes than columns, it keeps one more than that, and each column's extremes.
distinct_slopes <- function(choices, family) {
  found <- matrix(0, 0, length(family))
  thin <- function(x) {
    x <- x[!duplicated(distinct_rows(x)), , drop = FALSE]
    extremes <- c(apply(x, 2, which.min), apply(x, 2, which.max))
    x[union(utils::head(seq_len(nrow(x)), length(family) + 1), extremes), , drop = FALSE]
  }
  part <- choices[["part"]] %||% choices
  map_chunks(length(part$rows), length(choices$names), function(positions) {
    x <- part$design(positions)[, family, drop = FALSE]
    x <- x[x[, 1] != 0, , drop = FALSE]
    found <<- thin(rbind(found, signif(x / x[, 1], slope_digits)))
  })
  found <- thin(do.call(rbind, from_ranks(found)))
  # With treatment contrasts, this puts each level's slope in the place of its interaction.
  unname(found[do.call(order, rev(as.data.frame(found))), , drop = FALSE])
}

refuse_loose_sign <- function(names, reason) {
  fail(
    "The sign of `", names[1], "` cannot hold, because its effect also depends on ",
    enumerate(names[-1], "`"), ", and ", reason, ".\nA signed number may interact with one ",
    "factor, or with every combination of several. Otherwise remove the sign or those terms."
  )
}

# Returns the default prior's basis, for half_t_prior(). Its `recoding` also centres each signed
# column on the columns that would take up a change of its origin, such as `none`.
logit_directions <- function(choices, bound) {
  k <- length(bound$signs)
  rows <- sampled_tasks(choices)
  values <- recoded_design(choices$design, bound$recoding)(rows$items)
  # A step between ordered levels has two values, which rounding must not split into more.
  is_step <- rep_len(bound$steps > 0, k)
  values[, is_step] <- round(values[, is_step], slope_digits)
  # The mean square of these is that of the differences between two alternatives of a task.
  sizes <- tabulate(rows$owner)[rows$owner]
  x <- centre_in_tasks(values, rows$owner) * sqrt(2 * sizes / pmax(sizes - 1, 1))

  terms <- prior_terms(choices$coding, values)
  variables <- terms$variables[terms$term]
  for (family in bound$families) variables[family] <- list(unique(unlist(variables[family])))
  is_signed <- bound$signs != 0
  is_fixed <- rep_len(bound[["is_fixed"]] %||% FALSE, k)
  term <- replace(terms$term + k * is_fixed, is_signed, -which(is_signed))
  terms <- list(term = match(term, unique(term)), variables = variables[!duplicated(term)])
  blank <- if (has_none(choices$coding$none)) values[, k] != 0 else FALSE
  # In WTP space the price's value in money is -1 for everyone.
  is_shared <- replace(is_fixed, bound[["price"]], TRUE)
  found <- term_directions(x, values, terms, choices$spread, !is_signed, blank, is_shared)

  if (has_none(choices$coding$none) && is_signed[k] && any(found$is_quantity)) {
    fail(
      "A sign on `none` would compare it with a product that has 0 in ",
      enumerate(choices$coding$names[found$is_quantity], "`"), ", and so would depend on where ",
      "that 0 lies.\nRemove the sign."
    )
  }
  only <- function(columns) replace(diag(k), columns[col(diag(k))], found$centring[, columns])
  list(
    centring = only(!is_signed), recoding = bound$recoding %*% only(is_signed & !is_step),
    terms = terms$term, directions = found$directions, frames = found$frames,
    is_quantity = found$is_quantity
  )
}
