skip_without_mpi()

test_backends("1, 2 and 3 ranks agree with bayesm on cameras", on = main_backends(), {
  for (count in 1:3) {
    fit <- sharded_fit("gpu_hmnl", uneven_parts(cameras, count), list(
      choice ~ .,
      prior = prior_bayesm(), warmup = 500, draws = 1500, seed = count
    ))
    expect_reference(fit$draws, "camera")
    expect_equal(unname(colMeans(coef(fit))), summary(fit, "mean")$mean, tolerance = 0.01)
  }
})

test_backends("a mixture with covariates agrees with bayesm", on = main_backends(), {
  skip_if_not_installed("bayesm")
  tables <- margarine_tables()
  fit <- sharded_fit("gpu_hmnl", uneven_parts(tables$data, 2), list(
    choice ~ .,
    covariates = ~ income + size, respondents = tables$respondents, components = 3,
    prior = prior_bayesm(Amu = 0.5, nu = 25), warmup = 400, draws = 3000, seed = 1
  ))
  expect_reference(fit$draws, "margarine")
})

test_backends("the linear model on cheese agrees with bayesm", on = main_backends(), {
  skip_if_not_installed("bayesm")
  fit <- sharded_fit("gpu_hlm", uneven_parts(cheese_table(), 3, "RETAILER"), list(
    log(VOLUME) ~ DISP + log(PRICE),
    id = "RETAILER", covariates = ~promoter, prior = prior_bayesm(), keep = Inf, warmup = 200,
    draws = 1000, seed = 1
  ))
  expect_reference(with_error_sds(fit), "cheese")
})
