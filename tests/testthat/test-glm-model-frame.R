data <- toy_groups(48)
data$o <- factor(data$h, 0:4)
data$x[3] <- NA

# The fit of the same call by `sampler`, and by the `reference` function.
both_fits <- function(sampler, reference, ...) {
  call <- match.call()[-(2:3)]
  theirs <- suppressMessages(suppressWarnings(eval.parent(`[[<-`(call, 1, reference))))
  call[c("warmup", "draws", "seed")] <- list(5, 5, 1)
  list(ours = without_messages(eval.parent(`[[<-`(call, 1, sampler))), theirs = theirs)
}

without_messages <- function(code) {
  suppressMessages(without_warnings(code)) # nolint: object_usage_linter.
}

test_that("a regression has glm()'s model frame, matrix and terms", {
  pairs <- list(
    both_fits(gpu_glm, glm, y ~ log(t) + f * w + o, data = data, weights = size, offset = t / 2),
    both_fits(gpu_glm, glm, y ~ poly(w, 2) + I(w > 0) + f:t - 1, data = data),
    both_fits(gpu_glm, glm, y ~ ., data = data[c("w", "f", "t", "size", "y")], subset = t > 1.2),
    both_fits(
      gpu_glm, glm, cbind(hits, size - hits) ~ x + offset(log(t)) + o,
      family = binomial("probit"), data = data, weights = h, na.action = na.exclude,
      contrasts = list(o = "contr.sum")
    ),
    both_fits(gpu_glm, glm, hits / size ~ 1, family = binomial, data = data, weights = size)
  )
  for (pair in pairs) {
    compare <- function(extractor, ...) {
      expect_equal(extractor(pair$ours), extractor(pair$theirs), ignore_formula_env = TRUE, ...)
    }
    compare(model.frame, ignore_attr = "na.action")
    compare(model.matrix)
    compare(terms)
    compare(function(fit) family(fit)[c("family", "link")])
    compare(function(fit) unname(weights(fit)))
  }
})

test_that("a mixed model has lme4's model frame, matrix and terms", {
  skip_if_not_installed("lme4")
  pair <- both_fits(gpu_glmer, lme4::lmer, y ~ w + f + (t || g) + (1 | h:f), data = data)
  expect_mapequal(c(model.frame(pair$ours)), c(model.frame(pair$theirs)))
  expect_named(model.frame(pair$ours, fixed.only = TRUE), c("y", "w", "f"))
  expect_equal(model.matrix(pair$ours), model.matrix(pair$theirs), ignore_attr = "msgScaleX")
  expect_identical(labels(terms(pair$ours)), labels(terms(pair$theirs)))
  expect_identical(deparse(formula(pair$ours, fixed.only = TRUE)), "y ~ w + f")
  expect_equal(weights(pair$ours), weights(pair$theirs))
})

test_that("the design has a column for each coefficient", {
  wide <- transform(data[c("y", "w", "t", "g")], twice = 2 * w)
  fit <- suppressMessages(suppressWarnings(brief_regression(y ~ . - g, wide)))
  expect_named(model.frame(fit), c("y", "w", "t", "twice"))
  expect_equal(drop(model.matrix(fit) %*% coef(fit)), fitted(fit))

  counts <- brief_regression(count ~ w, data, "negative_binomial")
  size <- mean(as.matrix(counts)[, "reciprocal_dispersion"])
  expect_equal(family(counts)$variance(3), 3 + 9 / size)
  expect_identical(regression_family(family(counts)), "negative_binomial")
})

test_that("other fits answer the extractors that apply to them, and refuse the rest", {
  withr::local_seed(1)
  panel <- toy_panel()
  linear <- hlm_by_hand(panel, exp(y) ~ poly(x, 2))
  expect_equal(model.matrix(linear), model.matrix(~ poly(x, 2), panel))
  expect_named(model.frame(linear), c("exp(y)", "poly(x, 2)", "id"))
  expect_equal(unname(model.response(model.frame(linear))), exp(panel$y))
  expect_identical(deparse(formula(linear)), "exp(y) ~ poly(x, 2)")
  expect_identical(family(linear)$family, "gaussian")
  expect_null(weights(linear))

  survey <- transform(toy_survey(), none = rep_len(c(FALSE, FALSE, TRUE), 120))
  logit <- hmnl_by_hand(choice ~ brand + price, survey, none = "none")
  design <- cbind(model.matrix(~ brand + price, survey)[, -1] * !survey$none, none = survey$none)
  expect_equal(model.matrix(logit), design, ignore_attr = c("assign", "contrasts"))
  expect_equal(model.frame(logit)$price, replace(survey$price, survey$none, NA))
  expect_identical(labels(terms(logit)), c("brand", "price"))
  expect_error(family(logit), "no family object")
  expect_error(update(logit, draws = 5), "gpu_extend")

  own <- short_run("sample")
  for (extractor in list(model.frame, model.matrix, terms, formula, family, weights)) {
    expect_error(extractor(own), "needs a model with a formula")
  }
})
