land <- plots_of_land()
land$m <- cbind(a = sin(1:60), b = cos(1:60))
land$`odd name` <- sqrt(1:60)

expect_reproduced <- function(design) {
  for (rows in list(seq_along(design$y), c(7, 2), 5)) {
    data <- take_rows(design$data, rows)
    again <- c(
      new_regression_design(design$coding, data),
      new_outcome(design$coding, data, observation_keys("newdata"))
    )
    testthat::expect_equal(again$x, design$x[rows, , drop = FALSE])
    for (part in c("y", "trials", "offset")) {
      testthat::expect_equal(again[[part]], design[[part]][rows])
    }
    for (name in names(design$groups)) {
      group <- design$groups[[name]]
      testthat::expect_identical(again$groups[[name]]$level, group$level[rows])
      testthat::expect_equal(again$groups[[name]]$z, take_rows(group$z, rows))
    }
  }
}

test_that("fixed effects are coded as lm() codes them", {
  withr::local_options(scipen = 10)
  formulas <- list(
    y ~ 1, y ~ 0, y ~ x + w + k, y ~ 0 + x + w + f + o, y ~ x * f + flag, y ~ w:x + x, y ~ .,
    y ~ . - x - h, log(w) ~ . + x:k, y ~ (x + w + f)^2 + k, y ~ f / x - 1, y ~ -1 + flag + x,
    y ~ m + `odd name` + k, y ~ k + `odd name`, y ~ m:f, y ~ poly(x, 2) + scale(w) + factor(g),
    y ~ splines::bs(x, 4) + splines::ns(w, 2), y ~ I(x > 0 | flag) + I(w - mean(w)),
    y ~ x + (w + k - x), y ~ x + w - (x + k), y ~ relevel(factor(f), "mid") + C(o, sum),
    y ~ cut(x, 3) + I(x - ave(x, g)) + rank(w), y ~ factor(s) + x + x, scale(y) ~ m[, 2],
    y ~ poly(x, w, degree = 2), y ~ x + +w, y ~ addNA(replace(f, k == 2, NA))
  )
  for (formula in formulas) {
    design <- design_of(formula, land, grouped = FALSE)
    expect_identical(design$x, bare_matrix(model.matrix(formula, land)), label = deparse1(formula))
    expect_reproduced(design)
  }
})

test_that("wide data are coded as model.matrix() codes them", {
  wide <- cbind(land[c("y", "x")], rep(land[c("w", "f", "flag", "o", "k")], 21))
  names(wide)[-(1:2)] <- paste0("v", c(" 1", 2:105), "_")
  wide$v7_ <- C(factor(wide$v7_), sum)
  contrasts <- list(v2_ = "contr.helmert", v12_ = cbind(mine = c(1, 0, -1)), v3_ = contr.sum)
  for (formula in list(y ~ ., y ~ 0 + ., y ~ . + x:v17_ - v5_, y ~ v2_ + v3_ + v12_)) {
    design <- design_of(formula, wide, contrasts = contrasts)
    expect_identical(design$x, bare_matrix(model.matrix(formula, wide, contrasts)))
    expect_reproduced(design)
  }
  wider <- data.frame(y = 1:3, matrix(as.double(1:15000), 3))
  design <- design_of(y ~ ., wider)
  expect_identical(design$x[, -1], bare_matrix(as.matrix(wider[-1])))
  expect_identical(design_of(reformulate(names(wider)[-1], "y"), wider)$x, design$x)
  expect_lt(length(serialize(design$coding, NULL)), 2e6)
})

test_that("a design made in pieces is whole", {
  long <- plots_of_land(70000)
  expect_identical(design_of(y ~ f * o + w, long)$x, bare_matrix(model.matrix(y ~ f * o + w, long)))
})

test_that("contrasts come from the argument or the factor", {
  land$h <- C(factor(land$h), helmert, 2)
  contrasts <- list(f = "contr.sum", o = contr.treatment)
  design <- design_of(y ~ f + o + h + (f | g), land, contrasts = contrasts)
  expect_identical(design$x, bare_matrix(model.matrix(y ~ f + o + h, land, contrasts)))
  expect_identical(colnames(design$groups$g$z), c("(Intercept)", "flo", "fmid"))
  expect_reproduced(design)
  expect_warning(design_of(y ~ f, land, contrasts = list(ff = "contr.sum")), "Did you mean `f`")
  expect_warning(design_of(y ~ h, land, subset = h != "a"), "contrasts set on `h` are not used")
  expect_error(design_of(y ~ f, land, contrasts = "contr.sum"), "must be a list named by factor")
  expect_error(design_of(y ~ f, land, contrasts = list(f = diag(2))), "contrasts are unusable")
})

test_that("group terms are merged by factor", {
  design <- design_of(y ~ (1 | h) + (x | g) + (0 + f | g), land)
  expect_named(design$groups, c("g", "h"))
  expect_identical(design$groups$g, list(
    level = match(land$g, c(2, 4, 5, 10, 33)), levels = c("2", "4", "5", "10", "33"),
    z = bare_matrix(cbind(model.matrix(~x, land), model.matrix(~ 0 + f, land))), blocks = 2:3
  ))
  expect_identical(design_of(y ~ (x + w || g), land)$groups$g$blocks, c(1L, 1L, 1L))
  apart <- design_of(y ~ (f + x || g / h), land)$groups$`h:g`
  expect_identical(apart$z, bare_matrix(model.matrix(~ f + x, land)))
  expect_identical(apart$blocks, rep(1L, 4))
  expect_named(design_of(y ~ (1 | g / h), land)$groups, c("h:g", "g"))
  expect_false(design_of(y ~ (1 | g) - 1, land)$intercept)
  expect_reproduced(design_of(y ~ (poly(x, 2) | factor(g)) + (1 | cut(w, 3):h), land))
})

test_that("group terms are lme4's", {
  withr::local_options(scipen = 10)
  skip_if_not_installed("lme4")
  land$y[3] <- NA
  formulas <- list(
    y ~ x * f + (x | g) + (1 | h), y ~ (1 | h) + (1 | f) + (1 | o) + (1 | g), y ~ (1 | s:g),
    y ~ poly(x, 2) + (poly(w, 2) | g), y ~ 0 + (x + w || g), y ~ (x | g / h), y ~ (0 + f | g),
    y ~ . - g - h + (flag + o | g) + (1 | h), y ~ scale(x) + (scale(x) * w | `odd name`)
  )
  control <- lme4::lmerControl(
    check.nobs.vs.nRE = "ignore", check.nobs.vs.nlev = "ignore", check.scaleX = "ignore"
  )
  for (formula in formulas) {
    design <- suppressMessages(design_of(formula, land, subset = k > 0))
    theirs <- lme4::lFormula(formula, land, subset = k > 0, control = control)
    expect_equal(design$x, bare_matrix(theirs$X))
    expect_identical(row.names(design$data), row.names(theirs$fr))
    terms <- theirs$reTrms
    expect_named(design$groups, names(terms$flist))
    for (name in names(design$groups)) {
      group <- design$groups[[name]]
      expect_identical(group$level, as.integer(terms$flist[[name]]))
      expect_identical(group$levels, levels(terms$flist[[name]]))
      own <- names(terms$cnms) == name
      expect_identical(colnames(group$z), unlist(terms$cnms[own], use.names = FALSE))
      # A row of the data has its values at one level, so summing over levels leaves them.
      over_levels <- function(zt, q) rowsum(as.matrix(zt), rep_len(1:q, nrow(zt)))
      z <- Map(over_levels, terms$Ztlist[own], group$blocks)
      expect_equal(unname(group$z), unname(t(do.call(rbind, z))))
    }
    expect_reproduced(design)
  }
})

test_that("grouping variables have many types", {
  level <- rep(c(2L, 1L, 3L), 20)
  check <- function(labels, levels) {
    land$id <- labels[level]
    design <- design_of(y ~ (1 | id), land)
    expect_identical(design$groups$id[1:2], list(level = level, levels = levels))
    expect_reproduced(design)
  }
  check(c(-1L, 0L, 7L), c("-1", "0", "7"))
  check(c(0.5, 9, 10), c("0.5", "9", "10"))
  check(1e15 + 1:3, paste0("100000000000000", 1:3))
  check(factor(c("z", "b", "a"), c("z", "unused", "b", "a")), c("z", "b", "a"))
  check(as.Date("2020-01-01") + 0:2, paste0("2020-01-0", 1:3))
  noon <- c("2020-01-01", "2020-01-01 12:00:00", "2020-01-02")
  check(as.POSIXct("2020-01-01", "UTC") + 43200 * 0:2, noon)
  suppressMessages(check(c("a ", "b", " c"), c("a", "b", "c")))
  expect_error(check(c("a", "A", "b")), "differ only in case")
  skip_if_not_installed("bit64")
  ids <- paste0("900719925474099", 3:5)
  check(bit64::as.integer64(ids), ids)
  land$big <- bit64::as.integer64(land$k)
  expect_identical(unname(design_of(big ~ I(big^2), land)$x[, 2]), land$k^2)
})

test_that("any kind of data gives the same design", {
  formula <- y ~ x * f + (x | g)
  same <- function(design) expect_identical(design[1:7], design_of(formula, land)[1:7])
  same(design_of(formula, as.list(land)))
  same(design_of(formula, list2env(land)))
  same(design_of("y ~ x * f + (x | g)", land))
  same(with(land, design_of(y ~ x * f + (x | g))))
  expect_reproduced(with(land, design_of(y ~ m + (1 | g), offset = w)))
  expect_reproduced(design_of(land$y ~ land$x + (1 | land$g), weights = land$w))
  skip_if_not_installed("tibble")
  same(design_of(formula, tibble::as_tibble(land)))
  skip_if_not_installed("data.table")
  table <- data.table::as.data.table(plots_of_land())
  design <- design_of(formula, table)
  data.table::setorderv(table, "x")
  same(design)
  expect_identical(design$data$x, land$x)
})

test_that("weights, offset and subset are evaluated as in lm()", {
  design <- design_of(y ~ x + offset(log(w)), land, weights = k, offset = 2 * x, subset = f != "hi")
  used <- land[land$f != "hi", ]
  expect_identical(design$weights, as.double(used$k))
  expect_identical(design$offset, log(used$w) + 2 * used$x)
  expect_identical(design$data, used[c("y", "x", "w", "k")])
  expect_reproduced(design)
  expect_identical(design_of(y ~ x, land, subset = -(1:57))$y, land$y[58:60])
  expect_identical(design_of(y ~ x, land, subset = c("9", "4"))$y, land$y[c(9, 4)])
  expect_identical(row.names(design_of(y ~ x, land, subset = c(2, 2, 5))$data), c("2", "2.1", "5"))
  expect_identical(colnames(design_of(y ~ f, land, subset = f != "hi")$x), c("(Intercept)", "fmid"))
  drawn <- withr::with_seed(1, design_of(y ~ x, land, subset = sample(60, 5)))
  expect_identical(drawn$y, land$y[withr::with_seed(1, sample(60, 5))])

  wrapper <- function(formula, weights = NULL) design_of(formula, land, weights = weights)
  expect_identical(wrapper(y ~ x, land$w)$weights, land$w)
  expect_null(wrapper(y ~ x)$weights)
  doubler <- function(formula, times = 2) design_of(formula, land, weights = times * k)
  expect_identical(doubler(y ~ x)$weights, 2 * land$k)
  passer <- function(...) design_of(y ~ x, land, ...)
  expect_identical(passer(weights = w)$weights, land$w)
  expect_reproduced(do.call(design_of, list(y ~ x, land, offset = land$w)))
})

test_that("weights that look like precisions get a warning", {
  expect_warning(design_of(y ~ x, land, weights = 30 * w), "60 rows count as 1,.*too narrow")
  expect_warning(design_of(y ~ x, land, weights = 1 / (0 * w + 0.5)^2), "count as 240")
  expect_warning(design_of(w ~ x, land, "gamma", weights = w / 10), "too wide")
  expect_silent(design_of(y ~ x, land, weights = w / mean(w)))
  expect_silent(design_of(y ~ x, land, weights = k + 5))
  expect_silent(design_of(k ~ x, land, "poisson", weights = 30 * w))
})

test_that("rows with missing values are dropped and counted", {
  land$y[1] <- land$x[2:3] <- land$g[3:4] <- land$k[5] <- NA
  land$f[6] <- ""
  expect_message(
    design <- design_of(y ~ poly(x, 2) + f + (1 | g), land),
    "Dropped 5 of 60 rows with missing values, in `y` \\(1\\), `poly\\(x, 2\\)` \\(2\\), `f`.*`g`"
  )
  expect_identical(design$dropped, 5L)
  expect_identical(row.names(design$data), as.character(c(5, 7:60)))
  expect_equal(design$x[, 2], poly(land$x[-(2:3)], 2)[-c(1, 2, 4), 1])
  expect_reproduced(design)
  expect_silent(design_of(w ~ is.na(x) + k, land, subset = -5))
  expect_message(design_of(w ~ 1, land, weights = k), "Dropped 1 of 60")
  excluded <- suppressMessages(design_of(y ~ 1, land, na.action = "na.exclude"))
  expect_identical(excluded$coding$na_action, structure(1L, class = "exclude"))
  for (action in list(na.fail, na.pass, NULL)) {
    expect_error(design_of(w ~ x, land, na.action = action), "has NA in `x` \\(row 2, as do 1 more")
  }
  expect_error(design_of(w ~ I(x - mean(x)), land), "Every row has a missing value, in `I\\(x -")
})

test_that("a fault is named with its row in the data", {
  land$k[9] <- -2
  expect_error(design_of(k ~ x, land, "poisson", subset = 5:60), "`k` is -2 in row 9")
  expect_error(design_of(y ~ x, land, weights = k, subset = 5:60), "-2 in `weights` \\(row 9\\)")
  expect_error(design_of(y ~ I(1 / (k + 2)), land, subset = 5:60), "has Inf in .* \\(row 9\\)")
  expect_error(design_of(y ~ offset(log(k + 2)), land), "has -Inf in .* \\(row 9\\)")
  expect_error(design_of(y ~ I(1e9 * w):I(1e9 * s), land), "below 1e15")
})

test_that("bad formulas and arguments are refused", {
  refused <- function(message, formula, ...) expect_error(design_of(formula, land, ...), message)
  refused("response on the left", ~x)
  refused("use gpu_glm\\(\\)", y ~ x, grouped = TRUE)
  refused("`\\(1 \\| g\\)`, so it needs gpu_glmer", y ~ (1 | g), grouped = FALSE)
  refused("no column `flg`.*Did you mean `flag`", y ~ flg)
  refused("no column `gg`", y ~ (1 | gg))
  refused("also on the right side", y ~ y + x)
  refused("cannot be used there", y ~ x:(1 | g) + (1 | h))
  refused("cannot be used there", y ~ (offset(x) | h))
  refused("cannot be used there", y ~ ar1(0 + o | g) + (1 | h))
  refused("two bars", y ~ 1 | g + 1 | h)
  refused("must name a grouping variable", y ~ (x | 1))
  refused("`\\(0 \\| g\\)` has no coefficients", y ~ (0 | g))
  refused("varies by `g` in two terms that are alike", y ~ (x | g) + (1 + x | g))
  refused("vary by `g`; the limit is 20", y ~ (factor(x) | g))
  refused("vary by `g`; the limit is 20", y ~ (h * f | g) + (0 + poly(x, 9) | g))
  refused("`g` has only one level", y ~ (1 | g), subset = g == 2)
  refused("`f` has only one level", y ~ f, subset = f == "hi")
  refused("Column `m` must be a vector", y ~ (1 | m))
  refused("offset `f` must be one column of numbers", y ~ offset(f))
  refused("without quotes", y ~ x, weights = "w")
  refused("for each of the 60 rows", y ~ x, weights = 1:3)
  refused("no column `ww`", y ~ x, weights = w * ww)
  refused("0 in every row", y ~ x, weights = 0 * w)
  refused("leaves no rows", y ~ x, subset = x > 99)
  refused("`subset` must be", y ~ x, subset = 61)
  refused("0s and 1s", y ~ x, subset = flag + 0)
  refused("0s and 1s", y ~ x, subset = replace(flag + 0, 3, NA))
  refused("one of 1, 2 or 3 for every row", y ~ x, subset = as.integer(o))
  refused("has fractions", y ~ x, subset = w)
  expect_length(design_of(y ~ x, land, subset = c(1, 1, 3:60))$y, 60)
  refused("`na.action` must be a function", y ~ x, na.action = "omit")
  expect_error(design_of(absent ~ x), "Is `data` missing")
  expect_error(design_of(y ~ x, land[0, ]), "no rows")
  expect_message(design_of(y ~ . + (1 | g), land), "write `. - g`")
})

test_that("a design too large to hold is refused by name", {
  many <- data.frame(y = 0, id = as_factor(1:1e5, as.character(1:1e5)), a = gl(500, 200))
  expect_error(design_of(y ~ a + id, many), "GB.*`id`.*\\(1 \\| id\\)")
  expect_error(design_of(y ~ a:factor(as.integer(id) %% 499), many), "GB.*`a:factor")
  expect_error(design_of(y ~ id, many[1:11000, ]), "`id` has 11,000 levels")
})

test_that("the coding keeps the constants it needs, and not the caller's data", {
  make <- function() {
    ballast <- runif(1e5)
    power <- 2
    outside <- land$w
    design_of(y ~ I(x^power) + outside + (x | g), land)$coding
  }
  coding <- unserialize(serialize(make(), NULL))
  expect_identical(ls(coding$scope), "power")
  expect_lt(length(serialize(coding, NULL)), 1e4)
  new <- new_regression_design(coding, data.frame(x = 3, outside = 1), character())
  expect_identical(unname(new$x), cbind(1, 9, 1))
})
