# gpu_sample(): the smallest bulk ESS of all parameters, per second of the whole call.

intercepts <- function() intercepts_model(scaled(1e5, 2000), scaled(1000))

ours <- function(model, call, ...) {
  seconds <- system.time(
    fit <- quietly(do.call(gpu_sample, c(model, seed = 1, list(...))))
  )[["elapsed"]]
  found <- fit$diagnostics[names(coef(fit)), ]
  ess <- min(found[, "ess_bulk"])
  data.frame(
    sampler = "gpubayes", call, fit$sampling[c("chains", "warmup", "draws", "thin")], seconds, ess,
    rhat = max(found[, "rhat"]), rate = ess / seconds, steps = fit$steps
  )
}

# The first call has the default settings, and finds nothing in the cache of compiled models.
on_gpu <- function(model, chains, draws, thin, first = TRUE) {
  Sys.setenv(R_USER_CACHE_DIR = tempfile())
  gpu_options(device = "gpu")
  first <- if (first) ours(model, "first")
  rbind(first, map_rows(function(chains, thin) {
    # The kernels are compiled for the number of chains.
    suppressWarnings(do.call(gpu_sample, c(model, chains = chains, warmup = 0, draws = 1)))
    ours(model, "later", chains = chains, warmup = scaled(300), draws = scaled(draws), thin = thin)
  }, scaled(chains, 4), thin))
}

# NumPyro's ESS is scaled up from the first 256 chains, and the time to compute that is not counted.
numpyro <- function(name, model, chains, draws) {
  chains <- as.integer(scaled(chains, 4))
  warmup <- scaled(300)
  draws <- scaled(draws)
  folder <- tempdir()
  for (part in names(model$data)) writeBin(as.double(model$data[[part]]), file.path(folder, part))
  seconds <- as.numeric(python("bench/peer_sample.py", name, folder, chains, warmup, draws))
  path <- file.path(folder, "draws")
  values <- readBin(path, "double", file.size(path) / 8)
  kept <- min(chains, 256)
  dim(values) <- c(draws, kept, length(values) / draws / kept)
  found <- .Call(gpubayes:::C_diagnose, values, 0L, "cpu")
  ess <- min(found[, 2]) * chains / kept
  data.frame(
    sampler = "NumPyro", call = c("first", "less compiling"), chains, warmup, draws,
    thin = 1, seconds, ess, rhat = max(found[, 1]), rate = ess / seconds
  )
}

list(
  sample_schools = job("gpu", 15, "GPU", cold = TRUE, function() {
    cbind(data = "Eight schools", on_gpu(schools_model(), c(4096, 16384, 16384), 300, c(3, 3, 6)))
  }),
  sample_intercepts = job("gpu", 25, "GPU", cold = TRUE, function() {
    cbind(data = "Intercepts", on_gpu(intercepts(), c(4, 256), 1000, c(1, 2)))
  }),
  sample_process = job("gpu", 30, "GPU", cold = TRUE, function() {
    cbind(data = "Gaussian process", on_gpu(process_model(), c(512, 1024), 600, 1, FALSE))
  }),
  sample_markov = job("gpu", 30, "GPU", cold = TRUE, function() {
    cbind(data = "Hidden Markov", on_gpu(markov_model(), 32768, 300, 1, FALSE))
  }),
  sample_one_thread = job("cpu", 40, character(), function() {
    gpu_options(device = "cpu", threads = 1)
    rbind(
      cbind(data = "Gaussian process", ours(process_model(), "one CPU thread")),
      cbind(data = "Hidden Markov", ours(markov_model(), "one CPU thread"))
    )
  }),
  sample_process_numpyro = job("numpyro", 50, c("GPU", "numpyro", "jax"), function() {
    cbind(data = "Gaussian process", numpyro("process", process_model(), 512, 300))
  }),
  sample_markov_numpyro = job("numpyro", 60, c("GPU", "numpyro", "jax"), function() {
    cbind(data = "Hidden Markov", numpyro("markov", markov_model(), 512, 300))
  }),
  sample_schools_numpyro = job("numpyro", 75, c("GPU", "numpyro", "jax"), function() {
    cbind(data = "Eight schools", numpyro("schools", schools_model(), 131072, 300))
  }),
  sample_intercepts_numpyro = job("numpyro", 45, c("GPU", "numpyro", "jax"), function() {
    cbind(data = "Intercepts", numpyro("intercepts", intercepts(), 64, 1000))
  })
)
