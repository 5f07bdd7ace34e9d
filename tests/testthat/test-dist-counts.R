test_backends("quantiles of counts near 1 are exact where steps are finer than p", {
  p <- 1 - c(1e-13, 1e-14, 2^-53)
  expect_identical(gpu_qgeom(p, 1e-6), ceiling(log(1 - p) / log1p(-1e-6) - 1))
  wide <- list(
    pois = list(1e12), binom = list(1e13, 0.3), nbinom = list(2.5, 1e-7), geom = list(1e-6),
    nbinom = list(40, mu = 1e9), hyper = list(2e11, 3e11, 1e11)
  )
  for (i in seq_along(wide)) {
    for (lower in c(TRUE, FALSE)) {
      family <- names(wide)[i]
      k <- call_family("q", family, p, wide[[i]], lower.tail = lower)
      rest <- function(k) call_family("p", family, k, wide[[i]], lower.tail = !lower)
      side <- if (lower) 1 else -1
      expect_true(all(side * (rest(k) - (1 - p)) <= 0), label = family)
      expect_true(all(side * (rest(k - 1) - (1 - p)) > 0), label = family)
    }
  }
})

test_backends("near 1, quantiles invert the probabilities of counts that are distinct", {
  expect_identical(gpu_qpois(ppois(20:36, 7), 7), as.double(20:36))
  expect_identical(gpu_qbinom(pbinom(70:87, 100, 0.5), 100, 0.5), as.double(70:87))
  expect_identical(gpu_qgeom(pgeom(50:90, 0.3), 0.3), as.double(50:90))
  upper <- ppois(1:20, 38, lower.tail = FALSE)
  expect_identical(gpu_qpois(upper, 38, lower.tail = FALSE), as.double(1:20))
})

test_backends("the hypergeometric has tails and quantiles at any standard deviation", {
  # Both sides of the change from a sum to an integral are compared with the sum of the densities.
  for (urn in list(c(7e6, 7e6, 7e6), c(9e6, 9e6, 9e6), c(2e8, 1e12, 1e10))) {
    centre <- round(urn[1] * urn[3] / (urn[1] + urn[2]))
    x <- centre + -30000:0
    mass <- call_family("d", "hyper", x, as.list(urn))
    at <- length(x) - c(0, 300, 4000, 9000, 15000)
    expect_close(call_family("p", "hyper", x[at], as.list(urn)), cumsum(mass)[at], 1e-14)
  }
  # A symmetric urn has half of the rest on each side of its middle count.
  n <- c(2e11, 1e15, 1e40, 1e300)
  middle <- sqrt(4 / (pi * n)) * (1 - 3 / (8 * n))
  expect_close(gpu_dhyper(n / 2, n, n, n), middle, 1e-14)
  expect_close(gpu_phyper(n / 2, n, n, n), (1 + middle) / 2, 1e-14)
  p <- c(1e-100, 0.025, 0.7)
  expect_identical(gpu_qhyper(p, 2e11, 2e11, 2e11), ceiling(qnorm(p, 1e11, sqrt(2.5e10)) - 0.5))
})

test_backends("an urn too large to count exactly has its binomial limit", {
  expect_close(gpu_dhyper(0:4, 3e20, 1e45, 4), dbinom(0:4, 4, 3e-25), 1e-13)
  expect_close(gpu_dhyper(0:9, 1e300, 3e300, 9), dbinom(0:9, 9, 0.25), 1e-13)
  expect_close(gpu_phyper(0:9, 20, 4e200, 1e200), pbinom(0:9, 20, 0.25), 1e-13)
})

test_backends("hypergeometric draws are right where the least count's probability underflows", {
  withr::local_seed(1)
  m <- c(1e12, 1e30, 1e300)
  expect_identical(gpu_rhyper(3, m, 40, 45), rep(45L, 3))
  expect_identical(gpu_rhyper(3, m, 2, 8), rep(8L, 3))
  expect_identical(gpu_rhyper(3, 40, 1e12, 1e12 - 45), rep(40L, 3))
  # The 47 balls hold a black one with probability 0.022.
  expect_uniform(transformed_draws("hyper", 2e4, list(1e5, 47, 47)))
})
