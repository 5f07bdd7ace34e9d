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

# Returns the numbers of the probes whose `values` exist, as they do not where bounds cross.
possible_probes <- function(values, parameters) {
  possible <- which(!is.na(colSums(abs(values))))
  if (length(possible) == 0) {
    first <- parameter_values(values[, 1], parameters)[dependency_order(parameters)]
    fail(
      "The bounds of `", names(Filter(anyNA, first))[1], "` leave it no values at any start that ",
      "was tried.\nCheck them, bound the parameters that they use, or give `init`."
    )
  }
  possible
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
probe_plain <- function(plain_at, values_at, possible, sure = NULL) {
  first_began <- now_seconds()
  densities <- list()
  finite <- failed <- integer()
  seconds <- Inf
  for (k in possible) {
    if (length(finite) == finite_probes) break
    began <- now_seconds()
    is_slow <- began - first_began > slow_probe_seconds && length(finite) >= min_slow_probes
    if (is_slow && identical(c(finite, k), utils::head(sure, length(finite) + 1))) {
      finite <- sure
      break
    }
    densities[[k]] <- plain_at(values_at(k))
    if (!is.null(attr(densities[[k]], "error"))) {
      failed <- c(failed, k)
      next
    }
    seconds <- min(seconds, max(now_seconds() - began, 0))
    if (is.finite(densities[[k]])) finite <- c(finite, k)
  }
  if (length(failed) == length(possible)) {
    error <- attr(densities[[failed[1]]], "error")
    fail(
      conditionMessage(error),
      if (is_raised_by(error, c("chol.default", "solve.default"))) {
        paste0(
          "\nIt fails at every start that was tried, such as ", show_values(values_at(failed[1])),
          ".\nIf it works at other values, give those as `init`."
        )
      }
    )
  }
  list(densities = densities, finite = finite, failed = failed, seconds = seconds)
}

# `found` has the graph's values at the finite probes. Where R failed, the trace must not be finite.
compare_probes <- function(probed, found, nodes, points, plain_at, values_at) {
  traced_at <- function(x) evaluate_nodes(nodes, x)$reported[1, ]
  called <- probed$finite[probed$finite <= length(probed$densities)]
  traced <- found$reported[1, seq_along(called)]
  plain <- unlist(probed$densities[called])
  differs <- !agreement(traced, plain, found$reported[2, seq_along(called)] > 0)
  if (length(probed$failed) > 0) {
    at_failed <- traced_at(points[, probed$failed, drop = FALSE])
    traced <- c(traced, at_failed)
    differs <- c(differs, is.finite(at_failed))
  }
  if (!any(differs)) {
    return(invisible())
  }
  at <- c(called, probed$failed)[differs]
  traced <- traced[differs]
  plain <- probed$densities[at]
  values <- lapply(at, values_at)
  excused <- is_rounding(plain, traced, points[, at, drop = FALSE], traced_at, plain_at, values)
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
