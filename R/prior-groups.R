# This file completes the prior of a regression's group terms.

# The result is NULL if there are no groups. Otherwise it has
#   covariance  a row for each term: regularization, and decov()'s concentration, shape and scale
# and, unless the prior is decov(),
#   given_sds   the prior before scaling
#   group_sds   a table for each grouping factor, with a row for each column: kind, location, scale
#               and df, to be truncated at 0
#   bases       for the default, each factor's orthogonal_basis(), to which the prior applies
# `is_mean` says which groups are in the mean's predictor. Only they have the `unit` of autoscaling,
# and the `decov_unit` that multiplies the scale of decov().
complete_group_prior <- function(prior, groups, unit, decov_unit, is_mean) {
  if (is.null(prior)) {
    return(NULL)
  }
  terms <- unlist(use.names = FALSE, Map(function(group, name) {
    paste(vapply(split(colnames(group$z), block_of(group)), toString, character(1)), "by", name)
  }, groups, names(groups)))
  kind <- prior_kind(prior)
  decov <- if (kind == "decov") prior else prior_decov()
  result <- list(covariance = recycle_fields(unclass(decov), terms, "group term"))
  if (kind == "decov") {
    units <- rep(ifelse(is_mean, decov_unit, 1), lengths(lapply(groups, `[[`, "blocks")))
    result$covariance$scale <- result$covariance$scale * units
    return(result)
  }
  c(result, list(given_sds = prior), switch(kind,
    standardised = standardised_sd_priors(prior, groups, ifelse(is_mean, prior$scale, 1)),
    list(group_sds = given_sd_priors(prior, groups, ifelse(is_mean, unit, 1)))
  ))
}

block_of <- function(group) {
  rep(seq_along(group$blocks), group$blocks)
}

# Returns a table with a row for each of the `labels`, from `fields` that have one value or one for
# each.
recycle_fields <- function(fields, labels, noun) {
  columns <- Map(function(values, field) {
    is_each <- length(values) == length(labels) && is.null(names(values))
    if (length(values) != 1 && !is_each) {
      fail(
        "`", field, "` in `prior_covariance` must have one value, or an unnamed one for each ",
        noun, " in this order: ", paste(labels, collapse = "; "), "."
      )
    }
    rep_len(as.double(values), length(labels))
  }, fields, names(fields))
  structure(columns, class = "data.frame", row.names = labels)
}

given_sd_priors <- function(prior, groups, units) {
  z <- lapply(groups, `[[`, "z")
  labels <- unlist(Map(paste, lapply(z, colnames), "by", names(groups)), use.names = FALSE)
  table <- recycle_fields(prior_fields(prior), labels, "SD")
  if (prior$autoscale) {
    spreads <- unlist(lapply(z, apply, 2, whole_sd), use.names = FALSE)
    units <- rep(units, vapply(z, ncol, 1L))
    table$scale <- table$scale * units / ifelse(is.finite(spreads) & spreads > 0, spreads, 1)
  }
  table$kind <- prior_kind(prior)
  stats::setNames(split(table, rep(seq_along(z), vapply(z, ncol, 1L))), names(groups))
}

standardised_sd_priors <- function(prior, groups, scales) {
  found <- lapply(groups, orthogonal_basis)
  list(
    group_sds = Map(function(own, scale) {
      data.frame(kind = "student_t", location = 0, scale = scale / own$sizes, df = prior$df)
    }, found, scales),
    bases = lapply(found, `[[`, "basis")
  )
}

# `z %*% basis` is each column's residual from its regression on the earlier columns of its term,
# and `sizes` are the root mean squares of those. So beside an intercept a column is centred, and
# its origin does not matter. The identity is given as NULL.
orthogonal_basis <- function(group) {
  basis <- diag(ncol(group$z))
  sizes <- sqrt(column_mean_squares(group$z))
  for (block in Filter(function(x) length(x) > 1, split(seq_along(sizes), block_of(group)))) {
    factors <- qr(whole_triangles(group$z[, block, drop = FALSE]), tol = rank_tolerance)
    own <- block[factors$pivot[seq_len(factors$rank)]]
    if (length(own) < 2) next
    qr_factor <- qr.R(factors)[seq_along(own), seq_along(own)]
    basis[own, own] <- backsolve(qr_factor / diag(qr_factor), diag(length(own)))
    sizes[own] <- abs(diag(qr_factor)) / sqrt(whole_rows(group$z))
  }
  list(
    basis = if (any(basis[upper.tri(basis)] != 0)) basis, sizes = replace(sizes, sizes == 0, 1)
  )
}

column_mean_squares <- function(x) {
  diag(whole_gram(x, double(ncol(x)))) / whole_rows(x)
}

# Returns lines of text for a completed regression prior.
format_group_prior <- function(x) {
  if (!is.null(x$group_sds)) {
    is_correlated <- sum(vapply(x$group_sds, nrow, 1L)) > nrow(x$covariance)
    return(c(paste0("Group SDs", format_sd_prior(x)), if (is_correlated) "Correlations: LKJ(1)"))
  }
  terms <- vapply(seq_len(NROW(x$covariance)), function(term) {
    format(do.call(prior_decov, x$covariance[term, ]))
  }, character(1))
  if (length(terms) > 0 && all(terms == terms[1])) {
    return(paste("Group terms:", terms[1]))
  }
  sprintf("%s: %s", row.names(x$covariance), terms)
}

format_sd_prior <- function(x) {
  scales <- unlist(lapply(x$group_sds, `[[`, "scale"), use.names = FALSE)
  if (prior_kind(x$given_sds) != "standardised") {
    return(paste(":", format_scaled_prior(x$given_sds, scales)))
  }
  paste0(
    if (any(lengths(x$bases) > 0)) " (columns centred)", ": ",
    format(new_prior("student_t", df = x$given_sds$df, location = 0, scale = scales))
  )
}
