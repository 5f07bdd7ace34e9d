# This file has the families of gpu_glmer() and gpu_glm(). A new one is a functor in
# src/models/regression/kernels/families.h, which holds its density, and an entry in
# `regression_families` under that functor's kName. No other code asks which family it has.

# Every entry has these fields.
#   name, link_name                    These are as in a family object. A name that is given
#                                      without a link means its first entry.
#   link(mu), mean(eta)                These are the link function and its inverse.
#   read(values, weights, name, rows)  This checks a response, and returns list(y, trials, weights).
#   simulate(trials, eta, aux)         This draws new responses, which for a binomial are counts.
# `eta` and the simulations are matrices of draws by rows. `aux` has a value for each draw, and `y`
# and `trials` have one for each row. A binomial `y` is a proportion. The other fields are optional.
#   usage, aliases         An error suggests `usage`, and the aliases are other accepted names.
#   name_note              This message goes to users who give the family by name.
#   aux                    This is the name of the auxiliary parameter.
#   sigma(aux)             This returns the draws of what sigma() reports, if that is not 1.
#   flat_aux_fault         This says why a flat prior on `aux` gives no posterior.
#   aux_taper(y, weights)  This returns a value of `aux` that the data cannot tell from infinity.
#   rstanarm_scale         rstanarm multiplies the coefficients' prior scales by this.
#   pseudo_count           The default prior adds this many successes and failures to a small level.
#   discrete               This is TRUE if responses are whole numbers.
# A family with the identity link is `additive`: its coefficients and `aux` are in the response's
# units.
new_family <- function(name, link_name, link, mean, read, simulate, usage = name,
                       aliases = NULL, name_note = NULL, aux = NULL, sigma = NULL,
                       flat_aux_fault = NULL, aux_taper = NULL, rstanarm_scale = 1,
                       pseudo_count = NULL, discrete = FALSE) {
  c(
    as.list(environment()),
    list(label = paste0(name, " (", link_name, ")"), additive = link_name == "identity")
  )
}

shaped_like <- function(x, eta) {
  eta[] <- x
  eta
}

binomial_family <- function(link_name, link, mean, ...) {
  new_family(
    "binomial", link_name, link, mean, read_binomial,
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rbinom(length(eta), along_rows(trials, eta), mean(eta)), eta)
    },
    usage = "binomial (logit, probit or cloglog link)", discrete = TRUE, ...
  )
}

# The readers are in families-responses.R, which R loads before this file.
regression_families <- list(
  gaussian = new_family(
    "gaussian", "identity", identity, identity, read_numbers,
    simulate = function(trials, eta, aux) shaped_like(stats::rnorm(length(eta), eta, aux), eta),
    aux = "sigma", sigma = identity
  ),
  logit = binomial_family(
    "logit", function(mu) stats::qlogis(mu), function(eta) stats::plogis(eta),
    pseudo_count = 1
  ),
  probit = binomial_family(
    "probit", function(mu) stats::qnorm(mu), function(eta) stats::pnorm(eta),
    # rstanarm widens a probit's priors by the ratio of the two links' slopes at 0.
    rstanarm_scale = stats::dnorm(0) / stats::dlogis(0),
    # This link's and the next one's tails are lighter, so their pseudo-counts pull harder.
    pseudo_count = 2 / 3
  ),
  cloglog = binomial_family(
    "cloglog", function(mu) log(-log1p(-mu)), function(eta) -expm1(-exp(eta)),
    pseudo_count = 2 / 3
  ),
  poisson = new_family(
    "poisson", "log", log, exp, read_counts,
    simulate = function(trials, eta, aux) shaped_like(stats::rpois(length(eta), exp(eta)), eta),
    discrete = TRUE
  ),
  negative_binomial = new_family(
    "negative binomial", "log", log, exp, read_counts,
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rnbinom(length(eta), size = aux, mu = exp(eta)), eta)
    },
    usage = "\"negative_binomial\"",
    aliases = c("neg_binomial_2", "negbinomial", "negativebinomial"),
    aux = "reciprocal_dispersion",
    flat_aux_fault = "the likelihood levels off as `reciprocal_dispersion` grows",
    # Near the Poisson, the standard error of 1 / aux is about sqrt(2 / sum(mu^2)).
    aux_taper = function(y, weights) 100 * sqrt(1 + sum(weights * y^2)),
    discrete = TRUE
  ),
  gamma = new_family(
    "Gamma", "log", log, exp, positive_reader("Gamma"),
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rgamma(length(eta), shape = aux, rate = aux) * exp(eta), eta)
    },
    usage = "Gamma(link = \"log\")",
    name_note = "The Gamma family has the log link here; in glm() its default is the inverse.",
    aux = "shape", sigma = function(aux) 1 / sqrt(aux),
    aux_taper = function(y, weights) 1e12
  )
)

# Returns the entry for a fit, or for anything else that holds its key as `family`. It adds the
# fields that come from the functor.
#   log_lik(y, trials, eta, aux)  This returns the normalised log densities, in the shape of `eta`.
#   quadratic                     This is TRUE if least squares gives the mode.
#   tallied                       This is TRUE if the sampler needs each distinct response's weight.
family_of <- function(x) {
  key <- x$family
  log_lik <- function(y, trials, eta, aux) {
    .Call(C_family_log_lik, key, as.double(y), as.double(trials), eta, as.double(aux))
  }
  c(regression_families[[key]], .Call(C_family_traits, key), log_lik = log_lik)
}
