# The study has three brands, a 0/1 feature and a price; the fourth alternative is none.
brand_study <- function(respondents = 80, none = TRUE) {
  withr::local_seed(4)
  data <- expand.grid(alternative = 1:(3 + none), task = 1:10, id = seq_len(respondents))
  rows <- nrow(data)
  data <- transform(data,
    brand = factor(sample(3, rows, TRUE)), f = rbinom(rows, 1, 0.5),
    price = sample(-2:2, rows, TRUE), rare = rbinom(rows, 1, 0.03), none = data$alternative == 4
  )
  beta <- matrix(rnorm(5 * respondents, 0.5), respondents)
  beta[, 4] <- -exp(beta[, 4] / 2 - 1)
  x <- cbind(cbind(data$brand == 2, data$brand == 3, data$f, data$price) * !data$none, data$none)
  utility <- rowSums(x * beta[data$id, ]) - log(rexp(rows))
  data$choice <- utility == ave(utility, data$id, data$task, FUN = max)
  data
}
study <- brand_study()

# Returns the prior covariance of each term's part of the coefficients.
term_scales <- function(fit) {
  prior <- fit$prior
  frame <- prior$centring %*% prior$factors$frame
  terms <- prior$factors$terms[prior$factors$column_factors]
  lapply(unique(prior$terms), function(t) tcrossprod(frame[, terms == t]))
}
scales_of <- function(data, formula, ...) {
  fit <- quiet_fit(data, formula, ..., prior = NULL, draws = 1) # nolint: object_usage_linter.
  term_scales(fit)
}
expect_mapped <- function(got, want, map) {
  testthat::expect_equal(got, lapply(want, function(scale) map %*% scale %*% t(map)))
}

test_that("the default prior does not depend on a baseline, an origin or a unit", {
  formula <- choice ~ brand * price
  want <- scales_of(study, formula, none = "none")
  # The coefficients are brand2, brand3, price, brand2:price, brand3:price and none.
  relevelled <- rbind(
    c(-1, 0, 0, 0, 0, 0), c(-1, 1, 0, 0, 0, 0), c(0, 0, 1, 1, 0, 0), c(0, 0, 0, -1, 0, 0),
    c(0, 0, 0, -1, 1, 0), c(-1, 0, 0, 0, 0, 1)
  )
  got <- scales_of(transform(study, brand = relevel(brand, "2")), formula, none = "none")
  expect_mapped(got, want, relevelled)
  moved <- diag(c(1, 1, 0.01, 0.01, 0.01, 1))
  moved[cbind(c(1, 2, 6), c(4, 5, 3))] <- c(-15, -15, 15)
  got <- scales_of(transform(study, price = 1500 + 100 * price), formula, none = "none")
  expect_mapped(got, want, moved)
})

test_backends("dozens of weak attributes do not inflate one another", on = main_backends(), {
  withr::local_seed(1)
  data <- expand.grid(alternative = 1:3, task = 1:12, id = 1:150)
  x <- matrix(rbinom(nrow(data) * 40, 1, 0.5), nrow(data))
  means <- rep(c(0.6, -0.6, 0.3, 0), 10)
  beta <- t(matrix(rnorm(40 * 150, means, 0.4), 40))
  utility <- rowSums(x * beta[data$id, ]) - log(rexp(nrow(data)))
  data$choice <- utility == ave(utility, data$id, data$task, FUN = max)
  fit <- quiet_fit(data.frame(data[-1], x), choice ~ ., prior = NULL, warmup = 150, draws = 100)
  inflation <- sum(colMeans(as.matrix(fit))[1:40] * means) / sum(means^2)
  expect_gt(inflation, 0.75)
  expect_lt(inflation, 1.4)
})

test_backends("an item on which people differ sharply keeps its SD", on = main_backends(), {
  withr::local_seed(1)
  data <- expand.grid(alternative = 1:4, task = 1:15, id = 1:300)
  data$item <- factor(c(replicate(nrow(data) / 4, sample(20, 4))))
  beta <- t(matrix(rnorm(20 * 300, 0, replace(rep(0.7, 20), 2, 3)), 20))
  utility <- beta[cbind(data$id, data$item)] - log(rexp(nrow(data)))
  data$choice <- utility == ave(utility, data$id, data$task, FUN = max)
  fit <- quiet_fit(data, choice ~ item, prior = NULL, warmup = 200, draws = 200)
  sds <- colMeans(as.matrix(fit))[paste0("sd[item", 2:20, "]")]
  truth <- apply(beta[, -1] - beta[, 1], 2, sd)
  expect_equal(sds[[1]], truth[1], tolerance = 0.2)
  expect_equal(mean(sds[-1]), mean(truth[-1]), tolerance = 0.2)
})

test_that("a large factor's levels are pooled no more than a smaller one's", {
  # A level's variance has an inverse gamma's tail, and this is its shape.
  tail_shape <- function(levels) {
    data <- expand.grid(alternative = 1:4, task = 1:20, id = 1:30)
    data$item <- factor(c(withr::with_seed(1, replicate(nrow(data) / 4, sample(levels, 4)))))
    data$choice <- data$alternative == 1
    prior <- quiet_fit(data, choice ~ item, prior = NULL, chains = 1, warmup = 0, draws = 1)$prior
    prior$factors$shares[1] * prior$nu / 2
  }
  expect_equal(tail_shape(100), tail_shape(25))
})

test_that("each level's scale factor raises that level alone, however the levels are coded", {
  dummies <- diag(4)[, -1]
  codings <- list(dummies, contr.sum(4), contr.poly(4), rbind(dummies, -dummies))
  for (values in c(codings, list(rbind(contr.sum(4), -contr.sum(4))))) {
    utilities <- values[1:4, ] %*% level_frame(values, diag(3))
    centred <- sweep(utilities, 2, colMeans(utilities))
    expect_equal(unname(centred / max(centred)), (4 * diag(4) - 1) / 3)
  }
  expect_null(level_frame(dummies[1:3, ], diag(3)))
})

test_that("dummies and effects codes get the prior of their factor", {
  data <- brand_study(20, none = FALSE)
  want <- scales_of(data, choice ~ brand + f)
  dummies <- transform(data, b2 = (brand == 2) + 0, b3 = (brand == 3) + 0)
  expect_equal(scales_of(dummies, choice ~ b2 + b3 + f), want)
  effects <- transform(dummies, b2 = b2 - (brand == 1), b3 = b3 - (brand == 1))
  map <- diag(3)
  map[1:2, 1:2] <- diag(2) - 1 / 3
  expect_mapped(scales_of(effects, choice ~ b2 + b3 + f), want, map)
})

test_backends("a rare attribute with no effect gets no wider a prior, and little importance",
  on = main_backends(), precisions = both_precisions,
  code = {
    fit <- quiet_fit(
      brand_study(200, none = FALSE), choice ~ brand + f + price + rare,
      prior = NULL, warmup = 300, draws = 500
    )
    scales <- diag(fit$prior$directions)
    expect_lt(scales[5], 1.1 * scales[3])
    expect_lt(summary(fit, "sd[rare]")$q5, 0.15)
    expect_lt(part_worths(fit)$importances$q5[4], 0.06)
  }
)

test_that("a slope that all units share gets an SD near 0", {
  withr::local_seed(1)
  data <- data.frame(id = rep(1:60, each = 10), x = rnorm(600, 50), rare = rbinom(600, 1, 0.03))
  data$y <- rnorm(60, 0, 3)[data$id] + 2 * data$x + rnorm(600)
  fit <- quiet_hlm(y ~ x + rare, data, warmup = 300, draws = 500)
  expect_true(all(summary(fit, c("sd[x]", "sd[rare]"))$q5 < c(0.03, 0.15)))
  expect_equal(summary(fit, "mean[x]")$mean, 2, tolerance = 0.05)
})

test_backends("a signed price's origin changes no result", on = main_backends(), {
  answers <- function(origin, declared) {
    data <- transform(study, price = price + origin, b1 = as.numeric(brand == 1))
    data <- transform(data, b2 = as.numeric(brand == 2), b3 = as.numeric(brand == 3))
    data[data$none, c("b1", "b2", "b3", "f", "price")] <- 0
    fit <- quiet_fit(
      data, if (declared) choice ~ brand + f + price else choice ~ b1 + b2 + b3 + f + price,
      none = if (declared) "none" else FALSE, signs = c(price = -1), prior = NULL, warmup = 200,
      draws = 1500
    )
    kept <- fit$kept$coefficients
    expect_equal(coef(fit), colMeans(kept), tolerance = 0.02 + 0.1 * (origin < 10))
    expect_equal(summary(fit, "mean")$mean, unname(colMeans(coef(fit))), tolerance = 0.1)
    withr::local_seed(1)
    new <- transform(data[data$id == 1, ], id = 0)
    list(
      slopes = coef(fit)[, "price"], sd = summary(fit, "sd[price]")$median,
      known = predict(fit, data[data$id <= 5, ])$mean,
      new = suppressMessages(predict(fit, new))$mean
    )
  }
  for (declared in c(TRUE, FALSE)) {
    expect_equal(answers(300, declared), answers(3, declared), tolerance = 0.06)
  }
})

test_backends("centring changes nothing", on = main_backends(), precisions = both_precisions, {
  answers <- function(origin) {
    data <- transform(study, price = price + origin, age = id %% 5)
    fit <- quiet_fit(
      data, choice ~ f + price,
      none = "none", covariates = ~age, prior = NULL, warmup = 100, draws = 300
    )
    expect_equal(rowMeans(fit$kept$means[, 1, ]), summary(fit, "mean")$mean, tolerance = 0.02)
    expect_equal(rowMeans(fit$kept$effects[, 1, ]), summary(fit, "effect")$mean, tolerance = 0.2)
    slopes <- summary(fit, c("mean[price]", "sd[price]"))$median
    list(slopes, predict(fit, data[data$id <= 5, ])$mean)
  }
  expect_equal(answers(1e5), answers(0), tolerance = 0.05)
})

test_that("a linear model's uncentred predictor changes no result", {
  withr::local_seed(1)
  data <- data.frame(id = rep(1:30, each = 6), x = rnorm(180))
  data$y <- rnorm(180, rnorm(30)[data$id] * data$x)
  answers <- function(origin) {
    fit <- quiet_hlm(y ~ x, transform(data, x = x + origin), warmup = 100, draws = 300)
    list(coef(fit)[, "x"], predict(fit)$mean, summary(fit, "sd[x]")$mean)
  }
  expect_equal(answers(2e4), answers(0), tolerance = 0.05)
})

test_that("one extreme price does not narrow the prior", {
  data <- brand_study(40, none = FALSE)
  want <- scales_of(data, choice ~ f + price)[[2]][2, 2]
  for (extreme in c(100, 1e4)) {
    data$price[which(!data$choice)[1]] <- extreme
    expect_gt(scales_of(data, choice ~ f + price)[[2]][2, 2], want / 2)
  }
})

test_that("a sign constrains every brand's slope", {
  for (prior in list(NULL, prior_bayesm())) {
    for (contrast in c("contr.treatment", "contr.sum")) {
      withr::local_options(contrasts = c(contrast, "contr.poly"))
      fit <- quiet_fit(
        study, choice ~ brand * price,
        none = "none", signs = c(price = -1), prior = prior
      )
      slopes <- matrix(fit$kept$coefficients[, , 3:5], ncol = 3) %*% t(cbind(1, get(contrast)(3)))
      expect_lt(max(slopes), 0)
    }
  }
})

test_that("a sign that cannot hold is refused", {
  signed <- function(formula, signs = c(price = -1)) {
    quiet_fit(study, formula, none = "none", signs = signs, warmup = 0, draws = 1)
  }
  expect_error(signed(choice ~ price + I(price^2)), "`price` cannot hold.*no one slope")
  expect_error(signed(choice ~ price * (brand + f)), "more slopes than coefficients")
  expect_error(signed(choice ~ price * f, c(f = 1)), "more slopes than coefficients")
  expect_error(signed(choice ~ price * brand, c(brand = 1)), "levels cannot all be bound")
  expect_error(signed(choice ~ price * f, c(price = -1, "price:f" = 1)), "signs of their own")
  bent <- signed(choice ~ pmin(price, 0) + pmax(price, 0), c(-1, 0, 0))
  expect_identical(unname(bent$signs), c(-1, 0, 0))
  expect_identical(unname(signed(choice ~ price + I(price^3), c(-1, -1, 0))$signs), c(-1, -1, 0))
  expect_error(
    quiet_fit(study, choice ~ price, none = "none", signs = c(none = -1), prior = NULL),
    "sign on `none` .* 0 in `price`"
  )
  expect_null(signed(choice ~ price * f, c(price = -1, "price:f" = -1))[["recoding"]])
})

test_that("any column name may have a sign", {
  for (name in c("price ($)", "a`b", "a\\b", "2024", "Prix \u20ac", "a:b", "if", "a \"b\"")) {
    data <- study[study$id <= 5, c("id", "task", "choice", "none", "brand", "price")]
    names(data)[6] <- name
    fit <- quiet_fit(data, none = "none", signs = stats::setNames(-1, name), prior = NULL)
    expect_identical(unname(fit$signs), c(0, 0, -1, 0))
  }
})

test_that("a fit's prior can be reused only for the same model", {
  fit <- quiet_fit(study, choice ~ f + price, none = "none", prior = NULL)
  again <- quiet_fit(study, choice ~ f + price, none = "none", prior = fit$prior)
  expect_identical(again$draws, fit$draws)
  expect_error(quiet_fit(study, choice ~ f, none = "none", prior = fit$prior), "other coefficients")
  expect_error(
    quiet_fit(study, choice ~ f + price, none = "none", signs = c(price = -1), prior = fit$prior),
    "other coefficients, signs"
  )
})
