# Words the warnings of gpu_optimise(). Each function returns their texts, named by their classes.

# `found` is from search_modes().
search_problems <- function(found, parameters, values_at) {
  owners <- rep(names(parameters), free_sizes(parameters))
  involved <- function(end) {
    values <- parameter_values(c(values_at(cbind(end$x))), parameters)
    show_values(values[unique(owners[end$involved])])
  }
  # A climb that failed matters if it got higher than the best maximum.
  best <- found$best
  higher <- Filter(function(end) end$value > best$value + height_tolerance(best$value), found$ends)
  ends <- c(list(best), higher)
  ends <- ends[!duplicated(vapply(ends, `[[`, "", "status"))]
  problems <- unlist(lapply(ends, function(end) {
    problem <- end_problem(end$status, involved(end))
    if (!identical(end, best)) problem[] <- paste0(problem, "\nThe result is a lower, local mode.")
    problem
  }))
  if (length(found$modes) > 1) {
    heights <- format(vapply(found$modes, `[[`, 1, "value"), digits = 6, trim = TRUE)
    problems["gpubayes_modes"] <- paste0(
      "The starts led to ", length(heights), " different modes, with log densities ",
      enumerate(heights), ".\nThe result is the highest, and there may be others. ",
      "Raise `starts`, or choose one with `init`."
    )
  }
  problems
}

end_problem <- function(status, involved) {
  switch(status,
    mode = NULL,
    bound = c(gpubayes_boundary = paste0(
      "The mode is on a bound or at infinity, at ", involved, ".\nThe standard errors hold it ",
      "there. A prior that vanishes there gives a mode inside.\n",
      "At a bound, so does `jacobian = TRUE`."
    )),
    flat = c(gpubayes_hessian = paste0(
      "The Hessian is not negative definite, or does not describe the density, at ", involved,
      ".\nSo there are no standard errors. Those parameters may not be identified, or may have ",
      "their maximum at infinity or at a kink. Give them priors, or use gpu_sample()."
    )),
    unbounded = c(gpubayes_unbounded = paste0(
      "The density seems to have no maximum: it was still rising at ", involved, ".\n",
      "That happens where a scale can shrink to 0. Write a group effect as `mu + tau * z`, give ",
      "the parameter a prior that vanishes there, or use gpu_sample()."
    )),
    unconverged = c(gpubayes_convergence = paste0(
      "The search did not converge, so the result is not a mode.\nRaise `iterations` or give ",
      "`init`. It cannot converge at a kink, or at an edge that is not declared as a bound."
    ))
  )
}

# An approximation with more than this share of impossible draws is poor, whatever its Pareto k.
max_impossible_share <- 0.01

# `centred` is the search with the Jacobian.
laplace_problems <- function(optimum, centred) {
  laplace <- optimum$laplace
  impossible <- sum(!is.finite(laplace$log_ratios))
  problem <- if (is.null(laplace)) {
    if (optimum$converged) {
      paste0(
        "There is no Laplace approximation, since the search with the Jacobian ended ",
        status_words[[centred$best$status]], "."
      )
    }
  } else if (isTRUE(laplace$pareto_k > max_pareto_k)) {
    sprintf("The Laplace approximation is poor: its Pareto k is %.2f.", laplace$pareto_k)
  } else if (impossible > max_impossible_share * length(laplace$log_ratios)) {
    paste0(
      "The Laplace approximation is poor: the density is not finite at ", big_number(impossible),
      " of its ", big_number(length(laplace$log_ratios)), " draws."
    )
  } else if (length(centred$modes) > 1 && !"gpubayes_modes" %in% names(optimum$problems)) {
    "The Laplace approximation is poor: with the Jacobian, the density has more than one mode."
  }
  if (!is.null(problem)) c(gpubayes_laplace = paste0(problem, "\nUse gpu_sample() for draws."))
}
