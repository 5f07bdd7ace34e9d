test_that("answers agree with each other on a sampled fit", {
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

test_that("a sampled linear model predicts about as well as its noise allows", {
  withr::local_seed(2)
  data <- data.frame(id = rep(1:60, each = 20), x = rnorm(1200))
  data$y <- rnorm(60, 5)[data$id] + 2 * data$x + rnorm(1200, sd = 0.5)
  held <- data$id > 40 | seq_len(1200) %% 4 == 0
  fit <- suppressWarnings(
    gpu_hlm(y ~ x, data[!held, ], warmup = 100, draws = 100, seed = 1),
    classes = "gpubayes_convergence"
  )
  scores <- summary(predict(fit, data[held, ]))
  sd <- c(0.5, sqrt(1.25))
  expect_equal(scores$rmse[1:2], sd, tolerance = 0.2)
  expect_equal(scores$log_score[1:2], dnorm(sd, sd = sd, log = TRUE), tolerance = 0.2)
})

test_that("a fit of format 1 gives what needs no kept draws, and otherwise names `keep`", {
  fit <- readRDS(test_path("fixtures", "hmnl-format-1.rds"))
  worths <- part_worths(fit, zero = "first")
  expect_identical(worths$population$level, c("other", "canon", "sony", "0", "1"))
  expect_equal(unname(as.matrix(worths$respondents[c(3, 4, 6)])), unname(coef(fit)))
  values <- suppressWarnings(wtp(fit), classes = "gpubayes_price_sign")
  expect_identical(values$population$level, c("canon vs other", "sony vs other"))
  for (answer in list(worths, values)) {
    expect_output(print(answer), "`keep`")
    expect_plots(plot(answer))
  }
  expect_plots(plot(worths, "respondents"))

  refused <- function(code) expect_error(code, "`keep`", class = "gpubayes_error")
  market <- data.frame(id = 1, task = 1, brand = c("canon", "sony"), price = 1:2)
  refused(plot(worths, "importances"))
  refused(plot(values, "respondents"))
  refused(choice_shares(fit, market))
  refused(predict(fit))
  refused(predict(fit, market))
  refused(loo.gpubayes_hmnl(fit))
})

test_that("converted data fit with their none option and their respondents", {
  long <- convert_wide(shuffle_rows(survey_wide(none = TRUE)), none = TRUE)
  respondents <- attr(long, "respondents")
  fit <- quiet_fit(long, none = "none", covariates = ~age, respondents = respondents, prior = NULL)
  expect_identical(colnames(coef(fit)), c("brandBolt", "brandCore", "price", "none"))
  expect_identical(summary(fit, "effect")$variable, sprintf("effect[age,%s]", colnames(coef(fit))))

  typed <- transform(survey_long(none = TRUE), age = id + 10)
  want <- quiet_fit(typed, none = "none", covariates = ~age, prior = NULL)
  expect_identical(fit$draws, want$draws)

  sawtooth <- quiet_fit(convert_cbc(survey_answers(none = TRUE), none = TRUE), none = "none")
  expect_identical(sawtooth$draws, quiet_fit(survey_long(none = TRUE), none = "none")$draws)
})

test_that("names on the kept draws change no answer", {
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

test_that("a logical subset is matched by its names", {
  withr::local_seed(1)
  fit <- hmnl_by_hand(choice ~ price, toy_survey())
  shares <- function(subset) choice_shares(fit, data.frame(price = 1:2), subset = subset)
  expect_identical(shares(setNames(5:1 > 3, 5:1)), shares(4:5))
  expect_error(shares(c(`1` = TRUE)), "for each respondent")
})

test_that("a global value in a formula is frozen", {
  withr::local_seed(1)
  assign("price_unit", 10, globalenv())
  withr::defer(rm("price_unit", envir = globalenv()))
  fit <- hmnl_by_hand(as.formula("choice ~ I(price / price_unit)", globalenv()), toy_survey())
  assign("price_unit", 3, globalenv())
  expect_equal(c(code_alternatives(fit$coding, data.frame(price = 2), "products")), 0.2)
})

test_that("predictions say whose they are", {
  withr::local_seed(1)
  data <- shuffle_rows(toy_survey())
  fit <- hmnl_by_hand(choice ~ price, data)
  expect_identical(as.list(predict(fit)[1:2]), as.list(data[c("id", "task")]))
  panel <- toy_panel()
  expect_identical(predict(hlm_by_hand(panel))$id, panel$id)
})

test_that("loo says when it has too few draws", {
  skip_if_not_installed("loo")
  withr::local_seed(1)
  expect_error(loo::loo(hmnl_by_hand(choice ~ price, toy_survey(), draws = 1)), "at least 25")
})

test_that("covariates are found in the table that choice_data() attaches", {
  long <- convert_wide(survey_wide())
  design <- covariate_design(~age, long, NULL, "id", paste(11:16), "respondents")
  expect_equal(c(design$z), 21:26 - 23.5)
  expect_equal(c(new_covariates(design$coding, long, NULL, "id", "16", "respondents")), 2.5)
  long$age <- 2 * long$id
  expect_equal(c(new_covariates(design$coding, long, NULL, "id", "16", "respondents")), 8.5)
})
