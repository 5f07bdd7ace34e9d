for (name in names(reference_regressions)) {
  test_backends(paste(name, "agrees with rstanarm"),
    on = main_backends(), precisions = both_precisions,
    code = {
      fit <- converged(eval(rstanarm_reference_call(name)))
      expect_reference(fit$draws, name)
      expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
    }
  )
}
