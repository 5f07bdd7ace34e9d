land <- plots_of_land()

with_column <- function(data, name, values) {
  as_table(replace(as.list(data), name, list(values)), nrow(data))
}

one_column <- function(name, values, ...) {
  with_column(data.frame(row = seq_along(values), ...), name, values)
}

# Returns functions that give the design matrix of new rows, one for each kind of coding.
coders <- function(formula, data) {
  regression <- regression_design(NULL, environment(), formula, data, "gaussian", NULL, FALSE)
  panel <- unit_design(formula, data, "g")$coding
  list(
    function(new) unname(new_regression_design(regression$coding, new)$x),
    function(new) {
      x <- new_units(panel, with_column(new, "g", rep(1, nrow(new))))$design(seq_len(nrow(new)))
      unname(x[, -ncol(x), drop = FALSE])
    }
  )
}

test_that("missing codes are missing", {
  codes <- replace(land$x, 1:3, c(99, -8, -9))
  coded <- spss(codes, c(Refused = 99), na_values = 99, na_range = c(-9, -7))
  for (formula in c(y ~ v, v ~ w, y ~ I(v^2), y ~ offset(v), y ~ (1 | v))) {
    expect_message(got <- design_of(formula, with_column(land, "v", coded)), "Dropped 3 of 60")
    want <- design_of(formula, transform(land, v = x)[-(1:3), ])
    expect_identical(got[1:7], want[1:7])
  }
  data <- with_column(land, "v", coded)
  expect_message(design_of(y ~ x, data, weights = ceiling(abs(v))), "Dropped 3")
  expect_message(design_of(y ~ data$v, land), "Dropped 3")
  expect_error(unit_design(y ~ v, data, "g"), "NA in `v` \\(row 1, as do 2 more")
  expect_error(unit_design(v ~ w, data, "g"), "NA in `v`")
  expect_error(unit_design(y ~ w, data, "v"), "`v` is missing in rows 1, 2 and 3")
  for (code in coders(y ~ v, transform(land, v = x))) expect_error(code(data), "NA in `v`")
  price <- spss(replace(small_survey$price, 2, 99), na_values = 99)
  expect_error(survey_design(with_column(small_survey, "price", price)), "NA in `price` \\(row 2")
  undeclared <- with_column(land, "v", spss(codes, c("Don't know" = 99)))
  expect_warning(design_of(y ~ v, undeclared), "`v` has 99 .* does not declare missing")
})

test_that("a fully labelled predictor is a factor, given as codes or as labels", {
  labels <- c(lo = 10, mid = 20, hi = 50, Refused = 99)
  data <- with_column(land, "f", spss(unname(labels[land$f]), labels, na_values = 99))
  said <- capture_messages(both <- coders(y ~ f, data))
  expect_match(said, "`f` has value labels \\(\"lo\", \"mid\" and \"hi\"\\), so it is a factor")
  forms <- list(c(50, 10), c("hi", "lo"), factor(c(50, 10)), spss(2:1, c(lo = 1L, hi = 2L)))
  for (code in both) {
    for (new in forms) expect_identical(code(one_column("f", new)), cbind(1, 0, c(1, 0)))
    expect_error(code(one_column("f", c("hi", "top"))), "\"top\" in `f` \\(row 2")
    expect_error(code(one_column("f", 30)), "knows only the levels")
    expect_error(code(one_column("f", spss(50, c(top = 50)))), "\"top\" .* but was \"hi\"")
  }
  for (code in coders(y ~ as.numeric(f) + I(f == 20), data)) {
    expect_identical(code(one_column("f", c("hi", "mid"))), cbind(1, c(50, 20), 0:1))
  }
  expect_length(design_of(y ~ x, data, subset = f == 20)$y, sum(land$f == "mid"))
  expect_identical(design_of(y ~ x, data, subset = f != "hi")$y, land$y[land$f != "hi"])
  expect_length(design_of(y ~ x, data, subset = f %in% c("lo", "hi"))$y, sum(land$f != "mid"))
  for (code in coders(y ~ f, land)) expect_identical(code(data), code(land))
  swapped <- with_column(land, "f", spss(land$flag + 1, c("2" = 1, "1" = 2)))
  code <- suppressMessages(coders(y ~ f, swapped))[[1]]
  expect_error(code(one_column("f", 1)), "could be the fitted codes or their labels")
})

test_that("labels on some values leave numbers, and labels name groups", {
  data <- with_column(land, "k", spss(land$k + 0, c(never = 0, always = 10)))
  expect_identical(expect_silent(design_of(y ~ k, data))$x, design_of(y ~ k, land)$x)
  data <- with_column(land, "o", spss(as.double(land$o), c(north = 1, east = 2, west = 3)))
  expect_identical(expect_silent(design_of(o ~ x, data))$y, as.double(land$o))
  design <- design_of(y ~ (1 | o), data)
  expect_identical(design$groups$o$levels, c("north", "east", "west"))
  for (new in list(c(3, 1, 7), c("west", "1", "south"))) {
    expect_message(groups <- new_regression_design(design$coding, data.frame(o = new))$groups)
    expect_identical(groups$o$level, c(3L, 1L, 4L))
  }
  units <- unit_design(y ~ x, data, "o")
  expect_identical(units$ids, c("1", "2", "3"))
  new <- new_panel_table(units$coding, data.frame(o = c("west", "south"), x = 0))
  expect_identical(new_units(units$coding, new)$ids, c("3", "south"))
})

test_that("answers coded 1 for Yes and 2 for No mean what they say", {
  yes_no <- function(flags) spss(2 - flags, c(Yes = 1, No = 2))
  data <- with_column(land, "flag", yes_no(land$flag))
  expect_message(design <- design_of(flag ~ x, data, "logit"), "\"Yes\" is the success")
  expect_identical(design$y, land$flag + 0)
  outcome <- new_outcome(design$coding, data.frame(flag = 1:2), observation_keys("newdata"))
  expect_identical(outcome$y, c(1, 0))
  survey <- with_column(small_survey, "choice", yes_no(small_survey$choice))
  expect_same_design(survey_design(survey), survey_design())
})

test_that("new times take the fitted class, zone and unit", {
  at <- function(text, zone) as.POSIXct(text, zone)
  same <- function(formula, fitted, want, ...) {
    for (code in coders(formula, with_column(land, "t", fitted))) {
      for (new in list(...)) expect_equal(code(one_column("t", new))[, 2], want)
      expect_error(code(one_column("t", 3)), "a plain column in `newdata`, but was")
    }
  }
  day <- as.Date("2024-03-05")
  same(
    y ~ t, day + land$k, as.double(day), at("2024-03-05", "Asia/Tokyo"), "2024-03-05",
    as.POSIXlt("2024-03-05 23:00", "America/Denver"), structure(19787L, class = c("IDate", "Date"))
  )
  midnight <- at("2024-03-05", "Asia/Tokyo")
  same(y ~ t, as.POSIXlt(midnight + 3600 * land$k), as.double(midnight), day, "2024-03-05 00:00")
  same(y ~ as.numeric(format(t, "%H")), midnight + 3600 * land$k, 9, at("2024-03-05", "UTC"))
  same(y ~ t, as.difftime(land$w, units = "hours"), 48, as.difftime(2, units = "days"))
  # The unit of a difference of times depends on its size.
  hours <- transform(land, t = midnight + 3600 * (k + 1))
  for (code in c(coders(y ~ I(t - midnight), hours), coders(y ~ as.numeric(t - midnight), hours))) {
    expect_equal(code(data.frame(t = midnight + 3 * 86400))[, 2], 72)
  }
  by_day <- design_of(y ~ (1 | t), transform(land, t = day + flag))$coding
  expect_identical(new_regression_design(by_day, data.frame(t = midnight + 9e4))$groups$t$level, 2L)
})

test_that("a difference of times keeps its unit in a call of its own", {
  start <- as.POSIXct("2024-03-05", "UTC")
  for (code in coders(y ~ difftime(t, start), transform(land, t = start + 60 * (k + 1)))) {
    expect_equal(code(data.frame(t = start + 86400))[, 2], 1440)
  }
})

test_that("64-bit integers need no package", {
  ids <- long_integers(c(2097152, -1, 0, -2097153, NA, 0), c(1, -5, NA, -1, 0, 7))
  digits <- c("9007199254740993", "-5", "2147483648", "-9007199254740993", NA, "7")
  expect_identical(key_labels(ids), digits)
  expect_identical(levels(clean_key(ids, "id")), digits[c(4, 2, 6, 3, 1)])
  data <- with_column(land, "k", long_integers(-(land$k < 2), land$k - 2))
  data <- with_column(data, "g", long_integers(2^30, land$g))
  design <- design_of(y ~ k + (1 | g), data, subset = -1)
  expect_identical(unname(design$x[, 2]), land$k[-1] - 2)
  expect_identical(design$groups$g$levels[1:2], paste0("461168601842738790", c(6, 8)))
  again <- new_regression_design(design$coding, design$data)
  expect_identical(again$groups$g$level, design$groups$g$level)
  expect_identical(unit_design(k ~ x, data, "g")$ids, design$groups$g$levels)
})

test_that("ids that doubles cannot hold get a warning", {
  land$g <- 1e18 + 1024 * land$g
  expect_warning(design_of(y ~ (1 | g), land), "`g` has ids above 2\\^53")
  expect_warning(design_of(y ~ factor(g), land), "`g` has ids above 2\\^53")
  expect_warning(unit_design(y ~ x, land, "g"), "`g` has ids above 2\\^53")
})

test_that("text in the wrong encoding is read, and its column named", {
  for (encoding in c("unknown", "UTF-8")) {
    town <- `Encoding<-`(ifelse(land$flag, "Z\xfcrich", "Bern"), encoding)
    for (values in list(town, as_factor(land$flag + 1L, town[match(0:1, land$flag)]))) {
      data <- with_column(land, "town", values)
      expect_warning(design <- design_of(y ~ (1 | town), data), "`town` has text .*encoding")
      expect_identical(design$groups$town$levels, c("Bern", "Z\u00fcrich"))
      expect_warning(unit_design(y ~ town, data, "g"), "`town` has text that is not valid UTF-8")
    }
  }
})

test_that("a factor's levels may differ only in case", {
  land$f <- c(lo = "aa", mid = "Aa", hi = "AA")[land$f]
  expect_error(design_of(y ~ f, land), "differ only in case.*make the column a factor")
  expect_warning(design_of(y ~ factor(f), land), "kept apart")
  land$f <- factor(land$f, c("AA", "Aa", "aa"))
  expect_length(capture_warnings(both <- coders(y ~ f, land)), 2)
  for (code in both) {
    expect_identical(expect_silent(code(data.frame(f = c("Aa", "aa")))), cbind(1, diag(2)))
  }
})

test_that("quantities and dates as text get a warning", {
  for (form in c("%d%%", "$1.%d/mo", "%d kg", "1 20%d,5")) {
    expect_warning(as_categories(sprintf(form, 1:4), "x"), "`x` is text .*Convert it to numbers")
  }
  for (form in c("2024-01-0%d", "%d/1/24", "%d Jan 2024", "2024-01-05T0%d:30:00Z", "%d:30")) {
    expect_warning(as_categories(sprintf(form, 1:4), "x"), "Convert it to dates or times")
  }
  for (labels in list(c("1st", "2nd", "3rd"), c("18-24", "25-34"), c("r1", "r2"), month.abb)) {
    expect_silent(as_categories(labels, "x"))
  }
})

test_that("long tables may have blank rows, other capitals and Yes or No", {
  clean <- transform(small_survey, none = c(0, 0, 1), age = id %% 4)
  formula <- choice ~ brand + price
  want <- survey_design(clean, formula, none = "none")
  saved <- transform(clean, none = c("No", "no ", "Yes"))[c(1:3, NA, 4:72, NA), ]
  saved$brand[is.na(saved$brand)] <- ""
  names(saved)[c(1, 2, 6)] <- c("ID", "Task", "NONE")
  expect_message(got <- survey_design(saved, formula, none = "none"), "Skipped 2 blank rows")
  expect_same_design(got, want)
  expect_message(new <- new_panel_table(want$coding, saved), "2 blank rows of `newdata`")
  expect_identical(whole_design(new_choices(want$coding, new)), whole_design(want))
  ages <- function(data, table = NULL) {
    covariate_design(~age, data, table, "id", want$ids, "respondents")$z
  }
  expect_identical(ages(saved), ages(clean))
  expect_identical(ages(saved, data.frame(Id = 1:6, age = 1:6 %% 4)), ages(clean))
  expect_identical(suppressMessages(unit_design(price ~ age, saved, "id"))$ids, want$ids)
  saved$price[5] <- NA
  expect_error(suppressMessages(survey_design(saved, formula, none = "none")), "`price` \\(row 5")
  saved$NONE[1] <- "maybe"
  expect_error(suppressMessages(survey_design(saved, formula, none = "none")), "`NONE` is text")
})

test_that("a fit of version 0.5.0 reads columns as that version did", {
  data <- with_column(land, "o", spss(as.double(land$o), c(a = 1, b = 2, c = 3)))
  data <- with_column(data, "k", spss(land$k + 0, na_values = 3))
  expect_warning(
    design <- with_released_reading(design_of(y ~ o + k + paste(s, f) + (f || g), data)),
    "`k` has the missing codes 3"
  )
  expect_identical(unname(design$x[, 2:3]), cbind(as.double(land$o), land$k))
  expect_identical(design$groups$g$blocks, c(1L, 3L))
  expect_warning(again <- new_regression_design(design$coding, data), "Fit the model again")
  expect_identical(again$x, design$x)
  expect_identical(again$groups$g[1:4], design$groups$g)
})

test_that("a choice and `none` follow labels that are sentences, or that reverse 0 and 1", {
  for (labels in list(c("Would buy" = 1, "Would not buy" = 2), c(Yes = 0, No = 1))) {
    choice <- spss(unname(labels[2 - small_survey$choice]), labels)
    expect_same_design(survey_design(with_column(small_survey, "choice", choice)), survey_design())
  }
  keys <- list(table = "data", id = c(1, 1), task = c(1, 1))
  unclear <- spss(1:2, c(Taken = 1, Left = 2))
  expect_error(read_response(unclear, "y", keys), "do not say which alternative was chosen")
  marks <- function(labels) none_rows(one_column("n", spss(unname(labels), labels)), "n", keys)
  for (labels in list(
    c(Yes = 0, No = 1), c("No purchase" = 1, Purchase = 0), c("Would not buy" = 2, "Would buy" = 1),
    c("None of these" = 1, Product = 0)
  )) {
    expect_identical(marks(labels), c(TRUE, FALSE))
  }
})

test_that("the fitted column's missing codes are missing in new data", {
  for (labels in list(NULL, c(Refused = 99))) {
    data <- with_column(land, "v", spss(land$x, labels, na_values = 99, na_range = c(-9, -7)))
    for (code in c(coders(y ~ v, data), coders(y ~ I(v^2), data))) {
      for (new in c(99, -8)) {
        expect_message(expect_error(code(data.frame(v = c(1, new))), "NA in"), "declare missing")
      }
      expect_identical(code(data.frame(v = 1)), cbind(1, 1))
    }
  }
  coding <- unit_design(v ~ w, data, "g")$coding
  new <- data.frame(g = 1, w = 0, v = c(1, 99))
  expect_message(expect_error(new_units(coding, new), "NA in `v`"), "declare missing")
})

test_that("distinct times are distinct groups, ids and levels", {
  autumn <- .POSIXct(1730602800 + 3600 * 1:4, "America/New_York")
  clocks <- c("", " 01:00:00 -0400", " 01:00:00 -0500", " 02:00:00")
  expect_identical(key_labels(autumn), paste0("2024-11-03", clocks))
  for (times in list(autumn, .POSIXct(1704078000 + c(0, 0.1, 0.25, 1), "UTC"))) {
    data <- with_column(land, "at", rep(times, 15))
    for (formula in c(y ~ (1 | at), y ~ (1 | factor(at)))) {
      design <- design_of(formula, data)
      expect_identical(design$groups[[1]]$level, rep(1:4, 15))
      new <- data.frame(at = .POSIXct(as.double(times[3:2]), "Asia/Tokyo"))
      expect_identical(new_regression_design(design$coding, new)$groups[[1]]$level, 3:2)
    }
    expect_identical(unique(unit_design(y ~ x, data, "at")$ids), key_labels(times))
    for (code in coders(y ~ factor(at), data)) {
      expect_identical(code(data.frame(at = times)), cbind(1, diag(4)[, -1]))
    }
    wide <- data.frame(id = times, a = 1, b = 2, choice = 1)
    expect_identical(choice_data(wide, "wide", attributes = list(x = c("a", "b")))$task, rep(1L, 8))
  }
})
