test_that("bad sampler arguments are named, with ours for a peer's", {
  refused <- function(message, ...) expect_error(quiet_fit(few_cameras, ...), message)
  refused("no argument `iter`.\nUse `warmup` and `draws`", iter = 100)
  refused("no argument `cores`.*threads", cores = 4)
  refused("Did you mean `chains`", chain = 2)
  refused("`chains` must be a whole number from 1 to 4,096", chains = 1e9)
  refused("`draws` must be a whole number", draws = 0)
  refused("`warmup` must be a whole number", warmup = -1)
  refused("`seed` must be a whole number", seed = "a")
  refused("`device` must be", device = "cuda")
  refused("`progress` must be TRUE or FALSE", progress = NA)
  refused("sweeps; the limit is", thin = 2e9)
  refused("would take 2,080 GB", draws = 1e9)
  refused("Use `components`", ncomp = 2)
  expect_error(gpu_hlm(price ~ 1, cameras, "id", NULL, NULL, NULL, 0, 4), "after `keep` must be")
})

test_that("advice names only arguments that the sampler has", {
  regression <- function(formula, family, ..., warmup, draws, progress) NULL
  refused <- function(name, message, sampler = regression, advice = regression_advice) {
    expect_error(refuse_arguments(name, 1, sampler, advice), message)
  }
  refused("adapt_delta", "tunes itself")
  refused("QR", "not needed")
  refused("nAGQ", "exact posterior")
  refused("prior_covariance", "gpu_glmer")
  refused("iter", "Use `warmup` and `draws`")
  refused("ncomp", "`ncomp`.$")
  refused("units", "`units`.$")
  refused("ncomp", "`ncomp`.$", gpu_hlm, panel_advice)
  refused("respondents", "Use `units`", gpu_hlm, panel_advice)
  expect_error(gpu_hmnl(REML = TRUE), "`REML`.$")
  expect_error(gpu_sample(adapt_delta = 0.9), "Use `acceptance`")
})

test_that("a run shows its progress when asked", {
  withr::local_options(cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  expect_output(quiet_fit(few_cameras, progress = TRUE), "40/40")
  expect_silent(quiet_fit(few_cameras, progress = FALSE))
})

test_that("Ctrl-C stops a run, frees it, and leaves R working", {
  skip_on_os("windows")
  started <- withr::local_tempfile()
  process <- callr::r_bg(args = list(started), function(started) {
    library(gpubayes)
    file.create(started)
    outcome <- tryCatch(
      gpu_hmnl(choice ~ ., cameras, prior = prior_bayesm(), warmup = 1e9),
      interrupt = function(condition) "interrupted"
    )
    list(outcome, gpu_info()$memory_held, gpu_pnorm(0))
  })
  withr::defer(process$kill())
  while (process$is_alive() && !file.exists(started)) Sys.sleep(0.05)
  Sys.sleep(2)
  process$interrupt()
  process$wait(10000)
  expect_identical(process$get_result(), list("interrupted", 0, 0.5))
})
