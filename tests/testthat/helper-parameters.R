# The compiled density of parameters that are uniform on their ranges.
flat_density <- function(parameters, data = list()) {
  gpu_log_density(function(...) 0, parameters, data)
}

# Central differences of a function's values, with a column for each element of `x`.
finite_jacobian <- function(fun, x, step = 1e-5) {
  columns <- lapply(seq_along(x), function(i) {
    (fun(replace(x, i, x[i] + step)) - fun(replace(x, i, x[i] - step))) / (2 * step)
  })
  unname(do.call(cbind, columns))
}

normal_model <- list(
  density = function(mu, sigma, y) sum(dnorm(y, mu, sigma, log = TRUE)),
  parameters = list(mu = parameter(), sigma = parameter(lower = 0))
)
