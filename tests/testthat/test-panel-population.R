test_backends("covariates' effects are recovered in their own units", on = main_backends(), {
  withr::local_seed(1)
  people <- data.frame(id = 1:600, age = runif(600, 20, 80), group = gl(2, 300))
  beta <- cbind(0.03 * (people$age - 50), people$group == 2) + rnorm(1200, sd = 0.5)
  data <- simulate_choices(beta, 10, 3)
  fit <- quiet_fit(
    data,
    covariates = ~ age + group, respondents = people[600:1, ], prior = NULL, warmup = 200,
    draws = 200
  )
  got <- summary(fit, "effect")
  expect_identical(got$variable, sprintf("effect[%s,x%d]", rep(c("age", "group2"), each = 2), 1:2))
  expect_lt(max(abs(got$mean - c(0.03, 0, 0, 1)) / got$sd), 4)
  expect_lt(max(got$sd / c(0.003, 0.003, 0.1, 0.1)), 1)
  expect_equal(c(fit$kept$effects[, , 800]), unname(fit$draws[200, 4, got$variable]))
  merged <- quiet_fit(
    merge(data, people),
    covariates = ~ age + group, prior = NULL, warmup = 200, draws = 200
  )
  expect_equal(summary(merged, "effect")$mean, got$mean, tolerance = 0.05)
})

test_backends("a mixture finds its segments", on = main_backends(), precisions = both_precisions, {
  withr::local_seed(2)
  segment <- rep(c(-1.5, 1.5), c(100, 300))
  data <- simulate_choices(cbind(segment, -segment) + rnorm(800, sd = 0.3), 12, 3)
  kept <- quiet_fit(data, components = 2, prior = NULL, warmup = 200, draws = 100)$kept
  first_is_low <- kept$means[1, 1, ] < kept$means[1, 2, ]
  low <- cbind(2 - first_is_low, seq_along(first_is_low))
  expect_equal(mean(kept$weights[low]), 0.25, tolerance = 0.1)
  expect_equal(mean(kept$means[1, , ][low]), -1.5, tolerance = 0.15)
})

test_that("the reported moments are those of the stored mixture, on the coefficients' scale", {
  withr::local_seed(3)
  fit <- quiet_fit(few_cameras, choice ~ zoom + wifi + price,
    components = 2, signs = c(zoom = 1, price = -1), prior = prior_bayesm(V = 2, Amu = 5)
  )
  kept <- fit$kept
  beta <- do.call(rbind, lapply(1:2, function(c) {
    gpu_rmvnorm(round(1e6 * kept$weights[c, 80]), kept$means[, c, 80], kept$covariances[, , c, 80])
  }))
  beta <- cbind(exp(beta[, 1]), beta[, 2], -exp(beta[, 3]))
  want <- c(colMeans(beta), apply(beta, 2, sd), cor(beta)[c(2, 3, 6)])
  expect_equal(unname(fit$draws[20, 4, ]), want, tolerance = 0.005)
})

test_that("signs name coefficients or terms", {
  data <- transform(few_cameras, level = cut(price, 3, c("low", "mid", "high")))
  signs <- function(signs) quiet_fit(data, choice ~ zoom + level, signs = signs)$signs
  want <- c(zoom = 0, levelmid = -1, levelhigh = -1)
  expect_identical(signs(c(level = -1)), want)
  expect_identical(signs(c(levelhigh = -1, levelmid = -1)), want)
  expect_identical(signs(c(0, -1, -1)), want)
  expect_error(signs(c(Zoom = 1)), "Did you mean `zoom`")
  expect_error(signs(-1), "must name its coefficients")
  expect_error(signs(c(zoom = 2)), "must be -1, 0 or 1")
  expect_error(signs(c(level = -1, levelmid = 1)), "`levelmid` more than once")
})

test_that("a none option gives the same fit as a row or as a task with no choice", {
  is_none <- few_cameras$price == 0
  formula <- choice ~ zoom + price
  marked <- transform(few_cameras, out = is_none, price = ifelse(is_none, NA, price))
  want <- quiet_fit(transform(few_cameras, none = 1 * is_none), choice ~ zoom + price + none)$draws
  expect_equal(quiet_fit(marked, formula, none = "out")$draws, want)
  expect_equal(quiet_fit(few_cameras[!is_none, ], formula, none = TRUE)$draws, want)
})

test_backends("`keep` bounds the stored draws, and changes no others", on = main_backends(), {
  all <- quiet_fit(few_cameras, keep = Inf)
  some <- quiet_fit(few_cameras, keep = 11)
  expect_identical(dim(all$kept$coefficients), c(80L, 40L, 10L))
  expect_identical(some$kept$coefficients, all$kept$coefficients[c(37:40, 77:80), , ])
  expect_identical(some$kept$chain, rep(1:4, 2))
  none <- quiet_fit(few_cameras, keep = 0)
  expect_null(none$kept)
  expect_identical(none[c("draws", "coefficients")], all[c("draws", "coefficients")])
})

test_that("the default `keep` is bounded in memory, and absurd sizes are refused", {
  plan <- list(chains = 4, draws = 5000)
  kept <- function(values) 4 * gpubayes:::detailed_draws(NULL, plan, values)
  expect_identical(vapply(c(3e3, 12e4, 12e6, 1e8), kept, 0), c(1000, 136, 4, 0))
  expect_error(quiet_fit(cameras, keep = Inf, draws = 1e6), "Lower `keep`")
  expect_error(quiet_fit(few_cameras, keep = 2), "use `thin`")
  expect_error(quiet_fit(few_cameras, components = 0), "`components` must be a whole number")
})

test_that("a sampler too large for the machine is refused before it allocates", {
  skip_on_os("windows")
  wide <- withr::with_seed(1, simulate_choices(matrix(0, 20, 128), 10, 3))
  expect_error(
    quiet_fit(wide, components = 32, chains = 4096, draws = 1, keep = 0),
    "would need about .*Lower `chains` or `components`"
  )
})

test_that("empty components do not swamp a signed coefficient under the default prior", {
  withr::local_seed(4)
  data <- simulate_choices(cbind(-exp(rnorm(100, sd = 0.4)), rnorm(100)), 10, 3)
  fit <- quiet_fit(
    data,
    signs = c(x1 = -1), components = 8, prior = NULL, warmup = 200, draws = 500
  )
  got <- summary(fit, "mean[x1]")
  expect_lt(abs(got$mean + exp(0.08)), 0.4)
  expect_false(gpubayes:::is_swamped(fit$draws[, , "mean[x1]"]))
  expect_true(gpubayes:::is_swamped(c(rnorm(999), 1e6)))
})

test_that("a sign that the data contradict, or that has no meaning, is named", {
  expect_warning(
    suppressWarnings(classes = "gpubayes_convergence", gpu_hmnl(
      choice ~ zoom + price, few_cameras,
      signs = c(zoom = -1), warmup = 200, draws = 200, seed = 1
    )),
    "`zoom` are pressed against 0",
    class = "gpubayes_signs"
  )
  data <- transform(few_cameras, level = cut(price, 3, ordered_result = TRUE))
  expect_error(quiet_fit(data, choice ~ level, signs = c(level = -1)), "not coded against a base")
})

test_that("every chain of a mixture finds every segment", {
  withr::local_seed(5)
  means <- matrix(rnorm(4 * 8, sd = 1.5), 4)
  # More respondents than are clustered, with ids that cycle through the segments.
  data <- simulate_choices(means[rep(1:4, 1100), ] + rnorm(35200, sd = 0.5), 8, 3)
  fit <- quiet_fit(data, components = 4, warmup = 150, draws = 5, precision = "single")
  expect_lt(max(abs(fit$kept$weights - 0.25)), 0.1)
})
