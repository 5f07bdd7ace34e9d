library(testthat)
library(gpubayes)

# The whole suite is too long for R CMD check, which runs it only with NOT_CRAN=true. These files
# reach every sampler, the distributions and resident vectors.
quick <- c(
  "choice-data", "conjoint-shares", "conjoint-wtp", "dist-accuracy", "dist-draws",
  "dist-multivariate-gaussian", "dist-normal", "fit", "glm-estimates", "hlm", "hmnl-probabilities",
  "info", "options", "regression", "run-extend", "sample", "stored", "vector"
)
stopifnot(file.exists(sprintf("testthat/test-%s.R", quick)))

if (!gpu_available()) message("The GPU back end is skipped, because ", gpu_info()$reason, ".")
if (Sys.getenv("NOT_CRAN") == "true") {
  test_check("gpubayes")
} else {
  test_check("gpubayes", filter = sprintf("^(%s)$", paste(quick, collapse = "|")))
}
