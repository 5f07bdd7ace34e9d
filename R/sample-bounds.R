# Reads bounds that are formulas, and applies the constraints of all of a model's parameters.

# Returns the parameters with each formula of data alone evaluated. One that uses parameters becomes
# an entry of `dependent`, with a `fun` of those that it `needs` and of its `data`. A fit stores the
# result, so it holds only what the formulas use.
read_bounds <- function(parameters, data) {
  known <- c(parameters, data)
  for (name in names(parameters)) {
    declared <- parameters[[name]]
    if (is.null(declared$formulas)) next
    declared$dependent <- NULL
    for (side in names(declared$formulas)) {
      formula <- declared$formulas[[side]]
      bound <- read_bound(formula, bound_label(name, side), parameters, data)
      declared$formulas[[side]] <- self_contained(formula, lapply(known, function(x) NULL))
      if (length(bound$needs) > 0) {
        declared$dependent[[side]] <- bound
        declared[[side]] <- c(lower = -Inf, upper = Inf)[[side]]
      } else {
        declared[[side]] <- check_bound(bound_at(bound, list()), bound$label, bound_size(declared))
      }
    }
    if (any(declared$lower >= declared$upper)) {
      fail("The lower bound of `", name, "` must be less than its upper bound.")
    }
    parameters[[name]] <- declared
  }
  parameters
}

bound_label <- function(name, side) {
  paste0("parameters$", name, "$", side)
}

read_bound <- function(formula, label, parameters, data) {
  code <- formula[[2]]
  needs <- intersect(names(parameters), variables_read(code))
  called <- intersect(names(Filter(is.function, data)), all.names(code))
  taken <- union(intersect(names(data), variables_read(code)), called)
  arguments <- sapply(c(needs, taken), function(name) NULL, simplify = FALSE)
  fun <- as.function(c(arguments, list(code)), environment(formula) %||% globalenv())
  copies <- read_surroundings(list(fun = fun, data = read_model_data(data[taken], list(fun))))
  c(self_contained(copies), list(needs = needs, label = label))
}

bound_at <- function(bound, values) {
  call_plain(bound$fun, c(values[bound$needs], bound$data), bound$label)
}

bound_needs <- function(parameter) {
  unique(unlist(lapply(parameter$dependent, `[[`, "needs")))
}

# Returns the parameters' names, each after those that its bounds use.
dependency_order <- function(parameters) {
  needs <- lapply(parameters, bound_needs)
  done <- character()
  while (length(needs) > 0) {
    ready <- vapply(needs, function(own) all(own %in% done), NA)
    if (!any(ready)) refuse_cycle(needs)
    done <- c(done, names(needs)[ready])
    needs <- needs[!ready]
  }
  done
}

# Each parameter in `needs` waits for another of them, so following those must come round.
refuse_cycle <- function(needs) {
  path <- names(needs)[1]
  while (!anyDuplicated(path)) path <- c(intersect(needs[[path[1]]], names(needs))[1], path)
  cycle <- rev(path[seq_len(anyDuplicated(path))])
  fail(
    "The bounds form a cycle: those of `", cycle[1], "` use `",
    paste(cycle[-1], collapse = "`, whose bounds use `"), "`.\n",
    "Give one of them its widest range, in numbers, and bound the others by it."
  )
}

# Returns the traced `position`, the parameters' `values`, and the log Jacobian as the traced
# `jacobian` and its `constant`.
trace_parameters <- function(parameters) {
  sizes <- free_sizes(parameters)
  position <- new_traced(add_node("state", data = sum(sizes)), as.integer(sum(sizes)))
  free <- split_values(position, sizes)
  constrained <- list()
  for (name in dependency_order(parameters)) {
    declared <- parameters[[name]]
    for (side in names(declared$dependent)) {
      bound <- declared$dependent[[side]]
      values <- lapply(constrained[bound$needs], `[[`, "value")
      declared[[side]] <- trace_bound(bound, bound_size(declared), values, position, parameters)
    }
    constrained[[name]] <- constrain(declared, free[[name]])
  }
  constrained <- constrained[names(parameters)]
  list(
    position = position, values = lapply(constrained, `[[`, "value"),
    jacobian = Reduce(`+`, lapply(constrained, `[[`, "jacobian")),
    constant = total_constant(constrained)
  )
}

# Returns the traced bound, once it has been compared with plain R. `values` are those it needs.
trace_bound <- function(bound, size, values, position, parameters) {
  points <- probe_points(length(position))[, seq_len(finite_probes), drop = FALSE]
  at_points <- function(x) evaluate_nodes(model_nodes(position, 0, x), points)$reported
  probed <- lapply(asplit(at_points(values), 2), parameter_values, parameters[bound$needs])
  plain <- lapply(probed, function(x) bound_at(bound, x))
  # A bound may be undefined at a probe, so only its type and length are checked here.
  check_bound(replace(plain[[1]], is.na(plain[[1]]), 0), bound$label, size)
  plain <- matrix(unlist(plain), ncol = length(probed))
  # A bound such as 1 / x may be infinite at 0 alone.
  if (any(is.infinite(plain[, colSums(abs(points)) > 0]))) {
    fail(
      "`", bound$label, "` uses a parameter, so it must be finite.\n",
      "Declare the elements that have no such bound as another parameter."
    )
  }
  arguments <- function(x) c(x, bound$data)
  traced <- trace_function(bound$fun, arguments(values), bound$label, arguments(probed[[1]]))
  found <- at_points(list(traced))
  if (length(found) != length(plain) || !all(agreement(c(found), c(plain)))) {
    fail("`", bound$label, "` has other values when traced than in plain R.\n", tracing_advice)
  }
  as.double(traced)
}

# Returns the parameter with its bounds at the other parameters' plain `values`.
with_bounds_at <- function(parameter, values) {
  for (side in names(parameter$dependent)) {
    parameter[[side]] <- as.double(bound_at(parameter$dependent[[side]], values))
  }
  parameter
}

# Returns a position in each column, for the parameters' elements in each row of `draws`.
unconstrain_draws <- function(parameters, draws) {
  columns <- split_values(seq_len(ncol(draws)), parameter_sizes(parameters))
  unconstrain_own <- function(parameter, own) {
    x <- t(draws[, own, drop = FALSE])
    # The commonest kind takes all the draws at once.
    if (parameter$type == "real" && is.null(parameter$dependent)) {
      return(matrix(unconstrain(parameter, x), nrow(x)))
    }
    needs <- parameters[bound_needs(parameter)]
    free <- lapply(seq_len(ncol(x)), function(k) {
      values <- parameter_values(draws[k, unlist(columns[names(needs)])], needs)
      unconstrain(with_bounds_at(parameter, values), x[, k])
    })
    do.call(cbind, free)
  }
  do.call(rbind, unname(Map(unconstrain_own, parameters, columns)))
}
