#' The result of gpu_optimise()
#'
#' It is a list of plain R data, which survives [saveRDS()].
#'
#' | Entry | Holds |
#' |---|---|
#' | `mode` | A named list of the parameters at the mode, in their declared shapes |
#' | `generated` | The result of `generated` there |
#' | `log_density` | The value there, with the Jacobian only if `jacobian` was `TRUE` |
#' | `converged` | Whether it is a strict maximum, perhaps on a bound |
#' | `starts` | A data frame with the log density that each start reached, and how it ended |
#' | `laplace` | The unconstrained `mean` and `covariance`, the `log_ratios` and `pareto_k` |
#'
#' `vcov()` is the inverse of minus the Hessian at the mode, taken to the declared scale by the
#' delta method. With `jacobian = FALSE` and no priors, that is the inverse of the observed
#' information.
#'
#' The draws are those of the Laplace approximation, on the declared scale, with the generated
#' quantities. They are independent and unweighted. To correct them by importance sampling, use
#' `posterior::weight_draws(as_draws(x), x$laplace$log_ratios, log = TRUE)`.
#'
#' @param x,object The result of [gpu_optimise()].
#' @param digits A whole number of significant digits.
#' @param ... Must be empty.
#' @return `coef()` gives the mode as a named vector, and `vcov()` a matrix. `summary()` gives a
#'   data frame with each element's mode and standard error. `as_draws()` and `as.matrix()` give the
#'   draws. `print()` returns its argument, invisibly.
#' @examples
#' found <- gpu_optimise(
#'   function(p) dbinom(30, 100, p, log = TRUE), list(p = parameter(lower = 0, upper = 1)),
#'   seed = 1
#' )
#' summary(found)
#' quantile(as.matrix(found)[, "p"], c(0.05, 0.95))
#' @name gpubayes_optimum
NULL

#' @rdname gpubayes_optimum
#' @export
coef.gpubayes_optimum <- function(object, ...) {
  stats::setNames(unlist(object$mode, use.names = FALSE), parameter_variables(object$parameters))
}

#' @rdname gpubayes_optimum
#' @export
vcov.gpubayes_optimum <- function(object, ...) {
  object$covariance %||% fail("This optimum has no covariance. ", why_no_hessian(object))
}

why_no_hessian <- function(optimum) {
  if (sum(free_sizes(optimum$parameters)) > max_hessian_size) {
    return(paste("That needs at most", big_number(max_hessian_size), "unconstrained values."))
  }
  utils::tail(c("Raise `draws`.", unname(optimum$problems)), 1)
}

#' @rdname gpubayes_optimum
#' @export
summary.gpubayes_optimum <- function(object, ...) {
  check_dots_empty(...)
  mode <- stats::coef(object)
  se <- if (is.null(object$covariance)) NA_real_ else sqrt(diag(object$covariance))
  data.frame(variable = names(mode), mode = mode, se = se, row.names = NULL)
}

#' @rdname gpubayes_optimum
#' @export
as.matrix.gpubayes_optimum <- function(x, ...) {
  check_dots_empty(...)
  x$draws %||% fail("This optimum has no draws. ", why_no_hessian(x))
}

#' @rdname gpubayes_optimum
#' @export
as_draws.gpubayes_optimum <- function(x, ...) {
  posterior::as_draws_matrix(as.matrix(x, ...))
}

#' @rdname gpubayes_optimum
#' @export
print.gpubayes_optimum <- function(x, digits = 4, ...) {
  digits <- check_count(digits, "digits", least = 1, most = 22)
  table <- summary(x)
  reached <- sum(abs(x$starts$log_density - x$log_density) <= height_tolerance(x$log_density))
  writeLines(c(
    paste0(
      if (x$converged) "Mode" else "Highest point found", " of a model written in R",
      if (x$jacobian) ", with the Jacobian"
    ),
    paste("Parameters:", describe_parameters(x$parameters)),
    paste0(
      "Log density: ", format(x$log_density, digits = 8), ", reached from ", reached, " of ",
      counted(nrow(x$starts), "start")
    ),
    if (!is.null(x$laplace)) {
      paste0(
        "Laplace approximation: ", counted(nrow(x$draws), "draw"), ", with a Pareto k of ",
        sprintf("%.2f", x$laplace$pareto_k)
      )
    },
    ""
  ))
  main <- table$variable %in% sample_headline(parameter_sizes(x$parameters), table$variable)
  shown <- formatC(as.matrix(table[main, c("mode", "se")]), digits = digits, format = "g")
  rownames(shown) <- table$variable[main]
  print(shown, quote = FALSE, right = TRUE)
  hidden <- sum(!main)
  more <- if (hidden > 0) cli::pluralize("summary() has {hidden} more parameter{?s}.")
  notes <- c(more, x$problems)
  if (length(notes) > 0) writeLines(c("", notes))
  invisible(x)
}
