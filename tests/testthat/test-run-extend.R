for (case in names(run_cases)) {
  test_backends(paste("a saved fit of", case, "goes on as one long run"), on = main_backends(), {
    path <- withr::local_tempfile()
    saveRDS(short_run(case, chains = 3, thin = 2), path)
    fit <- without_warnings(gpu_extend(gpu_extend(readRDS(path), 4)))
    whole <- short_run(case, chains = 3, thin = 2, draws = 32)
    # poly() is evaluated afresh from its stored coefficients, which changes the last digits.
    expect_same <- if (case == "lmer") expect_equal else expect_identical
    fields <- intersect(names(whole), c(
      "draws", "sampling", "coefficients", "acceptance", "sigma", "groups",
      "divergences", "steps", "description"
    ))
    expect_same(unclass(fit)[fields], unclass(whole)[fields])
    expect_identical(lapply(fit[["kept"]], dim), lapply(whole[["kept"]], dim))
    expect_identical(class(fit), class(whole))
  })
}

test_that("the kept unit-level draws stay bounded, spread out, and with their own draws", {
  fit <- without_warnings(gpu_extend(short_run("hlm", draws = 30), 60))
  expect_identical(fit$sampler$detailed, c(15L, 30L, 45L, 60L, 75L, 90L))
  indices <- cbind(rep(fit$sampler$detailed, each = 4), fit$kept$chain, 2)
  expect_equal(fit$kept$means[2, 1, ], fit$draws[indices])

  run <- function(draws) {
    gpu_glmer(mpg ~ wt + (1 | cyl), mtcars, keep = Inf, warmup = 20, draws = draws, seed = 1)
  }
  without_warnings(expect_identical(gpu_extend(run(5), 7)$kept, run(12)$kept))
})

test_that("a fit whose redundant columns were dropped continues", {
  run <- function(draws) gpu_glm(am ~ wt + I(2 * wt), mtcars, binomial, draws = draws, seed = 1)
  suppressMessages(without_warnings(expect_identical(gpu_extend(run(5), 7)$draws, run(12)$draws)))
})

test_that("a fit continues with the functions that it was made with", {
  withr::defer(rm("bend", envir = globalenv()))
  fits <- alist(
    gpu_glm(mpg ~ bend(wt), mtcars), gpu_glmer(mpg ~ (bend(wt) | cyl), mtcars),
    gpu_hlm(mpg ~ bend(wt), mtcars, "cyl"), gpu_hmnl(choice ~ bend(price), cameras)
  )
  for (call in fits) {
    assign("bend", sqrt, globalenv())
    call[c("warmup", "draws")] <- 3
    fit <- suppressWarnings(eval(call, globalenv()))
    expected <- without_warnings(gpu_extend(fit))
    assign("bend", log1p, globalenv())
    expect_identical(without_warnings(gpu_extend(fit))$draws, expected$draws)
  }
  outside <- mtcars$mpg
  expect_error(gpu_extend(quiet_hlm(outside ~ wt, mtcars, "cyl")), "not a column of the fit's")
})

test_that("a model written in R continues without its surroundings", {
  generated <- function(x) list(noise = stats::rnorm(1))
  environment(generated) <- baseenv()
  density <- function(x) -(x - centre)^2 / 2
  environment(density) <- list2env(list(centre = 5), parent = globalenv())
  fit <- gpu_sample(density, list(x = parameter()), list(), generated, draws = 500, seed = 1)
  rm("centre", envir = environment(density))
  longer <- gpu_extend(fit)
  expect_identical(longer$draws[1:500, , ], fit$draws[, , ])
  expect_means(as.array(longer, c("x", "noise")), c(5, 0))
  expect_false(anyDuplicated(c(longer$draws[, , "noise"])) > 0)
})

test_that("`until_ess` goes on to its target or its cap", {
  reached <- function(fit) min(fit$diagnostics[, -1])
  fit <- expect_silent(run_cases$lmer(draws = 50, seed = 1, until_ess = 900, max_draws = 1e4))
  expect_gte(reached(fit), 900)
  expect_lt(reached(fit), 4 * 900)
  expect_lte(max(fit$diagnostics[, "rhat"]), 1.01)
  expect_identical(gpu_extend(fit, until_ess = 900), fit)
  expect_gte(reached(gpu_extend(fit, until_ess = 4000)), 4000)
  expect_warning(
    capped <- gpu_extend(fit, until_ess = 1e6, max_draws = nrow(fit$draws) + 70), "`max_draws`"
  )
  expect_identical(nrow(capped$draws), nrow(fit$draws) + 70L)
  expect_identical(nrow(short_run("glm", draws = 2, until_ess = 400)$draws), 40L)
})

test_that("what cannot be extended is named", {
  fit <- short_run("glm")
  expect_error(gpu_extend(mtcars), "must come from one of gpubayes's samplers")
  expect_error(gpu_extend(fit, 0), "`draws` must be a whole number")
  expect_error(gpu_extend(fit, 1e9), "would take")
  expect_error(gpu_extend(fit, chains = 8), "no argument `chains`")
  expect_error(gpu_extend(readRDS(test_path("fixtures", "glmer-format-2.rds"))$fit), "Fit it again")
  fit$sampler$format_version <- 99L
  expect_error(gpu_extend(fit), "later version")
})
