data <- toy_groups()
fit <- brief_regression(y ~ x + f + (x | g) + (1 | h), data)
trials <- brief_regression(cbind(hits, size - hits) ~ x + (1 | g), data, binomial)

test_that("simulations have the shape and the seeds of stats", {
  withr::local_seed(1)
  before <- .Random.seed
  found <- simulate(fit, 3, seed = 5)
  expect_identical(.Random.seed, before)
  expect_identical(dimnames(found), list(rownames(data), c("sim_1", "sim_2", "sim_3")))
  expect_identical(attr(found, "seed"), attr(simulate(lm(y ~ x, data), seed = 5), "seed"))
  expect_identical(simulate(fit, 3, seed = 5), found)
  unseeded <- simulate(fit)
  expect_identical(attr(unseeded, "seed"), before)
  expect_true(all(simulate(fit)$sim_1 != unseeded$sim_1))
})

test_that("`re.form` says which effects are kept, and the others are drawn afresh", {
  new <- data.frame(x = 0, f = "u", g = c("a", "a", "b"), h = 1)
  variance <- function(name) mean(paired_draws(fit, name)^2)
  noise <- 2 * variance("sigma")
  # Differences between rows cancel what they share. The bounds are four standard errors.
  expect_square <- function(values, want) {
    expect_lt(abs(mean(values^2) - want), 4 * sd(values^2) / sqrt(length(values)))
  }
  own <- plain_effects(fit, "g", c("a", "b"))
  for (re.form in list(NULL, ~ (x | g))) {
    kept <- as.matrix(simulate(fit, 8000, 1, new, re.form))
    expect_square(kept[1, ] - kept[3, ], noise + mean((own[, 1] - own[, 2])^2))
  }
  fresh <- as.matrix(simulate(fit, 8000, 1, new))
  expect_square(fresh[1, ] - fresh[2, ], noise)
  expect_square(fresh[1, ] - fresh[3, ], noise + 2 * variance("sd[g,(Intercept)]"))
  expect_error(simulate(fit, re.form = ~ (1 | g)), "keep all of them or none")
})

test_that("a binomial response comes back in the form it was given", {
  pairs <- simulate(trials, seed = 1)$sim_1
  expect_identical(colnames(pairs), c("hits", ""))
  expect_equal(rowSums(pairs), data$size)
  new <- data.frame(x = 0, g = "a", size = c(1, 1000))
  expect_equal(rowSums(simulate(trials, newdata = new)$sim_1), new$size)
  expect_error(simulate(trials, newdata = new[1:2]), "number of trials.*`size`")

  apart <- brief_regression(cbind(hits, misses) ~ x, transform(data, misses = 8 - hits), binomial)
  expect_error(simulate(apart, newdata = data.frame(x = 0, misses = 2)), "number of trials")

  shares <- brief_regression(hits / size ~ x, data, binomial, weights = size)
  successes <- simulate(shares, seed = 1)$sim_1 * data$size
  expect_equal(successes, round(successes))
  expect_true(all(successes <= data$size) && any(successes > 1))

  data$answer <- factor(data$event, 0:1, c("no", "yes"))
  answers <- brief_regression(answer ~ x, data, binomial)
  extremes <- simulate(answers, seed = 1, newdata = data.frame(x = c(0, 0)), offset = c(-50, 50))
  expect_identical(extremes$sim_1, factor(c("no", "yes")))
})

test_that("proportions that are all 0 or 1 keep their trials", {
  data$size <- 10 * data$size
  shares <- brief_regression(event ~ 1, data, binomial, weights = size)
  successes <- simulate(shares, seed = 1)$sim_1 * data$size
  expect_equal(successes, round(successes))
  expect_true(all(successes > 0 & successes < data$size))
  expect_in_range <- function(x, least, most) expect_true(all(x >= least & x <= most))
  expect_in_range(simulate(shares, 5, 1, data.frame(size = 1e4)), 0.3, 0.7)
  expect_true(all(unlist(simulate(shares, 5, 1, data.frame(x = 0))) %in% 0:1))
  events <- brief_regression(event == 1 ~ 1, data, binomial, weights = size)
  expect_true(all(simulate(events, seed = 1)$sim_1 %in% 0:1))
  skip_if_not_installed("rstantools")
  expect_in_range(rstantools::posterior_predict(shares, data.frame(size = 1e4), seed = 1), 3e3, 7e3)
})

test_that("rstantools' generics give the draws of predict()", {
  skip_if_not_installed("rstantools")
  eta <- predict(trials, type = "link", summary = FALSE)
  expect_identical(rstantools::posterior_linpred(trials), eta)
  expect_equal(rstantools::posterior_linpred(trials, transform = TRUE), plogis(eta))
  expect_equal(rstantools::posterior_epred(trials, data[2:3, ]), plogis(eta[, 2:3]))
  expect_error(rstantools::posterior_linpred(trials, data), "newdata = ")
  expect_identical(rstantools::prior_summary(trials), trials$prior)

  many <- transform(data[1:2, ], size = 1e10)
  expect_equal(
    rstantools::posterior_predict(trials, many, seed = 1) / 1e10, plogis(eta[, 1:2]),
    tolerance = 1e-3
  )
  new <- rstantools::posterior_predict(fit, seed = 1)
  errors <- (new - plain_linear(fit, data)) / paired_draws(fit, "sigma")
  expect_lt(abs(mean(errors)), 4 / sqrt(length(errors)))
  expect_lt(abs(sd(errors) - 1), 4 / sqrt(2 * length(errors)))
  expect_equal(rstantools::posterior_predict(fit, seed = 1, fun = exp), exp(new))
  expect_identical(dim(rstantools::posterior_predict(fit, data[1, ], draws = 7)), c(7L, 1L))
})

test_that("log_lik() has each family's density", {
  skip_if_not_installed("rstantools")
  check <- function(fit, y, density) {
    mean <- unname(predict(fit, summary = FALSE))
    want <- density(by_row(y, mean), mean)
    expect_equal(unname(rstantools::log_lik(fit)), want)
    expect_equal(unname(rstantools::log_lik(fit, data[5:4, ])), want[, 5:4])
  }
  check(fit, data$y, function(y, mean) dnorm(y, mean, paired_draws(fit, "sigma"), log = TRUE))
  check(trials, data$hits, function(y, p) dbinom(y, by_row(data$size, p), p, log = TRUE))
  spread <- brief_regression(count ~ x, data, "negative_binomial", offset = log(t))
  check(spread, data$count, function(y, mean) {
    dnbinom(y, paired_draws(spread, "reciprocal_dispersion"), mu = mean, log = TRUE)
  })
  expect_error(rstantools::log_lik(fit, data[c("x", "f", "g", "h")]), "needs the response")
})

test_that("loo() weights the log likelihood", {
  skip_if_not_installed("loo")
  for (formula in c(y ~ x, y ~ x + (1 | g))) {
    weighted <- brief_regression(formula, data, weights = t / mean(t))
    mean <- unname(predict(weighted, summary = FALSE))
    logs <- dnorm(by_row(data$y, mean), mean, paired_draws(weighted, "sigma"), log = TRUE)
    logs <- logs * by_row(data$t / mean(data$t), mean)
    chain <- rep(1:4, each = 50)
    want <- suppressWarnings(loo::loo(logs, r_eff = loo::relative_eff(exp(logs), chain)))
    expect_equal(suppressWarnings(loo::loo(weighted))$pointwise, want$pointwise)
  }
  expect_error(loo::loo(brief_regression(y ~ x, data, draws = 5)), "at least 25.*Raise `draws`")
  expect_error(loo::loo(brief_regression(y ~ (1 | g), data, keep = 0)), "larger `keep`")
})
