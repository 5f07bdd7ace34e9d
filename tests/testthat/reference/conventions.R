# Calls that put special values in every argument of every distribution function in stats.
#
# Run under R 4.6 from this folder, this file writes what stats answers to conventions.rds.

special_values <- c(NA, NaN, -Inf, Inf, 0, 1, -1, 0.5, 2.25, 3, -0.75, 7)

parameter_names <- list(
  norm = c("mean", "sd"), lnorm = c("meanlog", "sdlog"), unif = c("min", "max"), exp = "rate",
  gamma = c("shape", "rate"), gamma = c("shape", "scale"), chisq = "df",
  beta = c("shape1", "shape2"), t = "df", f = c("df1", "df2"), cauchy = c("location", "scale"),
  logis = c("location", "scale"), weibull = c("shape", "scale"), binom = c("size", "prob"),
  pois = "lambda", nbinom = c("size", "prob"), nbinom = c("size", "mu"), geom = "prob",
  hyper = c("m", "n", "k")
)

# A list of calls, each a function's name, its grid of arguments and its flags.
convention_calls <- function() {
  both <- c(TRUE, FALSE)
  tails <- .mapply(list, expand.grid(lower.tail = both, log.p = both), NULL)
  flag_sets <- list(d = list(list(log = FALSE), list(log = TRUE)), p = tails, q = tails)
  calls <- list()
  for (i in seq_along(parameter_names)) {
    names <- parameter_names[[i]]
    family <- names(parameter_names)[i]
    grid <- as.list(expand.grid(rep(list(special_values), length(names) + 1)))
    names(grid) <- c("", names)
    for (kind in names(flag_sets)) {
      for (flags in flag_sets[[kind]]) {
        calls <- c(calls, list(list(name = paste0(kind, family), grid = grid, flags = flags)))
      }
    }
    # Each set of parameters is drawn from 12 times, which shows whether it is degenerate.
    draw <- list(name = paste0("r", family), grid = c(length(grid[[1]]), grid[-1]))
    calls <- c(calls, list(draw))
  }
  calls
}

# A call's value, and the text of its warnings.
observe <- function(fun, arguments) {
  warnings <- character()
  value <- withCallingHandlers(do.call(fun, arguments), warning = function(warning) {
    warnings <<- union(warnings, conditionMessage(warning))
    invokeRestart("muffleWarning")
  })
  list(value = value, warnings = warnings)
}

if (sys.nframe() == 0) {
  stopifnot(getRversion() >= "4.6")
  set.seed(1)
  answers <- lapply(convention_calls(), function(call) observe(call$name, c(call$grid, call$flags)))
  saveRDS(answers, "conventions.rds", compress = "xz", version = 2)
}
