# Resident vectors on the GPU beside CuPy and JAX, or with `cpu` on the CPU beside base R.
source("bench/common.R")

on_gpu <- !identical(commandArgs(TRUE), "cpu")
gpu_options(device = if (on_gpu) "gpu" else "cpu")
n <- if (on_gpu) 2^27 else 2^23
set.seed(1)
v <- gpu_rnorm(n, resident = TRUE)
w <- gpu_rnorm(n, resident = TRUE)
x <- as.numeric(v)

# `bytes` are those read and written for each element, where a copy moves 16.
case <- function(call, peer, bytes = NA) list(call = substitute(call), peer = peer, bytes = bytes)
cases <- list(
  case(gpu_dnorm(v), "cupy dnorm", 16),
  case(v + w, "cupy add", 24),
  case(v + w, "cupy add, waited for", 24),
  case(sum(gpu_dnorm(v, log = TRUE)), "jax sum of log dnorm", 24),
  case(sum(v), "cupy sum", 8),
  case(sort(v), "cupy sort"),
  case(cumsum(v), "cupy cumsum", 16),
  case(v[v > 0], "cupy mask"),
  case(hist(v, 100, plot = FALSE), "cupy histogram"),
  case(gpu_vector(x), "cupy upload"),
  case(as.numeric(v), "cupy download")
)
field <- function(name) sapply(cases, `[[`, name)

# An operation returns when its kernel has finished.
resident_ms <- function(call) 1e3 * seconds(function() eval(call))

table <- data.frame(call = sapply(field("call"), deparse1), ms = sapply(field("call"), resident_ms))
invisible(gpu_memory(release = TRUE))
if (on_gpu) {
  peers <- python_peers(paste0("^(device copy|", paste(field("peer"), collapse = "|"), ")$"))
  table$floor_ms <- peers[["device copy"]] * field("bytes") / 16
  table$over_floor <- table$ms / table$floor_ms
  table$peer <- field("peer")
  table$peer_ms <- peers[table$peer]
} else {
  plain <- list(v = x, w = as.numeric(w), gpu_dnorm = dnorm)
  base_ms <- function(call) 1e3 * seconds(function() eval(call, plain), 1, warm_up = FALSE)
  table$base_ms <- c(sapply(utils::head(field("call"), -2), base_ms), NA, NA)
}
options(width = 120)
show(sprintf("2^%d doubles", log2(n)), table)

# No collection is made for these loops, so they pay for the pool's own.
loop_seconds <- function(v, count, call = function(v) v + 1) {
  start <- now()
  for (i in seq_len(count)) call(v)
  (now() - start) / count
}
count <- if (on_gpu) 1000 else 200
each <- loop_seconds(v, count)
show("A loop of temporaries, v + 1", data.frame(
  total_gb = count * 8 * n / 1e9, peak_gb = gpu_memory()$peak / 1e9, mean_ms = 1e3 * each
))

short <- gpu_vector(1:100 / 100)
show("100 doubles", data.frame(
  call = c("v + 1", "gpu_dnorm(v)", "sum(v)"),
  microseconds = 1e6 * sapply(c(function(v) v + 1, gpu_dnorm, sum), loop_seconds, v = short, count = 3e4)
))

tail_probability <- function(draws) {
  x <- gpu_rt(draws, 5, resident = TRUE)
  w <- gpu_dnorm(x, log = TRUE) - gpu_dt(x, 5, log = TRUE)
  sum(exp(w) * (x > 3)) / length(x)
}
draws <- if (on_gpu) 1e9 else 1e7
rm(v, w, x)
invisible(gpu_memory(release = TRUE))
first <- system.time(estimate <- tail_probability(draws))[["elapsed"]]
show(sprintf("P(Z > 3) from %g draws", draws), data.frame(
  first_s = first, later_s = seconds(function() tail_probability(draws), 3, warm_up = FALSE),
  peak_gb = gpu_memory()$peak / 1e9, relative_error = estimate / pnorm(-3) - 1
))
