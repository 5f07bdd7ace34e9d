# GPUBAYES_REFERENCE can name another table from tools/make_reference.py.
cases <- reference$read_cases(
  Sys.getenv("GPUBAYES_REFERENCE", test_path("reference", "distributions.csv"))
)
calls <- lapply(seq_len(nrow(cases)), function(i) reference$case_call(cases[i, ], "gpu_"))

test_backends("values match the high-precision table", {
  got <- vapply(calls, reference$evaluate, numeric(1), package = "gpubayes")
  units <- reference$error_units(cases, got)
  expect_lt(max(units[cases$fun %in% c("dnorm", "pnorm", "qnorm")]), 4)
  expect_lt(max(units[cases$zone == "body"]), 64)
  expect_gte(mean(units <= 64), 0.995)
})

test_backends("single precision is within 8 float ulps", precisions = "single", {
  in_double <- function(code) on_backend(backend, code, precision = "double")
  withr::local_seed(1)
  for (family in c("norm", "unif", "exp", "logis", "cauchy")) {
    parameters <- if (family == "exp") list(0.75) else list(0.25, 1.5)
    p <- to_float(c(runif(2000), 10^runif(2000, -30, -1)))
    x <- to_float(in_double(call_family("q", family, p, parameters)))
    for (kind in c("d", "p", "q")) {
      for (flags in flag_sets(kind)) {
        at <- if (kind != "q") x else if (flags$log.p) to_float(log(p)) else p
        run <- function(at) call_family(kind, family, at, parameters, flags)
        want <- in_double(run(at))
        nudged <- in_double(run(at * (1 + 2^-30)))
        least <- if (isTRUE(flags[["log"]])) 1 else 1e-37
        unit <- 2^-23 * pmax(abs(want), abs(nudged - want) * 2^30, least)
        expect_lt(max(abs(run(at) - want) / unit, na.rm = TRUE), 8, label = paste0(kind, family))
      }
    }
  }
  expect_identical(gpu_pgamma(0.1, 2), in_double(gpu_pgamma(0.1, 2)))
})

test_backends("tails that stats gets wrong are right", {
  expect_identical(gpu_qbinom(1e-20, 38464, 0.999972), 38443)
  expect_equal(gpu_pbinom(38, 5000, 0.2, log.p = TRUE), -947.82, tolerance = 1e-5)
})

test_backends("a certain event has probability exactly 1", {
  ones <- c(
    gpu_dpois(0, 0), gpu_dbinom(c(0, 0, 9), c(0, 9, 9), c(0.3, 0, 1)), gpu_dgeom(0, 1),
    gpu_dnbinom(0, 2.5, 1), gpu_dhyper(3, 3, 4, 7), gpu_dbeta(0.3, 1, 1)
  )
  expect_identical(ones, rep(1, 8))
  expect_close(gpu_dnorm(40e-100, sd = 1e-100), exp(dnorm(40e-100, 0, 1e-100, log = TRUE)), 1e-12)
})

test_backends("quantiles invert the distribution function in every regime", {
  withr::local_seed(2)
  for (family in names(regimes)) {
    parameters <- mixed_parameters(family, 600)
    log_p <- -exp(runif(600, -3, 6))
    for (lower in c(TRUE, FALSE)) {
      at <- function(x) call_family("p", family, x, parameters, lower.tail = lower, log.p = TRUE)
      q <- call_family("q", family, log_p, parameters, lower.tail = lower, log.p = TRUE)
      # The neighbours of the quantile must lie on either side of the probability.
      gap <- if (family %in% count_families) 1 else 1e-12 * abs(q) + 1e-300
      up <- if (family %in% count_families) q else pmax(q + gap, -1.7e308, na.rm = TRUE)
      down <- pmin(q - gap, 1.7e308, na.rm = TRUE)
      side <- if (lower) 1 else -1
      slack <- 1e-13 + 2^-50 * abs(log_p) # The second term allows for rounding in counts.
      between <- side * (at(down) - log_p) <= slack & (q == Inf | side * (at(up) - log_p) >= -slack)
      expect_true(all(between), label = paste0("q", family))
    }
  }
})

test_backends("tiny shapes have quantiles over the whole range of doubles", {
  expect_close(gpu_qgamma(0.5, 0.001), (0.5 * gamma(1.001))^1000, 1e-12)
  expect_close(gpu_qbeta(0.51, 0.001, 1), 0.51^1000, 1e-12)
  withr::local_seed(5)
  x <- 10^runif(400, -305, 305)
  shape <- 10^runif(400, -6, -0.5)
  for (family in c("gamma", "invgamma", "f", "t", "beta")) {
    parameters <- if (family == "t") list(shape) else list(shape, rev(shape))
    p <- call_family("p", family, x, parameters, log.p = TRUE)
    used <- p > -500 & p < -1e-12 & abs(p - log(0.5)) > 1e-3
    back <- call_family("q", family, p, parameters, log.p = TRUE)
    expect_close(back[used], x[used], 1e-5, label = family) # 1 / shape magnifies p's rounding.
  }
})

test_backends("huge shapes give the limiting distributions", {
  expect_close(gpu_pf(1, c(5, 1e300), c(1e300, 5)), pf(1, c(5, Inf), c(Inf, 5)), 1e-14)
  expect_close(gpu_df(1, 5, 1e300), df(1, 5, Inf), 1e-14)
  expect_close(gpu_qf(0.5, 5, 1e300), qchisq(0.5, 5) / 5, 1e-14)
  expect_close(gpu_qbeta(0.5, 2, 1e290), qgamma(0.5, 2) / 1e290, 1e-14)
  expect_identical(gpu_pgamma(c(0.99e100, 1.01e100), 1e100), c(0, 1))
  expect_close(gpu_qbeta(0.3, 9e31, 2.7e32), 0.25, 1e-14)
  expect_close(gpu_qpois(0.3, 1e100), 1e100, 1e-14)
})

test_backends("the quantile of a count's cumulative probability is that count", {
  withr::local_seed(3)
  for (family in count_families) {
    parameters <- mixed_parameters(family, 300)
    x <- as.double(call_family("r", family, 300, parameters))
    for (flags in flag_sets("p")) {
      p <- call_family("p", family, x, parameters, flags)
      used <- is.finite(p) # qhyper() refuses a log probability of -Inf.
      back <- call_family("q", family, p[used], lapply(parameters, `[`, used), flags)
      expect_identical(back, x[used], label = family)
    }
  }
  expect_identical(gpu_qpois(ppois(0:25, 7), 7), as.double(0:25))
})

test_backends("parameters of any size give an answer or a warning, and never hang", {
  withr::local_seed(4)
  for (family in setdiff(names(regimes), "hyper")) {
    for (reach in c(30, 300)) {
      wild <- function() 10^runif(1500, -reach, reach)
      parameters <- replicate(ncol(regimes[[family]]), wild(), simplify = FALSE)
      if (family %in% c("binom", "nbinom", "geom")) {
        parameters[[length(parameters)]] <- 1 / (1 + wild())
      }
      if (family == "binom") parameters[[1]] <- round(parameters[[1]])
      if (family %in% c("unif", "truncnorm")) parameters[[2]] <- 2 * parameters[[1]] + wild()
      x <- if (family %in% count_families) round(wild()) else wild()
      inputs <- list(d = x, p = x, q = 1 / (1 + wild()), r = 1500)
      for (kind in names(inputs)) {
        got <- observe(call_family, list(kind, family, inputs[[kind]], parameters))
        label <- paste0(kind, family, " to 1e", reach)
        expect_true(if (anyNA(got$value)) reach > 30 && length(got$warnings) > 0 else TRUE, label)
        if (kind == "p") expect_true(all(got$value >= 0 & got$value <= 1, na.rm = TRUE), label)
      }
    }
  }
})

test_backends("the inverse gamma is the reciprocal of the gamma", {
  x <- c(1e-3, 0.3, 1, 7, 1e100)
  expect_close(gpu_dinvgamma(x, 1.5, 0.25), dgamma(1 / x, 1.5, 0.25) / x^2, 1e-12)
  expect_close(gpu_pinvgamma(x, 1.5, 0.25), pgamma(1 / x, 1.5, 0.25, lower.tail = FALSE), 1e-12)
  expect_identical(gpu_pinvgamma(c(-1, 0, Inf, NA), 2), c(0, 0, 1, NA))
  expect_identical(gpu_qinvgamma(0:1, 2), c(0, Inf))
  expect_warning(expect_identical(gpu_dinvgamma(1, 0:1, c(1, -1)), c(NaN, NaN)), "NaNs produced")
})

test_backends("the truncated normal matches numerical integration, however far out", {
  bounds <- list(c(-1, 2), c(-0.2, 0.3), c(0.5, 1.2), c(9, 10), c(40, 40.01), c(-1e4 - 1e-3, -1e4))
  for (bound in bounds) {
    peak <- min(max(0, bound[1]), bound[2])
    height <- function(d) exp(-d * (d + 2 * peak) / 2)
    area <- function(from, to) integrate(height, from - peak, to - peak, rel.tol = 1e-13)$value
    x <- bound[1] + diff(bound) * c(1e-6, 0.01, 0.5, 0.9)
    total <- area(bound[1], bound[2])
    expect_close(gpu_dtruncnorm(x, bound[1], bound[2]), height(x - peak) / total, 1e-13)
    expect_close(gpu_ptruncnorm(x, bound[1], bound[2]), mapply(area, bound[1], x) / total, 1e-9)
    upper <- gpu_ptruncnorm(x, bound[1], bound[2], lower.tail = FALSE)
    expect_close(upper, mapply(area, x, bound[2]) / total, 1e-12)
  }
  # This far into the tail, the distribution is exponential.
  expect_close(gpu_qtruncnorm(c(1e-30, 0.5), 0, mean = -1e12), qexp(c(1e-30, 0.5), 1e12), 1e-14)
  expect_close(gpu_ptruncnorm(-30:30, log.p = TRUE), pnorm(-30:30, log.p = TRUE), 1e-13)
  expect_identical(gpu_rtruncnorm(2, c(1, 2), c(1, 5), 0, c(1, 0)), c(1, 2))
  expect_warning(expect_identical(gpu_dtruncnorm(0, 1, -1), NaN), "NaNs produced")
})
