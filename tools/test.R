# Runs the test suite against the installed package, on every back end present.
#
#   Rscript tools/test.R [REGEX]   only the files whose names, after "test-", match
#
# GPUBAYES_TEST_SWEEPS=N caps every fit's `warmup`, `draws` and `thin` at N, for a memory checker.
# Wrong answers are then expected, and are not counted.
filter <- if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE)[1]
if (is.null(filter)) print(gpubayes::gpu_info())
sweeps <- as.integer(Sys.getenv("GPUBAYES_TEST_SWEEPS"))
if (!is.na(sweeps)) {
  full_plan <- getFromNamespace("sampling_plan", "gpubayes")
  assignInNamespace("sampling_plan", ns = "gpubayes", function(..., earlier = 0) {
    plan <- full_plan(..., earlier = earlier)
    counts <- c("warmup", "draws", "requested_draws", "thin")
    plan[counts] <- lapply(plan[counts], min, sweeps)
    plan$max_draws <- min(plan$max_draws, earlier + 2L * sweeps)
    plan
  })
}
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", filter,
  package = "gpubayes", load_package = "installed", reporter = "check", stop_on_failure = FALSE
))
failed <- sum(results$failed + results$error + results$warning)
if (!is.na(sweeps)) {
  cat(nrow(results), "tests cut short,", sum(results$error), "of them ended by an error\n")
  quit()
}
cat(sum(results$passed), "passed,", failed, "failed,", sum(results$skipped), "skipped\n")
quit(status = as.integer(failed > 0))
