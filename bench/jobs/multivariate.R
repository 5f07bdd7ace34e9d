# The multivariate functions beside their peers: mvtnorm, stats, or else plain vectorised R.

plain_rdirichlet <- function(n, alpha) {
  x <- matrix(stats::rgamma(n * length(alpha), rep(alpha, each = n)), n)
  x / rowSums(x)
}
plain_ddirichlet <- function(x, alpha) {
  exp(log(x) %*% (alpha - 1) + lgamma(sum(alpha)) - sum(lgamma(alpha)))
}
plain_rcategorical <- function(n, prob, log) max.col(prob - log(stats::rexp(length(prob))), "first")
sample_int <- function(n, prob) sample.int(length(prob), n, replace = TRUE, prob)

# These loop over a hundredth of the observations.
few <- function(n) seq_len(n / 100)
looped_dmultinom <- function(x, size, prob) {
  apply(x[, few(ncol(x))], 2, stats::dmultinom, size, prob)
}
looped_rinvwishart <- function(n, df, scale) {
  apply(stats::rWishart(n / 100, df, solve(scale)), 3, solve)
}
looped_dwishart <- function(x, df, scale) {
  precision <- solve(scale)
  apply(x[, , few(dim(x)[3])], 3, function(w) {
    (df - nrow(w) - 1) * sum(log(diag(chol(w)))) - sum(precision * w) / 2
  })
}
looped_dinvwishart <- function(x, df, scale) {
  apply(x[, , few(dim(x)[3])], 3, function(w) {
    cholesky <- chol(w)
    -(df + nrow(w) + 1) * sum(log(diag(cholesky))) - sum(scale * chol2inv(cholesky)) / 2
  })
}

# Times our call and the peer's, with the same arguments. A peer that takes one observation at a
# time is timed on a `part` of them, and scaled.
compare <- function(name, arguments, peer, call_peer, part = 1) {
  call <- function() do.call(paste0("gpu_", name), arguments)
  time <- function(...) with_settings(1e3 * seconds(call, times = 3), ...)
  data.frame(
    name, peer,
    peer_ms = 1e3 * seconds(function() do.call(call_peer, arguments), times = 3) / part,
    one_thread_ms = time(device = "cpu", threads = 1), cpu_ms = time(device = "cpu"),
    gpu_ms = time(device = "gpu"), auto_ms = time(device = "auto")
  )
}

in_dimension <- function(k, values) {
  n <- values / k
  sigma <- diag(k) + 0.5
  centre <- numeric(k)
  alpha <- seq(0.5, 5, length.out = k)
  x <- gpu_rmvnorm(n, centre, sigma)
  matrices <- gpu_rWishart(n / k, k + 2, sigma)
  looped <- function(name, arguments, peer) compare(name, arguments, "R loop", peer, 0.01)
  cbind(dimension = k, rbind(
    compare("dmvnorm", list(x, centre, sigma), "mvtnorm", mvtnorm::dmvnorm),
    compare("rmvnorm", list(n, centre, sigma), "mvtnorm", mvtnorm::rmvnorm),
    compare("dmvt", list(x, centre, sigma, 5), "mvtnorm", mvtnorm::dmvt),
    compare("rmvt", list(n, sigma, 5), "mvtnorm", mvtnorm::rmvt),
    compare("ddirichlet", list(gpu_rdirichlet(n, alpha), alpha), "plain R", plain_ddirichlet),
    compare("rdirichlet", list(n, alpha), "rgamma, normalised", plain_rdirichlet),
    looped("dmultinom", list(gpu_rmultinom(n, 200, alpha), NULL, alpha), looped_dmultinom),
    compare("rmultinom", list(n, 200, alpha), "stats", stats::rmultinom),
    looped("dWishart", list(matrices, k + 2, sigma), looped_dwishart),
    compare("rWishart", list(n / k, k + 2, sigma), "stats", stats::rWishart),
    looped("dinvWishart", list(matrices, k + 2, sigma), looped_dinvwishart),
    looped("rinvWishart", list(n / k, k + 2, sigma), looped_rinvwishart),
    compare("rcategorical", list(n, x, TRUE), "Gumbel maxima, by rows", plain_rcategorical)
  ))
}

list(multivariate = job("large", 70, c("GPU", "mvtnorm"), function() {
  # With fewer, a hundredth of the matrices of dimension 50 is not two.
  values <- scaled(4e6, 5e5)
  from_one_vector <- function(k) {
    arguments <- list(values, stats::runif(k))
    cbind(dimension = k, compare("rcategorical", arguments, "sample.int", sample_int))
  }
  rbind(map_rows(in_dimension, c(5, 50), values), map_rows(from_one_vector, c(10, 1e5)))
}))
