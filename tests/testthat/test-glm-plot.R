data <- toy_groups()
fit <- brief_regression(y ~ x + f + (x | g) + (1 | h), data)
events <- brief_regression(event ~ x + (1 | g), data, binomial)

test_that("every type of plot draws, and leaves the graphics settings alone", {
  for (type in c("intervals", "trace", "groups", "predictive")) {
    expect_plots(plot(fit, type))
    expect_plots(plot(events, type, main = "Events", col = "red"))
  }
  expect_plots(plot(predict(fit)))
  expect_plots(plot(predict(events)))
  expect_plots(plot(predict(events, type = "link")))
  expect_error(plot(fit, "ranef"), "\"groups\" or \"predictive\"")
  expect_error(plot(fit, "groups", variables = "x"), "\"g\" or \"h\"")
  expect_error(plot(brief_regression(y ~ x, data), "groups"), "needs groups")
})

test_that("the plot of groups spans their intervals", {
  withr::local_pdf(NULL)
  plot(fit, "groups", variables = "h", xaxs = "i")
  effects <- fit$groups$h
  expect_equal(par("usr")[1:2], range(effects$mean - 2 * effects$sd, effects$mean + 2 * effects$sd))
})

test_that("the predictive check counts every row of the data and of each simulation", {
  withr::local_seed(1)
  bins <- gpubayes:::predictive_bins(events)
  expect_equal(bins$breaks, c(-0.5, 0.5, 1.5))
  expect_equal(bins$observed, c(sum(data$event == 0), sum(data$event)))
  ones <- bins$replicated[, 2]
  expect_lt(abs(mean(ones) - sum(fitted(events))), 4 * sqrt(120 / 4 / 200))
  bins <- gpubayes:::predictive_bins(fit)
  expect_equal(c(sum(bins$observed), rowSums(bins$replicated)), rep(120, 201))
})

test_that("of many coefficients, those furthest from 0 are shown", {
  withr::local_seed(1)
  wide <- data.frame(matrix(rnorm(200 * 60), 200))
  wide$y <- 5 * wide$X57 + rnorm(200)
  many <- brief_regression(y ~ ., wide)
  lines <- capture.output(print(many))
  expect_lte(sum(grepl("^X[0-9]+ ", lines)), 30)
  expect_match(lines, "^X57 ", all = FALSE)
  expect_match(lines, "^sigma ", all = FALSE)
  expect_identical(nrow(summary(many)), 62L)
  expect_plots(plot(many))

  wide$g <- 1:10
  varying <- reformulate(paste0("(", paste0("X", 1:8, collapse = " + "), " | g)"), "y")
  lines <- capture.output(print(brief_regression(formula = varying, wide, draws = 10)))
  expect_identical(sum(grepl("^sd\\[", lines)), 9L)
  expect_match(lines, "36 more parameters", all = FALSE)
})

test_that("bayesplot takes a fit", {
  skip_if_not_installed("bayesplot")
  expect_equal(bayesplot::mcmc_intervals_data(fit)$m, summary(fit)$median, ignore_attr = TRUE)
  expect_s3_class(bayesplot::mcmc_trace(fit, pars = "sd[g,x]"), "ggplot")
  expect_equal(unname(bayesplot::rhat(fit)), summary(fit)$rhat)
  expect_equal(unname(bayesplot::neff_ratio(fit)), summary(fit)$ess_bulk / 200)

  given <- bayesplot::pp_check(fit, function(...) list(...), nreps = 3, seed = 1, group = "h")
  expect_equal(given[[1]], data$y)
  expect_identical(dim(given[[2]]), c(3L, 120L))
  expect_identical(given$group, data$h)
  expect_s3_class(suppressWarnings(bayesplot::pp_check(fit)), "ggplot")
  expect_s3_class(suppressWarnings(bayesplot::pp_check(events, "bars")), "ggplot")
  expect_error(bayesplot::pp_check(fit, "dens_overly"), "Did you mean `ppc_dens_overlay`")
})
