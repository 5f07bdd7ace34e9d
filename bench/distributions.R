# Every distribution function beside stats, in nanoseconds a value.
#
#   Rscript bench/distributions.R cpu [LENGTH [REGEX]]   one thread, 10^7 values by default
#   Rscript bench/distributions.R gpu                    kernels beside Python, and whole calls
source("bench/common.R")
arguments <- commandArgs(TRUE)

parameters <- list(
  norm = list(0, 1), lnorm = list(0, 1), unif = list(0, 1), exp = list(2), gamma = list(2.5, 1),
  chisq = list(7), beta = list(2.5, 4), t = list(5), f = list(5, 12), cauchy = list(0, 1),
  logis = list(0, 1), weibull = list(1.5, 2), binom = list(100, 0.2), pois = list(20),
  nbinom = list(3, 0.2), geom = list(0.1), hyper = list(300, 700, 100)
)

ours <- function(name) match.fun(paste0("gpu_", name))

# A function's first argument: points from its own distribution, uniforms, or the number of draws.
input <- function(name, n) {
  family <- substring(name, 2)
  switch(substr(name, 1, 1),
    r = n,
    q = gpu_runif(n),
    as.double(do.call(ours(paste0("r", family)), c(n, parameters[[family]])))
  )
}

nanoseconds <- function(fun, name, n, ...) {
  all <- c(list(input(name, n)), parameters[[substring(name, 2)]])
  1e9 * seconds(function() do.call(fun, all), ...) / n
}

# stats is timed on at most 10^6 values, which spares it page faults.
stats_nanoseconds <- function(name, n) nanoseconds(match.fun(name), name, min(n, 1e6), 3, FALSE)

if (arguments[1] == "cpu") {
  gpu_options(device = "cpu", threads = 1)
  n <- if (length(arguments) > 1) as.numeric(arguments[2]) else 1e7
  names <- c(outer(c("d", "p", "q", "r"), names(parameters), paste0))
  names <- grep(c(arguments[-(1:2)], "")[1], names, value = TRUE)
  times <- vapply(names, function(name) {
    c(nanoseconds(ours(name), name, n, 3, FALSE), stats_nanoseconds(name, n))
  }, numeric(2))
  ratio <- times[2, ] / times[1, ]
  cells <- sprintf("%-9s%6.1f%7.1f%6.1fx", names, times[1, ], times[2, ], ratio)
  cat(cells, fill = 130, sep = " | ")
  cat(sprintf("Geometric mean %.1fx; least %.2fx\n", exp(mean(log(ratio))), min(ratio)))
  # Large means take the counts' other method.
  parameters[c("binom", "pois", "hyper")] <- list(list(1e4, 0.3), list(1e3), list(5e3, 3e3, 2e3))
  for (name in intersect(names, c("rbinom", "rpois", "rhyper"))) {
    both <- c(nanoseconds(ours(name), name, n, 3), stats_nanoseconds(name, n))
    cat(sprintf("%s with a large mean %.1f, stats %.1f\n", name, both[1], both[2]))
  }
  for (name in intersect(names, if (requireNamespace("dqrng")) c("runif", "rnorm"))) {
    peer <- getExportedValue("dqrng", paste0("dq", name))
    both <- c(nanoseconds(ours(name), name, n), nanoseconds(peer, name, n))
    cat(sprintf("%s %.1f, dqrng %.1f\n", name, both[1], both[2]))
  }
} else {
  gpu_options(device = "gpu")
  peers <- python_peers("(cupy|torch) [pqr]")
  names <- sub("\\S+ (\\w+).*", "\\1", names(peers))
  ms <- vapply(names, function(name) {
    point <- if (!startsWith(name, "r")) list(input(name, 2^27))
    1e3 * kernel_seconds(name, c(point, parameters[[substring(name, 2)]]), 2^27)
  }, numeric(1))
  table <- data.frame(ms, peer = names(peers), peer_ms = peers, ratio = peers / ms)
  show("Kernels on 2^27 doubles, ms", table)

  names <- c("pgamma", "qgamma", "pbeta", "qbeta", "qt")
  gpu <- vapply(names, function(name) nanoseconds(ours(name), name, 1e8), numeric(1))
  stats <- vapply(names, stats_nanoseconds, numeric(1), 1e8)
  show("R vector in and out, 10^8 values", data.frame(names, gpu, stats, ratio = stats / gpu))
}
