# tools/fixtures.R made these. They are never made again: every later version must open them.
stored_cases <- c("mixture", "hlm", "glmer", "horseshoe", "sample")

for (case in stored_cases) {
  test_backends(paste("a stored fit of", case, "opens and continues"), on = main_backends(), {
    fit <- readRDS(test_path("fixtures", paste0(case, "-sampler-1.rds")))
    expect_output(print(fit), "Sampled on the CPU")
    expect_equal(summary(fit)$mean, unname(apply(fit$draws, 3, mean)))
    expect_true(all(is.finite(unlist(coef(fit)))))
    if (case != "sample") expect_identical(nrow(suppressWarnings(predict(fit))), nrow(fit$data))
    longer <- without_warnings(gpu_extend(fit, 20))
    expect_identical(longer$draws[1:12, , ], fit$draws[, , ])
    expect_true(all(is.finite(longer$draws)) && all(apply(longer$draws[13:32, , ], 2:3, sd) > 0))
  })

  test_backends(paste("a stored checkpoint of", case, "resumes"), on = main_backends(), {
    path <- withr::local_tempfile()
    file.copy(test_path("fixtures", paste0(case, "-checkpoint-1.rds")), path, copy.mode = FALSE)
    fit <- short_run(case, chains = 2, checkpoint = path)
    whole <- readRDS(test_path("fixtures", paste0(case, "-sampler-1.rds")))
    expect_equal(fit$draws[1:4, , ], whole$draws[1:4, , ])
    expect_identical(dim(fit$draws), dim(whole$draws))
  })
}
