labelled <- function(data, yes, no) transform(data, choice = ifelse(choice == 1, yes, no))
pairs <- transform(small_survey, task = rep(1:6, each = 2), choice = c(1, 0, 0, 1))

test_that("words say which alternative was chosen, in any case and order", {
  want <- survey_design(pairs)
  words <- list(
    c("Yes", "NO"), c("TRUE", "false"), c("chosen", "not chosen"), c("1", "0"), c("Y", "N"),
    c("Selected", "not_selected"), c("chosen", "other"), c("best", "not best")
  )
  for (pair in words) {
    said <- sprintf("choice: \"%s\" means chosen", pair[1])
    text <- labelled(pairs, pair[1], pair[2])
    for (values in list(text$choice, factor(text$choice, pair), factor(text$choice, rev(pair)))) {
      got <- expect_silent(survey_design(transform(text, choice = values)))
      expect_identical(got$rows, want$rows)
      expect_identical(describe_coding(got$coding)[3], said)
    }
  }
  expect_identical(survey_design(labelled(pairs, c("yes", "YES "), "no"))$rows, want$rows)
  expect_error(survey_design(labelled(small_survey, "no", "yes")), "more than one chosen")
})

test_that("other labels are read by their counts, and in pairs as glm() reads them", {
  read <- function(data, level, ...) {
    expect_message(got <- survey_design(data, ...), paste0("\"", level, "\" in `choice` is read"))
    got
  }
  fit <- read(labelled(small_survey, "a", "b"), "a")
  expect_same_design(fit, survey_design())
  expect_same_design(read(labelled(pairs, "2", "1"), "2"), survey_design(pairs))
  expect_same_design(read(labelled(pairs, "1", "-1"), "1"), survey_design(pairs))
  declined <- with_values(pairs, "choice", 1, 0)
  expect_same_design(
    read(labelled(declined, "a", "b"), "a", none = TRUE), survey_design(declined, none = TRUE)
  )
  new <- function(yes, no) new_choices(fit$coding, labelled(pairs, yes, no))
  expect_identical(new("a", "b")$rows, survey_design(pairs)$rows)
  expect_error(new("c", "b"), "fitted data had \"b\" and \"a\"")
})

test_that("a response in another layout points to choice_data()", {
  index <- rep(max.col(matrix(small_survey$choice, ncol = 3, byrow = TRUE)), each = 3)
  for (values in list(index, index * c(1, 0, 0), index * c(1, NA, NA), letters[index], index > 1)) {
    expect_error(survey_design(transform(small_survey, choice = values)), "choice_data\\(\\)")
  }
})
