# Returns every kernel's results for n observations, as matrices with a column for each.
every_kernel <- function(n) {
  seeded <- function(draws) withr::with_seed(1, draws)
  sigma <- diag(5) + 0.5
  alpha <- rbind(c(0.2, 1, 5), c(3, 0.5, 40), c(1, 1, 1))
  points <- seeded(gpu_rmvt(n, sigma, df = 1.5))
  shares <- seeded(gpu_rdirichlet(n, alpha))
  counts <- seeded(gpu_rmultinom(n, 160, c(3, 3, 1, 2)))
  matrices <- seeded(gpu_rWishart(n, 5.5, sigma))
  results <- list(
    t(points), t(shares), counts, matrices, seeded(gpu_rinvWishart(n, 7, sigma)),
    seeded(gpu_rcategorical(n, alpha, log = TRUE)), seeded(gpu_rcategorical(n, 1:100)),
    gpu_dmvt(points, sigma = sigma), gpu_ddirichlet(shares, alpha),
    gpu_dmultinom(counts, prob = 1:4), gpu_dWishart(matrices, 6, sigma, log = TRUE),
    gpu_dinvWishart(matrices, 6, sigma, log = TRUE)
  )
  lapply(results, matrix, ncol = n)
}

test_backends("an observation does not depend on threads, batches or the length of the call", {
  whole <- on_backend(backend, every_kernel(5003), threads = 1)
  expect_identical(on_backend(backend, every_kernel(5003), threads = 2), whole)
  expect_identical(on_backend(backend, every_kernel(5003), memory_limit = 30000), whole)
  for (n in c(3, 17, 70)) {
    expect_identical(every_kernel(n), lapply(whole, function(x) x[, seq_len(n), drop = FALSE]))
  }
})

test_that("back ends agree, and to the bit where they fuse multiply and add", {
  results <- sapply(backends(), function(on) on_backend(on, every_kernel(500)), simplify = FALSE)
  fused <- results[names(results) != "baseline"]
  for (result in fused) {
    expect_identical(result, fused[[1]])
    expect_equal(result, results$baseline, tolerance = 1e-10)
  }
  expect_false(anyNA(results, recursive = TRUE))
})

test_that("draws follow R's generator, and densities leave it alone", {
  set.seed(1)
  expect_false(identical(gpu_rmvnorm(1, 0), gpu_rmvnorm(1, 0)))
  before <- .Random.seed
  gpu_dmvnorm(0)
  expect_identical(.Random.seed, before)
})

test_that("the GPU refuses an observation that is over the memory limit, and recovers", {
  skip_if_not(gpu_available())
  expect_error(on_backend("gpu", gpu_rWishart(1, 99, diag(99)), memory_limit = 3e4), "memory_limit")
  expect_length(on_backend("gpu", gpu_rWishart(1, 9, diag(9)), memory_limit = 3e4), 81)
})
