sloped_rows <- withr::with_seed(1, {
  g <- rep(1:20, each = 6)
  x <- rnorm(120)
  w <- rnorm(120)
  data.frame(g, x, w, y = rnorm(20)[g] + rnorm(20)[g] * x + rnorm(20)[g] * w + rnorm(120, 0, 0.3))
})

# The same draws of a fit's covariance, as they are stored if `x` has another origin.
with_origin <- function(fit, origin) {
  at <- covariance_indices(fit)$g
  move <- rbind(c(1, -origin, 0), c(0, 1, 0), c(0, 0, 1))
  fit$draws[, , unlist(at)] <- aperm(apply(fit$draws[, , unlist(at)], 1:2, function(draw) {
    correlation <- diag(3)
    correlation[upper.tri(correlation)] <- draw[4:6]
    root <- move %*% (t(chol(correlation)) * draw[1:3])
    sd <- sqrt(rowSums(root^2))
    c(sd, tcrossprod(root / sd)[upper.tri(correlation)])
  }), c(2, 3, 1))
  fit$draws[, , "(Intercept)"] <- fit$draws[, , "(Intercept)"] - origin * fit$draws[, , "x"]
  fit
}

test_that("a new level has the same spread at any origin that is not refused", {
  fit <- brief_regression(y ~ x + w + (x + w | g), sloped_rows, draws = 100)
  spread <- function(origin) {
    new <- data.frame(g = 100 + 1:400, x = origin, w = rep(0:1, each = 200))
    values <- as.matrix(suppressMessages(simulate(with_origin(fit, origin), 200, 1, new)))
    c(sd(values[1:200, ]), sd(values[201:400, ]))
  }
  for (origin in c(1e3, 1e6, 5e6)) expect_equal(spread(origin), spread(0), tolerance = 0.02)
  expect_error(spread(1e8), "`x` varies little for its distance from 0")
})

test_that("a far origin is refused for new levels only", {
  data <- transform(sloped_rows, x = x + 1e9)
  fit <- brief_regression(y ~ x + (x | g), data)
  cause <- "new levels of `g` cannot be drawn, because `x` varies little.*\nCentre it"
  expect_error(simulate(fit), cause)
  expect_error(suppressMessages(predict(fit, data.frame(g = c(1, 99), x = 1e9))), cause)
  expect_lt(sd(unlist(simulate(fit, 20, 1, re.form = NULL))), 1.5 * sd(data$y))
})

test_that("a correlation that is truly -1 gives new levels their spread", {
  fit <- brief_regression(y ~ x + (x | g), sloped_rows)
  fit$draws[, , covariance_indices(fit)$g$cor] <- -1
  sds <- as.matrix(fit)[, c(covariance_indices(fit)$g$sd, aux_index(fit))]
  new <- data.frame(g = 100 + 1:300, x = 3)
  values <- as.matrix(suppressMessages(simulate(fit, 200, 1, new)))
  want <- mean((sds[, 1] - 3 * sds[, 2])^2 + sds[, 3]^2)
  expect_equal(mean(apply(values, 2, var)), want, tolerance = 0.03)
})
