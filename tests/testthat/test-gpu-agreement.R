# Compares every GPU kernel with the CPU, and prints each case's largest error. `make test-gpu` runs
# this file alone. With no GPU, the same cases compare the CPU's two best instruction sets.

test_that("the GPU back end is tested", {
  reason <- gpu_info()$reason
  if (!is.na(reason) && Sys.getenv("GPUBAYES_TEST_ONLY") != "gpu") {
    skip(paste("The GPU back end was skipped, because", reason))
  }
  expect(is.na(reason), paste0("GPUBAYES_TEST_ONLY is \"gpu\", but ", reason, "."))
})

test_that("the comparison notices a wrong, missing or infinite value", {
  want <- c(0.5, -200, Inf, NA, NaN)
  expect_identical(largest_error(want, want), 0)
  expect_identical(largest_error(replace(want, 1, 0.25), want), 0.25)
  expect_identical(largest_error(replace(want, 2, -300), want), 0.5)
  for (got in list(want[-5], replace(want, 3, 1), replace(want, 1, Inf), want[c(1:3, 5, 4)])) {
    expect_identical(largest_error(got, want), Inf)
  }
})

pair <- utils::tail(backends(), 2)

for (case in if (length(pair) == 2) agreement_cases()) {
  test_that(sprintf("%s agrees with %s: %s", pair[2], pair[1], case$name), {
    want <- run_case(case, pair[1])
    seconds <- system.time(got <- run_case(case, pair[2]), gcFirst = FALSE)[["elapsed"]]
    errors <- mapply(largest_error, got, want)
    # The baseline instructions have no fused multiply-add, so every formula rounds differently.
    tolerance <- max(case$tolerance, if ("baseline" %in% pair) half_the_digits[case$precision])
    cat(sprintf(
      "%-54s error %7.1e, tolerance %7.1e, %5.2f s\n", case$name, max(errors), tolerance, seconds
    ))

    expect_true(all(lengths(want) > 0))
    wrong <- errors[errors > tolerance]
    expect(length(wrong) == 0, sprintf(
      "Errors above %.1e: %s.", tolerance, toString(sprintf("%s %.1e", names(wrong), wrong))
    ))
  })
}
