# Returns the randomised probability integral transform of counts, which is uniform.
spread <- function(x, cdf) cdf(x - 1) + stats::runif(length(x)) * (cdf(x) - cdf(x - 1))

test_backends("Dirichlet densities match closed forms", {
  p <- c(1e-5, 0.25, 0.5, 0.875)
  expect_close(gpu_ddirichlet(cbind(p, 1 - p), c(0.3, 4)), stats::dbeta(p, 0.3, 4), 1e-13)
  alpha <- cbind(c(1e-8, 1, 2.5, 40), c(3, 0.5, 1, 7))
  want <- stats::dbeta(p, alpha[, 1], alpha[, 2])
  expect_close(gpu_ddirichlet(cbind(p, 1 - p), alpha), want, 1e-13)
  expect_close(gpu_ddirichlet(c(0.5, 0.5), alpha), stats::dbeta(0.5, alpha[, 1], alpha[, 2]), 1e-13)
  edges <- rbind(c(0, 0.5, 0.5), c(0.5, 0, 0.5), c(0.5, 0.5, 0), c(-1, 1, 1), 1, c(NA, 0, 1))
  expect_equal(gpu_ddirichlet(edges, c(1, 0.5, 2)), c(15 / 8 / sqrt(2), Inf, 0, 0, 0, NA))
})

test_backends("Dirichlet draws have beta margins, and sum to 1 for tiny alphas", {
  set.seed(1)
  alpha <- rbind(c(0.1, 1, 2.5, 30), c(1e6, 2e6, 0.9, 1e5))
  x <- gpu_rdirichlet(4e4, alpha)
  shared <- gpu_rdirichlet(2e4, alpha[1, ])
  for (j in 1:4) {
    expect_uniform(stats::pbeta(x[, j], alpha[, j], rowSums(alpha[, -j])))
    expect_uniform(stats::pbeta(shared[, j], alpha[1, j], sum(alpha[1, -j])))
  }
  for (tiny in c(1e-4, 1e-300)) {
    x <- gpu_rdirichlet(2e4, tiny * c(1, 2, 5))
    expect_lt(max(abs(rowSums(x) - 1)), 1e-15)
    expect_uniform(spread(max.col(x, "first"), function(j) c(0, 1, 3, 8)[j + 1] / 8))
  }
  expect_identical(gpu_rdirichlet(2, c(a = 3)), cbind(a = c(1, 1)))
})

test_backends("multinomial probabilities match stats, and stay accurate for large counts", {
  set.seed(2)
  prob <- c(1, 0, 2, 7, 0.01)
  x <- cbind(stats::rmultinom(20, 12, prob), 0, 1, c(0, 0, 0, 3, 0), c(1.4, -0.3, 2.5, 0, 0))
  expect_close(gpu_dmultinom(x, prob = prob), apply(x, 2, stats::dmultinom, prob = prob), 1e-13)
  expect_identical(gpu_dmultinom(c(5, 0), 5, c(1, 0)), 1)
  expect_equal(gpu_dmultinom(rbind(1:2), 3, 1:2), 4 / 9)
  # By Stirling's series, choose(2 m, m) / 4^m = exp(-1 / (8 m) + O(m^-3)) / sqrt(pi m).
  m <- c(1e5, 1e9, 1e15)
  expect_close(gpu_dmultinom(rbind(m, m), 2 * m, c(1, 1)), exp(-1 / (8 * m)) / sqrt(pi * m), 1e-14)
  want <- stats::dbinom(5e8 + 1e4, 1e9, 0.5) * stats::dbinom(2.5e8, 5e8 - 1e4, 0.5)
  expect_close(gpu_dmultinom(c(5e8 + 1e4, 2.5e8, 2.5e8 - 1e4), prob = c(2, 1, 1)), want, 1e-11)
})

test_backends("multinomial draws have binomial margins", {
  set.seed(3)
  prob <- c(a = 0, b = 0.6, c = 0.05, d = 0.25, e = 0.1, f = 0)
  for (size in c(0, 1, 20, 500, .Machine$integer.max)) {
    x <- gpu_rmultinom(1e4, size, prob)
    expect_true(all(colSums(x) == size) && all(x[c("a", "f"), ] == 0))
    for (j in list(2, 3, 5, c(3, 5))) {
      counts <- colSums(x[j, , drop = FALSE])
      expect_uniform(spread(counts, function(q) stats::pbinom(q, size, sum(prob[j]))))
    }
  }
  for (n in c(0, 2)) {
    expect_identical(gpu_rmultinom(n, 3, c(a = 1, b = 0)), stats::rmultinom(n, 3, c(a = 1, b = 0)))
    expect_identical(gpu_rmultinom(n, 3, 1), stats::rmultinom(n, 3, 1))
  }
})

test_backends("categorical draws follow their weights on any scale", {
  set.seed(4)
  follows <- function(x, weights) {
    expect_true(is.integer(x) && all(weights[x] > 0))
    expect_uniform(spread(x, function(j) c(0, cumsum(weights))[j + 1] / sum(weights)))
  }
  weights <- c(0, 3, 0, 1, 4, 2, 0)
  for (shared in list(1, 1:2, weights, stats::rexp(1e5)^2)) {
    follows(gpu_rcategorical(2e4, shared), shared)
  }
  follows(gpu_rcategorical(2e4, log(weights) - 1e6, log = TRUE), weights)
  plain <- gpu_rcategorical(4e4, rbind(weights * 4e307, rev(weights) * 1e-320))
  logged <- gpu_rcategorical(4e4, rbind(log(weights) + 1e6, log(rev(weights)) - 1e6), log = TRUE)
  for (x in list(plain, logged)) {
    follows(x[c(TRUE, FALSE)], weights)
    follows(x[c(FALSE, TRUE)], rev(weights))
  }
  expect_identical(gpu_rcategorical(prob = diag(40)), 1:40)
  expect_identical(gpu_rcategorical(prob = (2 * diag(2) - 1) * 1e308, log = TRUE), 1:2)
})

test_that("bad input to the Dirichlet, multinomial and categorical functions names its cause", {
  refuses <- function(call, why) expect_error(call, why, fixed = TRUE, class = "gpubayes_error")
  refuses(gpu_rdirichlet(1, c(1, 0)), "`alpha[2]` is 0")
  refuses(gpu_rdirichlet(1, matrix(1, 0, 2)), "`alpha` has no rows")
  refuses(gpu_ddirichlet(1:3, 1:2), "has 3 shares, but `alpha` has 2")
  refuses(gpu_dmultinom(1:3, prob = 1:2), "`x` has 3 counts, but `prob` has 2")
  refuses(gpu_dmultinom(c(1, -1), prob = 1:2), "`x[2]` is -1")
  refuses(gpu_dmultinom(1:2, 4, 1:2), "sums to 3, but `size` is 4")
  refuses(gpu_rmultinom(1, 2^31, 1:2), "`size` must be")
  refuses(gpu_rmultinom(1, 2, c(0, 0)), "at least one positive weight")
  refuses(gpu_rmultinom(1, 2, c(1, NA)), "`prob[2]` is NA")
  refuses(gpu_rcategorical(diag(2)), "`prob` is missing")
  refuses(gpu_rcategorical(1, c(-Inf, -Inf), log = TRUE), "Every weight in `prob` is -Inf")
})

test_backends("the categorical kernel finds bad rows", {
  for (bad in c(-1, NA, Inf)) {
    expect_error(gpu_rcategorical(prob = rbind(1, c(2, bad))), "`prob[2, 2]` is", fixed = TRUE)
  }
  expect_error(gpu_rcategorical(prob = rbind(1, c(2, Inf)), log = TRUE), "finite or -Inf")
  expect_error(gpu_rcategorical(prob = rbind(1:2, 0)), "row 2 of `prob` is 0")
  expect_error(gpu_rcategorical(prob = rbind(1:2, -Inf), log = TRUE), "row 2 of `prob` is -Inf")
})
