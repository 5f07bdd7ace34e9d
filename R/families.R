# The families of gpu_glmer() and gpu_glm(). A new one is an entry in `regression_families`, under
# the kName of its functor in src/kernels/glm/families.h. No other code asks which family it has.

# Every family has
#   name, link_name                    as in a family object. A name alone means its first entry
#   link(mu), mean(eta)                the link and its inverse
#   read(values, weights, name, rows)  the checked response, as list(y, trials, weights)
#   log_lik(y, trials, eta, aux)       normalised log densities
#   simulate(trials, eta, aux)         new responses; counts for a binomial
# `eta` and the last two results are [draws, rows]. `aux` has a value for each draw, and `y` and
# `trials` for each row. A binomial `y` is a proportion. Where the default is wrong, it also has
#   usage, aliases                     how an error says to ask for it, and its other names
#   name_note                          a message for those who give it by name
#   aux                                the name of its auxiliary parameter
#   sigma(aux)                         the draws of what sigma() reports, if that is not 1
#   flat_aux_fault                     why a flat prior on `aux` gives no posterior
#   aux_taper(y, weights)              a value of `aux` too large for the data to tell from infinity
#   rstanarm_scale                     that package's factor on the coefficients' prior scales
#   discrete                           whether responses are whole numbers
#   quadratic                          the functor's kQuadratic: least squares gives the mode
#   tallied                            whether the functor's shared() depends on the response
# With the identity link it is `additive`: the coefficients and `aux` are in the response's units.
new_family <- function(name, link_name, link, mean, read, log_lik, simulate, usage = name,
                       aliases = NULL, name_note = NULL, aux = NULL, sigma = NULL,
                       flat_aux_fault = NULL, aux_taper = NULL, rstanarm_scale = 1,
                       discrete = FALSE, quadratic = FALSE, tallied = FALSE) {
  c(
    as.list(environment()),
    list(label = paste0(name, " (", link_name, ")"), additive = link_name == "identity")
  )
}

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

binomial_family <- function(link_name, link, mean, log_success, log_failure, ...) {
  new_family(
    "binomial", link_name, link, mean, read_binomial,
    log_lik = function(y, trials, eta, aux) {
      successes <- round(y * trials)
      times_log(along_rows(successes, eta), log_success(eta)) +
        times_log(along_rows(trials - successes, eta), log_failure(eta)) +
        along_rows(lchoose(trials, successes), eta)
    },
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
    log_lik = function(y, trials, eta, aux) {
      shaped_like(stats::dnorm(along_rows(y, eta), eta, aux, log = TRUE), eta)
    },
    simulate = function(trials, eta, aux) shaped_like(stats::rnorm(length(eta), eta, aux), eta),
    aux = "sigma", sigma = identity, quadratic = TRUE
  ),
  logit = binomial_family(
    "logit", function(mu) stats::qlogis(mu), function(eta) stats::plogis(eta),
    function(eta) -softplus(-eta), function(eta) -softplus(eta)
  ),
  probit = binomial_family(
    "probit", function(mu) stats::qnorm(mu), function(eta) stats::pnorm(eta),
    function(eta) stats::pnorm(eta, log.p = TRUE), function(eta) stats::pnorm(-eta, log.p = TRUE),
    # rstanarm widens a probit's priors by the ratio of the two links' slopes at 0.
    rstanarm_scale = stats::dnorm(0) / stats::dlogis(0)
  ),
  cloglog = binomial_family(
    "cloglog", function(mu) log(-log1p(-mu)), function(eta) -expm1(-exp(eta)),
    log_inverse_cloglog, function(eta) -exp(eta)
  ),
  poisson = new_family(
    "poisson", "log", log, exp, read_counts,
    log_lik = function(y, trials, eta, aux) {
      times_log(along_rows(y, eta), eta) - exp(eta) - along_rows(lgamma(y + 1), eta)
    },
    simulate = function(trials, eta, aux) shaped_like(stats::rpois(length(eta), exp(eta)), eta),
    discrete = TRUE
  ),
  negative_binomial = new_family(
    "negative binomial", "log", log, exp, read_counts,
    log_lik = function(y, trials, eta, aux) {
      y <- along_rows(y, eta)
      odds <- eta - log(aux)
      # The binomial coefficient through lbeta(), which stays accurate for a huge `aux`.
      -log(y + aux) - lbeta(aux, y + 1) - times_log(y, softplus(-odds)) - aux * softplus(odds)
    },
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rnbinom(length(eta), size = aux, mu = exp(eta)), eta)
    },
    usage = "\"negative_binomial\"",
    aliases = c("neg_binomial_2", "negbinomial", "negativebinomial"),
    aux = "reciprocal_dispersion",
    flat_aux_fault = "the likelihood levels off as `reciprocal_dispersion` grows",
    # Near the Poisson, the standard error of 1 / aux is about sqrt(2 / sum(mu^2)).
    aux_taper = function(y, weights) 100 * sqrt(1 + sum(weights * y^2)),
    discrete = TRUE, tallied = TRUE
  ),
  gamma = new_family(
    "Gamma", "log", log, exp, positive_reader("Gamma"),
    log_lik = function(y, trials, eta, aux) {
      log_y <- along_rows(log(y), eta)
      aux * (log_y - eta - exp(log_y - eta)) - log_y + (aux * log(aux) - lgamma(aux))
    },
    simulate = function(trials, eta, aux) {
      shaped_like(stats::rgamma(length(eta), shape = aux, rate = aux) * exp(eta), eta)
    },
    usage = "Gamma(link = \"log\")",
    name_note = "The Gamma family has the log link here; in glm() its default is the inverse.",
    aux = "shape", sigma = function(aux) 1 / sqrt(aux),
    aux_taper = function(y, weights) 1e12
  )
)

# The entry for a fit, or for anything else that holds its key as `family`.
family_of <- function(x) {
  regression_families[[x$family]]
}
