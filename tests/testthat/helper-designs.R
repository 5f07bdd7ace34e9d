# The survey has six respondents with four tasks of three alternatives, in order.
small_survey <- withr::with_seed(1, data.frame(
  id = rep(1:6, each = 12), task = rep(1:4, each = 3, times = 6),
  brand = sample(c("A", "B", "C"), 72, replace = TRUE),
  price = sample(c(1, 1.5, 2, 3), 72, replace = TRUE),
  choice = c(replicate(24, sample(c(1, 0, 0))))
))

survey_design <- function(data = small_survey, formula = choice ~ ., ...) {
  gpubayes:::choice_design(formula, data, "id", "task", ...)
}

whole_design <- function(design) {
  design$design(seq_along(design$rows))
}

with_values <- function(data, column, rows, value) {
  data[[column]][rows] <- value
  data
}

expect_same_design <- function(got, want) {
  testthat::expect_equal(whole_design(got), whole_design(want))
  parts <- c("ids", "task_starts", "respondent_starts", "gram")
  testthat::expect_equal(got[parts], want[parts])
}

# Returns a column as haven makes it.
spss <- function(codes, labels = NULL, ...) {
  class <- c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", typeof(codes))
  structure(codes, labels = labels, ..., class = class)
}

# Returns a column as bit64 makes it, from the two 32-bit halves of each value.
long_integers <- function(high, low) {
  bytes <- writeBin(as.integer(rbind(low, high)), raw(), endian = "little")
  structure(readBin(bytes, "double", length(low), endian = "little"), class = "integer64")
}
