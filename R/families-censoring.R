# This file reads a censored response, which the user gives as a survival::Surv().

# A Surv() becomes a matrix of these columns. The status is Surv()'s for intervals: 0 if the value
# is above the time, 1 if it is the time, 2 if it is below, and 3 if it lies before the end.
censoring_columns <- c("(time)", "(end)", "(status)")

censoring_matrix <- function(x, name) {
  type <- attr(x, "type")
  if (!type %in% c("right", "left", "interval")) {
    fail(
      "`", name, "` is a Surv() of type \"", type,
      "\". Only left, right and interval censoring can ",
      "be fitted.\nFor an interval, use Surv(lower, upper, type = \"interval2\")."
    )
  }
  x <- unclass(x)
  status <- x[, ncol(x)]
  if (type == "left") status <- 2 - status
  end <- if (type == "interval") ifelse(status == 3, x[, 2], x[, 1]) else x[, 1]
  matrix(c(x[, 1], end, status), ncol = 3, dimnames = list(NULL, censoring_columns))
}

# Surv() reads a status of 1 and 2 as censored and exact, but only if it sees a 2. New rows may have
# none, so the call is made to say which it meant.
unambiguous_surv <- function(call, columns, scope) {
  if (!is_call_to(call, c("Surv", "survival::Surv"))) {
    return(call)
  }
  matched <- match.call(survival::Surv, call)
  type <- eval_formula(matched[["type"]], columns, scope) %||% "right"
  at <- intersect(c("event", "time2"), names(matched))[1]
  status <- if (!is.na(at) && !startsWith(type, "i")) eval_formula(matched[[at]], columns, scope)
  if (!is.numeric(status) || !any(status == 2, na.rm = TRUE)) {
    return(call)
  }
  matched[[at]] <- call("-", matched[[at]], 1)
  matched
}

is_censored <- function(values) {
  identical(colnames(values), censoring_columns)
}

# Returns the family's reading of a response, with its `lower` and `upper` ends if it is censored.
# Its `y` is then a finite end, or the middle of an interval.
read_family_response <- function(family, values, weights, name, rows) {
  if (!is_censored(values)) {
    return(family$read(values, weights, name, rows))
  }
  if (!family$censorable) {
    fail(
      "The response `", name, "` is censored, which the ", family$name, " family cannot be.\n",
      "Use \"weibull\", \"lognormal\" or gaussian."
    )
  }
  least <- if (family$logged) 0 else -Inf
  status <- values[, 3]
  lower <- ifelse(status == 2, least, values[, 1])
  upper <- ifelse(status == 0, Inf, values[, 2])
  is_inside <- status == 3 & lower >= least
  y <- ifelse(is_inside, (lower + upper) / 2, values[, 1])
  c(family$read(y, weights, name, rows), list(lower = lower, upper = upper))
}

# Returns whether each row's response is known exactly.
exact_rows <- function(rows) {
  if (is.null(rows[["lower"]])) rep(TRUE, length(rows$y)) else rows$lower == rows$upper
}

is_uncensored <- function(design) {
  whole_all(exact_rows(design))
}
