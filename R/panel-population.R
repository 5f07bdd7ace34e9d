# The population layer that gpu_hmnl() and gpu_hlm() share.

max_effects <- 2048

# The names of a population's variables, in the order of src/mcmc/panel/sampler.h.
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
}

# The list that src/glue/panel.cpp reads. `prior` has the fields of
# src/mcmc/panel/population_prior.h, for the covariates `z`. The sampler gets orthonormal
# covariates, and the same prior in their terms.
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

new_population_fit <- function(class, description, design, model, covariates, prior, plan, keep) {
  names <- design$names
  fields <- list(
    signs = stats::setNames(model$signs, names), coding = design$coding,
    covariates = covariates$coding, data = design$data, prior = prior
  )
  headline <- utils::head(population_variables(names, NULL), 2 * length(names))
  new_fit(class, description, headline, fields, plan, list(model = model, keep = keep))
}

# `inputs` are what `start` takes of the `design`. `monitor` names the field for what the sampler
# averages besides the coefficients. `more` is anything else that tells this model from another.
population_job <- function(fit, start, design, inputs, monitor, more) {
  if (isFALSE(design[["answered"]])) {
    fail("The response is not a column of the fit's `data`, so the fit cannot be extended.")
  }
  ids <- design$ids
  rows <- length(design$rows)
  model <- fit$sampler$model
  names <- names(fit$signs)
  k <- length(names)
  variables <- population_variables(names, fit$covariates$names)
  size <- as.double(k) * (length(ids) + (k + 1) * length(model$concentration) + ncol(model$centre))
  new_job(
    fit, start, list(design = inputs, model = model), variables,
    sketch = sketch_columns(design$design(evenly(min(rows, 1e4), rows))),
    detail_size = size,
    fill = function(fit, course) {
      means <- pool_average(course, "coefficients")
      fit$coefficients <- matrix(means, ncol = k, dimnames = list(ids, names))
      fit[[monitor]] <- stats::setNames(pool_average(course, "monitor"), ids)
      fit["kept"] <- list(if (length(course$detailed) > 0) kept_draws(course, ids, names))
      fit
    },
    details = function(fit) turn_details(fit$kept[-1], function(rank) c(rank, seq_len(rank - 1))),
    identify = function() {
      covariates <- if (length(model$covariates) > 0) list("(covariates)" = model$covariates)
      others <- model[names(model) != "covariates"]
      list(
        data = c(hash_columns(fit$data), covariates), model = list(others, more), labels = list(ids)
      )
    }
  )
}

# The units' arrays have the draw first, as the executors read them, and the population's last.
kept_draws <- function(course, ids, names) {
  details <- turn_details(course$details, function(rank) c(seq_len(rank)[-1], 1))
  dimnames(details$coefficients) <- list(NULL, ids, names)
  if (!is.null(details$sigma)) {
    dimnames(details$sigma) <- list(NULL, ids)
  }
  c(list(chain = rep(seq_len(ncol(course$draws)), length(course$detailed))), details)
}

turn_details <- function(details, order) {
  small <- intersect(c("weights", "means", "covariances", "effects"), names(details))
  replace(details, small, lapply(details[small], function(x) aperm(x, order(length(dim(x))))))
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

# The design whose first columns are those of `design` times the `recoding`, if there is one.
recoded_design <- function(design, recoding) {
  force(design)
  if (is.null(recoding)) {
    return(design)
  }
  # Most columns stay as they are, and the others rest on a few.
  is_changed <- colSums(recoding != diag(nrow(recoding))) > 0
  changed <- which(is_changed)
  used <- which(rowSums(recoding[, is_changed, drop = FALSE] != 0) > 0)
  function(positions) {
    x <- design(positions)
    x[, changed] <- x[, used, drop = FALSE] %*% recoding[used, changed, drop = FALSE]
    x
  }
}
