two_prices <- data.frame(price = 1:2)

test_that("unnamed weights and subsets are refused if their order could mean two things", {
  withr::local_seed(1)
  data <- toy_survey(11, 2)
  shares <- function(data, ...) {
    choice_shares(withr::with_seed(1, hmnl_by_hand(choice ~ price, data)), two_prices, ...)$mean
  }
  worded <- transform(data, id = paste0("R", id))
  expect_error(shares(worded, weights = 1:11), "as R10, R11 where the data have R2, R3")
  expect_error(shares(worded, subset = 1:11 > 5), "`subset` has no names")
  expect_error(shares(worded[order(worded$id), ], weights = 1:11), "natural order is R2, R3")
  expect_error(shares(data[66:1, ], weights = 1:11), "`weights` has no names")
  expect_identical(shares(worded, weights = rep(2, 11)), shares(worded))

  named <- shares(data, weights = setNames(11:1, 11:1))
  expect_identical(shares(data, weights = 1:11), named)
  expect_identical(shares(data, weights = rowsum(11:1, 11:1, reorder = FALSE)), named)
  expect_error(shares(data, weights = spss_column(c(1:10, 99), missing = 99)), "for id \"11\"")
  expect_error(shares(data, subset = rep_len(1:2, 11)), "could be ids or answers")
})

test_that("the order of ids before choice_data() sorted them counts too", {
  withr::local_seed(2)
  shares <- function(answers) {
    choice_shares(hmnl_by_hand(choice ~ price, convert_cbc(answers)), two_prices + 1, weights = 1:6)
  }
  expect_silent(shares(survey_answers()))
  expect_error(shares(survey_answers()[6:1, ]), "choice_data\\(\\) was given 16, 15")
})
