market <- data.frame(product = c("x", "y"), brand = c("c", "a"), price = c(3, 1.5))

test_backends("shares average over respondents within each draw", {
  withr::local_seed(1)
  fit <- hmnl_by_hand(choice ~ brand + price, toy_survey(none = TRUE), none = TRUE)
  design <- rbind(c(0, 1, 3, 0), c(0, 0, 1.5, 0), c(0, 0, 0, 1))
  expected <- plain_shares(fit, design)
  shares <- choice_shares(fit, market)
  expect_identical(shares$product, c("x", "y", "none"))
  expect_equal(shares$mean, colMeans(expected))
  expect_equal(shares$q5, apply(expected, 2, quantile, 0.05, names = FALSE))
  draws <- function(...) unname(choice_shares(fit, market, ..., summary = FALSE))
  expect_equal(draws(), expected)
  expect_equal(draws(none = FALSE), plain_shares(fit, design[1:2, ]))
  expect_equal(draws(weights = setNames(1:5, 5:1)), plain_shares(fit, design, 5:1))
  expect_equal(draws(subset = c(4, 2), weights = 1:5), plain_shares(fit, design, c(0, 2, 0, 4, 0)))
  expect_equal(draws(subset = 1:5 == 3), draws(subset = "3"))
})

test_that("scenarios come as a list or a column", {
  withr::local_seed(2)
  fit <- hmnl_by_hand(choice ~ brand + price, toy_survey(none = TRUE), none = TRUE)
  cheaper <- transform(market, price = c(2, 1.5))
  listed <- choice_shares(fit, list(`3` = market, `2` = cheaper))
  expect_identical(listed$scenario, rep(c(3, 2), each = 3))
  expect_equal(listed$mean[4:6], choice_shares(fit, cheaper)$mean)
  long <- rbind(cbind(market, offer = 3), cbind(cheaper, offer = 2))[c(1, 3, 2, 4), ]
  expect_equal(as.data.frame(choice_shares(fit, long, scenario = "offer")), as.data.frame(listed))
  expect_error(choice_shares(fit, long), "Two products in one market are named \"x\"")
  unlabelled <- choice_shares(fit, transform(long[-1], scenario = offer))
  expect_identical(unlabelled$product, rep(c("1", "2", "none"), 2))
  named <- list(now = market, later = cheaper)
  expect_identical(colnames(choice_shares(fit, named, summary = FALSE))[4], "later: x")

  expect_identical(class(listed[1:2, ]), "data.frame")
  expect_output(print(listed), "5 respondents in each of 100 draws")
  expect_plots(plot(listed, show = "x"))
  expect_plots(plot(listed, show = "none", main = "Demand"))
  expect_plots(plot(choice_shares(fit, named)))
  expect_plots(plot(choice_shares(fit, market, probs = numeric())))
  expect_error(plot(listed, show = "z"), "no product \"z\"")
})

test_that("a none row of the user's is not added again", {
  withr::local_seed(3)
  marked <- transform(few_cameras, skip = price == 0)
  fit <- hmnl_by_hand(choice ~ zoom + price, marked, none = "skip")
  expect_equal(choice_shares(fit, marked[1:5, ]), choice_shares(fit, few_cameras[1:4, ]))

  fit <- hmnl_by_hand(choice ~ ., few_cameras)
  expect_message(own <- choice_shares(fit, few_cameras[1:5, ]), "taken as a none")
  expect_equal(choice_shares(fit, few_cameras[1:4, ], none = TRUE), own)
  expect_message(choice_shares(fit, few_cameras[1:4, ]), "`none = TRUE` adds it")
})

test_that("errors in a market name their cause", {
  withr::local_seed(4)
  fit <- hmnl_by_hand(choice ~ brand + price, toy_survey())
  expect_warning(
    choice_shares(fit, transform(market, price = c(300, 2))), "`price` is 300.*from 1 to 3",
    class = "gpubayes_extrapolation"
  )
  expect_error(choice_shares(fit, transform(market, brand = "d")), "knows only the levels")
  expect_error(choice_shares(fit, list(market, market[1:2])), "products[[2]]` has no", fixed = TRUE)
  expect_error(choice_shares(fit, as.list(market)), "must be a data frame")
  expect_error(choice_shares(fit, market, none = TRUE), "no none option")
  expect_error(choice_shares(fit, market, weights = 1:2), "has 2 values")
  expect_error(choice_shares(fit, market, weights = c(1, 1, -1, 1, 1)), "for id \"3\"")
  expect_error(choice_shares(fit, market, subset = 9), "no such id")
  expect_error(choice_shares(fit, market, subset = logical(5)), "no respondents")
  expect_error(choice_shares(fit, market, device = "tpu"), "`device`")
  expect_error(choice_shares(without_draws(fit), market), "`keep`")
  expect_error(check_size(1000, 3e6, ""), "24 GB")
})

test_that("weights and subsets find an id however its number is written", {
  withr::local_seed(5)
  fit <- hmnl_by_hand(choice ~ brand + price, transform(toy_survey(), id = id * 1e5))
  shares <- function(...) choice_shares(fit, market, ...)
  expect_identical(shares(weights = setNames(5:1, sprintf("%de+05", 5:1))), shares(weights = 1:5))
  expect_identical(shares(subset = c("2e+05", " 0400000")), shares(subset = 1:5 %in% c(2, 4)))
})

test_that("a logical subset is matched by its names", {
  withr::local_seed(1)
  fit <- hmnl_by_hand(choice ~ price, toy_survey())
  shares <- function(subset) choice_shares(fit, data.frame(price = 1:2), subset = subset)
  expect_identical(shares(setNames(5:1 > 3, 5:1)), shares(4:5))
  expect_error(shares(c(`1` = TRUE)), "for each respondent")
})
