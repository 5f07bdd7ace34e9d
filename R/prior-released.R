# A checkpoint of version 0.5.0 resumes under the default priors that it began with, so the
# constants here must not change. For a regression those priors are rstanarm's. For a panel they are
# the inverse Wisharts below.

released_weight <- 0.05 # The prior mean is worth this many units.

# A priori, each independent way in which alternatives differ moves utilities by about 1 between
# respondents. So does one SD of a covariate.
released_logit_prior <- function(choices, signs, z, components) {
  free <- signs == 0
  covariance <- diag(0.5, length(signs))
  if (any(free)) {
    covariance[free, free] <- invert_gram(choices$gram[free, free, drop = FALSE])
  }
  # A component with no respondents is a draw from the prior, and exp() of an extreme draw would
  # dominate the mixture's moments. So a mixture with signs gets a narrower prior.
  narrow <- components > 1 && !all(free)
  extra <- if (narrow) 15 else 3
  prior <- new_prior(
    "default",
    mubar = unit_utility_centre(choices$spread, signs), Amu = if (narrow) 0.5 else released_weight,
    nu = length(signs) + extra, V = (extra - 1) * covariance
  )
  if (!is.null(z)) {
    prior$Ad <- kronecker(crossprod(z) / nrow(z), chol2inv(chol(covariance)))
  }
  prior
}

# A priori, each independent direction of the design moves the response between units by about the
# noise. The inverse Wishart's heavy tail lets the data say much more.
released_linear_prior <- function(pooled, noise, z) {
  weight <- diag(released_weight, 1 + NCOL(z) * !is.null(z))
  if (!is.null(z)) {
    weight[-1, -1] <- released_weight * crossprod(z) / nrow(z)
  }
  k <- length(pooled$coefficients)
  new_prior(
    "default",
    Deltabar = rbind(pooled$coefficients, matrix(0, nrow(weight) - 1, k)), A = weight,
    nu = k + 3, V = noise * pooled$inverse_gram, nu.e = 3, ssq = noise
  )
}

#' @export
format.gpubayes_prior_default <- function(x, ...) {
  "an inverse Wishart, scaled to the data"
}

# The last entry of a unit's triangular factor is the square root of its own fit's residual sum of
# squares.
released_noise <- function(design, pooled) {
  k <- length(design$names)
  df <- diff(design$unit_starts) - k
  squares <- design$factors[choose(k + 2, 2) * which(df > 0)]^2
  noise <- if (any(df > 0)) sum(squares) / sum(df[df > 0]) else pooled$variance
  refuse_exact_fit(noise, design)
}
