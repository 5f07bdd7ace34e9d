#' The mode of your own model, and a Laplace approximation
#'
#' Maximises a log density that is written as for [gpu_sample()], with its exact gradient, from
#' several starts. With no priors that gives the maximum likelihood estimate. The search is
#' [nlminb()], in coordinates that are scaled by the density's curvature. It has converged when the
#' mode is within 0.001 standard deviations.
#'
#' The starts are near 0 on the unconstrained scale, where a non-linear model in large units may be
#' flat. If the best climb ends on such a plateau, the search tries values of other orders of
#' magnitude. That can fail, and any search can miss a higher mode, so give such a model `init`.
#'
#' @section The Laplace approximation:
#' The draws come from a normal distribution on the unconstrained scale, and are then transformed,
#' so they meet the constraints. Its mean is the mode of the density with the Jacobian, whatever
#' `jacobian` is, and its covariance is the inverse of minus the Hessian there.
#'
#' Importance sampling checks it against the density. If the Pareto k of the ratios is above 0.7, or
#' more than 1% of the draws are impossible, there is a warning of class `gpubayes_laplace`; use
#' [gpu_sample()] then. A low k cannot show a heavy tail or a mode that lies beyond the draws. It is
#' `-Inf` if the largest ratios are equal, as for a normal posterior, and `NA` below 100 draws.
#'
#' With more than 2,000 unconstrained values there is no Hessian, and so no covariance and no draws.
#' The search then alternates the `"L-BFGS-B"` of [optim()] with Newton steps by conjugate
#' gradients, and only the gradient shows convergence. So a combination of parameters that is not
#' identified may then pass without a warning.
#'
#' @section Warnings:
#' | Class | Meaning |
#' |---|---|
#' | `gpubayes_convergence` | The search stopped short of a mode |
#' | `gpubayes_unbounded` | The density rises without limit, as with centred group effects |
#' | `gpubayes_boundary` | The mode is on a bound or at infinity. The covariance holds it there |
#' | `gpubayes_hessian` | The Hessian is not negative definite, or does not describe the density |
#' | `gpubayes_modes` | The starts led to different modes. The result is the highest |
#'
#' @inheritParams gpu_sample
#' @param generated `NULL`, or a function of parameters and data that returns a named list of
#'   numeric vectors or matrices. R calls it at the mode and for each draw.
#' @param jacobian `FALSE` for the mode on the declared scale, or `TRUE` for the mode of the density
#'   of the unconstrained values.
#' @param init As for [gpu_sample()], with a start in place of a chain.
#' @param starts A whole number of starts. The first is near 0 on the unconstrained scale, and the
#'   others are random. A list of lists in `init` sets the default.
#' @param draws A whole number of draws from the Laplace approximation, or 0 for none.
#' @param iterations A whole number: the most iterations from each start.
#' @param seed A whole number that fixes the starts and the draws, or `NULL` to follow [set.seed()].
#' @inheritParams gpu_log_density
#' @return A [gpubayes_optimum].
#' @examples
#' found <- gpu_optimise(
#'   function(a, b, sigma, speed, dist) sum(dnorm(dist, a + b * speed, sigma, log = TRUE)),
#'   list(a = parameter(), b = parameter(), sigma = parameter(lower = 0)), cars,
#'   generated = function(a, b) list(at_30 = a + 30 * b), seed = 1
#' )
#' found
#' vcov(found)
#' posterior::summarise_draws(as_draws(found), "mean", "sd")
#' @export
gpu_optimise <- function(log_density, parameters, data = list(), generated = NULL, ...,
                         jacobian = FALSE, init = NULL, starts = 4, draws = 4000,
                         iterations = 2000, seed = NULL, device = NULL) {
  refuse_arguments(...names(), ...length(), gpu_optimise, optimise_advice)
  if (missing(starts) && is_list_of_points(init)) starts <- length(init)
  settings <- list(
    jacobian = check_flag(jacobian, "jacobian"), starts = check_count(starts, "starts", most = 1e4),
    draws = check_count(draws, "draws", least = 0),
    iterations = check_count(iterations, "iterations")
  )
  given <- read_model(log_density, parameters, data, generated)
  if (!is.null(generated)) {
    given$bind <- argument_binder(given$generated, "generated", given$parameters, given$data)
  }
  seeded(seed, {
    model <- record_model(given, read_init(init, given$parameters, settings$starts))
    find_optimum(given, model, compile_model(model, device), settings)
  })
}

optimise_advice <- c(
  "iter maxit" = "Use `iterations`.",
  "inits par start" = "Use `init`.",
  "chains" = "Use `starts`.",
  "algorithm method hessian" = "Leave it out: the method is chosen, and the Hessian found, for you."
)

find_optimum <- function(given, model, compiled, settings) {
  parameters <- given$parameters
  linear <- unlist(lapply(parameters, linear_coordinates), use.names = FALSE)
  target <- function(jacobian) {
    at <- function(points, gradient = FALSE) compiled_density(compiled, points, jacobian, gradient)
    list(at = at, is_linear = linear)
  }
  has_hessian <- length(linear) <= max_hessian_size
  wants_draws <- settings$draws > 0 && has_hessian
  if (wants_draws) check_size(settings$draws, 4 * sum(model$sizes), "Lower `draws`.")
  starts <- optimiser_starts(target(TRUE), model$start, model$init, settings$starts)
  search <- function(jacobian, more = NULL) {
    search_modes(target(jacobian), cbind(starts, more, deparse.level = 0), settings$iterations)
  }
  found <- search(settings$jacobian)
  # A huge positive value is that of a density with no maximum, which has its own warning.
  check_density_size(parameters, min(found$best$value, 0))
  values_at <- function(points) compiled_values(compiled, points)
  optimum <- new_optimum(found, parameters, values_at, settings$jacobian)
  optimum$problems <- search_problems(found, parameters, values_at)

  laplace <- NULL
  if (wants_draws) {
    # A linear map has a constant Jacobian, which moves no mode.
    mode <- if (found$best$status == "mode") found$best$x
    centred <- if (settings$jacobian || all(linear)) found else search(TRUE, mode)
    if (centred$best$status == "mode") {
      laplace <- laplace_approximation(target(TRUE), centred$best, settings$draws)
      optimum$draws <- `colnames<-`(t(values_at(laplace$points)), parameter_variables(parameters))
      optimum$laplace <- laplace[names(laplace) != "points"]
      optimum$laplace$centre <- parameter_values(c(values_at(cbind(laplace$mean))), parameters)
    }
    optimum$problems <- c(optimum$problems, laplace_problems(optimum, centred))
  }
  check_at_optimum(model, parameters, found$best, laplace)
  if (!is.null(given$generated)) optimum <- add_optimum_quantities(optimum, given)
  for (class in names(optimum$problems)) warn(optimum$problems[[class]], class = class)
  optimum
}

new_optimum <- function(found, parameters, values_at, jacobian) {
  best <- found$best
  variables <- parameter_variables(parameters)
  covariance <- if (!is.null(best$basis)) declared_covariance(best, values_at)
  if (!is.null(covariance)) dimnames(covariance) <- list(variables, variables)
  structure(class = "gpubayes_optimum", list(
    mode = parameter_values(c(values_at(cbind(best$x))), parameters), log_density = best$value,
    converged = is_maximum(best), covariance = covariance,
    starts = data.frame(
      log_density = vapply(found$ends, `[[`, 1, "value"),
      end = unname(status_words[vapply(found$ends, `[[`, "", "status")])
    ),
    jacobian = jacobian, parameters = parameters
  ))
}

# The trace is compared with plain R at a mode, and at some of the draws around it.
check_at_optimum <- function(model, parameters, best, laplace) {
  if (!is_maximum(best)) {
    return(invisible())
  }
  count <- min(length(laplace$log_ratios), fewest_check_points(model$check))
  around <- laplace$points[, seq_len(count)]
  points <- matrix(c(best$x, around), length(best$x))
  found <- trace_at_points(model, model$check, parameters, points)
  # Far draws of a poor approximation do not matter, so only the high ones count.
  falls <- found$density[1] - found$density
  is_high <- is.finite(falls) & falls < 10 + length(best$x)
  check_density(model$check$plain, found, is_high, "search")
}

add_optimum_quantities <- function(optimum, given) {
  callable <- list(fun = given$generated, arguments = given$bind(optimum$mode))
  result <- call_plain(callable$fun, callable$arguments, "generated")
  optimum$generated <- read_generated(result, taken = names(optimum$mode))
  if (is.null(optimum$draws)) {
    return(optimum)
  }
  sizes <- lengths(optimum$generated)
  quantities <- Map(element_names, names(sizes), sizes, lapply(optimum$generated, dim))
  model <- list(
    sizes = parameter_sizes(optimum$parameters), generated = list(sizes = sizes),
    variables = c(colnames(optimum$draws), unlist(quantities, FALSE, FALSE))
  )
  generator <- new_generator(model, callable)
  count <- nrow(optimum$draws)
  draws <- add_generated(generator, array(optimum$draws, c(count, 1, sum(model$sizes))), 0, NULL)
  warn_of_generated(generator)
  optimum$draws <- matrix(draws, count, dimnames = list(NULL, model$variables))
  optimum
}
