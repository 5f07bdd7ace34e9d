test_that("each constraint has its inverse, and its Jacobian is to the free elements", {
  lower <- function(order, diagonal) which(lower.tri(diag(order), diagonal))
  # Each case has the indices of its free elements.
  cases <- list(
    list(parameter(c(2, 2), c(-Inf, 1, -Inf, -3), c(Inf, Inf, 2, 5)), 1:4),
    list(parameter(c(2, 3), type = "ordered"), 1:6),
    list(parameter(c(2, 3), lower = 1, type = "ordered"), 1:6),
    list(parameter(c(2, 3), upper = 1, type = "ordered"), 1:6),
    list(parameter(c(2, 3), 1, 5, type = "ordered"), 1:6),
    list(parameter(4, type = "simplex"), 1:3), list(parameter(c(2, 2, 3), type = "simplex"), 1:8),
    list(parameter(2, type = "sum_to_zero"), 1),
    list(parameter(c(2, 5), type = "sum_to_zero"), 1:8),
    list(parameter(2, type = "correlation"), 2),
    list(parameter(5, type = "correlation"), lower(5, FALSE)),
    list(parameter(1, type = "covariance"), 1),
    list(parameter(4, type = "covariance"), lower(4, TRUE)),
    list(parameter(4, type = "cholesky_correlation"), lower(4, FALSE)),
    list(parameter(4, type = "cholesky_covariance"), lower(4, TRUE))
  )
  for (case in cases) {
    f <- flat_density(list(x = case[[1]]))
    free <- 1.5 * sin(seq_along(case[[2]]))
    value <- f$constrain(free)
    expect_identical(dim(value$x), case[[1]]$dim)
    expect_equal(f$unconstrain(value), free, label = format(case[[1]]))
    slopes <- finite_jacobian(function(x) f$constrain(x)$x[case[[2]]], free)
    expect_equal(f(free), log(abs(det(slopes))), tolerance = 1e-7, label = format(case[[1]]))
  }
})

test_that("bounds that use other parameters have the full Jacobian, in any order", {
  f <- flat_density(data = list(y = c(4, 9), twice = function(x) 2 * x), list(
    d = parameter(c(2, 2), ~ min(b), ~ twice(max(y)) + c, "ordered"),
    b = parameter(3, lower = c(0, -Inf, -1), upper = ~ 1 - a * 1:3 / 3),
    c = parameter(lower = ~ sum(c(a, b^2))), a = parameter(lower = 0, upper = ~ min(y) / 4)
  ))
  free <- sin(1:9)
  value <- f$constrain(free)
  expect_true(with(value, all(b < 1 - a * 1:3 / 3, c > a + sum(b^2), d > min(b), d < 18 + c)))
  expect_equal(f$unconstrain(value), free)
  slopes <- finite_jacobian(function(x) unlist(f$constrain(x)), free)
  expect_equal(f(free), log(abs(det(slopes))), tolerance = 1e-7)
  expect_equal(f$gradient(free), finite_gradient(f, free), tolerance = 1e-7)
})

test_that("a vector that sums to zero is an isometry of its unconstrained values", {
  basis <- flat_density(list(x = parameter(6, type = "sum_to_zero")))$constrain(diag(5))
  expect_equal(unname(crossprod(basis)), diag(6) - 1 / 6)
})

test_backends("constraints give known moments, without warnings", on = main_backends(), {
  parameters <- list(
    r = parameter(3, type = "correlation"), l = parameter(3, type = "cholesky_correlation"),
    s = parameter(2, type = "covariance"), f = parameter(2, type = "cholesky_covariance"),
    p = parameter(c(2, 3), type = "simplex"), o = parameter(c(2, 2), 0, 3, "ordered"),
    z = parameter(3, type = "sum_to_zero"),
    beta = parameter(lower = 0, upper = ~ 1 - alpha), alpha = parameter(lower = 0, upper = 1)
  )
  # `l` is LKJ(2), and `s` and the square of `f` are Wishart with 6 degrees of freedom.
  density <- function(r, l, s, f, p, o, z, beta, alpha) {
    3 * log(l[2, 2]) + 2 * log(l[3, 3]) - sum(z^2) / 2 + sum(log(p[2, ]) * 0:2) +
      1.5 * log(s[1, 1] * s[2, 2] - s[1, 2] * s[2, 1]) - (s[1, 1] + s[2, 2]) / 2 +
      5 * log(f[1, 1]) + 4 * log(f[2, 2]) - sum(f^2) / 2
  }
  generated <- function(r, l, s, f, p, o, z, beta, alpha) {
    list(m = c(
      r[c(2, 3, 6)]^2, (l %*% t(l))[c(2, 3, 6)]^2, s, s[2, 1]^2, f %*% t(f), p, o, z^2, beta, alpha
    ))
  }
  expect_silent(fit <- gpu_sample(density, parameters, generated = generated, seed = 1))
  expect_means(as.array(fit, "m"), c(
    rep(1 / 4, 3), rep(1 / 6, 3), 6, 0, 0, 6, 6, 6, 0, 0, 6, rbind(1 / 3, 1:3 / 6), 1, 1, 2, 2,
    rep(2 / 3, 3), 1 / 3, 1 / 3
  ))
  table <- summary(fit, c("r", "l", "f"))
  expect_equal(table$variable[table$sd == 0], c(
    "r[1,1]", "r[2,2]", "r[3,3]", "l[1,1]", "l[1,2]", "l[1,3]", "l[2,3]", "f[1,2]"
  ))
  expect_output(print(fit), "r \\(correlation\\[3,3\\]\\)")
})

test_that("a parameter has its dimensions when traced, in plain R and in its names", {
  density <- function(b, a) -sum((b - matrix(1:6, nrow(b)))^2) * 1e4 - sum(a[, 1, ]^2)
  parameters <- list(b = parameter(c(3, 2)), a = parameter(c(2, 1, 2)))
  for (noise in c(function() 0, function() 0 * runif(1))) {
    generated <- function(b) list(corner = b[1, 2] + noise())
    fit <- without_warnings(gpu_sample(density, parameters, NULL, generated, draws = 50, seed = 1))
    draws <- as.matrix(without_warnings(gpu_extend(fit)))
    expect_equal(draws[, "corner"], draws[, "b[1,2]"])
  }
  expect_equal(round(coef(fit)[c("b[3,1]", "b[1,2]")]), c("b[3,1]" = 3, "b[1,2]" = 4))
  expect_equal(names(coef(fit))[10], "a[2,1,2]")
})

test_that("a matrix type's nodes grow slowly with its order", {
  nodes <- function(order, type) {
    with_graph({
      trace_parameters(list(x = parameter(order, type = type)))
      length(read_tape()$node)
    })
  }
  for (type in c("covariance", "cholesky_correlation")) {
    expect_lt(nodes(64, type), 2 * nodes(8, type))
  }
})

test_that("a fit keeps only what a bound's formula uses, and reads it again for other data", {
  declare <- function() {
    unused <- runif(1e6)
    shift <- 1
    list(a = parameter(lower = 0, upper = ~ min(y)), b = parameter(lower = 0, upper = ~ a + shift))
  }
  sample <- function(parameters, y) {
    without_warnings(gpu_sample(function(a, b) 0, parameters, list(y = y), draws = 50, seed = 1))
  }
  fit <- sample(declare(), c(5, 7))
  expect_lt(length(serialize(fit, NULL)), 1e5)
  expect_gt(max(as.matrix(fit, "a")), 4)
  expect_lt(max(as.matrix(sample(fit$parameters, 2), "a")), 2)
})

test_that("a declaration that cannot hold is refused", {
  expect_error(parameter(c(2, 3), type = "covariance"), "one square matrix")
  expect_error(parameter(c(3, 1), type = "simplex"), "`size` must be a whole number from 2")
  expect_error(parameter(c(1e5, 1e5)), "at most 10,000,000 elements")
  expect_error(parameter(3, lower = 0, type = "correlation"), "cannot have bounds")
  expect_error(parameter(upper = b ~ a), "one-sided formula")
  refused <- function(message, ...) expect_error(flat_density(list(...), list(y = 1:3)), message)
  refused(
    "cycle: those of `b` use `c`, whose bounds use `b`",
    a = parameter(upper = ~b), b = parameter(upper = ~c), c = parameter(lower = ~b)
  )
  refused("those of `a` use `a`", a = parameter(upper = ~ 2 * a))
  refused("`parameters\\$a\\$upper` must be 1 or 2 numbers", a = parameter(2, upper = ~y))
  refused("lower bound of `a` must be less", a = parameter(lower = 5, upper = ~ max(y)))
  bounded <- function(message, ...) refused(message, a = parameter(lower = 0), b = parameter(...))
  bounded("fails in plain R.*alhpa", upper = ~ a - alhpa)
  bounded("must be one number", upper = ~ a * y)
  bounded("must be finite", 2, upper = ~ c(a, Inf))
  bounded("must be finite", lower = 0, upper = ~ ifelse(a > 1, Inf, 5))
  bounded("bounds of `b` leave it no values", lower = 0, upper = ~ -a)
  bounded("other values when traced", upper = ~ a + anyNA(sqrt(-a)))
})
