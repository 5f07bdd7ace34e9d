# The default priors of gpu_hmnl() and gpu_hlm(): half-t SDs along the design's directions.
# src/mcmc/panel/population_prior.h has the distribution.

# `directions` have the half-t's scales as their lengths, and `terms` says which share a scale.
# `mean_sds` and `effect_sds` are the SDs of the normal priors in those lengths, and `least` is the
# share of them below which an SD is cut off.
half_t_prior <- function(names, centre, directions, terms, z, df, mean_sds, effect_sds, least) {
  # Inverting columns of one size keeps the digits, whatever the units.
  sizes <- sqrt(rowSums(directions^2))
  inverse <- solve(directions / sizes, tol = 0) / rep(sizes, each = length(sizes))
  prior <- new_prior(
    "half_t",
    mubar = stats::setNames(centre, names), mean_precision = crossprod(inverse / mean_sds),
    nu = length(names) - 1 + df, directions = directions, terms = terms,
    V = tcrossprod(least * directions)
  )
  if (!is.null(z)) prior$Ad <- kronecker(crossprod(z) / nrow(z), crossprod(inverse / effect_sds))
  prior
}

# `found` is from logit_directions(). A priori, each attribute moves utilities by about 1 between
# respondents. bench/jobs/priors.R checks these choices by simulation.
default_logit_prior <- function(found, signs, z, components) {
  is_signed <- signs != 0
  # A component with no respondents is a draw from the prior, and exp() of a wild draw would swamp
  # the mixture's moments.
  tame <- components > 1 && any(is_signed)
  directions <- found$directions
  centre <- double(length(signs))
  centre[is_signed] <- log(diag(directions)[is_signed])
  directions[, is_signed] <- diag(if (tame) 0.35 else 0.7, length(signs))[, is_signed]
  prior <- half_t_prior(
    names(signs), centre, directions, found$terms, z,
    df = if (tame) 30 else 10, mean_sds = ifelse(is_signed, 3, 4), effect_sds = 1, least = 1e-3
  )
  prior$a <- rep(5, components)
  prior
}

# A priori, each term may account for all of the response's variation.
default_linear_prior <- function(design, pooled, noise, z) {
  k <- length(design$names)
  count <- length(design$rows)
  x <- design$design(evenly(min(count, sampled_values %/% k), count))[, seq_len(k), drop = FALSE]
  terms <- prior_terms(design$coding, x)
  spread <- sqrt(diag(design$covariance))
  unit <- spread[k + 1]
  spread <- ifelse(spread > 0, spread, abs(design$centre))[seq_len(k)]
  prior <- half_t_prior(
    design$names, pooled$coefficients, unit * term_directions(x, x, terms, spread)$directions,
    terms$term, z,
    df = 4, mean_sds = 10, effect_sds = 10, least = 1e-4 * sqrt(noise) / unit
  )
  prior[c("nu.e", "ssq")] <- list(3, rep(noise, length(design$ids)))
  prior
}

# The fields of src/mcmc/panel/population_prior.h.
half_t_fields <- function(prior) {
  k <- length(prior$mubar)
  list(
    centre = matrix(c(prior$mubar, double(NROW(prior[["Ad"]]))), k), degrees = prior$nu,
    scale = prior$V, directions = prior$directions, terms = prior$terms - 1L, weight = matrix(0),
    mean_precision = prior$mean_precision, shared_precision = prior[["Ad"]] %||% double(),
    concentration = prior[["a"]] %||% 1
  )
}

#' @export
format.gpubayes_prior_half_t <- function(x, ...) {
  "the default, with half-t SDs scaled to the data"
}
