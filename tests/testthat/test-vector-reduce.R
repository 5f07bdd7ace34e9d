short_vectors <- list(
  numeric(), NA_real_, NaN, 0, c(2, NA, -1), c(2, NaN, -1), c(Inf, 3, -2), c(Inf, -Inf, 0),
  c(-Inf, NaN, 4), c(0, 0), logical(), NA, c(TRUE, NA), c(FALSE, NA), c(TRUE, FALSE, TRUE)
)

test_backends("summaries follow R's rules for missing and empty", precisions = both_precisions, {
  for (name in c("sum", "prod", "min", "max", "range", "any", "all", "mean", "median")) {
    fun <- match.fun(name)
    outcomes <- function(wrap) {
      .mapply(dots = expand.grid(x = short_vectors, na.rm = c(FALSE, TRUE)), NULL, FUN = \(x, ...) {
        outcome <- with_warned(fun(wrap(x), ...))
        paste(deparse(x), ..., toString(as.double(outcome$value)), outcome$warned)
      })
    }
    expect_identical(outcomes(gpu_vector), outcomes(identity), label = name)
  }
  for (x in short_vectors) {
    v <- gpu_vector(x)
    expect_same(with_warned(range(v, finite = TRUE)), with_warned(range(x, finite = TRUE)))
    expect_same(anyNA(v), anyNA(x))
  }
  for (fun in list(sum, prod, min, max, mean)) {
    expect_same(fun(gpu_vector(c(NaN, NA, NaN))), NA_real_)
  }
})

test_backends("summaries take several arguments", {
  v <- gpu_vector(c(2, NA, 5))
  w <- gpu_vector(c(-1, 3))
  expect_same(sum(v, w, c(10, NA), w > 0, na.rm = TRUE), 20)
  expect_same(prod(w, 2, v, na.rm = TRUE), -60)
  expect_same(range(v, -Inf, w, finite = TRUE), c(-1, 5))
  expect_same(max(w, NaN, v), NA_real_)
  expect_same(expect_silent(min(w[0], 4)), 4)
  expect_same(c(any(w > 5, v > 4), all(w < 5, v > 0), all(w < 5, FALSE)), c(TRUE, NA, FALSE))
})

test_backends("reductions agree with R at every length", precisions = both_precisions, {
  withr::local_seed(1)
  for (n in awkward_lengths[-1]) {
    x <- c(1, sample_values(n - 1, c(NA, NaN)))
    v <- gpu_vector(x)
    statistics <- function(x, var) {
      c(
        sum(x, na.rm = TRUE), mean(x, na.rm = TRUE), mean(x, 0.2, TRUE), mean(x, 0.5, TRUE),
        range(x, na.rm = TRUE), median(x, TRUE), sum(x > 0, na.rm = TRUE), var(x, na.rm = TRUE),
        mean(x, 0.2), var(x), gpu_log_sum_exp(x, na.rm = TRUE)
      )
    }
    expect_close(statistics(v, gpu_var), statistics(x, var), 1e-13)
    factors <- stored(exp(x / 100))
    expect_close(prod(gpu_vector(factors), na.rm = TRUE), prod(factors, na.rm = TRUE), 1e-11)
  }
})

test_backends("sums are accurate", {
  expect_same(sum(gpu_vector(c(1e100, 1, -1e100))), 1)
  expect_same(sum(rep_len(gpu_vector(c(1e16, 1, -1e16)), 3e6)), 1e6)
  expect_same(sum(rep_len(gpu_vector(0.1), 5e6)), 5e5)
  expect_same(sum(rep_len(gpu_vector(1, "single"), 2^24 + 3)), 2^24 + 3)
  expect_same(sum(gpu_vector(c(1e308, 1e308, -1e308))), 1e308)
  expect_same(sum(gpu_vector(c(1e308, 1e308))), Inf)
  expect_same(mean(gpu_vector(rep(1e308, 4))), 1e308)
  expect_close(prod(gpu_vector(rep(c(1e300, -1e-300), each = 101))), -1, 1e-13)
})

test_backends("sums do not depend on the threads or the run", precisions = both_precisions, {
  withr::local_seed(2)
  v <- gpu_rcauchy(1e6 + 3, resident = TRUE)
  results <- lapply(c(1, 2, 5, 2), function(threads) {
    on_backend(backend, threads = threads, c(
      sum(v), gpu_var(v), gpu_log_sum_exp(v / 1e6), cumsum(v)[[1e6]], prod(1 + v / 1e9)
    ))
  })
  expect_length(unique(results), 1)
})

test_backends("variances survive a large mean, and log-sum-exp large logs", {
  expect_same(gpu_var(gpu_vector(1e15 + c(-1, 0, 1))), 1)
  expect_same(gpu_var(gpu_vector(rep(0.1, 3))), 0)
  expect_close(gpu_var(gpu_vector(rep(c(-1e154, 1e154), 50))), 1e308 / 0.99, 1e-15)
  for (x in short_vectors) {
    for (na.rm in c(FALSE, TRUE)) {
      v <- gpu_vector(x)
      expect_close(gpu_var(v, na.rm), gpu_var(x, na.rm), 1e-15, label = deparse(x))
      want <- log(sum(exp(x), na.rm = na.rm))
      expect_close(c(gpu_log_sum_exp(v, na.rm), gpu_log_sum_exp(x, na.rm)), c(want, want), 1e-15)
    }
  }
  for (shift in c(-1e5, 1e5)) {
    expect_close(gpu_log_sum_exp(gpu_vector(rep(shift, 1000))), shift + log(1000), 1e-15)
    expect_close(gpu_log_sum_exp(rep(shift, 1000)), shift + log(1000), 1e-15)
  }
})

test_backends("quantiles are those of stats", on = main_backends(), precisions = both_precisions, {
  withr::local_seed(3)
  probs <- c(0:8 / 8, 0.0123, 0.3337, 0.9991, NA)
  samples <- c(lapply(c(0, 1, 2, 4, 65, 2049), sample_values, NA), list(c(-Inf, 1, 1, Inf, Inf)))
  for (x in samples) {
    v <- gpu_vector(x)
    for (type in 1:9) {
      want <- quantile(x, probs, na.rm = TRUE, type = type)
      expect_equal(quantile(v, probs, na.rm = TRUE, type = type), want, tolerance = 1e-15)
    }
  }
  v <- gpu_vector(1:10)
  expect_identical(quantile(v), quantile(1:10 + 0))
  expect_identical(quantile(v, gpu_vector(0.5), names = FALSE), 5.5)
  expect_identical(quantile(v, 1 / 3, digits = 2), c("33%" = 4))
  expect_identical(quantile(v, numeric()), numeric())
  expect_error(quantile(v, 2), "probs")
  expect_error(quantile(v, type = 10), "`type` must be a whole number from 1 to 9")
  expect_error(quantile(v[11]), "`x` has missing values")
})

test_backends("summary() agrees with that of a plain vector", on = main_backends(), {
  withr::local_seed(4)
  for (x in c(short_vectors, list(rep(TRUE, 1e5), sample_values(2049, NA)))) {
    expect_equal(summary(gpu_vector(x)), summary(x), tolerance = 1e-14)
  }
  expect_identical(
    summary(gpu_vector(x), digits = 2, quantile.type = 1), summary(x, digits = 2, quantile.type = 1)
  )
})

test_backends("hist() is that of graphics", on = main_backends(), precisions = both_precisions, {
  withr::local_seed(5)
  compare <- function(values, ...) {
    count <- function(x) hist(x, ..., plot = FALSE)
    expect_identical(count(gpu_vector(values)), count(stored(values)))
  }
  ties <- c(rep(0, 90), 1:10)
  for (x in list(sample_values(100003, c(NA, Inf, -Inf)), 0:30 * 0.1, ties, c(2, 2))) {
    for (breaks in list("Sturges", "scott", "FD", 1, 5000, c(11, -9, 0.3), -90:110 / 10)) {
      compare(x, breaks)
      compare(x, breaks, right = FALSE)
    }
  }
  compare(ties, nclass = 3)
  compare(ties, function(x) seq(min(x), max(x), length.out = 5))
  compare(ties, -1:11, include.lowest = FALSE, fuzz = 0)
  v <- gpu_vector(ties)
  expect_error(hist(v, 1:10), "not counted")
  expect_error(hist(v, "other"), "`breaks` must be")
  expect_error(hist(v > 0), "`x` is logical")
  expect_error(hist(v / 0), "no finite values")
})

test_that("a histogram is drawn with counts or densities", {
  withr::local_pdf(NULL)
  v <- gpu_vector(rep(1:4, 100))
  expect_identical(expect_invisible(hist(v, main = "Counts"))$xname, "v")
  expect_gt(par("usr")[4], 99)
  hist(v, prob = TRUE, xlim = c(0, 9))
  expect_lt(par("usr")[4], 2)
  expect_gt(par("usr")[2], 9)
})
