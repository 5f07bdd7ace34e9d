# The regression sampler's own contract. Agreement with peers is in test-regression-references.R.

crossed_rows <- function(n, seed = 1) {
  withr::local_seed(seed)
  data <- data.frame(a = sample(13, n, TRUE), b = sample(5, n, TRUE), x = rnorm(n), w = rnorm(n))
  eta <- 0.5 * data$x + rnorm(13)[data$a] + rnorm(5, sd = 0.5)[data$b]
  transform(data, y = eta + rnorm(n), won = rbinom(n, 1, plogis(eta)))
}

brief <- function(sampler, ..., warmup = 30, draws = 10, seed = 1) {
  call <- match.call()
  call[[1]] <- sampler
  call$sampler <- NULL
  call[c("warmup", "draws", "seed")] <- list(warmup, draws, seed)
  suppressWarnings(eval(call, parent.frame()), classes = "gpubayes_convergence")
}

# The exact posterior of y ~ N(x beta, 1), with beta ~ N(0, scale^2), against the draws of beta.
expect_normal_posterior <- function(draws, x, y, scale) {
  covariance <- solve(crossprod(x) + diag(1 / scale^2, ncol(x)))
  errors <- apply(draws, 3, mean) - covariance %*% crossprod(x, y)
  testthat::expect_lt(max(abs(errors / apply(draws, 3, posterior::mcse_mean))), 4.5)
  testthat::expect_lt(max(abs(apply(draws, 3, sd) / sqrt(diag(covariance)) - 1)), 0.08)
}

test_backends("the seed fixes the draws, whatever the threads", precisions = both_precisions, {
  data <- crossed_rows(12001)
  run <- function(threads, seed = 1) {
    local_gpu_options(threads = threads)
    formula <- won ~ x + (x | a) + (1 | b)
    brief(gpu_glmer, formula, data, binomial, warmup = 4, draws = 2, seed = seed)$draws
  }
  expect_identical(run(1), run(2))
  expect_false(any(run(2) == run(2, seed = 2)))
})

test_backends("every back end takes the same first steps", {
  data <- transform(crossed_rows(1203), count = round(exp(y / 2)), size = exp(y / 2))
  models <- list(
    list(y ~ x + (x + w | a) + (1 | b), gaussian), list(won ~ x + (x | a), binomial),
    list(won ~ x + (1 | a), binomial("probit")), list(won ~ x + (1 | b), binomial("cloglog")),
    list(count ~ x + (x || a), poisson), list(count ~ x + (1 | a), "negative_binomial"),
    list(size ~ x + (1 | b / a), Gamma("log"))
  )
  for (model in models) {
    run <- function() brief(gpu_glmer, model[[1]], data, model[[2]], warmup = 0, draws = 2)$draws
    expect_equal(run(), on_backend(main_backends()[1], run()), tolerance = 1e-5)
  }
})

test_backends("any number of chains gives distinct chains", on = main_backends(), {
  data <- crossed_rows(200)
  four <- brief(gpu_glmer, y ~ x + (1 | a), data)$draws
  for (chains in c(1L, 3L, 9L)) {
    fit <- brief(gpu_glmer, y ~ x + (1 | a), data, chains = chains, keep = Inf)
    expect_identical(dim(fit$draws), c(10L, chains, 4L))
    expect_identical(anyDuplicated(c(fit$draws[10, , ])), 0L)
    expect_identical(fit$draws[, 1, ], four[, 1, ])
    effects <- fit$kept$effects$a
    expect_equal(c(fit$groups$a$mean), c(colMeans(effects)))
    expect_equal(c(fit$groups$a$sd), c(apply(effects, 2:3, sd)))
  }
})

test_backends("thinning and `keep` choose among the same draws", on = main_backends(), {
  data <- crossed_rows(200)
  all <- brief(gpu_glmer, won ~ (x | a), data, binomial, draws = 12, keep = Inf)
  thinned <- brief(gpu_glmer, won ~ (x | a), data, binomial, draws = 4, thin = 3)
  expect_identical(thinned$draws, all$draws[3 * 1:4, , ])
  few <- brief(gpu_glmer, won ~ (x | a), data, binomial, draws = 12, keep = 8)
  expect_identical(few$kept$effects$a, all$kept$effects$a[c(21:24, 45:48), , ])
})

test_backends("a regression with a known sigma has its closed form", on = main_backends(), {
  withr::local_seed(1)
  for (shape in list(c(1001, 1), c(37, 9), c(12, 30))) {
    x <- matrix(rnorm(prod(shape), 1), shape[1])
    y <- x[, 1] + rnorm(shape[1])
    known <- prior_normal(1, 1e-5)
    fit <- gpu_glm(y ~ 0 + x, prior = prior_normal(0, 2), prior_aux = known, seed = 1)
    expect_normal_posterior(fit$draws[, , seq_len(shape[2]), drop = FALSE], x, y, 2)
  }
})

test_backends("wide group terms recover each level's effects", on = main_backends(), {
  withr::local_seed(1)
  for (width in c(3, 7, 20)) {
    g <- rep(1:9, each = 400)
    z <- matrix(rnorm(length(g) * width), ncol = width)
    effects <- matrix(rnorm(9 * width, sd = 0.4), 9)
    y <- rpois(length(g), exp(1 + rowSums(z * effects[g, ]) / 2))
    columns <- paste0("X", seq_len(width), collapse = " + ")
    terms <- paste0("(0 + ", columns, if (width > 7) "|", "| g)")
    data <- data.frame(z, g, y)
    fit <- brief(gpu_glmer, reformulate(terms, "y"), data, poisson, warmup = 60, draws = 50)
    errors <- (fit$groups$g$mean - effects / 2) / fit$groups$g$sd
    expect_lt(abs(sd(errors) - 1), 0.4)
    expect_lt(max(fit$groups$g$sd), 0.06)
  }
})

test_that("warm-up does not leap to a singular covariance", {
  withr::local_seed(1)
  g <- rep(1:9, each = 400)
  z <- matrix(rnorm(3 * length(g)), ncol = 3)
  effects <- matrix(rnorm(27, sd = 0.4), 9)
  data <- data.frame(z, g, y = rpois(length(g), exp(1 + rowSums(z * effects[g, ]) / 2)))
  for (seed in 1:20) {
    fit <- without_warnings(
      gpu_glmer(y ~ (0 + X1 + X2 + X3 | g), data, poisson, warmup = 12, draws = 1, seed = seed)
    )
    expect_lt(max(abs(fit$draws[, , 5:7])), 1 - 1e-6)
  }
})

test_backends("a model needs no fixed effects", on = main_backends(), {
  data <- crossed_rows(2000)
  fit <- brief(gpu_glmer, y ~ 0 + (1 | a) + offset(x / 2), data, warmup = 200, draws = 200)
  expect_identical(dimnames(fit$draws)[[3]], c("sigma", "sd[a,(Intercept)]"))
  expect_lt(max(abs(c(fit$groups$a$mean) - tapply(data$y - data$x / 2, data$a, mean))), 0.05)
})

test_that("redundant columns are dropped by name, and change nothing else", {
  data <- transform(crossed_rows(100), both = x + 2 * w, same = 3)
  want <- brief(gpu_glm, y ~ x + w, data)$draws
  expect_message(
    fit <- brief(gpu_glm, y ~ x + w + both, data),
    "Dropping `both`: it is made of `x`.* `w`"
  )
  expect_equal(fit$draws, want)
  expect_message(fit <- brief(gpu_glm, y ~ x + same + w, data), "Dropping `same`: constant")
  expect_equal(fit$draws, want)
  expect_message(
    fit <- brief(gpu_glm, y ~ x + w + both, data, prior = prior_laplace()),
    "Only the prior determines `both`"
  )
  expect_named(fixef(fit), c("(Intercept)", "x", "w", "both"))
})

test_that("models with no posterior are refused", {
  data <- crossed_rows(20)
  expect_error(gpu_glm(I(2 * x) ~ x, data), "fits the response exactly")
  expect_error(gpu_glm(won ~ 0, data, binomial), "no parameters")
  expect_error(gpu_glm(y ~ x + w, data[1:2, ], prior = prior_flat()), "flat prior gives no")
})

test_that("a stored regression opens whole", {
  stored <- readRDS(test_path("fixtures", "glmer-format-2.rds"))
  expect_equal(fixef(stored$fit), stored$fixef)
  expect_equal(ranef(stored$fit), stored$ranef)
  expect_warning(predictions <- predict(stored$fit, ChickWeight[c(1, 30), ]), "only 8 draws")
  expect_equal(predictions, stored$predictions)
  expect_output(print(stored$fit), "sd[Chick,Time]", fixed = TRUE)
})
