# The tables of docs/performance.md, by the names in its markers.

# `...` gives each heading's column, after `shape()` has rearranged the rows of the `jobs`.
table_of <- function(jobs, ..., shape = identity) list(jobs = jobs, columns = c(...), shape = shape)

geometric_mean <- function(x) exp(mean(log(x)))

by_data <- function(rows) rows[order(match(rows$data, rows$data)), ]

as_code <- function(rows) replace(rows, "call", paste0("`", rows$call, "`"))

by_family <- function(rows) {
  families <- unique(substring(rows$name, 2))
  gain <- function(x) times(round(x, 1))
  overall <- sprintf("Geometric mean (%s over all %d)", gain(geometric_mean(rows$gain)), nrow(rows))
  wide <- data.frame(family = c(families, overall))
  for (letter in c("d", "p", "q", "r")) {
    own <- rows[match(paste0(letter, families), rows$name), ]
    ns <- number(round(own$ns, ifelse(own$ns < 10, 1, 0)))
    wide[[letter]] <- c(paste0(ns, " (", gain(own$gain), ")"), gain(geometric_mean(own$gain)))
  }
  wide
}

with_2011 <- function(rows) {
  rows$gpu_2011 <- c("328", "812", "803", "1,460")
  rows$cpu_2011 <- c("2,291", "2,416", "4,569", "4,947")
  rows
}

in_microseconds <- function(rows) {
  callers <- c("stats", "cpu", "gpu", "auto")
  rows[callers] <- 1e6 * rows[paste0(callers, "_seconds")]
  cbind(rows, regret = sprintf("%.2f", rows$auto / pmin(rows$cpu, rows$gpu)))
}

beside_peer <- c(ms = "ms", Peer = "peer", "Peer's ms" = "peer_ms", Gain = "gain")
scores <- c(Seconds = "seconds", ESS = "ess", "R-hat" = "rhat", "ESS/s" = "rate")
sweeps <- c("Warm-up" = "warmup", Draws = "draws")
sampler <- c(Data = "data", Sampler = "sampler", Precision = "precision", sweeps, scores)
memory <- c("Host, GB" = "host_gb", "GPU, GB" = "gpu_gb", "Data frame, GB" = "data_gb")
loop <- c(Work = "work", Length = "n", ms = "ms", "Made, GB" = "total_gb", "Peak, GB" = "peak_gb")

tables <- list(
  auto_functions = table_of(
    "auto_functions",
    Function = "name", Length = "n", "`stats`" = "stats", CPU = "cpu", GPU = "gpu",
    "`\"auto\"`" = "auto", "Over the better" = "regret", shape = in_microseconds
  ),
  auto_samplers = table_of(
    "auto_samplers",
    Data = "data", "CPU, us a sweep" = "cpu_us", "GPU, us a sweep" = "gpu_us",
    "`\"auto\"` picks" = "choice", "Its seconds" = "seconds"
  ),
  kernels = table_of(
    paste0("kernels_", c("vector", "hmnl", "glm", "glmer", "sample")),
    Work = "work", Kernel = "kernel", ms = "ms", "Memory, %" = "dram", "FP64, %" = "fp64",
    "Issue, %" = "issue",
    shape = function(rows) {
      shares <- c("dram", "fp64", "issue")
      rows[shares] <- round(rows[shares])
      replace(rows, "kernel", paste0("`", rows$kernel, "`"))
    }
  ),
  distributions_kernels = table_of("distributions_kernels", Kernel = "name", beside_peer),
  distributions_calls = table_of("distributions_calls", Function = "name", beside_peer),
  distributions_cpu = table_of(
    "distributions_cpu",
    Family = "family", d = "d", p = "p", q = "q", r = "r", shape = by_family
  ),
  distributions_draws = table_of(
    c("distributions_counts", "distributions_dqrng"),
    Function = "name", ns = "ns", Peer = "peer", "Peer's ns" = "peer_ns", Gain = "gain"
  ),
  multivariate = table_of(
    "multivariate",
    Function = "name", Dimension = "dimension", Peer = "peer", "Peer's ms" = "peer_ms",
    "One thread" = "one_thread_ms", "All threads" = "cpu_ms", GPU = "gpu_ms",
    "`\"auto\"`" = "auto_ms"
  ),
  dnorm_calls = table_of(
    "dnorm_calls",
    Length = "n", On = "device", beside_peer, "Host, MB" = "host_mb", "GPU, MB" = "gpu_mb"
  ),
  dnorm_2011 = table_of(
    "dnorm_2011",
    Values = "values", "Kernel alone" = "kernel_ms", "GPU with copies" = "gpu_ms",
    OpenMP = "cpu_ms", "2011 GPU with copies" = "gpu_2011", "2011 OpenMP" = "cpu_2011",
    shape = with_2011
  ),
  vector_gpu = table_of(
    "vector_gpu",
    Call = "call", beside_peer, "Copy's ms" = "floor_ms", shape = as_code
  ),
  vector_loops = table_of("vector_loops", loop),
  vector_cpu = table_of("vector_cpu", Call = "call", beside_peer, shape = as_code),
  vector_cpu_loops = table_of("vector_cpu_loops", loop),
  hmnl_cpu = table_of(c("hmnl_cpu", "hmnl_bayesm"), sampler, shape = by_data),
  hmnl_gpu = table_of(
    c("hmnl_gpu", "hmnl_threads", "hmnl_one_thread", "hmnl_numpyro"),
    Sampler = "sampler", On = "device", Precision = "precision", sweeps, scores
  ),
  hmnl_shapes = table_of(
    c("hmnl_shapes", "hmnl_wide"),
    Shape = "data", Precision = "precision", scores
  ),
  hmnl_million = table_of(
    "hmnl_million",
    Precision = "precision", sweeps, scores, memory, "Design, GB" = "design_gb"
  ),
  hmnl_prior = table_of(
    "hmnl_prior",
    Study = "data", Prior = "prior", Means = "means", SDs = "sds", Respondents = "respondents",
    "Hit rate" = "hit_rate", "Log score" = "log_score", "ESS/s" = "rate",
    shape = function(rows) {
      replace(rows, c("log_score", "rhat"), list(sprintf("%.4f", rows$log_score), NA_real_))
    }
  ),
  hmnl_prior_gpu = table_of("hmnl_prior_gpu", Data = "data", Prior = "prior", scores),
  glmer_gpu = table_of(
    c("glmer_purchases", "glmer_numpyro", "glm_tall", "glm_numpyro"), sampler
  ),
  glmer_scale = table_of("glmer_scale", Data = "data", sweeps, scores, memory),
  glmer_cpu = table_of(
    c("glmer_cpu", "glmer_rstanarm", "glmer_insteval"), sampler[-3],
    shape = by_data
  ),
  sample = table_of(
    paste0("sample_", c("schools", "schools_numpyro", "intercepts", "intercepts_numpyro", "cpu")),
    Model = "data", Sampler = "sampler", Call = "call", Chains = "chains", Draws = "draws",
    Thin = "thin", scores, shape = by_data
  ),
  checkpoint = table_of(
    c("checkpoint_gpu", "checkpoint_cpu"),
    On = "device", Draws = "draws", "Whole call, s" = "seconds",
    "Checkpoints, s" = "checkpoint_seconds", "Share, %" = "percent", "File, MB" = "file_mb"
  ),
  workers = table_of(
    "workers",
    Processes = "processes", Chains = "chains", Seconds = "seconds", "ESS/s" = "rate", Gain = "gain"
  )
)
