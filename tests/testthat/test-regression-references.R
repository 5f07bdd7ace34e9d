for (name in names(reference_regressions)) {
  test_backends(paste(name, "agrees with rstanarm"),
    on = main_backends(), precisions = both_precisions,
    code = {
      call <- reference_regression(name, seed = 1)
      parts <- if (is.null(call$prior)) "prior" else "prior_intercept"
      if (startsWith(name, "mtcars")) parts <- c(parts, "prior_aux")
      call[parts] <- list(quote(prior_rstanarm()))
      for (package in intersect(c("lme4", "mlmRev"), all.names(call))) {
        skip_if_not_installed(package)
      }
      fit <- converged(eval(call))
      expect_reference(fit$draws, name)
      expect_identical(fit$sampling$device, if (backend == "gpu") "gpu" else "cpu")
    }
  )
}
