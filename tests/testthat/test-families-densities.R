# Returns a family's parameters in `count` draws of one row, as the package and as its truth take
# them.
family_point <- function(key, count, predicted = FALSE, random = TRUE) {
  family <- regression_families[[key]]
  uniform <- function(low, high) if (random) runif(count, low, high) else rep(low + 1, count)
  p <- list(eta = uniform(-1.7, 2), aux = exp(uniform(-0.5, 3)), df = uniform(6, 30))
  if (family$sign != 0) p$eta <- family$sign * abs(p$eta)
  if (!is.null(family$zeros)) p$zero <- uniform(-2, 2)
  at <- list(
    eta = matrix(p$eta), aux = if (predicted) matrix(p$aux) else p$aux,
    df = if (!is.null(family$df)) p$df, zero = if (!is.null(p$zero)) matrix(p$zero)
  )
  if (identical(family$categories, "ordered")) {
    at$thresholds <- p$thresholds <- outer(uniform(0, 1), c(-2, -0.3, 1))
  } else if (!is.null(family$categories)) {
    p$eta <- cbind(p$eta, uniform(-1, 1))
    at$eta <- list(p$eta[, 1, drop = FALSE], p$eta[, 2, drop = FALSE])
  }
  list(p = p, at = at)
}

one_row <- function(key, y) {
  if (is.null(regression_families[[key]]$has_trials)) {
    return(list(y = y))
  }
  list(y = y / truth_trials, trials = truth_trials) # nolint: object_usage_linter.
}

test_that("every family has a truth", {
  expect_setequal(c(names(family_truths), "logit", "probit", "cloglog"), names(regression_families))
})

test_backends("log likelihoods are those of base R", on = setdiff(backends(), "gpu"), {
  withr::local_seed(1)
  for (key in names(family_truths)) {
    truth <- family_truths[[key]]
    for (predicted in c(FALSE, if (!is.null(regression_families[[key]]$aux)) TRUE)) {
      point <- family_point(key, 37, predicted)
      responses <- unique(truth$draw(family_point(key, 20, random = FALSE)$p))
      got <- sapply(
        responses, function(y) family_of(list(family = key))$log_lik(one_row(key, y), point$at)
      )
      want <- sapply(responses, function(y) truth$density(rep(y, 37), point$p))
      # The truth takes the log of a probability, or of a difference of two.
      is_exact <- want > -12 | is.null(regression_families[[key]]$categories) & want > -600
      expect_lt(max((abs(got - want) / pmax(abs(want), 1))[is_exact]), 1e-10, label = key)
    }
  }
})

test_that("a censored row has the probability of its interval, even far in a tail", {
  withr::local_seed(1)
  for (key in c("gaussian", "lognormal", "weibull")) {
    point <- family_point(key, 21)
    least <- if (key == "gaussian") -Inf else 0
    for (ends in list(c(least, 0.7), c(0.7, Inf), c(0.4, 1.1), c(2, 2))) {
      got <- family_of(list(family = key))$log_lik(list(lower = ends[1], upper = ends[2]), point$at)
      want <- censored_density(family_truths[[key]], rep(ends[1], 21), ends[2], point$p)
      expect_equal(c(got)[want > -600], want[want > -600], tolerance = 1e-9, label = key)
    }
  }
  far <- function(lower, upper) {
    at <- list(eta = matrix(0), aux = 1)
    c(family_of(list(family = "gaussian"))$log_lik(list(lower = lower, upper = upper), at))
  }
  expect_equal(c(far(50, Inf), far(-Inf, -50), far(50, 60)), rep(pnorm(-50, log.p = TRUE), 3))
})

test_that("log likelihoods reach their limits", {
  at <- function(key, rows, ...) c(family_of(list(family = key))$log_lik(rows, list(...)))
  eta <- matrix(0.4)
  expect_equal(at("student", list(y = 1), eta = eta, aux = 2, df = 1e15), dnorm(1, 0.4, 2, TRUE))
  expect_equal(
    at("beta_binomial", list(y = 0.3, trials = 10), eta = eta, aux = 1e15),
    dbinom(3, 10, plogis(0.4), TRUE)
  )
  expect_equal(at("truncated_poisson", list(y = 1), eta = matrix(-800)), 0)
  expect_equal(
    at("zero_inflated_poisson", list(y = 0), eta = matrix(800), zero = eta), -log1p(exp(-0.4))
  )
  expect_equal(
    at("cumulative", list(y = 2), eta = matrix(900), thresholds = t(0:1)), log(exp(1) - 1) - 900
  )
  expect_equal(at("categorical", list(y = 1), eta = list(matrix(900), matrix(0))), -900)
  expect_identical(at("gamma_inverse", list(y = 1), eta = matrix(-1), aux = 2), -Inf)
})

test_that("simulations and expected values are those of base R", {
  withr::local_seed(1)
  count <- 5000
  for (key in names(family_truths)) {
    family <- regression_families[[key]]
    point <- family_point(key, count, random = FALSE)
    trials <- one_row(key, 0)$trials
    ours <- c(family$simulate(trials, point$at))
    theirs <- family_truths[[key]]$draw(point$p)
    expect_gt(suppressWarnings(ks.test(ours, theirs, exact = FALSE))$p.value, 1e-4, label = key)
    expected <- family$expected(point$at)
    if (is.list(expected)) expected <- Reduce(`+`, Map(`*`, expected, seq_along(expected)))
    error <- mean(theirs) - expected[1] * (trials %||% 1)
    expect_lt(abs(error) / sd(theirs) * sqrt(count), 4, label = key)
  }
  for (link in regression_links) expect_equal(link[[1]](link[[2]](c(0.3, 2))), c(0.3, 2))
  for (key in c("logit", "probit", "cloglog")) {
    drawn <- regression_families[[key]]$simulate(10, list(eta = matrix(0.5, count)))
    expect_lt(abs(mean(drawn) - 10 * binomial(key)$linkinv(0.5)) / sd(drawn) * sqrt(count), 4)
  }
})
