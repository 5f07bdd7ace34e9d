inside <- withr::with_seed(1, matrix(runif(6 * 2, 0.1, 0.9), 6))
fixed <- matrix(c(2, 0.5, 0.1, 0.5, 3, -1, 0.1, -1, 4), 3, dimnames = rep(list(letters[1:3]), 2))
wide <- matrix(sin(1:120), 6)
group <- c("b", "a", "b", "c", "a", "b")

covariance <- function(x) tcrossprod(matrix(x, 3)) + diag(x[1:3])
square <- function(x) matrix(c(x, x[1:3]^2), 3) + diag(3)[c(2, 3, 1), ] * 2
factor_of <- function(x) {
  lower <- diag(3)
  lower[lower.tri(lower)] <- x[1:3]
  lower / sqrt(rowSums(lower^2))
}

arrays <- expression(
  diag(x), diag(x[1], 3), diag(x[1:2], 3, 4), diag(square(x)), diag(fixed * x[1]),
  diag(c(a = x[1], b = x[2])), `diag<-`(fixed, x[1:3]), `diag<-`(square(x), 1), outer(x, 1:2),
  x[1:2] %o% fixed, outer(x, x[1:2], "-"), outer(1:2, 1:3, function(i, j) x[i]^j),
  outer(x, x[2:3] / 2, "dnorm", log = TRUE), kronecker(fixed, matrix(x, 2)), x[1:2] %x% diag(2),
  kronecker(x[1:2], t(x), "+"), sweep(fixed, 2, x[1:3], "*"), sweep(square(x), 1, 1:3),
  sweep(array(x, c(2, 3, 2)), 1:2, matrix(x^2, 2), "/"), scale(square(x)), scale(x, FALSE),
  scale(fixed, x[1:3], x[4:6]), rowsum(x, group), rowsum(cbind(a = x, b = x^2), group, FALSE),
  array(x, c(3, 1, 4)), aperm(array(x, 1:3), c(3, 1, 2)), as.matrix(x), x * is.matrix(t(x)),
  square(x)[upper.tri(fixed)], factor_of(x), sd(x), var(x), var(x, 1:6), cov(matrix(x, 3)),
  cov(fixed, x[1:3]), cor(square(x)), cor(x, x^2), cov2cor(covariance(x)), c(dist(x)),
  as.matrix(dist(matrix(x, 3))), c(dist(square(x), "manhattan")), c(dist(square(x), "max")),
  c(dist(square(x), "minkowski", p = 3)), c(dist(cbind(x[c(1, 1, 2)], x[3]))),
  as.matrix(exp(-dist(1:4) / x[1])), head(square(x), 2), toeplitz(x), append(1:3, x, 1),
  weighted.mean(x, 1:6), weighted.mean(1:6, x), tapply(x, group, sum), tapply(x, group, max),
  tapply(x, list(group, rep(1:2, 3)), mean, default = 0), ave(x, group),
  ave(x, group, FUN = cumsum), rowSums(wide * x), colSums(t(wide * x)), colMeans(fixed * x[1]),
  rowMeans(array(x, c(2, 3, 2))^2, dims = 2), rowMeans(cbind(x, c(1, NA)), na.rm = TRUE),
  apply(wide * x, 1, gpu_log_sum_exp), apply(wide * x, 2, "gpu_log_sum_exp"),
  apply(wide * x, 1, max), apply(fixed * x[1], 2, sd), apply(array(x, c(2, 3, 2)), 3:2, prod),
  apply(square(x), 1, min), drop(t(x)), `colnames<-`(matrix(x, 3), c("u", "v")),
  unlist(list(a = list(b = x[1], 2), list(x))), unlist(list(a = x), use.names = FALSE)
)

algebra <- expression(
  chol(covariance(x)), chol(fixed * x[1]), chol(x[1]), chol2inv(square(x)), solve(square(x)),
  solve(square(x), x[1:3]), solve(fixed, x[1:3]), solve(fixed * x[1], fixed^2), solve(x[1]),
  backsolve(square(x), x[4:6]), backsolve(square(x), fixed, transpose = TRUE),
  backsolve(fixed, matrix(x, 3)), backsolve(square(x), 1:3, 2), forwardsolve(square(x), x[4:6]),
  forwardsolve(fixed, x[1:3], transpose = TRUE), backsolve(square(x), 1:3, upper.tri = FALSE),
  det(square(x)), det(square(x)[3:1, ]), c(determinant(square(x))$modulus),
  determinant(-square(x))$sign, crossprod(wide * x), tcrossprod(wide * x), tcrossprod(x),
  tcrossprod(x, 1:2), crossprod(x, wide), crossprod(wide, wide * x), (wide * x) %*% t(wide),
  square(x) %*% square(x^2), fixed %*% square(x), square(x) %*% fixed, x[1] %*% x,
  diag(x[1:3]) %*% fixed %*% diag(x[4:6]), mahalanobis(fixed, x[1:3], covariance(x)),
  mahalanobis(x[1:3], FALSE, fixed, inverted = TRUE)
)

densities <- expression(
  gpu_dmvnorm(x[1:3], 1:3, fixed), gpu_dmvnorm(fixed, x[1:3], covariance(x), log = TRUE),
  gpu_dmvnorm(x), gpu_dmvnorm(1:3, 0, covariance(x), TRUE), gpu_dmvt(fixed, x[1:3], df = 4),
  gpu_dmvnorm(t(wide[1:3, ]), x[1], cholesky = x[4:6] * factor_of(x), log = TRUE),
  gpu_dmvt(x[1:3], 1:3, covariance(x), x[6]), gpu_dmvt(1:3, df = 0, cholesky = factor_of(x)),
  gpu_dmvt(1:3, df = x[1]), gpu_dWishart(covariance(x), 4, fixed, TRUE),
  gpu_dWishart(fixed, 3 + x[1], fixed), gpu_dinvWishart(covariance(x), 3 + x[1], fixed, TRUE),
  gpu_dinvWishart(array(c(fixed, diag(3)), c(3, 3, 2)), 5, covariance(x), TRUE),
  gpu_ddirichlet(factor_of(x)[3, ]^2, matrix(x, 2), TRUE), gpu_ddirichlet(fixed^0 / 3, x[1:3]),
  gpu_ddirichlet(matrix(x, 2) / rowSums(matrix(x, 2)), 1:3, TRUE),
  gpu_dmultinom(round(fixed^2), prob = x[1:3], log = TRUE), gpu_dlkj(cov2cor(fixed), x[1]),
  gpu_dlkj(tcrossprod(factor_of(x)), 2, TRUE), gpu_dlkj_cholesky(factor_of(x), x[4], TRUE)
)

test_backends("matrix functions have R's value and the right gradient", {
  expect_all_traced(c(arrays, algebra), inside, backend, batch = 12)
})

test_backends("multivariate densities have their plain value and the right gradient", {
  expect_all_traced(densities, inside, backend, batch = 5)
})

test_that("matrix functions and densities give R's shapes and names", {
  shape <- function(x) list(length(x), dim(x), if (is.null(dim(x))) names(x) else dimnames(x))
  calls <- c(arrays, algebra, densities)
  fun <- function_of_x(as.call(c(quote(list), as.list(calls))))
  found <- with_graph({
    trace_function(fun, list(x = new_traced(add_node("state", data = 6), 6L)), "fun")
  })
  labelled <- function(values) stats::setNames(lapply(values, shape), sapply(calls, deparse1))
  expect_equal(labelled(found), labelled(fun(inside[, 1])))
})

test_that("a matrix's diagonal can be assigned, and mvtnorm's densities are traced", {
  skip_if_not_installed("mvtnorm")
  expect_traced(function(x) {
    m <- fixed
    diag(m) <- diag(m) + x[1:3]
    mvtnorm::dmvnorm(x[4:6], sigma = m, log = TRUE) + sum(mvtnorm::dmvt(fixed, x[1:3], m, df = 3))
  }, inside)
})

test_backends("the density is not finite where R's factorisations fail", {
  for (call in expression(
    chol(fixed * rep(c(1, x), c(8, 1)))[1], solve(matrix(x, 2, 2), 1:2),
    gpu_ddirichlet(c(x, 1 - x), c(1, 1), log = TRUE), gpu_dWishart(fixed, 2 + x, fixed, log = TRUE),
    gpu_dmvnorm(1:3, 0, fixed * x), gpu_dlkj(matrix(c(1, 3 * x, 3 * x, 1), 2), log = TRUE)
  )) {
    found <- traced_at(function_of_x(call("sum", call)), cbind(-0.5))$log_density
    expect_true(is.na(found) || found == -Inf, label = deparse1(call))
  }
})

test_that("the number of nodes does not grow with a matrix's size", {
  nodes <- function(n) {
    with_graph({
      x <- new_traced(add_node("state", data = n^2), n^2)
      trace_function(function(x) {
        m <- matrix(x, n)
        list(
          rowSums(m), colMeans(m), m %*% m, wide[rep(1, n), rep(1, n)] %*% m, solve(m), cor(m),
          dist(m), rowsum(m, seq_len(n) %/% 2), gpu_dmvnorm(m, 0, m), tapply(x, col(m), sum)
        )
      }, list(x = x), "")
      length(read_tape()$node)
    })
  }
  expect_identical(nodes(40), nodes(20))
})

test_that("operands that do not conform are refused", {
  for (call in expression(fixed %*% x, solve(fixed, x), backsolve(fixed, x[1:2]), chol(t(x)))) {
    expect_error(traced_at(function_of_x(call), inside), "not conformable|must be a square")
  }
  expect_error(traced_at(function(x) sum(diag(x[1])), inside), "Give `nrow`")
})

test_that("rows of data that a model leaves out may be missing or infinite", {
  holes <- rbind(c(1, 2), c(NA, 1), c(-1, 3), c(2, Inf))
  expect_all_traced(backend = "cpu", points = cbind(c(0.3, 0.7)), expression(
    (holes %*% x)[c(1, 3)], (x %*% t(holes))[c(1, 3)], exp(-holes %*% x)[-2],
    is.na(holes %*% x) * x[1]
  ))
})

test_that("an empty matrix adds nothing", {
  none <- matrix(0, 0, 2)
  expect_all_traced(backend = "cpu", points = cbind(c(0.3, 0.7)), expression(
    c(x, gpu_dmvnorm(none, x, diag(x))), c(x, gpu_ddirichlet(none, x)), c(x, diag(x[1], 0)),
    c(x, backsolve(diag(x), t(none)))
  ))
})

test_backends("a product with data that are mostly zeros reads only the others", {
  w <- matrix(0, 90, 60)
  w[cbind(c(1:80, 3, 3), c(1:60, 1:20, 9, 50))] <- sin(1:82)
  gaps <- replace(w, 90, NA)
  calls <- expression(
    w %*% x, crossprod(w, w %*% cbind(x, x^2)), (gaps %*% x)[-90], x %*% t(w),
    Reduce(function(s, t) drop(w %*% s)[60:1] + x, 1:20, x)
  )
  expect_all_traced(calls, cbind(cos(1:60)), backend)
  given <- read_model(function(x) sum(sin(w %*% x)), list(x = parameter(60)), list())
  expect_lt(sum(lengths(record_model(given)$tape$data)), length(w) / 10)
})

test_backends("det() of a singular matrix has no finite gradient", {
  found <- traced_at(function(x) det(matrix(x, 2)), cbind(c(1, 2, 2, 4), c(1, 2, 3, 4)))
  expect_equal(c(found$log_density), c(0, -2))
  expect_false(any(is.finite(found$gradient[, 1])))
  expect_equal(found$gradient[, 2], c(4, -3, -2, 1))
})
