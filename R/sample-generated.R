# Derived quantities. The executor computes them if they can be traced, and otherwise R does.

# `values` are the parameters at each of the `points`. Gives the quantities' `sizes` and
# `variables`, and either their `traced` values or the `fun` with its `arguments` at some point.
trace_generated <- function(fun, bind, traced, points, values) {
  before <- current_seed()
  plain <- lapply(values, function(x) read_generated(call_plain(fun, bind(x), "generated")))
  first <- plain[[1]]
  for (name in intersect(names(first), names(traced$values))) {
    fail("`generated` returns `", name, "`, which is already a parameter.")
  }
  sizes <- lengths(first)
  expected <- unlist(lapply(plain, flatten_generated, sizes))
  graph_values <- function() {
    result <- as.list(trace_function(fun, bind(traced$values), "generated"))[names(first)]
    found <- evaluate_nodes(model_nodes(traced$position, 0, result), points)$reported
    if (length(found) == length(expected) && all(agreement(c(found), expected))) result
  }
  # Tracing runs both branches of an ifelse(), so it may draw where the plain calls did not.
  is_random <- function() !identical(before, current_seed())
  in_graph <- if (!is_random()) tryCatch(graph_values(), gpubayes_error = function(error) NULL)
  variables <- unlist(Map(element_names, names(first), sizes, lapply(first, dim)), FALSE, FALSE)
  c(
    list(sizes = sizes, variables = variables),
    if (is.null(in_graph) || is_random()) {
      list(fun = fun, arguments = bind(values[[1]]))
    } else {
      list(traced = in_graph)
    }
  )
}

flatten_generated <- function(result, sizes) {
  if (!identical(lengths(result), sizes)) {
    fail("`generated` must return the same names and lengths for every draw.")
  }
  as.double(unlist(result, use.names = FALSE))
}

read_generated <- function(result) {
  if (is.numeric(result) && !is.null(names(result))) result <- as.list(result)
  result <- check_entries(result, "generated()", "list(theta = mu + tau * z)")
  for (name in names(result)) {
    if (!is.numeric(result[[name]]) && !is.logical(result[[name]])) {
      fail("`generated` must return numbers, but `", name, "` is ", describe(result[[name]]), ".")
    }
  }
  if (sum(lengths(result)) == 0) {
    fail("`generated` returns no values.")
  }
  result[lengths(result) > 0]
}

# The draws, with quantities that R computes from each in turn.
append_generated <- function(draws, sizes, generated) {
  extents <- dim(draws)
  names <- c(dimnames(draws)$variable, generated$variables)
  count <- extents[1] * extents[2]
  all <- matrix(NA_real_, count, length(names))
  all[seq_along(draws)] <- draws
  sampled <- seq_len(extents[3])
  derived <- extents[3] + seq_along(generated$variables)
  taken <- intersect(names(sizes), names(generated$arguments))
  for (i in seq_len(count)) {
    arguments <- replace(generated$arguments, taken, split_values(all[i, sampled], sizes)[taken])
    result <- as.list(call_plain(generated$fun, arguments, "generated"))
    all[i, derived] <- flatten_generated(result[names(generated$sizes)], generated$sizes)
  }
  dim(all) <- c(extents[1:2], length(names))
  dimnames(all) <- list(iteration = NULL, chain = NULL, variable = names)
  all
}
