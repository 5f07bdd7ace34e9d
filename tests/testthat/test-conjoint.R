test_that("part-worths, shares and predictions agree on a sampled fit", {
  withr::local_seed(1)
  fit <- quiet_fit(
    few_cameras[few_cameras$task <= 12 & few_cameras$id <= 35, ],
    prior = NULL, signs = c(price = -1), components = 2, warmup = 100, draws = 100
  )
  expect_equal(sum(part_worths(fit, camera_brands)$importances$mean), 1)
  expect_message(values <- wtp(fit, groups = camera_brands)$population, "taken as a none")
  expect_gt(values$median[values$attribute == "zoom"], 0)

  market <- few_cameras[1:5, ]
  everyone <- transform(market[rep(1:5, 35), ], id = rep(1:35, each = 5))
  expect_equal(choice_shares(fit, market)$mean, rowMeans(matrix(predict(fit, everyone)$mean, 5)))

  scores <- summary(predict(fit, few_cameras[few_cameras$task > 12, ]))
  expect_identical(scores$tasks, c(140L, 20L, 160L))
  expect_gt(scores$log_score[1], scores$chance_log_score[1] + 0.3)
})

test_that("a fit with no kept draws gives what needs none, and otherwise names `keep`", {
  withr::local_seed(1)
  fit <- without_draws(hmnl_by_hand(choice ~ brand + price, toy_survey()))
  worths <- part_worths(fit, zero = "first")
  expect_identical(worths$population$level, c("a", "b", "c", "1", "2", "3"))
  expect_equal(unname(as.matrix(worths$respondents[c(3, 4, 6)])), unname(coef(fit)))
  values <- suppressWarnings(wtp(fit), classes = "gpubayes_price_sign")
  expect_identical(values$population$level, c("b vs a", "c vs a"))
  for (answer in list(worths, values)) {
    expect_output(print(answer), "`keep`")
    expect_plots(plot(answer))
  }
  expect_plots(plot(worths, "respondents"))

  refused <- function(code) expect_error(code, "`keep`", class = "gpubayes_error")
  market <- data.frame(id = 1, task = 1, brand = c("b", "c"), price = 1:2)
  refused(plot(worths, "importances"))
  refused(plot(values, "respondents"))
  refused(choice_shares(fit, market))
  refused(predict(fit))
  refused(predict(fit, market))
  refused(loo.gpubayes_fit(fit))
})

test_that("names on the kept draws change no result", {
  withr::local_seed(1)
  answers <- function(fit) {
    withr::local_seed(2)
    suppressWarnings(list(
      part_worths(fit), wtp(fit), predict(fit), predict(fit, summary = FALSE),
      if (requireNamespace("loo", quietly = TRUE)) loo::loo(fit),
      if (is.null(fit$kept$sigma)) choice_shares(fit, fit$data[1:2, ], subset = 1:2)
    ))
  }
  data <- transform(toy_survey(), Price = price, y = rnorm(120))
  fits <- list(hmnl_by_hand(choice ~ size + Price, data), hlm_by_hand(data, y ~ size + Price))
  for (fit in fits) {
    named <- fit
    dimnames(named$kept$coefficients) <- c(list(NULL), dimnames(coef(fit)))
    if (!is.null(fit$kept$sigma)) colnames(named$kept$sigma) <- rownames(coef(fit))
    expect_identical(answers(named), answers(fit))
  }
})
