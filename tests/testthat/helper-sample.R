schools <- list(
  density = function(mu, tau, z, y, sigma) {
    sum(dnorm(y, mu + tau * z, sigma, log = TRUE)) + sum(dnorm(z, log = TRUE)) +
      dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE)
  },
  parameters = list(mu = parameter(), tau = parameter(lower = 0), z = parameter(8)),
  data = list(y = c(28, 8, -3, 7, -1, 1, 18, 12), sigma = c(15, 10, 16, 11, 9, 11, 10, 18))
)

sample_schools <- function(..., density = schools$density, data = schools$data, seed = 1) {
  gpu_sample(density, schools$parameters, data, ..., seed = seed)
}

sample_x <- function(density, generated = NULL, ..., size = 1, seed = 1) {
  gpu_sample(density, list(x = parameter(size)), generated = generated, ..., seed = seed)
}

short_x <- function(...) {
  suppressWarnings(sample_x(...), classes = c("gpubayes_convergence", "gpubayes_divergence"))
}

near_20 <- function(generated, ...) {
  short_x(function(x) -(x - 20)^2 / 2, generated, draws = 100, ...)
}

# The number of chains whose first coordinate is positive after warm-up.
in_upper_mode <- function(density, ...) {
  sum(short_x(density, draws = 1, ...)$draws[1, , 1] > 0)
}

# With no warm-up and a steep enough density, a chain's first draw is at or near its start.
starts_of <- function(density, size = 1) {
  matrix(short_x(density, size = size, chains = 16, warmup = 0, draws = 1)$draws, 16)
}

# The traced function of `x` at each column of `points`, on the current back end, with its gradient.
traced_at <- function(fun, points, generated = function(x) x) {
  with_graph({
    x <- new_traced(add_node("state", data = nrow(points)), nrow(points))
    results <- lapply(list(fun, generated), trace_function, list(x = x), "fun")
    evaluate_nodes(model_nodes(x, results[[1]], results[2]), points, NULL)
  })
}

# Five-point differences, whose error is about 1e-11 for a smooth function of size 1.
finite_gradient <- function(fun, x, step = 1e-4) {
  vapply(seq_along(x), function(i) {
    at <- function(k) fun(replace(x, i, x[i] + k * step))
    (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
  }, 1)
}

expect_traced <- function(fun, points, label = deparse1(body(fun))) {
  found <- traced_at(fun, points)
  # The branch that ifelse() does not take may warn.
  gradient <- suppressWarnings(apply(points, 2, finite_gradient, fun = fun))
  value <- suppressWarnings(apply(points, 2, fun))
  testthat::expect_equal(c(found$log_density), value, tolerance = 1e-12, label = label)
  errors <- abs(found$gradient - gradient) / (1 + abs(gradient) + 1e-3 * max(abs(value)))
  testthat::expect_lt(max(errors), 1e-7, label = label)
}

function_of_x <- function(body, env = parent.frame()) {
  as.function(c(formals(function(x) NULL), body), env)
}

# Each call is of `x`. The GPU compiles for each function, so it gets them in weighted batches.
expect_all_traced <- function(calls, points, backend, env = parent.frame(), batch = 1) {
  size <- if (backend == "gpu") 25 else batch
  for (some in split(as.list(calls), (seq_along(calls) - 1) %/% size)) {
    terms <- lapply(seq_along(some), function(k) {
      bquote({
        value <- .(some[[k]])
        sum(value * cos(.(k) + seq_along(value)))
      })
    })
    fun <- function_of_x(Reduce(function(a, b) call("+", a, b), terms), env)
    expect_traced(fun, points, deparse1(some))
  }
}

# A model's CUDA source, once it has compiled, or NULL with no compiler.
compiled_source <- function(density, parameters, data = list(), chains = 4L) {
  with_graph({
    nodes <- trace_model(density, parameters, data)$nodes
    .Call(C_graph_source, tracer$graph, nodes, chains)
  })
}

# Means within 4.5 Monte Carlo errors of the truth.
expect_means <- function(draws, truth) {
  errors <- (apply(draws, 3, mean) - truth) / apply(draws, 3, posterior::mcse_mean)
  testthat::expect_lt(max(abs(errors)), 4.5)
}

hazard_of <- function(fit) fit$trajectories$hazard[1]
