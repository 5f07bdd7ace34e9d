# Calls a user's function in plain R at some points, and compares the trace with it there.

# Positions near to 0 and further out. They use no random numbers, so that a seed fixes a fit.
# There are up to 32, or fewer if those would take over 64 MiB. Stored fingerprints depend on them.
probe_points <- function(size) {
  scales <- c(0.3, 0, 1, 1e-4, 2, 0.01, rep(c(2, 4), length.out = min(26, 2^23 %/% size)))
  scatter <- function(i, k) (i + 0.37) * sqrt(k + pi) + k / pi
  cells <- outer(seq_len(size), seq_along(scales), scatter)
  (2 * (cells %% 1) - 1) * rep(scales, each = size)
}

# The trace is compared with plain R at this many points. Stored fingerprints depend on the number.
finite_probes <- 5

# Returns the `points`, the parameters' `values_at(k)` for point k, and `plain_at(values)`. The
# `possible` points are those whose values exist, as they do not where bounds cross.
new_probes <- function(points, value_nodes, parameters, plain_at) {
  values <- evaluate_nodes(value_nodes, points)$reported
  values_at <- function(k) parameter_values(values[, k], parameters)
  possible <- which(!is.na(colSums(abs(values))))
  if (length(possible) == 0) {
    first <- values_at(1)[dependency_order(parameters)]
    fail(
      "The bounds of `", names(Filter(anyNA, first))[1], "` leave it no values at any start that ",
      "was tried.\nCheck them, bound the parameters that they use, or give `init`."
    )
  }
  list(points = points, possible = possible, values_at = values_at, plain_at = plain_at)
}

# The `nodes` report the density, and whether it is in the tails. Returns the result of
# probe_plain(), and as `found` the graph's values at the finite probes, once they agree with R's.
check_at_probes <- function(probes, nodes, parameters) {
  evaluate_at <- function(chosen) evaluate_nodes(nodes, probes$points[, chosen, drop = FALSE])
  # Evaluating the graph comes first, since it refuses a model that needs too much memory.
  tried <- utils::head(probes$possible, finite_probes)
  found <- evaluate_at(tried)
  is_sure <- all(is.finite(found$reported[1, ]) & found$reported[2, ] == 0)
  probed <- probe_plain(probes, if (is_sure) tried)
  if (length(probed$finite) == 0) {
    refuse_far_bounds(parameters, function(name, bound) abs(bound) > 1e150)
    return(probed)
  }
  probed$found <- if (identical(probed$finite, tried)) found else evaluate_at(probed$finite)
  compare_probes(probes, probed, nodes)
  probed
}

# Once the plain calls have taken this many seconds, this many of them suffice.
slow_probe_seconds <- 0.5
min_slow_probes <- 2

# Calls plain R at the `possible` probes, until enough are finite. Returns the `densities` by probe,
# the probes that were `finite` or `failed`, and the `seconds` that one takes. A function may stop
# where a matrix is singular, but not everywhere.
#
# A slow function is not called at all the `sure` probes, which are the first ones if the trace is
# finite and outside the tails at each. So the finite probes do not depend on the clock.
probe_plain <- function(probes, sure = NULL) {
  first_began <- now_seconds()
  densities <- list()
  finite <- failed <- integer()
  seconds <- Inf
  for (k in probes$possible) {
    if (length(finite) == finite_probes) break
    began <- now_seconds()
    is_slow <- began - first_began > slow_probe_seconds && length(finite) >= min_slow_probes
    if (is_slow && identical(c(finite, k), utils::head(sure, length(finite) + 1))) {
      finite <- sure
      break
    }
    densities[[k]] <- probes$plain_at(probes$values_at(k))
    if (!is.null(attr(densities[[k]], "error"))) {
      failed <- c(failed, k)
      next
    }
    seconds <- min(seconds, max(now_seconds() - began, 0))
    if (is.finite(densities[[k]])) finite <- c(finite, k)
  }
  if (length(failed) == length(probes$possible)) {
    error <- attr(densities[[failed[1]]], "error")
    fail(
      conditionMessage(error),
      if (is_raised_by(error, c("chol.default", "solve.default"))) {
        paste0(
          "\nIt fails at every start that was tried, such as ",
          show_values(probes$values_at(failed[1])),
          ".\nIf it works at other values, give those as `init`."
        )
      }
    )
  }
  list(densities = densities, finite = finite, failed = failed, seconds = seconds)
}

# Where R failed, the trace must not be finite.
compare_probes <- function(probes, probed, nodes) {
  traced_at <- function(x) evaluate_nodes(nodes, x)$reported[1, ]
  called <- probed$finite[probed$finite <= length(probed$densities)]
  traced <- probed$found$reported[1, seq_along(called)]
  plain <- unlist(probed$densities[called])
  counts <- probed$found$reported[2, seq_along(called)]
  differs <- !agreement(traced, plain, counts > 0) & !is_cancellation(traced, plain, counts)
  if (length(probed$failed) > 0) {
    at_failed <- traced_at(probes$points[, probed$failed, drop = FALSE])
    traced <- c(traced, at_failed)
    differs <- c(differs, is.finite(at_failed))
  }
  if (!any(differs)) {
    return(invisible())
  }
  at <- c(called, probed$failed)[differs]
  traced <- traced[differs]
  plain <- probed$densities[at]
  values <- lapply(at, probes$values_at)
  points <- probes$points[, at, drop = FALSE]
  excused <- is_rounding(plain, traced, points, traced_at, probes$plain_at, values)
  for (k in which(!excused)) {
    fail(describe_difference(plain[[k]], traced[k], values[[k]]), "\n", tracing_advice)
  }
}

# Returns the function's value on plain numbers. Warnings at a point that is only a probe would
# mislead. An error keeps the call that raised it as its `cause`.
call_plain <- function(fun, arguments, name) {
  withCallingHandlers(suppressWarnings(call_with(fun, arguments)), error = function(error) {
    call <- conditionCall(error)
    where <- if (is.call(call) && !identical(call[[1]], quote(.model))) {
      paste(" at", show_call(call))
    }
    message <- paste0("`", name, "` fails in plain R", where, ":\n", conditionMessage(error))
    stop(errorCondition(message, cause = call, class = "gpubayes_error", call = user_call()))
  })
}

is_raised_by <- function(error, functions) {
  is.call(error$cause) && deparse1(error$cause[[1]]) %in% functions
}

# Where the function fails, the result is NaN with the attribute "error".
plain_density <- function(fun, arguments) {
  value <- tryCatch(call_plain(fun, arguments, "log_density"), gpubayes_error = identity)
  if (inherits(value, "gpubayes_error")) {
    return(structure(NaN, error = value))
  }
  if (!(is.numeric(value) || identical(value, NA)) || length(value) != 1) {
    fail(
      "`log_density` must return one number, not ", describe(value), ".",
      if (is.numeric(value) && length(value) > 1) "\nAdd up its terms with sum()."
    )
  }
  as.double(value)
}
