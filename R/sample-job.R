# Samples a traced model, and describes its fit.

# A new fit has the user's own `callable` for `generated`, and one that is extended only its copy.
sample_job <- function(fit, callable = NULL) {
  model <- fit$sampler$model
  generated <- model$generated
  in_r <- !is.null(generated[["fun"]])
  if (in_r && is.null(callable)) {
    refuse_changed_generated(fit)
    fit$sampler$model$generated <- self_contained(generated)
    callable <- stored_callable(model)
  }
  generator <- if (in_r) new_generator(model, callable, fit$sampler$seed)
  job <- new_job(
    fit, start_sample, model[c("tape", "nodes", "options")],
    if (in_r) model$variables[seq_len(sum(model$sizes))] else model$variables,
    fill = fill_sample,
    warn = function(fit) {
      if (in_r) generator$warn()
      warn_of_divergences(fit)
    },
    identify = function() {
      tape <- list(
        version = paste(getNamespaceVersion("gpubayes"), tape_revision), nodes = model$nodes,
        steps = cli::hash_obj_md5(model$tape[c("name", "inputs")]),
        data = lapply(Filter(length, c(model$tape$data, generated$arguments)), sketch_values),
        generated = deparse(generated[["fun"]]), quantities = sketch_values(generated$fingerprint)
      )
      settings <- list(model$variables, model$options$acceptance)
      list(density = as.list(model$probes), tape = tape, model = settings)
    },
    complete = generator$complete %||% function(draws, earlier) draws
  )
  job$variables <- length(model$variables)
  job
}

start_sample <- function(model, plan) {
  played <- play_tape(model$tape, model$nodes)
  c(.Call(C_start_sample, played$graph, played$nodes, model$options, plan), played["graph"])
}

fill_sample <- function(fit, course) {
  model <- fit$sampler$model
  fit$divergences <- unlist(lapply(course$parts, function(part) part$averages$divergences))
  fit$step_size <- pool_average(course, "step_size")
  fit$steps <- pool_average(course, "steps")
  fit$sampling$checked <- sum(model$sizes)
  # Nested R-hat takes the chains' starts to go round in order, which a lost worker may upset.
  starts <- model$options$starts
  numbers <- unlist(lapply(course$parts, function(part) part$first + seq_len(part$chains)))
  in_turn <- all((numbers - seq_along(numbers)) %% starts == (numbers[1] - 1) %% starts)
  if (in_turn && 2 * starts <= length(numbers) && fit$sampling$draws <= 500) {
    fit$sampling$superchains <- starts
  }
  fit$description <- describe_sample(fit, model$generated$sizes)
  fit
}

warn_of_divergences <- function(fit) {
  if (sum(fit$divergences) > 3e-4 * trajectories(fit$sampling)) {
    warn(
      describe_divergences(fit), ", so the draws may miss part of the posterior.\n",
      "Raise `acceptance`, or rewrite the model; ?gpu_sample says how.",
      class = "gpubayes_divergence"
    )
  }
}

trajectories <- function(sampling) {
  as.double(sampling$chains) * sampling$draws * sampling$thin
}

describe_divergences <- function(fit) {
  paste(
    big_number(sum(fit$divergences)), "of", big_number(trajectories(fit$sampling)),
    "trajectories diverged"
  )
}

describe_sample <- function(fit, generated) {
  parameters <- fit$parameters
  declared <- paste0(names(parameters), " (", vapply(parameters, format, ""), ")")
  c(
    "Model written in R",
    paste("Parameters:", enumerate(declared)),
    if (!is.null(generated)) paste("Generated:", enumerate(names(generated))),
    sprintf(
      "Hamiltonian Monte Carlo: %.1f steps of size %.2g; %s",
      fit$steps, fit$step_size, describe_divergences(fit)
    ),
    if (!is.null(fit$sampling$superchains)) {
      paste("R-hat is nested, over", fit$sampling$superchains, "groups of chains")
    }
  )
}

# The shortest vectors that fit in `most` rows, or else the first elements.
sample_headline <- function(sizes, variables, most = 30) {
  shortest <- sort(sizes[names(sizes) != "log_lik"])
  shown <- rep(names(sizes) %in% names(shortest)[cumsum(shortest) <= most], sizes)
  if (any(shown)) variables[shown] else utils::head(variables, most)
}
