skip_if_not_installed("emmeans")
data <- transform(toy_groups(), h = factor(h), grade = cut(y, c(-Inf, -1, 1, Inf), ordered = TRUE))
cell_draws <- function(...) {
  means <- suppressMessages(emmeans::emmeans(...))
  unname(as.matrix(emmeans::as.mcmc.emmGrid(means, sep.chains = FALSE)))
}
medians <- function(...) {
  table <- summary(suppressMessages(emmeans::emmeans(...)))
  table[[attr(table, "estName")]]
}
cells <- data.frame(f = c("u", "v"), x = mean(data$x), t = 2, w = 0)

test_that("marginal means are the draws of each part of the family", {
  fit <- brief_regression(count ~ f + x + offset(log(t)) + (1 | g), data, poisson, zi = ~f)
  beta <- unname(as.matrix(fit))
  eta <- beta[, 1:3] %*% rbind(1, 0:1, mean(data$x)) + log(2)
  zero <- beta[, 4:5] %*% rbind(1, 0:1)
  at <- list(t = 2)
  expect_equal(medians(fit, ~f, at = at), apply(eta, 2, median))
  expect_equal(medians(fit, ~f, at = at, type = "response"), apply(exp(eta), 2, median))
  expect_equal(medians(fit, ~f, dpar = "zi", type = "response"), apply(plogis(zero), 2, median))
  expect_equal(cell_draws(fit, ~f, at = at, epred = TRUE), exp(eta) * plogis(-zero),
    ignore_attr = TRUE
  )
  expect_error(medians(fit, ~f, re_formula = NULL), "group effects to 0")
})

test_that("smooths, offset arguments and transformed responses are followed", {
  fit <- brief_regression(log(amount) ~ f + s(x, k = 5), data, offset = w)
  want <- unname(apply(exp(predict(fit, cells, summary = FALSE)), 2, median))
  expect_equal(medians(fit, ~f, at = list(offset. = 0), type = "response"), want)
  expect_equal(medians(fit, ~f, type = "response"), want * exp(mean(data$w)))
  relative <- brief_regression(y ~ I(x - ave(x, g)), data)
  expect_error(medians(relative, ~x), "cannot set")
})

test_that("an empty cell is not estimable, however large a covariate is", {
  some <- transform(subset(data, f == "u" | h != 2), big = 1e6 + 1e5 * x)
  for (formula in c(y ~ f * h + big, y ~ 0 + f * h + big)) {
    fit <- suppressMessages(brief_regression(formula, some))
    expect_identical(which(is.na(medians(fit, ~ f * h))), 4L)
    expect_equal(medians(fit, ~ f * h, epred = TRUE), medians(fit, ~ f * h))
  }
})

test_that("categories have their probabilities", {
  for (family in c("cumulative", "categorical")) {
    fit <- brief_regression(grade ~ f + x, data, family)
    want <- predict(fit, cells)$median
    expect_equal(medians(fit, ~ grade | f, epred = TRUE), want)
  }
  expect_equal(medians(fit, ~ grade | f), predict(fit, cells, type = "link")$median)
})

test_that("the arguments for other packages' fits are refused", {
  skip_if_not_installed("emmeans")
  fit <- quiet_regression(breaks ~ wool, warpbreaks, "zero_inflated_poisson", draws = 20)
  expect_error(emmeans::emmeans(fit, ~1, component = "zi"), "dpar")
  expect_error(emmeans::emmeans(fit, ~1, mode = "prob"), "epred")
})
