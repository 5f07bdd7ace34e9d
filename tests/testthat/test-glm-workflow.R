data <- toy_groups()
fit <- brief_regression(y ~ x + f + (x | g), data, draws = 100, keep = 120)
zeros <- suppressWarnings(
  gpu_glmer(count ~ x, data, poisson, zi = ~ f + (1 | h), warmup = 100, draws = 50, seed = 1),
  classes = "gpubayes_convergence"
)

test_that("draws of group effects are paired with the population's", {
  draws <- posterior::as_draws_df(fit, group_effects = TRUE)
  expect_identical(c(posterior::nchains(draws), posterior::ndraws(draws)), c(4L, 120L))
  want <- predict(fit, data.frame(x = 2, f = "u", g = "c"), summary = FALSE)
  found <- with(draws, `(Intercept)` + `r_g[c,(Intercept)]` + 2 * (x + `r_g[c,x]`))
  expect_equal(found, c(want))
  expect_identical(posterior::ndraws(posterior::as_draws_df(fit)), 400L)
  skip_if_not_installed("tidybayes")
  spread <- tidybayes::spread_draws(fit, r_g[g, term])
  expect_equal(spread$r_g[spread$g == "c" & spread$term == "x"], draws$`r_g[c,x]`)
})

test_that("tidy() and glance() agree with the extractors", {
  skip_if_not_installed("generics")
  table <- generics::tidy(fit, conf.int = TRUE, conf.level = 0.9)
  expect_identical(
    table$term[4:7], c("sd__Observation", "sd__(Intercept)", "sd__x", "cor__(Intercept).x")
  )
  expect_equal(table$estimate, summary(fit)$mean)
  expect_equal(table$conf.low, unname(confint(fit, level = 0.9)[, 1]))
  levels <- generics::tidy(fit, "ran_vals")
  expect_equal(levels$estimate[levels$term == "x"], ranef(fit)$g$x)
  parts <- generics::tidy(zeros)
  expect_identical(parts$component, c("cond", "cond", "zi", "zi", "zi"))
  expect_identical(c(parts$term[4], parts$group[5]), c("fv", "h"))
  expect_equal(generics::glance(fit)$sigma, sigma(fit))
})

test_that("insight and bayestestR read a fit", {
  skip_if_not_installed("insight")
  expect_equal(colMeans(insight::get_parameters(fit)), fixef(fit))
  all <- insight::get_parameters(fit, effects = "all")
  expect_identical(names(all), insight::find_parameters(fit, flatten = TRUE))
  expect_equal(all$`r_g[b,x]`, as_draws(fit, group_effects = TRUE)[, , "r_g[b,x]"],
    ignore_attr = TRUE
  )
  expect_identical(insight::find_predictors(zeros), list(conditional = "x", zero_inflated = "f"))
  expect_identical(insight::find_random(zeros), list(zero_inflated_random = "h"))
  expect_equal(insight::get_response(fit), data$y)
  expect_named(insight::get_random(fit), "g")
  expect_identical(insight::get_priors(zeros)$Parameter, names(fixef(zeros)))
  info <- insight::model_info(zeros)
  expect_true(info$is_zero_inflated && info$is_count && info$is_bayesian && !info$is_linear)
  skip_if_not_installed("bayestestR")
  described <- bayestestR::describe_posterior(fit, centrality = "mean")
  expect_equal(described$Mean[match(names(fixef(fit)), described$Parameter)], unname(fixef(fit)))
  expect_equal(described$ROPE_high[1], 0.1 * sd(data$y))
})

test_that("marginaleffects gets the draws", {
  skip_if_not_installed("marginaleffects")
  skip_if_not_installed("collapse", "2.0.18")
  skip_if_not(exists("%||%", asNamespace("marginaleffects")), "marginaleffects needs a newer R")
  draws <- as_draws(fit, group_effects = TRUE)
  slope <- draws[, , "x", drop = TRUE] +
    rowMeans(unclass(draws)[, , sprintf("r_g[%s,x]", letters[1:6])], dims = 2)
  found <- marginaleffects::avg_slopes(fit, variables = "x")
  expect_equal(
    c(found$conf.low, found$estimate), unname(quantile(slope, c(0.025, 0.5))), tolerance = 1e-6
  )
  expect_equal(marginaleffects::predictions(zeros)$estimate, predict(zeros)$median)
  new <- data.frame(x = 0, f = "u", g = "new")
  expect_identical(nrow(suppressMessages(marginaleffects::predictions(fit, new))), 1L)
  expect_error(marginaleffects::slopes(fit, new, "x"), "cannot have new groups")
  grades <- brief_regression(round(y / 2) ~ x, data, "cumulative")
  found <- marginaleffects::predictions(grades, data[1:2, ])
  expect_equal(found$estimate[order(found$rowid)], predict(grades, data[1:2, ])$median)
})

test_that("R-squared and intervals are those of the draws", {
  skip_if_not_installed("rstantools")
  expected <- rstantools::posterior_epred(fit)
  explained <- apply(expected, 1, var)
  want <- explained / (explained + apply(expected, 1, function(x) var(data$y - x)))
  expect_equal(rstantools::bayes_R2(fit), unname(want))
  expect_equal(rstantools::posterior_interval(fit), confint(fit, level = 0.9), ignore_attr = TRUE)
  limits <- rstantools::predictive_interval(fit, prob = 0.5, seed = 1)
  expect_lt(abs(mean(limits[, 1] < data$y & data$y < limits[, 2]) - 0.5), 0.12)
})

test_that("pp_check() takes brms's arguments, and has uniform PITs for counts", {
  for (package in c("bayesplot", "loo", "survival")) skip_if_not_installed(package)
  given <- bayesplot::pp_check(fit, type = function(...) list(...), ndraws = 3)
  expect_identical(dim(given[[2]]), c(3L, 120L))
  events <- brief_regression(event ~ x, data, binomial, draws = 100)
  pit <- suppressWarnings(withr::with_seed(1, {
    draw_ppc(events, "ppc_loo_pit_qq", function(pit) pit, 400, list())
  }))
  expect_gt(ks.test(pit, "punif")$p.value, 0.01)
  for (type in c("loo_pit_overlay", "loo_intervals", "loo_ribbon", "error_binned")) {
    expect_s3_class(suppressWarnings(bayesplot::pp_check(events, type = type)), "ggplot")
  }

  times <- brief_regression(survival::Surv(amount, event) ~ x, data, "weibull")
  expect_error(bayesplot::pp_check(times), "censored")
  expect_equal(bayesplot::pp_check(times, function(y, yrep, status_y) status_y), data$event)
  left <- brief_regression(survival::Surv(y, event, type = "left") ~ x, data)
  expect_error(bayesplot::pp_check(left, type = "km_overlay"), "needs right censoring")
})
