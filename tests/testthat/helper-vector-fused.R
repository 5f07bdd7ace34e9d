# Vectors of this length are left pending, and end within a pack and within a block.
pending_length <- 70001

is_pending <- function(x) .Call(gpubayes:::C_vector_about, x)$pending

# The GPU runs a program step by step until its kernel is compiled. This waits for each kernel.
with_compiled <- function(code) {
  .Call(gpubayes:::C_compile_at_once, TRUE)
  on.exit(.Call(gpubayes:::C_compile_at_once, FALSE))
  code
}

expression_leaves <- alist(a, a, b, b, m, gpu_rnorm(n, resident = resident), shifted(a), shifted(b))
expression_forms <- alist(
  x + y, x - y, x * y / 4, x / (abs(y) + 1), k - x, x * k, -x, x^2 / 8, abs(x), exp(-abs(x)),
  log(abs(x) + 1), log1p(exp(tanh(x))), sqrt(x + 3), sin(x), atan(x), (a > k) * x,
  (m | b < k) + x, is.na(x) + y, gpu_ifelse(b > k, x, y) + 0, gpu_pnorm(x, y), shifted(x),
  gpu_dnorm(x, k, 2, log = TRUE), gpu_dlogis(k, x, exp(tanh(y))), gpu_dt(x, 4), gpu_dexp(1, x + 3),
  gpu_runif(n, -1, 2, resident = resident) * x, gpu_rgamma(n, 2, resident = resident) - x,
  gpu_qlogis(gpu_plogis(tanh(x)))
)

# Returns a random call on the vectors `a`, `b` and `m`, which is a mask. Its values stay moderate,
# so that rounding cannot grow much, but some are missing and some calls warn.
random_expression <- function(depth) {
  pick <- function(choices) choices[[sample.int(length(choices), 1)]]
  if (depth == 0) {
    return(pick(expression_leaves))
  }
  form <- pick(expression_forms)
  do.call(substitute, list(form, list(
    x = random_expression(depth - 1), y = random_expression(sample.int(depth, 1) - 1),
    k = round(stats::rnorm(1), 2)
  )))
}

# Returns the call's value and whether it warned. `wrap` makes the operands resident or leaves them.
evaluate_expression <- function(call, operands, wrap) {
  n <- length(operands$a)
  values <- lapply(operands, wrap)
  shifted <- function(x) replace(x, 1:(n - 3), x[4:n])
  values <- c(values, n = n, resident = !identical(wrap, identity), shifted = shifted)
  withr::with_seed(1, with_warned(eval(call, values))) # nolint: object_usage_linter.
}

# One-dimensional Maxwell's equations by Yee's scheme, with a source in the middle.
simulate_wave <- function(e, h, steps) {
  n <- length(e)
  for (step in seq_len(steps)) {
    h[1:(n - 1)] <- h[1:(n - 1)] + 0.5 * (e[2:n] - e[1:(n - 1)])
    e[2:n] <- e[2:n] + 0.5 * (h[2:n] - h[1:(n - 1)])
    e[n %/% 2] <- e[n %/% 2] + exp(-(step - 8)^2 / 16)
  }
  list(e = e, h = h)
}
