# Completes the priors of gpu_hmnl() and gpu_hlm().
#
# The defaults have the form of bayesm's, with scales taken from the design, so that another unit of
# measure, or another baseline level, gives the same model.

default_weight <- 0.05 # how many respondents or units the prior mean is worth

check_prior <- function(prior) {
  if (!is.null(prior) && !inherits(prior, c("gpubayes_prior_bayesm", "gpubayes_prior_default"))) {
    fail("`prior` must be NULL or the result of prior_bayesm(), not ", describe(prior), ".")
  }
  prior
}

# The inverse of a mean outer product. Directions that too few data leave out get a finite value.
invert_gram <- function(gram) {
  sizes <- outer(sqrt(diag(gram)), sqrt(diag(gram)))
  spectrum <- eigen(gram / sizes, symmetric = TRUE)
  values <- replace(spectrum$values, spectrum$values < 1e-12, 1)
  crossprod(t(spectrum$vectors) / sqrt(values)) / sizes
}

# A priori, each independent way in which alternatives differ moves utilities by about 1 between
# respondents. So does one SD of a covariate.
default_logit_prior <- function(choices, signs, z, components) {
  free <- signs == 0
  covariance <- diag(0.5, length(signs))
  if (any(free)) {
    covariance[free, free] <- invert_gram(choices$gram[free, free, drop = FALSE])
  }
  # A component with no respondents is a draw from the prior, and exp() of a wild draw would swamp
  # the mixture's moments.
  tame <- components > 1 && !all(free)
  extra <- if (tame) 15 else 3
  prior <- new_prior(
    "default",
    mubar = unit_utility_centre(choices$spread, signs), Amu = if (tame) 0.5 else default_weight,
    nu = length(signs) + extra, V = (extra - 1) * covariance
  )
  if (!is.null(z)) {
    prior$Ad <- kronecker(crossprod(z) / nrow(z), chol2inv(chol(covariance)))
  }
  prior
}

# 0, or for a signed coefficient the log of the size that moves utilities by 1.
unit_utility_centre <- function(spread, signs) {
  unname(ifelse(signs == 0, 0, -log(spread)))
}

# A priori, each independent direction of the design moves the response between units by about the
# noise. The inverse Wishart's heavy tail lets the data say much more.
default_linear_prior <- function(pooled, noise, z) {
  weight <- diag(default_weight, 1 + NCOL(z) * !is.null(z))
  if (!is.null(z)) {
    weight[-1, -1] <- default_weight * crossprod(z) / nrow(z)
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
  "the default, weakly informative and scaled to the data"
}

# The positions of `wanted` in a prior's argument that has these labels, if any, and this size.
arrange_entries <- function(labels, size, name, wanted, what) {
  if (size != length(wanted) || (!is.null(labels) && !setequal(labels, wanted))) {
    fail(
      "`", name, "` does not match the ", length(wanted), " ", what, ": ", enumerate(wanted), "."
    )
  }
  if (is.null(labels)) seq_len(size) else match(wanted, labels)
}

prior_vector <- function(prior, name, default, wanted, what) {
  x <- drop(prior[[name]] %||% unname(default))
  if (length(x) == 1 && is.null(names(x))) {
    x <- rep(x, length(wanted))
  }
  as.double(x[arrange_entries(names(x), length(x), name, wanted, what)])
}

prior_matrix <- function(prior, name, default, wanted, what) {
  x <- prior[[name]] %||% default
  if (!is.matrix(x)) {
    x <- diag(x, length(wanted))
  }
  positions <- arrange_entries(colnames(x), ncol(x), name, wanted, what)
  matrix(as.double(x[positions, positions]), length(wanted))
}

prior_degrees <- function(prior, default, k) {
  nu <- prior[["nu"]] %||% default
  if (nu < k) {
    fail("`nu` must be at least ", k, ", the number of coefficients, not ", nu, ".")
  }
  nu
}

# Gives the values the class of `prior`, which must have no others.
completed_prior <- function(prior, values, model) {
  unused <- setdiff(names(prior), c(names(values), if (model == "logit") "a"))
  if (length(unused) > 0) {
    fail(
      "The prior's ", enumerate(unused, "`"), " would not be used: this ", model, " model takes ",
      enumerate(names(values), "`"), "."
    )
  }
  structure(values, class = class(prior))
}

# Fills in the defaults and shapes of a logit's prior. `signs` is named by coefficient.
complete_logit_prior <- function(prior, signs, covariates, components) {
  names <- names(signs)
  signed <- signs != 0
  nu <- prior_degrees(prior, length(names) + if (any(signed)) 15 else 3, length(names))
  values <- list(
    mubar = prior_vector(prior, "mubar", 2 * signed, names, "coefficients"),
    Amu = prior[["Amu"]] %||% if (any(signed)) 0.1 else 0.01, nu = nu,
    V = prior_matrix(prior, "V", nu * ifelse(signed, 0.2, 1), names, "coefficients")
  )
  if (components > 1) {
    values$a <- prior_vector(prior, "a", 5, seq_len(components), "components")
  }
  if (length(covariates) > 0) {
    effects <- effect_variables(names, covariates)
    if (is.matrix(prior[["deltabar"]]) && min(dim(prior[["deltabar"]])) > 1) {
      fail("`deltabar` must be a vector, in this order: ", enumerate(effects), ".")
    }
    values$deltabar <- prior_vector(prior, "deltabar", 0, effects, "effects")
    values$Ad <- prior_matrix(prior, "Ad", 0.01, effects, "effects")
  }
  completed_prior(prior, values, "logit")
}

# The same for a linear model. `variances` has that of each unit's response, named by id.
complete_linear_prior <- function(prior, names, covariates, variances) {
  rows <- c("(Intercept)", covariates)
  centre <- prior[["Deltabar"]] %||% 0
  if (!is.matrix(centre)) {
    centre <- if (length(centre) == 1) matrix(centre, length(rows), length(names)) else t(centre)
  }
  centre <- centre[
    arrange_entries(rownames(centre), nrow(centre), "Deltabar", rows, "rows"),
    arrange_entries(colnames(centre), ncol(centre), "Deltabar", names, "coefficients")
  ]
  nu <- prior_degrees(prior, length(names) + 3, length(names))
  variances[is.na(variances) | variances == 0] <- 1
  completed_prior(prior, list(
    Deltabar = matrix(as.double(centre), length(rows)),
    A = prior_matrix(prior, "A", 0.01, rows, "rows"),
    nu = nu, V = prior_matrix(prior, "V", nu, names, "coefficients"), nu.e = prior[["nu.e"]] %||% 3,
    ssq = prior_vector(prior, "ssq", variances, names(variances), "units")
  ), "linear")
}
