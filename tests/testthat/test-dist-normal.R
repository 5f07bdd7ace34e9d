test_backends("the whole range agrees with stats, into the subnormals", {
  withr::local_seed(1)
  x <- c(runif(2e4, -37.5, 37.5), rnorm(2e4), 10^runif(500, -300, 0))
  for (name in c("dnorm", "pnorm")) {
    for (flags in flag_sets(name)) {
      expect_close(do.call(ours(name), c(list(x), flags)), do.call(name, c(list(x), flags)), 4e-15)
    }
  }
  p <- c(runif(2e4), 10^runif(2e4, -323, 0), 0.5 + 2^-(2:53), 1 - 2^-(2:53))
  expect_close(gpu_qnorm(p), qnorm(p), 4e-15)
  expect_close(gpu_dnorm(38.3), exp(-38.3^2 / 2) / sqrt(2 * pi), 1e-4)
  expect_identical(gpu_dnorm(c(39, 1e10, 1e200, -1e308)), rep(0, 4))
  expect_close(gpu_dnorm(2e-309, 0, 1e-310), dnorm(2e-309 / 1e-310) / 1e-310, 1e-14)
  expect_identical(c(gpu_pnorm(0), gpu_qnorm(0.5)), c(0.5, 0))
})

test_backends("log tails invert each other out to the largest doubles", {
  x <- -10^seq(0, 154, length.out = 3000)
  expect_close(gpu_pnorm(x, log.p = TRUE), pnorm(x, log.p = TRUE), 4e-15)
  expect_close(gpu_qnorm(gpu_pnorm(x, log.p = TRUE), log.p = TRUE), x, 4e-15)
  expect_identical(gpu_pnorm(c(-1e200, 1e200), log.p = TRUE), c(-Inf, 0))
  expect_close(gpu_qnorm(-1.7e308, log.p = TRUE), -sqrt(2) * sqrt(1.7e308), 4e-15)
})

test_backends("single precision is accurate to float", precisions = "single", {
  withr::local_seed(2)
  x <- to_float(runif(2e4, -12, 12))
  p <- to_float(c(runif(1e4), 10^runif(1e4, -37, -1)))
  expect_close(gpu_dnorm(x), dnorm(x), 1e-6)
  expect_close(gpu_pnorm(x), pnorm(x), 1e-6)
  expect_close(gpu_pnorm(x * 2^20, log.p = TRUE), pnorm(x * 2^20, log.p = TRUE), 1e-6)
  expect_close(gpu_qnorm(p), qnorm(p), 1e-6)
  expect_identical(gpu_dnorm(x), to_float(gpu_dnorm(x)))
})

test_backends("draws are normal and independent", precisions = both_precisions, {
  withr::local_seed(3)
  mean <- c(-5, 0, 3)
  sd <- c(0.5, 2)
  n <- 6e5
  z <- (gpu_rnorm(n, mean, sd) - mean) / sd
  expect_uniform(pnorm(z))
  for (lag in c(1, 32, 64)) {
    expect_lt(abs(cor(z[-(1:lag)], z[1:(n - lag)])), 5 / sqrt(n))
    expect_lt(abs(cor(z[-(1:lag)]^2, z[1:(n - lag)]^2)), 5 / sqrt(n))
  }
})
