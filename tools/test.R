# Runs the test suite against the installed package, on every back end present.
print(gpubayes::gpu_info())
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  package = "gpubayes", load_package = "installed", reporter = "check", stop_on_failure = FALSE
))
failed <- sum(results$failed + results$error + results$warning)
cat(sum(results$passed), "passed,", failed, "failed,", sum(results$skipped), "skipped\n")
quit(status = as.integer(failed > 0))
