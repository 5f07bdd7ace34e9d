data <- toy_groups()
fit <- brief_regression(y ~ x + f + (x + w | g) + (x || h), data)
means <- apply(fit$draws, 3, mean)
fixed <- c("(Intercept)", "x", "fv")

test_that("the extractors are moments and quantiles of the draws", {
  draws <- sapply(fixed, function(name) c(fit$draws[, , name]))
  expect_equal(fixef(fit), means[fixed])
  expect_equal(vcov(fit), cov(draws))
  expect_equal(sigma(fit), means[["sigma"]])
  expect_identical(nobs(fit), 120L)
  expect_identical(deparse(formula(fit)), "y ~ x + f + (x + w | g) + (x || h)")
  want <- t(apply(draws, 2, quantile, c(0.05, 0.95)))
  colnames(want) <- c("5 %", "95 %")
  expect_equal(confint(fit, "beta_", level = 0.9), want)
  expect_equal(confint(fit, 2, 0.9), want["x", , drop = FALSE])
  expect_identical(dimnames(confint(fit)), list(names(means), c("2.5 %", "97.5 %")))
  expect_identical(rownames(confint(fit, "theta_")), names(means)[-(1:3)])
  expect_identical(rownames(confint(fit, "sd")), grep("^sd", names(means), value = TRUE))
  expect_error(confint(fit, level = 95), "between 0 and 1")
  expect_error(confint(fit, 99), "`parm` must be a whole number")
})

test_that("ranef() and coef() have a table for each grouping factor", {
  effects <- ranef(fit)
  expect_named(effects, c("g", "h"))
  expect_identical(dimnames(effects$g), list(letters[1:6], c("(Intercept)", "x", "w")))
  draws <- fit$kept$effects$g
  expect_equal(as.matrix(effects$g), colMeans(draws), ignore_attr = TRUE, tolerance = 1e-6)
  covariance <- attr(effects$g, "postVar")[, , 4]
  expect_equal(sqrt(diag(covariance)), unname(fit$groups$g$sd[4, ]))
  expect_equal(cov2cor(covariance), cor(draws[, 4, ]), ignore_attr = TRUE)

  long <- as.data.frame(effects)
  expect_named(long, c("grpvar", "term", "grp", "condval", "condsd"))
  expect_identical(nrow(long), 26L)
  row <- long[long$grpvar == "h" & long$term == "x" & long$grp == "3", ]
  expect_equal(c(row$condval, row$condsd), c(fit$groups$h$mean[3, 2], fit$groups$h$sd[3, 2]))
  expect_named(as.data.frame(ranef(fit, condVar = FALSE)), names(long)[1:4])
  expect_output(print(effects), "^\\$g\n +\\(Intercept\\) +x +w\na ")

  own <- coef(fit)
  expect_named(own$g, c("w", fixed))
  expect_equal(own$g$x, means[["x"]] + effects$g$x)
  expect_equal(own$g$w, effects$g$w)
  expect_equal(own$h$w, rep(0, 4))
  expect_equal(own$h$fv, rep(means[["fv"]], 4))
})

test_that("VarCorr() has a matrix for each term", {
  found <- VarCorr(fit)
  expect_named(found, c("g", "h", "h.1"))
  expect_equal(attr(found$g, "stddev")[["w"]], means[["sd[g,w]"]])
  expect_equal(attr(found$g, "correlation")["w", "(Intercept)"], means[["cor[g,(Intercept),w]"]])
  expect_equal(found$g["x", "w"], prod(means[c("sd[g,x]", "sd[g,w]", "cor[g,x,w]")]))
  expect_equal(c(found$h.1), means[["sd[h,x]"]]^2)
  table <- as.data.frame(found)
  expect_identical(table$grp, rep(c("g", "h", "h.1", "Residual"), c(6, 1, 1, 1)))
  expect_equal(table$sdcor[c(6, 9)], unname(means[c("cor[g,x,w]", "sigma")]))
  shown <- sprintf("%5.2f", means[c("cor[g,(Intercept),w]", "cor[g,x,w]")])
  expect_output(print(found), paste0("Std.Dev. +Corr.* w +[0-9.]+ +", shown[1], " ", shown[2]))
  expect_output(print(found, comp = c("Variance", "Std.Dev")), "Variance Std.Dev.")
})

test_that("the results have lme4's shapes, whichever package is attached first", {
  skip_if_not_installed("lme4")
  theirs <- suppressMessages(lme4::lmer(formula(fit), data))
  expect_identical(lapply(lme4::ranef(fit), dimnames), lapply(ranef(theirs), dimnames))
  expect_identical(lapply(coef(fit), dimnames), lapply(coef(theirs), dimnames))
  expect_identical(names(lme4::fixef(fit)), names(fixef(theirs)))
  expect_identical(as.data.frame(lme4::VarCorr(fit))[1:3], as.data.frame(VarCorr(theirs))[1:3])
  for (generic in c("fixef", "ranef", "VarCorr")) {
    expect_identical(getExportedValue("gpubayes", generic), getExportedValue("lme4", generic))
  }
})

test_that("a fit with no groups has a vector of coefficients", {
  plain <- brief_regression(amount ~ x, data, family = Gamma("log"))
  expect_equal(coef(plain), apply(plain$draws, 3, mean)[1:2])
  expect_identical(rownames(confint(plain)), names(coef(plain)))
  expect_equal(sigma(plain), mean(plain$draws[, , "shape"]^-0.5))
  expect_identical(sigma(brief_regression(count ~ x, data, family = poisson)), 1)
  expect_error(ranef(plain), "needs groups")
  expect_error(VarCorr(plain), "needs groups")
})

test_that("a predictor called sigma is not taken for the residual SD", {
  twin <- brief_regression(y ~ sigma, transform(data, sigma = x))
  means <- unname(apply(twin$draws, 3, mean))
  expect_equal(c(coef(twin)[["sigma"]], sigma(twin)), means[2:3])
  expect_equal(summary(twin)$mean, means)
})

test_that("the draws convert to base R objects", {
  expect_identical(as.array(fit), fit$draws)
  expect_identical(as.matrix(fit)[, "x"], c(fit$draws[, , "x"]))
  expect_identical(colnames(as.matrix(fit, c("sigma", "x"))), c("sigma", "x"))
  expect_identical(as.data.frame(fit)[["sd[g,x]"]], c(fit$draws[, , "sd[g,x]"]))
  expect_identical(dim(data.frame(fit)), c(200L, length(means)))
  expect_error(as.matrix(fit, pars = "x"), "no argument `pars`")
})

test_that("a formula given as text is kept as a formula", {
  fit <- brief_regression("y ~ x", toy_groups())
  expect_equal(formula(fit), y ~ x, ignore_formula_env = TRUE)
  expect_identical(fit$description[1], "Regression: y ~ x")
})

test_that("a fit keeps only the variables that its formula mentions", {
  made <- function(data) {
    unrelated <- double(1e6)
    power <- 2
    suppressWarnings(gpu_glm(y ~ I(x^power), data, warmup = 10, draws = 10))
  }
  fit <- made(toy_groups())
  expect_lt(length(serialize(fit, NULL)), 1e6)
  expect_identical(environment(formula(fit))$power, 2)
})

test_that("update() fits again with the same arguments", {
  data <- toy_groups()
  fit <- brief_regression(y ~ x + f + (x || g), data, subset = h > 1)
  smaller <- suppressWarnings(update(fit, . ~ . - f), classes = "gpubayes_convergence")
  direct <- brief_regression(y ~ x + (x || g), data, subset = h > 1)
  expect_identical(smaller$draws, direct$draws)
})

test_that("coef() warns of adding columns that are coded differently", {
  data <- transform(toy_groups(), h = factor(h - 1))
  fit <- brief_regression(y ~ h + (h | g), data, contrasts = list(h = "contr.sum"))
  expect_warning(coef(fit), "`h` has other contrasts")
  contrasts(data$h) <- "contr.sum"
  expect_silent(coef(brief_regression(y ~ h + (h | g), data)))
})
