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
#' `confint()` gives Wald intervals, which for an element with bounds are formed on the scale of its
#' logarithm or logit, and so stay within them. That includes the elements of simplexes and of
#' correlation and covariance matrices, but not a bound that uses another parameter. The interval of
#' an element whose mode is on a bound is `NA`.
#'
#' The draws are those of the Laplace approximation, on the declared scale, with the generated
#' quantities. They are independent and unweighted. To correct them by importance sampling, use
#' `posterior::weight_draws(as_draws(x), x$laplace$log_ratios, log = TRUE)`.
#'
#' @param x,object The result of [gpu_optimise()].
#' @param digits A whole number of significant digits.
#' @param parm Names or positions of the elements, as in `coef()`. The default is all of them.
#' @param level A number between 0 and 1: the intervals' coverage.
#' @param ... Must be empty.
#' @return `coef()` gives the mode as a named vector, and `vcov()` and `confint()` matrices.
#'   `summary()` gives a data frame with each element's mode and standard error. `as_draws()` and
#'   `as.matrix()` give the draws. `print()` returns its argument, invisibly.
#' @examples
#' found <- gpu_optimise(
#'   function(p) dbinom(30, 100, p, log = TRUE), list(p = parameter(lower = 0, upper = 1)),
#'   seed = 1
#' )
#' summary(found)
#' confint(found)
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

#' @rdname gpubayes_optimum
#' @export
confint.gpubayes_optimum <- function(object, parm, level = 0.95, ...) {
  check_dots_empty(...)
  tails <- central_probs(level, "level")
  mode <- stats::coef(object)
  chosen <- if (missing(parm)) names(mode) else names(mode[parm])
  if (anyNA(chosen)) {
    fail("`parm` must have names or positions of the elements ", enumerate(names(mode), "`"), ".")
  }
  ranges <- lapply(object$parameters, element_ranges)
  bounds <- function(side) unlist(lapply(ranges, `[[`, side), use.names = FALSE)
  steps <- outer(sqrt(diag(stats::vcov(object))), stats::qnorm(tails))
  ends <- step_within(mode, steps, bounds("lower"), bounds("upper"))
  dimnames(ends) <- list(names(mode), paste(format(100 * tails, trim = TRUE, digits = 3), "%"))
  ends[chosen, , drop = FALSE]
}

# Moves `x` by each column of `steps`, which the delta method takes to the scale of
# log(x - lower) - log(upper - x). An infinite bound has no term there.
step_within <- function(x, steps, lower, upper) {
  below <- x - lower
  above <- upper - x
  moves <- steps * (1 / below + 1 / above)
  ends <- x + steps
  is_free <- below > 0 & above > 0
  from_lower <- is_free & is.finite(lower)
  from_upper <- is_free & is.finite(upper)
  ends[from_lower, ] <- (lower + below * exp(moves))[from_lower, ]
  ends[from_upper, ] <- (upper - above * exp(-moves))[from_upper, ]
  both <- from_lower & from_upper
  if (any(both)) {
    shares <- stats::plogis(log(below[both] / above[both]) + moves[both, ])
    ends[both, ] <- lower[both] + (upper - lower)[both] * shares
  }
  ends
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
