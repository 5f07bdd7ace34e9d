# Ragged data under a fixed, correlated population, and each respondent's posterior mean by
# importance sampling. The widths reach each size of kernel.
known_respondents <- lapply(c(1, 3, 6, 11, 13, 18, 24, 25, 66), function(k) {
  withr::local_seed(k)
  mean <- rnorm(k, sd = 0.5)
  covariance <- 0.5^abs(outer(1:k, 1:k, "-"))
  draw <- function(n) t(mean + t(chol(covariance)) %*% matrix(rnorm(n * k), k))
  data <- simulate_choices(draw(35), tasks = 1:5, alternatives = 1:4, scale = 1 / sqrt(k))
  proposals <- draw(3e4)
  means <- vapply(split(data, data$id), function(one) {
    odds <- exp(as.matrix(one[2 + 1:k]) %*% t(proposals))
    weight <- exp(colSums(log(odds[one$choice, , drop = FALSE] / rowsum(odds, one$task))))
    drop(weight %*% proposals) / sum(weight)
  }, numeric(k))
  list(data = data, prior = fixed_population(mean, covariance), means = t(matrix(means, k)))
})

# Inside a test, main_backends() would name that test's own instruction set.
fastest <- main_backends()

test_backends("respondents' means match importance sampling", precisions = both_precisions, {
  # The widest is slow on the host, and takes the same kernels as the one before it.
  for (case in head(known_respondents, if (backend %in% fastest) Inf else -1)) {
    # Copies of the respondents give their draws in fewer sweeps of the population.
    copies <- do.call(rbind, lapply(35 * 0:4, function(by) transform(case$data, id = id + by)))
    fit <- quiet_fit(copies, prior = case$prior, chains = 2, warmup = 50, draws = 50, thin = 4)
    # Posterior SDs are at most 1, so 2,000 nearly independent draws give errors near 0.025.
    error <- rowsum(coef(fit), rep(1:35, 5)) / 5 - case$means
    expect_lt(sqrt(mean(error^2)), 0.04)
    expect_lt(max(abs(error)), 0.15)
  }
})

test_backends("data that say nothing give back the prior", on = main_backends(), {
  withr::local_seed(1)
  for (k in c(2, 9)) {
    data <- simulate_choices(matrix(0, 3, k), tasks = 5, alternatives = 3, scale = 1e-4)
    covariance <- (-0.6)^abs(outer(1:k, 1:k, "-")) * outer(1:k, 1:k)
    prior <- prior_bayesm(mubar = 1:k, Amu = 2, nu = k + 21, V = 20 * covariance)
    draws <- quiet_fit(data, prior = prior, warmup = 500, draws = 4000)$draws
    sds <- draws[, , k + 1:k]
    expect_mean <- function(x, want) expect_lt(abs(mean(x) - want), 4.5 * posterior::mcse_mean(x))
    for (j in c(1, k)) {
      expect_mean(draws[, , j], j)
      expect_mean((draws[, , j] - j)^2, covariance[j, j] / 2)
      expect_mean(sds[, , j]^2, covariance[j, j])
    }
    expect_mean(draws[, , sprintf("cor[x1,x%d]", k)] * sds[, , 1] * sds[, , k], covariance[1, k])
  }
})

test_backends("huge utilities neither overflow nor cancel", precisions = both_precisions, {
  # The log likelihood is -800 beta here, which moves a N(1, 1e-4) prior by -0.08.
  far <- data.frame(id = 1, task = 1, x = c(0, 800, 400), choice = c(1, 0, 0))
  fit <- quiet_fit(far, prior = fixed_population(1, matrix(1e-4)), warmup = 500, draws = 1000)
  expect_lt(abs(coef(fit) - 0.92), 0.001)
  near <- data.frame(id = 1, task = 1, x = c(1, 0), choice = c(1, 0))
  expect_identical(quiet_fit(transform(near, x = x + 999))$draws, quiet_fit(near)$draws)
})

test_backends("the seed decides the draws, and threads do not", on = main_backends(), {
  run <- function(threads) {
    local_gpu_options(threads = threads)
    quiet_fit(cameras, seed = NULL)
  }
  withr::local_seed(7)
  first <- run(1)
  expect_false(identical(run(1)$draws, first$draws))
  expect_identical(withr::with_seed(7, run(2)), first)
  expect_identical(withr::with_seed(7, run(64)), first) # a crowd, which one thread often beats
  expect_false(any(first$draws[, 1, ] == first$draws[, 2, ]))

  state <- .Random.seed
  thinned <- quiet_fit(cameras, seed = 5, draws = 10, thin = 2)
  expect_identical(thinned$draws, quiet_fit(cameras, seed = 5)$draws[2 * 1:10, , ])
  expect_identical(.Random.seed, state)
})

test_backends("back ends follow the same path until rounding separates them", {
  withr::local_seed(3)
  data <- simulate_choices(matrix(rnorm(2500 * 7), ncol = 7), 2:4, 2:3)
  run <- function() quiet_fit(data, chains = 3, warmup = 8, draws = 4)[c("draws", "coefficients")]
  expect_equal(run(), on_backend("baseline", run()), tolerance = 1e-9)
})

test_that("respondents who do not move are reported", {
  expect_warning(
    gpubayes:::warn_if_stuck(c(a = 0.9, b = 0.01)), "1 respondent \\(\"b\"\\)",
    class = "gpubayes_convergence"
  )
})
