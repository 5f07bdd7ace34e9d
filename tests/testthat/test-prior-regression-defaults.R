# The default priors must not overrule the data, whatever their units.
default_fit <- function(formula, data, ..., sampler = gpu_glmer) {
  fit <- function() sampler(formula, data, ..., warmup = 200, draws = 500, seed = 1)
  without_warnings(fit()) # nolint: object_usage_linter.
}
medians <- function(fit) apply(as.matrix(fit), 2, median)

test_backends("units and origins change no result", on = main_backends(), {
  chicks <- as.data.frame(ChickWeight)
  want <- default_fit(weight ~ Time + (Time | Chick), chicks)
  moved <- transform(chicks, weight = 1e6 + weight / 1000, Time = 2000 + Time / 365)
  got <- default_fit(weight ~ Time + (Time | Chick), moved)
  slopes <- c("Time", "sd[Chick,Time]")
  expect_equal(medians(got)[slopes] * 1000 / 365, medians(want)[slopes], tolerance = 0.02)
  expect_equal(sigma(got) * 1000, sigma(want), tolerance = 0.01)
  expect_equal(ranef(got)$Chick$Time * 1000 / 365, ranef(want)$Chick$Time, tolerance = 0.03)
  expect_equal((fitted(got) - 1e6) * 1000, fitted(want), tolerance = 0.005)
})

test_that("a log link finds a large mean from three groups, with or without an intercept", {
  withr::local_seed(3)
  data <- data.frame(g = gl(3, 40), f = gl(2, 1, 120), time = runif(120, 1, 2) * 1e-6)
  data$y <- round(rgamma(120, 10, 10 / (4e5 * c(0.8, 1, 1.25)[data$g])))
  for (family in list(Gamma("log"), "negative_binomial")) {
    for (formula in c(y ~ (1 | g), y ~ 0 + f + (1 | g), y ~ offset(log(time)) + (1 | g))) {
      fit <- default_fit(formula, data, family)
      typical <- mean(predict(fit, data, re.form = NA)$median)
      expect_equal(typical, mean(data$y), tolerance = 0.1)
      expect_lt(medians(fit)[["sd[g,(Intercept)]"]], 0.6)
    }
  }
})

test_that("precise measurements keep their small error and their large group SD", {
  withr::local_seed(2)
  level <- rep(rnorm(10, 100, 20), each = 8)
  data <- data.frame(g = gl(10, 8), y = level + rnorm(80, 0, 0.05))
  fit <- medians(default_fit(y ~ (1 | g), data))
  expect_equal(fit[["sigma"]] / sigma(lm(y ~ g, data)), 1, tolerance = 0.03)
  expect_equal(fit[["sd[g,(Intercept)]"]], sd(unique(level)), tolerance = 0.1)
  shape <- medians(default_fit(y ~ (1 | g), data, Gamma("log")))[["shape"]]
  expect_equal(shape, 1 / sigma(lm(log(y) ~ g, data))^2, tolerance = 0.1)
})

test_that("nearly collinear columns, cell means and offsets keep their least-squares values", {
  withr::local_seed(1)
  data <- data.frame(year = sample(2000:2020, 200, TRUE), f = gl(2, 100), base = rnorm(200, 1e6))
  data$y <- 1e4 + (data$year - 2010) * (data$year - 2010 + 9 * (data$f == 2)) + rnorm(200, 0, 10)
  for (formula in c(y ~ f * year + I(year^2), y ~ 0 + f, y ~ year + offset(base))) {
    want <- coef(summary(lm(formula, data)))
    got <- fixef(default_fit(formula, data, sampler = gpu_glm))
    expect_lt(max(abs(got - want[, 1]) / want[, 2]), 0.2)
  }
})

test_backends("with enough data the defaults agree with lme4", on = main_backends(), {
  skip_if_not_installed("lme4")
  withr::local_seed(1)
  data <- data.frame(g = gl(80, 12), x = runif(960, 10, 14))
  eta <- 5 + rnorm(80, 0, 0.7)[data$g] + (0.2 + rnorm(80, 0, 0.15)[data$g]) * (data$x - 12)
  data <- transform(data, y = rnorm(960, eta, 0.2), k = rpois(960, exp(eta)))
  agrees <- function(fit, peer) {
    spread <- lme4::VarCorr(peer)$g
    want <- c(lme4::fixef(peer), attr(spread, "stddev"), attr(spread, "correlation")[2])
    got <- summary(fit, setdiff(rownames(fit$diagnostics), "sigma"))
    expect_lt(max(abs(got$median - want) / got$sd), 0.35)
    expect_equal(ranef(fit)$g, lme4::ranef(peer)$g, tolerance = 0.03, ignore_attr = TRUE)
  }
  agrees(default_fit(y ~ x + (x | g), data), lme4::lmer(y ~ x + (x | g), data))
  peer <- suppressWarnings(lme4::glmer(k ~ x + (x | g), data, poisson))
  agrees(default_fit(k ~ x + (x | g), data, poisson), peer)
})

test_that("counts that are Poisson give a large dispersion and the Poisson's errors", {
  withr::local_seed(1)
  data <- data.frame(x = rnorm(300))
  data$k <- rpois(300, exp(6 + data$x / 2))
  fit <- default_fit(k ~ x, data, "negative_binomial", sampler = gpu_glm)
  ratios <- sqrt(diag(vcov(fit)) / diag(vcov(glm(k ~ x, poisson, data))))
  expect_true(all(ratios > 0.9 & ratios < 1.25))
})

test_backends("a steep effect or a skewed column yields to the data", on = main_backends(), {
  withr::local_seed(1)
  doses <- data.frame(dose = c(0, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000), g = gl(8, 10))
  doses$y <- rbinom(80, 20, plogis(1.5 * doses$dose - 2))
  decay <- data.frame(dose = rlnorm(1000, 0, 2))
  decay$y <- rpois(1000, exp(3 - decay$dose))
  agrees <- function(formula, data, family, grouped = FALSE) {
    want <- coef(summary(suppressWarnings(glm(formula, family, data))))["dose", ]
    if (grouped) formula <- update(formula, . ~ . + (1 | g))
    fit <- converged((if (grouped) gpu_glmer else gpu_glm)(formula, data, family, seed = 1))
    expect_lt(abs(fixef(fit)[["dose"]] - want[[1]]) / want[[2]], 1)
  }
  agrees(cbind(y, 20 - y) ~ dose, doses, binomial)
  agrees(cbind(y, 20 - y) ~ dose, doses, binomial, grouped = TRUE)
  agrees(y ~ dose, decay, poisson)
})

test_that("what the fixed effects explain does not widen the groups' prior", {
  withr::local_seed(1)
  data <- data.frame(x = rnorm(90), g = gl(3, 30))
  data$y <- rnorm(90, rnorm(3)[data$g])
  spread <- function(formula) medians(default_fit(formula, data))[["sd[g,(Intercept)]"]]
  expect_equal(spread(y + 1000 * x ~ x + (1 | g)), spread(y ~ x + (1 | g)), tolerance = 0.25)
})

test_that("a row with no weight does not scale the priors", {
  data <- data.frame(y = c(1e6, sin(1:199)), w = rep(0:1, c(1, 199)))
  fit <- without_warnings(gpu_glm(y ~ 1, data, weights = w, warmup = 0, draws = 1))
  expect_equal(fit$prior$aux$scale, sd(data$y[-1]), tolerance = 1e-3)
})
