# The families of gpu_glmer() and gpu_glm(). A new one is an entry in `regression_families`.
#
# An entry has a `label`, the name of its `aux` parameter if it has one, and these functions:
#   link(mu), mean(eta)                the link and its inverse
#   read(values, weights, name, rows)  the checked response, as list(y, trials, weights)
#   log_lik(y, trials, eta, aux)       normalised log densities
#   simulate(trials, eta, aux)         new responses; counts for a binomial
# `eta` and the last two results are [draws, rows]. `aux` has a value for each draw, and `y` and
# `trials` for each row. A binomial `y` is a proportion.

shaped_like <- function(x, eta) {
  eta[] <- x
  eta
}

# log(1 + exp(x)) without overflow.
softplus <- function(x) {
  -stats::plogis(-x, log.p = TRUE)
}

# log(1 - exp(-exp(eta))), which below -37 is eta to within rounding.
log_inverse_cloglog <- function(eta) {
  ifelse(eta < -37, eta, stats::pexp(exp(eta), log.p = TRUE))
}

binomial_family <- function(name, link, mean, log_success, log_failure) {
  list(
    label = paste0("binomial (", name, ")"), aux = NULL, link = link, mean = mean,
    read = function(values, weights, name, rows) read_binomial(values, weights, name, rows),
    log_lik = function(y, trials, eta, aux) {
      successes <- round(y * trials)
      times_log(along_rows(successes, eta), log_success(eta)) +
        times_log(along_rows(trials - successes, eta), log_failure(eta)) +
        along_rows(lchoose(trials, successes), eta)
    },
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rbinom(length(eta), along_rows(trials, eta), mean(eta)), eta)
    }
  )
}

regression_families <- list(
  gaussian = list(
    label = "gaussian (identity)", aux = "sigma", link = identity, mean = identity,
    read = function(values, weights, name, rows) read_numbers(values, weights, name, rows),
    log_lik = function(y, trials, eta, aux) {
      shaped_like(stats::dnorm(along_rows(y, eta), eta, aux, log = TRUE), eta)
    },
    simulate = function(trials, eta, aux) shaped_like(stats::rnorm(length(eta), eta, aux), eta)
  ),
  logit = binomial_family(
    "logit", function(mu) stats::qlogis(mu), function(eta) stats::plogis(eta),
    function(eta) -softplus(-eta), function(eta) -softplus(eta)
  ),
  probit = binomial_family(
    "probit", function(mu) stats::qnorm(mu), function(eta) stats::pnorm(eta),
    function(eta) stats::pnorm(eta, log.p = TRUE), function(eta) stats::pnorm(-eta, log.p = TRUE)
  ),
  cloglog = binomial_family(
    "cloglog", function(mu) log(-log1p(-mu)), function(eta) -expm1(-exp(eta)),
    log_inverse_cloglog, function(eta) -exp(eta)
  ),
  poisson = list(
    label = "poisson (log)", aux = NULL, link = log, mean = exp,
    read = function(values, weights, name, rows) read_counts(values, weights, name, rows),
    log_lik = function(y, trials, eta, aux) {
      times_log(along_rows(y, eta), eta) - exp(eta) - along_rows(lgamma(y + 1), eta)
    },
    simulate = function(trials, eta, aux) shaped_like(stats::rpois(length(eta), exp(eta)), eta)
  ),
  negative_binomial = list(
    label = "negative binomial (log)", aux = "reciprocal_dispersion", link = log, mean = exp,
    read = function(values, weights, name, rows) read_counts(values, weights, name, rows),
    log_lik = function(y, trials, eta, aux) {
      y <- along_rows(y, eta)
      odds <- eta - log(aux)
      # The binomial coefficient through lbeta(), which stays accurate for a huge `aux`.
      -log(y + aux) - lbeta(aux, y + 1) - times_log(y, softplus(-odds)) - aux * softplus(odds)
    },
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rnbinom(length(eta), size = aux, mu = exp(eta)), eta)
    }
  ),
  gamma = list(
    label = "Gamma (log)", aux = "shape", link = log, mean = exp,
    read = function(values, weights, name, rows) read_positive(values, weights, name, rows),
    log_lik = function(y, trials, eta, aux) {
      log_y <- along_rows(log(y), eta)
      aux * (log_y - eta - exp(log_y - eta)) - log_y + (aux * log(aux) - lgamma(aux))
    },
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rgamma(length(eta), shape = aux, rate = aux) * exp(eta), eta)
    }
  )
)

# The keys of `regression_families` by family and link. The first link is the one a name implies.
family_links <- list(
  gaussian = c(identity = "gaussian"),
  binomial = c(logit = "logit", probit = "probit", cloglog = "cloglog"),
  poisson = c(log = "poisson"),
  negative_binomial = c(log = "negative_binomial"),
  gamma = c(log = "gamma")
)

family_advice <- paste(
  "The families are gaussian, binomial (logit, probit or cloglog link), poisson,",
  "\"negative_binomial\" and Gamma(link = \"log\")."
)

# The key of a family object, function or name.
regression_family <- function(family) {
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(error) family)
  }
  if (is.character(family) && length(family) == 1 && !is.na(family)) {
    return(family_by_name(family))
  }
  if (!inherits(family, "family")) {
    fail("`family` must be a family or its name, not ", describe(family), ".\n", family_advice)
  }
  name <- family_name(family$family)
  key <- unname(family_links[[name]][family$link])
  if (is.na(key)) {
    fail("The ", family$family, " family cannot have the ", family$link, " link.\n", family_advice)
  }
  if (grepl("(", family$family, fixed = TRUE)) {
    inform("The theta of ", family$family, " is ignored: `reciprocal_dispersion` is estimated.")
  }
  key
}

family_by_name <- function(name) {
  if (tolower(name) %in% family_links$binomial) {
    return(tolower(name))
  }
  key <- family_links[[family_name(name)]][[1]]
  if (key == "gamma") {
    inform("The Gamma family has the log link here; in glm() its default is the inverse.")
  }
  key
}

family_name <- function(given) {
  name <- gsub("[ .-]", "_", sub("[(][0-9.e+Inf-]+[)]$", "", trimws(given)))
  name <- sub("^(neg_binomial_2|negbinomial|negativebinomial)$", "negative_binomial", tolower(name))
  if (!name %in% names(family_links)) {
    fail(
      "There is no family \"", given, "\".", did_you_mean(name, names(family_links)), "\n",
      family_advice
    )
  }
  name
}
