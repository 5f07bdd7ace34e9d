# Posteriors that defeat simple samplers. Each must converge with the default settings.

# The estimate is within 3 posterior SDs of the truth, and those SDs are at most `most`.
expect_recovered <- function(fit, truth, most) {
  estimates <- summary(fit, names(truth))
  testthat::expect_lt(max(abs(estimates$mean - truth) / estimates$sd), 3)
  testthat::expect_lt(max(estimates$sd / most), 1)
}

# The means agree, within 4 Monte Carlo errors, with those of a log density on a grid. They are
# the means of asinh(), so that a long tail has a Monte Carlo error.
expect_grid_means <- function(fit, grid, log_density) {
  exact <- colSums(asinh(grid) * proportions(exp(log_density - max(log_density))))
  draws <- asinh(fit$draws[, , names(grid), drop = FALSE])
  errors <- (apply(draws, 3, mean) - exact) / apply(draws, 3, posterior::mcse_mean)
  testthat::expect_lt(max(abs(errors)), 4)
}

midpoints <- function(from, to, n) from + (to - from) * (seq_len(n) - 0.5) / n

log_t_prior <- function(x) dt(x / 2.5, 3, log = TRUE)

# A grid over an SD whose points are equally likely under the default prior.
half_t_points <- function(n, scale = 1) scale * qt(midpoints(0.5, 1, n), 3)

# y ~ 1 + (1 | g) with groups of one size and the default priors has a closed form given the SDs.
expect_one_way <- function(data) {
  fit <- converged(gpu_glmer(y ~ 1 + (1 | g), data, seed = 1)) # nolint: object_usage_linter.
  spread <- sd(data$y)
  grid <- expand.grid(
    sigma = midpoints(0, 1.5 * spread, 300), "sd[g,(Intercept)]" = half_t_points(1500, spread)
  )
  sigma <- grid[[1]]
  groups <- max(data$g)
  means <- ave(data$y, data$g)
  between <- sigma^2 + nrow(data) / groups * grid[[2]]^2
  log_density <- dexp(sigma, 1 / spread, log = TRUE) -
    (nrow(data) - groups) * log(sigma) - sum((data$y - means)^2) / (2 * sigma^2) -
    (groups - 1) / 2 * log(between) - sum((means - mean(data$y))^2) / (2 * between) -
    log(between + nrow(data) * (2.5 * spread)^2) / 2
  expect_grid_means(fit, grid, log_density)
}

# Rows of the groups `g`, with a predictor and a linear predictor whose slope is 0.5.
grouped_rows <- function(g, intercept, sd) {
  x <- rnorm(length(g))
  data.frame(g, x, eta = intercept + 0.5 * x + rnorm(max(g), sd = sd)[g])
}

test_hard <- function(description, code) {
  code <- bquote({
    withr::local_seed(1)
    .(substitute(code))
  })
  # nolint start: object_usage_linter.
  do.call(test_backends, list(description, code, on = main_backends()))
  # nolint end
}

test_hard("five gaussian groups converge", {
  g <- rep(1:5, each = 20)
  expect_one_way(data.frame(g, y = rnorm(100, rnorm(5, 10, 2)[g])))
})

test_hard("five binary groups converge", {
  data <- grouped_rows(rep(1:5, each = 80), 0, 1)
  data$y <- rbinom(400, 1, plogis(data$eta))
  fit <- converged(gpu_glmer(y ~ x + (x | g), data, binomial, seed = 1))
  expect_recovered(fit, c("(Intercept)" = 0, x = 0.5, "sd[g,(Intercept)]" = 1), 0.7)
})

test_hard("one gaussian row per group converges", {
  expect_one_way(data.frame(g = 1:100, y = rnorm(100)))
})

test_hard("one count per group converges", {
  data <- grouped_rows(1:200, 1, 0.7)
  data$y <- rpois(200, exp(data$eta))
  fit <- converged(gpu_glmer(y ~ x + (1 | g), data, poisson, seed = 1))
  expect_recovered(fit, c("(Intercept)" = 1, x = 0.5, "sd[g,(Intercept)]" = 0.7), 0.1)
})

test_hard("one binomial row per group converges", {
  data <- grouped_rows(1:150, -1, 1)
  data$y <- rbinom(150, 10, plogis(data$eta))
  fit <- converged(gpu_glmer(cbind(y, 10 - y) ~ x + (1 | g), data, binomial, seed = 1))
  expect_recovered(fit, c("(Intercept)" = -1, x = 0.5, "sd[g,(Intercept)]" = 1), 0.15)
})

test_hard("one binary row per group converges", {
  data <- data.frame(g = 1:100, y = rep(0:1, c(70, 30)))
  fit <- converged(gpu_glmer(y ~ 1 + (1 | g), data, binomial, seed = 1))
  grid <- expand.grid(
    "(Intercept)" = midpoints(-25, 1, 400), "sd[g,(Intercept)]" = half_t_points(600)
  )
  z <- midpoints(-6, 6, 120)
  rate <- drop(plogis(grid[[1]] + outer(grid[[2]], z)) %*% proportions(dnorm(z)))
  log_prior <- log_t_prior(grid[[1]] - qlogis(30.5 / 101))
  expect_grid_means(fit, grid, log_prior + dbinom(30, 100, rate, log = TRUE))
})

test_hard("a gaussian variance near zero converges", {
  expect_one_way(data.frame(g = rep(1:30, each = 10), y = rnorm(300)))
})

test_hard("a poisson variance near zero converges", {
  data <- grouped_rows(rep(1:30, each = 10), 2, 0)
  data$y <- rpois(300, exp(data$eta))
  fit <- converged(gpu_glmer(y ~ x + (x | g), data, poisson, seed = 1))
  expect_recovered(fit, c("(Intercept)" = 2, x = 0.5), 0.04)
  expect_lt(max(summary(fit, "sd")$median), 0.06)
})

test_hard("a 0.1% event rate converges", {
  data <- grouped_rows(rep(1:40, each = 5), qlogis(0.001) - 0.25, 0.5)
  data$y <- rbinom(200, 200, plogis(data$eta))
  fit <- converged(gpu_glmer(cbind(y, 200 - y) ~ x + (1 | g), data, binomial, seed = 1))
  expect_recovered(fit, c("(Intercept)" = qlogis(0.001) - 0.25, x = 0.5), 0.35)
})

test_hard("three events in 3,000 binary rows converge", {
  data <- data.frame(g = rep(1:20, 150), y = rep(1:0, c(3, 2997)))
  fit <- converged(gpu_glmer(y ~ 1 + (1 | g), data, binomial, seed = 1))
  grid <- expand.grid(
    "(Intercept)" = midpoints(-25, -3, 200), "sd[g,(Intercept)]" = half_t_points(320)
  )
  z <- midpoints(-6, 6, 120)
  rate <- plogis(grid[[1]] + outer(grid[[2]], z))
  events <- function(count) log(drop(dbinom(count, 150, rate) %*% dnorm(z)))
  log_prior <- log_t_prior(grid[[1]] - qlogis(3.5 / 3001))
  expect_grid_means(fit, grid, log_prior + 3 * events(1) + 17 * events(0))
})

test_hard("separation converges", {
  data <- data.frame(x = c(scale(rnorm(60))), g = 1:6)
  data$y <- data$x > 0
  fit <- converged(gpu_glm(y ~ x, data, binomial, seed = 1))
  grid <- expand.grid("(Intercept)" = midpoints(-30, 30, 200), x = exp(midpoints(0, 8, 200)))
  eta <- cbind(1, data$x) %*% t(grid)
  centre <- c(qlogis((sum(data$y) + 0.5) / 61), 0)
  log_likelihood <- colSums(plogis((2 * data$y - 1) * eta, log.p = TRUE))
  log_prior <- colSums(log_t_prior(t(grid) - centre)) + log(grid$x)
  expect_grid_means(fit, grid, log_likelihood + log_prior)

  grouped <- converged(gpu_glmer(y ~ x + (1 | g), data, binomial, seed = 1))
  # The points are from the prior, but for the slope, which is uniform on a log scale.
  n <- 3e5
  slope <- exp(runif(n, 0, 8))
  effects <- centre[1] + 2.5 * rt(n, 3) + abs(rt(n, 3)) * matrix(rnorm(6 * n), n)
  log_weights <- log_t_prior(slope) + log(slope)
  for (i in 1:60) {
    eta <- effects[, data$g[i]] + slope * data$x[i]
    log_weights <- log_weights + plogis((2 * data$y[i] - 1) * eta, log.p = TRUE)
  }
  expect_grid_means(grouped, data.frame(x = slope), log_weights)
})

test_hard("groups of all zeros and all ones converge", {
  data <- data.frame(g = rep(1:12, each = 10), y = rep(0:1, each = 60))
  fit <- converged(gpu_glmer(y ~ 1 + (1 | g), data, binomial, seed = 1))
  grid <- expand.grid(
    "(Intercept)" = midpoints(-30, 30, 60), "sd[g,(Intercept)]" = exp(midpoints(0, 8, 160))
  )
  # A group is all ones if its predictor passes the largest of ten logistic variables.
  top <- qlogis(midpoints(0, 1, 2000)^0.1)
  all_ones <- function(sign) rowMeans(pnorm(outer(sign * grid[[1]], top, "-") / grid[[2]]))
  log_prior <- log_t_prior(grid[[1]]) + log(dt(grid[[2]], 3) * grid[[2]])
  expect_grid_means(fit, grid, log_prior + 6 * log(all_ones(1) * all_ones(-1)))
})

test_hard("a group-level predictor converges", {
  data <- grouped_rows(rep(1:20, each = 20), 3, 0.5)
  data$w <- rnorm(20)[data$g]
  data$y <- rpois(400, exp(data$eta + 0.4 * data$w))
  fit <- converged(gpu_glmer(y ~ x + w + (1 | g), data, poisson, seed = 1))
  expect_recovered(fit, c(x = 0.5, w = 0.4), c(0.02, 0.2))
  # Twenty groups inform w, however many rows each has.
  expect_gt(summary(fit, "w")$sd, 0.07)
})

test_hard("one group holding half the rows converges", {
  data <- grouped_rows(c(rep(1, 300), rep(2:61, each = 5)), 0, 1)
  data$y <- rbinom(600, 1, plogis(data$eta))
  fit <- converged(gpu_glmer(y ~ x + (1 | g), data, binomial, seed = 1))
  expect_recovered(fit, c("(Intercept)" = 0, x = 0.5, "sd[g,(Intercept)]" = 1), 0.3)
  expect_identical(unname(which.min(fit$groups$g$sd[, 1])), 1L)
})

test_hard("nearly nested factors' effects mix, and have their closed form given the SDs", {
  child <- rep_len(1:200, 8000)
  parent <- replace(child %% 20 + 1, 1:40, sample(20, 40, TRUE))
  y <- rnorm(20)[parent] + rnorm(200)[child] + rnorm(8000, sd = 0.5)
  fit <- converged(gpu_glmer(y ~ (1 | child) + (1 | parent), draws = 1000, seed = 1))
  effects <- fit$kept$effects$parent[, , 1]
  contrasts <- effects - rowMeans(effects)
  expect_gt(min(apply(contrasts, 2, function(x) posterior::ess_bulk(t(matrix(x, 4))))), 400)

  sds <- apply(fit$draws, 3, mean)[c("sigma", "sd[parent,(Intercept)]", "sd[child,(Intercept)]")]
  design <- cbind(diag(20)[parent, ], diag(200)[child, ], 1)
  covariance <- solve(crossprod(design) / sds[1]^2 + diag(c(rep(sds[2:3]^-2, c(20, 200)), 0)))
  centring <- diag(20) - 1 / 20
  means <- centring %*% (covariance %*% crossprod(design, y))[1:20] / sds[1]^2
  spreads <- sqrt(diag(centring %*% covariance[1:20, 1:20] %*% centring))
  expect_lt(max(abs(colMeans(contrasts) - means) / spreads), 4 / sqrt(400))
  expect_equal(unname(apply(contrasts, 2, sd)), spreads, tolerance = 0.06)
})

test_hard("the effects' means and SDs pool the draws of every chain", {
  data <- transform(grouped_rows(rep(1:9, 8), 50, 1), y = eta + rnorm(72))
  fit <- suppressWarnings(gpu_glmer(y ~ x + (x | g), data, chains = 10, draws = 20, seed = 1))
  fit <- suppressWarnings(gpu_extend(fit, draws = 15))
  effects <- fit$kept$effects$g
  expect_identical(nrow(effects), 350L)
  expect_equal(fit$groups$g$mean, apply(effects, 2:3, mean), ignore_attr = TRUE)
  expect_equal(fit$groups$g$sd, apply(effects, 2:3, sd), ignore_attr = TRUE)
})

test_hard("nested factors with a parent variance near zero converge", {
  data <- grouped_rows(rep(1:60, each = 5), 2, 1)
  data$parent <- (data$g - 1) %/% 6
  responses <- list(gaussian = rnorm(300, data$eta, 0.5), poisson = rpois(300, exp(data$eta)))
  for (family in names(responses)) {
    data$y <- responses[[family]]
    fit <- converged(gpu_glmer(y ~ x + (1 | parent / g), data, family, seed = 1))
    expect_recovered(fit, c(x = 0.5, "sd[g:parent,(Intercept)]" = 1), c(0.05, 0.15))
    expect_lt(summary(fit, "sd[parent,(Intercept)]")$median, 0.3)
  }
})

test_hard("the horseshoe converges with more predictors than rows", {
  x <- matrix(rnorm(50 * 80), 50)
  signal <- c(X1 = 3, X2 = -3, X3 = 3)
  eta <- drop(x[, 1:3] %*% signal)
  nulls <- paste0("X", 4:80)
  prior <- prior_horseshoe()

  fit <- converged(gpu_glm(y ~ ., data.frame(x, y = rnorm(50, eta)), prior = prior, seed = 1))
  expect_recovered(fit, c(signal, sigma = 1), 0.25)
  expect_lt(max(abs(summary(fit, nulls)$median)), 0.2)

  data <- data.frame(x, y = rbinom(50, 1, plogis(3 * x[, 1])))
  fit <- converged(gpu_glm(y ~ ., data, binomial, prior = prior, seed = 1))
  # rstanarm 2.21.3's quantiles from 12,000 draws, and their Monte Carlo errors.
  probs <- c(0.05, 0.5, 0.95)
  draws <- fit$draws[, , "X1"]
  errors <- sqrt(c(0.0196, 0.0194, 0.0995)^2 + posterior::mcse_quantile(draws, probs)^2)
  expect_lt(max(abs(quantile(draws, probs) - c(2.4995, 4.3163, 8.2254)) / errors), 4)
  expect_lt(max(abs(summary(fit, nulls)$median)), 0.2)
})
