inside <- withr::with_seed(1, matrix(runif(6 * 5, 0.1, 0.9), 6))

test_backends("every operation has R's value and the right gradient", {
  of_one <- c(
    "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "exp", "expm1", "log", "log1p",
    "log2", "log10", "sin", "cos", "tan", "sinpi", "cospi", "asin", "acos", "atan", "sinh", "cosh",
    "tanh", "asinh", "atanh", "gamma", "lgamma", "digamma", "lfactorial", "cumsum", "cumprod",
    "cummax", "cummin", "plogis", "pnorm", "qlogis", "qnorm", "gpu_plogis", "gpu_pnorm", "sum",
    "mean", "prod", "min", "max", "gpu_log_sum_exp", "rev", "diff", "-", "+"
  )
  of_two <- c("+", "-", "*", "/", "^", "%%", "%/%", "<", ">=", "pmax", "pmin", "lbeta")
  expect_all_traced(c(
    lapply(of_one, function(name) call(name, quote(x))),
    lapply(of_two, function(name) call(name, quote(x[1:3]), quote(x[4:6]))),
    lapply(of_two, function(name) call(name, quote(x), 0.45)),
    lapply(of_two, function(name) call(name, c(0.3, 0.7, 2), quote(x[1]))),
    lapply(c(-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 5), function(power) bquote(x^.(power))),
    expression(
      acosh(1 + x), tanpi(x / 3), abs(x - 0.5), log(x, 3), round(x, 1), signif(x, 1), lgamma(-x),
      lchoose(x + 5, 2), x * 1:2, x[1:2] * x, diff(x, 2, 2), sum(1, x, x[2]), max(0.5, x),
      ifelse(x > 0.5, sqrt(x - 0.5), x^2), ifelse(1:6 > 2, x, 0), ifelse(x[1] > 0.5, x, -x),
      x * (x > 0.3 & x < 0.7 | !(x < 0.85)), x * any(x > 0.85) + all(x > 0.2),
      sum(x * c(1, NA), na.rm = TRUE), mean(ifelse(1:6 > 2, x, NA), na.rm = TRUE),
      plogis(x, 1, x[1], FALSE, TRUE), pnorm(1, x, x[2], log.p = TRUE), log(1 - plogis(x)),
      log(1 - pnorm(x)), log(exp(x)), qnorm(x, 1, 2), stats::plogis(x), base::c(1, x)
    )
  ), inside, backend)
})

test_backends("indexing, joining and matrix products follow R", {
  group <- factor(c("b", "a", "c", "b", "b"))
  design <- matrix(sin(1:42), 7)
  series <- ts(c(2, 4, 1, 5, 3, 8))
  expect_all_traced(expression(
    x[group], x[-1], x[c(TRUE, FALSE)], x[[2]], x[c(3, 0, 3)], c(0, x[2:1], 1, x), c(x[0], x[1]),
    rep(x, 2), rep(x[1:2], c(3, 1)), rep(x, each = 2), rep_len(x, 8), head(x, 2), tail(x, -1),
    c(a = x[1], b = x[2])["b"], replace(x, 2, 5), append(x, 1, 2), series * x, 1 - series / x,
    design %*% x, drop(design %*% x)[2], (design %*% x)[, 1], x %*% t(design), x %*% x,
    design[2, ] %*% x, crossprod(t(design), x), as.vector(design %*% cbind(x, 1, x^2)),
    matrix(x, 2) %*% matrix(x, 3), matrix(x, 2, byrow = TRUE)[2, ], t(matrix(x, 2)), x %*% t(x),
    rowSums(matrix(x, 2)^2), colSums(matrix(x, 2)), rowMeans(rbind(x, 1)), colMeans(cbind(x, 2)),
    matrix(x, 3)[cbind(1:3, c(2, 1, 2))], apply(matrix(x, 3), 1, gpu_log_sum_exp),
    sapply(x, exp), sapply(1:3, function(i) x[i + 0:1]), vapply(1:2, function(i) x[i]^i, 1),
    unlist(lapply(1:3, function(i) x[1:i])), mapply(function(a, b) a^b, x, 1:6),
    Reduce(`*`, x), do.call(c, list(1, x)), with(list(k = 2), c(k, x))
  ), inside, backend)
})

test_that("arguments are matched and evaluated as in R", {
  factorial_of <- function(k) ifelse(k == 0, 1, k * factorial_of(k - 1))
  cube <- array(1:12 / 5, c(2, 3, 2))
  cube_of <- function(i) diag(2) * i
  shadowed <- function(c, dt) dt(c(0, c), dt)
  columns <- function(a, b) cbind(a, b, 1)[, "b"] + rbind(first = a, b)["first", ]
  expect_all_traced(expression(
    x * factorial_of(3), sapply(0:2, function(k) ifelse(k == 0, x[1], x[[k]])), shadowed(x, 3),
    ifelse(c(NA, FALSE), stop(), x)[2], matrix(1:6, , 2) %*% x[1:2], matrix(x, , 2)[2, ],
    x * apply(diag(6), 1, "sum"), apply(matrix(x, 2), 1, sum, simplify = TRUE),
    apply(cube * x[1], 1:2, sum)[2, 3], apply(cube * x[1], 1:2, rev)[, 2, 3], crossprod(x, NULL),
    sapply(1:2, "cube_of", simplify = "array")[, , 2] * x[1], columns(x, x^2),
    pmax(x - 0.5, -0.2, na.rm = FALSE), lchoose(x + 5, 2.2), gpu_ifelse(x > 0.5, x, 0)
  ), inside, "cpu")
})

test_backends("every density has R's value and the right gradient", {
  counts <- c(0, 1, 4)
  calls <- expression(
    dnorm(x[1:2], x[3], x[4:5]), dlnorm(x[1], x[2], x[3]), dunif(x[1], -x[2], 1 + x[3]),
    dexp(x[1], x[2]), dgamma(x[1], x[2], x[3]), dgamma(x[1], 1, scale = x[3]), dchisq(x[1], x[2]),
    dbeta(x[1], x[2], x[3]), dbeta(c(0, 0.5), 1, x[3]), dt(x[1], x[2]), dt(x, Inf),
    df(x[1], x[2], x[3]), dcauchy(x[1], x[2], x[3]), dlogis(x[1], x[2], x[3]),
    dweibull(x[1], x[2], x[3]), dbinom(counts, 4, x[1:3]), dbinom(counts, 4:6, plogis(x[1])),
    dbinom(counts, 4, pnorm(x[1])), dbinom(counts, 4, 1 - exp(-exp(x[1]))), dpois(counts, x[1]),
    dpois(counts, exp(x[1:3])), dnbinom(counts, x[1], x[2]), dnbinom(counts, x[1], mu = x[2]),
    dgeom(counts, x[1]), dmultinom(counts, prob = x[1:3]), dunif(c(0.01, 0.02), 0, x[1])
  )
  ours <- c(
    lapply(calls, function(call) `[[<-`(call, 1, as.name(paste0("gpu_", call[[1]])))),
    expression(
      gpu_dinvgamma(x[1], x[2], x[3]), gpu_dtruncnorm(x[1], 0, Inf, x[2], x[3]),
      gpu_dtruncnorm(x[1], -x[4], 1 + x[5], x[2], x[3]), gpu_dtruncnorm(x[1], mean = x[2]),
      gpu_dtruncnorm(x[1:2], c(-Inf, 0), c(1, Inf), x[2], x[3]),
      gpu_dtruncnorm(x[1] + 40, 40, 42, x[2]), gpu_ddirichlet(x[1:3] / sum(x[1:3]), x[4:6])
    )
  )
  logged <- lapply(c(calls, ours), function(call) `[[<-`(call, "log", TRUE))
  expect_all_traced(c(calls, logged), inside, backend)
})

test_that("a density is -Inf or NaN wherever R's is", {
  for (call in expression(
    dexp(x), dgamma(x, 1), dgamma(1, x), dlnorm(x), dunif(x), dbeta(x, 1, 1), dbeta(0.5, x, 1),
    dbinom(1, 1, -3 * x), dpois(0, x), dnbinom(0, 2, mu = x), dgeom(0, -3 * x), dnorm(0, 0, x),
    dweibull(x, 1), dchisq(x, 2), dt(0, x), df(x, 2, 2), dbinom(2, 1, -x), dpois(0.5, -x),
    dcauchy(0, 0, x), gpu_dtruncnorm(x, 0), pnorm(0, 0, x), gpu_dinvgamma(x, 2)
  )) {
    fun <- function_of_x(call("log", call))
    expect_false(is.finite(traced_at(fun, matrix(-0.5))$log_density), label = deparse1(call))
  }
})

test_backends("logarithms of probabilities stay exact in far tails", {
  fun <- function(x) dbinom(0, 1, plogis(x[1]), log = TRUE) + log(pnorm(x[2])) + log(dnorm(x[3]))
  found <- traced_at(fun, cbind(c(900, -50, 50)))
  expect_equal(c(found$log_density), -900 + pnorm(-50, log.p = TRUE) + dnorm(50, log = TRUE))
  expect_equal(c(found$gradient), c(-1, 50.01998403, -50))
})

test_backends("a huge size or degrees of freedom lose no digits", {
  fun <- function(x) {
    sum(dnbinom(0:9, exp(x), mu = 4, log = TRUE), dt(-2:2, exp(x), log = TRUE))
  }
  points <- rbind(c(13.8, 13.9, 14.6, 20, 28, 35, 45, 300))
  found <- traced_at(fun, points)
  expect_lt(max(abs(found$log_density - sapply(points, fun))), 1e-6)
  expect_lt(max(abs(found$gradient)), 1e-4)
  fixed <- function(x) sum(dnbinom(0:9, 1e15, mu = x, log = TRUE))
  expect_equal(c(traced_at(fixed, matrix(4))$log_density), fixed(4))
})

test_backends("data of 0 cancel an infinite gradient", {
  dose <- c(0, 1, 3)
  expect_traced(function(x) sum((dose / x[1])^x[2], sqrt(dose * x[3])), inside)
})

test_backends("gpu_log_sum_exp() of infinite terms is as in R, with a finite gradient", {
  expect_all_traced(expression(
    exp(gpu_log_sum_exp(x - Inf)), exp(gpu_log_sum_exp(x[1] - Inf)), 1 / gpu_log_sum_exp(c(x, Inf)),
    gpu_log_sum_exp(c(x[1], gpu_log_sum_exp(x - Inf))), plogis(gpu_log_sum_exp(x + c(Inf, -Inf)))
  ), inside, backend)
  # A hidden Markov model that goes from left to right cannot at first be in its later states.
  expect_traced(function(x) {
    moves <- log(rbind(c(x[4], 1 - x[4], 0), c(0, x[5], 1 - x[5]), c(0, 0, 1)))
    forward <- log(c(1, 0, 0))
    for (y in sin(1:20)) {
      forward <- apply(forward + moves, 2, gpu_log_sum_exp) + dnorm(y, x[1:3], log = TRUE)
    }
    gpu_log_sum_exp(forward)
  }, inside)
})

test_that("a loop may end early, or do less as it goes on", {
  expect_traced(function(x) {
    total <- 0
    for (i in 1:1e9) {
      if (i %% 2 == 0) next
      if (i > 40) break
      total <- total + x[1] * i
    }
    for (level in factor(c("b", "a"))) total <- total + x[match(level, letters)]^2
    for (k in list(2, 3)) if (k == 3) return(total * k)
    stop("The loop did not return.")
  }, inside)
})

test_backends("long vectors, large groups and many chains give the same answer", {
  withr::local_seed(2)
  design <- matrix(rnorm(20011 * 3), ncol = 3)
  group <- sample(5, 20011, TRUE, c(90, 9, 1, 0, 0.1))
  y <- rpois(20011, 1)
  fun <- function(x) {
    eta <- x[group] + design %*% x[6:8]
    mean(dpois(y, exp(eta), log = TRUE)) + gpu_log_sum_exp(eta) + cumsum(eta / 1e4)[15000]
  }
  points <- matrix(runif(8 * 9), 8)
  expect_traced(fun, points)
  many <- traced_at(function(x) sum(sin(x[group[1:600]])), points[, rep(1:9, 120)])
  expect_equal(c(many$log_density), rep(colSums(sin(points[group[1:600], ])), 120))
})

test_backends("loops and helpers work", {
  y <- sin(1:300)
  inverse_logit <- plogis
  power <- function(x, k) if (k == 0) 1 else x * power(x, k - 1)
  c <- 2
  expect_traced(function(x) {
    total <- 0
    for (i in seq_along(y)) {
      weights <- log(c(x[1], 1 - x[1]))
      total <- total + gpu_log_sum_exp(weights + dnorm(y[i], x[2:3], x[4:5], log = TRUE))
    }
    total * c
  }, inside)
  expect_traced(function(x) {
    level <- numeric(40)
    terms <- list()
    for (t in 2:40) {
      level[t] <- x[1] * level[t - 1] + sum(x[c(1:6, 1:6)] * y[t + 1:12])
      terms[[t - 1]] <- inverse_logit(level[t]) - power(x[2], t %% 3)
    }
    sum(unlist(terms)) + sum(level^2)
  }, inside)
})

random_call <- function(depth) {
  if (depth == 0) {
    return(sample(expression(x, x, x[2], x[c(6, 1, 1, 3, 2, 2)], 0.7, 1:6 / 4), 1)[[1]])
  }
  form <- sample(expression(
    a + b, a - b, a * b, a / (2 + b^2), sin(a), tanh(a) * a, plogis(a), exp(-a^2), sum(a) / 6,
    sqrt(1 + a^2), rev(a) + b, c(a, b)[2], cumsum(a) / 3, gpu_log_sum_exp(c(a, b)),
    (1 + a^2)^sin(b), ifelse(1:6 > 3, a, b), drop(mixing %*% rep_len(a, 6)),
    dcauchy(a, b, log = TRUE), a - mean(a)
  ), 1)[[1]]
  parts <- list(a = random_call(depth - 1), b = random_call(sample(depth, 1) - 1))
  do.call(substitute, list(form, parts))
}

test_backends("random graphs have the right value and gradient", on = main_backends(), {
  withr::local_seed(3)
  mixing <- matrix(runif(36, -0.4, 0.4), 6)
  calls <- replicate(if (backend == "gpu") 25 else 150, random_call(4))
  expect_all_traced(calls, inside[, 1:2], backend)
})

test_that("a call outside the language is named", {
  refused <- function(fun, ...) {
    error <- expect_error(gpu_sample(fun, list(x = parameter(3))), class = "gpubayes_error")
    for (words in c(...)) expect_match(conditionMessage(error), words, fixed = TRUE)
  }
  helper <- function(v) 1 + mad(v)
  refused(function(x) sum(if (x[1] > 0) x else -x), "`if (x[1] > 0)`", "ifelse()")
  refused(function(x) x[1] * (x[1] > 0 && x[2] > 0), "`x[1] > 0 && x[2] > 0`")
  refused(function(x) x[1] * isTRUE(x[1] > 9), "`isTRUE(x[1] > 9)`")
  refused(function(x) sum(helper(x)), "`mad(v)`", "not in the language")
  refused(function(x) sum(besselJ(abs(x), 1)), "`besselJ(abs(x), 1)`")
  refused(function(x) sum(sort(x)), "`sort(x)`")
  refused(function(x) sum(x[x > 0]), "`x[x > 0]`", "An index cannot depend")
  refused(function(x) sum(x[2:4]), "`x[2:4]`", "from 1 to 3")
  refused(function(x) sum(x * 1:4), "`x * 1:4`", "lengths 3 and 4")
  refused(function(x) sum(dpois(x, 1)), "`dpois(x, 1)`", "count")
  refused(function(x) sum(dt(x, 3, ncp = 1)), "ncp")
  refused(function(x) sum(trigamma(x^2 + 1)), "trigamma")
  refused(function(x) sum(pmax(x + 9, 0, na.rm = TRUE)), "`na.rm` only in")
  refused(function(x) sum(lchoose(9, x + 4)), "Use lgamma()")
  refused(function(x) sum(exp(tapply(1:3, 1:3, function(i) x[i]))), "`exp(tapply", "unlist()")
  refused(function(x) posterior::ess_basic(rep(x, 9)), "`posterior::ess_basic(rep(x, 9))`")
  refused(function(x) {
    x[x < 0] <- 0
    sum(x)
  }, "`x[x < 0]`", "An index cannot depend")
  refused(function(x) {
    m <- matrix(0, 3, 3)
    is.na(m) <- x > 9
    sum(m)
  }, "`is.na(m)`")
  refused(function(x) sum(x) + rnorm(1), "in plain R but", "random numbers")
  refused(function(x) if (is.double(x)) sum(x) else 1 + sum(x), "when traced")
})

test_that("only far tails loosen the comparison with plain R", {
  traces <- function(fun) with_graph(trace_model(fun, list(x = parameter()), list()))
  expect_error(traces(function(x) 1000 * log(plogis(x)) + x * is.vector(x)), "when traced")
  expect_error(traces(function(x) dnorm(90, 0, exp(x), TRUE) + x * is.vector(x)), "when traced")
  slopes <- seq(1, 100, length.out = 20)
  for (scale in c(0.1, 0.3, 1, 3, 10, 1000)) {
    expect_no_error(traces(function(x) sum(log(1 - pnorm(x * slopes * scale)))))
    expect_no_error(traces(function(x) sum(dbinom(0, 1, plogis(x * slopes * scale), log = TRUE))))
    expect_no_error(traces(function(x) sum(1 / (1 - plogis(x * slopes * scale)))))
  }
})

test_that("the CUDA source compiles, vectorises loops, and has none of the user's identifiers", {
  y <- sin(1:2000)
  fun <- function(secret_mean, `*/ secret`, secret_text) { # nolint: object_name_linter.
    total <- nchar(secret_text)
    for (v in y) total <- total + sum(dnorm(v, secret_mean, `*/ secret`, log = TRUE))
    total
  }
  parameters <- list(secret_mean = parameter(2), `*/ secret` = parameter(lower = 0))
  source <- compiled_source(fun, parameters, list(secret_text = "\"secret"))
  skip_if(is.null(source), "NVRTC is not installed")
  expect_no_match(source, "secret")
  expect_lt(length(strsplit(source, "\n")[[1]]), 3000)

  for (turns in c(20, 150)) {
    lagged <- function(beta) sum(sapply(3 + 1:turns, function(t) (y[t] - sum(beta * y[t - 1:3]))^2))
    expect_lt(length(strsplit(compiled_source(lagged, list(beta = parameter(3))), "\n")[[1]]), 800)
  }

  math <- setdiff(methods::getGroupMembers("Math"), c("trigamma", "acosh"))
  every <- function(x) {
    sum(sapply(math, function(name) sum(get(name)(x)))) +
      sum(x^x %% 2, round(x, 1), signif(x), lbeta(x, x), log(pnorm(x)), qnorm(x), plogis(x))
  }
  expect_match(compiled_source(every, list(x = parameter(2, 0, 1)), chains = 1024L), "Digamma")

  structured <- function(x) {
    a <- diag(20) + tcrossprod(x)
    sum(backsolve(chol(a), x), solve(a, x), Reduce(function(s, v) tanh(s * x[1] + v), y, x[2]))
  }
  source <- compiled_source(structured, list(x = parameter(20)))
  expect_match(source, "t.matrix(", fixed = TRUE)
  expect_match(source, "double carry", fixed = TRUE)
})

test_backends("beta() and the forms of Stan's functions hold for vectors", {
  k <- c(2, 1, 3)
  points <- cbind(c(-1, 0.5, 0.2))
  forms <- function(x) {
    c(
      beta(exp(x), 2), apply(cbind(log(0.3) + x, log1p(-0.3) - x), 1, gpu_log_sum_exp),
      log(plogis(c(x[1:2], Inf)[k] - x) - plogis(c(-Inf, x[1:2])[k] - x))
    )
  }
  x <- c(points)
  ordinal <- vapply(1:3, function(i) diff(c(0, plogis(x[1:2] - x[i]), 1))[k[i]], 1)
  expect_equal(
    c(traced_at(function(x) sum(x), points, forms)$reported),
    c(beta(exp(x), 2), log(0.3 * exp(x) + 0.7 * exp(-x)), log(ordinal))
  )
})

test_that("an error names the function that is outside the language", {
  refused <- function(fun, message) {
    expect_error(gpu_log_density(fun, list(x = parameter(2))), message)
  }
  k <- rep(1:2, 3)
  refused(function(x) sum(replicate(2, x[1])), "`replicate\\(\\)` is not.*rep\\(\\)")
  refused(function(x) sum(poly(x, 2, raw = TRUE)), "`poly\\(\\)` is not.*outer")
  refused(function(x) sum(unsplit(split(x[k], k), k)), "not in the language.*ave")
  refused(function(x) sum(binomial()$linkinv(x)), "not in the language.*plogis")
})
