# Fused expressions of resident vectors, as whole calls: on the GPU beside jax.jit and cupy.fuse.

tail_probability <- function(draws) {
  x <- gpu_rnorm(draws, 4, resident = TRUE)
  mean(exp(gpu_dnorm(x, log = TRUE) - gpu_dnorm(x, 4, log = TRUE)) * (x > 4))
}

# Returns a function that takes one time step of Yee's scheme.
wave_stepper <- function(n) {
  e <- gpu_vector(numeric(n))
  h <- gpu_vector(numeric(n))
  function() {
    h[1:(n - 1)] <<- h[1:(n - 1)] + 0.5 * (e[2:n] - e[1:(n - 1)])
    e[2:n] <<- e[2:n] + 0.5 * (h[2:n] - h[1:(n - 1)])
  }
}

# The first call is timed apart, since the GPU runs it step by step while the kernel compiles. A
# loop's time includes the garbage collections that it causes.
measure_work <- function(work, n, call, repeats) {
  before <- gpu_memory(release = TRUE)$used
  loop_ms <- function(count) {
    start <- now()
    for (i in seq_len(count)) call()
    1e3 * (now() - start) / count
  }
  first_ms <- loop_ms(1)
  for (round in seq_len(if (repeats > 1) 3 else 0)) {
    loop_ms(repeats)
    .Call(gpubayes:::C_finish_compiling)
  }
  ms <- if (repeats > 1) stats::median(replicate(3, loop_ms(repeats))) else first_ms
  data.frame(work, n, first_ms, ms, peak_mb = (gpu_memory()$peak - before) / 1e6)
}

fused_rows <- function(n, draws, cells, repeats) {
  set.seed(1)
  v <- gpu_vector(gpu_rnorm(n))
  step <- wave_stepper(cells)
  arithmetic <- function() sum(log1p(exp(0.5 * v + 1)) * (v > 0) - v^2 / 2)
  rbind(
    measure_work("Arithmetic and a sum", n, arithmetic, repeats),
    measure_work("Sum of log dnorm", n, function() sum(gpu_dnorm(v, log = TRUE)), repeats),
    measure_work("Importance sampling", draws, function() tail_probability(draws), repeats),
    measure_work("A step of a wave", cells, step, 20 * repeats)
  )
}

list(
  fused_gpu = job("gpu", 15, c("GPU", "cupy", "jax"), function() {
    gpu_options(device = "gpu")
    sizes <- scaled(c(2^27, 1e9, 2^24), 1e5)
    rows <- fused_rows(sizes[1], sizes[2], sizes[3], 10)
    many <- scaled(1e11)
    longest <- measure_work("Importance sampling", many, function() tail_probability(many), 1)
    gpu_memory(release = TRUE)
    peers <- as.numeric(python("bench/peer_fused.py", as.integer(sizes)))
    rows[c("jax_ms", "cupy_ms", "copy_ms")] <- list(peers[1:4], peers[5:8], c(NA, NA, NA, peers[9]))
    rows$jax_fetched_ms <- c(NA, peers[10], NA, NA)
    stack_rows(list(rows, longest))
  }),
  fused_cpu = job("cpu", 30, run = function() {
    gpu_options(device = "cpu", threads = 1)
    fused_rows(scaled(2^27, 1e5), scaled(1e8, 1e5), scaled(2^24, 1e5), 2)
  })
)
