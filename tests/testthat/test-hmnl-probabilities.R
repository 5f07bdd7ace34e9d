test_backends("probabilities are summed over respondents, with weights", {
  withr::local_seed(1)
  for (draws in c(1, 4, 37)) {
    beta <- normal_array(draws, 150, 3)
    design <- normal_array(306, 3)
    weights <- runif(150)
    tasks <- list(1, 2:6, 7:306)
    expected <- do.call(cbind, lapply(tasks, function(rows) {
      each <- function(i) weights[i] * plain_logit(beta[, i, ], design[rows, , drop = FALSE])
      Reduce(`+`, lapply(1:150, each))
    }))
    found <- choice_probabilities(beta, design, c(0, 1, 6, 306), weights = weights)
    expect_equal(found, expected, tolerance = 1e-13)
  }
})

test_backends("each task may have its own respondent, in any order and over many batches", {
  withr::local_seed(2)
  local_gpu_options(memory_limit = 2e6)
  beta <- normal_array(1001, 300, 2)
  starts <- cumsum(c(0, sample(2:5, 400, replace = TRUE)))
  design <- normal_array(max(starts), 2)
  owners <- c(sort(sample(300, 380, replace = TRUE)), sample(300, 20))
  expected <- do.call(cbind, lapply(1:400, function(t) {
    plain_logit(beta[, owners[t], ], design[(starts[t] + 1):starts[t + 1], ])
  }))
  expect_equal(choice_probabilities(beta, design, starts, owners), expected, tolerance = 1e-13)
  logged <- choice_probabilities(beta, design, starts, owners, log = TRUE)
  expect_equal(logged, log(expected), tolerance = 1e-13)
})

test_backends("large utilities neither overflow nor underflow", {
  beta <- array(1, c(1, 1, 1))
  design <- cbind(c(1000, 999, -5000))
  expect_equal(c(choice_probabilities(beta, design, c(0, 3))), c(plogis(c(1, -1)), 0))
  logged <- choice_probabilities(beta, design, c(0, 3), log = TRUE)
  expect_equal(c(logged), plogis(1, log.p = TRUE) - c(0, 1, 6000))
})

test_backends("threads, the memory limit and the precision do not change a sum", {
  withr::local_seed(3)
  beta <- normal_array(200, 1000, 4)
  design <- normal_array(12, 4)
  sums <- function(...) {
    local_gpu_options(...)
    choice_probabilities(beta, design, c(0, 5, 12))
  }
  expected <- sums(threads = 1)
  expect_equal(rowSums(expected), rep(2000, 200))
  expect_identical(sums(threads = 2), expected)
  expect_identical(sums(memory_limit = 2e6), expected)
  expect_identical(sums(precision = "single"), expected)
})
