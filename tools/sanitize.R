# Runs every GPU kernel briefly, at awkward sizes, for compute-sanitizer:
#
#   compute-sanitizer --target-processes all --tool racecheck Rscript tools/sanitize.R
library(gpubayes)
source("tests/testthat/helper-choices.R")
source("tests/testthat/helper-regimes.R")
set.seed(1)

for (precision in c("double", "single")) {
  gpu_options(device = "gpu", precision = precision, threads = 3)
  for (n in c(1, 33, 100003)) {
    suppressWarnings(gpu_dnorm(gpu_rnorm(n, 1:3), 0, c(1, -1)))
  }
  for (n in c(1, 2049, 20003)) {
    v <- suppressWarnings(gpu_rgamma(n, c(1, 2, -1), resident = TRUE))
    suppressWarnings(gpu_dpois(sin(v) + 1, 2))
    list(cumsum(v), cummax(rev(v)), prod(v), v[v > 1], v[-1], v[c(n, 0, n + 1)], gpu_var(v))
    list(summary(v), gpu_log_sum_exp(v, na.rm = TRUE), hist(v, 5000, plot = FALSE))
    as.numeric(gpu_ifelse(!is.na(v), v, seq_len(n)))
  }
  for (family in names(regimes)) exercise(family, 301)
  gpu_qnbinom(gpu_pnbinom(gpu_rnbinom(301, 2, mu = 1:99), 2, mu = 9), 2, mu = 9)
  gpu_dnbinom(0:300, 2, mu = 9)
  for (k in c(1, 7, 10, 16, 17, 23, 30)) {
    data <- simulate_choices(matrix(0, if (k == 7) 2100 else 37, k), 1:4, 1:4)
    fit <- quiet_fit(data, chains = 3, warmup = 6, draws = 2)
    suppressWarnings(choice_shares(fit, data[1:5, ]))
    suppressWarnings(predict(fit))
    data$age <- sin(data$id)
    quiet_fit(data, covariates = ~age, components = 2, signs = c(x1 = 1), warmup = 6, draws = 2)
    suppressWarnings(gpu_extend(fit, 1))
    quiet_hlm(x1 ~ . - task - choice, data, covariates = ~age, warmup = 6, draws = 2)
  }
  rows <- data.frame(x = matrix(rnorm(1303 * 9), 1303), a = rep_len(1:70, 1303), b = 1:1303 > 9)
  rows$y <- rpois(1303, 1) + 1
  for (family in list(gaussian, poisson, "negative_binomial", Gamma("log"))) {
    suppressWarnings(gpu_glm(y ~ ., rows, family, warmup = 2, draws = 1))
    for (formula in c(y ~ x.1 + (x.1 | a) + (1 | b), y ~ (0 + x.1 + x.2 + x.3 | a))) {
      suppressWarnings(gpu_extend(gpu_glmer(formula, rows, family, warmup = 2, draws = 1)))
    }
  }
}
for (n in c(1, 301)) {
  sigma <- diag(3) + 0.5
  gpu_dmvnorm(gpu_rmvnorm(n, sigma = sigma), sigma = sigma)
  gpu_dmvt(gpu_rmvt(n, sigma, 4), sigma = sigma, df = 4)
  gpu_ddirichlet(gpu_rdirichlet(n, 1:3), 1:3)
  gpu_dmultinom(gpu_rmultinom(n, 500, 1:3), prob = 1:3)
  gpu_dWishart(gpu_rWishart(n, 5, sigma), 5, sigma)
  gpu_dinvWishart(gpu_rinvWishart(n, 5, sigma), 5, sigma)
  gpu_rcategorical(n, sigma)
  gpu_rcategorical(n, 1:1000)
}
rows <- list(x = matrix(rnorm(1303 * 2), 1303), group = rep_len(c(1, 1, 1, 2:70), 1303))
rows$y <- 1:1303 %% 2
density <- function(alpha, beta, shares, x, group, y) {
  eta <- alpha[group] + x %*% (beta * shares)
  sum(dbinom(y, 1, plogis(eta), log = TRUE)) - gpu_log_sum_exp(eta) - sum(alpha^2, beta^2)
}
parameters <- list(
  alpha = parameter(70), beta = parameter(2), shares = parameter(2, type = "simplex")
)
for (chains in c(3, 9, 1025)) {
  suppressWarnings(gpu_sample(density, parameters, rows, chains = chains, warmup = 5, draws = 1))
}
unloadNamespace("gpubayes")
