# Runs the test suite against the installed package, on every back end present.
#
#   Rscript tools/test.R [REGEX]   only the files whose names, after "test-", match
filter <- if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE)[1]
Sys.setenv(NOT_CRAN = Sys.getenv("NOT_CRAN", "true"))
if (is.null(filter)) print(gpubayes::gpu_info())
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", filter,
  package = "gpubayes", load_package = "installed", reporter = "check", stop_on_failure = FALSE
))
failed <- sum(results$failed + results$error + results$warning)
cat(sum(results$passed), "passed,", failed, "failed,", sum(results$skipped), "skipped\n")
quit(status = as.integer(failed > 0))
