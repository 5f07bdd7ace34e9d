# Returns a frame under the global environment, as a user's function has, with something private in
# it.
users_frame <- function(script) {
  frame <- new.env(parent = globalenv())
  frame$private <- "PRIVATE-VALUE"
  eval(parse(text = c("# PRIVATE-COMMENT", script), keep.source = TRUE), frame)
  frame
}

holds_private <- function(x) {
  length(grepRaw("PRIVATE-", serialize(x, NULL), fixed = TRUE)) > 0
}

test_that("a self-contained function keeps what it uses, and nothing else", {
  scripts <- c(
    "k <- 3; g <- function(x) x * k; f <- function(x) g(x)",
    "f <- function(x) if (x == 0) 0 else 3 + g(x - 1); g <- function(x) f(x)",
    "k <- 2; f <- function(x) { k <- k + 1; x * k }",
    "f <- function(x) { private <- 3; for (i in 1) y <- private; x * y }",
    "f <- function(x, by = function(private) { 3 * private }) by(x)",
    "s <- list(k = 3, other = private); f <- function(x) s$k * list(private = x)$private",
    "e <- list2env(list(k = 3, other = private)); f <- function(x) x * e[['k']]",
    "e <- list2env(list(k = 3), parent = environment()); f <- function(x) x * get('k', e)",
    "k <- 3; steps <- list(list(function(x) x * k)); f <- function(x) steps[[1]][[1]](x)",
    "k <- 3; make <- function(by, unused) function(x) x * by; f <- make(k, private)",
    "k <- 3; make <- function(...) function(x) prod(x, ...); f <- make(k)",
    "make <- function(...) function(x) 3 * sum(x, ...); f <- make()",
    "c <- 3; sd <- 1; f <- function(x) c(x * c) * sd(1:3) * sd",
    "g <- function(x) 3 * x; f <- function(x) do.call('g', list(x))",
    "g <- function(x) 3 * x; name <- 'g'; f <- function(x) sapply(x, name)",
    "k <- 3; rule <- quote(x * k); f <- function(x) eval(rule)",
    "`%by%` <- function(a, b) a * b; f <- function(x) matrix(x %by% 3)[, 1]",
    "`at<-` <- function(x, value) x * value; f <- function(x) { at(x) <- 3; x }",
    "g <- function(x) UseMethod('g'); g.numeric <- function(x) 3 * x; f <- function(x) g(x)",
    "m <- structure(3, class = 'rate'); predict.rate <- function(object, x) x * unclass(object)
     predict.other <- function(object) private; f <- function(x) predict(m, x)",
    "s <- list(k = 3, other = private); j <- 1; f <- function(x) with(s, k * j * x)",
    "s <- data.frame(other = private); f <- function(x) with(s, 3 * x)",
    "s <- list(k = 3); k <- private; f <- function(x) with(s, get('k') * x)",
    "f <- function(x) with(data.frame(private = x), 3 * private)",
    "f <- function(x) transform(data.frame(private = x), y = 3 * private)$y",
    "k <- 3; f <- Vectorize(function(x) x * k)",
    "p <- ecdf(1:5); f <- function(x) x * unname(quantile(p, 0.5))",
    "m <- lm(b ~ a, list(a = 1:2, b = c(3, 6))); f <- function(x) unname(predict(m, list(a = x)))",
    "k <- 3; f <- eval(bquote(function(x) .(function(y) y * k)(x)))"
  )
  for (script in scripts) {
    frame <- users_frame(script)
    copy <- self_contained(frame$f)
    rm(list = names(frame), envir = frame)
    expect_equal(copy(2), 6, info = script)
    expect_equal(unserialize(serialize(copy, NULL))(2), 6, info = script)
    expect_false(holds_private(copy), info = script)
  }
})

test_that("a self-contained formula keeps globals by value and packages by reference", {
  withr::local_package("splines")
  assign("self_contained_df", 3, globalenv())
  frame <- users_frame("f <- y ~ ns(private, self_contained_df) + sapply(y, function(v) { v })")
  bytes <- serialize(self_contained(frame$f, list(private = 1, y = 1)), NULL)
  rm("self_contained_df", envir = globalenv())
  detach("package:splines")
  withr::defer(attachNamespace("splines"))
  copy <- unserialize(bytes)
  expect_false(holds_private(copy))
  expect_lt(length(bytes), 5000)
  expect_equal(model.frame(copy, list(private = 1:9, y = 1:9))[[2]], splines::ns(1:9, 3))
})

test_that("a formula of thousands of terms can be made self-contained", {
  frame <- users_frame("k <- 2")
  formula <- stats::reformulate(c("I(x^k)", paste0("x", 1:3000)), "y", env = frame)
  expect_equal(as.list(environment(self_contained(formula))), list(k = 2))
})
