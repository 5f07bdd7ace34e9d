# With AVX-512, columns of small whole numbers are stored as bytes. Adding a half to a column keeps
# it from that, and leaves its contrasts exactly as they were.

whole_number_choices <- function(k, respondents) {
  withr::local_seed(1)
  sizes <- sample(2:7, 4 * respondents, replace = TRUE)
  task <- rep(seq_along(sizes), sizes)
  x <- matrix(sample(-1:1, length(task) * k, replace = TRUE), ncol = k)
  x[, 2] <- x[, 2] / 4
  x[, 3] <- x[, 3] * 63
  x[, 4] <- x[, 4] * 64
  data.frame(id = (task - 1) %/% 4, task, choice = !duplicated(task), x)
}

expect_same_without_bytes <- function(data) {
  shifted <- data
  shifted[-(1:3)] <- data[-(1:3)] + 0.5
  fits <- lapply(
    list(data, shifted), quiet_fit, # nolint: object_usage_linter.
    chains = 2, warmup = 4, draws = 4
  )
  testthat::expect_identical(fits[[1]]$draws, fits[[2]]$draws)
  testthat::expect_identical(fits[[1]]$coefficients, fits[[2]]$coefficients)
}

test_backends("columns of bytes change no draw", {
  expect_same_without_bytes(whole_number_choices(6, 37))
  expect_same_without_bytes(whole_number_choices(131, 37))
  expect_same_without_bytes(whole_number_choices(6, 37)[c("id", "task", "choice", "X1", "X3")])
}, on = main_backends(), precisions = both_precisions)

test_backends("a fraction in the design's last batch keeps its column from bytes", {
  data <- whole_number_choices(20, 3200)
  data$X5[nrow(data)] <- 0.25
  expect_same_without_bytes(data)
}, on = main_backends())
