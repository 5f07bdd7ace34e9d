# Runs every GPU kernel briefly, at awkward sizes, for compute-sanitizer:
#
#   compute-sanitizer --target-processes all --tool racecheck Rscript tools/sanitize.R
library(gpubayes)
source("tests/testthat/helper-choices.R")
set.seed(1)

for (precision in c("double", "single")) {
  gpu_options(device = "gpu", precision = precision, threads = 3)
  for (n in c(1, 33, 100003)) {
    x <- gpu_rnorm(n, 1:3)
    suppressWarnings(list(gpu_dnorm(x, x, 1:2), gpu_pnorm(x), gpu_qnorm(x)))
  }
  for (k in c(1, 7, 10, 16, 17, 23, 30)) {
    data <- simulate_choices(matrix(0, if (k == 7) 2100 else 37, k), 1:4, 1:4)
    quiet_fit(data, chains = 3, warmup = 6, draws = 2)
  }
}
unloadNamespace("gpubayes")
