# From a user's functions to a checked graph.

check_entries <- function(x, name, example) {
  labels <- names(x)
  if (!is.list(x) || length(labels) < length(x) || anyNA(labels) || !all(nzchar(labels))) {
    fail("`", name, "` must be a list whose entries have names, as in ", example, ".")
  }
  if (anyDuplicated(labels)) {
    fail("`", name, "` has more than one entry named `", labels[anyDuplicated(labels)], "`.")
  }
  as.list(x)
}

check_parameters <- function(parameters, data) {
  example <- "list(mu = parameter(), sigma = parameter(lower = 0))"
  if (inherits(parameters, "gpubayes_parameter") || length(parameters) == 0) parameters <- NULL
  for (name in names(check_entries(parameters, "parameters", example))) {
    if (!inherits(parameters[[name]], "gpubayes_parameter")) {
      fail(
        "`parameters$", name, "` must come from parameter(), but it is ",
        describe(parameters[[name]]), "."
      )
    }
    if (name %in% names(data)) {
      fail("`", name, "` is in both `parameters` and `data`.")
    }
  }
  if (sum(vapply(parameters, `[[`, 1, "size")) > most_parameters) {
    fail("A model may have at most ", big_number(most_parameters), " parameters.")
  }
  parameters
}

# A function from the parameters' values to all the arguments of `fun`, which must take `needed`.
argument_binder <- function(fun, name, parameters, data, needed = character()) {
  if (typeof(fun) != "closure") {
    fail("`", name, "` must be a function of the parameters and data, not ", describe(fun), ".")
  }
  formal <- formals(fun)
  known <- c(names(parameters), names(data))
  required <- names(formal)[vapply(formal, function(x) is.name(x) && !nzchar(x), NA)]
  for (absent in setdiff(required, c(known, "..."))) {
    fail(
      "`", name, "` has an argument `", absent, "` that is in neither `parameters` nor `data`.",
      did_you_mean(absent, known)
    )
  }
  taken <- if ("..." %in% names(formal)) known else intersect(known, names(formal))
  for (absent in setdiff(needed, taken)) {
    fail("`", name, "` has no argument for the parameter `", absent, "`.")
  }
  function(values) c(values, data)[taken]
}

# A list of the entries of `values`, which have those named sizes.
split_values <- function(values, sizes) {
  Map(function(size, end) values[end - size + seq_len(size)], sizes, cumsum(sizes))
}

element_names <- function(name, size, dim = NULL) {
  if (size == 1) {
    return(name)
  }
  indices <- if (sum(dim > 1) > 1) arrayInd(seq_len(size), dim) else cbind(seq_len(size))
  sprintf("%s[%s]", name, do.call(paste, c(asplit(indices, 2), sep = ",")))
}

# The traced `position`, the parameters' `values` and the `jacobian`.
trace_parameters <- function(parameters) {
  sizes <- vapply(parameters, free_size, 1)
  position <- new_traced(add_node("state", data = sum(sizes)), as.integer(sum(sizes)))
  parts <- Map(constrain, parameters, split_values(position, sizes))
  list(
    position = position, values = lapply(parts, `[[`, "value"),
    jacobian = Reduce(`+`, lapply(parts, `[[`, "jacobian"))
  )
}

model_nodes <- function(position, log_density, reported) {
  c(node_of(position), node_of(log_density), node_of(rearrange(c, unname(reported))))
}

# Each column of `points` is a position.
evaluate_nodes <- function(nodes, points, device = "cpu") {
  .Call(C_graph_evaluate, tracer$graph, nodes, points, device)
}

# Positions near to 0 and further out. They use no random numbers, so that a seed fixes a fit.
probe_points <- function(size) {
  scales <- c(0.3, 0, 1, 1e-4, 2, 0.01, rep(c(2, 4), length.out = min(26, 2^23 %/% size)))
  scatter <- function(i, k) (i + 0.37) * sqrt(k + pi) + k / pi
  cells <- outer(seq_len(size), seq_along(scales), scatter)
  (2 * (cells %% 1) - 1) * rep(scales, each = size)
}

# Call within with_graph(). `nodes` are as the C++ takes them, `start` is a position with a finite
# density and gradient, `generated` is from trace_generated(), and `probes` are values that another
# model or other data would change.
trace_model <- function(log_density, parameters, data, generated = NULL) {
  data <- lapply(check_entries(data %||% list(), "data", "list(y = y, x = x)"), as_plain)
  parameters <- check_parameters(parameters, data)
  bind <- argument_binder(log_density, "log_density", parameters, data, names(parameters))
  sizes <- vapply(parameters, `[[`, 1, "size")
  traced <- trace_parameters(parameters)
  points <- probe_points(length(traced$position))
  prior <- evaluate_nodes(model_nodes(traced$position, traced$jacobian, traced$values), points)
  values_at <- function(k) split_values(prior$reported[, k], sizes)

  plain <- rep(NA_real_, ncol(points))
  for (k in seq_along(plain)) {
    if (sum(is.finite(plain)) < 5) plain[k] <- plain_density(log_density, bind(values_at(k)))
  }
  density <- trace_function(log_density, bind(traced$values), "log_density")
  finite <- which(is.finite(plain))
  if (length(finite) == 0) {
    explain_not_finite(log_density, bind(values_at(2)), values_at(2), plain[2])
  }
  nodes <- model_nodes(traced$position, traced$jacobian + density, list(density, count_in_tails()))
  found <- evaluate_nodes(nodes, points[, finite, drop = FALSE])
  in_tails <- found$reported[2, ] > 0
  compare_density(found$reported[1, ], plain[finite], in_tails, lapply(finite, values_at))
  smooth <- which(is.finite(colSums(found$gradient)))
  if (length(smooth) == 0) {
    explain_gradient(found$gradient[, 1], parameters)
  }

  if (!is.null(generated)) {
    generated <- trace_generated(
      generated, argument_binder(generated, "generated", parameters, data), traced,
      points[, finite, drop = FALSE], lapply(finite, values_at)
    )
  }
  nodes[3] <- node_of(rearrange(c, unname(c(traced$values, generated$traced))))
  start <- points[, finite[smooth[which.max(found$log_density[smooth])]]]
  generated$traced <- NULL
  slopes <- crossprod(found$gradient[, smooth, drop = FALSE], points[, 1])
  probes <- c(found$log_density[smooth], slopes)
  list(nodes = nodes, start = start, sizes = sizes, generated = generated, probes = probes)
}

# The function's value on plain numbers. Warnings at a point that is only a probe would mislead.
call_plain <- function(fun, arguments, name) {
  withCallingHandlers(suppressWarnings(call_with(fun, arguments)), error = function(error) {
    call <- conditionCall(error)
    where <- if (is.call(call) && !identical(call[[1]], quote(.model))) {
      paste(" at", show_call(call))
    }
    fail("`", name, "` fails in plain R", where, ":\n", conditionMessage(error))
  })
}

plain_density <- function(fun, arguments) {
  value <- call_plain(fun, arguments, "log_density")
  if (!(is.numeric(value) || identical(value, NA)) || length(value) != 1) {
    fail(
      "`log_density` must return one number, not ", describe(value), ".",
      if (is.numeric(value) && length(value) > 1) "\nAdd up its terms with sum()."
    )
  }
  as.double(value)
}
