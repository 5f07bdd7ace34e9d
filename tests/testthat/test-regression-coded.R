# A fixed factor that is stored as level codes gives the model of its dense columns.

# `s` is nested in `f`, `g` crosses it, and `size` and `region` are constant within its levels.
store_visits <- function(levels, rows) {
  withr::local_seed(1)
  f <- c(seq_len(levels), sample(levels, rows - levels, TRUE))
  data <- data.frame(
    f = factor(f), x = rnorm(rows) + rnorm(levels)[f], w = runif(rows, 0.5, 1.5),
    k = gl(3, 1, rows), g = sample(8, rows, TRUE), s = 2 * f - rbinom(rows, 1, 0.5),
    size = rnorm(levels)[f], region = factor(f %% 4)
  )
  eta <- 0.3 * data$x + rnorm(levels, sd = 0.5)[f] + rnorm(2 * levels, sd = 0.5)[data$s]
  cbind(data,
    y = eta + rnorm(rows), count = rpois(rows, exp(eta)), won = rbinom(rows, 1, plogis(eta - 1.5))
  )
}

# Fits a call as if factors were coded from that many levels.
fit_coding_from <- function(levels, call, data, ...) {
  local_patch("min_coded_levels", function(usual) levels) # nolint: object_usage_linter.
  call <- as.call(c(as.list(call), data = quote(data), seed = 1, list(...)))
  suppressMessages(without_warnings(eval(call))) # nolint: object_usage_linter.
}

coded_variable <- function(fit) fit$coding$fixed$coded$variable

test_backends("a coded factor has the posterior of its columns", on = main_backends(), {
  data <- store_visits(12, 120)
  data$won[data$f %in% c(1, 5)] <- 0
  calls <- alist(
    gpu_glm(y ~ x + f + k + offset(size), weights = w),
    gpu_glm(won ~ f + x, family = binomial, prior = prior_rstanarm()),
    gpu_glm(count ~ size + f, family = "negative_binomial"),
    gpu_glmer(y ~ x + f + (x | s), prior = prior_normal(), prior_intercept = prior_normal(1, 0.1)),
    gpu_glmer(count ~ x + f + (1 | s) + (1 | g), family = poisson)
  )
  for (call in calls) {
    coded <- fit_coding_from(10, call, data)
    dense <- fit_coding_from(Inf, call, data, device = "cpu")
    expect_identical(coded_variable(coded), "f")
    expect_same_posterior(coded, dense)
    spread <- function(fit) apply(fit$draws, 3, IQR)[fit$fixed]
    expect_lt(max(abs(spread(coded) / spread(dense) - 1)), 0.1)
  }
})

test_backends("5,000 levels with a known sigma have their closed form", on = main_backends(), {
  data <- store_visits(5000, 15000)
  fit <- without_warnings(gpu_glm(
    y ~ f, data,
    prior = prior_normal(0, 2), prior_intercept = prior_flat(), prior_aux = prior_normal(1, 1e-5),
    warmup = 100, draws = 200, seed = 1
  ))
  expect_identical(dim(as_spec(fit)$inputs$x)[2], 1L)
  # Given the intercept the levels are independent, and their means are normal observations of it.
  counts <- tabulate(data$f)
  means <- c(rowsum(data$y, data$f)) / counts
  precisions <- 1 / (1 / counts + c(0, rep(4, 4999)))
  intercept <- weighted.mean(means, precisions)
  shrinkage <- (counts / (counts + 1 / 4))[-1]
  sds <- sqrt(c(0, shrinkage / counts[-1]) + c(1, shrinkage^2) / sum(precisions))
  errors <- (fixef(fit) - c(intercept, shrinkage * (means[-1] - intercept))) / sds
  expect_lt(max(abs(errors)), 5 / sqrt(800))
  expect_equal(mean(apply(fit$draws[, , fit$fixed], 3, sd) / sds), 1, tolerance = 0.01)
})

test_that("a coded factor has the names, priors and answers of its columns", {
  data <- store_visits(100, 400)
  data <- transform(data, text = paste0("store", f), unused = factor(f, 0:120), k2 = f)
  calls <- alist(
    gpu_glmer(count ~ f + x + k + (x | g), family = poisson),
    gpu_glm(y ~ x * k + text + poly(w, 2), contrasts = list(k = "contr.sum")),
    gpu_glm(y ~ unused + x, prior = prior_normal(c(0, unused3 = 2), 3, autoscale = TRUE)),
    gpu_glm(y ~ k + k2),
    gpu_glm(y ~ region + size + f + x + I(x + size) + I(size^2))
  )
  new <- transform(data[c(7, 1, 100), ], x = x + 1)
  answers <- list(
    model.matrix, model.frame, coef, fitted, function(fit) predict(fit, new),
    function(fit) simulate(fit, seed = 1), function(fit) capture.output(fit)
  )
  for (call in calls) {
    coded <- fit_coding_from(min_coded_levels, call, data, warmup = 5, draws = 25)
    dense <- fit_coding_from(Inf, call, data, warmup = 5, draws = 25)
    expect_length(coded_variable(coded), 1)
    expect_identical(dimnames(coded$draws), dimnames(dense$draws))
    expect_equal(coded$prior, dense$prior)
    drawn <- intersect(c("draws", "diagnostics", "groups", "kept"), names(coded))
    dense[drawn] <- unclass(coded)[drawn]
    for (answer in answers) expect_equal(answer(coded), answer(dense))
  }
  expect_warning(predict(coded, transform(new, size = 0)), class = "gpubayes_not_estimable")
  skip_if_not_installed("rstantools")
  expect_equal(rstantools::log_lik(coded), rstantools::log_lik(dense))
})

test_that("a factor keeps its columns where the codes would not serve", {
  data <- store_visits(12, 120)
  calls <- alist(
    gpu_glm(y ~ 0 + f), gpu_glm(y ~ f * x), gpu_glm(y ~ ordered(f)),
    gpu_glm(y ~ f, contrasts = list(f = "contr.sum")), gpu_glm(y ~ f, subset = 1:24),
    gpu_glm(y ~ f, prior = prior_student_t(4)), gpu_glmer(y ~ f + (1 | region))
  )
  for (call in calls) expect_null(coded_variable(fit_coding_from(10, call, data, draws = 5)))
})

test_that("a coded factor refuses what has no posterior or cannot be resolved", {
  data <- transform(store_visits(100, 400), time = 1.7e9 + 1000 * x)
  flat <- prior_flat()
  expect_error(gpu_glm(won ~ f, data, binomial, prior = flat), "levels of `f` the response is")
  expect_error(gpu_glm(y ~ f, data, weights = 1 * (f != 7), prior = flat), "determine `f7`")
  last <- paste0("determine `f", nlevels(data$f), "`")
  expect_error(gpu_glm(y ~ f, data, weights = 1 * (f != 1), prior = flat), last)
  expect_error(gpu_glm(size ~ f, data), "fits the response exactly")
  expect_error(gpu_glm(y ~ f + time * k, data), "`time` varies little")
  expect_error(gpu_glm(y ~ f + time:region, data), "varies little")
})

test_that("a long ordered factor is refused by name, and a code gets no hint at another", {
  data <- data.frame(store = gl(150, 3, labels = paste0("s", 101:250)), y = sin(1:450))
  expect_error(gpu_glm(y ~ store, transform(data, store = as.ordered(store))), "factor\\(store, ")
  expect_identical(did_you_mean("s251", levels(data$store)), "")
  expect_match(did_you_mean("S250", levels(data$store)), "`s250`")
})
