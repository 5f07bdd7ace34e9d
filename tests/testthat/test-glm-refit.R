skip_if_not_installed("loo")
data <- toy_groups()
quietly <- function(code) suppressWarnings(code, classes = "gpubayes_convergence")

# With known standard errors and normal priors, a held-out row's density is normal.
known <- transform(data[1:24, ], y = replace(y, 1, 9), x = replace(x, 1, 6))
exact_scores <- function(folds) {
  x <- cbind(1, known$x - mean(known$x))
  unsplit(f = folds, lapply(split(seq_along(folds), folds), function(out) {
    scaled <- x[-out, ] / known$t[-out]
    covariance <- solve(crossprod(scaled) + diag(2) / 4)
    mean <- covariance %*% crossprod(scaled, (known$y / known$t)[-out])
    new <- x[out, , drop = FALSE]
    sd <- sqrt(known$t[out]^2 + rowSums(new %*% covariance * new))
    dnorm(known$y[out], new %*% mean, sd, log = TRUE)
  }))
}
normal <- prior_normal(0, 2, autoscale = FALSE)
conjugate <- brief_regression(
  y ~ x, known, se = t, prior = normal, prior_intercept = normal, draws = 2000
)

test_that("kfold() agrees with a closed form, and follows its seed", {
  folds <- rep(1:3, 8)
  found <- loo::kfold(conjugate, folds = folds, seed = 1)
  expect_lt(max(abs(found$pointwise[, "elpd_kfold"] - exact_scores(folds))), 0.15)
  expect_equal(found$estimates["kfoldic", "Estimate"], -2 * sum(found$pointwise[, 1]))
  again <- function(...) quietly(loo::kfold(conjugate, K = 3, draws = 30, ...))
  expect_identical(again(seed = 2), again(seed = 2))
  expect_identical(withr::with_seed(2, again()), again(seed = 2))
  expect_no_warning(loo::loo_compare(found, again(seed = 2)))
  expect_length(capture_warnings(loo::kfold(conjugate, K = 3, draws = 10, seed = 1)), 1)
})

test_that("loo() gives the rows with a high k their exact scores", {
  plain <- suppressWarnings(loo::loo(conjugate))
  threshold <- sort(plain$diagnostics$pareto_k, TRUE)[2]
  expect_message(found <- loo::loo(conjugate, k_threshold = threshold, seed = 1), "1 row")
  expect_identical(attr(found, "refitted"), 1L)
  error <- found$pointwise[1, "elpd_loo"] - exact_scores(1:24)[1]
  expect_lt(abs(error), 4 * found$pointwise[1, "mcse_elpd_loo"])
  expect_equal(found$pointwise[-1, ], plain$pointwise[-1, ])
  expect_equal(found$estimates[, 1], colSums(found$pointwise[, c("elpd_loo", "p_loo", "looic")]))
})

test_that("a refit is a fit of the other rows, and a held-out level is a new group", {
  withr::local_seed(1)
  out <- data$g == "a" | seq_len(120) %% 5 == 0
  calls <- alist(
    gpu_glm(y ~ x + f, data), gpu_glm(cbind(hits, size - hits) ~ x, data, binomial),
    gpu_glm(count ~ x, data, "hurdle_negbinomial"), gpu_glmer(y ~ x + (1 | g), data)
  )
  for (call in calls) {
    call[c("warmup", "draws")] <- list(200, 500)
    refit <- quietly(refitter(eval(call), "test")(which(out)))
    call[[3]] <- quote(data[!out, ])
    brute <- quietly(eval(call))
    expect_lt(max(abs(fixef(refit) - fixef(brute)) / sqrt(diag(vcov(brute)))), 0.3)
    expect_equal(diag(vcov(refit)), diag(vcov(brute)), tolerance = 0.35)
    want <- log_column_means(suppressMessages(log_lik.gpubayes_glm(brute, data[out, ])))
    expect_equal(held_out_scores(refit, which(out))$elpd, unname(want), tolerance = 0.03)
  }
})

test_that("pseudo-counts do not betray the held-out responses", {
  withr::local_seed(1)
  coins <- data.frame(id = gl(60, 4), y = rbinom(240, 1, 0.5))
  fit <- brief_regression(y ~ id, coins, binomial, draws = 100)
  out <- which(seq_len(240) %% 2 == 0)
  expect_false(is.null(fit$prior$pseudo_counts))
  expect_lt(mean(quietly(score_by_refits(fit, list(out), "test"))[[1]]$elpd), log(0.5) - 0.1)
  # After three tails, the posterior that the wide prior gives makes heads very unlikely.
  sums <- ave(coins$y, coins$id, FUN = sum)
  lone <- which((sums == 1 & coins$y == 1) | (sums == 3 & coins$y == 0))
  expect_identical(lone_outcome_rows(fit), lone)
  expect_message(found <- suppressWarnings(loo::loo(fit)), "Refitting 10 times")
  expect_lt(mean(found$pointwise[lone, "elpd_loo"]), -3)
  expect_error(loo::waic(fit), "WAIC would flatter")
})

test_that("folds keep groups whole or spread them", {
  withr::local_seed(1)
  fit <- brief_regression(y ~ x + (1 | g), data)
  cells <- function(...) table(data$g, assign_folds(fit, ...))
  expect_equal(c(cells(NULL, NULL, "g")), c(20 * diag(6)))
  expect_setequal(cells(3, "grouped", data$g), c(0, 20))
  expect_setequal(cells(4, "stratified", "g"), 5)
  expect_setequal(table(assign_folds(fit, NULL, NULL, NULL)), 12)
  expect_error(loo::kfold(fit, folds = 1:3), "each of the 120 fitted rows")
  expect_error(loo::kfold(fit, K = 7, group = "g"), "from 2 to 6")
  expect_error(loo::kfold(fit, group = "h"), "as a vector")
  flat <- brief_regression(y ~ g, data, prior = prior_flat())
  expect_error(loo::kfold(flat, group = "g"), "flat prior gives no posterior")
})

test_that("a stored fit can be refitted", {
  fit <- readRDS(test_path("fixtures", "glmer-sampler-1.rds"))
  found <- quietly(loo::kfold(fit, K = 2, draws = 50, seed = 1))
  expect_true(all(is.finite(found$pointwise[, "elpd_kfold"])))
})

test_that("update() adds the first group term and drops the last", {
  plain <- brief_regression(count ~ x, data, poisson, zi = ~f)
  mixed <- quietly(update(plain, . ~ . + (1 | g), keep = 40))
  expect_named(ranef(mixed), "g")
  expect_identical(quietly(update(mixed, . ~ . - (1 | g)))$draws, plain$draws)
  zeros <- quietly(update(plain, zi = ~ f + (1 | g)))
  expect_named(ranef(zeros), "zi_g")
  expect_named(fixef(zeros), names(fixef(plain)))
  expect_s3_class(quietly(update(zeros, . ~ . + w)), "gpubayes_glmer")
  expect_named(fixef(quietly(update(zeros, zi = NULL))), c("(Intercept)", "x"))
  both <- quietly(update(mixed, zi = ~.))
  expect_length(quietly(update(both, . ~ x))$groups, 0)
  prior <- quietly(update(plain, prior_only = TRUE))
  for (score in c(loo::loo, loo::waic, loo::kfold)) expect_error(score(prior), "`prior_only")
})
