# With enough data, a posterior under the default priors is close to another package's estimate.

short <- function(...) {
  quiet_regression(..., warmup = 200, draws = 300) # nolint: object_usage_linter.
}

# Posterior medians must be within `gap` standard errors, and the SDs within a quarter of those.
expect_near_peer <- function(fit, names, estimates, errors, gap = 0.35) {
  found <- summary(fit, names)
  testthat::expect_lt(max(abs(found$median - estimates) / errors), gap)
  testthat::expect_lt(max(abs(log(found$sd / errors))), log(1.25))
}

expect_near_model <- function(fit, peer, names = fit$fixed, ...) {
  expect_near_peer(fit, names, coef(peer), sqrt(diag(vcov(peer))), ...)
}

test_backends("ordinal models agree with ordinal", on = main_backends(), {
  skip_if_not_installed("ordinal")
  soup <- ordinal::soup
  fit <- short(SURENESS ~ PROD + DAY, soup, "cumulative_probit")
  peer <- ordinal::clm(SURENESS ~ PROD + DAY, data = soup, link = "probit")
  expect_identical(names(fixef(fit)), names(coef(peer)))
  expect_near_model(fit, peer)
  expected <- predict(peer, soup[1:20, c("PROD", "DAY")])$fit
  expect_equal(fitted(fit)[1:20, ], expected, tolerance = 0.02)

  fit <- short(SURENESS ~ PROD + (1 | RESP), soup, "cumulative")
  peer <- ordinal::clmm(SURENESS ~ PROD + (1 | RESP), data = soup)
  expect_near_peer(fit, fit$fixed, coef(peer), sqrt(diag(vcov(peer)))[1:6])
  expect_equal(summary(fit, "sd")$mean, c(peer$ST$RESP), tolerance = 0.05)
})

test_backends("a categorical model agrees with multinom()", on = main_backends(), {
  skip_if_not_installed("nnet")
  housing <- MASS::housing
  fit <- short(Sat ~ Infl + Cont, housing, "categorical", weights = quote(Freq))
  peer <- nnet::multinom(Sat ~ Infl + Cont, housing, weights = Freq, trace = FALSE, Hess = TRUE)
  expect_identical(fit$fixed, sub(":", "_", rownames(vcov(peer))))
  expect_near_peer(fit, fit$fixed, c(t(coef(peer))), sqrt(diag(vcov(peer))))
  expect_equal(fitted(fit), fitted(peer), tolerance = 0.01)
})

test_backends("censored responses agree with survreg()", on = main_backends(), {
  skip_if_not_installed("survival")
  lung <- survival::lung
  formula <- survival::Surv(time, status) ~ age + sex
  for (family in c("weibull", "lognormal", "gaussian")) {
    fit <- short(formula, lung, family)
    peer <- survival::survreg(formula, lung, dist = family)
    # The Weibull's intercept is that of its log mean.
    shift <- c(if (family == "weibull") lgamma(1 + peer$scale) else 0, 0, 0)
    expect_near_peer(fit, fit$fixed, coef(peer) + shift, sqrt(diag(vcov(peer)))[1:3])
    scale <- summary(fit)$median[4]^if (family == "weibull") -1 else 1
    expect_equal(scale, peer$scale, tolerance = 0.03)
    best <- max(rowSums(rstantools::log_lik(fit)))
    expect_equal(best, peer$loglik[2], tolerance = 0.3 / 1100)
  }
  # These are known to the next 100 days, and the first ones are censored on the left.
  lung$upper <- ifelse(lung$status == 2, 100 * ceiling(lung$time / 100), NA)
  lung$lower <- ifelse(lung$status == 2, lung$upper - 100, lung$time)
  fit <- short(survival::Surv(lower, upper, type = "interval2") ~ sex, lung, "lognormal")
  lung$lower[lung$lower == 0] <- NA
  peer <- survival::survreg(as_surv(lower, upper) ~ sex, lung, dist = "lognormal")
  expect_near_peer(fit, fit$fixed, coef(peer), sqrt(diag(vcov(peer)))[1:2])
})

test_backends("other links agree with glm()", on = main_backends(), {
  near_glm <- function(formula, data, family, ...) {
    expect_near_model(short(formula, data, family), glm(formula, family, data, ...))
  }
  near_glm(eruptions ~ waiting, faithful, Gamma())
  near_glm(eruptions ~ waiting, faithful, Gamma("identity"))
  near_glm(eruptions ~ waiting, faithful, gaussian("log"))
  near_glm(eruptions ~ waiting, faithful, gaussian("inverse"))
  near_glm(breaks ~ wool + tension, warpbreaks, poisson("sqrt"))
  near_glm(breaks ~ wool + tension, warpbreaks, poisson("identity"))
  admissions <- as.data.frame(UCBAdmissions["Admitted", , ], responseName = "admitted")
  admissions$rejected <- c(UCBAdmissions["Rejected", , ])
  near_glm(cbind(admitted, rejected) ~ Gender + Dept, admissions, binomial("log"))
})

test_backends("zeros, dispersion and the beta agree with glmmTMB", on = main_backends(), {
  skip_if_not_installed("glmmTMB")
  near_tmb <- function(formula, data, family, zi = ~0, dispersion = ~1) {
    fit <- short(
      formula, data, family, zi = zi, dispersion = if (!identical(dispersion[[2]], 1)) dispersion
    )
    peer <- glmmTMB::glmmTMB(formula, data, family, ziformula = zi, dispformula = dispersion)
    parts <- coef(summary(peer))
    table <- rbind(parts$cond, parts$disp, parts$zi)
    expect_near_peer(fit, fit$fixed, table[, 1], table[, 2], gap = 0.5)
    expect_equal(fitted(fit), fitted(peer), tolerance = 0.1, ignore_attr = TRUE)
  }
  salamanders <- glmmTMB::Salamanders
  near_tmb(count ~ mined + DOY, salamanders, glmmTMB::truncated_poisson(), ~mined)
  near_tmb(count ~ mined, salamanders, glmmTMB::nbinom2(), dispersion = ~DOY)
  owls <- glmmTMB::Owls
  calls <- SiblingNegotiation ~ FoodTreatment + offset(logBroodSize)
  near_tmb(update(calls, ~ . + (1 | Nest)), owls, poisson(), ~FoodTreatment)
  near_tmb(calls, owls, glmmTMB::nbinom2(), ~FoodTreatment)
  near_tmb(calls, owls, glmmTMB::nbinom1(), ~FoodTreatment)
  near_tmb(calls, owls, glmmTMB::truncated_nbinom2(), ~FoodTreatment)
  near_tmb(NegPerChick ~ FoodTreatment, owls, glmmTMB::ziGamma("log"), ~FoodTreatment)
  near_tmb(I(mag / 10) ~ stations, quakes, glmmTMB::beta_family(), dispersion = ~stations)
  near_tmb(cbind(incidence, size - incidence) ~ I(period == 1), lme4::cbpp, glmmTMB::betabinomial())
})

test_backends("a Student t and a hurdle lognormal agree with their peers", on = main_backends(), {
  returns <- data.frame(y = c(MASS::SP500))
  peer <- suppressWarnings(MASS::fitdistr(returns$y, "t"))
  expect_near_model(short(y ~ 1, returns, "student"), peer, c("(Intercept)", "sigma", "nu"))
  # A hurdle model's two parts are separate.
  rain <- transform(na.omit(airquality), excess = pmax(Ozone - 20, 0))
  fit <- short(excess ~ Wind, rain, "hurdle_lognormal", zi = ~Wind)
  expect_near_model(
    fit, lm(log(excess) ~ Wind, rain, subset = excess > 0), c("(Intercept)", "Wind")
  )
  zeros <- glm(excess == 0 ~ Wind, binomial, rain)
  expect_near_model(fit, zeros, c("zi_(Intercept)", "zi_Wind"), gap = 0.5)
})

test_backends("smooths agree with mgcv", on = main_backends(), {
  near_gam <- function(formula, data, family = gaussian()) {
    found <- predict(short(formula, data, family), data[1:100, ], type = "link", probs = NULL)
    peer <- mgcv::gam(formula, family, data, method = "REML")
    peer <- predict(peer, data[1:100, ], se.fit = TRUE, unconditional = TRUE)
    expect_lt(sqrt(mean(((found$mean - peer$fit) / peer$se.fit)^2)), 0.35)
    expect_equal(mean(found$sd / peer$se.fit), 1, tolerance = 0.15)
  }
  near_gam(accel ~ s(times, k = 25), MASS::mcycle)
  near_gam(stations ~ s(mag) + s(depth, bs = "cr", k = 6), quakes[1:300, ], poisson())
})

# gam() fixes each penalty at its best value, which these data leave too uncertain to compare with.
# Given the SDs, the posterior is penalised least squares on mgcv's own matrices.
test_backends("a smooth's posterior is mgcv's, averaged over its SDs", on = main_backends(), {
  check <- function(formula, data) {
    fit <- short(formula, data)
    setup <- mgcv::gam(formula, data = data, fit = FALSE)
    x <- setup$X
    penalties <- Map(function(penalty, first) {
      own <- first - 1 + seq_len(nrow(penalty))
      variances <- rowSums(x[, own] %*% MASS::ginv(penalty) * x[, own])
      whole <- matrix(0, ncol(x), ncol(x))
      whole[own, own] <- penalty * mean(variances[variances > 0])
      whole
    }, setup$S, setup$off)
    draws <- as.matrix(fit, c("sigma", "sds"))[seq(1, 1200, 4), ]
    means <- apply(draws, 1, function(sds) {
      penalty <- Reduce(`+`, Map(`*`, penalties, (sds[1] / sds[-1])^2))
      x %*% solve(crossprod(x) + penalty, crossprod(x, setup$y))
    })
    found <- predict(fit, probs = NULL)
    expect_lt(sqrt(mean(((found$mean - rowMeans(means)) / found$sd)^2)), 0.1)
  }
  check(depth ~ t2(lat, long, k = 4), quakes[1:300, ])
  check(weight ~ Diet + s(Time, by = Diet, k = 5), as.data.frame(ChickWeight))
})

test_backends("the eight schools have their exact posterior", on = main_backends(), {
  # The data are from Rubin (1981), "Estimation in parallel randomized experiments".
  schools <- data.frame(
    y = c(28, 8, -3, 7, -1, 1, 18, 12), se = c(15, 10, 16, 11, 9, 11, 10, 18), school = 1:8
  )
  expect_no_warning(fit <- gpu_glmer(y ~ (1 | school), schools, se = se, seed = 1))
  prior <- fit$prior$coefficients
  grid <- expand.grid(mu = seq(-30, 45, 0.25), tau = seq(0.05, 80, 0.1))
  log_density <- dnorm(grid$mu, prior$location, prior$scale, TRUE) +
    dt(grid$tau / fit$prior$group_sds$school$scale, 3, log = TRUE)
  for (i in 1:8) {
    log_density <- log_density + dnorm(
      schools$y[i], grid$mu, sqrt(grid$tau^2 + schools$se[i]^2), TRUE
    )
  }
  found <- summary(fit)
  errors <- found$mean - colSums(grid * proportions(exp(log_density)))
  expect_lt(max(abs(errors) / found$sd * sqrt(found$ess_bulk)), 4)
  # The kept draws are the only ones with effects.
  means <- rstantools::posterior_epred(fit)
  want <- dnorm(
    rep(schools$y, each = nrow(means)), means, rep(schools$se, each = nrow(means)), TRUE
  )
  expect_equal(c(rstantools::log_lik(fit)), c(want))
})
