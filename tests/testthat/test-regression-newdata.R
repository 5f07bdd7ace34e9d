land <- plots_of_land()
coded <- function(design, ..., .with = list()) {
  do.call(new_regression_design, c(list(design$coding, data.frame(...)), .with))
}

test_that("new rows get the fitted constants, in group terms too", {
  design <- design_of(y ~ splines::ns(w, 2) + I(x - mean(x)) + (poly(x, 2) | g), land)
  new <- coded(design, x = c(5, 0), w = c(1, 3), g = 2)
  expect_equal(c(new$x[, 2:3]), c(predict(splines::ns(land$w, 2), c(1, 3))))
  expect_equal(new$x[, 4], c(5, 0) - mean(land$x))
  expect_equal(c(new$groups$g$z[, 2:3]), c(predict(poly(land$x, 2), c(5, 0))))
})

test_that("new groups follow the known ones", {
  design <- design_of(y ~ (1 | h) + (1 | h:s), land)
  said <- capture_messages(
    new <- coded(design, h = c("n1", "b", "n1", "n2"), s = c("0.5", "1e+05", "0.5", "7"))$groups
  )
  expect_match(said, "`h` has \"n1\" and \"n2\" in `newdata` .* a new group", all = FALSE)
  expect_identical(new$h[c("level", "levels", "known")], list(
    level = c(5L, 2L, 5L, 6L), levels = c(letters[1:4], "n1", "n2"), known = 4L
  ))
  expect_identical(new$`h:s`$level, c(9L, 4L, 9L, 10L))
  expect_error(coded(design, h = "B", s = 0.5), "differ only in case")
  expect_error(coded(design, h = c("a", NA), s = 0.5), "NA in `h` \\(row 2 of `newdata`\\)")
})

test_that("unwanted groups need no columns", {
  design <- design_of(y ~ x + (w | g) + (1 | h), land)
  expect_named(coded(design, x = 1, h = "a", .with = list(groups = "h"))$groups, "h")
  expect_length(coded(design, x = 1, .with = list(groups = NULL))$groups, 0)
  expect_error(coded(design, x = 1, h = "a", g = 2), "`newdata` has no column `w`")
})

test_that("new values take the fitted types, or are named", {
  land$day <- as.Date("2020-01-01") + land$k
  land$m <- cbind(a = land$x, b = land$w)
  design <- design_of(y ~ f + factor(g) + flag + o, land)
  want <- design$x[1, , drop = FALSE]
  typed <- with(land[1, ], coded(design, f = factor(f), g = paste(g), flag = +flag, o = paste(o)))
  expect_identical(typed$x, want)
  expect_error(coded(design_of(y ~ f, land), f = c("lo", "mod")), "\"mod\" in `f` \\(row 2.*`mid`")
  expect_error(coded(design_of(y ~ factor(g), land), g = 3), "knows only the levels")
  expect_error(coded(design_of(y ~ x, land), x = c(1, NA)), "NA in `x` \\(row 2 of `newdata`\\)")
  expect_error(coded(design_of(y ~ x, land), x = NA), "NA in `x`")
  expect_error(coded(design_of(y ~ log(w), land), w = "1"), "`w` is text")
  expect_error(coded(design_of(y ~ day, land), day = 3), "a plain column .* but was Date")
  by_matrix <- design_of(y ~ m, land)
  expect_identical(unname(coded(by_matrix, m = I(cbind(b = 3, a = 2)))$x), cbind(1, 2, 3))
  expect_error(coded(by_matrix, m = 1), "was a matrix of 2 columns")
})

test_that("variables that new rows cannot reproduce are named", {
  expect_warning(coded(design_of(y ~ rank(x), land), x = 1:2), "depends on the other rows")
  expect_error(coded(design_of(y ~ land$x, land), x = 1:60), "`land\\$x` was not taken from")
})

test_that("offsets are worked out from the new rows, or given", {
  offset <- function(design, given = NULL) {
    coded(design, w = c(1, 10), .with = list(offset = given))$offset
  }
  expect_null(offset(design_of(k ~ 1, land)))
  in_formula <- design_of(k ~ offset(log(w)), land)
  expect_identical(offset(in_formula), log(c(1, 10)))
  expect_identical(offset(in_formula, 2), c(2, 2))
  expect_identical(offset(design_of(k ~ 1, land, offset = log(w))), log(c(1, 10)))
  outside <- design_of(k ~ offset(w), land, offset = log(land$w))
  expect_error(offset(outside), "Give `offset`")
  expect_identical(offset(outside, 3:4), c(4, 14))
  expect_error(offset(outside, 1:3), "a number for each row")
  expect_error(offset(design_of(k ~ 1, land, offset = x)), "or add `x`")
})

test_that("a new binomial response is read as the fitted one was", {
  land$n <- land$k + 2
  keys <- observation_keys("newdata")
  answer <- function(design, ...) new_outcome(design$coding, data.frame(...), keys)
  trials <- function(design, ...) new_trials(design$coding, data.frame(...), keys)
  counts <- design_of(cbind(k, n - k) ~ 1, land, "logit")
  expect_identical(answer(counts, k = 1, n = 4), list(y = 0.25, trials = 4))
  expect_identical(trials(counts, k = 0, n = 4), 4)
  expect_null(trials(counts, n = 4))
  expect_null(trials(counts, k = NA, n = 4))
  expect_error(answer(counts, n = 4), "needs the response, but has no column `k`")
  expect_error(answer(counts, k = 5, n = 4), "is 5, -1 in row 1")
  shares <- design_of(k / n ~ 1, land, "logit", weights = n)
  expect_identical(shares[c("y", "trials", "weights")], counts[c("y", "trials", "weights")])
  expect_identical(answer(shares, k = c(0, 3), n = 3), list(y = c(0, 1), trials = c(3, 3)))
  expect_identical(trials(shares, n = 7), 7)
  land$said <- ifelse(land$flag, "yes", "no")
  expect_message(labels <- design_of(said ~ 1, land, "probit"), "\"yes\" is the success")
  expect_identical(answer(labels, said = "yes"), list(y = 1, trials = 1))
  expect_error(answer(labels, said = "maybe"), "knows only the levels")
  expect_identical(trials(labels, x = 1:2), c(1, 1))
})

test_that("a row that the data cannot determine gets a warning", {
  seen <- land[!(land$f == "mid" & land$flag), ]
  seen$both <- 1e6 + 3 * seen$x - seen$w
  seen$fixed <- 5
  fit <- suppressMessages(brief_regression(y ~ f * flag + x + w + both + fixed, seen))
  expect_silent(predict(fit, seen))
  new <- seen[1:4, ]
  new[2, c("f", "flag")] <- list("mid", TRUE)
  warned <- "prediction for row 2 of `newdata`.*`fmid:flagTRUE`"
  expect_warning(predict(fit, new), warned, class = "gpubayes_not_estimable")
  fit$aliases <- NULL
  expect_warning(predict(fit, new, summary = FALSE), warned)
  new$both[3] <- new$both[3] + 0.1
  new$fixed[4] <- 6
  expect_warning(predict(fit, new), "rows 2, 3 and 4 .*`both`.*`fixed`")
})
