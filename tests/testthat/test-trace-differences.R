test_backends("a difference of probabilities keeps its digits in both tails", {
  expect_stable <- function(fun, log_upper, density, points) {
    found <- traced_at(fun, points)
    high <- log_upper(points[1, ])
    truth <- high + log1p(-exp(log_upper(points[2, ]) - high))
    expect_equal(c(found$log_density), truth, tolerance = 1e-10)
    expect_equal(found$gradient, c(-1, 1) * exp(density(points, log = TRUE) - rbind(truth, truth)),
      tolerance = 1e-8, ignore_attr = TRUE
    )
  }
  upper <- function(p, ...) function(q) p(q, ..., lower.tail = FALSE, log.p = TRUE)
  near <- cbind(c(-1, 1), c(-2, 0.5), c(0.2, 3), c(13, 14), c(30, 31))
  far <- cbind(near, c(800, 801))
  both_tails <- function(x) {
    log(pnorm(x[2]) - pnorm(x[1])) / 2 + log(pnorm(-x[1]) - pnorm(-x[2])) / 2
  }
  expect_stable(both_tails, upper(pnorm), dnorm, far)
  expect_stable(function(x) log(plogis(x[2]) - plogis(x[1])), upper(plogis), dlogis, far)
  expect_stable(function(x) log(diff(c(0, pnorm(x), 1))[2]), upper(pnorm), dnorm, near)
  expect_stable(
    function(x) log(pgamma(x[2], 3) - pgamma(x[1], 3)), upper(pgamma, 3),
    function(x, log) dgamma(x, 3, log = log), cbind(c(0.1, 1), c(2, 5), c(90, 91))
  )
})

test_backends("differences of probabilities may be negative, infinite, indexed or in a loop", {
  k <- rep(1:3, 8)
  eta <- sin(seq_along(k))
  calls <- expression(
    pnorm(x[1:2]) - pnorm(x[3]), pexp(exp(x)) - plogis(x[2]),
    log(pnorm(c(x[1:2], Inf)[k], eta, exp(x[3])) - pnorm(c(-Inf, x[1:2])[k], eta, exp(x[3]))),
    (cbind(plogis(outer(eta, x, "+")), 1) - cbind(0, plogis(outer(eta, x, "+"))))[, 3:4],
    Reduce(function(s, t) {
      s / 2 + log(pnorm(eta[t] + 1, s / 9) - pnorm(eta[t], s / 9)) + diff(c(0, plogis(x + s)))[2]
    }, seq_along(eta), x[1])
  )
  expect_all_traced(calls, cbind(c(-1, 0.5, 0.2), c(0.3, 2, -0.4)), backend)
})

test_that("a difference that cancels in R raises no alarm", {
  density <- function(x) dnorm(x, 0, 0.5, log = TRUE) + log(pnorm(9 - x) - pnorm(8 - x))
  expect_silent(fit <- sample_x(density))
  weight <- function(x) exp(35) * dnorm(x, 0, 0.5) * (pnorm(x - 8) - pnorm(x - 9))
  moment <- function(power) integrate(function(x) x^power * weight(x), -3, 6)$value
  expect_means(fit$draws[, , "x", drop = FALSE], moment(1) / moment(0))
})
