# Computes the quantities of `generated`. The graph computes them if they can be traced, and
# otherwise R does.

# `values` are the parameters at each of the `points`, and `pilot()` gives others from a short run.
# Returns the quantities' `sizes` and `variables`, and either their `traced` values or the fields of
# generated_in_r().
trace_generated <- function(fun, bind, traced, points, values, pilot) {
  before <- current_seed()
  attempt <- function(x) tryCatch(call_plain(fun, bind(x), "generated"), gpubayes_error = identity)
  is_failure <- function(results) vapply(results, inherits, NA, "gpubayes_error")
  plain <- lapply(values, attempt)
  never_fails <- !any(is_failure(plain))
  # It may be defined only where the posterior is. If not even there, a long run would be wasted.
  if (all(is_failure(plain))) {
    values <- pilot()
    plain <- lapply(values, attempt)
    if (all(is_failure(plain))) stop(plain[[1]])
  }
  values <- values[!is_failure(plain)]
  plain <- lapply(plain[!is_failure(plain)], read_generated, taken = names(traced$values))
  first <- plain[[1]]
  sizes <- lengths(first)
  expected <- unlist(lapply(plain, flatten_generated, sizes))
  graph_values <- function() {
    result <- trace_function(fun, bind(traced$values), "generated", bind(values[[1]]))
    result <- as.list(result)[names(first)]
    found <- evaluate_nodes(model_nodes(traced$position, 0, result), points)$reported
    if (length(found) == length(expected) && all(agreement(c(found), expected))) result
  }
  # Tracing runs both branches of an ifelse(), so it may draw where the plain calls did not.
  is_random <- function() !identical(before, current_seed())
  in_graph <- if (never_fails && !is_random()) {
    tryCatch(graph_values(), gpubayes_error = function(error) NULL)
  }
  variables <- unlist(Map(element_names, names(first), sizes, lapply(first, dim)), FALSE, FALSE)
  generated <- list(sizes = sizes, variables = variables)
  if (is.null(in_graph) || is_random()) {
    generated_in_r(generated, list(fun = fun, arguments = bind(values[[1]])))
  } else {
    c(generated, list(traced = in_graph))
  }
}

# A `callable` is the `fun` and its `arguments` at some point. This adds a copy of those, and their
# `fingerprint` if that is reproducible.
generated_in_r <- function(generated, callable) {
  first <- generated_fingerprint(callable, generated$sizes)
  if (is.numeric(first) && identical(first, generated_fingerprint(callable, generated$sizes))) {
    generated$fingerprint <- first
  }
  c(generated, self_contained(callable))
}

# It is a copy, since the function may assign outside itself.
stored_callable <- function(model) {
  self_contained(model$generated[c("fun", "arguments")])
}

flatten_generated <- function(result, sizes) {
  if (!identical(lengths(result), sizes)) {
    fail("`generated` must return the same names and lengths for every draw.")
  }
  as.double(unlist(result, use.names = FALSE))
}

read_generated <- function(result, taken = character()) {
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
  result <- result[lengths(result) > 0]
  for (name in intersect(names(result), taken)) {
    fail("`generated` returns `", name, "`, which is already a parameter.")
  }
  result
}

# Returns the quantities as one vector, or the error.
try_generated <- function(fun, arguments, sizes) {
  tryCatch(error = identity, {
    result <- as.list(suppressWarnings(call_with(fun, arguments)))[names(sizes)]
    flat <- unlist(result, use.names = FALSE)
    if (!is.numeric(flat) && identical(lengths(result), sizes)) read_generated(result)
    flatten_generated(result, sizes)
  })
}

# Returns try_generated() as a function of one draw's parameters.
generated_at <- function(model, callable) {
  taken <- intersect(names(model$sizes), names(callable$arguments))
  function(draw) {
    arguments <- callable$arguments
    values <- split_values(draw, model$sizes)
    for (name in taken) arguments[[name]][] <- values[[name]]
    try_generated(callable$fun, arguments, model$generated$sizes)
  }
}

# A generator computes the quantities in R. It is an environment, because it counts its `failures`
# over all the extensions of a run.
new_generator <- function(model, callable) {
  list2env(list(model = model, at = generated_at(model, callable), failures = 0))
}

# Adds the quantities to `draws`, which follow `earlier` ones. They are NA where the function fails.
# A variable after the parameters, which is `lp__`, stays last.
add_generated <- function(generator, draws, earlier, seed) {
  model <- generator$model
  extents <- dim(draws)
  sampled <- seq_len(sum(model$sizes))
  derived <- seq_along(model$variables)[-sampled]
  variables <- c(model$variables, if (extents[3] > length(sampled)) "lp__")
  all <- matrix(NA_real_, extents[1] * extents[2], length(variables))
  all[, -derived] <- draws
  if (!is.null(seed) && earlier > 0) seed <- (seed + as.double(earlier)) %% 2^31
  seeded(seed, for (i in seq_len(nrow(all))) {
    result <- generator$at(all[i, sampled])
    if (is.numeric(result)) {
      all[i, derived] <- result
      next
    }
    generator$failures <- generator$failures + 1
    generator$first_failure <- generator$first_failure %||% paste0(
      "draw ", big_number(earlier + (i - 1) %% extents[1] + 1), " of chain ",
      (i - 1) %/% extents[1] + 1, ", where ",
      show_values(split_values(all[i, sampled], model$sizes)), ":\n", conditionMessage(result)
    )
  })
  dim(all) <- c(extents[1:2], length(variables))
  dimnames(all) <- list(iteration = NULL, chain = NULL, variable = variables)
  all
}

warn_of_generated <- function(generator) {
  if (generator$failures > 0) {
    warn(
      "`generated` failed at ", big_number(generator$failures), " of the draws, whose quantities ",
      "are NA.\nThe first is ", generator$first_failure,
      class = "gpubayes_generated"
    )
  }
}

# In a far tail the graph keeps digits that R loses, so there it suffices that R gives values.
generated_agrees <- function(check, model, traced, values, in_tails) {
  at <- generated_at(model, check$generated)
  for (k in seq_len(ncol(traced))) {
    plain <- at(unlist(values[[k]], use.names = FALSE))
    if (!is.numeric(plain) || !(in_tails[k] || all(agreement(traced[, k], plain)))) {
      return(FALSE)
    }
  }
  TRUE
}

# Returns the fit with R's own quantities in place of the traced ones, in its extensions too.
regenerate <- function(fit, check) {
  model <- fit$sampler$model
  model$nodes[3] <- check$values_node
  model$generated <- generated_in_r(model$generated, check$generated)
  fit$sampler$model <- model
  generator <- new_generator(model, check$generated)
  sampled <- fit$draws[, , -(sum(model$sizes) + seq_along(model$generated$variables)), drop = FALSE]
  fit$draws <- add_generated(generator, sampled, 0, fit$sampler$seed)
  warn_of_generated(generator)
  diagnose_fit(fit)
}
