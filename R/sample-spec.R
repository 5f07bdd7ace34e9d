# Builds the specification of gpu_sample(), and describes its fit.

# With this many chains or more, they start in `superchain_count` groups that each share a point, as
# nested R-hat needs (Margossian et al., "Nested R-hat", arXiv:2110.13017). Each group then has at
# least four chains.
min_chains_for_nesting <- 32
superchain_count <- 8L

# Longer chains get the ordinary R-hat, which is the stricter check once it has draws enough.
max_draws_for_nesting <- 500

# The starts cycle through the columns of `init`. With one column the groups would not differ, and
# nested R-hat could not see that the chains have yet to leave it.
count_starts <- function(chains, init) {
  if (chains < min_chains_for_nesting || identical(ncol(init), 1L)) {
    return(chains)
  }
  columns <- NCOL(init %||% 0)
  as.integer(min(chains, columns * ceiling(superchain_count / columns)))
}

# `model` is from trace_model(), with its tape. Its `init` is NULL, or a matrix of unconstrained
# starting values in columns, with NA for those to draw.
sample_record <- function(model, parameters, acceptance, chains) {
  model$variables <- c(parameter_variables(parameters), model$generated$variables)
  starts <- count_starts(chains, model[["init"]])
  model$options <- list(acceptance = acceptance, starts = starts, finite = model$start)
  model$options$init <- model[["init"]]
  model$init <- NULL
  # The draws end with the log density, unless the model has a variable of that name.
  if (!"lp__" %in% model$variables) model$options$lp <- TRUE
  headline <- sample_headline(c(model$sizes, model$generated$sizes), model$variables)
  record <- new_record(NULL, headline, list(parameters = parameters), list(model = model))
  with_call_fingerprints(record, NULL)
}

# If `generated` could not be traced, R computes it from the `callable`.
sample_spec <- function(record, callable) {
  model <- record$sampler$model
  in_r <- !is.null(model$generated[["fun"]])
  sampled <- if (in_r) model$variables[seq_len(sum(model$sizes))] else model$variables
  lp <- if (isTRUE(model$options$lp)) "lp__"
  new_spec(
    "sample_spec", "gpubayes_sample", record, model[c("tape", "nodes", "options")],
    c(sampled, lp),
    variable_count = length(c(model$variables, lp)), fingerprint_variables = sampled,
    generator = if (in_r) new_generator(model, callable)
  )
}

# nolint start: object_name_linter, object_length_linter.
# A new fit calls the user's own `generated`, and one that is extended has only its copy.
#' @export
as_spec.gpubayes_sample <- function(fit) {
  record <- fit_record(fit)
  model <- record$sampler$model
  if (is.null(model$generated[["fun"]])) {
    return(sample_spec(record, NULL))
  }
  refuse_changed_generated(fit)
  record$sampler$model$generated <- self_contained(model$generated)
  sample_spec(record, stored_callable(model))
}

# A checkpoint from version 0.5.0 has draws without `lp__`, and goes on so.
#' @export
resumed_spec.sample_spec <- function(spec, run_state) {
  stored <- Filter(length, c(run_state["draws"], lapply(run_state$batches, `[[`, "draws")))
  if (length(stored) > 0 && !"lp__" %in% dimnames(stored[[1]])[[3]]) {
    spec$variables <- spec$fingerprint_variables
    spec$inputs$options$lp <- spec$record$sampler$model$options$lp <- NULL
  }
  spec
}

#' @export
start_sampler.sample_spec <- function(spec, plan) {
  model <- spec$inputs
  played <- play_tape(model$tape, model$nodes)
  c(.Call(C_start_sample, played$graph, played$nodes, model$options, plan), played["graph"])
}

#' @export
model_fingerprint.sample_spec <- function(spec) {
  model <- spec$record$sampler$model
  generated <- model$generated
  tape <- list(
    version = paste(getNamespaceVersion("gpubayes"), tape_revision), nodes = model$nodes,
    steps = cli::hash_obj_md5(model$tape[c("name", "inputs")]),
    data = lapply(
      Filter(length, c(lapply(model$tape$data, unlist, use.names = FALSE), generated$arguments)),
      fingerprint_numbers
    ),
    generated = deparse(generated[["fun"]]), quantities = fingerprint_numbers(generated$fingerprint)
  )
  settings <- list(model$variables, model$options$acceptance)
  settings$init <- c(model$options[["init"]])
  list(density = as.list(model$probes), tape = tape, model = settings)
}

#' @export
finish_draws.sample_spec <- function(spec, draws, earlier, seed) {
  if (is.null(spec$generator)) draws else add_generated(spec$generator, draws, earlier, seed)
}

#' @export
warn_of_fit.sample_spec <- function(spec, fit) {
  if (!is.null(spec$generator)) warn_of_generated(spec$generator)
  warn_of_trajectories(fit)
}

#' @export
add_results.sample_spec <- function(spec, fit, run_state) {
  batches <- run_state$batches
  model <- fit$sampler$model
  fit <- add_trajectories(fit, run_state)
  fit$sampling$checked <- sum(model$sizes)
  fit$sampling$constant <- model$constant
  # Nested R-hat assumes that the chains cycle through their starts, which a lost worker may upset.
  starts <- model$options$starts
  numbers <- unlist(lapply(batches, function(batch) batch$first + seq_len(batch$chains)))
  is_cyclic <- all((numbers - seq_along(numbers)) %% starts == (numbers[1] - 1) %% starts)
  if (is_cyclic && 2 * starts <= length(numbers) && fit$sampling$draws <= max_draws_for_nesting) {
    fit$sampling$superchains <- starts
  }
  fit$description <- describe_sample(fit, model$generated$sizes)
  fit
}
# nolint end

describe_sample <- function(fit, generated) {
  c(
    "Model written in R",
    paste("Parameters:", describe_parameters(fit$parameters)),
    if (!is.null(generated)) paste("Generated:", enumerate(names(generated))),
    describe_trajectories(fit),
    if (!is.null(fit$sampling$superchains)) {
      paste("R-hat is nested, over", fit$sampling$superchains, "groups of chains")
    }
  )
}

# Returns the shortest vectors that fit in the headline, or else the first elements.
sample_headline <- function(sizes, variables) {
  shortest <- sort(sizes[names(sizes) != "log_lik"])
  shown <- rep(names(sizes) %in% names(shortest)[cumsum(shortest) <= max_headline_rows], sizes)
  if (any(shown)) variables[shown] else utils::head(variables, max_headline_rows)
}
