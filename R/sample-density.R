#' The compiled log density of your own model
#'
#' Gives a model's log density and its exact gradient as R functions, for [optim()], bridge sampling
#' or a sampler of your own. The model is traced once. Each kind of call compiles it the first time,
#' and again after [readRDS()].
#'
#' @section The result:
#' With `f <- gpu_log_density(...)`:
#'
#' | Call | Gives |
#' |---|---|
#' | `f(x, jacobian = !is.list(x))` | The log density at each point. It is `-Inf` where undefined |
#' | `f$gradient(x, jacobian = TRUE)` | Its gradient in the unconstrained values, shaped as `x` is |
#' | `f$constrain(x)` | A named list of the parameters, or for many points a matrix of draws |
#' | `f$unconstrain(values)` | The inverse of that |
#' | `f$start` | An unconstrained vector at which the density is finite |
#'
#' `x` is a vector of unconstrained values, or a matrix with such a point in each row. `f()` and
#' `f$unconstrain()` also take a named list of the parameters on their declared scale, or a list of
#' such lists. `f$unconstrain()` also takes a named vector such as `coef(fit)`, or a matrix with
#' named columns such as `as.matrix(fit)`.
#'
#' So by default `f()` gives the density of what it is given. Of a named list that is the value of
#' `log_density`. Of unconstrained values it includes the log Jacobian of the constraints, with its
#' constants, so the two have the same integral. The unconstrained scale may differ from Stan's.
#'
#' @param log_density A function as for [gpu_sample()], or a result of `gpu_sample()`.
#' @param parameters,data As for [gpu_sample()]. Leave them out for a fit.
#' @param init `NULL`, or a point at which the density is finite, given as for [gpu_sample()]. The
#'   traced density is compared with plain R there, or else near 0 on the unconstrained scale.
#' @param device A string that replaces the setting of [gpu_options()]. Only `"gpu"` uses the GPU,
#'   which gains only with much data.
#' @param ... Must be empty. The arguments after it are given by name.
#' @return A function of class `gpubayes_log_density`.
#' @examples
#' f <- gpu_log_density(
#'   function(mu, sigma, y) sum(dnorm(y, mu, sigma, log = TRUE)),
#'   list(mu = parameter(), sigma = parameter(lower = 0)), list(y = cars$speed)
#' )
#' f(list(mu = 15, sigma = 5))
#' best <- optim(f$start, f, f$gradient,
#'   jacobian = FALSE, method = "L-BFGS-B", control = list(fnscale = -1)
#' )
#' f$constrain(best$par)
#' @export
gpu_log_density <- function(log_density, parameters, data = list(), ..., init = NULL,
                            device = NULL) {
  refuse_arguments(...names(), ...length(), gpu_log_density)
  if (!inherits(log_density, "gpubayes_fit")) {
    given <- read_model(log_density, parameters, data)
    model <- record_model(given, read_init(init, given$parameters, 1))
    return(new_log_density(compile_model(model, device), given$parameters, model$start))
  }
  if (!missing(parameters) || !missing(data) || !is.null(init)) {
    fail("A fit has its own model, so leave out `parameters`, `data` and `init`.")
  }
  fit <- open_fit(log_density)
  model <- fit$sampler[["model"]]
  if (!inherits(fit, "gpubayes_sample") || is.null(model[["parts"]])) {
    fail(
      "This fit does not hold a log density.\n",
      "Give the function, the parameters and the data, as for gpu_sample()."
    )
  }
  new_log_density(compile_model(model, device), fit$parameters, model$start)
}

# The functions share this frame, which holds nothing of the caller's.
new_log_density <- function(compiled, parameters, start) {
  force(compiled)
  force(parameters)
  size <- length(start)
  density <- function(x, jacobian = !is.list(x)) {
    points <- if (is.list(x)) read_declared(x, parameters, "x") else read_free(x, size, parameters)
    compiled_density(compiled, points, check_flag(jacobian, "jacobian"))$value
  }
  parts <- list(
    gradient = function(x, jacobian = TRUE) {
      points <- read_free(x, size, parameters)
      found <- compiled_density(compiled, points, check_flag(jacobian, "jacobian"), TRUE)
      if (is.matrix(x)) t(found$gradient) else c(found$gradient)
    },
    constrain = function(x) {
      values <- compiled_values(compiled, read_free(x, size, parameters))
      if (!is.matrix(x)) {
        return(parameter_values(c(values), parameters))
      }
      `colnames<-`(t(values), parameter_variables(parameters))
    },
    unconstrain = function(values) {
      points <- read_declared(values, parameters, "values")
      if (is.null(dim(values)) && !is_list_of_points(values)) c(points) else t(points)
    },
    start = start
  )
  structure(density, parts = parts, class = c("gpubayes_log_density", "function"))
}

# Returns unconstrained points in columns.
read_free <- function(x, size, parameters) {
  x <- as_plain(x)
  if (!is.numeric(x) || length(dim(x)) > 2 || (if (is.matrix(x)) ncol(x) else length(x)) != size) {
    fail(
      "`x` must be a vector of ", counted(size, "unconstrained value"), ", or a matrix with one ",
      "such in each row, not ", describe(x), ".\nThe function's `$unconstrain()` gives them."
    )
  }
  if (seems_declared(if (is.matrix(x)) colnames(x) else names(x), parameters)) {
    fail(
      "`x` has the parameters' names, so it seems to be on the declared scale.\n",
      "Give it to the function's `$unconstrain()` first, or unname() it if it is unconstrained."
    )
  }
  matrix(as.double(x), size, byrow = TRUE)
}

# Says whether values with these names would change if they were read as the declared parameters.
seems_declared <- function(labels, parameters) {
  if (is.null(labels)) {
    return(FALSE)
  }
  variables <- parameter_variables(parameters)
  is_linear <- all(unlist(lapply(parameters, linear_coordinates)))
  setequal(labels, variables) && !(is_linear && identical(labels, variables))
}

# Returns the unconstrained points, in columns, of one or more lists, of a vector that is named as
# the draws are, or of a table of draws.
read_declared <- function(x, parameters, label) {
  variables <- if (is.numeric(x) || length(dim(x)) == 2) parameter_variables(parameters)
  if (is.numeric(x) && all(variables %in% names(x))) x <- parameter_values(x[variables], parameters)
  if (length(dim(x)) == 2) {
    for (absent in setdiff(variables, colnames(x))) {
      fail("`", label, "` has no column `", absent, "`.")
    }
    draws <- as.matrix(as.data.frame(x)[variables])
    each <- lapply(seq_len(nrow(x)), function(i) parameter_values(draws[i, ], parameters))
    labels <- sprintf("%s[%d, ]", label, seq_along(each))
  } else if (is_list_of_points(x)) {
    each <- x
    labels <- sprintf("%s[[%d]]", label, seq_along(x))
  } else {
    each <- list(x)
    labels <- label
  }
  points <- Map(read_position, each, list(parameters), labels)
  matrix(as.double(unlist(points)), sum(free_sizes(parameters)))
}

#' @export
`$.gpubayes_log_density` <- function(x, name) {
  parts <- attr(x, "parts")
  if (!name %in% names(parts)) {
    fail("A log density has ", enumerate(names(parts), "`"), ", but no `", name, "`.")
  }
  parts[[name]]
}

#' @export
print.gpubayes_log_density <- function(x, ...) {
  parameters <- environment(x)$parameters
  writeLines(c(
    paste0("<log density of ", counted(length(x$start), "unconstrained value"), ">"),
    paste("Parameters:", describe_parameters(parameters))
  ))
  invisible(x)
}
