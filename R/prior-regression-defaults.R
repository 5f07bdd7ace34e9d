# This file has the default priors of a regression: our own, and rstanarm's. Each set is a list of
# the four arguments' priors.

#' rstanarm's default priors
#'
#' Given as `prior` to [gpu_glmer()] or [gpu_glm()], this makes the defaults of all four prior
#' arguments those of `rstanarm::stan_glmer()` and `rstanarm::stan_glm()`, so that the posterior is
#' theirs. `prior_intercept`, `prior_aux` and `prior_covariance` still replace their parts. Given
#' as one of those, it is rstanarm's default for that part alone.
#'
#' | Argument | Prior |
#' |---|---|
#' | `prior` | `prior_normal(0, s, autoscale = TRUE)` |
#' | `prior_intercept` | `prior_normal(m, s, autoscale = TRUE)` |
#' | `prior_aux` | `prior_exponential(1, autoscale = TRUE)` |
#' | `prior_covariance` | `prior_decov()` |
#'
#' `s` is 2.5, or 3.99 with a probit link. `m` is the mean of a gaussian response, and otherwise 0.
#'
#' These priors depend on the units of a random slope's column and of a response with a log link,
#' and they tie the groups' SDs to `sigma`, `shape` or `reciprocal_dispersion`. With few groups they
#' can overrule the data. Use them to reproduce a result of rstanarm.
#'
#' @return A prior for [gpu_glmer()] or [gpu_glm()].
#' @examples
#' gpu_glm(mpg ~ wt, mtcars, prior = prior_rstanarm(), seed = 1)
#' @export
prior_rstanarm <- function() {
  new_prior("rstanarm")
}

# A weakly informative prior is this many times as wide as the data's own scale, as in rstanarm.
weak_prior_width <- 2.5

rstanarm_defaults <- function(family, design) {
  scale <- weak_prior_width * family$rstanarm_scale
  list(
    prior = prior_normal(0, scale, autoscale = TRUE),
    prior_intercept = prior_normal(if (family$additive) whole_mean(design$y) else 0, scale, TRUE),
    prior_aux = prior_exponential(autoscale = TRUE), prior_covariance = prior_decov()
  )
}

# `view` is from least_squares_view(). `moments` are of all its columns, of which `columns` are
# fitted. A scale is 0 if the response is constant, so these are not made by the constructors, which
# would refuse that. The result also has the `unit` of the mean's predictor.
regression_defaults <- function(family, view, moments, columns) {
  geometry <- column_geometry(view, moments, columns)
  level <- typical_predictor(view$family, view)
  baseline <- level * if (view$intercept) 1 else c(view$x %*% geometry$ones)
  residuals <- linked_residuals(view$family, view, baseline)
  unit <- residual_size(view$family, view, residuals)
  # An exact gaussian response bounds the coefficients. With a link function, censoring or outliers
  # nothing does: a steep effect or a skewed column can put them hundreds of scales out, where only
  # a heavy tail yields to the data. But many columns with few rows need the shrinkage of a normal
  # prior.
  many_columns <- 8
  is_bounded <- view$family$additive && is_uncensored(view) && is.null(family$df)
  is_normal <- is_bounded || (is.null(geometry$regression) && length(columns) > many_columns)
  located <- function(location, scale) {
    default_prior(if (is_normal) Inf else 3, location, weak_prior_width * scale)
  }
  is_slope <- seq_along(geometry$ones) > view$intercept
  list(
    prior = located(level * geometry$ones[is_slope], unit / geometry$spreads[is_slope]),
    prior_intercept = located(if (identical(family$categories, "ordered")) -level else level, unit),
    prior_aux = default_aux_prior(family, view, unit),
    prior_covariance = if (length(view$groups) > 0) {
      # Groups can explain only what least squares on the columns leaves.
      has_residuals <- on_any_rank(length(residuals) > 1)
      if (!is.null(geometry$regression) && has_residuals && whole_all(view$is_used)) {
        residuals <- geometry$regression$fit(residuals)$residuals
      }
      new_prior("standardised", df = 3, scale = residual_size(view$family, view, residuals))
    },
    unit = unit
  )
}

default_prior <- function(df, location, scale) {
  fields <- list(location = location, scale = scale)
  do.call(new_prior, c(if (is.finite(df)) list("student_t", df = df) else "normal", fields))
}

# `unit` is that of the mean's predictor.
default_aux_prior <- function(family, view, unit) {
  if (identical(family$categories, "ordered")) {
    default_prior(3, 0, weak_prior_width)
  } else if (family$real) {
    size <- typical_dispersion(family, view, unit)
    is_exact <- is_uncensored(view)
    if (is_exact) new_prior("exponential", rate = 1 / size) else default_prior(3, 0, size)
  } else if (!is.null(family$aux)) {
    new_prior("inverse_root", scale = 1, taper = family$aux_taper(view))
  }
}

# Returns the `ones`, which are the coefficients that make the linear predictor 1 in every row, or
# as near as they can; the `spreads` that the slopes' scales are divided by; and any `regression` on
# the columns.
column_geometry <- function(design, moments, columns) {
  rows <- whole_rows(design$x)
  # With fewer than two rows a column, the columns are nearly collinear by chance.
  regression <- if (length(columns) > 0 && 2 * length(columns) < rows) {
    column_regression(design, moments, columns)
  }
  ones <- double(length(moments$size))
  if (design$intercept) {
    ones[1] <- 1
  } else if (!is.null(regression)) {
    ones[columns] <- regression$inverse %*% sum_over_ranks(colSums(design$x))[columns]
  }
  # A column that is nearly collinear with others, as with year and year^2, needs a large
  # coefficient for a small effect. So a slope's scale comes from its column's residual on the
  # others.
  spreads <- replace(moments$size, moments$size == 0, 1)
  if (!is.null(regression)) spreads[columns] <- 1 / sqrt(regression$variances * (rows - 1))
  list(regression = regression, ones = ones, spreads = spreads)
}

# Prepares least squares on the `columns`, as coded_least_squares() does. With no coded factor, the
# result also has the `inverse` of their cross product.
column_regression <- function(design, moments, columns) {
  centre <- moments$centre
  if (!is.null(design$factor)) {
    return(coded_least_squares(select_columns(design, columns), centre[columns]))
  }
  gram <- moments$gram[columns, columns, drop = FALSE]
  inverse <- invert_gram(gram, min_eigenvalue, min_eigenvalue)
  fit <- function(target) {
    slopes <- double(length(centre))
    products <- sum_over_ranks(crossprod(design$x, target) - centre * sum(target))
    slopes[columns] <- inverse %*% products[columns]
    list(residuals = target - c(design$x %*% slopes) + sum(centre * slopes))
  }
  list(variances = diag(inverse), fit = fit, inverse = inverse)
}

# Returns the link of the mean response, minus the offset.
typical_predictor <- function(family, design) {
  weights <- weighted_trials(design)
  offset <- design$offset %||% 0
  if (identical(family$categories, "unordered")) {
    return(0)
  }
  if (!is.null(family$categories)) {
    threshold <- marginal_thresholds(family, design)[middle_threshold(design)]
    return(-threshold - whole_sum(weights * offset) / whole_sum(weights))
  }
  # Half an event keeps the mean inside the family's range.
  half <- family$discrete / 2
  total <- whole_sum(weights * design$y) + half
  if (family$link_name == "log") {
    top <- whole_max(offset)
    return(log(total) - top - log(whole_sum(weights * exp(offset - top))))
  }
  count <- whole_sum(weights)
  family$link(total / (count + 2 * half)) - whole_sum(weights * offset) / count
}

# Returns the response minus the linear predictor `baseline`, on the scale of the link. A binomial
# response has no such value.
linked_residuals <- function(family, design, baseline) {
  baseline <- baseline + (design$offset %||% 0)
  if (family$additive) {
    return(design$y - baseline)
  }
  if (family$link_name != "log") {
    return(0)
  }
  # Counts of 0 are padded by their expected value, at most 1/2. exp(-700) is still positive.
  padding <- if (family$discrete) exp(pmin(pmax(baseline, -700), log(0.5))) else 0
  log(design$y + padding) - baseline
}

# Returns the residual SD. A link other than the identity has a natural unit, so there it is at
# least that.
residual_size <- function(family, design, residuals) {
  weights <- design$weights %||% 1
  rows <- whole_rows(design$y)
  squares <- whole_sum(weights * residuals^2) / whole_mean(weights)
  max(sqrt(squares / max(rows - 1, 1)), design[["least_unit"]])
}
