test_that("Sawtooth's tables convert correctly, however they were saved", {
  answers <- survey_answers()
  want <- survey_long()
  expect_long(convert_cbc(shuffle_rows(answers), design = shuffle_rows(cbc_design)), want)
  expect_long(convert_cbc(rev(answers), design = cbc_design[c(4, 5, 3:1)]), want)
  expect_long(convert_cbc(survey_answers(TRUE), none = TRUE), survey_long(TRUE))
  design <- cbc_design
  names(design)[4:5] <- c("Att 1 - Brand", "Att 2 - Price")
  expect_long(convert_cbc(answers, design = design), want)
  saved <- through_csv(answers, row_names = TRUE)
  expect_long(convert_cbc(saved, design = through_csv(design, colClasses = "character")), want)
  codes <- convert_quietly(answers, "sawtooth", design = design)
  expect_identical(codes$Price, factor(match(want$price, survey_prices)))

  long <- convert_cbc(cbind(answers[1:2], Age = 21:26, answers[3:6]))
  expect_long(long, want)
  expect_identical(attr(long, "respondents"), data.frame(id = 11:16, Age = 21:26))
  names(answers) <- c("who", "form", "a", "b", "c", "d")
  expect_error(convert_cbc(answers), "Name it in `version`")
  expect_error(convert_cbc(answers, version = "form"), "4 tasks.*Name them in `choice`")
  expect_long(convert_cbc(rev(answers), id = "who", version = "form", choice = letters[1:4]), want)
})

test_that("blank answers are skipped, and errors name their cause", {
  answers <- survey_answers()
  expect_message(long <- convert_cbc(set_cell(answers, 2, 4, NA)), "\"12\", task 2")
  expect_long(long, survey_long()[-(16:18), ])
  expect_message(convert_cbc(set_cell(answers, 2, 2:6, NA)), "4 tasks.*1 respondent gave no")
  expect_error(convert_cbc(set_cell(answers, 2, 2, NA)), "\"12\".*version is blank")
  expect_error(convert_cbc(set_cell(answers, 2, 2, 7)), "\"12\" has 7 in `Version`.*no such")
  expect_error(convert_cbc(set_cell(answers, 2, 4, 4)), "4 in `CBC_Random.2`.*`none = TRUE`")
  expect_error(convert_cbc(answers[c(1:6, 1), ]), "row 7.*earlier row")
  expect_message(convert_cbc(answers, design = cbind(cbc_design, Note = "ok")), "`Note` holds")
  expect_error(convert_cbc(answers, design = cbind(cbc_design, Note = NA)), "`Note`.* is empty")
  expect_error(convert_cbc(answers, design = NULL), "`design` must be a data frame")
  expect_error(convert_cbc(answers, design = cbc_design[-1]), "must begin with the version")
  expect_error(convert_cbc(answers, design = cbc_design[-(1:3), ]), "has no task 1")
  expect_error(
    convert_cbc(answers, design = set_cell(cbc_design, 5, 4, NA)),
    "`design` has a blank in `Brand` \\(row 5\\)"
  )
})

test_that("fixed tasks are shown to everyone", {
  design <- rbind(data.frame(Version = 0, Task = 1, Concept = 1:2, Brand = 3:2, Price = 1),
    cbc_design
  )
  answers <- cbind(survey_answers()[1:4], CBC_Fixed1 = 1:2, survey_answers()[5:6])
  long <- convert_cbc(answers, design = design)
  held <- long$task == "fixed 1"
  expect_equal(long[!held, -2], survey_long()[-2], ignore_attr = "row.names")
  expect_identical(as.character(long$brand[held]), rep(c("Core", "Bolt"), 6))
  expect_identical(long$choice[held], rep(c(1L, 0L, 0L, 1L), 3))
  expect_long(convert_cbc(answers, design = design, fixed = FALSE), survey_long())
  names(answers)[5] <- "holdout"
  expect_error(convert_cbc(answers, design = design), "1 fixed task,.*`fixed`")
  expect_identical(convert_cbc(answers, design = design, fixed = "holdout"), long)
})

test_that("a dual response is one choice or two", {
  design <- data.frame(Version = 1, Task = rep(1:3, each = 2), Concept = 1:2, x = 1:6)
  answers <- data.frame(
    id = 1, version = 1, Q1 = 2, Q1_none = 1, Q2 = 1, Q2_none = 2, Q3 = 2, Q3_none = NA
  )
  convert <- function(x, ...) convert_quietly(x, "sawtooth", design = design, xcoding = 1, ...)
  long <- convert(answers, dual = TRUE)
  expect_identical(as.character(long$task), rep(c("1", "2", "2 none", "3"), c(3, 2, 3, 2)))
  expect_equal(long$x, c(1, 2, NA, 3, 4, 3, 4, NA, 5, 6))
  expect_identical(long$none, as.integer(is.na(long$x)))
  expect_equal(long$choice, c(0, 1, 0, 1, 0, 0, 0, 1, 0, 1))
  expect_identical(convert(answers, dual = paste0("Q", 1:3, "_none")), long)
  expect_identical(convert(answers, dual = TRUE, choice = paste0("Q", 1:3)), long)
  expect_identical(convert(stats::setNames(answers, paste0("V", 1:8)), dual = TRUE), long)
  expect_error(convert(answers), "`dual = TRUE`")
  expect_error(convert(set_cell(answers, 1, 4, 3), dual = TRUE), "`Q1_none`.*2 for no")
})

test_that("columns that were not named are reported, or refused if others could be meant", {
  design <- data.frame(Version = rep(1:2, each = 4), Task = c(1, 1, 2, 2), Concept = 1:2, x = 1:2)
  convert <- function(..., dual = FALSE) {
    convert_quietly(data.frame(id = 1:2, ...), "sawtooth", design = design, dual = dual)
  }
  expect_error(convert(gender = 1:2, Block = 2:1, CBC1 = 2, CBC2 = 2), "Name it in `version`")
  expect_error(convert(Version = 1, CBC1 = 2, CBC2 = 2, CBC3 = 2, Q1 = 1, Q2 = 1), "in `choice`")
  long <- convert(Version = 1, Buy1 = 1, Buy2 = 1, CBC1 = 2, CBC2 = 2, dual = TRUE)
  expect_identical(long$choice, rep(c(0L, 1L, 0L), 4))
  expect_error(convert(Version = 1, A1 = 1, A2 = 1, B1 = 2, B2 = 2, dual = TRUE), "in `dual`")

  answers <- data.frame(who = 1:2, Version = 1, Q1 = 1, Q2 = 2)
  read <- function(...) choice_data(answers, "sawtooth", design = design, ...)
  expect_message(read(choice = c("Q1", "Q2")), "`who` as `id`; `Version` as `version`")
  expect_message(read(id = "who", version = "Version"), "`Q1` and `Q2` as `choice`")
  expect_silent(read(id = "who", version = "Version", choice = c("Q1", "Q2")))
})

test_that("a design with one version needs no column for it, and nor do its answers", {
  design <- cbc_design[1:12, ]
  answers <- transform(survey_answers(), Version = 1, CBC_Random.1 = 1)
  want <- convert_cbc(answers, design = design)
  expect_identical(convert_cbc(answers[-2], design = design), want)
  expect_identical(convert_cbc(answers[-2], design = design, choice = names(answers)[3:6]), want)
  expect_identical(convert_cbc(answers[-2], design = design[-1]), want)
  expect_identical(convert_cbc(answers, design = design[5:2])[names(want)], want)
  expect_identical(convert_cbc(answers[-2], design = transform(design, Version = 7)), want)
  expect_error(convert_cbc(survey_answers(), design = design[-1]), "versions differ")

  blocks <- setNames(cbc_design, c("BLOCK", "QES", "ALT", "Brand", "Price"))
  names(answers)[2] <- "BLOCK"
  expect_identical(convert_cbc(answers, design = blocks), want)
  expect_identical(convert_cbc(answers[-2], design = blocks[1:12, -1]), want)

  sets <- data.frame(Set = 1:2, a = 4:5, b = 5:6, c = c(6, 4))
  picks <- data.frame(id = 1, best1 = 4, best2 = 5)
  long <- convert_quietly(picks, "maxdiff", design = sets, worst = FALSE)
  expect_identical(long$choice, rep(c(1L, 0L, 0L), 2))
})
