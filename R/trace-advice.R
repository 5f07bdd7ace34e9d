# This file names the call that could not be traced, and a way round it.

explain_untraced <- function(error, name) {
  if (tracer$too_large) {
    return(paste0("`", name, "` is too large to trace.\n", conditionMessage(error)))
  }
  call <- find_users_call(conditionCall(error))
  culprit <- if (is.null(call)) "a call" else show_call(call)
  paste0("In `", name, "`, ", culprit, " cannot be traced.\n", advise(error, call))
}

# Returns the name of the function that `call` calls, without its package or list.
called_name <- function(call) {
  if (is.null(call)) {
    return("")
  }
  if (is_call_to(call, "do.call") && length(call) > 1) call <- call[-1]
  sub("^.*(::|\\$)", "", if (is.character(call[[1]])) call[[1]] else deparse1(call[[1]]))
}

advise <- function(error, call) {
  called <- called_name(call)
  known <- c(names(tracer$language), tracing_language()$names, "exp", "log", "sqrt")
  is_known <- called %in% known && called != "for"
  # A bad index within another function is not one that the user wrote.
  is_foreign <- inherits(error, "gpubayes_index") && !is_known && !called %in% c("", "[", "[[")
  if (inherits(error, "gpubayes_error") && !is_foreign) {
    return(conditionMessage(error))
  }
  if (is_known) {
    return(advise_on_arguments(call))
  }
  if (called %in% names(syntax_advice)) {
    return(syntax_advice[[called]])
  }
  paste0(
    "It is not in the language, which ?gpu_language lists, so it cannot take a parameter.\n",
    if (called %in% names(function_advice)) function_advice[[called]] else general_advice
  )
}

# A function outside the language may return, without an error, something that no other can use.
advise_on_arguments <- function(call) {
  inner <- intersect(vapply(calls_within(call)[-1], called_name, ""), names(function_advice))
  paste0(
    "It is in the language, but not with these arguments: see ?gpu_language. ",
    if (length(inner) == 0) {
      "If one is a list, as from lapply() or tapply(), join it with unlist()."
    } else {
      advice <- function_advice[[inner[1]]]
      paste0("`", inner[1], "()` is not, so it cannot take a parameter.\n", advice)
    }
  )
}

general_advice <- paste(
  "Write it as a function of your own, from those in the language. If the density does not need",
  "its result, compute it in `generated`, which may use all of R."
)

branching_advice <- paste(
  "Which code runs cannot depend on a parameter.",
  "Use ifelse() with `&` and `|`, or give the parameter bounds."
)

selection_advice <- paste(
  "An index cannot depend on a parameter. Use ifelse() to choose by one, as in",
  "`sum(ifelse(x > 0, x, 0))`."
)

# Each argument is the functions' names, separated by spaces, and then the lines of their advice.
advice_table <- function(...) {
  unlist(lapply(list(...), function(row) {
    called <- strsplit(row[1], " ", fixed = TRUE)[[1]]
    stats::setNames(rep(paste(row[-1], collapse = " "), length(called)), called)
  }))
}

syntax_advice <- advice_table(
  c("if && || switch stopifnot", branching_advice),
  c("[ [[", selection_advice),
  c(
    "while",
    "The number of iterations cannot depend on a parameter. Run a fixed number that is enough,",
    "with `for` or Reduce(), and use ifelse() to hold a value once it has converged."
  ),
  c(
    ": seq seq_len seq.int",
    "A length cannot depend on a parameter. For a grid between parameters, write",
    "`from + (to - from) * seq(0, 1, length.out = n)`."
  )
)

function_advice <- advice_table(
  c(
    "integrate quadgk quadinf hcubature adaptIntegrate",
    "Use a fixed quadrature rule, `sum(weights * f(nodes))`, with its nodes and weights as data."
  ),
  c(
    "uniroot polyroot nleqslv multiroot fsolve",
    "Take a fixed number of Newton steps, as in",
    "`Reduce(function(x, i) x - f(x) / slope(x), 1:20, start)`."
  ),
  c(
    "optim optimize optimise nlm nlminb",
    "Take a fixed number of Newton steps with Reduce(), or make the unknown a parameter too."
  ),
  c(
    "ode lsoda lsode rk4 rk euler ode45 radau vode",
    "Use gpu_ode(), which takes the same arguments."
  ),
  c(
    "expm",
    "Scale and square: sum a few terms of the Taylor series of `A / 2^k`, and square the result",
    "k times with `%*%`."
  ),
  c(
    "eigen svd",
    "Use chol(), solve() or determinant(). A stationary distribution is",
    "`solve(t(diag(k) - P + 1), rep(1, k))`. A matrix of data can be decomposed beforehand."
  ),
  c(
    "qr qr.solve lm lm.fit lsfit ginv",
    "Use `solve(crossprod(X), crossprod(X, y))`, or `chol(crossprod(X))` for the factor R."
  ),
  c(
    "sort order rank median quantile mad IQR",
    "Declare the vector with `parameter(type = \"ordered\")` and index it, or use min(), max(),",
    "pmin() and pmax(). To report such a summary, compute it in `generated`."
  ),
  c(
    "which which.max which.min max.col match",
    "Use max() or min() for the value, and ifelse() to choose by a parameter, as in",
    "`sum(ifelse(x == max(x), y, 0))`."
  ),
  c(
    "as.integer as.logical factor cut findInterval tabulate table",
    "Parameters are continuous. Sum over the values of a discrete unknown with gpu_log_sum_exp(),",
    "or compare with thresholds, as in `sum(x > breaks)`."
  ),
  c(
    "approx approxfun spline splinefun bs ns",
    "At points that are data, multiply a matrix of weights or basis functions by the parameters.",
    "At a parameter, sum hinges, as in `sum(slope_changes * pmax(x - knots, 0))`."
  ),
  c(
    "besselI besselJ besselK besselY",
    "A Matern kernel of order 1/2, 3/2 or 5/2 is a polynomial times exp(). For other uses, sum a",
    "fixed number of terms of the series, or use a fixed quadrature rule."
  ),
  c(
    "filter convolve fft arima KalmanLike",
    "Write a recursion with `Reduce(f, x, init, accumulate = TRUE)`, and a convolution as a matrix",
    "of lagged values times the weights, as in `embed(y, k) %*% weights`."
  ),
  c(
    paste(
      "sample rnorm runif rexp rgamma rbeta rbinom rpois rnbinom rt rlnorm rcauchy rlogis rweibull",
      "rchisq rmultinom mvrnorm rmvnorm"
    ),
    "A density cannot draw random numbers. Declare the random quantity as a parameter and add its",
    "log density, or draw it in `generated`."
  ),
  c("poly", "For raw powers, write `outer(x, 1:degree, \"^\")`."),
  c("replicate", "Use rep(), or `sapply(1:n, function(i) ...)`."),
  c("unsplit", "Use ave(), or index by group, as in `effects[group]`."),
  c("if_else case_when fifelse fcase", "Use ifelse()."),
  c("map_dbl map2_dbl imap_dbl pmap_dbl", "Use sapply() or mapply()."),
  c("linkinv linkfun", "Write the link itself, as with plogis(), pnorm(), exp() or qlogis()."),
  c("dmnorm", "Use gpu_dmvnorm()."),
  c("logSumExp log_sum_exp", "Use gpu_log_sum_exp()."),
  c("aggregate by", "Use tapply(), ave() or rowsum().")
)

# Returns the call in the user's own code that is running, or NULL. `innermost` may have no frame.
find_users_call <- function(innermost) {
  written <- do.call(c, lapply(unique(tracer$bodies), calls_within))
  for (call in c(list(innermost), rev(sys.calls()))) {
    if (!is.call(call)) next
    attributes(call) <- NULL
    call <- as_written(call)
    # R shows a method's name in place of its generic's.
    is_method <- is.name(call[[1]]) && endsWith(as.character(call[[1]]), ".gpubayes_traced")
    part <- if (is_method) -1 else TRUE
    if (length(call) > 1 && identical(call[[2]], quote(`*tmp*`))) part <- -2
    found <- Find(function(own) identical(as.list(own)[part], as.list(call)[part]), written)
    if (!is.null(found)) {
      return(found)
    }
  }
  NULL
}

# R runs `diag(m) <- x` as a call of `diag<-`, with `*tmp*` for `m`. This gives the left side.
as_written <- function(call) {
  if (length(call) < 3 || !is.name(call[[1]]) || !identical(call[[2]], quote(`*tmp*`))) {
    return(call)
  }
  call[[1]] <- as.name(sub("(<-)?(\\.gpubayes_traced)?$", "", as.character(call[[1]])))
  call$value <- NULL
  call
}

calls_within <- function(code) {
  if (is.call(code)) c(list(code), do.call(c, lapply(as.list(code), calls_within)))
}

show_call <- function(call) {
  if (is.name(call[[1]]) && as.character(call[[1]]) %in% c("if", "while")) {
    return(paste0("`", call[[1]], " (", deparse1(call[[2]]), ")`"))
  }
  paste0("`", cli::ansi_strtrim(gsub("\\s+", " ", deparse1(call)), 100), "`")
}
