brand_codes <- setNames(1:3 + 0, survey_brands)

test_that("SPSS's missing codes and value labels are honoured in Sawtooth's tables", {
  answers <- survey_answers()
  answers[[4]] <- spss_column(replace(answers[[4]], 2, 3), c(Skipped = 3), missing = 3)
  skipped <- set_cell(survey_answers(), answers[[4]] == 3, 4, NA)
  answers$Respondent <- spss_column(11:16, c(first = 11))
  design <- cbc_design
  design$Brand <- spss_column(design$Brand, brand_codes)
  long <- suppressMessages(
    choice_data(answers, "sawtooth", design = design, levels = survey_levels[2])
  )
  expect_long(setNames(long, tolower(names(long))), suppressMessages(convert_cbc(skipped)))

  design <- data.frame(Task = 1, Concept = 1:2, x = 1:2)
  answers <- data.frame(id = 1, Q1 = 2)
  answers$buy <- spss_column(1, c(No = 1, Yes = 2))
  long <- convert_quietly(answers, "sawtooth", design = design, choice = "Q1", dual = "buy")
  expect_identical(levels(long$task), c("1", "1 none"))
})

test_that("wide data are read by their value labels", {
  wide <- survey_wide()
  wide$brand.1 <- spss_column(brand_codes[wide$brand.1], brand_codes)
  wide$brand.2 <- unname(brand_codes[wide$brand.2])
  wide$brand.3 <- spss_column(4 - brand_codes[wide$brand.3], 4 - brand_codes)
  wide$choice <- spss_column(4 - wide$choice, c(right = 1, middle = 2, left = 3))
  wide$age <- spss_column(replace(wide$age, 1:4, 999), missing = 999)
  convert <- function(x) {
    suppressMessages(convert_wide(x, alternatives = c("left", "middle", "right")))
  }
  expect_error(convert(wide), "different value labels")
  borrowing <- replace(wide, "brand.3", list(unname(brand_codes[survey_wide()$brand.3])))
  expect_long(convert(borrowing), survey_long())
  wide$brand.2 <- survey_wide()$brand.2
  expect_long(convert(wide), survey_long())
  expect_identical(attr(convert(wide), "respondents")$age, c(NA, 22:26) + 0)
  wide$price.1 <- spss_column(replace(wide$price.1, 3, -99), missing = -99)
  expect_error(convert(wide), "a blank in `price.1` \\(row 3")
})

test_that("MaxDiff items take their value labels", {
  sets <- data.frame(id = 1, a = 1:2, b = 2:3, c = c(3, 1), best = c(1, 2), worst = 3)
  convert <- function(x, ...) {
    choice_data(x, "maxdiff", items = c("a", "b", "c"), picks = "item", ...)
  }
  want <- convert(sets, levels = survey_brands)
  sets[2:5] <- lapply(sets[2:5], spss_column, brand_codes)
  expect_identical(convert(sets), want)
})

test_that("64-bit integers keep their values, and long ids their digits", {
  skip_if_not_installed("bit64")
  wide <- data.frame(id = bit64::as.integer64(c("9007199254740993", "9007199254740992")))
  wide[c("a", "b", "choice")] <- lapply(list(3:4, 5:6, 1:2), bit64::as.integer64)
  convert <- function(x) choice_data(x, "wide", attributes = list(x = c("a", "b")))
  long <- convert(wide)
  expect_identical(key_labels(unique(long$id)), c("9007199254740992", "9007199254740993"))
  expect_identical(long$x, c(4, 6, 3, 5))
  expect_warning(convert(transform(wide, id = 2^60)), "above 2\\^53")
})

test_that("an attribute's durations and dates get a common unit", {
  convert <- function(a, b) {
    wide <- data.frame(id = 1, a, b, choice = 1)
    suppressMessages(choice_data(wide, "wide", attributes = list(x = c("a", "b"))))$x
  }
  minutes <- as.difftime(30, units = "mins")
  expect_identical(convert(minutes, as.difftime(1, units = "hours")), c(30, 60))
  expect_identical(diff(convert(as.Date("2024-01-01"), as.POSIXct("2024-01-02", "UTC"))), 86400)
  expect_error(convert(minutes, 1), "but not in `b`")
})

test_that("wide columns may mix numbers and text", {
  withr::local_options(OutDec = ",")
  convert <- function(a, b) {
    wide <- data.frame(id = 1, a, b, choice = 1)
    suppressMessages(choice_data(wide, "wide", attributes = list(x = c("a", "b"))))$x
  }
  want <- c("1.5", "1.5", "Unlimited", "100000")
  expect_identical(convert(c("1.50", "Unlimited"), c(1.5, 1e5)), want)
  expect_identical(as.character(convert(factor(c("1.5", "Unlimited")), c(1.5, 1e5))), want)
  for (spoilt in c("1,5", "n/a", "#REF!", "about 3")) {
    expect_error(convert(c("2", spoilt), 1:2), "`a` \\(row 2\\).\nIt must be a number")
  }
})

test_that("part-worths and shares read durations and value labels as the fit did", {
  withr::local_seed(1)
  plain <- toy_survey()
  data <- transform(plain, size = as.difftime(size, units = "hours"))
  data$brand <- spss_column(match(plain$brand, letters), c(a = 1, b = 2, c = 3))
  want <- hmnl_by_hand(choice ~ ., plain)
  fit <- suppressMessages(hmnl_by_hand(choice ~ ., data, want$kept$coefficients))
  expect_equal(part_worths(fit), part_worths(want))
  expect_equal(suppressWarnings(wtp(fit)), suppressWarnings(wtp(want)))
  market <- function(brand, size) data.frame(brand, size, price = 1)
  minutes <- function(x) as.difftime(x, units = "mins")
  expect_equal(
    expect_silent(choice_shares(fit, market(c("c", "a"), minutes(c(60, 120))))),
    choice_shares(want, market(c("c", "a"), 1:2))
  )
  expect_warning(choice_shares(fit, market(1:2, minutes(c(60, 3)))), "`size` is 0.05")
})

test_that("a wrong column is refused before it makes a huge table", {
  sets <- data.frame(id = 1, a = "x", b = paste0("row", 1:600), best = "x")
  expect_error(
    choice_data(sets, "maxdiff", items = c("a", "b"), worst = FALSE), "601 different items.*`b`"
  )
  data <- data.frame(id = 1, set = rep(1:300, each = 2), alt = 1:2, cost = 0:599, y = 1:0)
  expect_error(choice_data(data, "choicemodelr", xcoding = 0), "`cost` has 599 levels")
})

test_that("a column of yes and no is read by clear value labels, and refused with others", {
  design <- data.frame(Task = c(1, 1, 2, 2), Concept = 1:2, x = 1:2)
  declined <- function(labels, codes = 2:1) {
    answers <- data.frame(id = 1, Q1 = 2, Q2 = 1)
    answers[c("a", "b")] <- lapply(codes, spss_column, labels)
    long <- convert_quietly(
      answers, "sawtooth", design = design, choice = c("Q1", "Q2"), dual = c("a", "b")
    )
    as.character(long$task[long$none == 1 & long$choice == 1])
  }
  for (words in list(
    c("No, I would not buy it", "Yes, I would buy it"), c("Would not buy", "Would buy"),
    c("Nein", "Ja"), c("1. No thanks", "2. Yes please"), c("I wouldn't buy this", "I would buy")
  )) {
    expect_identical(declined(setNames(1:2, words)), "2 none")
    expect_identical(declined(setNames(2:1, words)), "1 none")
  }
  for (labels in list(c(Pass = 1, Take = 2), c("No answer" = 1, Yes = 2), c(No = 1))) {
    expect_error(declined(labels), "do not say whether that is yes or no. Recode")
  }
  pairs <- data.frame(id = 1, x = 1:2)
  pairs$choice <- spss_column(0:1, c(First = 0, Second = 1))
  expect_identical(choice_data(pairs, "pairs")$choice, c(1L, 0L, 0L, 1L))
})

test_that("a missing code is a skipped task, unless `none` names it", {
  wide <- data.frame(id = 1, a = 1:3, b = 4:6)
  answered <- function(choice, none) {
    wide$choice <- choice
    attributes <- list(x = c("a", "b"))
    long <- suppressMessages(choice_data(wide, "wide", attributes = attributes, none = none))
    long$task[long$none == 1 & long$choice == 1]
  }
  refused <- spss_column(c(1, NA, 99), c(Refused = 99), missing = 99)
  expect_identical(answered(refused, NA), 2L)
  expect_identical(answered(refused, 99), 3L)
  expect_identical(answered(refused, "Refused"), 3L)
  stata_a <- readBin(as.raw(c(0xa2, 0x07, 0, 0, 0x61, 0, 0xf0, 0x7f)), "double", endian = "little")
  expect_identical(answered(c(1, NA, stata_a), NA), 2L)
})
