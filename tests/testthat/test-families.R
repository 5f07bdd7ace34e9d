eta <- matrix(c(-1.2, 0.3, 0.8, -0.1, 2, 1.1), 2)
aux <- c(0.7, 3)
by_row <- function(x) rep(x, each = 2)
log_lik_of <- function(family, y, trials, eta, aux, ...) {
  family_of(list(family = family))$log_lik(
    list(y = y, trials = trials), list(eta = eta, aux = aux, ...)
  )
}
read <- function(family, values, weights = NULL) {
  regression_families[[family]]$read(values, weights, "y", seq_len(NROW(values)) + 10)
}

test_that("a family is an object, a function or a name", {
  expect_identical(regression_family(gaussian), "gaussian")
  expect_identical(regression_family("Binomial"), "logit")
  expect_identical(regression_family(binomial("probit")), "probit")
  expect_identical(regression_family(binomial("cloglog")), "cloglog")
  expect_identical(regression_family(poisson()), "poisson")
  expect_identical(regression_family(Gamma("log")), "gamma")
  for (name in c("negative_binomial", "Negative Binomial", "neg_binomial_2")) {
    expect_identical(regression_family(name), "negative_binomial")
  }
  with_theta <- structure(list(family = "Negative Binomial(2.5)", link = "log"), class = "family")
  expect_message(key <- regression_family(with_theta), "theta .* is ignored")
  expect_identical(key, "negative_binomial")
  expect_message(regression_family("Gamma"), "log link")
  expect_identical(regression_family(Gamma), "gamma_inverse")
  expect_identical(regression_family(gaussian("log")), "gaussian_log")
  expect_identical(regression_family(binomial("log")), "binomial_log")
  expect_identical(regression_family("bernoulli"), "logit")
  expect_identical(regression_family("nbinom2"), "negative_binomial")
})

test_that("the family objects of brms and glmmTMB are known", {
  object <- function(family, link, ...) {
    regression_family(structure(list(family = family, link = link, ...), class = "family"))
  }
  expect_identical(object("cumulative", "probit", threshold = "flexible"), "cumulative_probit")
  expect_identical(object("categorical", "logit", refcat = NULL), "categorical")
  expect_identical(object("hurdle_gamma", "log", link_hu = "logit"), "hurdle_gamma")
  expect_identical(object("betabinomial", "logit"), "beta_binomial")
  expect_identical(object("truncated_nbinom2", "log"), "truncated_negbinomial")
  expect_identical(object("t", "identity"), "student")
  expect_error(object("cumulative", "logit", threshold = "equidistant"), "cannot be fitted")
  expect_error(object("categorical", "logit", refcat = "b"), "relevel")
  # glmmTMB's lognormal has other parameters than brms's.
  expect_error(object("lognormal", "log"), "cannot have the log link")
})

test_that("other families and links are refused", {
  expect_error(regression_family(binomial("cauchit")), "cannot have the cauchit link.*\"probit\"")
  expect_error(regression_family(quasipoisson), "no family \"quasipoisson\"")
  expect_error(regression_family("poison"), "Did you mean `poisson`")
  expect_error(regression_family(gamma), "must be a family or its name")
  expect_error(regression_family(NULL), "must be a family or its name")
})

test_that("log likelihoods are those of stats", {
  y <- c(0, 4, 2)
  check <- function(family, y, want, trials = NULL) {
    got <- log_lik_of(family, y, trials, eta, aux)
    expect_equal(got, matrix(want, 2), tolerance = 1e-13, label = family)
  }
  check("gaussian", y, dnorm(by_row(y), eta, aux, log = TRUE))
  check("poisson", y, dpois(by_row(y), exp(eta), log = TRUE))
  check("negative_binomial", y, dnbinom(by_row(y), aux, mu = exp(eta), log = TRUE))
  check("gamma", y + 0.5, dgamma(by_row(y + 0.5), aux, aux / exp(eta), log = TRUE))
  trials <- c(0, 4, 7)
  for (link in c("logit", "probit", "cloglog")) {
    want <- dbinom(by_row(y), by_row(trials), binomial(link)$linkinv(eta), log = TRUE)
    check(link, y / pmax(trials, 1), want, trials)
  }
})

test_that("log likelihoods hold in the tails", {
  at <- function(family, y, eta, aux = NULL) {
    drop(log_lik_of(family, y, 1, matrix(eta), aux))
  }
  expect_equal(at("logit", 1, c(-800, 800)), c(-800, 0))
  expect_equal(at("logit", 0, c(-800, 800)), c(0, -800))
  expect_equal(at("probit", 0, 40), pnorm(-40, log.p = TRUE))
  expect_equal(at("cloglog", 1, c(-800, -30, 800)), c(-800, -30, 0))
  expect_equal(at("poisson", 2, -800), -1600 - log(2))
  expect_equal(at("negative_binomial", 3, 1, 1e14), dpois(3, exp(1), log = TRUE))
  expect_equal(at("negative_binomial", 0, 800, 1), -800)
})

test_that("each log likelihood keeps its relative accuracy, even near zero", {
  # The number of predictors is not a multiple of any vector width.
  eta <- c(-600, -120, seq(-36, 36, length.out = 97), 120, 600)
  check <- function(family, y, want, trials = NULL, aux = 1) {
    got <- drop(log_lik_of(family, y, trials, matrix(eta), rep(aux, length(eta))))
    expect_lt(max(abs(got - want) / pmax(abs(want), 1e-300)), 1e-13, label = family)
  }
  check("logit", 1, plogis(eta, log.p = TRUE))
  check("logit", 0, plogis(-eta, log.p = TRUE))
  check("probit", 1, pnorm(eta, log.p = TRUE))
  check("probit", 0, pnorm(-eta, log.p = TRUE))
  check("cloglog", 1, pexp(exp(eta), log.p = TRUE))
  check("cloglog", 0, -exp(eta))
  check("poisson", 0, -exp(eta))
  for (size in c(1e-3, 2, 1e14)) {
    check("negative_binomial", 0, -size * log1p(exp(eta) / size), aux = size)
  }
  one_failure <- log(1e12) + (1e12 - 1) * plogis(eta, log.p = TRUE) + plogis(-eta, log.p = TRUE)
  check("logit", 1 - 1e-12, one_failure, trials = 1e12)
})

test_that("log likelihoods hold for large counts and shapes", {
  at <- function(family, y, mean, aux) drop(log_lik_of(family, y, NULL, matrix(log(mean)), aux))
  want <- dnbinom(1e9, 0.5, mu = 2e9, log = TRUE)
  expect_equal(at("negative_binomial", 1e9, 2e9, 0.5), want, tolerance = 1e-13)
  expect_equal(at("gamma", 1, 1, 1e12), dgamma(1, 1e12, 1e12, log = TRUE), tolerance = 1e-13)
})

test_that("infinite predictors give the limits, and missing values stay missing", {
  at <- function(family, y, trials = NULL) {
    drop(log_lik_of(family, y, trials, matrix(c(-Inf, Inf, NA)), rep(2, 3)))
  }
  for (link in c("logit", "probit", "cloglog")) {
    expect_identical(at(link, 0, 3), c(0, -Inf, NA))
    expect_identical(at(link, 1, 3), c(-Inf, 0, NA))
  }
  for (family in c("poisson", "negative_binomial")) expect_identical(at(family, 0), c(0, -Inf, NA))
  for (family in c("gaussian", "logit", "probit", "cloglog", "poisson", "negative_binomial")) {
    expect_identical(at(family, NA), rep(NA_real_, 3))
    expect_identical(at(family, 0.5, 2), c(-Inf, -Inf, NA))
  }
  expect_identical(at("gamma", NA), rep(NA_real_, 3))
  expect_identical(at("gamma", 0.5, 2), c(-Inf, -Inf, NA))
})

test_that("log likelihoods have the predictor's shape, on any setting", {
  eta <- matrix(sin(1:37000), 37, dimnames = list(NULL, 1:1000))
  compute <- function() log_lik_of("negative_binomial", 1:1000 %% 7, NULL, eta, 1:37)
  want <- withr::with_options(list(gpubayes.device = "cpu", gpubayes.threads = 1), compute())
  expect_identical(attributes(want), attributes(eta))
  others <- list(gpubayes.device = "auto", gpubayes.precision = "single", gpubayes.threads = 2)
  expect_identical(withr::with_options(others, compute()), want)
  expect_identical(dim(log_lik_of("poisson", NULL, NULL, eta[, 0], NULL)), c(37L, 0L))
  expect_error(log_lik_of("gaussian", 1:1000, NULL, eta, 1), "do not match the linear predictor")
})

test_that("a binomial response has many forms", {
  binary <- list(y = c(0, 1, 1), trials = c(1, 1, 1), weights = NULL)
  expect_identical(read("logit", c(0L, 1L, 1L)), binary)
  expect_identical(read("logit", c(FALSE, TRUE, TRUE)), binary)
  expect_identical(read("logit", c("no", "yes", "yes")), binary)
  expect_identical(read("logit", factor(c("z", "a", "a"), c("z", "m", "a"))), binary)
  expect_identical(read("logit", factor(c("b", "b"), c("a", "b")))$y, c(1, 1))
  counts <- list(y = c(1 / 3, 0, 1), trials = c(3, 0, 2), weights = NULL)
  expect_identical(read("logit", cbind(c(1, 0, 2), c(2, 0, 0))), counts)
  expect_identical(read("logit", c(0.3333, 0, 1), c(3, 0, 2)), counts)
  expect_identical(read("logit", c(0, 1), c(0.5, 2))$weights, c(0.5, 2))
})

test_that("a response outside its family is named with its row", {
  expect_error(read("poisson", c(1, -1, 2.5)), "`y` is -1 in row 12 \\(the first of 2.*counts")
  expect_error(read("negative_binomial", c(1, 2.5)), "is 2.5 in row 12")
  expect_identical(read("poisson", 0.07 * 100)$y, 7)
  expect_error(read("gamma", c(1, 0)), "is 0 in row 12.*above 0")
  expect_error(read("gaussian", c(1, -Inf)), "is -Inf in row 12")
  expect_error(read("gaussian", c("1", "n/a")), "is \"n/a\" in row 12")
  expect_error(read("poisson", factor(1:2)), "is a factor")
  expect_error(read("gaussian", cbind(1, 2)), "has 2 columns")
  expect_error(read("logit", c(1, 2)), "is 2 in row 12")
  expect_error(read("logit", c(1, 0.5)), "is 0.5 in row 12.*`weights`")
  expect_error(read("logit", c(1, 0.5), c(2, 3)), "is 0.5 of 3 trials in row 12")
  expect_error(read("logit", cbind(c(1, 5), c(1, -2))), "is 5, -2 in row 12")
  expect_error(read("logit", cbind(1, 2, 3)), "two columns")
  expect_error(read("logit", c("no", "yes", "yse", "no", "yes")), "is \"yse\" in row 13")
  expect_error(read("logit", c("yes", "yes")), "\"yes\" in every row")
})
