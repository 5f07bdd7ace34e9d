# The tables of docs/performance.md, by the names in its markers.

# `...` gives each heading's column, after `shape()` has rearranged the rows of the `jobs`. A table
# with no columns shows only its commands and hardware.
table_of <- function(jobs, ..., shape = identity) list(jobs = jobs, columns = c(...), shape = shape)

geometric_mean <- function(x) exp(mean(log(x)))

by_data <- function(rows) rows[order(match(rows$data, rows$data)), ]

# The job distributions_calls has 10^8 values in each row, and dnorm_calls has one function.
whole_calls <- function(rows) {
  rows[rows$job == "distributions_calls", c("n", "device")] <- list(1e8, "GPU")
  rows$name[rows$job == "dnorm_calls"] <- "dnorm"
  rows
}

# Summarises the speed-ups of the d, p, q and r functions, and of all of them.
by_kind <- function(rows) {
  gains <- split(rows$gain, substr(rows$name, 1, 1))
  gains[[paste("All", nrow(rows))]] <- rows$gain
  summarise <- function(statistic) times(round(vapply(gains, statistic, 1), 1))
  data.frame(
    kind = names(gains), mean = summarise(geometric_mean), least = summarise(min),
    greatest = summarise(max)
  )
}

# Leaves out the copies to and from the GPU, and the second timing of `v + w`.
resident_calls <- function(rows) {
  rows$name <- ifelse(is.na(rows$call), rows$name, paste0("`", rows$call, "`"))
  shown <- !rows$call %in% c("gpu_vector(x)", "as.numeric(v)") & !grepl("whole call", rows$peer)
  rows[shown, ]
}

with_device <- function(rows) cbind(rows, device = ifelse(is.na(rows$gpu), "1 thread", "GPU"))

# Gives one row for each study, with the two priors' values side by side in each cell.
priors_side_by_side <- function(rows) {
  rows$log_score <- sprintf("%.4f", rows$log_score)
  rows$rhat <- NA_real_
  default <- rows$prior == "Default"
  wide <- rows[default, "data", drop = FALSE]
  for (column in c("means", "sds", "respondents", "log_score", "rate")) {
    text <- cells(rows, column)
    wide[[column]] <- paste(text[default], "/", text[!default])
  }
  wide
}

beside_peer <- c(ms = "ms", Peer = "peer", "Peer's ms" = "peer_ms", "Speed-up" = "gain")
scores <- c(Seconds = "seconds", "R-hat" = "rhat", "ESS/s" = "rate")
idle <- c("GPU idle, %" = "idle")
sweeps <- c("Warm-up" = "warmup", Draws = "draws")
sampler <- c(
  Data = "data", Sampler = "sampler", On = "device", Precision = "precision", sweeps, scores
)

tables <- list(
  auto_functions = table_of("auto_functions"),
  auto_samplers = table_of(
    "auto_samplers",
    Data = "data", "CPU, us a sweep" = "cpu_us", "GPU, us a sweep" = "gpu_us",
    "`\"auto\"` picks" = "choice", "Its seconds" = "seconds"
  ),
  calls = table_of(
    c("dnorm_calls", "distributions_calls"),
    Function = "name", Length = "n", On = "device", beside_peer, shape = whole_calls
  ),
  distributions_cpu = table_of(
    "distributions_cpu",
    Functions = "kind", "Geometric mean" = "mean", Least = "least", Greatest = "greatest",
    shape = by_kind
  ),
  resident = table_of(
    c("distributions_kernels", "vector_gpu"),
    Work = "name", beside_peer, shape = resident_calls
  ),
  fused = table_of(
    c("fused_gpu", "fused_cpu"),
    Work = "work", Length = "n", On = "device", "First call, ms" = "first_ms", ms = "ms",
    "Peak, MB" = "peak_mb", "JAX, ms" = "jax_ms", "CuPy, ms" = "cupy_ms", shape = with_device
  ),
  hmnl = table_of(
    paste0("hmnl_", c("gpu", "threads", "one_thread", "gibbs", "cpu", "bayesm")),
    sampler,
    shape = by_data
  ),
  hmnl_studies = table_of(
    c("hmnl_studies", "hmnl_study_cpu"),
    Data = "data", On = "device", Chains = "chains", scores, idle
  ),
  hmnl_shapes = table_of(
    c("hmnl_shapes", "hmnl_wide"),
    Shape = "data", Precision = "precision", scores
  ),
  hmnl_prior = table_of(
    "hmnl_prior",
    Study = "data", Means = "means", SDs = "sds", Respondents = "respondents",
    "Log score" = "log_score", "ESS/s" = "rate", shape = priors_side_by_side
  ),
  hmnl_prior_gpu = table_of("hmnl_prior_gpu", Data = "data", Prior = "prior", scores),
  conjoint_variants = table_of(
    c("conjoint_variants_gpu", "conjoint_variants_cpu"),
    Variant = "data", On = "device", scores, "Plain logit's" = "plain", Ratio = "gain"
  ),
  conjoint_peers = table_of(
    "conjoint_peers",
    Variant = "data", Peer = "peer", "Largest gap" = "gap", Error = "error",
    "Peer's error" = "peer_error"
  ),
  conjoint_search = table_of(
    c("conjoint_search_gpu", "conjoint_search_cpu"),
    Products = "candidates", On = "device", Seconds = "seconds", "Host, GB" = "host_gb"
  ),
  regression = table_of(
    c(
      "glmer_purchases", "glmer_numpyro", "glm_tall", "glm_numpyro", "glmer_cpu", "glmer_rstanarm",
      "glmer_insteval"
    ),
    sampler,
    shape = by_data
  ),
  families = table_of(
    c("families_cpu", "families_gpu"),
    Model = "data", Sampler = "sampler", On = "device", scores, Ratio = "gain"
  ),
  regression_defaults = table_of("glmer_defaults", Data = "data", Chains = "chains", scores, idle),
  regression_factor = table_of(
    "glmer_factor",
    Family = "data", Seconds = "seconds", "R-hat" = "rhat", ESS = "ess", "Host, GB" = "host_gb",
    Coverage = "coverage"
  ),
  largest = table_of(
    c("hmnl_million", "glmer_scale"),
    Data = "data", Precision = "precision", sweeps, Seconds = "seconds", ESS = "ess",
    "R-hat" = "rhat", "Data frame, GB" = "data_gb", "Host, GB" = "host_gb", "GPU, GB" = "gpu_gb"
  ),
  sample = table_of(
    c(
      outer(c("", "_numpyro"), c("schools", "intercepts", "process", "markov"), \(peer, model) {
        paste0("sample_", model, peer)
      }),
      "sample_one_thread"
    ),
    Model = "data", Sampler = "sampler", Call = "call", Chains = "chains", Draws = "draws",
    Thin = "thin", scores
  ),
  ode = table_of(
    c("ode_gpu", "ode_cpu"),
    Work = "work", Units = "n", Error = "error", beside_peer, "Peer's error" = "peer_error"
  ),
  ode_population = table_of(
    "ode_population",
    Chains = "chains", sweeps, "Gradients a sweep" = "steps", ESS = "ess", scores
  ),
  ode_population_diffrax = table_of(
    "ode_population_diffrax",
    Chains = "chains", "ms a gradient" = "ms"
  ),
  checkpoint = table_of(
    c("checkpoint_gpu", "checkpoint_cpu"),
    On = "device", Draws = "draws", "Whole call, s" = "seconds",
    "Checkpoints, s" = "checkpoint_seconds", "File, MB" = "file_mb"
  ),
  shards = table_of(
    "shards",
    Data = "workload", Ranks = "ranks", Seconds = "seconds", "Speed-up" = "gain",
    "A rank's peak, GB" = "host_gb", "Added by the call, GB" = "added_gb",
    "Reductions a sweep" = "reductions", "kB a sweep" = "kb"
  ),
  workers = table_of(
    "workers",
    Processes = "processes", Chains = "chains", Seconds = "seconds", "ESS/s" = "rate",
    "Speed-up" = "gain"
  )
)
