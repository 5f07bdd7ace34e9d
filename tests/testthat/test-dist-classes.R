test_that("64-bit integers and missing codes are read as the numbers that they stand for", {
  long <- function(x) structure(long_integers(0, c(x)), dim = dim(x), names = names(x))
  coded <- function(x) spss(x, c(Refused = 99), na_values = 99)
  calls <- expression(
    gpu_dpois(k(c(a = 3, b = 1)), k(2)), gpu_pbinom(1, k(3), 0.5), gpu_qgamma(0.5, 2, rate = k(3)),
    gpu_rnorm(k(3), k(5)), gpu_dchisq(k(3), 2, ncp = k(1)), gpu_dmvnorm(k(1:2), k(2:3)),
    gpu_dmvt(k(diag(2)), df = k(3)), gpu_rmvnorm(k(2), sigma = k(diag(2))),
    gpu_dmultinom(k(1:2), k(3), k(2:3)), gpu_rmultinom(k(2), k(5), 1:2), gpu_rdirichlet(2, k(1:2)),
    gpu_ddirichlet(c(0.5, 0.5), as_table(list(a = k(1), b = k(2)), 1)), gpu_rcategorical(9, k(1:2)),
    gpu_dWishart(k(diag(2)), k(3), diag(2)), gpu_rinvWishart(k(1), k(3), k(diag(2))),
    as.double(gpu_vector(k(1:3))), gpu_var(k(1:3)), gpu_log_sum_exp(k(diag(2)))
  )
  for (call in calls) {
    with_reader <- function(k) withr::with_seed(1, eval(call, list(k = k)))
    expect_equal(with_reader(long), with_reader(identity), label = deparse1(call))
    expect_equal(with_reader(coded), with_reader(identity), label = deparse1(call))
  }
  expect_equal(gpu_dnorm(coded(c(1, 99))), c(dnorm(1), NA))
  expect_equal(gpu_dmvnorm(coded(c(1, 99))), NA_real_)
  expect_identical(as.double(gpu_vector(coded(c(1, 99)))), c(1, NA))
})
