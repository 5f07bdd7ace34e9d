# Explains why a model cannot be sampled.

show_values <- function(values) {
  shown <- vapply(values, function(x) {
    numbers <- paste(c(signif(utils::head(x, 3), 3), if (length(x) > 3) "..."), collapse = ", ")
    if (length(x) > 1) paste0("(", numbers, ")") else numbers
  }, "")
  enumerate(paste(names(values), "=", shown))
}

tracing_advice <- paste(
  "The function must not draw random numbers, change variables outside itself, catch errors, look",
  "at a parameter's type or attributes, or give one to a function that is not in the language."
)

describe_difference <- function(plain, traced, values) {
  error <- attr(plain, "error")
  if (!is.null(error)) {
    return(paste0(
      conditionMessage(error), "\nThat is at ", show_values(values), ", where it is ",
      format(traced, digits = 10), " when traced."
    ))
  }
  paste0(
    "`log_density` is ", format(plain, digits = 10), " in plain R but ",
    format(traced, digits = 10), " when traced, at ", show_values(values), "."
  )
}

# `at` has the graph's density and gradient at an unusable start, and reports the parameters. The
# start is the user's `label`, or else a probe.
explain_start <- function(fun, bind, parameters, at, label) {
  values <- parameter_values(at$reported[, 1], parameters)
  plain <- plain_density(fun, bind(values))
  if (!is.null(attr(plain, "error"))) {
    fail(
      conditionMessage(attr(plain, "error")), "\nThat is at ",
      if (!is.null(label)) paste0("`", label, "`, where "), show_values(values), "."
    )
  }
  if (!is.finite(plain)) explain_not_finite(fun, bind(values), values, plain, label)
  if (!is.finite(at$log_density)) {
    fail(describe_difference(plain, c(at$log_density), values), "\n", conditioning_advice)
  }
  explain_gradient(at$gradient[, 1], parameters)
}

conditioning_advice <- paste(
  "Rounding has a large effect there, as it has if a matrix is nearly singular.",
  "Add a small number to such a matrix's diagonal."
)

explain_gradient <- function(gradient, parameters) {
  gradients <- split_values(gradient, free_sizes(parameters))
  names <- names(Filter(function(x) !all(is.finite(x)), gradients))
  fail(
    "`log_density` is finite at the start, but its gradient in ", enumerate(names, "`"),
    " is not.\nLook for a root, a power or a division at 0, or for missing or infinite data."
  )
}

# Runs the function again on plain values, watching for the first call that is not finite.
explain_not_finite <- function(fun, arguments, values, result, label) {
  first <- NULL
  watch <- function(plain) {
    list(plain = plain, override = function(...) {
      earlier <- first
      value <- plain(...)
      # A finite result clears its arguments, as ifelse() does the branch that it does not take.
      if (!is.numeric(value) || all(is.finite(value))) {
        first <<- earlier
      } else if (is.null(first)) {
        first <<- describe_term(sys.call(), list(...), value)
      }
      value
    })
  }
  watched <- c(
    "+", "-", "*", "/", "^", "%*%", "sum", "mean", "ifelse", "log", "log1p", "log2", "log10", "exp",
    "sqrt", "lgamma", "pnorm", "plogis", "qnorm", "qlogis", "log_sum_exp"
  )
  language <- lapply(c(density_functions(), unlist(lapply(watched, plain_functions_named))), watch)
  suppressWarnings(call_masked(fun, arguments, language))
  fail(
    "`log_density` is not finite at ",
    if (is.null(label)) "any start that was tried" else paste0("`", label, "`"), ". It is ", result,
    " at ", show_values(values), ".\n", first,
    "Check the data, and give each parameter the bounds that its density needs.\n",
    "If those are right, give `init` values at which it is finite."
  )
}

describe_term <- function(call, arguments, value) {
  at <- which(!is.finite(value))[1]
  written <- as.list(call)[-1]
  literal <- vapply(written, is.numeric, NA)[seq_along(arguments)]
  shown <- vapply(arguments, is.numeric, NA) & !literal
  elementwise <- length(value) > 1 && !identical(call[[1]], quote(`%*%`))
  inputs <- lapply(arguments[which(shown)], function(x) {
    if (elementwise) x[(at - 1) %% length(x) + 1] else if (anyNA(x)) NA_real_ else x
  })
  names(inputs) <- vapply(written[which(shown)], deparse1, "")
  paste0(
    show_call(call), " is ", value[at], if (length(value) > 1) paste(" at element", at),
    if (length(inputs) > 0) paste0(", where ", show_values(inputs)), ".\n"
  )
}

# A bound of this size costs a value near 1 half of its digits.
min_far_bound <- 1e8

# A bounded value is its bound plus a distance, and so has the bound's rounding error. This fails at
# the first parameter with a large bound that `is_too_far(name, bound)`.
refuse_far_bounds <- function(parameters, is_too_far) {
  for (name in names(parameters)) {
    declared <- parameters[[name]]
    lower <- rep_len(declared$lower, max(length(declared$lower), length(declared$upper)))
    bound <- ifelse(is.finite(lower), lower, declared$upper)
    bound[!is.finite(bound) | abs(bound) < min_far_bound | declared$type == "simplex"] <- NA
    far <- if (!all(is.na(bound))) which(is_too_far(name, bound))
    if (length(far) > 0) {
      fail(
        "`", name, "` has the bound ", format(rep_len(bound, far[1])[far[1]]), ", which is so far ",
        "away that rounding loses its values.\nFor no bound, leave it out or make it infinite. ",
        "Otherwise bring it closer."
      )
    }
  }
}

# Warns of parameters that have a flat density over an infinite range. The `nodes` report the
# density, which is finite at `start`.
warn_of_unused <- function(fun, parameters, nodes, start) {
  written <- all.names(as.call(c(quote(list), formals(fun), body(fun))))
  used <- c(written, unlist(lapply(parameters, bound_needs)))
  owners <- rep(names(parameters), free_sizes(parameters))
  # A function may also reach its arguments without naming them, as with get().
  is_ignored <- function(name) {
    is.finite(evaluate_nodes(nodes, cbind(replace(start, owners == name, NaN)))$reported[1])
  }
  unnamed <- setdiff(intersect(names(parameters), names(formals(fun))), used)
  unused <- Filter(is_ignored, names(Filter(has_infinite_range, parameters[unnamed])))
  if (length(unused) > 0) {
    warn(
      "`log_density` never uses ", enumerate(unused, "`"), ", whose range is infinite, so the ",
      "posterior is improper.\nAdd a prior, or remove what is not needed from `parameters`.",
      class = "gpubayes_improper"
    )
  }
}

has_infinite_range <- function(parameter) {
  ranges <- element_ranges(parameter)
  !all(is.finite(unlist(ranges[setdiff(names(ranges), names(parameter$dependent))])))
}
