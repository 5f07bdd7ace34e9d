test_backends("draws follow their distribution in every regime", on = main_backends(), {
  withr::local_seed(1)
  for (family in names(regimes)) {
    count <- nrow(regimes[[family]])
    u <- transformed_draws(family, 1e5 * count, mixed_parameters(family, count))
    for (regime in seq_len(count)) {
      expect_uniform(matrix(u, count)[regime, ], paste0("r", family, ", regime ", regime))
    }
  }
})

test_backends("each count is drawn with the right frequency", on = main_backends(), {
  withr::local_seed(2)
  n <- 2e6
  for (case in list(
    list("pois", 47), list("pois", 48), list("binom", 96, 0.5), list("binom", 1e4, 0.005),
    list("hyper", 94, 94, 94), list("hyper", 96, 96, 96), list("hyper", 60, 1e4, 9e3),
    list("binom", 4000, 0.3), list("hyper", 500, 400, 300)
  )) {
    x <- call_family("r", case[[1]], n, case[-1])
    expected <- n * do.call(paste0("d", case[[1]]), c(list(1:1500), case[-1]))
    used <- expected > 5
    statistic <- sum(((tabulate(x, 1500) - expected)^2 / expected)[used])
    expect_gt(pchisq(statistic, sum(used), lower.tail = FALSE), 1e-5)
  }
})

test_backends("single-precision draws follow their distribution", precisions = "single", {
  withr::local_seed(3)
  for (family in c("unif", "exp", "logis", "cauchy")) {
    expect_uniform(transformed_draws(family, 2e5, as.list(regimes[[family]][1, ])))
  }
  u <- gpu_runif(2^24)
  expect_true(min(u) > 0 && max(u) < 1)
})

test_backends("tiny shapes keep their ratios, and the mean form agrees", on = main_backends(), {
  withr::local_seed(4)
  expect_lt(abs(mean(gpu_rbeta(1e5, 1e-8, 3e-8)) - 0.25), 0.007)
  x <- gpu_rnbinom(1e5, 2.5, mu = 30)
  expect_uniform(pnbinom(x, 2.5, mu = 30) - runif(1e5) * dnbinom(x, 2.5, mu = 30))
  expect_close(gpu_pnbinom(0:99, 2.5, mu = 30), pnbinom(0:99, 2.5, mu = 30), 1e-13)
  expect_close(gpu_dnbinom(0:99, 1e17, mu = 30), dpois(0:99, 30), 1e-12)
})

test_backends("counts are integers until one is too large", {
  small <- withr::with_seed(5, gpu_rpois(3000, 5))
  large <- withr::with_seed(5, gpu_rpois(3000, c(rep(5, 2999), 1e10)))
  expect_type(small, "integer")
  expect_identical(large[-3000], as.double(small[-3000]))
  expect_gt(large[3000], 9.9e9)
})
