# In plain R this is whether x is above the edge. Traced, it is always FALSE.
above <- function(x, edge) anyNA(sqrt(edge - x))

test_backends("a trace that differs where the posterior is, is an error", on = main_backends(), {
  differs <- function(density, ...) {
    expect_error(sample_x(density, ...), "in plain R but .* when traced.*chains went near")
  }
  differs(function(x) dnorm(x, 8, log = TRUE) - 3 * above(x, 8))
  differs(function(x) dnorm(x, 8, log = TRUE) + tryCatch(if (x > 9) -Inf else 0, error = \(e) 0))
  differs(function(x) sum(dnorm(x, 8, log = TRUE)) - above(x[17], 11) - 1e8, size = 20)
})

test_that("a trace that keeps the chains from part of the posterior is an error", {
  density <- function(x) dnorm(x, 8, log = TRUE) - ifelse(x > 8 & !above(x, 8), 50, 0)
  expect_error(without_warnings(sample_x(density)), "when traced")
})

test_that("a difference that R's rounding may explain is a warning", {
  density <- function(x) dnorm(x, 50, log = TRUE) + log(1 - plogis(x))
  expect_warning(fit <- sample_x(density), "-Inf in plain R", class = "gpubayes_trace")
  expect_means(fit$draws, 49)
})

test_that("unconstrain() is the inverse of each constraint", {
  for (declared in list(
    parameter(4, c(-Inf, 1, -Inf, -3), c(Inf, Inf, 2, 5)), parameter(4, upper = 1),
    parameter(4, type = "ordered"), parameter(4, 1, type = "ordered"),
    parameter(4, upper = 1, type = "ordered"), parameter(4, 1, 5, "ordered"),
    parameter(5, type = "simplex")
  )) {
    free <- c(0.3, -1, 2, 0.5)
    found <- traced_at(function(x) x[1], cbind(free), function(x) constrain(declared, x)$value)
    expect_equal(unconstrain(declared, c(found$reported)), free)
  }
})

test_that("R computes a quantity whose trace differs where the posterior is", {
  fit <- sample_x(function(x) -(x - 8)^2, function(x) list(high = above(x, 8)), draws = 500)
  draws <- as.matrix(gpu_extend(fit))
  expect_equal(draws[, "high"], as.double(draws[, "x"] > 8))
})
