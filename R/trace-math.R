# Arithmetic and mathematical functions of traced values.

#' @export
Ops.gpubayes_traced <- function(e1, e2) {
  if (nargs() == 1L) unary(.Generic, e1) else binary(.Generic, e1, e2)
}

unary <- function(name, x) {
  if (name == "+") x else operate(if (name == "-") "negate" else name, x)
}

binary <- function(name, a, b) {
  if (name == "/" && is.numeric(b) && !is_traced(b)) {
    return(operate("*", a, 1 / b))
  }
  if (name == "-" && identical(a, 1)) {
    for (link in names(links)) {
      linear <- argument_of(b, link)
      if (!is.null(linear)) {
        return(links[[link]]$value(-linear))
      }
    }
  }
  operate(name, a, b)
}

#' @export
Math.gpubayes_traced <- function(x, ...) {
  switch(.Generic,
    exp = with_origin(operate("exp", x), "exp", x),
    log = if (...length() == 0) traced_log(x) else traced_log(x) / log(..1),
    round = operate("round", x, c(..., 0)[1]),
    signif = operate("signif", x, c(..., 6)[1]),
    cumsum = running(x, `+`),
    cumprod = running(x, `*`),
    cummax = running(x, larger),
    cummin = running(x, smaller),
    operate(.Generic, x)
  )
}

#' @export
is.na.gpubayes_traced <- function(x) {
  operate("is.na", x)
}

#' @export
is.finite.gpubayes_traced <- function(x) {
  operate("is.finite", x)
}

# log(1 + exp(x)). It shares an exponential with the logistic link, and that needs no gradient.
traced_softplus <- function(x) {
  operate("softplus", x, exp(-abs(x)))
}

# Distribution functions that are symmetric about 0, and their logarithms.
links <- list(
  logistic = list(
    value = function(x) with_origin(operate("logistic", x, exp(-abs(x))), "logistic", x),
    log = function(x) -operate("softplus", -x, exp(-abs(x)))
  ),
  normal = list(
    value = function(x) with_origin(operate("pnorm", x), "normal", x),
    log = function(x) operate("log_pnorm", x)
  )
)

# The logarithm of an exponential or a probability is taken before that could round to 0.
traced_log <- function(x) {
  if (is.null(x$origin)) {
    return(operate("log", x))
  }
  argument <- argument_of(x, x$origin$name)
  if (x$origin$name == "exp") argument else links[[x$origin$name]]$log(argument)
}

link_probability <- function(link, x, lower_tail, log) {
  if (!check_flag(lower_tail, "lower.tail")) x <- -x
  if (check_flag(log, "log.p")) links[[link]]$log(x) else links[[link]]$value(x)
}

larger <- function(a, b) {
  if (is_traced(a) || is_traced(b)) operate("pmax", a, b) else pmax(a, b)
}

smaller <- function(a, b) {
  -larger(-a, -b)
}

# Each step doubles the number of elements that a result covers.
running <- function(x, combine) {
  x <- c(x)
  size <- length(x)
  for (gap in 2^(seq_len(ceiling(log2(size))) - 1)) {
    x <- join(x[seq_len(gap)], combine(x[-seq_len(gap)], x[seq_len(size - gap)]))
  }
  x
}

#' @export
diff.gpubayes_traced <- function(x, lag = 1, differences = 1, ...) {
  if (NCOL(x) > 1) {
    fail("The language has diff() only for vectors.")
  }
  for (i in seq_len(differences)) x <- x[-seq_len(lag)] - x[seq_len(max(length(x) - lag, 0))]
  x
}
