test_backends("the t density is right where the squared distance overflows", {
  # In two dimensions it is (1 + d^2 / df)^(-df / 2 - 1) / (2 pi sqrt(det(sigma))).
  want <- function(log_d, df, log_sd = 0) {
    -(df / 2 + 1) * (2 * log_d - log(df)) - log(2 * pi) - 2 * log_sd
  }
  x <- rbind(c(3e200, 4e200), c(0, 1e135), c(1e100, 0), c(-1.2e308, 1.6e308))
  log_d <- c(log(5e200), log(1e135), log(1e100), log(2) + log(1e308))
  for (df in c(1e-300, 0.5, 3, 1e20)) {
    expect_close(gpu_dmvt(x, df = df), want(log_d, df), 1e-14)
    narrow <- gpu_dmvt(x, sigma = diag(2) / 1e300, df = df)
    expect_close(narrow, want(log_d + log(1e150), df, -log(1e150)), 1e-14)
  }
  expect_close(gpu_dmvt(c(1e308, 0), c(-1e308, 0), df = 3), want(log_d[4], 3), 1e-14)
  expect_close(gpu_dmvt(1e10, 0, 1e-300, df = 0.1, log = FALSE), dt(1e160, 0.1) * 1e150, 1e-12)
  expect_close(gpu_dmvt(rep(1, 50), df = 1e299), sum(dnorm(rep(1, 50), log = TRUE)), 1e-15)
})

test_backends("t draws with a tiny df overflow only where the true ones do", {
  withr::local_seed(1)
  for (type in c("shifted", "Kshirsagar")) {
    x <- gpu_rmvt(4000, diag(c(1e-300, 0)), df = 0.001, type = type)
    expect_identical(x[, 2], numeric(4000))
    # The tails are powers, so a scale of 1e-150 multiplies them by 1e-150^df.
    expect_lt(abs(mean(abs(x[, 1]) > 1e300) - 2 * pt(-1e300, 0.001) * 10^-0.15), 0.03)
  }
})

test_backends("the Dirichlet density keeps its digits at any concentration", {
  for (size in 2^c(8, 12, 30, 60, 900)) {
    step <- if (size < 2^100) 0.25 / sqrt(size) else 0
    x <- c(0.25 + step, 0.25 - step, 0.5)
    alpha <- size * c(1, 1, 2)
    # One share is a beta variable, and so is another's part of the rest.
    want <- sum(gpu_dbeta(c(0.5, 2 * x[1]), size * 2:1, size * 2:1, log = TRUE)) + log(2)
    expect_close(gpu_ddirichlet(x, alpha, log = TRUE), want, 1e-13)
    expect_close(gpu_ddirichlet(x, rbind(alpha, 1), log = TRUE), c(want, log(2)), 1e-13)
  }
  p <- c(0, 2^-1074, 2^-50, 2^-45)
  for (a in c(0.5, 1, 3)) {
    got <- gpu_ddirichlet(cbind(p, 1 - p), c(a, 1e15), log = TRUE)
    expect_close(got, gpu_dbeta(p, a, 1e15, log = TRUE), 1e-14)
  }
  # These shares sum to 1 only after rounding.
  expect_close(gpu_ddirichlet(c(0.3, 0.7), c(3e18, 7e18)), dnorm(0, sd = sqrt(0.21e-19)), 1e-11)
})

test_backends("the multinomial keeps its digits where the probabilities would be rounded", {
  # The reference is Edgeworth's series, whose next term is below 1e-15.
  x <- c(2^50 + 3e7, 2^51 - 3e7)
  z <- 3e7 / sqrt(2^51 / 3)
  want <- dnorm(z) / sqrt(2^51 / 3) * (1 + (z^3 - 3 * z) / (18 * sqrt(2^51 / 3)))
  expect_close(gpu_dmultinom(x, prob = 1:2), want, 1e-13)
})

test_backends("Wishart densities keep their digits at any df", {
  for (df in 2^c(4, 20, 60, 1000)) {
    # Bartlett's decomposition gives two chi-squared variables and a normal one.
    step <- if (df < 2^100) sqrt(df) else 0
    x <- rbind(c(df, step), c(step, df + step + step^2 / df))
    pivots <- c(df, x[2, 2] - step^2 / df)
    want <- sum(gpu_dchisq(pivots, df - 0:1, log = TRUE)) + dnorm(step, 0, sqrt(df), log = TRUE)
    tolerance <- 1e-14 + 1e-16 * step # This is the error of rounding a pivot.
    expect_close(gpu_dWishart(4 * x, df, diag(4, 2), log = TRUE), want - 3 * log(4), tolerance)
    at_mode <- gpu_dWishart(diag(df, 3), df, diag(3), log = TRUE)
    inverse <- gpu_dinvWishart(diag(3), df, diag(df, 3), log = TRUE)
    expect_close(inverse, at_mode + 6 * log(df), 1e-14)
  }
  expect_close(gpu_dWishart(1e-300, 3, 1e300, log = TRUE), -600 * log(10) - log(2 * pi) / 2, 1e-14)
})
