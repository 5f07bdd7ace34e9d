#' Distribution functions
#'
#' Put `gpu_` before the name of a density, distribution, quantile or random function in `stats`.
#' [gpu_options()] decides where it runs.
#'
#' The families are [norm][gpu_dnorm], [lnorm][gpu_dlnorm], [unif][gpu_dunif], [exp][gpu_dexp],
#' [gamma][gpu_dgamma], [chisq][gpu_dchisq], [beta][gpu_dbeta], [t][gpu_dt], [f][gpu_df],
#' [cauchy][gpu_dcauchy], [logis][gpu_dlogis], [weibull][gpu_dweibull], [binom][gpu_dbinom],
#' [pois][gpu_dpois], [nbinom][gpu_dnbinom], [geom][gpu_dgeom] and [hyper][gpu_dhyper]; and beyond
#' `stats`, [truncnorm][gpu_dtruncnorm] and [invgamma][gpu_dinvgamma]. For vectors and matrices
#' there are [gpu_dmvnorm()], [gpu_dmvt()], [gpu_ddirichlet()], [gpu_dmultinom()],
#' [gpu_dWishart()], [gpu_dinvWishart()] and their generators, [gpu_dlkj()] and
#' [gpu_rcategorical()].
#'
#' @section Conventions:
#' Recycling, attributes, missing values, limits and warnings are as in `stats` in R 4.6. Impossible
#' parameters give `NaN` with a warning, and so does an iteration that fails to converge. Draws of
#' counts are integers, or doubles if one is too large. `integer64` and labelled arguments are read
#' as plain numbers, and SPSS's missing codes as `NA`.
#'
#' Unlike in `stats`, `log`, `log.p` and `lower.tail` must be one `TRUE` or `FALSE`. A few limits
#' that it gets wrong are right here: `pexp()` with `rate = -Inf`, `pgamma()` and `pchisq()` with an
#' infinite shape, `pbeta()` below 0, `qbeta()` with both shapes 0, and `qt(0.5)` with `df < 1`.
#'
#' @section Random numbers:
#' Each call takes a key from R's generator, so [set.seed()] makes it repeatable. The draws are not
#' those of `stats`. They do not depend on the number of threads, and a longer call begins with the
#' draws of a shorter one.
#'
#' @section Staying on the device:
#' A univariate function that is given a [gpu_vector] returns one, with no names or dimensions, and
#' so does a generator with `resident = TRUE`. A chain of calls then copies nothing to or from the
#' GPU. Resident draws are those that the same seed gives as a plain vector, with counts as doubles.
#'
#' @section Precision:
#' `precision = "single"` applies to norm, unif, exp, logis and cauchy. For float arguments, their
#' relative error is then below 1e-6 times the larger of 1 and the condition number. The other
#' families lose too much in float, and always use double. Resident draws from any family are
#' then stored as singles, except for counts.
#' @inherit gpu_dnorm return
#' @examples
#' p <- c(0.025, 0.5, 0.975)
#' all.equal(gpu_qgamma(p, shape = 3), qgamma(p, shape = 3))
#'
#' set.seed(1)
#' x <- gpu_rnorm(1e5, resident = TRUE)
#' mean(gpu_pnorm(x) < 0.05)
#' @name gpu_distributions
NULL

# These four functions call the d, p, q and r kernels. `arguments` is a named list, the point first.
# Each looks for classes itself, since one more call would add a tenth to the time for a few values.

density_at <- function(family, arguments, log) {
  for (x in arguments) if (is.object(x)) arguments <- read_arguments(arguments)
  .Call(C_map, "d", family, arguments, TRUE, log)
}

probability_at <- function(family, arguments, lower_tail, log) {
  for (x in arguments) if (is.object(x)) arguments <- read_arguments(arguments)
  .Call(C_map, "p", family, arguments, lower_tail, log)
}

quantile_at <- function(family, arguments, lower_tail, log) {
  for (x in arguments) if (is.object(x)) arguments <- read_arguments(arguments)
  .Call(C_map, "q", family, arguments, lower_tail, log)
}

draw_from <- function(family, n, parameters, resident) {
  if (is.object(n)) n <- plain_numbers(n, "n")
  for (x in parameters) if (is.object(x)) parameters <- read_arguments(parameters)
  .Call(C_draw, family, n, parameters, resident)
}

read_arguments <- function(arguments) {
  for (name in names(arguments)) {
    if (is.object(arguments[[name]])) arguments[[name]] <- plain_numbers(arguments[[name]], name)
  }
  arguments
}

# Evaluates a call to stats, whose arguments are the caller's variables, on their plain values.
call_stats <- function(call, resident = FALSE) {
  call <- substitute(call)
  arguments <- sapply(as.character(call[-1]), get, envir = parent.frame(), simplify = FALSE)
  resident <- check_flag(resident, "resident") || any_resident(arguments)
  result <- eval(call, lapply(read_arguments(arguments), as_plain))
  if (resident) gpu_vector(as.vector(result), result_precision(arguments)) else result
}
