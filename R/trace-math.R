# This file has arithmetic and mathematical functions of traced values.

#' @export
Ops.gpubayes_traced <- function(e1, e2) {
  if (nargs() == 1L) unary_op(.Generic, e1) else binary_op(.Generic, e1, e2)
}

unary_op <- function(name, x) {
  if (name == "+") x else elementwise_op(if (name == "-") "negate" else name, x)
}

binary_op <- function(name, a, b) {
  if (isS4(a)) a <- as.matrix(a)
  if (isS4(b)) b <- as.matrix(b)
  if (name == "/" && is.numeric(b) && !is_traced(b) && !is_stepped(a)) {
    return(elementwise_op("*", a, 1 / b))
  }
  if (name == "-") subtract(a, b) else elementwise_op(name, a, b)
}

subtract <- function(a, b) {
  if (identical(a, 1)) {
    if (is_traced(b) && !is.null(b$complement)) {
      return(b$complement())
    }
    for (link in names(links)) {
      linear <- argument_of(b, link)
      if (!is.null(linear)) {
        return(links[[link]]$value(-linear))
      }
    }
  }
  if (holds_probabilities(a) && holds_probabilities(b)) {
    return(probability_difference(a, b))
  }
  elementwise_op("-", a, b)
}

#' @export
Math.gpubayes_traced <- function(x, ...) {
  switch(.Generic,
    exp = with_origin(elementwise_op("exp", x), "exp", x),
    log = if (...length() == 0) traced_log(x) else traced_log(x) / log(..1),
    round = elementwise_op("round", x, c(..., 0)[1]),
    signif = elementwise_op("signif", x, c(..., 6)[1]),
    cumsum = prefix_scan(x, `+`),
    cumprod = prefix_scan(x, `*`),
    cummax = prefix_scan(x, traced_pmax),
    cummin = prefix_scan(x, traced_pmin),
    elementwise_op(.Generic, x)
  )
}

#' @export
is.na.gpubayes_traced <- function(x) {
  elementwise_op("is.na", x)
}

#' @export
is.finite.gpubayes_traced <- function(x) {
  elementwise_op("is.finite", x)
}

# Returns log(1 + exp(x)). It shares an exponential with the logistic link, and that needs no
# gradient.
traced_softplus <- function(x) {
  elementwise_op("softplus", x, exp(-abs(x)))
}

# These are the distribution functions that are symmetric about 0, and their logarithms.
links <- list(
  logistic = list(
    value = function(x) link_value(elementwise_op("logistic", x, exp(-abs(x))), "logistic", x),
    log = function(x) -elementwise_op("softplus", -x, exp(-abs(x)))
  ),
  normal = list(
    value = function(x) link_value(elementwise_op("pnorm", x), "normal", x),
    log = function(x) elementwise_op("log_pnorm", x)
  )
)

link_value <- function(p, link, x) {
  with_complement(with_origin(p, link, x), function() links[[link]]$value(-x))
}

# The logarithm of an exponential or a probability is taken before that could round to 0.
traced_log <- function(x) {
  if (!is.null(x$logarithm)) {
    return(x$logarithm())
  }
  if (is.null(x$origin)) {
    return(elementwise_op("log", x))
  }
  argument <- argument_of(x, x$origin$name)
  if (x$origin$name == "exp") argument else links[[x$origin$name]]$log(argument)
}

traced_pmax <- function(a, b) {
  if (is_traced(a) || is_traced(b)) elementwise_op("pmax", a, b) else pmax(a, b)
}

traced_pmin <- function(a, b) {
  -traced_pmax(-a, -b)
}

# This is a parallel prefix scan: each step doubles the number of elements that a result covers.
prefix_scan <- function(x, combine) {
  x <- c(x)
  size <- length(x)
  for (gap in 2^(seq_len(ceiling(log2(size))) - 1)) {
    x <- traced_c(x[seq_len(gap)], combine(x[-seq_len(gap)], x[seq_len(size - gap)]))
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
