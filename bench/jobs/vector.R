# Resident vectors: on the GPU beside CuPy, and on the CPU beside base R.

# `bytes` are those read and written for each element, where a copy moves 16.
case <- function(call, peer, label = "CuPy", bytes = NA) {
  data.frame(call = deparse1(substitute(call)), peer, label, bytes)
}
cases <- rbind(
  case(gpu_dnorm(v), "cupy dnorm", bytes = 16),
  case(v + w, "cupy add", bytes = 24),
  case(v + w, "cupy add, waited for", "CuPy, as a whole call", bytes = 24),
  case(sum(v), "cupy sum", bytes = 8),
  case(sort(v), "cupy sort"),
  case(cumsum(v), "cupy cumsum", bytes = 16),
  case(v[v > 0], "cupy mask"),
  case(hist(v, 100, plot = FALSE), "cupy histogram"),
  case(gpu_vector(x), "cupy upload"),
  case(as.numeric(v), "cupy download")
)

operands <- function(device, n) {
  gpu_options(device = device)
  set.seed(1)
  v <- store(gpu_rnorm(scaled(n), resident = TRUE))
  list(v = v, w = store(gpu_rnorm(scaled(n), resident = TRUE)), x = as.numeric(v))
}

# A pending result is stored, and that returns when its kernel has finished.
milliseconds <- function(calls, values, ...) {
  time <- function(call) 1e3 * seconds(function() store(eval(call, values)), ...)
  vapply(str2expression(calls), time, 1)
}

# These loops ask for no garbage collection, so their time includes those that the pool triggers.
loop_ms <- function(v, count, call = function(v) store(v + 1)) {
  start <- now()
  for (i in seq_len(count)) call(v)
  1e3 * (now() - start) / count
}

loops <- function(n, iterations) {
  values <- operands("gpu", n)
  gpu_memory(release = TRUE)
  ms <- loop_ms(values$v, scaled(iterations))
  long <- data.frame(
    work = "An iteration of `v + 1`", n = scaled(n), ms, peak_gb = gpu_memory()$peak / 1e9,
    total_gb = scaled(iterations) * 8 * scaled(n) / 1e9
  )
  calls <- c(function(v) v + 1, gpu_dnorm, sum)
  short <- data.frame(
    work = paste0("An iteration of `", c("v + 1", "gpu_dnorm(v)", "sum(v)"), "`"), n = 100,
    ms = sapply(calls, loop_ms, v = gpu_vector(1:100 / 100), count = scaled(3e4))
  )
  stack_rows(list(long, short))
}

list(
  vector_gpu = job("gpu", 30, c("GPU", "cupy", "torch"), function() {
    values <- operands("gpu", 2^27)
    ms <- milliseconds(cases$call, values)
    gpu_memory(release = TRUE)
    peers <- unname(python_peers(c("device copy", cases$peer), length(values$x)))
    data.frame(
      call = cases$call, ms, peer = cases$label, peer_ms = peers[-1], gain = peers[-1] / ms,
      floor_ms = peers[1] * cases$bytes / 16
    )
  }),
  vector_loops = job("gpu", 12, "GPU", function() loops(2^27, 1000)),
  vector_cpu = job("cpu", 15, run = function() {
    values <- operands("cpu", 2^23)
    calls <- unique(utils::head(cases$call, -2))
    ms <- milliseconds(calls, values)
    plain <- list(v = values$x, w = as.numeric(values$w), gpu_dnorm = dnorm)
    peer_ms <- milliseconds(calls, plain, 1, warm_up = FALSE)
    data.frame(call = calls, ms, peer = "base R", peer_ms, gain = peer_ms / ms)
  })
)
