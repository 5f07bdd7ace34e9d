# The multivariate functions beside their peers: mvtnorm, stats, or else plain vectorised R.
source("bench/common.R")

# A pair of calls with the same arguments. A peer that takes one observation at a time is timed on
# a `part` of them, and scaled.
compare <- function(name, arguments, peer, part = 1) {
  call <- function() do.call(paste0("gpu_", name), arguments)
  time <- function(...) with_settings(1e3 * seconds(call, times = 3), ...)
  data.frame(
    name,
    peer_ms = 1e3 * seconds(function() do.call(peer, arguments), times = 3) / part,
    one_thread_ms = time(device = "cpu", threads = 1), cpu_ms = time(device = "cpu"),
    gpu_ms = if (gpu_available()) time(device = "gpu") else NA, auto_ms = time(device = "auto")
  )
}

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
looped_dmultinom <- function(x, size, prob) apply(x[, few(ncol(x))], 2, stats::dmultinom, size, prob)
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
    root <- chol(w)
    -(df + nrow(w) + 1) * sum(log(diag(root))) - sum(scale * chol2inv(root)) / 2
  })
}

values <- as.numeric(Sys.getenv("BENCH_VALUES", 1e7))
for (k in c(5, 50)) {
  n <- values / k
  sigma <- diag(k) + 0.5
  centre <- numeric(k)
  alpha <- seq(0.5, 5, length.out = k)
  x <- gpu_rmvnorm(n, centre, sigma)
  matrices <- gpu_rWishart(n / k, k + 2, sigma)
  show(paste("Dimension", k, "with", values, "values in or out"), rbind(
    compare("dmvnorm", list(x, centre, sigma), mvtnorm::dmvnorm),
    compare("rmvnorm", list(n, centre, sigma), mvtnorm::rmvnorm),
    compare("dmvt", list(x, centre, sigma, 5), mvtnorm::dmvt),
    compare("rmvt", list(n, sigma, 5), mvtnorm::rmvt),
    compare("ddirichlet", list(gpu_rdirichlet(n, alpha), alpha), plain_ddirichlet),
    compare("rdirichlet", list(n, alpha), plain_rdirichlet),
    compare("dmultinom", list(gpu_rmultinom(n, 200, alpha), NULL, alpha), looped_dmultinom, 0.01),
    compare("rmultinom", list(n, 200, alpha), stats::rmultinom),
    compare("dWishart", list(matrices, k + 2, sigma), looped_dwishart, 0.01),
    compare("rWishart", list(n / k, k + 2, sigma), stats::rWishart),
    compare("dinvWishart", list(matrices, k + 2, sigma), looped_dinvwishart, 0.01),
    compare("rinvWishart", list(n / k, k + 2, sigma), looped_rinvwishart, 0.01),
    compare("rcategorical", list(n, x, TRUE), plain_rcategorical)
  ))
}
show("Categorical draws from one vector of 10 or 100,000 weights", rbind(
  compare("rcategorical", list(values, stats::runif(10)), sample_int),
  compare("rcategorical", list(values, stats::runif(1e5)), sample_int)
))
