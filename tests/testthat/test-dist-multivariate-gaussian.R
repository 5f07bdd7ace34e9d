# Returns a covariance matrix with unequal variances and correlations of both signs.
some_scale <- function(k) {
  sd <- sqrt(seq_len(k))
  (-0.6)^abs(outer(seq_len(k), seq_len(k), "-")) * outer(sd, sd)
}

test_backends("normal and t densities match closed forms", {
  x <- c(-3, 0, 0.5, 40)
  expect_close(gpu_dmvnorm(cbind(x), 1, 4, log = TRUE), stats::dnorm(x, 1, 2, log = TRUE), 1e-14)
  for (df in c(0.01, 1, 7.5, 1e12, 1e305)) {
    expect_close(gpu_dmvt(cbind(x), df = df), stats::dt(x, df, log = TRUE), 1e-14)
  }
  expect_equal(gpu_dmvnorm(c(0, 0)), 1 / (2 * pi))
  odd <- rbind(a = c(NA, 0), b = c(Inf, 1), c = c(Inf, -Inf), d = c(1e200, 0))
  expect_identical(gpu_dmvnorm(odd, sigma = some_scale(2)), c(a = NA, b = 0, c = 0, d = 0))
  expect_identical(gpu_dmvnorm(matrix(0, 0, 2)), numeric())
  expect_identical(gpu_dmvnorm(matrix(0, 0, 2), sigma = matrix(1, 2, 2)), numeric())
})

test_backends("normal and t densities match mvtnorm", {
  skip_if_not_installed("mvtnorm")
  set.seed(1)
  for (k in c(2, 4, 5, 11, 70)) {
    x <- matrix(stats::rnorm(37 * k, sd = 2), 37)
    centre <- stats::rnorm(k)
    sigma <- some_scale(k)
    expect_close(gpu_dmvnorm(x, centre, sigma), mvtnorm::dmvnorm(x, centre, sigma), 1e-12)
    for (df in c(0, 2.5, Inf)) {
      expect_close(gpu_dmvt(x, centre, sigma, df), mvtnorm::dmvt(x, centre, sigma, df), 1e-13)
    }
  }
  x <- rbind(a = c(0, 0), b = c(1, 1))
  singular <- matrix(1, 2, 2)
  expect_identical(gpu_dmvnorm(x, sigma = singular), mvtnorm::dmvnorm(x, sigma = singular))
  expect_identical(gpu_dmvt(x, sigma = singular), mvtnorm::dmvt(x, sigma = singular))
})

test_backends("normal and t draws have the right margins and quadratic form", {
  set.seed(2)
  for (k in c(1, 2, 9)) {
    sigma <- some_scale(k)
    centre <- seq_len(k)
    x <- gpu_rmvnorm(2e4, centre, sigma)
    expect_uniform(stats::pnorm(x[, k], k, sqrt(k)))
    expect_uniform(stats::pnorm(rowSums(x), sum(centre), sqrt(sum(sigma))))
    expect_uniform(stats::pchisq(stats::mahalanobis(x, centre, sigma), k))
    for (df in c(0.5, 6)) {
      x <- gpu_rmvt(2e4, sigma, df, centre)
      expect_uniform(stats::pt((x[, k] - k) / sqrt(k), df))
      expect_uniform(stats::pf(stats::mahalanobis(x, centre, sigma) / k, k, df))
    }
  }
  x <- gpu_rmvt(2e4, some_scale(2), 5, c(-1, 0), type = "Kshirsagar")
  expect_uniform(stats::pt(x[, 1], 5, ncp = -1))
  expect_uniform(stats::pnorm(gpu_rmvt(2e4, df = 0)[, 2]))
})

test_that("a singular sigma gives draws in its subspace by every method", {
  set.seed(3)
  sigma <- rbind(c(0, 0, 0, 0), c(0, 1, 2, 0), c(0, 2, 4, 0), c(0, 0, 0, 9))
  for (method in c("eigen", "svd", "chol")) {
    x <- expect_silent(gpu_rmvnorm(1e4, sigma = sigma, method = method))
    expect_lt(max(abs(x[, 1]), abs(x[, 3] - 2 * x[, 2])), 1e-6)
    expect_uniform(stats::pchisq(x[, 2]^2 + x[, 4]^2 / 9, 2))
    expect_identical(gpu_rmvnorm(1, 3, 0, method = method), matrix(3))
  }
  expect_warning(gpu_rmvnorm(1, sigma = matrix(c(1, 2, 2, 1), 2)), "not positive semidefinite")
})

test_that("the arguments and names are those of mvtnorm and stats", {
  expect_identical(formals(gpu_rWishart), formals(stats::rWishart))
  expect_identical(dimnames(gpu_rmvnorm(0, c(a = 1, b = 2))), list(NULL, c("a", "b")))
  expect_identical(attributes(gpu_rWishart(3, 2, diag(2))), list(dim = c(2L, 2L, 3L)))
  skip_if_not_installed("mvtnorm")
  for (name in c("dmvnorm", "rmvnorm", "dmvt", "rmvt")) {
    own <- as.list(formals(ours(name)))
    own$cholesky <- NULL
    expect_identical(own, as.list(formals(getExportedValue("mvtnorm", name)))[names(own)])
  }
})

test_backends("Wishart densities match closed forms", {
  x <- c(0.01, 1, 30)
  expect_close(gpu_dWishart(x, 0.7, 3), stats::dchisq(x / 3, 0.7) / 3, 1e-13)
  expect_close(gpu_dinvWishart(x, 5, 3), stats::dchisq(3 / x, 5) * 3 / x^2, 1e-13)
  set.seed(4)
  log_det <- function(x) c(determinant(x)$modulus)
  for (k in c(2, 5, 10)) {
    sigma <- some_scale(k)
    x <- stats::rWishart(19, k + 3, sigma)
    df <- k - 0.5
    want <- apply(x, 3, function(w) {
      ((df - k - 1) * log_det(w) - sum(diag(solve(sigma, w))) - df * log_det(2 * sigma)) / 2 -
        k * (k - 1) / 4 * log(pi) - sum(lgamma((df + 1 - seq_len(k)) / 2))
    })
    expect_close(gpu_dWishart(x, df, sigma, log = TRUE), want, 1e-12)
    inverses <- array(apply(x, 3, solve), dim(x))
    jacobian <- (k + 1) * apply(x, 3, log_det)
    expect_close(gpu_dinvWishart(inverses, df, solve(sigma), log = TRUE), want + jacobian, 1e-11)
  }
  odd <- array(c(1, 2, 2, 1, 1, 1, 1, 1, -1, 0, 0, -1, Inf, 0, 0, 1, 1, 0, NA, 1), c(2, 2, 5))
  expect_identical(gpu_dWishart(odd, 2, diag(2)), c(0, 0, 0, 0, NA))
  expect_identical(gpu_dinvWishart(odd, 2, diag(2)), c(0, 0, 0, 0, NA))
})

test_backends("Wishart draws have the right quadratic forms and means", {
  set.seed(5)
  n <- 1e4
  form <- function(x, a) drop(c(a %o% a) %*% matrix(x, length(a)^2))
  for (k in c(1, 3, 6)) {
    sigma <- some_scale(k)
    for (df in k + c(-0.5, 8)) {
      x <- gpu_rWishart(n, df, sigma)
      y <- gpu_rinvWishart(n, df, sigma)
      expect_identical(x, aperm(x, c(2, 1, 3)))
      for (a in list(diag(k)[1, ], diag(k)[k, ], cos(seq_len(k)))) {
        expect_uniform(stats::pchisq(form(x, a) / form(sigma, a), df))
        expect_uniform(stats::pchisq(form(sigma, a) / form(y, a), df - k + 1))
      }
    }
    expect_uniform(stats::pchisq(drop(c(solve(sigma)) %*% matrix(x, k^2)), df * k))
    expect_uniform(stats::pchisq(apply(y[, , 1:2000, drop = FALSE], 3, function(w) {
      sum(diag(solve(w, sigma)))
    }), df * k))
    y <- matrix(y, k^2)
    errors <- (rowMeans(y) - sigma / (df - k - 1)) / (apply(y, 1, stats::sd) / sqrt(n))
    expect_lt(max(abs(errors)), 5)
  }
})

test_that("bad input to the normal, t and Wishart functions names its cause", {
  refuses <- function(call, why) expect_error(call, why, fixed = TRUE, class = "gpubayes_error")
  skewed <- matrix(c(1, 0, 0.5, 1), 2)
  refuses(gpu_dmvnorm("a"), "`x` must be a numeric vector or matrix")
  refuses(gpu_dmvnorm(numeric()), "at least one value")
  refuses(gpu_dmvnorm(1:3, sigma = diag(2)), "has 3 values, but `sigma` has 2 rows")
  refuses(gpu_dmvnorm(cbind(1:2), sigma = diag(2)), "a single column")
  refuses(gpu_dmvnorm(diag(2), diag(2), diag(2)), "give `x - mean`")
  refuses(gpu_dmvnorm(1:2, 1:3), "`mean` has 3 values")
  refuses(gpu_dmvnorm(1:2, c(0, NA)), "`mean[2]` is NA")
  refuses(gpu_dmvnorm(1:2, sigma = skewed), "`sigma` must be symmetric")
  expect_silent(gpu_dmvnorm(1:2, sigma = skewed, checkSymmetry = FALSE))
  refuses(gpu_dmvnorm(1:2, log = NA), "`log` must be TRUE or FALSE")
  refuses(gpu_rmvnorm(1), "Give `mean` or `sigma`")
  refuses(gpu_rmvnorm(-1, 0), "`n` must be")
  refuses(gpu_rmvnorm(1, sigma = matrix(1, 2, 3)), "square matrix, not 2 by 3")
  refuses(gpu_rmvnorm(1, 0, method = "qr"), "`method` must be")
  refuses(gpu_dmvt(1, df = -1), "`df` must be")
  refuses(gpu_rmvt(1, mean = 1:2), "The centre is `delta`")
  refuses(gpu_rmvt(1, metod = "svd"), "Did you mean `method`")
  refuses(gpu_rWishart(1, 1, diag(2)), "`df` must be a number above 1")
  refuses(gpu_rWishart(1, 600, diag(501)), "at most 500 rows")
  refuses(gpu_rinvWishart(1, 3, matrix(1, 2, 2)), "positive definite")
  refuses(gpu_dWishart(diag(3), 3, diag(2)), "not 3 by 3")
  refuses(gpu_dWishart(skewed, 3, diag(2)), "Matrix 1 of `x` is not symmetric")
})

test_that("a large variance does not hide an error among the small ones", {
  lopsided <- matrix(c(1e10, 0, 0, 0, 1, 0.9, 0, 0, 1), 3)
  expect_error(gpu_dmvnorm(c(0, 1, 1), sigma = lopsided), "must be symmetric")
  indefinite <- matrix(c(1e10, 0, 0, 0, 1, 2, 0, 2, 1), 3)
  expect_warning(gpu_rmvnorm(1, sigma = indefinite), "not positive semidefinite")
})
