skip_if_not_installed("loo")

plain_loo <- function(logs, chain) {
  loo::loo(logs, r_eff = loo::relative_eff(exp(logs), chain))
}

test_backends("loo() leaves out a task", {
  withr::local_seed(1)
  data <- toy_survey()
  data$price <- runif(nrow(data))
  fit <- hmnl_by_hand(choice ~ price, data[sample(nrow(data)), ], draws = 400)
  logs <- sapply(split(data, rep(1:40, each = 3)), function(task) {
    log(plain_logit(fit$kept$coefficients[, task$id[1], ], cbind(task$price))[, task$choice == 1])
  })
  expected <- suppressWarnings(plain_loo(unname(logs), fit$kept$chain))
  expect_equal(suppressWarnings(loo::loo(fit)), expected, ignore_attr = "yhash")
  expect_error(loo::loo(without_draws(fit)), "`keep`")
})

test_that("loo() leaves out a row of a linear model", {
  withr::local_seed(2)
  data <- toy_panel()
  fit <- hlm_by_hand(data, draws = 400)
  logs <- sapply(seq_len(nrow(data)), function(row) {
    unit <- match(data$id[row], letters)
    mean <- fit$kept$coefficients[, unit, ] %*% c(1, data$x[row])
    dnorm(data$y[row], mean, fit$kept$sigma[, unit], log = TRUE)
  })
  expected <- suppressWarnings(plain_loo(logs, fit$kept$chain))
  expect_equal(suppressWarnings(loo::loo(fit)), expected, ignore_attr = "yhash")
  expect_equal(
    suppressWarnings(loo::waic(fit))$estimates, suppressWarnings(loo::waic(logs))$estimates
  )
})

test_that("a long likelihood is passed in blocks, with the same result", {
  withr::local_seed(3)
  logs <- normal_array(400, 10) / 10
  chain <- rep(1:4, 100)
  block <- function(points) logs[, points, drop = FALSE]
  points <- list(log_likelihood = block, count = 10, width = chunk_values / 3, chain = chain)
  found <- loo_by_blocks(points, max_values = 0)
  expect_equal(unname(found$pointwise), unname(plain_loo(logs, chain)$pointwise))
  expect_identical(relative_efficiency(matrix(-2000, 400, 1), chain), 1)
})

test_that("loo says when it has too few draws", {
  skip_if_not_installed("loo")
  withr::local_seed(1)
  expect_error(loo::loo(hmnl_by_hand(choice ~ price, toy_survey(), draws = 1)), "at least 25")
})

test_that("loo() and waic() refuse arguments that they would ignore", {
  withr::local_seed(1)
  fit <- hlm_by_hand(toy_panel())
  expect_error(loo::loo(fit, k_threshold = 0.7), "`k_threshold`.*cannot be corrected")
  expect_error(loo::loo(fit, moment_match = TRUE), "`moment_match`")
  expect_error(loo::loo(fit, save_pis = TRUE), "Did you mean `save_psis`")
  expect_error(loo::loo(fit, fit), "Too many arguments")
  expect_error(loo::waic(fit, pointwise = TRUE), "no argument `pointwise`")
  expect_s3_class(suppressWarnings(loo::loo(fit, save_psis = TRUE))$psis_object, "psis")
})

test_that("loo_compare() warns of different responses, and only of those", {
  withr::local_seed(1)
  compare <- function(a, b, score = loo::loo) {
    loo::loo_compare(lapply(list(a = a, b = b), function(fit) suppressWarnings(score(fit))))
  }
  data <- toy_groups(40)
  plain <- brief_regression(amount ~ x, data)
  logged <- brief_regression(log(amount) ~ x, data)
  expect_warning(compare(plain, logged), "same y variable")
  expect_warning(compare(plain, logged, loo::waic), "same y variable")
  expect_warning(compare(plain, brief_regression(amount ~ x, data, weights = h)), "same y variable")
  expect_silent(compare(logged, hlm_by_hand(transform(data, id = g), log(amount) ~ w)))
  own <- without_warnings(gpu_sample(
    function(mu, y) -sum((y - mu)^2) / 2, list(mu = parameter()), data["y"],
    function(mu, y) list(log_lik = dnorm(y, mu, log = TRUE)),
    warmup = 50, draws = 50, seed = 1
  ))
  expect_silent(compare(own, plain))

  survey <- toy_survey()
  choices <- hmnl_by_hand(choice ~ price, survey)
  expect_silent(compare(choices, hmnl_by_hand(choice ~ price + size, survey)))
  expect_warning(compare(choices, hmnl_by_hand(choice ~ price, toy_survey())), "same y variable")
})
