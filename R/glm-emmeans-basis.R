# Writes the cells of emmeans' reference grid as linear functions of some draws.
#
# A basis has the matrix `x` of those functions; which of its columns `is_known`; the `draws` of
# their coefficients; and `null`, whose orthonormal columns span what the data cannot determine.

# `design` is from new_regression_design(), and so has the dropped columns too.
linear_basis <- function(fit, role, design) {
  part <- part_for(design, role)
  own <- if (role == "mean") {
    list(columns = fit$columns, aliases = fitted_aliases(fit))
  } else {
    fit$others[[role]]
  }
  all <- seq_along(column_names(part))
  x <- cbind(expand_columns(part, all), part$basis)
  is_known <- c(all %in% own$columns, rep(TRUE, ncol(x) - length(all)))
  scales <- rep(1, ncol(x))
  null <- matrix(0, ncol(x), 0)
  if (!all(is_known)) {
    # emmeans judges a row against its length, so a column with large values would hide the others.
    sizes <- pmax(abs(own$aliases$centre), own$aliases$size)
    scales[all] <- ifelse(sizes > 0, sizes, 1)
    null <- qr.Q(qr(scales * alias_directions(own$aliases, ncol(x)), tol = 0))
  }
  predictors <- Filter(function(predictor) predictor$role == role, fit_predictors(fit))
  draws <- do.call(cbind, lapply(predictors, function(predictor) {
    indices <- c(predictor$fixed, fit$places[["basis"]][predictor[["basis"]]])
    draws <- pooled_draws(fit, indices)
    draws[, is.na(indices)] <- 0
    draws * along_rows(scales[is_known], draws)
  }))
  x <- x / along_rows(scales, x)
  for_each <- function(x) if (length(predictors) == 1) x else diag(length(predictors)) %x% x
  list(
    x = for_each(x), null = for_each(null), is_known = rep(is_known, length(predictors)),
    draws = draws
  )
}

# Returns a column for each dropped one: the coefficients, of `count` columns, that change no fitted
# row. `aliases` are from column_aliases(). Only a design with an intercept has centres.
alias_directions <- function(aliases, count) {
  directions <- matrix(0, count, length(aliases$dropped))
  directions[aliases$columns, seq_len(ncol(aliases$weights))] <- -aliases$weights
  directions[cbind(aliases$dropped, seq_along(aliases$dropped))] <- 1
  centres <- c(aliases$centre, double(count - length(aliases$centre)))
  directions[1, ] <- directions[1, ] - c(centres %*% directions)
  directions
}

# An expected response is not linear in the coefficients, so each cell has draws of its own.
expected_basis <- function(fit, target, design, rows, offset) {
  is_known <- Reduce(`&`, lapply(target$roles, function(role) {
    basis <- linear_basis(fit, role, design)
    # This is emmeans' own test.
    (rowSums((basis$x %*% basis$null)^2) <= 1e-8 * rowSums(basis$x^2))[seq_len(nrow(rows))]
  }))
  is_known <- rep(is_known, max(length(target$categories), 1))
  advice <- "Use a smaller reference grid."
  check_size(length(is_known), length(is_known), advice)
  terms <- read_re_form(fit, NA, roles = target$roles)
  reader <- row_reader(fit, rows, terms, offset)
  draws <- suppressWarnings(
    fill_quantity(fit, reader, regression_draws(fit), terms, target, advice),
    classes = "gpubayes_not_estimable"
  )
  x <- diag(length(is_known))
  list(
    x = x, null = x[, !is_known, drop = FALSE], is_known = is_known,
    draws = matrix(draws, nrow(draws))[, is_known, drop = FALSE]
  )
}
