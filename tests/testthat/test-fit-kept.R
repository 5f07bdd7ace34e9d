test_that("a regression's draws pair with the rows of as.matrix()", {
  skip_if_not_installed("rstantools")
  data <- toy_groups(24)
  intercepts <- function(fit, ...) {
    rstantools::posterior_linpred(fit, newdata = data.frame(x = 0), re.form = NA, ...)[, 1]
  }
  whole <- brief_regression(y ~ x + (1 | g), data, keep = Inf)
  expect_identical(intercepts(whole), as.matrix(whole)[, 1])
  means <- rstantools::posterior_epred(whole)
  logs <- dnorm(by_row(data$y, means), means, as.matrix(whole)[, "sigma"], log = TRUE)
  expect_equal(c(rstantools::log_lik(whole)), c(logs))

  some <- without_warnings(gpu_extend(brief_regression(y ~ x + (1 | g), data, keep = 120), 30))
  expect_identical(unname(intercepts(some)), as.matrix(some, kept = TRUE)[, 1])
  for (found in list(intercepts(some), intercepts(some, draws = 7), intercepts(whole, draws = 7))) {
    rows <- as.integer(names(found))
    expect_false(is.unsorted(rows))
    expect_length(rows, length(found))
  }
  expect_identical(unname(found), as.matrix(whole)[rows, 1])
})

test_that("a hierarchy's draws pair with the rows of as.matrix()", {
  withr::local_seed(1)
  fit <- function(sampler, ...) {
    without_warnings(sampler(..., warmup = 20, draws = 50, keep = 100, seed = 1))
  }
  linear <- fit(gpu_hlm, y ~ x, toy_panel(8))
  logit <- fit(gpu_hmnl, choice ~ price, toy_survey())
  for (model in list(linear, logit)) {
    # A stored draw of the population's mean is also in as.matrix(), which identifies its row.
    stored <- model$kept$means[1, 1, ]
    place <- apply(abs(outer(as.matrix(model, kept = TRUE)[, 1], stored, `-`)), 1, which.min)
    beta <- unname(model$kept$coefficients[place, 1, 1])
    id <- rownames(coef(model))[1]
    found <- predict(model, data.frame(id, task = 1, x = 0, price = 1:0), summary = FALSE)
    expect_equal(unname(found[, 1]), if (identical(model, linear)) beta else plogis(beta))
    expect_identical(as.matrix(model)[as.integer(rownames(found)), ], as.matrix(model, kept = TRUE))
  }
})
