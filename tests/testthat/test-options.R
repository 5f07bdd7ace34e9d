test_that("options are set, returned and restored", {
  before <- gpu_options()
  expect_named(before, c("device", "precision", "threads", "gpu", "memory_limit"))
  old <- expect_invisible(gpu_options(device = "CPU", threads = 1, memory_limit = 1e9))
  expect_identical(old, before)
  expect_identical(getOption("gpubayes.device"), "cpu")
  expect_identical(gpu_info()$threads, 1L)
  gpu_options(old)
  expect_identical(gpu_options(), before)
})

test_that("a bad option is named, and changes nothing", {
  before <- gpu_options()
  expect_error(gpu_options(device = "tpu"), "`device` must be \"auto\", \"gpu\" or \"cpu\"")
  expect_error(gpu_options(device = "cpu", precision = 32), "`precision` must be")
  for (threads in list(0, 1.5, NA, 1e6, "2", 1:2)) {
    expect_error(gpu_options(threads = threads), "`threads` must be a whole number")
  }
  expect_error(gpu_options(gpu = 0), "counting from 1")
  expect_error(gpu_options(memory_limit = "1GB"), "number of bytes")
  expect_error(gpu_options(list(devise = "cpu")), "only the names")
  expect_identical(gpu_options(), before)
  withr::local_options(gpubayes.precision = "half")
  expect_error(gpu_dnorm(0), "`precision` must be")
})

test_that("environment variables give the defaults", {
  got <- in_new_process(
    function() {
      options(gpubayes.threads = 1)
      gpubayes::gpu_options()
    },
    GPUBAYES_DEVICE = "Cpu", GPUBAYES_PRECISION = " single", GPUBAYES_THREADS = "2",
    GPUBAYES_MEMORY_LIMIT = "64e6"
  )
  want <- list(device = "cpu", precision = "single", threads = 1L, gpu = 1L, memory_limit = 64e6)
  expect_identical(got, want)
  expect_error(
    in_new_process(function() gpubayes::gpu_dnorm(0), GPUBAYES_THREADS = "many"), "`threads` must"
  )
})
