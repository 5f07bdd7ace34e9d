calls <- reference$convention_calls()
answers <- readRDS(test_path("reference", "conventions.rds"))

# Returns the values of stats, corrected where they are wrong. docs/numerics.md lists these cases.
corrected <- function(call, value) {
  grid <- call$grid
  flags <- call$flags
  report <- function(lower) {
    p <- if (flags$lower.tail) lower else 1 - lower
    if (flags$log.p) log(p) else p
  }
  if (call$name == "pexp") {
    value[which(grid$rate == -Inf & grid[[1]] > 0)] <- NaN
  } else if (call$name == "pbeta") {
    value[which(grid[[1]] < 0 & !is.na(value))] <- report(0)
  } else if (call$name %in% c("pgamma", "pchisq")) {
    scale <- if (!is.null(grid$rate)) 1 / grid$rate else if (!is.null(grid$scale)) grid$scale else 2
    value[which(grid[[2]] == Inf & scale > 0 & is.finite(grid[[1]] / scale))] <- report(0)
  } else if (call$name == "qt") {
    value[which(grid[[1]] == report(0.5) & !is.na(value))] <- 0
  } else if (call$name == "qbeta") {
    two_points <- which(grid$shape1 == 0 & grid$shape2 == 0 & !is.na(value))
    side <- sign(grid[[1]][two_points] - report(0.5)) * (if (flags$lower.tail) 1 else -1)
    value[two_points] <- (side + 1) / 2
  }
  value
}

# Random draws are compared only in being finite.
mask_random <- function(x) {
  constant <- apply(matrix(x, 12), 2, function(draws) length(unique(draws)) == 1)
  is.finite(x) & !rep(constant, each = 12)
}

test_backends("special values in every argument follow R 4.6", precisions = both_precisions, {
  withr::local_seed(1)
  for (i in seq_along(calls)) {
    call <- calls[[i]]
    got <- observe(ours(call$name), c(call$grid, call$flags))
    want <- answers[[i]]
    want$value <- corrected(call, want$value)
    expect_identical(typeof(got$value), typeof(want$value), label = call$name)
    expect_identical(sort(got$warnings), sort(want$warnings), label = call$name)
    if (startsWith(call$name, "r")) {
      random <- (mask_random(got$value) | mask_random(want$value)) & is.finite(want$value)
      got$value[random & is.finite(got$value)] <- 0
      want$value[random] <- 0
    }
    in_float <- precision == "single" && grepl("^.(norm|unif|exp|logis|cauchy)$", call$name)
    if (in_float) {
      want$value <- ifelse(is.na(want$value), want$value, to_float(want$value))
    }
    expect_close(got$value, want$value, if (in_float) 1e-4 else 1e-11, call$grid, call$name)
  }
})

test_that("the formals are those of stats, and then `resident` for draws", {
  for (name in unique(vapply(calls, `[[`, "", "name"))) {
    want <- c(as.list(formals(name)), if (startsWith(name, "r")) list(resident = FALSE))
    expect_identical(as.list(formals(ours(name))), want, label = name)
  }
})

test_that("a call with `ncp` goes to stats", {
  expect_identical(gpu_pt(1:3, 5, ncp = 1, log.p = TRUE), pt(1:3, 5, ncp = 1, log.p = TRUE))
  expect_identical(gpu_qchisq(0.3, 5, 2, FALSE), qchisq(0.3, 5, 2, FALSE))
  expect_identical(gpu_dbeta(0.3, 5, 2, 1), dbeta(0.3, 5, 2, 1))
  expect_identical(withr::with_seed(1, gpu_rf(3, 2, 4, 1)), withr::with_seed(1, rf(3, 2, 4, 1)))
})

test_that("alternative parameters cannot both be given", {
  expect_error(gpu_dgamma(1, 2, rate = 2, scale = 2), "'rate' or 'scale' but not both")
  expect_warning(gpu_dgamma(1, 2, rate = 2, scale = 0.5), "'rate' or 'scale' but not both")
  expect_error(gpu_dgamma(1, 2, "a"), "`rate` is \"a\"")
  expect_error(gpu_dnbinom(1, 2, 0.5, mu = 1), "both specified")
  expect_error(gpu_dnbinom(1, 2), "Give `prob` or `mu`")
})

test_that("many fractions give few warnings", {
  expect_length(observe(gpu_dpois, list(1:1e5 + 0.5, 3))$warnings, 50)
})
