first_worths <- function(fit, ...) part_worths(fit, ..., zero = "first")$population

test_that("effects-coded columns are one attribute with all its levels", {
  withr::local_seed(1)
  data <- set_cell(survey_choicemodelr(), 1, "brand", 0)
  long <- suppressMessages(
    choice_data(data, "choicemodelr", xcoding = 0:1, levels = survey_levels[1])
  )
  fit <- hmnl_by_hand(choice ~ ., long[long$task < 4, ])
  means <- unname(colMeans(coef(fit)))
  expect_silent(worths <- part_worths(fit))
  expect_identical(worths$population$level[1:3], survey_brands)
  expect_equal(worths$population$mean[1:3], c(means[1:2], -sum(means[1:2])))
  expect_identical(worths$importances$attribute, c("brand", "price"))
  values <- suppressWarnings(wtp(fit))$population
  expect_identical(values$level, c("Bolt vs Acme", "Core vs Acme"))

  bare <- hmnl_by_hand(choice ~ ., subset(long, task < 4), fit$kept$coefficients)
  expect_message(part_worths(bare), 'c("brand_Acme", "brand_Bolt")', fixed = TRUE)
  grouped <- part_worths(bare, list(brand = c("brand_Acme", "brand_Bolt")))
  expect_identical(grouped$population$level[3], "(last)")
  expect_equal(grouped$population[-2], worths$population[-2])
  expect_equal(grouped$importances, worths$importances)
})

test_that("every MaxDiff item has a score", {
  withr::local_seed(2)
  sets <- t(replicate(20, sample(4, 3)))
  data <- data.frame(id = 1:2, item = sets, best = sets[, 1], worst = sets[, 3])
  long <- choice_data(data, "maxdiff", items = paste0("item.", 1:3), levels = letters[1:4])
  fit <- hmnl_by_hand(choice ~ ., long)
  expect_silent(worths <- first_worths(fit))
  expect_identical(worths$level, letters[1:4])
  expect_equal(worths$mean, c(0, unname(colMeans(coef(fit)))))
  bare <- hmnl_by_hand(choice ~ ., subset(long, id > 0), fit$kept$coefficients)
  expect_message(part_worths(bare), "`b`, `c` and `d` look like")
  expect_equal(first_worths(bare, list(item = letters[2:4]))[-2], worths[-2])
})

test_that("differences within pairs are not levels", {
  withr::local_seed(3)
  pairs <- data.frame(id = 1, price = c(-10, 5, 0, 10), wifi = c(1, -1, 0, 0), choice = 0:1)
  long <- choice_data(pairs, "pairs", attributes = c("price", "wifi"))
  for (data in list(long, subset(long, id > 0))) {
    fit <- hmnl_by_hand(choice ~ ., data)
    expect_message(worths <- first_worths(fit), "differences within pairs")
    expect_equal(worths$mean, c(rbind(0, c(10, 1) * colMeans(coef(fit)))))
    expect_silent(part_worths(fit, at = list(price = c(10, 20), wifi = 0:1)))
    expect_silent(choice_shares(fit, data.frame(price = c(15, 20), wifi = 0:1)))
    expect_warning(choice_shares(fit, data.frame(price = c(5, 20), wifi = 0)), "difference.* 15")
  }
})

test_that("guesses about dummies and none rows give a message", {
  withr::local_seed(4)
  fit <- hmnl_by_hand(choice ~ ., few_cameras)
  said <- capture_messages(part_worths(fit))
  expect_match(said[2], 'c("canon", "sony", "nikon", "panasonic"))', fixed = TRUE)
  expect_length(capture_messages(part_worths(fit, camera_brands)), 1)
  expect_message(part_worths(hmnl_by_hand(choice ~ zoom + price, few_cameras)), "taken as a none")
  lacking <- few_cameras[-which(few_cameras$price == 0 & few_cameras$choice == 0)[1], ]
  expect_message(part_worths(hmnl_by_hand(choice ~ zoom + price, lacking)), "count as products")
})
