# Evaluates a traced model many times, without scheduling or compiling it again.

# A few points share one group of the CPU's chains. More are taken in batches that are large enough
# to occupy its threads.
batch_widths <- c(few = 4L, many = 64L)

# `model` is from record_model(). The result is an environment, which keeps the `programs` that have
# been used so far. It can be saved, since a program that has lapsed is compiled again.
compile_model <- function(model, device) {
  .Call(C_settings, device, NULL)
  outputs <- c(with_jacobian = model$nodes[[2]], model$parts)
  list2env(parent = emptyenv(), list(
    tape = model$tape, position = model$nodes[[1]], outputs = outputs,
    constant = model$jacobian_constant, device = device
  ))
}

# Returns that `output` as `reported`, and its `gradient` if wanted, with a column for each point.
run_compiled <- function(compiled, output, points, gradient = FALSE) {
  # A forked process has none of its parent's threads or GPU.
  if (!identical(compiled$process, Sys.getpid())) {
    compiled$inherited <- c(compiled$inherited, compiled$programs)
    compiled$programs <- list()
    compiled$process <- Sys.getpid()
  }
  width <- batch_widths[[if (ncol(points) < batch_widths[["many"]] / 2) "few" else "many"]]
  key <- paste(output, gradient, width)
  program <- compiled$programs[[key]]
  found <- if (!is.null(program)) .Call(C_density_evaluate, program, points)
  if (!is.null(found)) {
    return(found)
  }
  node <- compiled$outputs[[output]]
  # The second node is the one to differentiate, which must be one number.
  scalar <- if (gradient) node else compiled$outputs[["density"]]
  played <- play_tape(compiled$tape, c(compiled$position, scalar, node))
  program <- .Call(C_density_open, played$graph, played$nodes, gradient, width, compiled$device)
  compiled$programs[[key]] <- program
  .Call(C_density_evaluate, program, points)
}

# Returns the log density's `value` at each column of `points`, and its `gradient` if wanted. Where
# it is undefined the value is -Inf, as the sampler takes it to be.
compiled_density <- function(compiled, points, jacobian, gradient = FALSE) {
  found <- run_compiled(compiled, if (jacobian) "with_jacobian" else "density", points, gradient)
  value <- found$reported[1, ] + jacobian * compiled$constant
  list(value = replace(value, is.na(value), -Inf), gradient = found$gradient)
}

# Returns the parameters' elements on the declared scale, with a column for each point.
compiled_values <- function(compiled, points) {
  run_compiled(compiled, "values", points)$reported
}
