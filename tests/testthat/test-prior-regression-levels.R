# Each store has a few binary rows, and its price goes with its effect.
small_stores <- function(stores, rows, link = "logit", slope = -1) {
  withr::local_seed(stores)
  effects <- rnorm(stores)
  data <- data.frame(store = gl(stores, rows))
  data$price <- rnorm(stores * rows) + effects[data$store]
  data$y <- rbinom(nrow(data), 1, binomial(link)$linkinv(effects[data$store] + slope * data$price))
  data
}

fit_stores <- function(data, formula = y ~ price + store, family = binomial, draws = 300, ...) {
  without_warnings( # nolint: object_usage_linter.
    gpu_glm(formula, data, family, warmup = 150, draws = draws, seed = 1, ...)
  )
}

# Conditioning on each store's count of successes removes its effect exactly.
conditional_slope <- function(data) {
  stores <- split(data, data$store)
  sums <- lapply(stores, function(store) c(utils::combn(store$price, sum(store$y), sum)))
  log_likelihood <- function(slope) {
    slope * sum(data$y * data$price) - sum(vapply(sums, function(x) log(sum(exp(slope * x))), 1))
  }
  optimize(log_likelihood, c(-5, 5), maximum = TRUE)$maximum
}

test_backends("small levels do not inflate a logit's slope", on = main_backends(), {
  for (stores in c(60, 400)) {
    data <- small_stores(stores, rows = 6)
    slopes <- fit_stores(data)$draws[, , "price"]
    expect_lt(abs(mean(slopes) - conditional_slope(data)), sd(slopes))
  }
  wide <- fit_stores(data, prior = prior_normal(0, 20))$draws[, , "price"]
  expect_gt(abs(mean(wide) - conditional_slope(data)), 4 * sd(slopes))
})

test_backends("nor do they inflate that of another link", on = main_backends(), {
  for (link in c("probit", "cloglog")) {
    data <- small_stores(500, rows = 8, link, slope = -0.6)
    slopes <- fit_stores(data, family = binomial(link))$draws[, , "price"]
    expect_lt(abs(mean(slopes) + 0.6), 2.5 * sd(slopes))
  }
})

test_backends("a strong crossed group effect does not deflate the slope", on = main_backends(), {
  withr::local_seed(1)
  data <- data.frame(store = gl(600, 10), week = sample(30, 6000, TRUE), price = rnorm(6000))
  eta <- rnorm(600)[data$store] + rnorm(30, sd = 1.5)[data$week] - data$price
  data$y <- rbinom(6000, 1, plogis(eta))
  fit <- without_warnings(
    gpu_glmer(y ~ price + store + (1 | week), data, binomial, warmup = 150, draws = 200, seed = 1)
  )
  expect_lt(abs(mean(fit$draws[, , "price"]) + 1), 2.5 * sd(fit$draws[, , "price"]))
})

test_that("the pseudo-counts do not depend on how the data are written", {
  data <- small_stores(120, rows = 6)
  counts <- function(...) fit_stores(..., draws = 4)$prior$pseudo_counts$counts
  want <- counts(data)
  is_mixed <- c(tapply(data$y, data$store, var) > 0)
  expect_equal(c(rowsum(want, data$store)), as.double(is_mixed))
  expect_equal(counts(transform(data, price = 1e6 + 1e3 * price)), want)
  expect_equal(counts(transform(data, y = 1 - y)), want)
  expect_equal(rev(counts(data[rev(seq_len(nrow(data))), ])), want)
  expect_equal(counts(data, contrasts = list(store = "contr.sum")), want)
  padded <- cbind(rbind(data, transform(data[1:50, ], price = 9)), n = rep(1:0, c(720, 50)))
  expect_equal(counts(padded, cbind(n * y, n - n * y) ~ price + store), c(want, double(50)))
  expect_equal(counts(data, cbind(2 * y, 2 - 2 * y) ~ price + store), {
    colSums(matrix(counts(rbind(data, data)), 2, byrow = TRUE))
  })
})

test_that("only the default prior of a binomial with small levels has pseudo-counts", {
  data <- small_stores(30, rows = 6)
  prior <- function(...) fit_stores(..., draws = 4)$prior
  expect_match(format(prior(data)), "Levels of store: pseudo-counts", all = FALSE)
  expect_null(prior(data, prior = prior_rstanarm())$pseudo_counts)
  expect_null(prior(data, family = poisson)$pseudo_counts)
  expect_null(prior(data, cbind(200 * y, 200 - 200 * y) ~ price + store)$pseudo_counts)
  expect_null(prior(data, y ~ price + C(store, "contr.poly", 2))$pseudo_counts)
  expect_null(prior(droplevels(data[1:54, ]))$pseudo_counts)
})

test_that("a fit with pseudo-counts extends as if it had not stopped, and keeps its own response", {
  data <- small_stores(30, rows = 6)
  longer <- without_warnings(gpu_extend(fit_stores(data, draws = 10), 10))
  expect_identical(longer$draws, fit_stores(data, draws = 20)$draws)
  expect_equal(longer$y, data$y, ignore_attr = TRUE)
})
