# Checks the arguments that define a model of the user's own.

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
  if (is_shard(data)) fail("Only the samplers with a formula take a gpu_shard().")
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
