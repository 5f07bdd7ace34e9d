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

# Each regression is divided among so many ranks, by that column.
divisions <- list(
  sleepstudy = list(1, "Subject"), cbpp = list(3, "herd"), Penicillin = list(2, "sample"),
  Pastes = list(3, "batch"), "grouseticks-poisson" = list(2, "INDEX"), "mtcars-t" = list(3, "wt")
)
for (name in names(divisions)) {
  test_backends(paste("shards of", name, "agree with rstanarm"), on = main_backends(), {
    call <- rstanarm_reference_call(name)
    parts <- uneven_parts(eval(call[[3]]), divisions[[name]][[1]], divisions[[name]][[2]])
    call[[3]] <- quote(gpu_shard(parts[[rank + 1]]))
    fit <- values_on_ranks(length(parts), call = call, parts = parts, gpu_gather(eval(call)))[[1]]
    expect_reference(fit$draws, name)
    expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
  })
}
