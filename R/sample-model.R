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
check_parameter_count <- function(parameters, plan = NULL) {
  count <- sum(parameter_sizes(parameters))
  if (count > max_parameters) {
    fail("A model may have at most ", big_number(max_parameters), " parameters.")
  }
  if (!is.null(plan)) check_draw_storage(plan, count)
  what <- paste("a model of", big_number(count), "parameters")
  check_storage(values_per_parameter * count, what, "Declare fewer.")
}

# Checks the arguments that define a model, and returns them as trace_model() takes them.
read_model <- function(log_density, parameters, data, generated = NULL, plan = NULL) {
  if (missing(parameters)) parameters <- NULL
  data <- check_entries(data %||% list(), "data", "list(y = y, x = x)")
  check_parameter_count(check_parameters(parameters, data), plan)
  parameters <- read_bounds(parameters, data)
  data <- read_model_data(data, list(log_density, generated))
  is_function <- vapply(data, is.function, NA)
  functions <- read_surroundings(c(list(log_density, generated), data[is_function]))
  data[is_function] <- functions[-(1:2)]
  list(
    log_density = functions[[1]], parameters = parameters, data = data, generated = functions[[2]]
  )
}

# Returns the result of trace_model() with its `tape`. `given` is from read_model().
record_model <- function(given, init = NULL, generated = NULL, pilot = NULL) {
  with_graph({
    traced <- trace_model(given$log_density, given$parameters, given$data, generated, pilot, init)
    c(traced, list(tape = read_tape()))
  })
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
  array_names(name, dim)
}

array_names <- function(name, dim) {
  indices <- arrayInd(seq_len(prod(dim)), dim)
  sprintf("%s[%s]", name, do.call(paste, c(asplit(indices, 2), sep = ",")))
}

model_nodes <- function(position, log_density, reported) {
  c(node_of(position), node_of(log_density), node_of(rearrange(c, unname(reported))))
}

# Each column of `points` is a position.
evaluate_nodes <- function(nodes, points, device = "cpu", graph = tracer$graph) {
  .Call(C_graph_evaluate, graph, nodes, points, device)
}

# Call within with_graph(). `init` is from read_init(). The result has
#   nodes       as the C++ takes them
#   parts       the nodes of the `density` without the Jacobian, and of the parameters' `values`
#   jacobian_constant   what the nodes leave out of the log Jacobian
#   start       a position with a finite density and gradient
#   init        the starts that the user gave
#   constant    the indices of the variables that cannot vary
#   generated   from trace_generated(), which may call `pilot`
#   probes      values that another model or other data would change
#   check       for check_at_draws()
trace_model <- function(log_density, parameters, data, generated = NULL, pilot = NULL,
                        init = NULL) {
  bind <- argument_binder(log_density, "log_density", parameters, data, names(parameters))
  traced <- trace_parameters(parameters)
  probes <- probe_points(length(traced$position))
  points <- if (is.null(init)) probes else probes_from_init(probes, init)
  prior_nodes <- model_nodes(traced$position, traced$jacobian, traced$values)
  prior <- evaluate_nodes(prior_nodes, points)
  values_at <- function(k) parameter_values(prior$reported[, k], parameters)
  possible <- possible_probes(prior$reported, parameters)
  first <- values_at(possible[1])
  plain_at <- function(values) plain_density(log_density, bind(values))

  # A model that is too large is refused before any slow call in plain R. Any other failure is
  # explained better by such a call, if that fails too.
  density <- tryCatch(
    trace_function(log_density, bind(traced$values), "log_density", bind(first)),
    gpubayes_error = function(error) {
      if (!tracer$too_large) probe_plain(plain_at, values_at, possible)
      stop(error)
    }
  )
  if (!is.numeric(density) || length(density) != 1) probe_plain(plain_at, values_at, possible)
  tails <- count_in_tails()
  nodes <- model_nodes(traced$position, traced$jacobian + density, list(density, tails))
  # Evaluating the graph comes first, since it refuses a model that needs too much memory.
  tried <- utils::head(possible, finite_probes)
  found <- evaluate_nodes(nodes, points[, tried, drop = FALSE])
  is_sure <- all(is.finite(found$reported[1, ]) & found$reported[2, ] == 0)
  probed <- probe_plain(plain_at, values_at, possible, if (is_sure) tried)
  refuse_start <- function(position, label = NULL) {
    at <- evaluate_nodes(c(nodes[1:2], prior_nodes[3]), cbind(position))
    explain_start(log_density, bind, parameters, at, label)
  }
  finite <- probed$finite
  if (length(finite) == 0) {
    refuse_far_bounds(parameters, function(name, bound) abs(bound) > 1e150)
  } else {
    if (!identical(finite, tried)) found <- evaluate_nodes(nodes, points[, finite, drop = FALSE])
    compare_probes(probed, found, nodes, points, plain_at, values_at)
  }
  smooth <- if (length(finite) > 0) which(is_usable(found))
  start <- points[, finite[smooth[which.max(found$log_density[smooth])]]]
  if (!is.null(init)) check_init(init, cbind(start, probes), nodes, refuse_start)
  if (length(smooth) == 0) {
    # Without a finite probe, the second is the easiest to read, since it is 0.
    candidates <- setdiff(c(finite, intersect(2, possible), possible), probed$failed)
    refuse_start(points[, candidates[1]])
  }

  check <- list(plain = plain_at, seconds = probed$seconds, values_node = prior_nodes[3])
  if (!is.null(generated)) {
    bind_generated <- argument_binder(generated, "generated", parameters, data)
    check$generated <- list(fun = generated, arguments = bind_generated(first))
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
  derivatives <- crossprod(found$gradient[, smooth, drop = FALSE], probes[, 1])
  list(
    nodes = nodes, parts = c(density = node_of(density), values = prior_nodes[3]),
    jacobian_constant = traced$constant, start = start, init = unname(init),
    sizes = parameter_sizes(parameters), constant = constant_elements(parameters),
    generated = generated, probes = c(found$log_density[smooth], derivatives), check = check
  )
}
