# In plain R this is whether x is above the edge. Traced, it is always FALSE.
above <- function(x, edge) anyNA(sqrt(edge - x))

test_backends("a trace that differs where the posterior is, is an error", on = main_backends(), {
  differs <- function(density, ...) {
    expect_error(sample_x(density, ...), "in plain R but .* when traced.*chains went near")
  }
  differs(function(x) dnorm(x, 8, log = TRUE) - 3 * above(x, 8))
  differs(function(x) sum(dnorm(x, 8, log = TRUE)) - above(x[17], 11) - 1e8, size = 20)
})

test_that("a trace that keeps the chains from part of the posterior is an error", {
  density <- function(x) dnorm(x, 8, log = TRUE) - ifelse(x > 8 & !above(x, 8), 50, 0)
  expect_error(without_warnings(sample_x(density)), "when traced")
})

test_that("a difference that R's rounding may explain is a warning", {
  density <- function(x) dnorm(x, 50, log = TRUE) + log(1 - plogis(x))
  expect_warning(fit <- sample_x(density), "-Inf in plain R", class = "gpubayes_trace")
  expect_means(as.array(fit, "x"), 49)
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

test_that("a refusal to trace is reported though the function catches it", {
  guarded <- function(x) try(if (x > 9) stop("no"), silent = TRUE)
  for (density in c(
    function(x) -x^2 + tryCatch(if (abs(x - 0.5) < 1e-6) 3 else 0, error = function(error) 0),
    function(x) -x^2 + 0 * length(guarded(x))
  )) {
    expect_error(sample_x(density), "`if \\(.*cannot be traced.*Catching that error")
  }
  # An error from data alone may be caught.
  density <- function(x) -(x - tryCatch(chol(-1), error = function(error) 5))^2
  expect_means(as.array(short_x(density, draws = 200), "x"), 5)
})

test_that("a function's surroundings are read as its data are", {
  y <- spss(c(1, 2, 99), na_values = 99)
  settings <- list(shift = long_integers(0, 10))
  centre <- function() mean(y, na.rm = TRUE) + settings$shift
  fit <- short_x(function(x) -(x - centre())^2, function(x) list(at = centre()), draws = 200)
  expect_means(fit$draws[, , "x", drop = FALSE], 11.5)
  expect_equal(unique(c(fit$draws[, , "at"])), 11.5)
})

test_that("a bound that is far enough to round the values away is named", {
  for (declared in list(parameter(lower = -1e20), parameter(2, upper = c(Inf, 1e300)))) {
    density <- function(x) sum(dnorm(x, 1, 0.1, log = TRUE))
    expect_error(
      without_warnings(gpu_sample(density, list(x = declared), warmup = 500, seed = 1)),
      "`x` has the bound -?1e\\+[0-9]+, which is so far"
    )
  }
})

test_that("a constant that rounds the density's differences away is named", {
  expect_error(short_x(function(x) dt(x, 5, log = TRUE) - 1e17, draws = 100), "rounding loses its")
})

test_that("a matrix that R cannot factorise at some probes does not stop a model", {
  # The first matrix is positive definite where |x| < 0.5, and the second is singular at 0.
  density <- function(x) 20 * sum(log(diag(chol(matrix(c(1, 2 * x, 2 * x, 1), 2)))))
  expect_means(as.array(short_x(density, function(x) list(s = x^2), draws = 500), "s"), 1 / 92)
  density <- function(x) -sum(solve(matrix(c(1, 1, 1, 1 + x^2), 2), 1:2)^2) - (x - 9)^2
  expect_equal(gpu_log_density(density, list(x = parameter()))(2), density(2))
  expect_error(sample_x(function(x) sum(chol(diag(2) * (x - 50)))), "not positive.*`init`")
  expect_error(
    sample_x(function(x) -x^2 + sum(chol(diag(2) * (x + 1))), init = list(x = -3)),
    "not positive.*x = -3.*`init`"
  )
})

test_that("R's failure where the trace is finite is a difference", {
  density <- function(x, edge) -(x - 8)^2 + sum(chol(matrix(1 - 2 * above(x, edge))))
  for (edge in c(0.1, 8)) {
    expect_error(
      gpu_sample(density, list(x = parameter()), list(edge = edge), seed = 1),
      "not positive.*when traced"
    )
  }
})

test_that("an ill-conditioned kernel is not taken for a difference, and does not hide one", {
  trace <- function(jitter, extra = function(rho) 0) {
    density <- function(rho, alpha, distances, y) {
      root <- chol(alpha^2 * exp(-distances^2 / rho^2) + diag(jitter, length(y)))
      extra(rho) - sum(log(diag(root))) - sum(backsolve(root, y, transpose = TRUE)^2) / 2
    }
    parameters <- list(rho = parameter(lower = 0), alpha = parameter(lower = 0))
    data <- list(distances = as.matrix(dist(1:30 / 10)), y = sin(1:30 / 3))
    gpu_log_density(density, parameters, data)
  }
  for (jitter in c(0, 1e-15, 1e-13, 1e-10)) expect_true(is.finite(trace(jitter)(c(-2, 0))))
  expect_error(trace(1e-10, function(rho) above(rho, 0.1) / 10), "when traced")
})

test_that("a slow function is called at fewer probes, and gives the same model", {
  calls <- new.env()
  trace <- function(pause) {
    calls$count <- 0
    density <- function(x) {
      calls$count <- calls$count + 1
      Sys.sleep(if (calls$count == 2) pause else 0)
      -(x - 1)^2
    }
    with_graph(trace_model(density, list(x = parameter()), list()))[c("start", "probes")]
  }
  quick <- trace(0)
  expect_identical(trace(slow_probe_seconds + 0.01), quick)
  expect_equal(calls$count, 1 + min_slow_probes)
})

test_that("rounding is measured at 0 too, and hides no larger difference", {
  x <- seq(0, 1, length.out = 40)
  process <- function(jitter, if_traced = 0) {
    density <- function(range) {
      root <- chol(exp(-outer(x, x, "-")^2 / range) + diag(jitter, 40))
      whitened <- backsolve(root, sin(4 * x) + sin(1:40)^3 / 50, transpose = TRUE)
      -sum(log(diag(root))) - sum(whitened^2) / 2 + if (is.object(range)) if_traced else 0
    }
    gpu_log_density(density, list(range = parameter(lower = 0)))
  }
  for (jitter in 10^-(9:12)) expect_true(is.finite(process(jitter)(0)))
  expect_error(process(1e-6, if_traced = 0.1), "in plain R but")
})

test_that("the extreme draws are ranked by chain, and are taken back to their positions", {
  draws <- array(sin(1:60 * 1.7), c(5, 4, 3))
  fit <- list(draws = draws, sampling = list(chains = 4, draws = 5))
  ranked <- function(x) (apply(x, 2, which.max) + 5 * 0:3)[order(-apply(x, 2, max))]
  ends <- list(draws[, , 3], -draws[, , 3], draws[, , 1], -draws[, , 1])
  expect_equal(ranked_extremes(fit, c(3L, 1L)), c(t(sapply(ends, ranked))))

  f <- flat_density(list(
    b = parameter(2, lower = ~ a[2]), a = parameter(3, c(0, -Inf, 1), c(Inf, 2, 3)),
    p = parameter(3, type = "simplex")
  ))
  points <- matrix(sin(1:28), 7)
  expect_equal(unconstrain_draws(environment(f)$parameters, unname(f$constrain(t(points)))), points)
})

test_that("a draw that rounds onto its bound raises no alarm", {
  density <- function(p) dbeta(p, 20.3, 0.3, log = TRUE)
  expect_silent(fit <- gpu_sample(density, list(p = parameter(lower = 0, upper = 1)), seed = 1))
  expect_means(fit$draws[, , "p", drop = FALSE], 20.3 / 20.6)
})

test_that("an unused parameter is named if its range is infinite", {
  trace <- function(fun, b) gpu_log_density(fun, list(a = parameter(), b = b))
  unused <- function(a, b) -a^2
  expect_warning(trace(unused, parameter(lower = 0)), "never uses `b`", class = "gpubayes_improper")
  expect_silent(trace(unused, parameter(lower = 0, upper = ~ exp(a))))
  expect_silent(trace(unused, parameter(3, type = "simplex")))
  expect_silent(trace(function(a, b) -a^2 - get("b")^2, parameter()))
})
