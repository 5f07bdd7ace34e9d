# Turns a user's functions into a checked graph.

# Returns the result of trace_model() with its `tape`. `given` is from read_model().
record_model <- function(given, init = NULL, generated = NULL, pilot = NULL) {
  with_graph({
    traced <- trace_model(given$log_density, given$parameters, given$data, generated, pilot, init)
    c(traced, list(tape = read_tape()))
  })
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
  scattered <- probe_points(length(traced$position))
  points <- if (is.null(init)) scattered else probes_from_init(scattered, init)
  plain_at <- function(values) plain_density(log_density, bind(values))
  value_nodes <- model_nodes(traced$position, 0, traced$values)
  probes <- new_probes(points, value_nodes, parameters, plain_at)
  first <- probes$values_at(probes$possible[1])

  # A model that is too large is refused before any slow call in plain R. Any other failure is
  # explained better by such a call, if that fails too.
  density <- tryCatch(
    trace_function(log_density, bind(traced$values), "log_density", bind(first)),
    gpubayes_error = function(error) {
      if (!tracer$too_large) probe_plain(probes)
      stop(error)
    }
  )
  if (!is.numeric(density) || length(density) != 1) probe_plain(probes)
  tails <- count_in_tails()
  nodes <- model_nodes(traced$position, traced$jacobian + density, list(density, tails))
  probed <- check_at_probes(probes, nodes, parameters)
  finite <- probed$finite
  found <- probed$found

  refuse_start <- function(position, label = NULL) {
    at <- evaluate_nodes(c(nodes[1:2], value_nodes[3]), cbind(position))
    explain_start(log_density, bind, parameters, at, label)
  }
  smooth <- if (length(finite) > 0) which(is_usable(found))
  start <- points[, finite[smooth[which.max(found$log_density[smooth])]]]
  if (!is.null(init)) check_init(init, cbind(start, scattered), nodes, refuse_start)
  if (length(smooth) == 0) {
    # Without a finite probe, the second is the easiest to read, since it is 0.
    candidates <- c(finite, intersect(2, probes$possible), probes$possible)
    refuse_start(points[, setdiff(candidates, probed$failed)[1]])
  }

  warn_of_unused(log_density, parameters, nodes, start)

  check <- list(plain = plain_at, seconds = probed$seconds, values_node = value_nodes[3])
  if (!is.null(generated)) {
    bind_generated <- argument_binder(generated, "generated", parameters, data)
    check$generated <- list(fun = generated, arguments = bind_generated(first))
    generated <- trace_generated(
      generated, bind_generated, traced, points[, finite, drop = FALSE],
      lapply(finite, probes$values_at), pilot
    )
  }
  reported <- c(traced$values, generated$traced)
  generated$traced <- NULL
  nodes[3] <- node_of(rearrange(c, unname(reported)))
  checked <- c(list(density, tails, count_in_tails()), reported)
  check$nodes <- model_nodes(traced$position, 0, checked)
  derivatives <- crossprod(found$gradient[, smooth, drop = FALSE], scattered[, 1])
  list(
    nodes = nodes, parts = c(density = node_of(density), values = value_nodes[3]),
    jacobian_constant = traced$constant, start = start, init = unname(init),
    sizes = parameter_sizes(parameters), constant = constant_elements(parameters),
    generated = generated, probes = c(found$log_density[smooth], derivatives), check = check
  )
}
