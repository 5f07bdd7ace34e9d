test_that("a correlation of two variables has its beta density", {
  r <- c(-0.9, 0, 0.4)
  x <- array(rbind(1, r, r, 1), c(2, 2, 3))
  factors <- array(rbind(1, r, 0, sqrt(1 - r^2)), c(2, 2, 3))
  for (eta in c(0.3, 1, 7, 1e9)) {
    truth <- dbeta((r + 1) / 2, eta, eta, log = TRUE) - log(2)
    expect_equal(gpu_dlkj(x, eta, log = TRUE), truth)
    expect_equal(gpu_dlkj_cholesky(factors, eta, log = TRUE), truth)
  }
  expect_equal(gpu_dlkj(matrix(1), 3), 1)
})

test_that("the uniform density is 1 over the volume of the correlation matrices", {
  expect_equal(1 / gpu_dlkj(diag(3)), pi^2 / 2)
  expect_equal(1 / gpu_dlkj(diag(4)), 32 * pi^2 / 27)
})

test_that("the two densities differ by the Jacobian", {
  factor_of <- function(free) {
    lower <- replace(diag(0, 4), lower.tri(diag(4)), free)
    lower + diag(sqrt(1 - rowSums(lower^2)))
  }
  free <- c(0.3, -0.5, 0.2, 0.6, -0.1, 0.7)
  jacobian <- sapply(which(lower.tri(diag(4))), function(at) {
    finite_gradient(function(free) tcrossprod(factor_of(free))[at], free)
  })
  lower <- factor_of(free)
  expect_equal(gpu_dlkj_cholesky(lower, 2.5), gpu_dlkj(tcrossprod(lower), 2.5) * abs(det(jacobian)))
})

test_that("what is not a correlation has density 0, and bad input is refused", {
  x <- array(c(1, 2, 2, 1, 2, 0, 0, 1, 1, NA, NA, 1), c(2, 2, 3))
  expect_identical(gpu_dlkj(x), c(0, 0, NA))
  expect_identical(gpu_dlkj_cholesky(diag(c(1, -1))), 0)
  expect_error(gpu_dlkj(matrix(c(1, 0, 0.5, 1), 2)), "symmetric")
  expect_error(gpu_dlkj_cholesky(chol(diag(0.5, 2) + 0.5)), "lower triangular")
  expect_error(gpu_dlkj(1:4), "square matrix")
  expect_error(gpu_dlkj(diag(2), 0), "positive number")
})

test_that("the normal and t densities take a factor, and one number as the centre", {
  sigma <- matrix(c(4, 2, 2, 3), 2)
  x <- matrix(1:6, 3)
  expect_equal(gpu_dmvnorm(x, 1, cholesky = t(chol(sigma))), gpu_dmvnorm(x, c(1, 1), sigma))
  expect_equal(gpu_dmvt(x, 1, df = 3, cholesky = t(chol(sigma))), gpu_dmvt(x, c(1, 1), sigma, 3))
  expect_error(gpu_dmvnorm(x, cholesky = chol(sigma)), "lower triangular")
  expect_error(gpu_dmvnorm(x, cholesky = -diag(2)), "positive diagonal")
  expect_error(gpu_dmvnorm(x, 0, sigma, cholesky = diag(2)), "not both")
})
