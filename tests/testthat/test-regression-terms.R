# These are the properties and the refusals of the families and terms beyond the usual ones.

field <- withr::with_seed(1, {
  data <- data.frame(x = rnorm(240), w = runif(240), g = gl(12, 20), se = runif(240, 0.5, 1))
  eta <- 0.5 * data$x + sin(5 * data$w) + rnorm(12, 0, 0.5)[data$g]
  transform(
    data,
    y = eta + rnorm(240, 0, data$se), rating = findInterval(eta + rlogis(240), c(-1, 0.5, 2)),
    k = rpois(240, exp(eta + 1)) * rbinom(240, 1, 0.7), time = rweibull(240, 2, exp(eta)),
    event = rbinom(240, 1, 0.7), brand = sample(c("b", "a", "c"), 240, TRUE)
  )
})
field$amount <- field$time * field$event

brief <- function(formula, family = "gaussian", ..., data = field, draws = 50) {
  do.call("quiet_regression", list(formula, data, family, ..., warmup = 100, draws = draws), TRUE)
}

# The two fits' predictions must agree to within a share of their posterior SDs.
expect_same_answers <- function(first, second, convert = identity, type = "response") {
  one <- predict(first, type = type, probs = NULL)
  other <- predict(second, type = type, probs = NULL)
  testthat::expect_lt(sqrt(mean(((convert(other$mean) - one$mean) / one$sd)^2)), 0.2)
}

test_backends("the units and origins of the data change no answer", on = main_backends(), {
  moved <- transform(
    field,
    x = 1e4 * x + 1e6, w = w / 1e5 + 3, y = 1e6 * y, se = 1e6 * se, time = 1e6 * time,
    amount = 1e6 * amount
  )
  check <- function(..., convert = function(x) x / 1e6) {
    expect_same_answers(brief(..., draws = 250), brief(..., data = moved, draws = 250), convert)
  }
  check(y ~ x + s(w) + (1 | g), "student", dispersion = ~w)
  check(y ~ x + (1 | g), se = quote(se))
  check(as_surv(y, ifelse(event == 1, y, Inf)) ~ x)
  check(survival::Surv(time, event) ~ x + (1 | g), "weibull")
  check(amount ~ x, "hurdle_lognormal", zi = ~w)
  check(amount ~ x, "hurdle_gamma", dispersion = ~x)
  check(time ~ w + (1 | g), Gamma())
  check(time ~ x, gaussian("log"))
  check(k ~ x + t2(x, w, k = 3), "zero_inflated_negbinomial", zi = ~x, convert = identity) |>
    suppressMessages()
})

test_that("the order of the rows changes no answer", {
  check <- function(...) {
    answers <- lapply(list(field, field[order(field$w), ]), function(data) {
      predict(brief(..., data = data, draws = 250), field[1:40, ], probs = NULL)
    })
    expect_lt(sqrt(mean(((answers[[1]]$mean - answers[[2]]$mean) / answers[[1]]$sd)^2)), 0.2)
  }
  check(rating ~ x + s(w) + (1 | g), "cumulative")
  check(k ~ x + (1 | g), "nbinom1", zi = ~w)
  check(y ~ x, "student", dispersion = ~w)
})

test_backends("a scale that is turned round has mirrored thresholds", on = main_backends(), {
  one <- summary(brief(rating ~ x + (1 | g), "cumulative", draws = 500))
  other <- summary(brief(I(-rating) ~ x + (1 | g), "cumulative", draws = 500))
  expect_identical(one$variable[1:4], c("0|1", "1|2", "2|3", "x"))
  expect_lt(max(abs(one$mean - c(-other$mean[c(3:1, 4)], other$mean[5])) / one$sd), 0.2)
})

test_backends("a weight counts its row that many times", on = main_backends(), {
  times <- rep_len(0:2, nrow(field))
  check <- function(...) {
    weighted <- summary(brief(..., weights = times, draws = 400))
    repeated <- summary(brief(..., data = field[rep(seq_along(times), times), ], draws = 400))
    expect_lt(max(abs(weighted$median - repeated$median) / repeated$sd), 0.25)
  }
  check(amount ~ x, "hurdle_gamma")
  check(k ~ x, "hurdle_negbinomial", zi = ~w)
  check(y ~ x, "student")
  check(rating ~ x, "cumulative")
  check(y ~ x, se = quote(se))
})

test_backends("a model with two categories is a binomial", on = main_backends(), {
  binomial <- summary(brief(event ~ x + (1 | g), "bernoulli", draws = 500))
  for (family in c("cumulative", "categorical")) {
    found <- summary(brief(event ~ x + (1 | g), family, draws = 500))
    signs <- c(if (family == "cumulative") -1 else 1, 1, 1)
    expect_lt(max(abs(signs * found$mean - binomial$mean) / binomial$sd), 0.2)
  }
})

test_backends("the prior alone has the distribution that the fit prints", on = main_backends(), {
  fit <- brief(
    k ~ x + s(w, k = 5) + (1 | g), "zero_inflated_negbinomial",
    prior_only = TRUE, prior = prior_normal(1, 300), prior_aux = prior_exponential(2),
    prior_covariance = prior_exponential(0.5), prior_smooth = prior_exponential(4), draws = 500
  )
  expect_output(print(fit), "prior alone")
  check <- function(name, cdf, ...) {
    uniform <- cdf(c(fit$draws[, , name]), ...)
    error <- max(abs(sort(uniform) - ppoints(length(uniform))))
    expect_lt(error * sqrt(fit$diagnostics[name, "ess_bulk"]), 2, label = name)
  }
  check("x", pnorm, 1, 300)
  check("zi_(Intercept)", function(x) pt(x / fit$prior$others$zi$coefficients$scale, 7))
  check("reciprocal_dispersion", pexp, 2)
  check("sd[g,(Intercept)]", pexp, 0.5)
  check("sds[s(w)]", pexp, 4)
  expect_error(brief(y ~ x, prior = prior_flat(), prior_only = TRUE), "flat prior has no draws")
})

test_backends("a fit is extended as if it had run on", on = main_backends(), {
  check <- function(...) {
    longer <- suppressWarnings(gpu_extend(unserialize(serialize(brief(..., draws = 10), NULL)), 10))
    expect_equal(longer$draws, brief(..., draws = 20)$draws, tolerance = 1e-6)
  }
  check(rating ~ x + s(w, k = 5) + (1 | g), "cumulative")
  check(k ~ x, "hurdle_negbinomial", zi = ~ w + (1 | g), dispersion = ~x)
  check(brand ~ x + (1 | g), "categorical", prior = prior_horseshoe())
  check(y ~ s(w), se = quote(se))
  check(survival::Surv(time, event) ~ x, "lognormal", prior_only = TRUE)
})

test_backends("a Student t finds its best mode despite outliers in x", on = main_backends(), {
  clean <- withr::with_seed(
    1, transform(data.frame(x = rnorm(400)), y = rnorm(400, 1 + 2 * x, 0.3))
  )
  for (wrong in list(rep(30, 20), rep(30, 10), 999, 9999)) {
    data <- transform(clean, x = replace(x, seq_along(wrong), wrong))
    expect_equal(fixef(brief(y ~ x, "student", data = data))[["x"]], 2, tolerance = 0.02)
  }
})

test_backends("a dispersion that spans many orders converges", on = main_backends(), {
  data <- withr::with_seed(
    1, transform(data.frame(x = rnorm(400)), y = rnorm(400, x, exp(3 * x - 3)))
  )
  data$share <- withr::with_seed(1, rbeta(400, 1e6 * plogis(data$x - 9), 1e6 * plogis(9 - data$x)))
  check <- function(truth, ...) {
    found <- summary(brief(..., data = data, draws = 300))
    expect_lt(max(found$rhat), 1.02)
    expect_lt(max(abs(found$mean - truth) / found$sd), 3.5)
  }
  check(c(0, 1, -3, 3), y ~ x, dispersion = ~x)
  check(c(-9, 1, 1e6), share ~ x, "beta")
})

test_backends("decov() keeps the response's unit where there is no sigma", on = main_backends(), {
  large <- transform(field, y = 1000 * y, se = 1000 * se)
  sd_of <- function(...) {
    summary(brief(y ~ x + (1 | g), ..., prior = prior_rstanarm(), data = large), "sd")$mean
  }
  expect_equal(
    c(sd_of("student"), sd_of(dispersion = ~w), sd_of(se = quote(se))), rep(sd_of(), 3),
    tolerance = 0.25
  )
})

test_that("a formula for the zeros finds its variables where it was written", {
  local_formula <- function(v) ~v
  v <- field$x
  expect_equal(brief(k ~ x, "poisson", zi = local_formula(field$w))$data$v, field$w)
  expect_error(brief(k ~ v, "poisson", zi = local_formula(field$w)), "`v` means one thing")
})

test_that("a level that bounds its coefficient on one side is found in every family", {
  data <- data.frame(f = gl(100, 3), k = c(0, 0, 0, rep(0:2, 99)), event = c(0, 0, 0, rep(1, 297)))
  refused <- function(...) expect_error(brief(..., data = data, prior = prior_flat()), "In 1 level")
  data <- data[c(4:6, 1:3, 7:300), ]
  data$f <- relevel(data$f, "2")
  refused(cbind(k, 3 - k) ~ f, "beta_binomial")
  refused(k + 1 ~ f, "truncated_poisson")
  refused(survival::Surv(k + 1, event) ~ f, "weibull")
})

test_that("a status of 1 and 2 means the same in new rows that are all censored", {
  fit <- brief(survival::Surv(time, event + 1) ~ x, "weibull")
  rows <- which(field$event == 0)
  expect_equal(rstantools::log_lik(fit, field[rows, ]), rstantools::log_lik(fit)[, rows])
})

test_that("each value of a logical `by` has its own curve", {
  data <- transform(field, flag = x > 0, y = ifelse(x > 0, 0, 4 * w) + se - 0.75)
  found <- predict(
    brief(y ~ flag + s(w, by = flag), data = data), data.frame(flag = FALSE, w = 0:1)
  )
  expect_equal(found$mean, c(0, 4), tolerance = 0.05)
})

test_that("a predictive check counts each row by its weight", {
  skip_if_not_installed("bayesplot")
  fit <- brief(Sat ~ Infl, "cumulative", data = MASS::housing, weights = quote(Freq))
  totals <- c(rowsum(MASS::housing$Freq, MASS::housing$Sat))
  expect_equal(predictive_bins(fit)$observed, totals)
  expect_equal(bayesplot::pp_check(fit, function(y, yrep) tabulate(y), 5), totals)
})

test_that("each predictor is rebuilt from its own parameters for new rows", {
  fit <- brief(k ~ x + (1 | g), "nbinom2", zi = ~ w + (1 | g), dispersion = ~x)
  new <- field[c(1, 90), ]
  draws <- as.matrix(fit, kept = TRUE)
  line <- function(prefix, name) {
    draws[, paste0(prefix, c("(Intercept)", name))] %*% rbind(1, new[[name]])
  }
  effects <- function(name) fit$kept$effects[[name]][order(fit$kept$chain), new$g, 1]
  mean <- exp(line("", "x") + effects("g"))
  zero <- plogis(line("zi_", "w") + effects("zi_g"))
  size <- exp(line("reciprocal_dispersion_", "x"))
  check <- function(got, want) expect_equal(got, want, ignore_attr = TRUE)
  drawn <- function(type, rows = new, ...) predict(fit, rows, type = type, summary = FALSE, ...)
  check(drawn("response"), (1 - zero) * mean)
  check(drawn("conditional", new[c("x", "g")]), mean)
  check(drawn("zi"), zero)
  check(drawn("zi", re.form = NA), plogis(line("zi_", "w")))
  check(drawn("dispersion"), size)
  check(rstantools::posterior_linpred(fit, newdata = new, dpar = "shape"), log(size))
  k <- rep(new$k, each = nrow(draws))
  check(
    rstantools::log_lik(fit, new), log((k == 0) * zero + (1 - zero) * dnbinom(k, size, mu = mean))
  )
  expect_equal(
    coef(fit)$zi_g[["zi_(Intercept)"]], fixef(fit)[["zi_(Intercept)"]] + ranef(fit)$zi_g[[1]]
  )
  expect_named(model.frame(fit), c("k", "x", "g", "w"))
})

test_that("a dot in `zi` stands for the terms of the mean, without its offsets", {
  fit <- brief(k ~ x + offset(w) + (1 | g), "poisson", zi = ~ . + se)
  expect_identical(fit$others$zi$formula[[2]], quote(x + (1 | g) + se))
  expect_error(brief(k ~ x, "poisson", zi = ~ .:w), "only be added by itself")
  expect_error(gpu_glm(k ~ x, field, poisson, zi = ~ (1 | g)), "`zi` has the group term")
})

test_that("a prediction outside a link's range warns", {
  fit <- brief(k ~ x, poisson("identity"))
  expect_no_warning(fitted(fit))
  expect_warning(predict(fit, data.frame(x = -50)), "below 0, where the identity link")
})

test_that("categories are predicted and simulated as the user wrote them", {
  fit <- brief(rating ~ x, "cumulative")
  shares <- rstantools::posterior_epred(fit, field[1:3, ])
  expect_identical(dimnames(shares)[[3]], c("0", "1", "2", "3"))
  draws <- as.matrix(fit)
  expect_equal(shares[, 2, "0"], plogis(draws[, "0|1"] - draws[, "x"] * field$x[2]))
  table <- predict(fit, field[1:3, ])
  expect_equal(table$mean, c(t(colMeans(shares))))
  expect_equal(table$observed, c(outer(0:3, field$rating[1:3], `==`)) + 0)
  expect_equal(summary(table)$log_score, mean(log(table$mean[table$observed == 1])))
  expect_setequal(rstantools::posterior_predict(fit, draws = 5), 0:3)
  expect_equal(unname(rowSums(residuals(fit))), double(nrow(field)))
  expect_error(rstantools::log_lik(fit, transform(field, rating = 7)), "knows only the levels")
  fit <- brief(brand ~ x, "categorical")
  expect_identical(fit$fixed, c("b_(Intercept)", "b_x", "c_(Intercept)", "c_x"))
  expect_identical(levels(simulate(fit, seed = 1)$sim_1), c("a", "b", "c"))
})

test_backends("two terms on one factor add up", on = main_backends(), {
  fit <- brief(y ~ x + (x | g) + (w | g))
  effects <- ranef(fit)$g
  expect_named(effects, c("(Intercept)", "x", "(Intercept).1", "w"))
  expect_equal(coef(fit)$g[["(Intercept)"]], fixef(fit)[[1]] + effects[[1]] + effects[[3]])
  at_zero <- function(...) predict(fit, data.frame(x = 0, w = 0, g = "1"), ...)$mean
  expect_equal(at_zero(re.form = ~ (w | g)) - at_zero(re.form = NA), effects[1, 3])
})

test_that("a smooth keeps its basis for new rows, and the user's own s() is left alone", {
  fit <- brief(y ~ s(w, k = 30))
  expect_equal(predict(fit, field[5:7, "w", drop = FALSE])$mean, unname(fitted(fit)[5:7]))
  expect_identical(fit$headline, c("(Intercept)", "s(w)Fx1", "sigma", "sds[s(w)]"))
  expect_named(model.frame(fit), c("y", "w"))
  s <- function(x) x^2
  expect_identical(brief(y ~ s(w))$fixed, c("(Intercept)", "s(w)"))
})

test_that("a response outside its family is named with its rows", {
  bad <- function(value) replace(rep(0.5, nrow(field)), c(3, 8), value)
  refused <- function(family, y, message) {
    expect_error(brief(y ~ x, family, data = replace(field, "y", list(y))), message)
  }
  refused("beta", bad(1), "is 1 in row 3 .*also row 8.*between 0 and 1")
  refused("lognormal", bad(0), "is 0 in row 3")
  refused("weibull", bad(-1), "is -1 in row 3")
  refused("hurdle_gamma", bad(-1), "is -1 in row 3.*0 or more")
  refused("zero_inflated_poisson", bad(1), "is 0.5 in row 1")
  refused("truncated_poisson", 2 * bad(0), "is 0 in row 3.*zi = ~1")
  refused("cumulative", 2 * bad(0.7), "is 1.4 in row 3.*whole numbers")
  refused("cumulative", field$brand, "does not say in which order")
  refused("cumulative", c("low", "high")[field$event + 1], "does not say in which order")
  refused("categorical", seq_len(240), "240 categories; the limit")
  refused("beta_binomial", field$event, "one trial in each row")
  refused("hurdle_poisson", 0 * field$k, "is 0 in every row")
  refused("gamma", survival::Surv(field$time, field$event), "censored, which the Gamma")
  refused("weibull", survival::Surv(field$time, 0 * field$event), "censored on the right in every")
  refused("weibull", survival::Surv(bad(0), field$event), "in row 3")
})

test_that("terms that cannot be fitted are refused with their spelling here", {
  refused <- function(message, ...) expect_error(brief(...), message)
  refused("`se = column`", y | se(se) ~ x)
  refused("Surv", time | cens(1 - event) ~ x)
  refused("cbind", k | trials(20) ~ x, "binomial")
  refused("term of brms", y ~ mo(rating))
  refused("Use t2", y ~ te(x, w))
  refused("by = f", y ~ s(x):g)
  refused("give it as `by`", y ~ s(g))
  refused("the limit is 500", y ~ s(x, k = 5000))
  refused("cannot have `zi`", y ~ x, zi = ~w)
  refused("no left side", k ~ x, "poisson", zi = k ~ w)
  refused("no dispersion", k ~ x, "poisson", dispersion = ~w)
  refused("gaussian or student", k ~ x, "poisson", se = quote(se))
  refused("above 0", y ~ x, se = quote(se - 0.6))
  refused("thresholds", rating ~ 0 + x, "cumulative")
  refused("cannot have an offset", brand ~ x + offset(w), "categorical")
  refused("type \"counting\"", survival::Surv(0 * time, time, event) ~ x, "weibull")
  refused("Use `zi`", k ~ x, "poisson", ziformula = ~1)
})
