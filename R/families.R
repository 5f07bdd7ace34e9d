# This file lists the families of gpu_glmer() and gpu_glm(). R loads it after the other files of
# families, and families-contract.R describes an entry.

# `transforms` has the transform for each link, of which the first is the default. That one has the
# `key`, and the others have their link after it.
with_links <- function(key, transforms, name, ...) {
  entries <- Map(function(link, transform) {
    is_free <- transform %in% c("none", "exp")
    new_family(name, link, ..., transform = transform, sign = if (is_free) 0 else 1)
  }, names(transforms), transforms)
  entries[-1] <- lapply(entries[-1], replace, "name_note", list(NULL))
  stats::setNames(entries, c(key, paste(key, names(transforms)[-1], sep = "_", recycle0 = TRUE)))
}

count_links <- c(log = "none", identity = "log", sqrt = "log_of_square")

binomial_family <- function(link_name, functor = link_name, ...) {
  draw <- function(trials, at, mean) {
    stats::rbinom(length(at$eta), along_rows(trials, at$eta), mean(at$eta))
  }
  new_family(
    "binomial", link_name, functor, read_binomial, draw,
    aliases = "bernoulli", discrete = TRUE, has_trials = "weights", ...
  )
}

negative_binomial_traits <- list(
  aux = "reciprocal_dispersion", levels_off = TRUE, discrete = TRUE,
  # Near the Poisson, the standard error of 1 / aux is about sqrt(2 / sum(mu^2)).
  aux_taper = function(design) 100 * sqrt(1 + whole_sum((design$weights %||% 1) * design$y^2))
)

draw_beta <- function(at, mean) {
  stats::rbeta(length(at$eta), at$aux * mean(at$eta), at$aux * mean(-at$eta))
}

single_families <- c(
  with_links(
    "gaussian", c(identity = "none", log = "exp", inverse = "reciprocal"), "gaussian",
    "normal", read_numbers,
    function(trials, at, mean) stats::rnorm(length(at$eta), mean(at$eta), at$aux),
    plain_functor = "gaussian", real = TRUE, aux = "sigma", sigma = identity, censorable = TRUE
  ),
  list(
    logit = binomial_family("logit", pseudo_count = 1),
    probit = binomial_family(
      "probit",
      # rstanarm widens a probit's priors by the ratio of the two links' slopes at 0.
      rstanarm_scale = stats::dnorm(0) / stats::dlogis(0),
      # This link's and the next one's tails are lighter, so their pseudo-counts pull harder.
      pseudo_count = 2 / 3
    ),
    cloglog = binomial_family("cloglog", pseudo_count = 2 / 3),
    binomial_log = binomial_family("log", "logit", transform = "logit_of_exp", sign = -1)
  ),
  with_links(
    "poisson", count_links, "poisson", "poisson", read_counts,
    function(trials, at, mean) stats::rpois(length(at$eta), mean(at$eta)),
    discrete = TRUE
  ),
  do.call(with_links, c(negative_binomial_traits, list(
    "negative_binomial", count_links, "negative binomial", "negative_binomial", read_counts,
    function(trials, at, mean) stats::rnbinom(length(at$eta), size = at$aux, mu = mean(at$eta)),
    aliases = c("neg_binomial_2", "negbinomial", "negativebinomial", "nbinom2")
  ))),
  with_links(
    "gamma", c(log = "none", inverse = "log_of_reciprocal", identity = "log"), "Gamma", "gamma",
    positive_reader("Gamma"),
    function(trials, at, mean) stats::rgamma(length(at$eta), at$aux, at$aux) * mean(at$eta),
    name_note = "The name \"Gamma\" means the log link here. For the inverse, use Gamma().",
    aux = "shape", sigma = function(aux) 1 / sqrt(aux)
  ),
  list(
    nbinom1 = do.call(new_family, c(negative_binomial_traits, list(
      "nbinom1", "log", "nbinom1", read_counts,
      function(trials, at, mean) {
        stats::rnbinom(length(at$eta), size = at$aux * exp(at$eta), mu = exp(at$eta))
      }
    ))),
    student = new_family(
      "student", "identity", "student", read_numbers,
      function(trials, at, mean) at$eta + at$aux * stats::rt(length(at$eta), at$df),
      aliases = c("t", "student_t"), real = TRUE, aux = "sigma", df = "nu", sigma = identity
    ),
    lognormal = new_family(
      "lognormal", "identity", "normal", positive_reader("lognormal"),
      function(trials, at, mean) stats::rlnorm(length(at$eta), at$eta, at$aux),
      expected = function(at) exp(at$eta + at$aux^2 / 2), mean_uses_aux = TRUE,
      plain_functor = "gaussian", logged = TRUE, real = TRUE, aux = "sigma", sigma = identity,
      censorable = TRUE
    ),
    weibull = new_family(
      "weibull", "log", "weibull", positive_reader("Weibull"),
      function(trials, at, mean) {
        exp(at$eta + log(stats::rexp(length(at$eta))) / at$aux - lgamma(1 + 1 / at$aux))
      },
      logged = TRUE, aux = "shape", censorable = TRUE
    ),
    beta = new_family(
      "beta", "logit", "beta", read_fractions, function(trials, at, mean) draw_beta(at, mean),
      aliases = "beta_family", aux = "phi"
    ),
    beta_binomial = new_family(
      "beta_binomial", "logit", "beta_binomial", read_binomial,
      function(trials, at, mean) {
        stats::rbinom(length(at$eta), along_rows(trials, at$eta), draw_beta(at, mean))
      },
      aliases = "betabinomial", aux = "phi", levels_off = TRUE, discrete = TRUE,
      has_trials = "extra",
      aux_taper = function(design) {
        100 * sqrt(1 + whole_sum((design$weights %||% 1) * design$trials^2))
      }
    ),
    cumulative = cumulative_family("logit"), cumulative_probit = cumulative_family("probit"),
    categorical = categorical_family(),
    truncated_poisson = truncated_family(
      "truncated_poisson", "truncated_poisson",
      log_zero = function(at) -exp(at$eta),
      upper_quantile = function(p, at) stats::qpois(p, exp(at$eta), lower.tail = FALSE),
      traits = list(discrete = TRUE)
    ),
    truncated_negbinomial = truncated_family(
      "truncated_negbinomial", "truncated_negative_binomial",
      log_zero = function(at) -at$aux * log1p(exp(at$eta) / at$aux),
      upper_quantile = function(p, at) {
        stats::qnbinom(p, at$aux, mu = exp(at$eta), lower.tail = FALSE)
      },
      traits = c(negative_binomial_traits, aliases = "truncated_nbinom2", mean_uses_aux = TRUE)
    )
  )
)

regression_families <- c(single_families, local({
  mixtures <- list(
    zero_inflated_poisson = c("inflated", "poisson"),
    zero_inflated_negbinomial = c("inflated", "negative_binomial"),
    zero_inflated_nbinom1 = c("inflated", "nbinom1"),
    hurdle_poisson = c("hurdle", "truncated_poisson"),
    hurdle_negbinomial = c("hurdle", "truncated_negbinomial"),
    hurdle_gamma = c("hurdle", "gamma"), hurdle_lognormal = c("hurdle", "lognormal")
  )
  Map(function(name, parts) {
    with_zeros(single_families[[parts[2]]], name, parts[1], parts[2])
  }, names(mixtures), mixtures)
}))
