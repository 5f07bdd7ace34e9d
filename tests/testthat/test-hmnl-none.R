declined <- with_values(small_survey, "choice", c(1:3, 16:18), 0)
none_rows_added <- rbind(
  transform(declined, outside = 0),
  data.frame(
    id = rep(1:6, each = 4), task = 1:4, brand = c(NA, "", "nothing"), price = c(NA, 0),
    choice = as.numeric(1:24 %in% c(1, 6)), outside = 1
  )
)

test_that("an implicit none option is a last column, and comes first when chosen", {
  got <- survey_design(declined, none = TRUE)
  expect_identical(got$names, c("brandB", "brandC", "price", "none"))
  expect_identical(got$task_starts, 4L * 0:24)
  expect_identical(which(is.na(got$rows)), replace(4L * 1:24, c(1, 6), c(1L, 21L)))
  x <- whole_design(got)
  expect_equal(unique(x[is.na(got$rows), ]), cbind(0, 0, 0, 1), ignore_attr = TRUE)
  expect_identical(x[!is.na(got$rows), "price"], declined$price[na.omit(got$rows)])
  expect_identical(got$coding$assign, c(1L, 1L, 2L, 0L))
  expect_identical(new_choices(got$coding, declined[1:3, 1:4])$rows, c(1:3, NA))
  expect_identical(code_alternatives(got$coding, declined[1:2, ], "x")[, "none"], c(0, 0))
})

test_that("none rows give the same design, whatever their attributes", {
  for (formula in c(choice ~ ., choice ~ brand * log(price), choice ~ poly(price, 2))) {
    got <- survey_design(none_rows_added, formula, none = "outside")
    expect_same_design(got, survey_design(declined, formula, none = TRUE))
    expect_same_design(c(new_choices(got$coding, none_rows_added), got["gram"]), got)
    only <- code_alternatives(got$coding, data.frame(brand = NA, price = NA, outside = TRUE), "x")
    expect_equal(c(only), as.numeric(got$names == "none"))
  }
  some <- survey_design(none_rows_added[-96, ], none = "outside")
  expect_identical(diff(some$task_starts), c(rep(4L, 23), 3L))
  expect_identical(some$coding$ranges, list(price = c(1, 3)))
  expect_identical(describe_coding(some$coding)[3], "none: the rows marked in `outside`")
})

test_that("naming the none option in the formula adds no second column", {
  want <- survey_design(declined, none = TRUE)
  expect_same_design(survey_design(declined, choice ~ none + brand + price, none = TRUE), want)
  expect_same_design(survey_design(none_rows_added, choice ~ . + outside, none = "outside"), want)
})

test_that("a none option that is undeclared, or declared wrongly, is explained", {
  refused <- function(data, message, ...) expect_error(survey_design(data, ...), message)
  refused(declined, "task 1 has no chosen.*`none = TRUE`")
  refused(none_rows_added, "NA in `brand` \\(row 73.*`none = \"column\"`")
  refused(few_cameras, "already has a row whose attributes are all 0", none = TRUE)
  expect_warning(survey_design(none = TRUE), "nobody chose none")
  skipped <- with_values(few_cameras, "choice", 1:5, 0)
  expect_warning(survey_design(skipped, none = TRUE), "already has a row")
  marked <- transform(few_cameras, none = price == 0)
  refused(marked, "write `none = \"none\"`", none = TRUE)
  refused(marked, "`canon`, `sony`, `nikon`, `panasonic` and `none` are redundant", none = "none")
  refused(marked, "cannot be in an interaction", choice ~ price * none, none = "none")
  refused(declined, "must be TRUE, FALSE or the name", none = 1)
  faulty <- function(column, rows, value, message) {
    refused(with_values(none_rows_added, column, rows, value), message, none = "outside")
  }
  faulty("outside", 2, 1, "more than one none row \\(rows 2 and 73\\)")
  faulty("outside", 2, 2, "has 2 in `outside`")
  faulty("outside", TRUE, 0, "marks no row")
  late <- with_values(none_rows_added[96:1, ], "price", 96, NA)
  refused(late, "\"1\", task 1 has NA in `price` \\(row 96\\)", none = "outside")
})
