#' @rdname gpubayes_fit
#' @param variables A character vector of parameters, such as `"sd[price]"`, or of groups of them,
#'   such as `"sd"`. By default `plot()` takes the main ones, and the others take all.
#' @param probs A numeric vector of the probabilities whose quantiles are wanted.
#' @export
summary.gpubayes_fit <- function(object, variables = NULL, probs = c(0.05, 0.95), ...) {
  check_dots_empty(..., .known = c("variables", "probs"))
  fit <- open_fit(object)
  summary_table(fit, variable_indices(fit, variables), check_probs(probs))
}

summary_table <- function(fit, indices, probs) {
  estimates <- vapply(indices, function(index) {
    draws <- c(fit$draws[, , index])
    # A generated quantity may be missing in some draws.
    quantiles <- stats::quantile(if (!anyNA(draws)) draws, c(0.5, probs), names = FALSE)
    c(mean(draws), quantiles[1], stats::sd(draws), quantiles[-1])
  }, numeric(3 + length(probs)))
  rownames(estimates) <- c("mean", "median", "sd", quantile_names(probs))
  data.frame(
    variable = rownames(fit$diagnostics)[indices], t(estimates),
    fit$diagnostics[indices, , drop = FALSE],
    row.names = NULL, check.names = FALSE
  )
}

# About this many rows fit on a screen or in a plot.
max_headline_rows <- 30

# Returns the `indices` of the variables that print() and plot() show, and perhaps a `note` on how
# they were chosen.
headline_variables <- function(fit) {
  UseMethod("headline_variables")
}

#' @export
headline_variables.default <- function(fit) {
  list(indices = variable_indices(fit, fit$headline))
}

#' @rdname gpubayes_fit
#' @param digits A whole number of significant digits.
#' @export
print.gpubayes_fit <- function(x, digits = 3, ...) {
  fit <- open_fit(x)
  digits <- check_count(digits, "digits", least = 0, most = 22)
  sampling <- fit$sampling
  writeLines(c(fit$description, paste0(
    "Sampled on the ", toupper(sampling$device), " in ", sampling$precision, " precision: ",
    cli::pluralize("{sampling$chains} chain{?s}"), " of ", counted(sampling$draws, "draw"),
    if (sampling$thin > 1) paste0(" (thinned by ", sampling$thin, ")"),
    " after ", big_number(sampling$warmup), " warm-up sweeps"
  ), ""))

  headline <- headline_variables(fit)
  table <- summary_table(fit, headline$indices, c(0.05, 0.95))
  estimates <- as.matrix(table[c("mean", "sd", "q5", "q95")])
  shown <- cbind(
    sub("\\.$", "", formatC(estimates, digits = digits, format = "fg", flag = "#")),
    rhat = sprintf("%.3f", table$rhat),
    ess_bulk = floor(table$ess_bulk), ess_tail = floor(table$ess_tail)
  )
  rownames(shown) <- table$variable
  print(shown, quote = FALSE, right = TRUE, na.print = "NA")

  hidden <- length(setdiff(rownames(fit$diagnostics), c(table$variable, "lp__")))
  notes <- c(
    headline$note,
    if (hidden > 0) cli::pluralize("summary() has {hidden} more parameter{?s}."),
    convergence_problem(fit)
  )
  if (length(notes) > 0) {
    writeLines(c("", notes))
  }
  invisible(x)
}
