test_backends("arguments recycle, whatever their lengths and types", precisions = both_precisions, {
  withr::local_seed(1)
  for (trial in 1:25) {
    sizes <- sample(c(1, 2, 7, 63, 64, 65, 1023, 1025, 40001), 3, replace = TRUE)
    x <- sample(c(-3:3, NA), sizes[1], replace = TRUE)
    mean <- sample(c(TRUE, FALSE, NA), sizes[2], replace = TRUE)
    sd <- sample(c(0.5, 1, 4, NaN), sizes[3], replace = TRUE)
    expect_close(gpu_pnorm(x, mean, sd), pnorm(x, mean, sd), 1e-6)
  }
})

test_backends("a value depends on neither its position nor its neighbours", {
  withr::local_seed(2)
  x <- sample(c(rnorm(200), runif(50), -Inf, NA, 38.2, 1e300, 1e-310, -1e6))
  for (fun in list(gpu_dnorm, gpu_pnorm, gpu_qnorm)) {
    together <- suppressWarnings(fun(x, 0.5, 2))
    expect_identical(suppressWarnings(vapply(x, fun, numeric(1), 0.5, 2)), together)
    expect_identical(suppressWarnings(fun(x, rep(0.5, length(x)), c(2, 2))), together)
  }
})

test_that("back ends with fused multiply-add give the same bits", {
  fused <- setdiff(backends(), "baseline")
  skip_if(length(fused) < 2, "needs two of AVX2, AVX-512 and a GPU")
  compute <- function() {
    withr::local_seed(3)
    x <- gpu_rnorm(1e5, 1, 8)
    normal <- list(x, gpu_pnorm(x, log.p = TRUE), gpu_qnorm(-abs(x), log.p = TRUE))
    c(normal, lapply(names(regimes), exercise, n = 500))
  }
  for (precision in both_precisions) {
    results <- lapply(fused, function(b) on_backend(b, compute(), precision = precision))
    expect_length(unique(results), 1)
  }
})

test_backends("attributes and empty input follow stats", {
  table <- matrix(1:6 / 7, 2, dimnames = list(c("a", "b"), NULL))
  cases <- list(
    list(table), list(0.5, table), list(c(a = 0.1, b = 0.2), table), list(ts(1:6 / 7), table),
    list(c(a = 0.5), c(b = 1)), list(0.5, 1, c(s = 1, t = 2)), list(numeric()),
    list(table, integer()), list(0.5, 1, logical())
  )
  for (arguments in cases) {
    expect_equal(do.call(gpu_qnorm, arguments), do.call(qnorm, arguments), tolerance = 1e-14)
  }
  expect_identical(gpu_qnorm(table[0, ]), table[0, ]) # as in R 4.6
})

test_backends("chunks join up, to the last element", on = main_backends(), {
  x <- rep_len(c(-1, 0, 0.5, 2, 3), 2^23 + 3)
  x[length(x) - 1] <- NA
  want <- rep_len(gpu_dnorm(x[1:15], 1:3), length(x))
  want[length(x) - 1] <- NA
  for (threads in 1:2) {
    local_gpu_options(threads = threads)
    expect_true(identical(expect_silent(gpu_dnorm(x, 1:3)), want))
  }
  expect_warning(gpu_dnorm(1, c(x[1:1e6], 0), c(rep(1, 1e6), -1)), "NaNs produced")
})

test_backends("vectors longer than 2^31 work", on = main_backends(), {
  skip_if_not(Sys.getenv("GPUBAYES_TEST_LONG") == "true", "needs GPUBAYES_TEST_LONG=true and 35 GB")
  withr::local_seed(1)
  x <- gpu_rnorm(2^31 + 70)
  ends <- c(1:70, 2^31 + 1:70)
  expect_length(unique(x[ends]), 140)
  expect_close(gpu_dnorm(x, 1:3)[ends], dnorm(x[ends], (ends - 1) %% 3 + 1), 1e-14)
})

test_backends("in no family does a value depend on its neighbours", {
  for (family in names(regimes)) {
    withr::local_seed(4)
    mixed <- mixed_parameters(family, 70)
    p <- runif(70)
    together <- list(q = call_family("q", family, p, mixed))
    together$d <- call_family("d", family, together$q, mixed)
    together$p <- call_family("p", family, together$q, mixed)
    together$r <- as.double(withr::with_seed(5, call_family("r", family, 70, mixed)))
    alone <- vapply(1:70, function(i) {
      one <- lapply(mixed, `[`, i)
      q <- call_family("q", family, p[i], one)
      draw <- withr::with_seed(5, call_family("r", family, 70, one))[i]
      c(q, call_family("d", family, q, one), call_family("p", family, q, one), draw)
    }, numeric(4))
    expect_identical(alone, unname(do.call(rbind, together)), label = family)
  }
})

test_that("the R version of Philox gives the published answers", {
  expect_equal(
    unlist(philox(list(0, 0, 0, 0), c(0, 0))), c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8),
    tolerance = 0
  )
  expect_equal(
    unlist(philox(list(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344), c(0xa4093822, 0x299f31d0))),
    c(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1),
    tolerance = 0
  )
})

test_backends("draws come from the documented Philox stream", precisions = both_precisions, {
  u <- paired_uniforms(1001, seed = 7)
  want <- sqrt(-2 * log(u$first)) * ifelse(u$is_first, sinpi(2 * u$second), cospi(2 * u$second))
  error <- max(abs(withr::with_seed(7, gpu_rnorm(1001)) - want))
  expect_lt(error, if (precision == "double") 1e-14 else 1e-5)
})

test_backends("uniforms are the stream's leading 52 bits", {
  u <- paired_uniforms(1001, seed = 7)
  expect_identical(withr::with_seed(7, gpu_runif(1001)), ifelse(u$is_first, u$first, u$second))
})

test_backends("only the seed decides the draws", precisions = both_precisions, {
  draw <- function(n, ...) withr::with_seed(7, on_backend(backend, gpu_rnorm(n), ...))
  first <- draw(200003, threads = 1)
  expect_identical(draw(200003, threads = 2), first)
  expect_identical(draw(200003, threads = 5, memory_limit = 1e5), first)
  expect_identical(draw(37), first[1:37])
  gammas <- lapply(c(1, 2, 5), function(threads) {
    withr::with_seed(7, on_backend(backend, gpu_rgamma(10007, 0.3), threads = threads))
  })
  expect_length(unique(gammas), 1)
  expect_false(any(gpu_rnorm(3) == gpu_rnorm(3)))
})

test_that("`n` and empty parameters follow stats", {
  expect_identical(lengths(list(gpu_rnorm(2.9), gpu_rnorm(letters), gpu_rnorm(0))), c(2L, 26L, 0L))
  expect_identical(gpu_rnorm(numeric()), numeric())
  expect_identical(gpu_rnorm(2, 1:5, 0), c(1, 2))
  expect_identical(observe(gpu_rnorm, list(2, numeric())), observe(rnorm, list(2, numeric())))
})

test_that("bad input is an error that names the argument and the call", {
  expect_error(gpu_dnorm("1"), "`x` is \"1\"")
  expect_error(gpu_pnorm(1, factor(1:2)), "`mean` is a factor")
  expect_error(gpu_qnorm(0.5, sd = NULL), "`sd` is NULL")
  expect_error(gpu_dnorm(data.frame(a = 1)), "`x` is a data.frame")
  expect_error(gpu_dnorm(quote(stop("evaluated"))), "`x` is a call")
  expect_error(gpu_dnorm(1, log = NA), "`log` must be TRUE or FALSE")
  expect_error(gpu_pnorm(1, lower.tail = "no"), "`lower.tail` must be TRUE or FALSE")
  for (n in list(-1, NA, Inf, NULL, 1e300, "a")) {
    expect_error(gpu_rnorm(n), "`n` must be a number of draws")
  }
  expect_error(gpu_rnorm(1e15), "allocate|memory")
  warning <- expect_warning(gpu_pnorm(gpu_dnorm(1, sd = -1)))
  expect_identical(conditionCall(warning), quote(gpu_dnorm(1, sd = -1)))
})

test_that("every family has test parameters", {
  quantiles <- grep("^gpu_q", getNamespaceExports("gpubayes"), value = TRUE)
  expect_setequal(names(regimes), sub("gpu_q", "", quantiles))
})
