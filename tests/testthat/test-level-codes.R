# A logit with over 24 coefficients stores its factors as level codes. Noise far below the tolerance
# leaves a design with no factors, and so gives the same model with its rows stored whole.

coded_and_whole <- function(data, ...) {
  columns <- grep("^x", names(data))
  noisy <- data
  noisy[columns] <- data[columns] + 1e-11 * stats::runif(nrow(data) * length(columns))
  lapply(list(data, noisy), function(rows) {
    formula <- stats::reformulate(names(data)[columns], "choice")
    fit <- quiet_fit( # nolint: object_usage_linter.
      rows, formula, ...,
      chains = 2, warmup = 3, draws = 2
    )
    c(fit$draws, fit$coefficients)
  })
}

for (coding in c("contr.treatment", "contr.sum", "contr.helmert")) {
  test_backends(paste("level codes give the draws of whole rows, with", coding), {
    withr::local_seed(1)
    results <- coded_and_whole(factor_choices(c(16, 4, 14), coding), signs = c(x2 = 1))
    expect_equal(results[[1]], results[[2]], tolerance = 1e-6)
  })
}

test_backends("level codes give the draws of whole rows in a mixture", {
  withr::local_seed(1)
  results <- coded_and_whole(factor_choices(c(16, 14)), components = 2)
  expect_equal(results[[1]], results[[2]], tolerance = 1e-6)
})

test_backends("patterns that first occur in the last rows are coded too", {
  withr::local_seed(1)
  data <- factor_choices(c(16, 14), units = 130)
  late <- nrow(data) - 0:39
  data$x2[late[1:2]] <- 2 # This adds a level to the first factor.
  data$x20[late] <- stats::runif(40) # The second has too many, and so is stored whole.
  results <- coded_and_whole(data)
  expect_equal(results[[1]], results[[2]], tolerance = 1e-6)
})
