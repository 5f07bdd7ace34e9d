test_backends("cameras agrees with bayesm", on = main_backends(), precisions = both_precisions, {
  fit <- expect_silent(
    gpu_hmnl(choice ~ ., cameras, prior = prior_bayesm(), draws = 2000, seed = 1)
  )
  expect_reference(fit$draws, "camera")
  expect_equal(unname(colMeans(coef(fit))), summary(fit, "mean")$mean, tolerance = 0.01)
  expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
  expect_identical(fit$sampling$precision, precision)
})

test_backends("a signed price agrees with bayesm", on = main_backends(), precisions = "single", {
  fit <- quiet_fit(cameras, signs = c(price = -1), warmup = 400, draws = 1500)
  expect_reference(fit$draws, "camera-signs")
  expect_true(all(fit$kept$coefficients[, , 10] < 0))
  expect_equal(colMeans(fit$kept$coefficients), coef(fit), tolerance = 0.05)
})

test_backends("bank's covariates agree with bayesm", on = main_backends(), precisions = "single", {
  skip_if_not_installed("bayesm")
  tables <- bank_tables()
  fit <- quiet_fit(
    tables$data,
    covariates = ~., respondents = tables$respondents, warmup = 1000, draws = 3000
  )
  expect_reference(fit$draws, "bank")
})

test_backends("a mixture on margarine agrees with bayesm", on = main_backends(), {
  skip_if_not_installed("bayesm")
  tables <- margarine_tables()
  fit <- quiet_fit(
    tables$data,
    covariates = ~ income + size, respondents = tables$respondents, components = 3,
    prior = prior_bayesm(Amu = 0.5, nu = 25), warmup = 400, draws = 3000
  )
  expect_reference(fit$draws, "margarine")
})

test_backends("the linear model on cheese agrees with bayesm", {
  skip_if_not_installed("bayesm")
  fit <- quiet_hlm(
    log(VOLUME) ~ DISP + log(PRICE), cheese_table(),
    id = "RETAILER", covariates = ~promoter, prior = prior_bayesm(), keep = Inf, warmup = 200,
    draws = 1000
  )
  expect_reference(with_error_sds(fit), "cheese")
})
