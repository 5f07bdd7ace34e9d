# The distribution functions beside stats, CuPy and PyTorch.

ours <- function(name) match.fun(paste0("gpu_", name))

# Gives a function's first argument: points from its distribution, uniforms, or a number of draws.
input <- function(name, n) {
  family <- substring(name, 2)
  switch(substr(name, 1, 1),
    r = n,
    q = gpu_runif(n),
    as.double(do.call(ours(paste0("r", family)), c(n, distribution_parameters[[family]])))
  )
}

nanoseconds <- function(fun, name, n, ...) {
  all <- c(list(input(name, n)), distribution_parameters[[substring(name, 2)]])
  1e9 * seconds(function() do.call(fun, all), ...) / n
}

# stats is timed on at most 10^6 values, which spares it page faults.
stats_nanoseconds <- function(name, n) {
  nanoseconds(match.fun(name), name, min(n, scaled(1e6)), 3, FALSE)
}

kernel_peers <- c(
  "cupy pnorm", "cupy qnorm", "cupy pgamma(2.5)", "cupy qgamma(2.5)", "cupy pbeta(2.5, 4)",
  "cupy qbeta(2.5, 4)", "torch runif", "torch rnorm", "cupy rgamma(2.5)", "cupy rpois(20)",
  "cupy rbinom(100, 0.2)"
)

list(
  distributions_kernels = job("gpu", 30, c("GPU", "cupy", "torch"), function() {
    gpu_options(device = "gpu")
    n <- scaled(2^27)
    map_rows(function(label, peer_ms) {
      name <- sub("\\S+ (\\w+).*", "\\1", label)
      point <- if (!startsWith(name, "r")) list(input(name, n))
      ms <- 1e3 * kernel_seconds(name, c(point, distribution_parameters[[substring(name, 2)]]), n)
      peer <- if (startsWith(label, "cupy")) "CuPy" else "PyTorch"
      data.frame(name = sub("\\S+ ", "", label), ms, peer, peer_ms, gain = peer_ms / ms)
    }, kernel_peers, python_peers(kernel_peers, n))
  }),
  distributions_calls = job("gpu", 25, "GPU", function() {
    gpu_options(device = "gpu")
    n <- scaled(1e8)
    map_rows(function(name) {
      ms <- nanoseconds(ours(name), name, n) * n / 1e6
      peer_ms <- stats_nanoseconds(name, n) * n / 1e6
      data.frame(name, ms, peer = "stats", peer_ms, gain = peer_ms / ms)
    }, c("pgamma", "qgamma", "pbeta", "qbeta", "qt"))
  }),
  distributions_cpu = job("cpu", 180, run = function() {
    gpu_options(device = "cpu", threads = 1)
    n <- scaled(1e7)
    map_rows(function(name) {
      ns <- nanoseconds(ours(name), name, n, 3, FALSE)
      peer_ns <- stats_nanoseconds(name, n)
      data.frame(name, ns, peer = "stats", peer_ns, gain = peer_ns / ns)
    }, c(outer(c("d", "p", "q", "r"), names(distribution_parameters), paste0)))
  })
)
