# These are the values that fixtures/vectors-format-1.rds holds.
saved_values <- list(
  double = c(pi, NA, NaN, -Inf, 1e-310), single = c(to_float(pi), NA, NaN, Inf),
  logical = c(TRUE, NA, FALSE), double = numeric()
)

saved_vectors <- function() {
  Map(gpu_vector, saved_values, c("double", "single", "double", "double"))
}

expect_saved_vectors <- function(vectors) {
  values <- lapply(vectors, function(v) as.vector(rev(rev(v))))
  testthat::expect_true(identical(values, saved_values))
  testthat::expect_identical(unname(vapply(vectors, storage_of, "")), names(saved_values))
}

test_backends("saved vectors keep their values and precision", precisions = both_precisions, {
  file <- withr::local_tempfile()
  saveRDS(saved_vectors(), file)
  expect_saved_vectors(readRDS(file))
  expect_saved_vectors(readRDS(test_path("fixtures", "vectors-format-1.rds")))
  old_format <- unserialize(serialize(saved_vectors(), NULL, version = 2))
  expect_same(lapply(old_format, as.vector), saved_values)
})

test_that("a worker gets the values and sends them back, with or without a GPU", {
  for (hidden in list(NULL, c(CUDA_VISIBLE_DEVICES = ""))) {
    got <- callr::r(
      function(vectors) list(vectors, sum(vectors$single * 2 > 6, na.rm = TRUE)),
      list(saved_vectors()),
      env = c(callr::rcmd_safe_env(), GPUBAYES_DEVICE = "auto", hidden), timeout = 120
    )
    expect_saved_vectors(got[[1]])
    expect_identical(got[[2]], 2)
  }
})

test_backends("memory returns when R collects", on = main_backends(), {
  before <- gpu_memory(release = TRUE)
  expect_identical(before$device, if (backend == "gpu") "gpu" else "cpu")
  v <- gpu_vector(numeric(2^20))
  w <- rev(gpu_vector(numeric(2^20), "single"))
  gc()
  during <- gpu_memory()
  expect_equal(during$vectors - before$vectors, 2)
  expect_equal(during$used - before$used, 12 * 2^20, tolerance = 0.25)
  expect_output(print(during), "Used: +[0-9.]+ MB in [0-9,]+ vectors")
  rm(v, w)
  gc()
  expect_identical(gpu_memory()$used, before$used)
  expect_gte(gpu_memory()$peak, during$used)
  expect_identical(gpu_memory(release = TRUE), before)
  expect_identical(before$pooled, 0)
  expect_error(gpu_memory(1), "`release` must be TRUE or FALSE")
})

test_backends("a loop of temporaries stays under `memory_limit`", on = main_backends(), {
  limit <- gpu_memory(release = TRUE)$used + 1e8
  local_gpu_options(memory_limit = limit)
  v <- gpu_vector(rep(0, 1e6))
  for (i in 1:100) v <- head(v + 2, -i) - 1
  expect_identical(range(v), c(100, 100))
  expect_identical(gpu_memory()$capacity, limit)
  expect_lte(gpu_memory()$peak, limit)
})

test_that("a long loop holds no more garbage than a short one", {
  local_gpu_options(device = "cpu")
  before <- gpu_memory(release = TRUE)$used
  withr::defer(gpu_memory(release = TRUE))
  x <- gpu_vector(rep(1, 5e6))
  for (i in 1:150) y <- x + i
  expect_identical(y[[1]], 151)
  # The limit is twice the three vectors that are needed at once, and 256 MB.
  expect_lt(gpu_memory()$peak, 2 * (before + 3 * 42e6) + 256e6)
})

test_backends("an allocation that cannot fit is a clean error with sizes", on = main_backends(), {
  v <- gpu_vector(rep(1, 1e6))
  before <- gpu_memory(release = TRUE)
  size <- "[0-9.e+]+ [kMGTP]B"
  draws <- gpu_rnorm(1e15, resident = TRUE)
  expect_error(cumsum(draws), paste0(size, ".*", size), class = "gpubayes_error")
  expect_error(rep_len(v, 1e15), size)
  local_gpu_options(memory_limit = before$used + 5e7)
  expect_error(rep_len(v, 1e7), "8[0-9.]+ MB.*`memory_limit`")
  expect_error(lapply(1:10, function(i) cumsum(v + i)), "`memory_limit`")
  expect_identical(sum(v + 1), 2e6)
  expect_identical(gpu_memory(release = TRUE)$used, before$used)
})

test_that("vectors follow `device` when it changes", {
  x <- c(3, NA, 1, 2)
  for (first in backends()) {
    for (second in backends()) {
      v <- on_backend(first, gpu_vector(x))
      w <- on_backend(second, sort(v * 2))
      expect_identical(.Call(C_vector_about, w)$device, if (second == "gpu") "gpu" else "cpu")
      expect_identical(on_backend(first, sum(w + v[!is.na(v)])), 18)
      expect_same(as.numeric(v), x)
    }
  }
})

test_backends("garbage collection at any moment is safe", on = main_backends(), {
  x <- c(3, 1, 2)
  tortured <- function(code) {
    gctorture(TRUE)
    on.exit(gctorture(FALSE))
    code
  }
  # Only the C entry points are called, since each allocation in R code would cost a collection too.
  got <- tortured({
    v <- .Call(C_vector_apply, "+", list(.Call(C_vector_make, x, NULL), 1:3))
    list(.Call(C_vector_values, .Call(C_vector_sort, v)), .Call(C_vector_about, v), v)
  })
  expect_same(got[[1]], c(3, 4, 5))
  expect_identical(got[[2]]$type, "double")
  expect_resident(got[[3]], c(4, 3, 5))
})

test_that("a forked child uses vectors on the CPU, and refuses those on the GPU", {
  skip_on_os("windows")
  got <- in_new_process(function() {
    library(gpubayes)
    gpu_options(device = "cpu", threads = 2)
    on_cpu <- gpu_vector(1:1e6) * 2
    gpu_options(device = "auto")
    on_best <- gpu_vector(1:1e6) * 2
    attempt <- function(v) tryCatch(sum(v + 1), error = conditionMessage)
    children <- parallel::mclapply(list(on_cpu, on_best), attempt, mc.cores = 2)
    list(children = children, parent = attempt(on_best), gpu = gpu_available())
  })
  want <- 1e12 + 2e6
  expect_identical(c(got$children[[1]], got$parent), c(want, want))
  if (got$gpu) expect_match(got$children[[2]], "fork") else expect_equal(got$children[[2]], want)
})

test_backends("resident vectors longer than 2^31 work", on = main_backends(), {
  skip_if_not(Sys.getenv("GPUBAYES_TEST_LONG") == "true", "needs GPUBAYES_TEST_LONG=true and 35 GB")
  withr::defer(gpu_memory(release = TRUE))
  local_gpu_options(precision = "single")
  n <- 2^31 + 70
  v <- rep_len(gpu_vector(c(1, 2, 3)), n)
  expect_identical(c(length(v), sum(v), sum(v > 0), mean(v)), c(n, 2 * n, n, 2))
  expect_resident(v[n - 2:0], c(1, 2, 3))
  expect_resident(tail(v[v > 0], 3), c(1, 2, 3))
  expect_resident(tail(v[-1], 2), c(2, 3))
  expect_resident(tail(gpu_dnorm(v), 3), dnorm(1:3), 1e-6)
  expect_identical(hist(v, c(0, 4), plot = FALSE)$counts, n)
  expect_identical(median(v), 2)
  expect_identical(cummax(v)[[n]], 3)
  withr::local_seed(1)
  expect_length(unique(as.numeric(gpu_rnorm(n, resident = TRUE)[c(1:70, 2^31 + 1:70)])), 140)
})
