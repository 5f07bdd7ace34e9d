test_that("a suite that was told to use the GPU has one", {
  expect_true(gpu_options()$device != "gpu" || gpu_available())
})

test_that("gpu_info() reports the GPUs, or why there is none", {
  info <- gpu_info()
  expect_identical(is.na(info$reason), gpu_available())
  expect_output(print(info), if (info$available) info$gpus$name[1] else info$reason, fixed = TRUE)
})

test_that("gpu_info() says when the build is for another kind of processor", {
  info <- gpu_info()
  expect_type(info$tuned, "logical")
  info$tuned <- TRUE
  expect_false(any(grepl("GPUBAYES_CPU_ARCH", capture.output(print(info)))))
  info$tuned <- FALSE
  expect_output(print(info), "GPUBAYES_CPU_ARCH=all")
})

test_that("with no GPU, \"auto\" computes and \"gpu\" says why it cannot", {
  got <- in_new_process(function() {
    library(gpubayes)
    refusal <- function(code) tryCatch(code, error = conditionMessage)
    value <- gpu_qnorm(rep(0.5, 1e6), 3)[1e6]
    fit <- refusal(gpu_hmnl(choice ~ price, cameras, prior = prior_bayesm(), device = "gpu"))
    gpu_options(device = "gpu")
    list(value = value, reason = gpu_info()$reason, errors = c(fit, refusal(gpu_dnorm(0))))
  }, CUDA_VISIBLE_DEVICES = "-1", GPUBAYES_DEVICE = "auto")
  expect_identical(got$value, 3)
  expect_match(got$errors, paste0("`device` is \"gpu\", but ", got$reason), fixed = TRUE)
})

test_that("loading and small calls do not start CUDA", {
  skip_if_not(gpu_available())
  driver_loaded <- in_new_process(function() {
    loaded <- function() any(grepl("libcuda\\.so", readLines("/proc/self/maps")))
    gpubayes::gpu_dnorm(1:1000)
    c(loaded(), gpubayes::gpu_available() && loaded())
  }, GPUBAYES_DEVICE = "auto")
  expect_identical(driver_loaded, c(FALSE, TRUE))
})

test_that("the GPU stays under `memory_limit`, and a refused call keeps no memory", {
  skip_if_not(gpu_available())
  local_gpu_options(device = "gpu", memory_limit = 4e6)
  for (call in 1:3) {
    expect_length(gpu_rnorm(5e6), 5e6)
    expect_lte(gpu_info()$memory_held, 4e6)
  }
  gpu_options(memory_limit = 1e6)
  expect_error(quiet_fit(cameras), "needs at least .* but `memory_limit` is 1 MB")
  expect_identical(gpu_info()$memory_held, 0)
  gpu_options(memory_limit = 100)
  expect_error(gpu_dnorm(0), "`memory_limit` is 100 bytes")
  gpu_options(memory_limit = Inf, gpu = 99)
  expect_error(gpu_dnorm(0), "`gpu` is 99")
  gpu_options(gpu = 1)
  expect_equal(gpu_dnorm(0), dnorm(0))
})

test_that("forked children compute after the parent has used threads and the GPU", {
  skip_on_os("windows")
  got <- in_new_process(function() {
    library(gpubayes)
    gpu_options(device = "cpu", threads = 2)
    x <- gpu_rnorm(1e6)
    gpu_options(device = if (gpu_available()) "gpu" else "cpu")
    want <- gpu_pnorm(x)
    gpu_options(device = "auto")
    parallel::mclapply(1:2, mc.cores = 2, function(i) {
      c(error = max(abs(gpu_pnorm(x) - want)), gpu = gpu_available(), draw = gpu_rnorm(1))
    })
  })
  got <- do.call(rbind, got)
  expect_lt(max(got[, "error"]), 1e-15)
  expect_identical(got[, "gpu"], c(0, 0))
  expect_true(got[1, "draw"] != got[2, "draw"])
})
