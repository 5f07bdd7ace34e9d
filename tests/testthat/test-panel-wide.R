# Above 128 coefficients the kernels keep their vectors elsewhere, and fits have no correlations.

wide <- 131
rotation <- withr::with_seed(1, qr.Q(qr(matrix(rnorm(wide^2), wide))))
colnames(rotation) <- paste0("x", seq_len(wide))
wide_centre <- seq(-1, 1, length.out = wide)

# Every respondent chooses each row of `rotation` times its size over a row of zeros. Under a fixed
# standard normal population, the rotated coefficients are then independent.
expect_rotated_posterior <- function(components, blank_alternatives) {
  sizes <- rep_len(c(1, -2, 3), wide)
  one <- data.frame(
    task = c(rep(seq_len(wide), 2), rep(0, blank_alternatives)),
    rbind(sizes * rotation, matrix(0, wide + blank_alternatives, wide))
  )
  one$choice <- !duplicated(one$task)
  fit <- quiet_fit( # nolint: object_usage_linter.
    data.frame(id = rep(1:32, each = nrow(one)), one, row.names = NULL),
    components = components, chains = 1, warmup = 24, draws = 32,
    prior = prior_bayesm(mubar = wide_centre, Amu = 1e6, nu = 1e6, V = 1e6)
  )
  grid <- seq(-8, 8, by = 0.01)
  weights <- dnorm(outer(c(rotation %*% wide_centre), grid, `-`)) * plogis(outer(sizes, grid))
  weights <- weights / rowSums(weights)
  means <- c(weights %*% grid)
  sds <- sqrt(c(weights %*% grid^2) - means^2)
  z <- (tcrossprod(rotation, matrix(fit$kept$coefficients, ncol = wide)) - means) / sds
  # With 1,024 independent draws, a mean would have a standard error of 0.03.
  testthat::expect_lt(max(abs(rowMeans(z))), 0.2)
  testthat::expect_lt(abs(mean(z^2) - 1), 0.03)
}

test_backends("a wide logit has the posterior that quadrature gives", {
  expect_rotated_posterior(components = 1, blank_alternatives = 2)
})

# On the GPU, a task this large gives each respondent one thread.
test_backends("a wide mixture with large tasks has that posterior too", {
  expect_rotated_posterior(components = 2, blank_alternatives = 66)
}, on = main_backends(), precisions = "single")

test_backends("a wide linear model has its closed-form posterior", {
  withr::local_seed(1)
  x <- matrix(rnorm(140 * wide, sd = 0.2), ncol = wide)
  y <- rnorm(140)
  fit <- quiet_hlm(
    y ~ 0 + ., data.frame(id = rep(1:16, each = 140), y, x),
    chains = 2, warmup = 2, draws = 8,
    prior = prior_bayesm(Deltabar = wide_centre, A = 1e6, nu = 1e6, V = 1e6, nu.e = 1e6, ssq = 1)
  )
  precision <- crossprod(x) + diag(wide)
  means <- c(solve(precision, crossprod(x, y) + wide_centre))
  z <- chol(precision) %*% (t(matrix(fit$kept$coefficients, ncol = wide)) - means)
  expect_lt(max(abs(rowMeans(z))), 4.5 / sqrt(ncol(z)))
  expect_lt(abs(mean(z^2) - 1), 0.03)
})

test_that("a wide MaxDiff study recovers its items' scores under the default prior", {
  withr::local_seed(1)
  utility <- rnorm(wide + 1)
  id <- rep(1:48, each = 40)
  own <- matrix(rnorm(48 * length(utility), utility, 0.5), ncol = 48)
  sets <- t(vapply(id, FUN.VALUE = numeric(6), function(i) {
    shown <- sample(length(utility), 4)
    best <- sample(shown, 1, prob = exp(own[shown, i]))
    rest <- setdiff(shown, best)
    c(shown, best, sample(rest, 1, prob = exp(-own[rest, i])))
  }))
  colnames(sets) <- c(letters[1:4], "best", "worst")
  long <- choice_data(data.frame(id, sets), "maxdiff", items = letters[1:4])
  fit <- quiet_fit(long, prior = NULL, chains = 1, warmup = 30, draws = 10, keep = 0)
  expect_identical(unique(fit$prior$terms), 1L)
  expect_gt(cor(part_worths(fit)$population$mean, utility), 0.9)

  expect_identical(unique(sub("\\[.*", "", summary(fit)$variable)), c("mean", "sd"))
  printed <- capture.output(print(fit))
  expect_lt(length(printed), 70)
  expect_match(printed, "Correlations: not reported above 128", all = FALSE)
})

test_that("a wide fit has its effects in place, predicts new units and extends", {
  withr::local_seed(1)
  units <- data.frame(id = 1:8, age = c(-1, 1))
  x <- matrix(rnorm(1600 * wide), ncol = wide)
  data <- data.frame(id = 1:8, x, y = rnorm(1600, 3 * c(-1, 1) * x[, wide], 0.1))
  fit <- function(draws) {
    quiet_hlm(
      y ~ 0 + ., data,
      covariates = ~age, units = units, chains = 1, warmup = 10, draws = draws,
      prior = prior_bayesm(nu = 1e3, V = 100)
    )
  }
  whole <- fit(6)
  expect_lt(max(abs(summary(whole, "effect")$mean - c(double(wide - 1), 3))), 0.3)
  new <- transform(data[1:80, ], id = id + 8)
  predicted <- suppressWarnings(suppressMessages(
    predict(whole, new, units = transform(units, id = id + 8))
  ))
  expect_gt(cor(predicted$mean, new$y), 0.9)
  extended <- suppressWarnings(gpu_extend(fit(3), draws = 3), classes = "gpubayes_convergence")
  expect_identical(extended$draws, whole$draws)
})

test_that("too many wide units are refused before their design is coded", {
  skip_on_os("windows")
  count <- ceiling(.Call(gpubayes:::C_usable_memory) / (4 * choose(513, 2))) + 1
  data <- data.frame(
    id = rep(seq_len(count), each = 2), task = 1, item = factor(rep_len(1:513, 2 * count)), y = 0:1
  )
  expect_error(gpu_hmnl(y ~ item, data), "respondents with 512 coefficients each would need")
  expect_error(gpu_hlm(y ~ 0 + item, droplevels(data[data$item != 1, ])), "Use fewer units")
})
