# What part-worths, willingness to pay, shares and predictions have in common.

open_hierarchy <- function(fit, classes = c("gpubayes_hmnl", "gpubayes_hlm")) {
  if (!inherits(fit, classes)) {
    samplers <- paste0(sub("gpubayes", "gpu", classes), "()", collapse = " or ")
    fail("`fit` must be the result of ", samplers, ", not ", describe(fit), ".")
  }
  open_fit(fit)
}

keep_advice <- "Fit again with a larger `keep`, such as `keep = 1000`."

# The fit's joint draws of respondents and population. `what` is the subject of the error.
need_kept <- function(fit, what) {
  if (is.null(fit$kept)) {
    fail(what, " draws of individual coefficients, but this fit kept none.\n", keep_advice)
  }
  warn_of_few_draws(length(fit$kept$chain), "individual coefficients")
  fit$kept
}

warn_of_few_draws <- function(count, of) {
  if (count < 100) {
    warn(
      "The fit kept only ", cli::pluralize("{count} draw{?s}"), " of ", of, ", so ",
      "intervals and scores are rough.\n", keep_advice,
      class = "gpubayes_few_draws"
    )
  }
}

# [draws, k] of the population's mean coefficients.
population_means <- function(fit) {
  matrix(fit$draws[, , sprintf("mean[%s]", fit$coding$names)], ncol = length(fit$coding$names))
}

# Some respondents' draws, as a matrix with a column for each coefficient.
stack_draws <- function(coefficients, respondents) {
  matrix(coefficients[, respondents, , drop = FALSE], ncol = dim(coefficients)[3])
}

check_size <- function(rows, columns, advice) {
  what <- paste(big_number(rows), "by", big_number(columns), "numbers")
  check_storage(as.double(rows) * columns, what, advice)
}

# What quantile() gives for each column, a row each. One sort serves all the columns.
column_quantiles <- function(draws, probs) {
  place <- 1 + (nrow(draws) - 1) * probs
  ranked <- order(col(draws), draws, method = "radix")
  offsets <- (seq_len(ncol(draws)) - 1) * nrow(draws)
  at <- function(rank) matrix(draws[ranked[c(outer(offsets, rank, `+`))]], ncol(draws))
  below <- at(floor(place))
  above <- at(ceiling(place))
  share <- rep(place - floor(place), each = ncol(draws))
  ifelse(below == above, below, (1 - share) * below + share * above)
}

quantile_summary <- function(draws, probs) {
  table <- column_quantiles(draws, c(0.5, probs))
  colnames(table) <- c("median", sprintf("q%g", 100 * probs))
  table
}

# A row for each column of draws, with the columns of summary() of a fit.
draw_summary <- function(draws, probs) {
  columns <- cbind(moment_summary(draws), quantile_summary(draws, probs))
  columns[, c(1, 3, 2, 3 + seq_along(probs)), drop = FALSE]
}

moment_summary <- function(draws) {
  mean <- unname(colMeans(draws))
  # This is rep(each = ) in less than half the time.
  centres <- rep.int(mean, rep.int(nrow(draws), length(mean)))
  cbind(mean, sd = sqrt(unname(colSums((draws - centres)^2)) / (nrow(draws) - 1)))
}

# log(colMeans(exp(x))), without underflow.
log_column_means <- function(x) {
  top <- column_maxima(x)
  top + log(colMeans(exp(x - rep(top, each = nrow(x)))))
}

column_maxima <- function(x) {
  x[cbind(max.col(t(x), "first"), seq_len(ncol(x)))]
}

plain_table <- function(...) {
  data.frame(..., row.names = NULL, check.names = FALSE)
}

# A data frame with a print and a plot method, which may read the attributes in `...`.
new_answer <- function(table, class, ...) {
  structure(table, ..., class = c(class, "gpubayes_answer", "data.frame"))
}

#' @export
as.data.frame.gpubayes_answer <- function(x, ...) {
  attributes(x) <- list(names = names(x), row.names = .row_names_info(x, 0L), class = "data.frame")
  x
}

# What the attributes say of the whole is not true of a part.
#' @export
`[.gpubayes_answer` <- function(x, ...) {
  x <- as.data.frame(x)
  NextMethod()
}

# Estimates get the decimals that give their average `digits` significant digits. Rows in
# different units have different `scales`, and are averaged apart.
print_estimates <- function(table, digits, scales = numeric(nrow(table)), row_names = FALSE) {
  table <- as.data.frame(table)
  estimates <- grepl("^(mean|median|sd|q[0-9.]+)$", names(table))
  sizes <- abs(as.matrix(table[estimates]))
  typical <- stats::ave(rowMeans(sizes, na.rm = TRUE), scales)
  typical[!is.finite(typical) | typical == 0] <- 1
  digits <- check_count(digits, "digits", most = 22)
  decimals <- as.integer(pmax(0, digits - 1 - floor(log10(typical))))
  table[estimates] <- lapply(table[estimates], function(x) {
    # Adding 0 takes the sign from a value that rounds to -0.
    sprintf("%.*f", decimals, round(x, decimals) + 0)
  })
  print(table, row.names = row_names)
}

# One of the `options`, which may be abbreviated as in match.arg().
check_option <- function(x, name, options) {
  found <- if (is.character(x) && length(x) == 1) pmatch(x, options) else NA
  if (is.na(found)) {
    choices <- sub(" and ", " or ", enumerate(options, "\""))
    fail("`", name, "` must be ", choices, ", not ", describe(x), ".")
  }
  options[found]
}
