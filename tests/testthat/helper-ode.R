# An oral dose passes from the gut to the blood, and is cleared at a first-order rate.
oral <- function(t, y, parms) {
  with(as.list(c(y, parms)), list(c(-ka * gut, ka * gut - ke * blood))) # nolint: object_usage.
}

# This is the blood's share of a dose that was taken `t` ago.
oral_exact <- function(t, ka, ke) {
  ka / (ka - ke) * (exp(-ke * pmax(t, 0)) - exp(-ka * pmax(t, 0)))
}

oral_units <- function(count) {
  withr::with_seed(
    1, data.frame(ka = stats::rlnorm(count, 0.5, 0.3), ke = stats::runif(count, 0.1, 0.4))
  )
}

robertson <- function(t, y, k) {
  list(c(
    -k[1] * y[1] + k[3] * y[2] * y[3], k[1] * y[1] - k[3] * y[2] * y[3] - k[2] * y[2]^2,
    k[2] * y[2]^2
  ))
}

# Thirteen Lennard-Jones atoms lie near the corners and the centre of an icosahedron.
cluster <- local({
  golden <- (1 + sqrt(5)) / 2
  sides <- cbind(0, c(1, 1, -1, -1), c(golden, -golden))
  pairs <- t(utils::combn(13, 2))
  list(
    atoms = 0.569 * rbind(0, sides, sides[, c(2, 3, 1)], sides[, c(3, 1, 2)]),
    incidence = diag(13)[pairs[, 1], ] - diag(13)[pairs[, 2], ]
  )
})

cluster_potential <- function(x) {
  sixth <- 1 / rowSums((cluster$incidence %*% x)^2)^3
  4 * sum(sixth^2 - sixth)
}

cluster_motion <- function(t, y, parms) {
  x <- matrix(y[1:39], 13)
  gaps <- cluster$incidence %*% x
  inverse <- 1 / rowSums(gaps^2)
  force <- t(cluster$incidence) %*% (gaps * (48 * inverse^3 - 24) * inverse^4)
  list(c(y[40:78], force), energy = cluster_potential(x) + sum(y[40:78]^2) / 2)
}

# Compares a model's gradient with differences of its plain R value, at the point `x`.
expect_ode_gradient <- function(model, x, tolerance = 1e-5) {
  f <- gpu_log_density(model, list(x = parameter(length(x))), init = list(x = x))
  plain <- function(at) on_backend("baseline", model(at)) # nolint: object_usage_linter.
  differences <- vapply(seq_along(x), FUN.VALUE = 1, function(i) {
    (plain(replace(x, i, x[i] + 1e-4)) - plain(replace(x, i, x[i] - 1e-4))) / 2e-4
  })
  testthat::expect_equal(f(x), plain(x), tolerance = 1e-8)
  testthat::expect_lt(max(abs(f$gradient(x) - differences)) / max(abs(differences)), tolerance)
}
