land <- plots_of_land()
completed <- function(formula = y ~ x + w + (x || g) + (1 | h), family = "gaussian", prior = NULL,
                      intercept = NULL, aux = NULL, covariance = NULL, data = land) {
  design <- design_of(formula, data, family) # nolint: object_usage_linter.
  priors <- list(prior, intercept, aux, covariance)
  priors <- check_regression_priors(priors)
  moments <- design_moments(design$x, design$intercept)
  complete_regression_prior(priors, family, design, moments, seq_len(ncol(design$x)))
}

test_that("the defaults take their scales from the data", {
  prior <- completed(y ~ x + w + (x | g) + (1 | h))
  left <- function(formula) sd(residuals(lm(formula, land)))
  expect_equal(prior$coefficients$location, c(mean(land$y), 0, 0))
  expect_equal(prior$coefficients$scale, 2.5 * sd(land$y) / c(1, left(x ~ w), left(w ~ x)))
  expect_equal(prior$aux$scale, sd(land$y))
  expect_equal(prior$bases, list(g = rbind(c(1, -mean(land$x)), 0:1), h = NULL))
  expect_equal(prior$group_sds$g$scale, left(y ~ x + w) / c(1, sd(land$x) * sqrt(59 / 60)))
  expect_output(print(prior), "Group SDs \\(columns centred\\): student_t.*Correlations: LKJ")

  counts <- completed(k ~ 0 + f + offset(log(w)), "negative_binomial")
  expect_equal(counts$coefficients$location, rep(log((sum(land$k) + 0.5) / sum(land$w)), 3))
  expect_match(format(counts)[2], "reciprocal_dispersion: its inverse square root is exponential")
})

test_that("`prior_covariance` takes a prior on the SDs", {
  prior <- completed(covariance = prior_student_t(4, 0, 1:3))
  expect_identical(lapply(prior$group_sds, `[[`, "scale"), list(g = c(1, 2), h = 3))
  expect_null(prior[["bases"]])
  scaled <- completed(covariance = prior_exponential(2, autoscale = TRUE))
  expect_equal(scaled$group_sds$g$scale, sd(land$y) / 2 / c(1, sd(land$x)))
  expect_error(completed(covariance = prior_normal(0, 1:2)), "each SD .* x by g; \\(Intercept")
})

test_that("rstanarm's defaults can be had for one part", {
  prior <- completed(k ~ x + (1 | g), "negative_binomial", aux = prior_rstanarm())
  expect_identical(prior$aux, list(kind = "exponential", location = 0, scale = 1, df = Inf))
  expect_identical(prior$group_sds$g$kind, "student_t")
})

test_that("prior_rstanarm() gives all of rstanarm's defaults", {
  prior <- completed(prior = prior_rstanarm())
  expect_identical(prior$kind, "normal")
  expect_equal(prior$coefficients, data.frame(
    kind = "normal", location = c(mean(land$y), 0, 0),
    scale = 2.5 * sd(land$y) / c(1, sd(land$x), sd(land$w)), df = Inf,
    row.names = c("(Intercept)", "x", "w")
  ))
  expect_equal(prior$aux, list(kind = "exponential", location = 0, scale = sd(land$y), df = Inf))
  expect_identical(unlist(prior$covariance, use.names = FALSE), rep(1, 12))
  expect_null(prior$horseshoe)
  counts <- completed(k ~ x, "negative_binomial", prior_rstanarm())
  expect_equal(counts$coefficients$scale, 2.5 / c(1, sd(land$x)))
  expect_identical(c(counts$coefficients$location, counts$aux$scale), c(0, 0, 1))
  expect_null(counts$covariance)
})

test_that("cbpp gets the scales that rstanarm reports", {
  skip_if_not_installed("lme4")
  formula <- cbind(incidence, size - incidence) ~ period + (1 | herd)
  expect_identical(format(completed(formula, "logit", prior_rstanarm(), data = lme4::cbpp)), c(
    "Intercept (predictors centred): normal(location = 0, scale = 2.5)",
    "Slopes: normal(location = 0, scale = 2.5), adjusted to scale = [5.72, 5.72, 5.87]",
    "Group terms: decov(regularization = 1, concentration = 1, shape = 1, scale = 1)"
  ))
})

test_that("each prior can be replaced", {
  prior <- completed(
    prior = prior_student_t(c(4, 5), c(w = 1, x = 2), c(w = 0.5, 3)), intercept = prior_flat(),
    aux = prior_exponential(4), covariance = prior_decov(2, scale = 1:3)
  )
  expect_identical(as.list(prior$coefficients), list(
    kind = c("flat", "student_t", "student_t"), location = c(0, 2, 1), scale = c(Inf, 3, 0.5),
    df = c(Inf, 4, 5)
  ))
  expect_identical(prior$aux$scale, 0.25)
  expect_identical(prior$covariance$scale, c(1, 2, 3))
  expect_output(print(prior), ": flat.*sigma: exponential\\(rate = 4\\).*x by g: .*= 2\\)")
  scaled <- completed(prior = prior_laplace(1, 2, TRUE), aux = prior_student_t(5, 1, 2, TRUE))
  expect_identical(scaled$coefficients$location[2], 1)
  expect_equal(scaled$coefficients$scale[2], 2 * sd(land$y) / sd(land$x))
  expect_equal(scaled$aux, list(kind = "student_t", location = 1, scale = 2 * sd(land$y), df = 5))
})

test_that("the horseshoe's slab takes the response's unit", {
  plain <- completed(prior = prior_horseshoe(3, 2, 0.1, Inf, 5))
  expect_identical(
    plain$horseshoe, list(global_df = 2, global_scale = 0.1, slab_df = Inf, slab_scale = 5)
  )
  expect_identical(
    as.list(plain$coefficients[2, ]), list(kind = "horseshoe", location = 0, scale = 1, df = 3)
  )
  scaled <- completed(prior = prior_horseshoe(autoscale = TRUE))
  expect_equal(scaled$coefficients$scale[-1], 1 / c(sd(land$x), sd(land$w)))
  expect_equal(scaled$horseshoe$slab_scale, 2.5 * sd(land$y))
  expect_match(format(scaled)[2], "horseshoe.*adjusted to slab_scale")
})

test_that("models may lack an intercept, slopes or a varying column", {
  expect_identical(row.names(completed(y ~ 0 + x)$coefficients), "x")
  expect_identical(row.names(completed(y ~ 1)$coefficients), "(Intercept)")
  expect_identical(dim(completed(y ~ 0 + (1 | g))$coefficients), c(0L, 4L))
  constant <- completed(k ~ 0 + I(0 * x + 4), "poisson")$coefficients
  expect_equal(4 * constant$location, log(mean(land$k) + 0.5 / 60))
  expect_equal(4 * constant$scale, 2.5, tolerance = 0.01)
  expect_warning(completed(y ~ 0 + x, intercept = prior_normal()), "there is no intercept")
  expect_warning(completed(k ~ x, "poisson", aux = prior_normal()), "`prior_aux` is ignored")
})

test_that("unsuitable priors are refused", {
  expect_error(completed(prior = prior_decov()), "`prior` must .* or prior_flat.*not prior_decov")
  expect_error(completed(prior = prior_bayesm()), "not prior_bayesm")
  expect_error(completed(prior = prior_normal), "not a function")
  expect_error(completed(prior = list(dist = "normal")), "prior_normal\\(\\).*not rstanarm's")
  expect_error(completed(intercept = prior_horseshoe()), "`prior_intercept` must be")
  expect_error(completed(aux = prior_laplace()), "`prior_aux` must be")
  expect_error(completed(covariance = prior_flat()), "or prior_decov\\(\\)")
  expect_error(completed(k ~ x, "negative_binomial", aux = prior_flat()), "improper")
  expect_error(completed(prior = prior_normal(1:3)), "has 3 values.*`x` and `w`")
  expect_error(completed(prior = prior_normal(c(xx = 1, 0))), "names `xx`.*Did you mean `x`")
  expect_error(completed(prior = prior_normal(c(x = 1))), "no value for `w`")
  expect_error(completed(prior = prior_normal(c(x = 1, x = 2))), "each slope once")
  expect_error(completed(intercept = prior_normal(1:2)), "must be one number")
  expect_error(completed(covariance = prior_decov(1:2)), "by g; x by g; \\(Intercept\\) by h")
  expect_error(completed(I(0 * y) ~ x), "is 0 in every row")
})

test_that("the constructors check their arguments and print", {
  expect_error(prior_normal(scale = 0), "`scale` must be positive")
  expect_error(prior_normal(NA), "`location` must be finite")
  expect_error(prior_student_t(-1), "`df` must be positive")
  expect_error(prior_laplace(autoscale = "yes"), "TRUE or FALSE")
  expect_error(prior_horseshoe(slab_df = 0), "`slab_df` must be a positive number")
  expect_error(prior_exponential(1:2), "`rate` must be a positive number")
  expect_error(prior_decov(shape = 0), "`shape` must be positive")
  expect_warning(prior_decov(c(1, 0.4)), "`regularization` should be at least 0.5")
  expect_warning(prior_decov(concentration = 1e-3), "`concentration` should be at least 0.1")
  expect_output(print(prior_flat()), "^Prior: flat$")
  expect_identical(
    format(prior_normal(c(a = 1, 0), 1:10, TRUE)),
    "normal(location = [a = 1, 0], scale = 1 to 10), autoscaled"
  )
})
