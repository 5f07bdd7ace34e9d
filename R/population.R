# The population layer that gpu_hmnl() and gpu_hlm() share.

max_effects <- 2048

# The names of a population's variables, in the order of src/mcmc/panel_sampler.h.
population_variables <- function(coefficients, covariates) {
  pairs <- which(lower.tri(diag(length(coefficients))), arr.ind = TRUE)
  c(
    sprintf("mean[%s]", coefficients), sprintf("sd[%s]", coefficients),
    sprintf("cor[%s,%s]", coefficients[pairs[, "col"]], coefficients[pairs[, "row"]]),
    effect_variables(coefficients, covariates)
  )
}

effect_variables <- function(coefficients, covariates) {
  sprintf("effect[%s,%s]", rep(covariates, each = length(coefficients)), coefficients)
}

check_effects <- function(covariates, k) {
  q <- length(covariates$coding$names)
  if (q * k > max_effects) {
    fail(
      q, " covariates on ", k, " coefficients make ", big_number(q * k), " effects; the limit is ",
      big_number(max_effects), "."
    )
  }
  covariates
}

# The list that src/glue_panel.cpp reads. `prior` has the fields of src/mcmc/population_prior.h, for
# the covariates `z`. The sampler gets orthonormal covariates, and the same prior in their terms.
population_model <- function(prior, z, signs, start_centre, start_sd,
                             origin = double(length(signs))) {
  k <- length(signs)
  prior$centre[, 1] <- prior$centre[, 1] - origin
  model <- c(prior, list(
    signs = signs, start_centre = start_centre - origin, start_sd = start_sd, origin = origin,
    covariates = double(), effect_basis = double()
  ))
  if (!is.null(z)) {
    root <- chol(crossprod(z) / nrow(z))
    basis <- t(backsolve(root, diag(ncol(z))))
    model$covariates <- z %*% t(basis)
    model$effect_basis <- basis
    model$centre[, -1] <- prior$centre[, -1, drop = FALSE] %*% t(root)
    change <- function(precision, by) by %*% precision %*% t(by)
    if (nrow(prior$weight) > 1) {
      model$weight <- change(prior$weight, rbind(c(1, 0 * basis[1, ]), cbind(0, basis)))
    } else {
      model$shared_precision <- change(prior$shared_precision, kronecker(basis, diag(k)))
    }
  }
  model
}

# How many draws of each chain also keep every unit's coefficients, which are `values` numbers.
detailed_draws <- function(keep, plan, values) {
  if (is.null(keep)) {
    # 128 MiB, or if that is less than a draw from each chain, up to 512 MiB for those.
    keep <- max(min(1000, 2^24 / values), if (plan$chains * values <= 2^26) plan$chains)
  } else if (keep > 0 && keep < plan$chains) {
    fail(
      "`keep` is the number of unit-level draws to store, so it must be 0 or at least the number ",
      "of chains, ", plan$chains, ".\nFor bayesm's `keep`, use `thin`."
    )
  }
  detailed <- min(keep %/% plan$chains, plan$draws)
  check_storage(
    detailed * plan$chains * values,
    paste(big_number(detailed * plan$chains), "draws of", big_number(values), "coefficients"),
    "Lower `keep`."
  )
  as.integer(detailed)
}

check_keep <- function(keep) {
  if (is.null(keep) || identical(keep, Inf)) keep else check_count(keep, "keep", least = 0)
}

# Samples, and returns run_chains()'s result with the fields that both models' fits have.
sample_population <- function(routine, design, model, covariates, plan, keep) {
  names <- design$names
  k <- length(names)
  size <- k * (length(design$ids) + (k + 1) * length(model$concentration) + ncol(model$centre))
  plan$detailed <- detailed_draws(keep, plan, as.double(size))
  variables <- population_variables(names, covariates$coding$names)
  run <- run_chains(function(plan) .Call(routine, design, model, plan), plan, variables)

  run$headline <- variables[seq_len(2 * k)]
  run$monitor <- stats::setNames(run$averages$monitor, design$ids)
  run$fields <- list(
    coefficients = matrix(run$averages$coefficients, ncol = k, dimnames = list(design$ids, names)),
    kept = if (plan$detailed > 0) kept_draws(run$details, plan, design$ids, names),
    signs = stats::setNames(model$signs, names), coding = design$coding,
    covariates = covariates$coding, data = design$data
  )
  run
}

# The units' arrays have the draw first, as the executors read them, and the population's last.
kept_draws <- function(details, plan, ids, names) {
  dimnames(details$coefficients) <- list(NULL, ids, names)
  if (!is.null(details$sigma)) {
    dimnames(details$sigma) <- list(NULL, ids)
  }
  small <- c("weights", "means", "covariances", "effects")
  details[small] <- lapply(details[small], function(x) aperm(x, c(seq_along(dim(x))[-1], 1)))
  c(list(chain = rep(seq_len(plan$chains), plan$detailed)), details)
}

describe_model <- function(title, formula, counts, design, covariates, prior, more = NULL) {
  counts <- c(counts, coefficients = length(design$names))
  c(
    paste0(title, ": ", deparse1(formula)),
    toString(paste0(names(counts), ": ", big_number(counts))),
    "Coding:", paste(" ", describe_coding(design$coding)),
    if (!is.null(covariates)) c("Covariates:", paste(" ", describe_coding(covariates$coding))),
    more, paste("Prior:", format(prior))
  )
}
