test_backends("values are unchanged by upload and download", precisions = both_precisions, {
  withr::local_seed(1)
  for (n in awkward_lengths) {
    x <- rep_len(c(special_values, rnorm(100)), n)
    v <- gpu_vector(x)
    expect_equal(length(v), n)
    expect_identical(storage_of(v), precision)
    expect_same(as.numeric(v), stored(x))
    expect_same(as.vector(gpu_vector(x > 0)), x > 0)
  }
  expect_same(1 / as.numeric(gpu_vector(c(0, -0))), c(Inf, -Inf))
  expect_same(as.vector(gpu_vector(c(a = 1L, b = NA))), c(1, NA))
  expect_same(as.integer(gpu_vector(c(1.75, -2.5, NA))), c(1L, -2L, NA))
  expect_same(as.logical(gpu_vector(c(2, 0, NaN))), c(TRUE, FALSE, NA))
  expect_same(as.numeric(gpu_vector(c(TRUE, NA))), c(1, NA))
  expect_same(as.vector(gpu_vector(1:2), "list"), list(1, 2))
})

test_backends("a precision lasts until another is named", precisions = both_precisions, {
  double <- gpu_vector(pi, "double")
  single <- gpu_vector(double, "single")
  expect_same(as.numeric(gpu_vector(double)), pi)
  expect_same(as.numeric(gpu_vector(single, "double")), to_float(pi))
  results <- list(gpu_vector(single), single * pi, single * (double > 0), single + double, -double)
  expect_identical(vapply(results, storage_of, ""), rep(c("single", "double"), c(3, 2)))
  expect_identical(storage_of(gpu_vector(TRUE, "single")), "logical")
  expect_same(as.numeric(stats::dnorm(double)), dnorm(pi))
})

test_that("values that cannot be stored are refused, with advice", {
  expect_error(gpu_vector(factor(1:2)), "not a factor.*as.integer\\(x\\)")
  expect_error(gpu_vector(c("1", "2")), "not a character vector.*as.numeric\\(x\\)")
  expect_error(gpu_vector(list(1, 2)), "unlist\\(x\\)")
  expect_error(gpu_vector(cars), "one column")
  expect_error(gpu_vector(as.Date("2020-01-01")), "not a Date")
  expect_error(gpu_vector(diag(2)), "not a matrix.*as.vector\\(x\\)")
  expect_error(gpu_vector(1i), "Re\\(x\\) and Im\\(x\\)")
  expect_error(gpu_vector(NULL), "not NULL")
  expect_error(gpu_vector(1, "half"), "`precision` must be \"double\" or \"single\"")
  v <- gpu_vector(1:4)
  for (operand in list("1", diag(2), list(1), 1i, structure(1, class = "other"))) {
    expect_error(v + operand, class = "gpubayes_error")
  }
  expect_error(gpu_ifelse(v > 1, "a", 0), "`yes` must be a numeric or logical vector")
  expect_error(gpu_var(diag(2)), "as.vector\\(x\\)")
  expect_error(sum(v, na.rm = NA), "`na.rm` must be TRUE or FALSE")
  expect_error(gpu_rnorm(1, resident = NA), "`resident` must be TRUE or FALSE")
  expect_error(gpu_rt(1, 3, ncp = 1, resident = "yes"), "`resident` must be TRUE or FALSE")
})

test_that("printing is short", {
  local_gpu_options(device = "cpu", precision = "double")
  v <- gpu_vector(1:1e5 / 2)
  expect_identical(capture.output(print(v, n = 3)), c(
    "<gpu_vector of 100,000 doubles on the CPU>", "[1] 0.5 1.0 1.5", "... and 99,997 more"
  ))
  expect_identical(capture.output(v[0]), "<gpu_vector of 0 doubles on the CPU>")
  expect_identical(capture.output(v[1] > 0), c("<gpu_vector of 1 logical on the CPU>", "[1] TRUE"))
  expect_output(str(list(v = v)), "v: <gpu_vector of 100,000 .*> 0.5 1 1.5 2 2.5 \\.\\.\\.$")
  expect_identical(format(v[1:2], nsmall = 2), c("0.50", "1.00"))
})

test_backends("base R gives the right answer", on = main_backends(), {
  x <- c(0.3, -1.2, NA, 0.1 + 0.2, 4, -1.2, 2.5, 0)
  y <- c(1, 0, 2, 5, 3, 1, 8, 2)
  v <- gpu_vector(x)
  w <- gpu_vector(y)
  for (call in expression(
    c(x, y), c(1, x), append(x, y, 2), rep(x, 2), rep(x, each = 2), rep(y, y), rep_len(x, 11),
    unique(x), duplicated(x), table(x), table(x > 0), factor(y), match(0.3, x), x %in% 0.3,
    order(x), order(x > 0, y), rank(y), which(x > 0), which.max(x), is.unsorted(y), diff(x),
    ifelse(x > 0, y, -1), ifelse(x > 0, "up", "down"), ifelse(x, 1, 2), pmin(x, y), pmax(0, x),
    pmin(x, 1, na.rm = TRUE), xor(x > 0, y > 1), max(0, y), range(-1, y), sum(1, y),
    var(y), sd(x, na.rm = TRUE), cor(x, y, "complete"), weighted.mean(y, y), IQR(y), mad(y),
    fivenum(x), ecdf(y)(2), cut(x, 3), findInterval(x, 0:2), tabulate(y), density(y)$y,
    cbind(x, y), rbind(x, 1), t(x), matrix(x, 2), outer(x, y), outer(x, y, "+"), y %*% y,
    as.matrix(x), as.list(x), as.character(x), paste(x), sprintf("%.1f", x), sapply(x, sqrt),
    mapply(max, x, y), tapply(x, y > 1, sum), lapply(split(x, y > 1), as.vector), letters[y],
    data.frame(x, y), as.data.frame(x), setNames(x, letters[1:8]), unname(x), replace(x, 2, 9),
    `dim<-`(x, c(2, 4)), `length<-`(x, 10), `length<-`(x, 2), Mod(fft(y)), c(na.omit(x)),
    stats::dnorm(x), sum(stats::dnorm(y) * y), gpu_pnorm(stats::dnorm(x)), stats::qnorm(0.3, x),
    all.equal(x, x + 1e-12), all.equal(x, y), coef(lm(y ~ x)), coef(lm(y ~ x + I(x^2))),
    coef(lm(b ~ a, list2DF(list(a = x, b = y)))), format(list2DF(list(a = x))[2:3, , drop = FALSE])
  )) {
    got <- suppressWarnings(as_plain(eval(call, list(x = v, y = w))))
    expect_equal(got, suppressWarnings(eval(call)), tolerance = 1e-14, label = deparse1(call))
  }
  expect_true(all.equal(v, x))
  withr::local_pdf(NULL)
  expect_silent(plot(v, w))
  expect_silent(plot(v))
  expect_same(as.numeric(v), x)
})

test_backends("a plain result that inherited the class still works", on = main_backends(), {
  withr::local_pdf(NULL)
  x <- c(1, 0, 2, 5, 3, 1, 18, 2)
  square <- function(x) structure(x, dim = c(2, 4))
  for (call in expression(
    2 * fft(x), -fft(x), exp(fft(x)), fft(x)[2], sum(fft(x)), is.na(fft(x)), as.vector(fft(x)),
    capture.output(fft(x), str(fft(x))), convolve(x, x), boxplot(x, x + 1)$stats[3, ],
    structure(x, dim = c(2, 4))[, 2], `storage.mode<-`(x, "character") == "2",
    mean(fft(x)), rev(fft(x)), head(fft(x), 2), tail(fft(x), 2), fft(x)[[2]], anyNA(fft(x)),
    sort(fft(x)), rep_len(fft(x), 3), sum(x, fft(x)), median(square(x)), quantile(square(x), 0.3),
    head(square(x), 1), square(x)[[1, 2]], `[<-`(square(x), 1, 2, value = 9), summary(square(x)),
    `[<-`(square(x), , 2, value = 9), `[[<-`(square(x), 1, 2, value = 9),
    summary(square(x), digits = 2), as.vector(x[square(x > 1)]), hist(square(x))$counts
  )) {
    expect_equal(eval(call, list(x = gpu_vector(x))), eval(call), label = deparse1(call))
  }
})

test_backends("log() takes its arguments in either order", on = main_backends(), {
  v <- gpu_vector(c(8, 64))
  expect_resident(log(base = 2, x = v), c(3, 6))
  expect_resident(log(base = c(2, 4), v), c(3, 3), 1e-15)
})

test_backends("log() does not confuse a resident base with `x`", on = main_backends(), {
  v <- gpu_vector(c(8, 64))
  b <- gpu_vector(c(2, 4))
  forward <- function(...) log(...)
  for (call in expression(log(v, b), log(x = v, b), log(v, base = b), forward(v, base = b))) {
    expect_resident(eval(call), c(3, 3), 1e-15, deparse1(call))
  }
  for (call in expression(log(base = b, x = v), log(b = b, v), log(b, x = v), forward(b, x = v))) {
    expect_error(eval(call), "give `x` first")
  }
})

test_backends("log() of a single and a double is accurate to double", on = main_backends(), {
  single <- gpu_vector(c(3, 5), "single")
  double <- gpu_vector(c(7, 11), "double")
  expect_resident(log(double, single), log(c(7, 11), c(3, 5)), 1e-15)
  expect_resident(log(single, double), log(c(3, 5), c(7, 11)), 1e-15)
})

test_backends("a change by reference reaches the device", on = main_backends(), {
  skip_if_not_installed("data.table")
  table <- data.frame(a = 1:3)
  table$b <- shared <- gpu_vector(c(3, 1, 2))
  data.table::set(table, 1L, "b", 100)
  expect_equal(sum(table$b), 103)
  expect_equal(sum(shared), sum(c(shared)))
  expect_error(gpu_dnorm(structure(shared, dim = c(3, 1))), "not with a matrix")
})

test_backends("assignment leaves copies alone", precisions = both_precisions, {
  x <- c(1, -2, NA, 4, -5)
  v <- gpu_vector(x)
  for (call in expression(
    x[1] <- 0, x[[2]] <- 7, x[-1] <- 1:4, x[] <- 3, x[8] <- 1, x[x < 0] <- 0, x[is.na(x)] <- NaN,
    x[c(TRUE, FALSE)] <- 9, x[!is.na(x)] <- x[4:1], x[x > 0] <- x[2], is.na(x) <- 2,
    names(x) <- NULL
  )) {
    resident <- list2env(list(x = v))
    plain <- list2env(list(x = x))
    eval(call, resident)
    eval(call, plain)
    expect_resident(resident$x + 0, plain$x, label = deparse1(call))
    expect_identical(storage_of(resident$x), precision)
  }
  expect_resident(v + 0, x)
  v[1] <- "a"
  expect_identical(v, c("a", "-2", NA, "4", "-5"))
  mask <- gpu_vector(c(TRUE, FALSE))
  mask[mask] <- pi
  expect_same(as.numeric(mask), c(pi, 0))
})

test_backends("assignment keeps the precision of a long, shared vector", on = main_backends(), {
  # From 64 elements, R hands a replacement method its own wrapper round the vector.
  v <- gpu_vector(1:100, "single")
  expect_identical(storage_of(replace(v, 1, 0)), "single")
  expect_identical(storage_of(replace(v, v > 50, 0)), "single")
  expect_identical(storage_of(`names<-`(v, NULL)), "single")
  w <- unclass(v)
  w[1] <- 0
  expect_identical(c(sum(gpu_vector(w)), sum(v)), c(5049, 5050))
})

test_backends("what is meant to stay on the device is not downloaded", on = main_backends(), {
  withr::local_seed(2)
  withr::local_pdf(NULL)
  everything <- function(v) {
    capture.output(print(v), str(v))
    list(
      summary(v), summary(v > 0), quantile(v, na.rm = TRUE), median(v, TRUE), mean(v, 0.1, TRUE),
      range(v, finite = TRUE), prod(v), any(v > 9), gpu_var(v, TRUE), gpu_log_sum_exp(v, TRUE),
      sort(v, TRUE, TRUE), v[v > 0], v[-1], v[abs(v)], v[[2]], tail(v, -1), rep_len(v, length(v)),
      replace(v, v < 0, 0), gpu_ifelse(v > 0, v, 0), cumsum(v), log(abs(v), 3), gpu_pnorm(v),
      gpu_pbinom(v, 10, 0.5), gpu_rexp(v, abs(v[1])), hist(v, "FD"), hist(v, "Scott")
    )
  }
  make <- function(n) 1 / gpu_rnorm(n, c(rep(10, 99), NA), resident = TRUE)
  suppressWarnings(everything(make(100)))
  v <- suppressWarnings(make(1e6))
  skip_if_not(capabilities("profmem"))
  log <- withr::local_tempfile()
  utils::Rprofmem(log, threshold = 1e6)
  withr::defer(utils::Rprofmem(NULL))
  everything(v)
  utils::Rprofmem(NULL)
  expect_identical(grep("^[0-9]+ :", readLines(log), value = TRUE), character())
})
