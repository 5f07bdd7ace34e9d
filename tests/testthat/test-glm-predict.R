data <- toy_groups()
fit <- brief_regression(y ~ x + f + (x | g) + (1 | h), data, keep = 120)
counts <- brief_regression(count ~ x + f + (x | g) + (1 | h) + offset(log(t)), data, poisson)
draws_of <- function(...) {
  unname(suppressMessages(predict(..., summary = FALSE), classes = "gpubayes_new_levels"))
}

test_that("predictions pair each draw with its own group effects", {
  eta <- plain_linear(fit, data)
  expect_identical(nrow(eta), 120L)
  expect_equal(draws_of(fit), eta)
  found <- predict(fit, data[c(9, 2), c("x", "f", "g", "h")], probs = 0.1)
  expect_s3_class(found, "gpubayes_predictions")
  some <- eta[, c(9, 2)]
  expect_equal(as.data.frame(found), data.frame(
    mean = colMeans(some), median = apply(some, 2, median), sd = apply(some, 2, sd),
    q10 = apply(some, 2, quantile, 0.1), row.names = c(9L, 2L)
  ))
  expect_equal(fitted(fit), setNames(colMeans(eta), 1:120))
  expect_equal(unname(residuals(fit)), data$y - colMeans(eta))
  expect_error(residuals(fit, "deviance"), "must be \"response\"")

  eta <- plain_linear(counts, data)
  eta <- eta + by_row(log(data$t), eta)
  expect_equal(draws_of(counts, type = "link"), eta)
  expect_equal(draws_of(counts, data), exp(eta))
  expect_equal(unname(fitted(counts)), colMeans(exp(eta)))
  expect_output(print(predict(counts, type = "link")), "Linear predictors.*of 120 rows")
})

test_that("`draws` takes some from every chain", {
  some <- draws_of(fit, draws = 8)
  picked <- match(some[, 1], draws_of(fit)[, 1])
  expect_identical(tabulate(sort(fit$kept$chain)[picked]), rep(2L, 4))
  expect_error(predict(fit, draws = 121), "from 1 to 120")
})

test_that("`re.form` picks terms and columns", {
  fixed <- plain_fixed(fit, model.matrix(~ x + f, data))
  expect_equal(draws_of(fit, data[c("x", "f")], re.form = NA), fixed)
  expect_equal(draws_of(fit, re.form = ~0), fixed)
  expect_equal(
    draws_of(fit, data[c("x", "f", "h")], re.form = ~ (1 | h)),
    fixed + plain_effects(fit, "h", data$h)
  )
  expect_equal(
    draws_of(fit, re.form = ~ (0 + x | g)), fixed + plain_effects(fit, "g", data$g, 2, data$x)
  )
  expect_equal(draws_of(fit, re.form = formula(fit)), draws_of(fit))
  expect_error(predict(fit, re.form = ~ (1 | f)), "no grouping factor `f`.\nIt has `g` and `h`")
  expect_error(predict(fit, re.form = ~ (x | h)), "what varies by `h`")
  expect_error(predict(fit, re.form = ~ (w | g)), "what varies by `g`")
  expect_error(predict(fit, data[c("x", "f", "h")]), "no column `g`.*re.form = NA")
  expect_error(predict(fit, re.form = ~g), "has no group term")
  expect_error(predict(fit, re.form = "g"), "NULL for all")

  nested <- brief_regression(y ~ 1 + (1 | h / g), data)
  expect_equal(draws_of(nested, re.form = ~ (1 | h / g)), draws_of(nested))
  expect_equal(
    draws_of(nested, re.form = ~ (1 | h:g)),
    draws_of(nested) - plain_effects(nested, "h", data$h)
  )
})

test_that("ten times the exposure is ten times the rate in every draw", {
  new <- data.frame(x = 0.3, f = "u", g = "n1", h = 2, t = c(1, 10))
  by_argument <- brief_regression(count ~ x + (1 | g), data, poisson, offset = log(t))
  exposure <- log(data$t)
  by_vector <- brief_regression(count ~ x + (1 | g), data, poisson, offset = exposure)
  rates <- list(
    draws_of(counts, new), draws_of(by_argument, new),
    draws_of(by_vector, new, offset = log(c(1, 10)))
  )
  for (rate in rates) expect_equal(rate[, 2] / rate[, 1], rep(10, 200))
  expect_error(predict(by_vector, new), "offset")
  expect_error(predict(by_vector, new, offset = 1:3), "one for each of the 2 rows")
  for (model in list(counts, by_argument, by_vector)) {
    ratios <- draws_of(model) / draws_of(model, offset = 0)
    expect_equal(ratios, by_row(data$t, ratios))
  }
})

test_that("rows of a new group share its effects, and other groups have their own", {
  new <- data.frame(x = 0, f = "u", g = c("n1", "n1", "n2", "a"), h = 1)
  found <- withr::with_seed(1, draws_of(fit, new))
  expect_identical(found[, 1], found[, 2])
  expect_true(all(found[, 1] != found[, 3]))
  expect_equal(found[, 4], plain_linear(fit, new[c(4, 4), ])[, 1])
  expect_identical(withr::with_seed(1, draws_of(fit, new)), found)
  withr::local_seed(1)
  expect_true(all(draws_of(fit, new)[, 1] != draws_of(fit, new)[, 1]))
  expect_error(predict(fit, new, allow.new.levels = FALSE), "`g` has \"n1\" and \"n2\"")
  expect_silent(predict(fit, new[4, ], allow.new.levels = FALSE))
})

test_that("new groups have each draw's covariance", {
  withr::local_seed(1)
  wide <- brief_regression(y ~ 0 + (x + w | g), data, draws = 25)
  new <- data.frame(g = rep(1:4000, each = 3), x = c(0, 1, 0), w = c(0, 0, 1))
  eta <- draws_of(wide, new)
  for (draw in c(1, 38, 100)) {
    effects <- t(matrix(eta[draw, ], 3))
    effects[, 2:3] <- effects[, 2:3] - effects[, 1]
    value <- function(names) vapply(names, function(name) paired_draws(wide, name)[draw], 1)
    sds <- value(c("sd[g,(Intercept)]", "sd[g,x]", "sd[g,w]"))
    correlations <- value(c("cor[g,(Intercept),x]", "cor[g,(Intercept),w]", "cor[g,x,w]"))
    # Four standard errors.
    expect_lt(max(abs(colMeans(effects) / sds)), 4 / sqrt(4000))
    expect_lt(max(abs(apply(effects, 2, sd) / sds - 1)), 4 / sqrt(8000))
    expect_lt(max(abs(cor(effects)[upper.tri(diag(3))] - correlations)), 4 / sqrt(4000))
  }
})

test_that("rows far apart, in different blocks, are treated alike", {
  withr::local_seed(1)
  rows <- gpubayes:::block_rows(fit, c("g", "h"), data) + 1000
  new <- data.frame(x = 1, f = "u", g = rep_len(c("n1", "b", "n2"), rows), h = 1)
  new$g[rows - 2:0] <- c("a new one", "n2", "b")
  found <- draws_of(fit, new, draws = 2)
  expect_identical(found[, rows - 1:0], found[, 3:2])
  expect_identical(length(unique(found[1, ])), 4L)
  new$x[rows] <- NA
  expect_error(predict(fit, new, draws = 2), "`x`.*counted from row")
})

test_that("an oversize result is refused before any work", {
  long <- data.frame(x = rep(NA_real_, 3e5))
  plain <- brief_regression(y ~ x, data, draws = 2000)
  expect_error(predict(plain, long, summary = FALSE), "8,000 by 300,000.*summary = TRUE")
  expect_error(simulate(plain, 1e9), "smaller `nsim`")
})

test_that("a response is scored, for known and new groups apart", {
  new <- transform(data[1:10, ], h = c(rep(1, 7), 9, 9, 9))
  rates <- withr::with_seed(1, draws_of(counts, new))
  found <- withr::with_seed(1, predict(counts, new))
  scores <- summary(found)
  expect_equal(scores[1:2], data.frame(groups = c("known", "new", "all"), rows = c(7, 3, 10)))
  expect_equal(found$observed, new$count)
  expect_equal(scores$rmse[1], sqrt(mean((colMeans(rates) - new$count)[1:7]^2)))
  densities <- colMeans(dpois(by_row(new$count, rates), rates))
  expect_equal(scores$log_score[2], mean(log(densities[8:10])))
  expect_error(summary(predict(counts, type = "link")), "link scale")

  new$count[2] <- NA
  expect_message(gaps <- predict(counts, new), "not scored")
  expect_null(gaps$observed)
  expect_silent(predict(counts, transform(new[1:7, ], count = NA)))
})

test_that("a fit that kept no effects answers what it can", {
  bare <- brief_regression(y ~ x + (1 | g), data, keep = 0)
  want <- c(model.matrix(~x, data) %*% fixef(bare)) + ranef(bare)$g[data$g, 1]
  expect_equal(unname(fitted(bare)), want)
  expect_equal(predict(bare)$mean, want)
  expect_equal(draws_of(bare, re.form = NA), plain_fixed(bare, model.matrix(~x, data)))
  expect_identical(dim(draws_of(bare, data.frame(x = 0, g = "n1"))), c(200L, 1L))
  expect_identical(dim(simulate(bare, 2)), c(120L, 2L))
  expect_error(draws_of(bare), "larger `keep`")
  few <- brief_regression(y ~ x + (1 | g), data, keep = 8)
  expect_warning(predict(few), "only 8 draws of group effects", class = "gpubayes_few_draws")
})

test_that("dropped rows keep their places with na.exclude", {
  data$x[3] <- NA
  omitted <- suppressMessages(brief_regression(y ~ x, data))
  expect_identical(names(fitted(omitted)), as.character(c(1:2, 4:120)))
  expect_identical(rownames(predict(omitted)), names(fitted(omitted)))
  padded <- suppressMessages(brief_regression(y ~ x, data, na.action = na.exclude))
  expect_identical(which(is.na(residuals(padded))), c("3" = 3L))
  expect_equal(unname(fitted(padded) + residuals(padded))[-3], data$y[-3])
})
