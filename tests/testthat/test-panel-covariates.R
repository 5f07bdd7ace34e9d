people <- data.frame(id = 1:6, age = c(20, 30, 35, 40, 55, 60), sex = c("f", "m", "m"))
joined <- merge(small_survey, people)
ids <- as.character(1:6)
covariates_of <- function(formula = ~ age + sex, table = people, data = small_survey, who = ids) {
  covariate_design(formula, data, table, "id", who, "respondents")
}

test_that("covariates are the same from the data, a table or both", {
  want <- cbind(age = people$age - 40, sexm = (people$sex == "m") - 2 / 3)
  expect_equal(covariates_of()$z, want)
  expect_equal(covariates_of(~., people[6:1, ])$z, want)
  expect_equal(covariates_of(~ 0 + age + sex, NULL, joined[72:1, ])$z, want)
  expect_equal(covariates_of(table = people[1:2], data = joined)$z, want)
  expect_identical(
    describe_coding(covariates_of()$coding),
    c("age: linear, 20 to 60, centred at 40", "sex: f (baseline), m")
  )
  expect_null(covariates_of(NULL, NULL))
  expect_warning(covariates_of(NULL), "`respondents` is not used")
})

test_that("ids join whatever their type", {
  numbers <- c(7, 1e5, 2e5, 12, 1234567890123456, 5)
  labels <- c("7", "100000", "200000", "12", "1234567890123456", "5")
  for (key in list(numbers, labels, factor(labels), paste0("0", labels, " "))) {
    got <- covariates_of(table = transform(people, id = key), who = labels)
    expect_identical(got, covariates_of())
  }
  expect_identical(match_labels(c("100000", "7"), as.character(c(7, 1e5))), 2:1)
  expect_identical(match_labels(c("07", "7"), "7"), c(NA, 1L))
})

test_that("rows of other respondents count for nothing", {
  extra <- rbind(people, data.frame(id = c(8, 8, NA), age = c(99, NA, 1), sex = c("x", "M", NA)))
  extra$sex <- factor(extra$sex)
  expect_equal(covariates_of(~ poly(age, 2) + sex, extra)$z, covariates_of(~ poly(age, 2) + sex)$z)
})

test_that("new respondents are coded and centred as in the fit", {
  fit <- covariates_of(~ poly(age, 2) + sex)
  new <- function(data, table, who) {
    new_covariates(fit$coding, data, table, "id", who, "respondents")
  }
  expect_equal(new(small_survey, people, "5"), fit$z[5, , drop = FALSE])
  expect_equal(new(with_values(joined, "age", 1, NA), NULL, c("3", "2")), fit$z[3:2, ])
  expect_error(new(small_survey, NULL, "5"), "`age` is not a column of `newdata`")
  expect_error(new(small_survey, transform(people, sex = "x"), "5"), "\"5\" has \"x\" in `sex`")
})

test_that("a fault in the covariates is named", {
  refused <- function(message, ...) expect_error(covariates_of(...), message)
  refused("no row for respondents \"2\" and \"4\"", table = people[-c(2, 4), ])
  refused("respondent \"3\" more than once \\(rows 3 and 7\\)", table = people[c(1:6, 3), ])
  refused("respondent \"2\".*missing in row 2", table = with_values(people, "id", 2, NA))
  refused("Respondent \"4\" has NA in `age`", table = with_values(people, "age", 4, NA))
  refused("`respondents` has no column `id`", table = people[-1])
  refused("\"2\" has both 30 and 31 in `age` \\(rows 13 and 15\\)",
    table = NULL, data = with_values(joined, "age", 15, 31)
  )
  refused("both f and NA in `sex`", table = NULL, data = with_values(joined, "sex", 2, NA))
  refused("`one`, which is the same for every respondent", ~., cbind(people, one = 0.1))
  refused("`age` and `born` are redundant", ~., transform(people, born = 2020 - age))
  refused("`agee` is not a column.*Did you mean `age`", ~agee)
  refused("no left side", choice ~ age)
  refused("no variables", ~1)
  refused("needs the table `respondents`", ~., NULL)
  refused("must be a data frame", table = as.matrix(people))
})

test_that("covariates are found in the table that choice_data() attaches", {
  long <- convert_wide(survey_wide())
  design <- covariate_design(~age, long, NULL, "id", paste(11:16), "respondents")
  expect_equal(c(design$z), 21:26 - 23.5)
  expect_equal(c(new_covariates(design$coding, long, NULL, "id", "16", "respondents")), 2.5)
  long$age <- 2 * long$id
  expect_equal(c(new_covariates(design$coding, long, NULL, "id", "16", "respondents")), 8.5)
})
