test_that("every export is called in an example", {
  skip_if(system.file("help", "AnIndex", package = "gpubayes") == "", "The help is not installed")
  called <- lapply(tools::Rd_db("gpubayes"), function(page) {
    code <- utils::capture.output(tools::Rd2ex(page, commentDonttest = TRUE))
    all.names(parse(text = code))
  })
  expect_identical(setdiff(getNamespaceExports("gpubayes"), unlist(called)), character())
})
