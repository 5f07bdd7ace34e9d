# Agreement with a peer's long run: means within 4 Monte Carlo errors, and SDs within 15%.
expect_reference <- function(draws, name) {
  want <- read.csv(testthat::test_path("reference", paste0(name, ".csv")))
  draws <- draws[, , want$variable]
  mcse <- apply(draws, 3, posterior::mcse_mean)
  errors <- (apply(draws, 3, mean) - want$mean) / sqrt(mcse^2 + want$mcse_mean^2)
  testthat::expect_lt(max(abs(errors)), 4)
  testthat::expect_lt(max(abs(apply(draws, 3, sd) / want$sd - 1)), 0.15)
}

# The fit, which must give no warning. It is returned even if it does, for further expectations.
converged <- function(code) {
  testthat::expect_identical(testthat::capture_warnings(fit <- code), character())
  fit
}

# The draws of a gpu_hlm() of 4 chains of 1,000 that were all kept, with each unit's error SD.
with_error_sds <- function(fit) {
  sigma <- aperm(array(fit$kept$sigma, c(4, 1000, length(sigma(fit)))), c(2, 1, 3))
  variables <- c(dimnames(fit$draws)$variable, sprintf("sigma[%s]", names(sigma(fit))))
  array(c(fit$draws, sigma), c(1000, 4, length(variables)), list(NULL, NULL, variables))
}
