points <- matrix(c(0.2, 0.5, 0.9, 0.7, 0.1, 0.4), 3)
local_gpu_options(device = "cpu")

test_that("functions in lists and environments are traced", {
  prior <- function(x) sum(dnorm(x, log = TRUE))
  helpers <- list(prior = prior, links = list(inverse = plogis, own = function(x) c(1, x)))
  box <- new.env()
  box$helpers <- helpers
  box$box <- box
  box$twice <- function(x) 2 * box$helpers$prior(x)
  apply_prior <- function(place, x) place$helpers$prior(x)
  expect_all_traced(expression(
    helpers$prior(x), helpers[["links"]]$inverse(x), with(helpers, prior(x)), box$box$twice(x),
    unlist(lapply(helpers$links, function(link) link(x))), apply_prior(box, x),
    get("twice", box)(x)
  ), points, "cpu")

  density <- function(x, model, family) {
    model$helpers$prior(x) + do.call(family, list(x, log = TRUE))
  }
  data <- list(model = list(helpers = helpers), family = "dcauchy")
  expect_no_error(with_graph(trace_model(density, list(x = parameter()), data)))
})

test_that("an assignment reaches a list or an environment that holds functions", {
  counter <- list(calls = 0, link = plogis)
  box <- list2env(counter, parent = emptyenv())
  traced_at(function(x) {
    counter$calls <<- counter$calls + 1
    box$calls <- box$calls + 1
    sum(counter$link(x) + box$link(x))
  }, points)
  expect_identical(counter, list(calls = 1, link = plogis))
  expect_identical(box$calls, 1)
})

test_that("functions that are named by a string, or made by another, are traced", {
  shifted <- function(a, b) if (b > 1) dnorm(a, b) else plogis(a)
  each <- Vectorize(shifted)
  family <- "dlogis"
  expect_all_traced(expression(
    do.call("dnorm", list(x, log = TRUE)), do.call(paste0("d", "cauchy"), list(x)),
    match.fun(family)(x), get(family)(x), sapply(x, "shifted", 2), sapply(x, family),
    unlist(Map("shifted", x, 1:3)), each(x, 1:3), Vectorize(shifted, "b")(x, 1:2),
    unlist(Filter(function(v) length(v) > 1, list(x, x[1], x[2:3])))
  ), points, "cpu")
})

test_that("a function that an S4 generic hides is traced", {
  expect_traced(function(x) sum(methods::kronecker(diag(2), x^2)), points)
})

test_that("a refusal names a way round", {
  advises <- function(body, words) {
    traced <- function() trace_model(function_of_x(body), list(x = parameter(3)), list())
    expect_error(with_graph(traced()), words, fixed = TRUE, class = "gpubayes_error")
  }
  advises(quote(integrate(function(u) dnorm(u, x[1]), 0, 1)$value), "quadrature")
  advises(quote(uniroot(function(u) u - x[1], c(-9, 9))$root), "Newton")
  advises(quote(stats::optimize(function(u) (u - x[1])^2, c(-9, 9))$minimum), "Newton")
  advises(quote(optim(1:2, function(u) sum((u - x[1])^2))$value), "Newton")
  advises(quote(eigen(x %*% t(x))$values[1]), "chol()")
  advises(quote(svd(x %*% t(x))$d[1]), "chol()")
  advises(quote(qr(x %*% t(x))$qr[1]), "crossprod")
  for (name in c("sort", "order", "median", "quantile")) {
    advises(call("[", call(name, quote(x)), 1), "ordered")
  }
  advises(quote(do.call("sort", list(x))[1]), "ordered")
  advises(quote(which.max(x)), "max()")
  advises(quote(as.integer(x[1])), "discrete")
  advises(quote(approx(1:3, x, 1.5)$y), "weights")
  advises(quote(besselK(1 + x[1]^2, 1)), "Matern")
  advises(quote(stats::filter(1:5, x[1], "recursive")[5]), "Reduce(")
  advises(quote(rnorm(1, x[1])), "`generated`")
  advises(quote(length(while (x[1] > 9) x <- x / 2)), "fixed number")
  advises(quote(sum(seq(x[1], 9, length.out = 3))), "grid")
  advises(quote(sum(Filter(function(v) v > 0, x))), "ifelse()")
  advises(quote(Mod(x[1])), "a function of your own")
})
