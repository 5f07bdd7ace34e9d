inside <- withr::with_seed(1, matrix(runif(6 * 3, 0.1, 0.9), 6))

with_arguments <- function(calls, ...) {
  lapply(calls, function(call) as.call(c(as.list(call), list(...))))
}

test_backends("every distribution function has R's value and the right gradient", {
  counts <- c(0, 1.5, 3)
  calls <- expression(
    pnorm(x[1:2], x[3], x[4]), plogis(x[1], x[2], x[3]), plnorm(x[1], x[2], x[3]),
    pcauchy(x[1] + c(-3, 0, 3), x[2], x[3]), punif(x[1], -x[2], 1 + x[3]), pexp(x[1:2], x[3]),
    pweibull(x[1:2], x[3], x[4]), pgamma(x[1] * c(1, 9), x[2], x[3]), pchisq(x[1], 5 * x[2]),
    pgamma(x[1], 3, scale = x[3]), pbeta(x[1:2], x[3], 4 * x[4]), pt(x[1] + c(-3, 0), 4 * x[2]),
    pf(x[1], 3 * x[2], 9 * x[3]), pbinom(counts, 4, x[1]), pbinom(counts, 5, plogis(x[1])),
    ppois(counts, exp(x[1])), pnbinom(counts, x[1], x[2]), pnbinom(counts, x[1], mu = x[2]),
    pgeom(counts, x[1]), gpu_pinvgamma(x[1], x[2], x[3]), gpu_pgamma(x[1], x[2]),
    gpu_ptruncnorm(x[1], -x[4], 1 + x[5], x[2], x[3]), gpu_ptruncnorm(x[1], 0, mean = x[2])
  )
  upper <- with_arguments(calls, lower.tail = FALSE, log.p = TRUE)
  expect_all_traced(c(calls, upper), inside, backend, batch = 12)
})

test_backends("both far tails keep their digits on the log scale", {
  tiny <- c(1e-250, 1e-30, 1e-3)
  both <- c(tiny, 1, 40, 1e4, 1e12)
  far <- c(-1e9, -30, 0, 30, 1e9)
  calls <- expression(
    pexp(both, x), pweibull(both, x / 2, 3), plnorm(both, x), pgamma(both, x), pchisq(both, x),
    pgamma(c(1, 9e5, 1e6, 2e6), 1e6 * x), gpu_pinvgamma(1 / both, x), pf(both, x, 7),
    pbeta(c(tiny, 1 - 1e-12), x, 300), pt(far, x), pcauchy(far, x), pnorm(far, x),
    ppois(c(0, 900, 5000), 1000 * x), pbinom(c(0, 100, 195), 200, x / 3), pgeom(c(0, 1e4), x / 9),
    pnbinom(c(0, 50, 2000), 90 * x, mu = 50), gpu_ptruncnorm(c(-35, 0, 35), -40, 40, x)
  )
  joined <- function(...) as.call(c(quote(c), with_arguments(calls, ..., log.p = TRUE)))
  fun <- function_of_x(call("c", joined(), joined(lower.tail = FALSE)))
  found <- c(traced_at(function(x) x, cbind(1.3), fun)$reported)
  truth <- suppressWarnings(fun(1.3))
  expect_lt(max(ifelse(found == truth, 0, abs(found / truth - 1))), 1e-9)
})

test_that("a logarithm or a complement of a probability loses no digits", {
  fun <- function(x) {
    c(
      log(pgamma(1e-200, x)), log(1 - pexp(900, x)), log1p(-pt(1e9, x)),
      dbinom(0, 1, pweibull(50, x), log = TRUE), 1 - (1 - pexp(1e-30, x))
    )
  }
  truth <- c(
    pgamma(1e-200, 2, log.p = TRUE), -1800, pt(-1e9, 2, log.p = TRUE), -2500, pexp(1e-30, 2)
  )
  expect_equal(c(traced_at(function(x) x, cbind(2), fun)$reported) / truth, rep(1, 5))
  expect_no_error(with_graph(trace_model(
    function(x) sum(log(1 - pexp(seq(1, 25, 2), exp(x)))), list(x = parameter()), list()
  )))
})

test_that("the ends of a support give R's value and a finite gradient", {
  ends <- c(-Inf, -1, 0, 1, Inf)
  calls <- expression(
    pnorm(q, x, x), plogis(q, x, x), pcauchy(q, x, x), plnorm(q, x, x), punif(q, 0, x), pexp(q, x),
    pweibull(q, x, x), pgamma(q, x, x), gpu_pinvgamma(q, x, x), pbeta(q, x, x), pt(q, x),
    pf(q, x, x), pbinom(q, 1, x), ppois(q, x), pnbinom(q, x, x), pgeom(q, x), pt(q * x, Inf),
    gpu_ptruncnorm(q, 0, 1, x, x), pexp(q * x), pgamma(q * x, x), plnorm(q * x), ppois(2, 0 * x)
  )
  upper <- with_arguments(calls, lower.tail = FALSE, log.p = TRUE)
  for (call in c(as.list(calls), upper)) {
    fun <- function_of_x(do.call(substitute, list(call, list(q = ends))))
    found <- traced_at(function(x) sum(exp(fun(x))), cbind(0.4), fun)
    expect_equal(c(found$reported), fun(0.4), tolerance = 1e-9, label = deparse1(call))
    slope <- finite_gradient(function(x) sum(exp(fun(x))), 0.4)
    expect_equal(c(found$gradient), slope, tolerance = 1e-7, label = deparse1(call))
  }
})

test_that("impossible parameters give NaN", {
  fun <- function(x) {
    c(
      pexp(0:1, x), pweibull(0:1, x), pgamma(0:1, x), pgamma(1, 1, x), pbeta(0:1, x, 1), pt(0, x),
      pf(1, x, 1), pbinom(1, 1, x), ppois(-1, x), pnbinom(1, x, 0.5), pgeom(1, x), punif(0, 0, x),
      plnorm(0, 0, x), pcauchy(0, 0, x)
    )
  }
  expect_true(all(is.nan(traced_at(function(x) x, cbind(-0.5), fun)$reported)))
})

test_backends("derivatives in the shapes agree with integrals", {
  # The derivative of a tail's log is the mean of the score within that tail.
  mean_score <- function(density, score, to) {
    integral <- function(f) integrate(f, 0, to, rel.tol = 1e-12, abs.tol = 0)$value
    integral(function(t) density(t) * score(t)) / integral(density)
  }
  fun <- function(x) pgamma(x[1], x[2], log.p = TRUE) + pbeta(x[3], x[4], x[5], log.p = TRUE)
  points <- cbind(c(0.5, 1.2, 0.3, 2, 0.1), c(8, 30, 0.01, 9, 40), c(210, 200, 0.6, 150, 120))
  truth <- apply(points, 2, function(x) {
    beta <- function(score) mean_score(function(t) dbeta(t, x[4], x[5]), score, x[3])
    c(
      mean_score(function(t) dgamma(t, x[2]), function(t) log(t) - digamma(x[2]), x[1]),
      beta(function(t) log(t) - digamma(x[4]) + digamma(x[4] + x[5])),
      beta(function(t) log1p(-t) - digamma(x[5]) + digamma(x[4] + x[5]))
    )
  })
  expect_lt(max(abs(traced_at(fun, points)$gradient[c(2, 4, 5), ] / truth - 1)), 1e-8)
})

test_backends("densities and probabilities take data that differ by a loop's step", {
  y <- rep(c(0, 3, 1, 7, 2), 12)
  expect_traced(function(x) {
    Reduce(function(level, t) {
      rate <- exp(level / 9)
      x[1] * level + 0.1 * (
        dpois(y[t], rate, log = TRUE) + dbinom(y[t], 7, plogis(rate), log = TRUE) +
          dnbinom(y[t], x[2], mu = rate, log = TRUE) + ppois(y[t], rate, log.p = TRUE) +
          pweibull(y[t], x[3], rate) + dmultinom(c(y[t], 2), prob = c(rate, 1), log = TRUE) +
          gpu_dmvnorm(c(y[t], 1), level / 9, diag(rate, 2) + x[4]) + sum(dunif(y[t] + 0:1, 0, 9))
      )
    }, seq_along(y), 0)
  }, inside)
})
