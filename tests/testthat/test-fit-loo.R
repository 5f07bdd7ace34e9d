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
  expect_equal(suppressWarnings(loo::loo(fit)), expected)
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
  expect_equal(suppressWarnings(loo::loo(fit)), suppressWarnings(plain_loo(logs, fit$kept$chain)))
})

test_that("a long likelihood is passed in blocks, with the same result", {
  withr::local_seed(3)
  logs <- normal_array(400, 10) / 10
  chain <- rep(1:4, 100)
  block <- function(points) logs[, points, drop = FALSE]
  found <- loo_by_blocks(block, 10, chunk_values / 3, chain, most = 0)
  expect_equal(unname(found$pointwise), unname(plain_loo(logs, chain)$pointwise))
  expect_identical(relative_efficiency(matrix(-2000, 400, 1), chain), 1)
})

test_that("loo says when it has too few draws", {
  skip_if_not_installed("loo")
  withr::local_seed(1)
  expect_error(loo::loo(hmnl_by_hand(choice ~ price, toy_survey(), draws = 1)), "at least 25")
})
