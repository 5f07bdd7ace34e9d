heavy <- function(x) sum(dt(x, 2, log = TRUE))
edged <- function(x) ifelse(x > -1, -x^2 / 2, -Inf)

test_backends("lp__ is the log density with the Jacobian, and comes last", on = main_backends(), {
  for (generated in list(function(s) list(a = 2 * s), function(s) list(a = 2 * max(sort(s))))) {
    fit <- without_warnings(gpu_sample(
      function(s) dgamma(s, 3, log = TRUE), list(s = parameter(lower = 0)),
      generated = generated, warmup = 50, draws = 10, seed = 1
    ))
    draws <- as.matrix(without_warnings(gpu_extend(fit, 10)))
    s <- draws[, "s"]
    expect_equal(draws, cbind(s, a = 2 * s, lp__ = dgamma(s, 3, log = TRUE) + log(s)))
  }
  own <- near_20(function(x) list(lp__ = -x))
  expect_equal(as.matrix(own), cbind(x = c(own$draws[, , 1]), lp__ = -c(own$draws[, , 1])))
})

test_backends("both samplers describe each draw's trajectory", on = main_backends(), {
  for (density in c(function(x) -sum(x^2) / 2, heavy)) {
    fit <- short_x(density, size = 4, chains = 5, draws = 500)
    expect_identical(anyNA(fit$trajectories$hazard), !identical(density, heavy))
    found <- draw_statistics(fit)
    # The kinetic energy is half a chi-squared with 4 degrees of freedom.
    kinetic <- found$energy__ + fit$draws[, , "lp__"]
    expect_means(array(c(kinetic, kinetic^2), c(500, 5, 2)), c(2, 6))
    expect_equal(mean(found$n_leapfrog__) / fit$trajectories$per_sweep[1], fit$steps)
    expect_true(all(found$n_leapfrog__ >= 2^(found$treedepth__ - 1)))
    expect_gt(mean(found$treedepth__), 1)
    expect_equal(mean(found$accept_stat__), 0.88, tolerance = 0.12)
    expect_true(all(found$accept_stat__ <= 1 & found$stepsize__ == fit$step_size))
  }
})

test_backends("thinning loses no divergence", on = main_backends(), {
  every <- short_x(edged, warmup = 0, draws = 120)
  diverged <- draw_statistics(every)$divergent__
  expect_equal(colSums(diverged), every$divergences)
  expect_gt(sum(diverged), 10)
  thinned <- without_warnings(gpu_extend(short_x(edged, warmup = 0, draws = 15, thin = 3), 25))
  since_last <- colSums(array(diverged, c(3, 40, 4)))
  expect_equal(draw_statistics(thinned)$divergent__, pmin(since_last, 1))
})

test_that("the statistics follow the chains through workers and `until_ess`", {
  local_patch("count_workers", function(original) function() 2)
  fit <- short_x(heavy, chains = 3, draws = 50, until_ess = 500, device = "cpu")
  found <- draw_statistics(fit)
  expect_gt(nrow(fit$draws), 50)
  expect_true(all(found$energy__ + fit$draws[, , "lp__"] >= 0))
  expect_identical(duplicated(found$stepsize__[1, ]), c(FALSE, TRUE, FALSE))
})

test_that("bayesplot's diagnostic plots take a fit", {
  skip_if_not_installed("bayesplot")
  skip_if_not_installed("gridExtra")
  fit <- short_x(function(x) sum(edged(x)), size = 2, warmup = 0, draws = 60, device = "cpu")
  np <- bayesplot::nuts_params(fit)
  lp <- bayesplot::log_posterior(fit)
  expect_equal(lp$Value[lp$Chain == 2], fit$draws[, 2, "lp__"])
  divergent <- bayesplot::nuts_params(fit, pars = "divergent__")
  expect_equal(c(rowsum(divergent$Value, divergent$Chain)), fit$divergences)
  expect_error(bayesplot::nuts_params(fit, pars = "steps"), "must be some of accept_stat__")
  withr::local_pdf(NULL)
  suppressMessages(suppressWarnings({
    for (name in c("acceptance", "divergence", "stepsize", "treedepth")) {
      plot <- getExportedValue("bayesplot", paste0("mcmc_nuts_", name))
      expect_s3_class(plot(np, lp), "bayesplot_grid")
    }
    expect_s3_class(bayesplot::mcmc_nuts_energy(np), "ggplot")
    expect_s3_class(bayesplot::mcmc_parcoord(fit, np = np), "ggplot")
    expect_s3_class(bayesplot::mcmc_pairs(fit, c("x[1]", "x[2]"), np = np), "bayesplot_grid")
  }))
})

test_that("a released fit has statistics only for the draws that are added to it", {
  skip_if_not_installed("bayesplot")
  fit <- readRDS(test_path("fixtures", "sample-sampler-1.rds"))
  expect_error(bayesplot::nuts_params(fit), "earlier version")
  expect_error(bayesplot::log_posterior(fit), "earlier version")
  energy <- draw_statistics(without_warnings(gpu_extend(fit, 3)))$energy__
  expect_identical(is.na(energy[, 1]), rep(c(TRUE, FALSE), c(12, 3)))
})
