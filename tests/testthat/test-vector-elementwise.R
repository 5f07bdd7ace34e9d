operators <- c("+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|")

test_backends("operators agree with R on every pair", precisions = both_precisions, {
  pairs <- expand.grid(a = stored(special_values), b = stored(special_values))
  # R leaves it to the processor whether NA with NaN is NA.
  pairs <- pairs[!(is.na(pairs$a) & is.na(pairs$b)), ]
  for (operator in operators) {
    fun <- match.fun(operator)
    used <- pairs
    if (operator %in% c("%%", "%/%")) {
      # R's remainder goes through long double, which loses digits when the operands are far apart
      # in size, and it makes NA %% 0 NaN. Those cases have their exact answers below.
      apart <- is.finite(log(abs(pairs$a)) - log(abs(pairs$b))) &
        abs(log10(abs(pairs$a / pairs$b))) > 3
      used <- pairs[!(apart | (is.na(pairs$a) & pairs$b %in% 0)), ]
    }
    want <- suppressWarnings(fun(used$a, used$b))
    tolerance <- if (operator %in% c("^", "%%")) 1e-15 else 0
    a <- gpu_vector(used$a)
    b <- gpu_vector(used$b)
    for (got in list(fun(a, b), fun(a, used$b), fun(used$a, b))) {
      expect_resident(got, want, tolerance, operator, used)
    }
  }
  expect_resident(gpu_vector(c(NA, NaN)) + c(NaN, NA), c(NA, NaN))
  expect_resident(1 / (gpu_vector(c(0, -0)) * -1), c(-Inf, Inf))
  expect_resident(1 / -gpu_vector(c(0, -0)), c(-Inf, Inf))
  expect_resident(gpu_vector(2^60) %% c(3, -3, 1024), c(1, -2, 0))
  expect_resident(gpu_vector(c(2^-100, 2^-100, NA)) %% c(1, -1, 0), c(2^-100, -1, NA))
  expect_resident(gpu_vector(c(2^-100, 2^-100, 2^60)) %/% c(1, -1, 1024), c(0, -1, 2^50))
})

test_backends("logicals and integers are operands too", {
  pairs <- expand.grid(a = c(TRUE, FALSE, NA), b = c(TRUE, FALSE, NA))
  a <- gpu_vector(pairs$a)
  for (operator in setdiff(operators, c("%%", "%/%"))) {
    fun <- match.fun(operator)
    expect_resident(fun(a, gpu_vector(pairs$b)), fun(pairs$a, pairs$b), label = operator)
    expect_resident(fun(c(2L, NA, 0L), a), fun(c(2L, NA, 0L), pairs$a), label = operator)
  }
  expect_resident(!a, !pairs$a)
  expect_resident(-a, -pairs$a)
  expect_resident(+a, +pairs$a)
  expect_resident(exp(a), exp(pairs$a), 1e-15)
  expect_resident(cumsum(a), cumsum(pairs$a))
})

test_backends("operands recycle", precisions = both_precisions, {
  withr::local_seed(1)
  for (n in awkward_lengths) {
    x <- sample_values(n, c(NA, Inf))
    v <- gpu_vector(x)
    for (y in lapply(c(0, 1, 3, 64, n), sample_values)) {
      want <- with_warned(x - y)
      got <- with_warned(v - gpu_vector(y))
      expect_resident(got$value, want$value)
      expect_identical(got$warned, want$warned)
      expect_resident(suppressWarnings(y < v), suppressWarnings(y < x))
    }
  }
  expect_resident(gpu_vector(1:3) + NULL, numeric())
})

test_backends("functions agree with R, warnings included", precisions = both_precisions, {
  withr::local_seed(2)
  x <- stored(c(special_values, rnorm(40), runif(20, 1, 30)))
  v <- gpu_vector(x)
  exact <- c(
    "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "-", "+", "!", "is.na", "is.nan",
    "is.finite", "is.infinite"
  )
  rounded <- c(
    "exp", "expm1", "log", "log1p", "log2", "log10", "cos", "sin", "tan", "acos", "asin", "atan",
    "cosh", "sinh", "tanh", "acosh", "asinh", "atanh", "signif"
  )
  # R's own values of these lose digits near their zeros.
  loose <- c("cospi", "sinpi", "tanpi", "lgamma", "gamma", "digamma", "trigamma")
  for (name in c(exact, rounded, loose)) {
    fun <- match.fun(name)
    got <- with_warned(fun(v))
    want <- with_warned(fun(x))
    # Near 0 trigamma is 1 / x^2, and R gives NaN where that overflows.
    if (name == "trigamma") want$value[which(1 / x^2 == Inf)] <- Inf
    tolerance <- if (name %in% exact) 0 else if (name %in% rounded) 1e-15 else 1e-12
    expect_resident(got$value, want$value, tolerance, name, list(x = x))
    expect_identical(got$warned, any(is.nan(want$value) & !is.na(x)), label = name)
  }
  expect_silent(log(gpu_vector(c(NA, NaN, 0))))
  expect_warning(sqrt(gpu_vector(c(rep(1, 100002), -1))), "NaNs produced")
})

test_backends("logarithms take a base, and rounding takes digits", {
  withr::local_seed(3)
  x <- c(NA, NaN, Inf, 0, 0.15, 0.25, 0.35, 2.675, 1234.5, 1e-300, 1e300, exp(rnorm(500, sd = 5)))
  v <- gpu_vector(x)
  expect_resident(log(v, 3), log(x, 3), 1e-15)
  expect_resident(log(v[-(1:2)], base = gpu_vector(0.5)), log(x[-(1:2)], 0.5), 1e-15)
  expect_resident(log(gpu_vector(2^(-1074:1023)), 2), as.double(-1074:1023))
  expect_resident(log(gpu_vector(10^(-22:22)), 10), as.double(-22:22))
  expect_resident(gpu_vector(rep(-9:10, 14))^rep(1:14, each = 20), c(outer(-9:10, 1:14, `^`)))
  for (digits in c(-2, 0, 1, 2, 7, 20)) {
    expect_resident(round(-v, digits), round(-x, digits), 0, paste("round", digits), list(x = x))
    expect_resident(signif(v, digits = digits), signif(x, digits), 1e-15, paste("signif", digits))
  }
  expect_resident(round(gpu_vector(pi), 0:3), round(pi, 0:3))
})

test_backends("running totals and extremes agree with R", precisions = both_precisions, {
  withr::local_seed(4)
  for (n in awkward_lengths) {
    x <- stored(exp(rnorm(n, sd = 0.01)))
    for (gap in c(1, NA, NaN)) {
      x[ceiling(0.8 * n)] <- gap
      v <- gpu_vector(x)
      expect_resident(cumsum(v), cumsum(x), 1e-13)
      expect_resident(cumprod(v), cumprod(x), 1e-11)
      expect_resident(cummax(v), cummax(x))
      expect_resident(cummin(v), cummin(x))
    }
  }
  expect_resident(cumsum(gpu_vector(c(1, Inf, 2, -Inf, 3))), c(1, Inf, Inf, NaN, NaN))
})

test_backends("gpu_ifelse() is ifelse()", precisions = both_precisions, {
  withr::local_seed(5)
  for (n in awkward_lengths) {
    x <- sample_values(n, c(NA, NaN, 0))
    v <- gpu_vector(x)
    expect_resident(gpu_ifelse(v > 0, v, 1:3), as.double(ifelse(x > 0, x, 1:3)))
    expect_resident(gpu_ifelse(x < 0, NaN, v), as.double(ifelse(x < 0, NaN, x)))
    expect_resident(gpu_ifelse(v, v > 1, NA), ifelse(x, x > 1, NA))
  }
  expect_resident(gpu_ifelse(TRUE, gpu_vector(4:6), 0), 4)
  expect_same(gpu_ifelse(c(TRUE, FALSE, NA), 1, 2), c(1, 2, NA))
})

test_backends("long vectors are right to the last element", on = main_backends(), {
  n <- 5e6 + 1
  x <- as.double(seq_len(n))
  v <- cumsum(rep_len(gpu_vector(1), n))
  expect_resident(v, x)
  expect_resident(v * 2 - rev(v), 3 * x - n - 1)
  expect_resident(v[v %% 1000 == 1], seq(1, n, 1000))
  expect_resident(sort(rev(v)), x)
  expect_identical(c(sum(v), median(v), max(v)), c(n * (n + 1) / 2, (n + 1) / 2, n))
  expect_equal(gpu_var(v), n * (n + 1) / 12, tolerance = 1e-15)
})

test_backends("every family gives resident vectors the plain results", {
  for (family in names(regimes)) {
    plain <- mixed_parameters(family, 70)
    resident <- lapply(plain, gpu_vector)
    draw <- function(...) withr::with_seed(6, call_family("r", family, ...))
    x <- as.double(draw(131, plain))
    expect_resident(draw(131, plain, resident = TRUE), x, label = family)
    expect_resident(draw(131, resident), x, label = family)
    expect_resident(draw(gpu_vector(x), plain), x, label = family)
    x <- c(x, NA, NaN)
    p <- call_family("p", family, x, plain)
    for (kind in c("d", "p", "q")) {
      at <- if (kind == "q") p else x
      want <- call_family(kind, family, at, plain)
      name <- paste0(kind, family)
      expect_resident(call_family(kind, family, gpu_vector(at), plain), want, label = name)
      expect_resident(call_family(kind, family, at, resident), want, label = name)
    }
  }
})

test_backends("single precision stores draws as singles, except counts", precisions = "single", {
  for (family in names(regimes)) {
    parameters <- as.list(regimes[[family]][2, ])
    draw <- function(...) withr::with_seed(7, call_family("r", family, 131, parameters, ...))
    v <- draw(resident = TRUE)
    expect_identical(storage_of(v), if (family %in% count_families) "double" else "single")
    expect_resident(v, as.double(draw()), label = family)
    for (kind in c("d", "p")) {
      want <- call_family(kind, family, as.numeric(v), parameters)
      expect_resident(call_family(kind, family, v, parameters), want, label = paste0(kind, family))
    }
  }
})

test_backends("resident calls keep the conventions of plain ones", {
  v <- gpu_vector(c(0.5, 1.5, 2))
  upper <- function(q) gpu_pnorm(q, lower.tail = FALSE, log.p = TRUE)
  expect_resident(upper(v), upper(c(0.5, 1.5, 2)))
  expect_resident(gpu_dnorm(v, numeric()), numeric())
  expect_resident(gpu_dnorm(v > 1), gpu_dnorm(c(0, 1, 1)))
  expect_resident(gpu_dgamma(1, 2, rate = v), gpu_dgamma(1, 2, rate = c(0.5, 1.5, 2)))
  expect_resident(gpu_rnorm(0, resident = TRUE), numeric())
  expect_length(gpu_rnorm(gpu_vector(5)), 5)
  expect_warning(gpu_dnorm(1, sd = -v), "NaNs produced")
  expect_warning(gpu_rnorm(2, sd = -v), "NAs produced")
  expect_length(capture_warnings(gpu_dpois(v, 1)), 1)
  expect_match(capture_warnings(gpu_pbinom(1, v, 0.5)), "non-integer n = 1.5", all = FALSE)
})

test_backends("calls with `ncp` are resident when others would be", on = main_backends(), {
  x <- c(0.2, 0.5, 0.9)
  for (case in list(list("t", 5), list("chisq", 3), list("f", 3, 8), list("beta", 2, 3))) {
    for (kind in c("d", "p", "q", "r")) {
      run <- function(at, ...) withr::with_seed(8, call_family(kind, case[[1]], at, case[-1], ...))
      want <- run(x, ncp = 1)
      expect_false(is_resident(want))
      expect_resident(run(gpu_vector(x), ncp = 1), want)
      expect_resident(run(x, ncp = list(gpu_vector(1))), want)
      if (kind == "r") expect_resident(run(3, ncp = 1, resident = TRUE), want)
    }
  }
  expect_identical(storage_of(gpu_pt(gpu_vector(x, "single"), 5, ncp = 1)), "single")
})
