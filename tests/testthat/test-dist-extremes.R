# These tests use subnormal, huge and infinite arguments. The true values are closed forms, in
# logarithms.
largest <- .Machine$double.xmax
least <- 2^-1074
log_upper <- function(name, ...) ours(name)(..., lower.tail = FALSE, log.p = TRUE)

test_backends("locations and scales may be any size that a double holds", {
  for (family in c("norm", "logis", "cauchy")) {
    standard <- function(kind, ...) get(paste0(kind, family))(...)
    expect_close(ours(paste0("p", family))(1e308, -1e308, 1e308), standard("p", 2), 1e-14)
    for (scale in c(1e308, 4 * least)) {
      got <- ours(paste0("d", family))(scale, -scale, scale, log = TRUE)
      expect_close(got, standard("d", 2, log = TRUE) - log(scale), 1e-14, label = family)
    }
  }
  expect_close(gpu_dnorm(40 * least, 0, least), exp(dnorm(40, log = TRUE) - log(least)), 1e-12)
  expect_close(gpu_dlogis(800 * 2^-1000, 0, 2^-1000), exp(1000 * log(2) - 800), 1e-12)
  expect_close(gpu_dcauchy(0, 0, 1e308), 1e-308 / pi, 1e-14)
  expect_close(log_upper("pcauchy", 1e300, 0, 1e-300), -600 * log(10) - log(pi), 1e-14)
  expect_identical(gpu_punif(c(0, 2^1022), -2^1023, 2^1023), c(0.5, 0.75))
  expect_identical(gpu_qunif(c(0.5, 0.75), -2^1023, 2^1023), c(0, 2^1022))
  expect_close(gpu_dunif(0, -2^1023, 2^1023, log = TRUE), -1024 * log(2), 1e-14)
  expect_close(gpu_punif(1e-300, 0, 1e300, log.p = TRUE), -600 * log(10), 1e-14)
  expect_uniform(withr::with_seed(1, gpu_runif(1000, -2^1023, 2^1023)) / 2^1023 / 2 + 0.5)
})

test_backends("a quantile is finite wherever the true one is", {
  expect_close(gpu_qcauchy(least, 0, 2^-100), -2^974 / pi, 1e-14)
  expect_close(gpu_qcauchy(-least, 0, 2^-100, log.p = TRUE), 2^974 / pi, 1e-14)
  expect_close(log_upper("qcauchy", -800, 0, exp(-300)), exp(500) / pi, 1e-12)
  expect_close(gpu_qcauchy(0.9, -1.7e308, 1e308), (qcauchy(0.9) - 1.7) * 1e308, 1e-14)
  expect_close(gpu_qweibull(1e-300, 3, largest), 1e-100 * largest, 1e-14)
  expect_close(gpu_qexp(2^-1000, 2^-1070), 2^70, 1e-14)
  expect_close(gpu_qexp(-800, exp(-300), log.p = TRUE), exp(-500), 1e-12)
  expect_close(gpu_qunif(-800, 0, exp(300), log.p = TRUE), exp(-500), 1e-12)
  expect_close(gpu_qgamma(0.3, largest, scale = 0.5), largest / 2, 1e-14)
  expect_close(log_upper("qbeta", -1e300, 1, 3e300), -expm1(-1 / 3), 1e-14)
  expect_close(log_upper("qbeta", -1e20, 1e-20, 1e160), 1e-140, 1e-14)
  expect_close(log_upper("qt", -1e300, 1e300), sqrt(expm1(2)) * 1e150, 1e-14)
  expect_identical(gpu_qf(0.3, c(1e-310, 700), c(700, 1e-310)), c(0, Inf))
})

test_backends("single precision covers the range of floats", precisions = "single", {
  expect_close(gpu_pnorm(2^127, -2^127, 2^127), pnorm(2), 1e-6)
  expect_close(gpu_dlogis(2^127, -2^127, 2^127, log = TRUE), log(dlogis(2) / 2^127), 1e-6)
  expect_close(gpu_qcauchy(2^-140, 0, 2^-40), -2^100 / pi, 1e-6)
  expect_close(log_upper("pcauchy", 2^100, 0, 2^-100), -200 * log(2) - log(pi), 1e-6)
  expect_identical(gpu_punif(2^126, -2^127, 2^127), 0.75)
})

test_backends("subnormal points keep their digits", {
  # Near 0 the lower tail is x^a / (a B(a, b)).
  log_lower <- 0.026 * log(3 * least) - log(0.026) - lbeta(0.026, 2.2e-4)
  expect_close(log_upper("pbeta", 3 * least, 0.026, 2.2e-4), log1p(-exp(log_lower)), 1e-13)
  expect_close(gpu_pbeta(3 * least, 2.5, 1, log.p = TRUE), 2.5 * log(3 * least), 1e-14)
  expect_close(gpu_pexp(1e-300, 1e-300, log.p = TRUE), -600 * log(10), 1e-14)
  expect_identical(gpu_dlnorm(1, -1, 1e-320), 0)
  expect_close(gpu_dlnorm(1, 0, least, log = TRUE), dnorm(0, log = TRUE) - log(least), 1e-14)
  expect_close(gpu_dnbinom(3, 1e20, mu = least, log = TRUE), 3 * log(least) - log(6), 1e-14)
})

test_backends("tiny shapes keep their digits", {
  for (a in c(1e-160, 1e-250, 1e-310, least)) {
    expect_close(gpu_pbeta(c(least, 0.3, 0.9), a, 3 * a), rep(0.75, 3), 1e-14)
    expect_close(gpu_dbeta(0.5, a, 3 * a, log = TRUE), log(a) + log(3), 1e-14)
    expect_identical(gpu_qbeta(c(0.05, 0.95), a, a), c(0, 1))
    # With shape2 = 1 the lower tail is x^a.
    expect_close(log_upper("pbeta", 1e-20, a, 1), log(a) + log(20 * log(10)), 1e-14)
    expect_close(log_upper("pgamma", c(1e20, 1e200), a), -c(1e20, 1e200), 1e-14)
    expect_close(gpu_dnbinom(0, a, a), 1, 1e-14)
    expect_close(gpu_dnbinom(1e160, a, 1e-20, log = TRUE), -1e140, 1e-14)
  }
  draws <- withr::with_seed(1, gpu_rbeta(4000, 1e-320, 3e-320))
  expect_true(all(draws %in% 0:1))
  expect_lt(abs(mean(draws) - 0.25), 0.03)
  expect_identical(withr::with_seed(1, gpu_rf(2, c(1e-320, 5), c(5, 1e-320))), c(0, Inf))
})

test_backends("a beta quantile that underflows is the neighbour with the nearer probability", {
  b <- 2^(200:500)
  q <- gpu_qbeta(1 / 8, 2^-8, b)
  expect_close(q[1:50], qgamma(1 / 8, 2^-8) / b[1:50], 1e-12)
  expect_identical(q[b > 2^310], rep(least, 190))
  expect_lt(max(abs(gpu_pbeta(q, 2^-8, b) - 1 / 8)), 1 / 8)
  expect_identical(gpu_qbeta(1e-300, 0.5, 2), 0)
})

test_backends("draws are scaled before they underflow", {
  withr::local_seed(1)
  # A standard draw is below 1e-600 with probability 1e-600^shape / gamma(1 + shape).
  beyond <- 10^-0.6 / gamma(1.001)
  expect_lt(abs(mean(gpu_rgamma(4000, 0.001, scale = 1e300) < 1e-300) - beyond), 0.03)
  expect_lt(abs(mean(gpu_rinvgamma(4000, 0.001, 1e-300) > 1e300) - beyond), 0.03)
})

test_backends("huge and infinite shapes have their true values", {
  expect_identical(gpu_pgamma(c(1e-300, 0.5, 7), Inf, c(1e-300, 1, 1)), c(0, 0, 0))
  expect_close(gpu_dpois(largest, largest), dnorm(0) / sqrt(largest), 1e-14)
  expect_identical(gpu_pbeta(c(0.4, 0.5, 0.6), 1e308, 1e308), c(0, 0.5, 1))
  expect_close(gpu_dbeta(0.5, 1e308, 1e308), 2 * sqrt(1e308 / pi), 1e-14)
  expect_close(gpu_qbeta(0.3, 0.5e308, 1.5e308), 0.25, 1e-14)
  expect_close(gpu_dt(1e160, 1e300, log = TRUE), -0.5e300 * log(1e20), 1e-14)
  # With df1 = 2 the upper tail is (1 + 2 x / df2)^(-df2 / 2).
  expect_close(log_upper("pf", 1e300, 2, 1e300), -0.5e300 * log(3), 1e-14)
})
