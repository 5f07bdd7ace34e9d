trips <- data.frame(mode = c("car", "bus"), wait = c(NA, 20), fare = 2)

test_that("an absent quantity is not a level, and no result depends on its origin", {
  withr::local_seed(1)
  beta <- normal_array(100, 3, 4)
  beta[, , 4] <- -exp(beta[, , 4])
  for (lacking in list(c(TRUE, FALSE, FALSE), c(1, 5, 9, 10))) {
    answers <- lapply(c(0, -20, 1e7), function(origin) {
      fit <- hmnl_by_hand(choice ~ ., journeys(c(10, 20, 60) + origin, lacking), beta)
      expect_silent(worths <- part_worths(fit))
      expect_identical(worths$population$level[4:6], key_labels(c(10, 20, 60) + origin))
      market <- transform(trips, wait = wait + origin)
      expect_silent(shares <- choice_shares(fit, market, summary = FALSE))
      early <- transform(trips, wait = c(NA, 9.99) + origin)
      expect_warning(choice_shares(fit, early), class = "gpubayes_extrapolation")
      list(
        worths = worths$population$mean, importances = worths$importances$mean,
        wtp = wtp(fit, "fare")$population$median, share = shares[, 2]
      )
    })
    expect_equal(answers[[2]], answers[[1]])
    expect_equal(answers[[3]], answers[[1]], tolerance = 1e-6)
    # Against a car, a bus's wait of 20 counts from the mean of the levels, which is 30.
    expect_equal(answers[[1]]$share, rowMeans(plogis(beta[, , 1] - 10 * beta[, , 3])))
    modes <- pmax(0, beta[, , 1], beta[, , 2]) - pmin(0, beta[, , 1], beta[, , 2])
    ranges <- cbind(c(modes), 50 * abs(c(beta[, , 3])), -2 * c(beta[, , 4]))
    expect_equal(answers[[1]]$importances, colMeans(ranges / rowSums(ranges)))
  }
})

test_that("products can mark an absent quantity in several ways", {
  withr::local_seed(2)
  fit <- hmnl_by_hand(choice ~ ., journeys())
  shares <- function(waits) choice_shares(fit, transform(trips, wait = waits))
  expect_silent(coded <- shares(c(0, 20)))
  expect_identical(coded, shares(c(NA, 20)))
  expect_message(expect_identical(shares(c(60, 20)), coded), "does not apply.*\"car\"")
  expect_warning(shares(c(0, 0)), "`wait` is 0.*from 10 to 60")
  expect_error(shares(NA), "`wait`")
  typed <- transform(journeys(), wait = replace(wait, mode == "car", NA))
  expect_identical(predict(fit, typed)$mean, predict(fit)$mean)

  fit <- hmnl_by_hand(choice ~ ., journeys(lacking = c(1, 5)))
  expect_warning(expect_identical(shares(c(0, 20)), shares(c(NA, 20))), "read as absent")
})

test_that("new tasks get the number that the fit used for absence", {
  withr::local_seed(3)
  for (waits in list(c(10, 20, 60), c(20, 25, 30))) {
    long <- journeys(waits, lacking = c(1, 5))
    zeros <- subset(long, id > 0)
    zeros$wait[rep(1:24 %in% c(1, 5), 3)] <- 0
    fit <- hmnl_by_hand(choice ~ ., zeros)
    rows <- c(28:30, 1:3)
    expect_identical(predict(fit, long[rows, ])$mean, predict(fit, zeros[rows, ])$mean)
  }
  renumbered <- long[-(1:3), ]
  rownames(renumbered) <- NULL
  expect_error(predict(fit, renumbered), "Keep the row names")
})

test_that("a column that has lost its record still gives the right importances", {
  withr::local_seed(4)
  long <- journeys()
  fit <- hmnl_by_hand(choice ~ ., long)
  importances <- function(data, beta) part_worths(hmnl_by_hand(choice ~ ., data, beta))$importances
  beta <- fit$kept$coefficients
  expect_equal(importances(subset(long, id > 0), beta), part_worths(fit)$importances)
  long$wait <- long$wait / 60
  beta[, , 3] <- 60 * beta[, , 3]
  expect_equal(importances(long, beta), part_worths(fit)$importances)
  long$wait[long$mode == "car"] <- 0
  expect_message(importances(long, beta), "`wait` is 0 just where `mode` is \"car\"")
})

test_that("a 0 among a quantity's values is absence if a factor decides it", {
  data <- data.frame(id = 1, set = rep(1:2, each = 2), alt = 1:2, mode = 1:2, wait = 0, y = 1:0)
  convert <- function(x) choice_data(transform(data, wait = x), "choicemodelr", xcoding = 0:1)
  expect_message(long <- convert(c(0, 10, 0, 20)), "absent where `mode` is \"1\"")
  expect_identical(long$wait, c(15, 10, 15, 20))
  expect_message(long <- convert(c(0, 10, 20, 0)), "read as a number")
  expect_identical(long$wait, c(0, 10, 20, 0))

  wide <- data.frame(id = 1, bus = c(10, 20), choice = 1:2)
  convert <- function(...) choice_data(wide, "wide", attributes = list(wait = c(NA, "bus")), ...)
  expect_message(long <- convert(constants = TRUE), "absent where `alternative` is \"1\"")
  expect_identical(long$wait, c(15, 10, 15, 20))
  expect_message(convert(), "`constants = TRUE`")
})

test_that("a quantity of one level is present or absent", {
  data <- data.frame(id = 1, set = 1, alt = 1:2, fee = 0:1, y = 1:0)
  long <- suppressMessages(choice_data(data, "choicemodelr", xcoding = 1, levels = list(fee = 5)))
  expect_identical(long$fee_5, c(0, 1))
})

test_that("a concept in which everything is absent is the none option", {
  none <- transform(cbc_design[cbc_design$Concept == 1, ], Brand = 0, Price = 0)
  design <- rbind(none, transform(cbc_design, Concept = Concept + 1))
  answers <- survey_answers(TRUE)
  answers[3:6] <- answers[3:6] %% 4 + 1
  expect_message(long <- convert_cbc(answers, design = design), "are the none option")
  expect_long(long, survey_long(TRUE))
  expect_identical(suppressMessages(convert_cbc(answers, design = design, none = TRUE)), long)

  data <- with(survey_long(TRUE), data.frame(
    id, task, alt = 1:4, brand = as.integer(brand), price,
    y = c(rbind(c(t(survey_picks(TRUE))), 0, 0, 0))
  ))
  data[is.na(data)] <- 0
  convert <- function(x) choice_data(x, "choicemodelr", xcoding = 0:1, levels = survey_levels[1])
  expect_long(suppressMessages(convert(data)), survey_long(TRUE))
})
