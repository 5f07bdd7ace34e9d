# Turns a user's functions into a checked graph.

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
  parameters
}

# A parameter takes about this many numbers of memory, for its name, its probes, its row of the mass
# matrix and the states of at least four chains.
values_per_parameter <- 200

# Tracing millions of parameters takes long, so their number is checked before it.
check_parameter_count <- function(parameters, plan) {
  count <- sum(vapply(parameters, `[[`, 1, "size"))
  if (count > max_parameters) {
    fail("A model may have at most ", big_number(max_parameters), " parameters.")
  }
  check_draw_storage(plan, count)
  what <- paste("a model of", big_number(count), "parameters")
  check_storage(values_per_parameter * count, what, "Declare fewer.")
}

# Returns the entries that one of the `functions` takes, with the numbers that their classes stand
# for.
read_model_data <- function(data, functions) {
  read <- function(x, name) {
    x <- without_labels(read_class(as_plain(x), name))
    if (is.list(x) && (is.data.frame(x) || !is.object(x))) {
      for (i in which(vapply(x, function(item) is.object(item) || is.list(item), NA))) {
        x[[i]] <- read(x[[i]], paste0(name, "$", names(x)[i] %||% i))
      }
    }
    x
  }
  formal <- unlist(lapply(Filter(is.function, functions), function(fun) names(formals(fun))))
  taken <- "..." %in% formal | names(data) %in% formal
  replace(data, taken, Map(read, data[taken], names(data)[taken]))
}

# Returns the `functions`, or copies of them if they take from their surroundings any vector whose
# bare numbers are not its values.
read_surroundings <- function(functions) {
  is_changed <- FALSE
  copies <- self_contained(functions, read = function(x) {
    if (!inherits(x, "integer64") && is.null(missing_codes(x))) {
      return(x)
    }
    is_changed <<- TRUE
    plain_numbers(x, "A variable")
  })
  if (is_changed) copies else functions
}

# Returns a function from the parameters' values to all the arguments of `fun`, which must take
# `needed`.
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

# Returns a list of the entries of `values`, which have those named sizes.
split_values <- function(values, sizes) {
  Map(function(size, end) values[end - size + seq_len(size)], sizes, cumsum(sizes))
}

element_names <- function(name, size, dim = NULL) {
  if (size == 1) {
    return(name)
  }
  if (sum(dim > 1) <= 1) {
    return(sprintf("%s[%d]", name, seq_len(size)))
  }
  indices <- arrayInd(seq_len(size), dim)
  sprintf("%s[%s]", name, do.call(paste, c(asplit(indices, 2), sep = ",")))
}

# Returns the traced `position`, the parameters' `values` and the `jacobian`.
trace_parameters <- function(parameters) {
  sizes <- vapply(parameters, free_size, 1)
  position <- new_traced(add_node("state", data = sum(sizes)), as.integer(sum(sizes)))
  constrained <- Map(constrain, parameters, split_values(position, sizes))
  list(
    position = position, values = lapply(constrained, `[[`, "value"),
    jacobian = Reduce(`+`, lapply(constrained, `[[`, "jacobian"))
  )
}

model_nodes <- function(position, log_density, reported) {
  c(node_of(position), node_of(log_density), node_of(rearrange(c, unname(reported))))
}

# Each column of `points` is a position.
evaluate_nodes <- function(nodes, points, device = "cpu", graph = tracer$graph) {
  .Call(C_graph_evaluate, graph, nodes, points, device)
}

# Positions near to 0 and further out. They use no random numbers, so that a seed fixes a fit.
# There are up to 32, or fewer if those would take over 64 MiB. Stored fingerprints depend on them.
probe_points <- function(size) {
  scales <- c(0.3, 0, 1, 1e-4, 2, 0.01, rep(c(2, 4), length.out = min(26, 2^23 %/% size)))
  scatter <- function(i, k) (i + 0.37) * sqrt(k + pi) + k / pi
  cells <- outer(seq_len(size), seq_along(scales), scatter)
  (2 * (cells %% 1) - 1) * rep(scales, each = size)
}

# Call within with_graph(). `nodes` are as the C++ takes them, `start` is a position with a finite
# density and gradient, `generated` is from trace_generated(), which may call `pilot`, `probes` are
# values that another model or other data would change, and `check` is for check_at_draws().
trace_model <- function(log_density, parameters, data, generated = NULL, pilot = NULL) {
  bind <- argument_binder(log_density, "log_density", parameters, data, names(parameters))
  sizes <- vapply(parameters, `[[`, 1, "size")
  traced <- trace_parameters(parameters)
  points <- probe_points(length(traced$position))
  prior_nodes <- model_nodes(traced$position, traced$jacobian, traced$values)
  prior <- evaluate_nodes(prior_nodes, points)
  values_at <- function(k) split_values(prior$reported[, k], sizes)
  plain_at <- function(values) plain_density(log_density, bind(values))

  # A model that is too large is refused before any slow call in plain R. Any other failure is
  # explained better by such a call, if that fails too.
  density <- tryCatch(
    trace_function(log_density, bind(traced$values), "log_density", bind(values_at(1))),
    gpubayes_error = function(error) {
      if (!tracer$too_large) probe_plain(plain_at, values_at, ncol(points))
      stop(error)
    }
  )
  if (!is.numeric(density) || length(density) != 1) plain_at(values_at(1))
  tails <- count_in_tails()
  nodes <- model_nodes(traced$position, traced$jacobian + density, list(density, tails))
  found <- evaluate_nodes(nodes, points[, seq_len(finite_probes), drop = FALSE])
  probed <- probe_plain(plain_at, values_at, ncol(points))
  plain <- probed$densities
  finite <- which(is.finite(plain))
  if (length(finite) == 0) {
    refuse_far_bounds(parameters, function(name, bound) abs(bound) > 1e150)
    explain_not_finite(log_density, bind(values_at(2)), values_at(2), plain[2])
  }
  if (!identical(finite, seq_len(finite_probes))) {
    found <- evaluate_nodes(nodes, points[, finite, drop = FALSE])
  }
  in_tails <- found$reported[2, ] > 0
  compare_density(found$reported[1, ], plain[finite], in_tails, lapply(finite, values_at))
  smooth <- which(is.finite(colSums(found$gradient)))
  if (length(smooth) == 0) {
    explain_gradient(found$gradient[, 1], parameters)
  }

  check <- list(plain = plain_at, seconds = probed$seconds, values_node = prior_nodes[3])
  if (!is.null(generated)) {
    bind_generated <- argument_binder(generated, "generated", parameters, data)
    check$generated <- list(fun = generated, arguments = bind_generated(values_at(1)))
    generated <- trace_generated(
      generated, bind_generated, traced, points[, finite, drop = FALSE], lapply(finite, values_at),
      pilot
    )
  }
  reported <- c(traced$values, generated$traced)
  generated$traced <- NULL
  nodes[3] <- node_of(rearrange(c, unname(reported)))
  checked <- c(list(density, tails, count_in_tails()), reported)
  check$nodes <- model_nodes(traced$position, 0, checked)
  start <- points[, finite[smooth[which.max(found$log_density[smooth])]]]
  derivatives <- crossprod(found$gradient[, smooth, drop = FALSE], points[, 1])
  list(
    nodes = nodes, start = start, sizes = sizes, generated = generated,
    probes = c(found$log_density[smooth], derivatives), check = check
  )
}

# The trace is compared with plain R at this many points. Stored fingerprints depend on the number.
finite_probes <- 5

# Returns the plain `densities` at the probes, until enough are finite, and the `seconds` that one
# takes.
probe_plain <- function(plain_at, values_at, count) {
  densities <- rep(NA_real_, count)
  seconds <- Inf
  for (k in seq_len(count)) {
    if (sum(is.finite(densities)) == finite_probes) break
    began <- now_seconds()
    densities[k] <- plain_at(values_at(k))
    seconds <- min(seconds, max(now_seconds() - began, 0))
  }
  list(densities = densities, seconds = seconds)
}

# Returns the function's value on plain numbers. Warnings at a point that is only a probe would
# mislead.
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
