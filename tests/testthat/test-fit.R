fit <- quiet_fit(few_cameras, choice ~ zoom + wifi + price, warmup = 100, draws = 101)

test_that("draws reach posterior and coda under their names", {
  names <- c(
    "mean[zoom]", "mean[wifi]", "mean[price]", "sd[zoom]", "sd[wifi]", "sd[price]",
    "cor[zoom,wifi]", "cor[zoom,price]", "cor[wifi,price]"
  )
  converters <- list(
    as_draws, posterior::as_draws_df, posterior::as_draws_array, posterior::as_draws_matrix,
    posterior::as_draws_list
  )
  for (convert in converters) {
    expect_identical(posterior::variables(convert(fit)), names)
    expect_equal(posterior::nchains(convert(fit)), 4)
  }
  expect_identical(dimnames(coef(fit)), list(as.character(1:40), c("zoom", "wifi", "price")))
  skip_if_not_installed("coda")
  expect_identical(c(coda::as.mcmc.list(fit)[[2]][, "sd[wifi]"]), fit$draws[, 2, "sd[wifi]"])
})

test_that("the summary is posterior's", {
  want <- as.data.frame(posterior::summarise_draws(fit))
  got <- summary(fit)
  expect_equal(got, data.frame(lapply(want[names(got)], as.vector)))
  expect_identical(summary(fit, c("sd", "mean[zoom]"))$variable, got$variable[c(4:6, 1)])
  expect_error(summary(fit, pars = "sd"), "no argument `pars`")
  expect_error(summary(fit, "mean[prize]"), "Did you mean `mean\\[price\\]`")
})

test_backends("diagnostics are posterior's for slow, antithetic, tied, odd and single chains", {
  withr::local_seed(1)
  for (size in list(c(7, 30), c(9, 4), c(100, 1), c(501, 3), c(3000, 2))) {
    for (memory in c(-0.8, 0, 0.9, 0.999)) {
      x <- replicate(size[2], c(stats::filter(rnorm(size[1]), memory, "recursive")))
      for (draws in list(x, round(2 * x / sd(x)))) {
        want <- suppressWarnings(
          c(posterior::rhat(draws), posterior::ess_bulk(draws), posterior::ess_tail(draws))
        )
        got <- c(.Call(gpubayes:::C_diagnose, array(draws, c(size, 1)), 0L, NULL))
        expect_equal(got, want, tolerance = 1e-8)
      }
    }
  }
})

# The whole GPU shares each of these. It leaves the slowest to the CPU.
test_backends("diagnostics are posterior's for very many draws", on = main_backends(), {
  withr::local_seed(1)
  for (size in list(c(265, 500), c(66000, 2))) {
    chains <- function(memory) stats::filter(array(rnorm(prod(size)), size), memory, "recursive")
    draws <- array(c(round(chains(0.5)), 0 * chains(0), chains(0.999), chains(-0.5)), c(size, 4))
    want <- suppressWarnings(apply(draws, 3, function(x) {
      c(posterior::rhat(x), posterior::ess_bulk(x), posterior::ess_tail(x))
    }))
    got <- .Call(gpubayes:::C_diagnose, draws, 0L, NULL)
    expect_equal(replace(got, is.nan(got), NA), t(want), tolerance = 1e-8)
    nested <- function(device) .Call(gpubayes:::C_diagnose, draws, 2L, device)
    expect_equal(nested(NULL), nested("cpu"), tolerance = 1e-8)
  }
})

test_that("a short run warns, and so does its printout", {
  short <- function(draws) {
    gpu_hmnl(choice ~ ., few_cameras, prior = prior_bayesm(), warmup = 30, draws = draws, seed = 1)
  }
  expect_warning(short(50), "R-hat is above 1.01.*ESS is below 400", class = "gpubayes_convergence")
  expect_warning(one <- short(1), "too few distinct draws")
  expect_output(print(one), "too few distinct draws")
  expect_output(print(fit), "Respondents: 40, tasks: 640.*sd\\[price\\].*3 more.*ESS is below 400")
})

test_that("a missing diagnostic hides no other, and a stuck chain is named", {
  stuck <- fit
  stuck$draws[, 2, "mean[price]"] <- max(stuck$draws[, , "mean[price]"]) + 1
  stuck <- gpubayes:::diagnose_fit(stuck)
  draws <- stuck$draws[, , "mean[price]"]
  want <- c(posterior::rhat(draws), posterior::ess_bulk(draws), NA)
  expect_equal(unname(stuck$diagnostics["mean[price]", ]), want)
  problem <- gpubayes:::convergence_problem(stuck)
  expect_match(problem, "R-hat is above 1.01 [^\n]*worst: mean\\[price\\]")
  expect_match(problem, "too few distinct draws [^\n]* for 1 of")
  expect_match(problem, "mean[price] never moved in 1 of 4 chains (first: chain 2)", fixed = TRUE)
  expect_false(grepl("never moved|distinct", gpubayes:::convergence_problem(fit)))
})

test_backends("constant or infinite draws have no diagnostics, and two values have an R-hat", {
  diagnose <- function(x) c(.Call(gpubayes:::C_diagnose, array(x, c(100, 4, 1)), 0L, NULL))
  expect_true(all(is.na(c(diagnose(3), diagnose(c(Inf, 1:399))))))
  coins <- matrix(withr::with_seed(1, sample(rep(c(0, 1), 200))), 100)
  expect_equal(diagnose(coins)[1:2], c(posterior::rhat_basic(coins), posterior::ess_bulk(coins)))
})

test_that("a bad `digits` is refused before anything is printed", {
  expect_silent(expect_error(print(fit, digits = "a"), "`digits` must be a whole number"))
})

test_that("plots draw, and leave the graphics settings alone", {
  withr::local_pdf(NULL)
  before <- graphics::par("mar", "mfrow")
  expect_identical(plot(fit, main = "Cameras"), fit)
  range <- graphics::par("usr")[1:2]
  expect_true(range[1] < min(summary(fit, "mean")$q5) && range[2] > max(summary(fit, "sd")$q95))
  plot(fit, "trace", variables = "cor")
  expect_equal(graphics::par("mar", "mfrow"), before)
})

test_that("a fit is small, plain data that a machine with no GPU opens", {
  path <- withr::local_tempfile()
  saveRDS(local({
    ballast <- runif(1e6)
    quiet_fit(few_cameras, choice ~ zoom + wifi + price, warmup = 100, draws = 101, keep = 4)
  }), path)
  expect_lt(file.size(path), 1e5)
  reopened <- in_new_process(function() {
    loadNamespace("gpubayes")
    summary(readRDS(Sys.getenv("FIT")))
  }, FIT = path, CUDA_VISIBLE_DEVICES = "-1")
  expect_identical(reopened, summary(fit))
  fit$format_version <- 99L
  expect_error(print(fit), "Update the package")
})

test_that("variables come in the order that they were asked for, each once", {
  names <- c("a[1]", "b", "a[2]", "c[1]", "c[2]")
  fit <- list(diagnostics = matrix(0, 5, 1, dimnames = list(names)))
  expect_identical(select_variables(fit, c("c[2]", "a", "c", "a[1]")), names[c(5, 1, 3, 4)])
  expect_identical(select_variables(fit, rev(names)), rev(names))
})
