test_that("summaries of draws are those of base R", {
  withr::local_seed(1)
  draws <- normal_array(7, 5)
  expected <- apply(draws, 2, function(x) c(mean(x), median(x), sd(x), quantile(x, c(0, 0.3, 1))))
  expect_equal(unname(draw_summary(draws, c(0, 0.3, 1))), unname(t(expected)))
  expect_identical(colnames(draw_summary(draws, numeric())), c("mean", "median", "sd"))
})

test_that("every level has a part-worth, and importances average range shares", {
  withr::local_seed(1)
  fit <- hmnl_by_hand(choice ~ brand + price, toy_survey())
  beta <- fit$kept$coefficients
  worths <- part_worths(fit, zero = "first")
  expect_identical(worths$population$level, c("a", "b", "c", "1", "2", "3"))
  expected <- unname(cbind(0, coef(fit)[, 1:2], outer(coef(fit)[, 3], 0:2)))
  expect_equal(unname(as.matrix(worths$respondents[-1])), expected)
  expect_equal(worths$population$mean, colMeans(expected))
  expect_equal(worths$population$q95[2], unname(quantile(rowMeans(beta[, , 1]), 0.95)))

  brand <- pmax(beta[, , 1], beta[, , 2], 0) - pmin(beta[, , 1], beta[, , 2], 0)
  share <- brand / (brand + 2 * abs(beta[, , 3]))
  expect_equal(worths$importances$mean, c(mean(share), 1 - mean(share)))
  expect_equal(worths$importances$q5[1], unname(quantile(rowMeans(share), 0.05)))
  expect_equal(worths$respondent_importances$brand, colMeans(share))

  centred <- part_worths(fit)
  expect_equal(centred$population$mean, colMeans(expected) - ave(colMeans(expected), 1:6 > 3))
  expect_equal(centred$importances, worths$importances)
})

test_that("contrasts do not change part-worths", {
  withr::local_seed(2)
  data <- toy_survey()
  effects <- withr::with_options(
    list(contrasts = c("contr.sum", "contr.poly")), hmnl_by_hand(choice ~ brand, data)
  )
  beta <- effects$kept$coefficients
  dummies <- array(c(beta[, , 2] - beta[, , 1], -2 * beta[, , 1] - beta[, , 2]), dim(beta))
  expect_equal(part_worths(effects), part_worths(hmnl_by_hand(choice ~ brand, data, dummies)))
})

test_that("part-worths add up to utilities, with interactions, poly() and a none option", {
  withr::local_seed(3)
  fit <- hmnl_by_hand(choice ~ brand * size + poly(price, 2), toy_survey(none = TRUE), none = TRUE)
  products <- expand.grid(brand = c("a", "b", "c"), size = c(1, 2, 4), price = 1:3)
  beta <- coef(fit)[2, ]
  utility <- drop(code_alternatives(fit$coding, products, "products") %*% beta) - beta[["none"]]
  for (zero in c("mean", "first")) {
    worths <- unlist(part_worths(fit, zero = zero)$respondents[2, -1])
    sums <- with(products, {
      worths[paste0("brand:size: ", brand, ", ", size)] + worths[paste0("price: ", price)]
    })
    expect_equal(unname(sums - worths["none"]), utility)
  }
})

test_that("numbers are reported over their range, or where asked", {
  withr::local_seed(4)
  data <- toy_survey()
  data$weight <- seq(10, 20, length.out = nrow(data))
  data$light <- data$size > 1
  levels <- function(formula, ...) part_worths(hmnl_by_hand(formula, data), ...)$population$level
  expect_identical(levels(choice ~ weight + light), c("10", "20", "FALSE", "TRUE"))
  expect_identical(levels(choice ~ log(weight)), as.character(10:20))
  expect_identical(levels(choice ~ factor(size)), c("1", "2", "4"))
  expect_identical(levels(choice ~ weight, at = list(weight = c(12, 15))), c("12", "15"))
  expect_error(levels(choice ~ weight, at = list(wieght = 1)), "Did you mean `weight`")
  expect_error(levels(choice ~ brand, at = list(brand = "d")), "knows only the levels")
  expect_error(levels(choice ~ weight, at = 1:2), "must be a list")
  expect_error(levels(choice ~ weight * size, at = list(weight = 1:400)), "1,200 levels")
})

test_that("dummies form one attribute, and rows of zeros are not products", {
  withr::local_seed(5)
  fit <- hmnl_by_hand(choice ~ ., few_cameras)
  worths <- part_worths(fit, camera_brands, zero = "first")$population
  means <- colMeans(coef(fit))
  expect_identical(worths$level[worths$attribute == "brand"], camera_brands$brand)
  expect_equal(worths$mean[1:4], unname(means[1:4] - means[1]))
  expect_identical(range(worths$level[worths$attribute == "price"]), c("0.79", "2.79"))
  expect_equal(worths$mean[worths$attribute == "none"], -means[[1]] - 0.79 * means[["price"]])

  some <- part_worths(hmnl_by_hand(choice ~ sony + nikon + price, few_cameras), list(b = "sony"))
  expect_identical(some$population$level[1:2], c("(other)", "sony"))
  expect_error(part_worths(fit, list(x = c("zoom", "wifi"))), "more than one of `zoom` and `wifi`")
  expect_error(part_worths(fit, list(x = c("zoom", "price"))), "not 0 or 1")
  expect_error(part_worths(fit, list(x = "zoom", y = "zoom")), "more than once")
  expect_error(part_worths(fit, list(price = "zoom")), "another attribute's")
})

test_that("a linear model has part-worths too", {
  withr::local_seed(6)
  fit <- hlm_by_hand(toy_panel())
  worths <- part_worths(fit, at = list(x = c(0, 2)), zero = "first")
  expect_equal(worths$respondents[["x: 2"]], 2 * unname(coef(fit)[, "x"]))
})

test_that("a fit with few draws or none gives what it can", {
  withr::local_seed(7)
  fit <- hmnl_by_hand(choice ~ brand + price, toy_survey(), draws = 4)
  expect_warning(worths <- part_worths(fit), "only 4 draws", class = "gpubayes_few_draws")
  bare <- part_worths(without_draws(fit))
  expect_identical(bare[1:2], worths[1:2])
  expect_null(bare$importances)
  expect_output(print(bare), "`keep`")
  expect_error(plot(bare, "importances"), "`keep`")
  expect_error(part_worths(cameras), "must be the result of gpu_hmnl")
})

test_that("part-worths print and plot", {
  withr::local_seed(8)
  worths <- part_worths(hmnl_by_hand(choice ~ brand + price, toy_survey()))
  expect_output(print(worths), "Importances, averaged")
  for (type in c("levels", "importances", "respondents")) expect_plots(plot(worths, type))
})
