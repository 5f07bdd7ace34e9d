test_that("another package builds against the headers", {
  library <- withr::local_tempdir()
  source <- withr::local_tempdir()
  file.copy(test_path("client"), source, recursive = TRUE)
  built <- callr::rcmd("INSTALL", c("-l", library, file.path(source, "client")))
  expect_identical(built$status, 0L, info = built$stderr)
  got <- in_new_process(function() {
    getExportedValue(loadNamespace("gpubayesclient", Sys.getenv("CLIENT")), "client_values")(3)
  }, CLIENT = library)
  gamma <- c(dgamma(3, 2.5, 0.5, log = TRUE), pgamma(3, 2.5, 0.5, lower.tail = FALSE))
  expect_close(got[1:4], c(gamma, 3, qbinom(0.9, 100, 0.2)), 1e-14)
  expect_close(got[5], pnorm(1.5), 1e-6)
  expect_lt(abs(got[6] - 3), 5 * sqrt(3 / 1e4))
})
