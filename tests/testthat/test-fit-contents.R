# nolint start: object_usage_linter.
# Runs a script as a user's function would, beside variables that no fit should hold.
fit_in_frame <- function(script, frame = new.env(parent = globalenv())) {
  withr::local_seed(1)
  frame$private <- "PRIVATE-VALUE"
  frame$d <- cbind(toy_groups(48), unused = "PRIVATE-COLUMN")
  frame$survey <- transform(toy_survey(8), age = id %% 5)
  frame$short <- function(sampler, ...) {
    arguments <- c(list(...), list(warmup = 5, draws = 25, seed = 1))
    do.call(sampler, arguments, envir = frame)
  }
  code <- parse(text = c("# PRIVATE-COMMENT", script), keep.source = TRUE)
  without_warnings(eval(code, frame))
}

local_globals <- function(..., .env = parent.frame()) {
  values <- list(...)
  list2env(values, globalenv())
  withr::defer(rm(list = intersect(names(values), names(globalenv())), envir = globalenv()), .env)
}

global_bend <- function(power) {
  `environment<-`(eval(bquote(function(x) abs(x)^.(power) + bend_shift)), globalenv())
}

# Everything that codes the fitted rows, or new ones.
coded_answers <- function(fit) {
  newdata <- fit$data[1:3, ]
  if (!inherits(fit, "gpubayes_glm")) newdata <- transform(newdata, id = 99, age = 2)
  withr::with_seed(1, suppressMessages(without_warnings(list(
    predict(fit), predict(fit, newdata), model.matrix(fit), gpu_extend(fit, 2)$draws
  ))))
}
# nolint end

test_that("answers stay the same when a helper or a global changes or is gone", {
  local_globals(bend = global_bend(2), bend_shift = 1, contr.mine = function(n, ...) contr.sum(n))
  fits <- lapply(c(
    "short(gpu_glmer, bend(y) ~ bend(x) + f + (f | round(bend(h))), d, offset = quote(bend(w)),
       contrasts = list(f = 'contr.mine'))",
    "short(gpu_hlm, bend(y) ~ bend(x) + C(factor(f), 'contr.mine'), transform(d, id = h))",
    "short(gpu_hmnl, choice ~ bend(price), survey, covariates = ~ bend(age))"
  ), fit_in_frame)
  before <- lapply(fits, coded_answers)
  saved <- serialize(fits, NULL)
  list2env(list(bend = global_bend(3), bend_shift = 2, contr.mine = contr.treatment), globalenv())
  expect_identical(lapply(fits, coded_answers), before)
  rm("bend", "bend_shift", "contr.mine", envir = globalenv())
  expect_identical(lapply(unserialize(saved), coded_answers), before)
})

test_that("a formula that reads an option is refused once that changes", {
  withr::local_options(bend_power = 2)
  fits <- lapply(c(
    "short(gpu_glm, y ~ I(t^getOption('bend_power')), d)",
    "short(gpu_hlm, y ~ I(t^getOption('bend_power')), d, 'g')"
  ), fit_in_frame)
  withr::local_options(bend_power = 3)
  for (fit in fits) {
    expect_error(predict(fit), "`I\\(t.*no longer gives the values that were fitted")
    expect_s3_class(summary(fit), "data.frame")
  }
})

test_that("a fit with no copies of its helpers is refused once they change", {
  local_globals(bend = global_bend(2), bend_shift = 1)
  as_released <- function(fit) {
    fit$probe <- NULL
    if (inherits(fit, "gpubayes_glm")) fit$coding$scope <- globalenv()
    if (!inherits(fit, "gpubayes_glm")) environment(fit$coding$terms) <- globalenv()
    fit
  }
  fits <- lapply(lapply(c(
    "short(gpu_glm, y ~ bend(x), d)", "short(gpu_glm, bend(y) ~ x, d)",
    "short(gpu_glm, y ~ x + offset(bend(w)), d)", "short(gpu_glmer, y ~ (1 | bend(h) > 9), d)",
    "short(gpu_hlm, y ~ bend(x), d, 'g')", "short(gpu_hmnl, choice ~ bend(price), survey)"
  ), fit_in_frame), as_released)
  for (fit in fits) expect_identical(nrow(predict(fit)), nrow(fit$data))
  assign("bend", global_bend(4), globalenv())
  for (fit in fits) expect_error(predict(fit), "no longer gives the values that were fitted")
  aged <- fit_in_frame("short(gpu_hmnl, choice ~ price, survey, covariates = ~ bend(age))")
  aged <- as_released(aged)
  expect_silent(predict(aged))
  new <- data.frame(id = 99, task = 1, price = 1:2, age = 1)
  expect_warning(suppressMessages(predict(aged, new)), "no copy of your function in `covariates`")
  rm("bend", envir = globalenv())
  for (fit in fits[2:3]) expect_length(fitted(fit), nrow(fit$data))
})

test_that("a saved fit holds nothing else of its caller's", {
  scripts <- c(
    "g <- function(x) { x^2 }; short(gpu_glm, y ~ g(x) + sapply(w, function(v) { v }), d)",
    "fit <- gpu_glm(y ~ x, d, warmup = 5, draws = 5); update(fit, . ~ . + w)",
    "gpu_glm(y ~ x, d, weights = sapply(h, function(v) { v }), warmup = 5, draws = 5)",
    "short(gpu_glm, d$y ~ d$x)",
    "short(gpu_glm, y ~ x, as.list(d))",
    "short(gpu_glm, y ~ x, list2env(d))",
    "short(gpu_glmer, event ~ f + (1 | g), d, family = function() binomial(),
       na.action = function(x) na.omit(x), contrasts = list(f = function(n, ...) contr.sum(n)))",
    "short(gpu_glm, event ~ x, d, family = binomial(link = if (nzchar(private)) 'probit'))",
    "attr(d$x, 'source') <- environment(); d$f <- structure(factor(d$f), rule = ~private)
     list(short(gpu_glm, y ~ x + f, d), short(gpu_hlm, y ~ x + f, d, 'g'))",
    "g <- function(x) x^2
     short(gpu_hmnl, choice ~ g(price), survey, covariates = ~ sapply(age, function(v) { g(v) }))"
  )
  for (script in scripts) {
    bytes <- serialize(fit_in_frame(script), NULL)
    expect_length(grepRaw("PRIVATE-", bytes, fixed = TRUE), 0)
  }
})

test_that("update() finds the data and the helpers of a call that do.call() made", {
  frame <- new.env(parent = globalenv())
  fit <- fit_in_frame("k <- 2; short(gpu_glm, y ~ I(x^k), d, subset = quote(h > 1))", frame)
  expect_identical(fit$call[[1]], quote(gpubayes::gpu_glm))
  draws_of <- function(script) fit_in_frame(script, frame)$draws
  frame$fit <- fit
  frame$saved <- unserialize(serialize(fit, NULL))
  expect_identical(draws_of("rm(k); update(saved)"), fit$draws)
  expect_identical(
    draws_of("g <- function(v) v^3; update(fit, . ~ . + g(w), draws = 9)"),
    draws_of("k <- 2; gpu_glm(y ~ I(x^k) + g(w), d[d$h > 1, ], warmup = 5, draws = 9, seed = 1)")
  )
  expect_error(draws_of("update(saved, . ~ . + w)"), "no column `w`")
  rm("fit", envir = frame)
  rm(fit)
  gc()
  expect_length(whole_data, 0)
})
