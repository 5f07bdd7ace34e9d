# Each family of a regression in base R alone, so that a fault in the package cannot cancel. The
# parameters `p` are a list of vectors: `eta`, and any of `aux`, `df` and `zero`. Categories have a
# matrix `eta`, or `thresholds`, with a column for each.

plain_truth <- function(draw, density) list(draw = draw, density = density)

poisson_truth <- function(mean = exp) {
  list(
    draw = function(p) stats::rpois(length(p$eta), mean(p$eta)),
    density = function(y, p) stats::dpois(y, mean(p$eta), log = TRUE),
    quantile = function(u, p) stats::qpois(u, mean(p$eta))
  )
}

negative_binomial_truth <- function(mean = exp) {
  list(
    draw = function(p) stats::rnbinom(length(p$eta), p$aux, mu = mean(p$eta)),
    density = function(y, p) stats::dnbinom(y, p$aux, mu = mean(p$eta), log = TRUE),
    quantile = function(u, p) stats::qnbinom(u, p$aux, mu = mean(p$eta))
  )
}

gamma_truth <- function(mean = exp) {
  plain_truth(
    function(p) stats::rgamma(length(p$eta), p$aux, p$aux / mean(p$eta)),
    function(y, p) stats::dgamma(y, p$aux, p$aux / mean(p$eta), log = TRUE)
  )
}

# `arguments(p)` gives the parameters of the distribution that stats calls `name`.
continuous_truth <- function(name, arguments) {
  call <- function(prefix, x, p, ...) do.call(paste0(prefix, name), c(list(x), arguments(p), ...))
  list(
    draw = function(p) call("r", length(p$eta), p),
    density = function(y, p) call("d", y, p, log = TRUE),
    cdf = function(y, p, ...) call("p", y, p, ...)
  )
}

truncated_truth <- function(counts) {
  zero <- function(p) exp(counts$density(0, p))
  plain_truth(
    function(p) pmax(counts$quantile(stats::runif(length(p$eta), zero(p)), p), 1),
    function(y, p) counts$density(y, p) - log1p(-zero(p))
  )
}

mixture_truth <- function(base, inflated = FALSE) {
  plain_truth(
    function(p) base$draw(p) * stats::rbinom(length(p$eta), 1, stats::plogis(-p$zero)),
    function(y, p) {
      own <- ifelse(y > 0 | inflated, exp(base$density(y, p)), 0)
      log((y == 0) * stats::plogis(p$zero) + stats::plogis(-p$zero) * own)
    }
  )
}

category_truth <- function(probabilities) {
  plain_truth(
    function(p) apply(probabilities(p), 1, function(own) sample.int(length(own), 1, prob = own)),
    function(y, p) log(probabilities(p)[cbind(seq_along(y), y)])
  )
}

cumulative_truth <- function(below) {
  category_truth(function(p) {
    sums <- below(p$thresholds - p$eta)
    cbind(sums, 1) - cbind(0, sums)
  })
}

# Responses with trials have this many, and are counts of successes.
truth_trials <- 6

family_truths <- local({
  normal <- function(mean) continuous_truth("norm", function(p) list(mean(p$eta), p$aux))
  lognormal <- continuous_truth("lnorm", function(p) list(p$eta, p$aux))
  shapes <- function(p) list(p$aux * stats::plogis(p$eta), p$aux * stats::plogis(-p$eta))
  beta <- continuous_truth("beta", shapes)
  inverse <- function(eta) 1 / eta
  square <- function(eta) eta^2
  nbinom1 <- plain_truth(
    function(p) stats::rnbinom(length(p$eta), p$aux * exp(p$eta), mu = exp(p$eta)),
    function(y, p) stats::dnbinom(y, p$aux * exp(p$eta), mu = exp(p$eta), log = TRUE)
  )
  list(
    gaussian = normal(identity), gaussian_log = normal(exp), gaussian_inverse = normal(inverse),
    binomial_log = plain_truth(
      function(p) stats::rbinom(length(p$eta), truth_trials, exp(p$eta)),
      function(y, p) stats::dbinom(y, truth_trials, exp(p$eta), log = TRUE)
    ),
    poisson = poisson_truth(), poisson_identity = poisson_truth(identity),
    poisson_sqrt = poisson_truth(square), negative_binomial = negative_binomial_truth(),
    negative_binomial_identity = negative_binomial_truth(identity),
    negative_binomial_sqrt = negative_binomial_truth(square),
    gamma = gamma_truth(), gamma_inverse = gamma_truth(inverse),
    gamma_identity = gamma_truth(identity),
    student = plain_truth(
      function(p) p$eta + p$aux * stats::rt(length(p$eta), p$df),
      function(y, p) stats::dt((y - p$eta) / p$aux, p$df, log = TRUE) - log(p$aux)
    ),
    lognormal = lognormal, beta = beta,
    nbinom1 = nbinom1, zero_inflated_nbinom1 = mixture_truth(nbinom1, TRUE),
    weibull = continuous_truth("weibull", function(p) {
      list(p$aux, exp(p$eta) / gamma(1 + 1 / p$aux))
    }),
    beta_binomial = plain_truth(
      function(p) stats::rbinom(length(p$eta), truth_trials, beta$draw(p)),
      function(y, p) {
        own <- shapes(p)
        lchoose(truth_trials, y) + lbeta(own[[1]] + y, own[[2]] + truth_trials - y) -
          lbeta(own[[1]], own[[2]])
      }
    ),
    cumulative = cumulative_truth(stats::plogis),
    cumulative_probit = cumulative_truth(stats::pnorm),
    categorical = category_truth(function(p) proportions(exp(cbind(0, p$eta)), 1)),
    truncated_poisson = truncated_truth(poisson_truth()),
    truncated_negbinomial = truncated_truth(negative_binomial_truth()),
    zero_inflated_poisson = mixture_truth(poisson_truth(), TRUE),
    zero_inflated_negbinomial = mixture_truth(negative_binomial_truth(), TRUE),
    hurdle_poisson = mixture_truth(truncated_truth(poisson_truth())),
    hurdle_negbinomial = mixture_truth(truncated_truth(negative_binomial_truth())),
    hurdle_gamma = mixture_truth(gamma_truth()), hurdle_lognormal = mixture_truth(lognormal)
  )
})

# Returns the log probability of values between the ends, or the density where those are equal.
censored_density <- function(truth, lower, upper, p) {
  from_above <- truth$cdf(lower, p, lower.tail = FALSE) - truth$cdf(upper, p, lower.tail = FALSE)
  from_below <- truth$cdf(upper, p) - truth$cdf(lower, p)
  mass <- ifelse(truth$cdf(lower, p) > 0.5, from_above, from_below)
  ifelse(lower == upper, truth$density(lower, p), log(mass))
}

# Of every four rows, one is exact, and the others are known only on one side of a cut, or between
# two. Each cut is independent of the value.
censor <- function(y, cuts) {
  kind <- seq_along(y) %% 4
  ends <- c(-Inf, cuts, Inf)
  bin <- findInterval(y, ends)
  is_exact <- kind == 0 | (kind == 1 & bin <= length(cuts)) | (kind == 2 & bin > 1)
  list(lower = ifelse(is_exact, y, ends[bin]), upper = ifelse(is_exact, y, ends[bin + 1]))
}

as_surv <- function(lower, upper) survival::Surv(lower, upper, type = "interval2")

quiet_regression <- function(formula, data, family = "gaussian", ..., seed = 1) {
  arguments <- list(formula, data, family, ..., seed = seed)
  has_groups <- "|" %in% unlist(lapply(Filter(is.call, arguments), all.names))
  suppressWarnings(
    do.call(if (has_groups) gpu_glmer else gpu_glm, arguments),
    classes = "gpubayes_convergence"
  )
}
