# Reads the parameters' values as a user gives them, such as in `init`.

# Returns NULL, or a matrix of unconstrained starts in columns, with NA where there is no value. It
# has one column for all the `chains`, or one for each, or `distinct` ones if any number would do.
read_init <- function(init, parameters, chains, distinct = chains) {
  if (is.null(init)) {
    return(NULL)
  }
  if (is.numeric(init) && is.null(names(init))) {
    if (!identical(as.double(init), 0)) {
      fail(
        "`init` can be no number but 0, which is 0 on the unconstrained scale.\n",
        "Give other values by name, as in list(mu = 0, sigma = 1)."
      )
    }
    return(matrix(0, sum(free_sizes(parameters)), dimnames = list(NULL, "init")))
  }
  each <- init_lists(init, parameters, chains, distinct)
  columns <- lapply(seq_along(each), function(k) {
    read_position(each[[k]], parameters, names(each)[k], partial = TRUE)
  })
  starts <- matrix(unlist(columns), ncol = length(each), dimnames = list(NULL, names(each)))
  if (!all(is.na(starts))) starts
}

# Returns the list of values for each start, under the name that messages call it by.
init_lists <- function(init, parameters, chains, distinct) {
  if (inherits(init, c("gpubayes_optimum", "gpubayes_fit"))) {
    starts_from <- if (inherits(init, "gpubayes_fit")) fit_starts else optimum_starts
    each <- starts_from(init, parameters, distinct)
    return(stats::setNames(each, rep("init", length(each))))
  }
  if (is.function(init)) {
    if (!"chain_id" %in% names(formals(init))) {
      return(stats::setNames(lapply(seq_len(distinct), call_init, init), rep("init()", distinct)))
    }
    each <- lapply(seq_len(chains), call_init, init)
    return(stats::setNames(each, sprintf("init(chain_id = %d)", seq_len(chains))))
  }
  if (!is_list_of_points(init)) {
    return(list(init = init))
  }
  if (length(init) != chains) {
    fail(
      "`init` has ", counted(length(init), "list"), " of values, but needs ", big_number(chains),
      ".\nGive one for each start, or one named list for them all."
    )
  }
  stats::setNames(init, sprintf("init[[%d]]", seq_len(chains)))
}

# Returns lists of values from `count` of a fit's draws, which are spread over its chains.
fit_starts <- function(fit, parameters, count) {
  fit <- open_fit(fit)
  shared <- if (inherits(fit, "gpubayes_sample")) {
    intersect(names(fit$parameters), names(parameters))
  }
  if (length(shared) == 0) {
    fail("A fit in `init` must come from gpu_sample(), and have some of these parameters.")
  }
  rows <- ceiling(seq_len(count) * draw_count(fit) / count)
  draws <- unname(draws_at(fit, rows, seq_len(sum(parameter_sizes(fit$parameters)))))
  lapply(seq_len(count), function(k) parameter_values(draws[k, ], fit$parameters)[shared])
}

call_init <- function(chain, init) {
  arguments <- list(chain_id = chain)[intersect("chain_id", names(formals(init)))]
  tryCatch(do.call(init, arguments), error = function(error) {
    fail("`init` must be a function of nothing or of `chain_id`, and fails:\n", error$message)
  })
}

is_list_of_points <- function(x) {
  is.list(x) && length(x) > 0 && all(vapply(x, is.list, NA))
}

# A value is its bound plus a distance. The rounding of that sum may be this share of it, or of 1.
max_value_rounding <- 1e-4

# Returns the unconstrained position of a named list of `values`, which messages call `label`. If it
# may be `partial`, the parameters that it lacks are NA.
read_position <- function(values, parameters, label, partial = FALSE) {
  if (is.numeric(values) && !is.null(names(values))) values <- as.list(values)
  values <- check_entries(values, label, "list(mu = 0, sigma = 1)")
  for (name in setdiff(names(values), names(parameters))) {
    fail(
      "`", label, "` has `", name, "`, which is not a parameter.",
      did_you_mean(name, names(parameters))
    )
  }
  for (name in if (!partial) setdiff(names(parameters), names(values))) {
    fail("`", label, "` has no value for the parameter `", name, "`.")
  }
  free <- lapply(free_sizes(parameters), rep, x = NA_real_)
  for (name in intersect(dependency_order(parameters), names(values))) {
    own <- paste0(label, "$", name)
    for (absent in setdiff(bound_needs(parameters[[name]]), names(values))) {
      fail("`", own, "` has a bound that uses `", absent, "`, so `", label, "` must give that too.")
    }
    values[[name]] <- read_value(values[[name]], parameters[[name]], own)
    refuse_far_bounds(parameters[name], function(name, bound) {
      .Machine$double.eps * abs(bound) > max_value_rounding * (1 + abs(values[[name]]))
    })
    declared <- with_bounds_at(parameters[[name]], values)
    free[[name]] <- unconstrain_given(declared, values[[name]], own)
  }
  unlist(free, use.names = FALSE)
}

# Returns the value in its declared shape. Extents of 1 are ignored.
read_value <- function(x, parameter, label) {
  x <- check_finite(plain_numbers(as_plain(x), label), label)
  wanted <- parameter$dim %||% parameter$size
  given <- dim(x) %||% length(x)
  if (!identical(as.integer(given[given != 1]), as.integer(wanted[wanted != 1]))) {
    shape <- function(extents) {
      paste(if (length(extents) > 1) "dimensions" else "length", paste(extents, collapse = " by "))
    }
    fail("`", label, "` must have ", shape(wanted), ", but it has ", shape(given), ".")
  }
  `dim<-`(as.double(x), parameter$dim)
}

unconstrain_given <- function(parameter, x, label) {
  constraint <- constraint_of(parameter)
  holds <- !anyNA(c(parameter$lower, parameter$upper)) &&
    (is.null(constraint$holds) || constraint$holds(x, parameter))
  free <- if (holds) unconstrain(parameter, x) else NA
  if (!all(is.finite(free))) {
    by_rows <- row_count(parameter) > 1 && parameter$type != "real" && is.null(constraint$is_square)
    parameter$formulas <- NULL
    shown <- show_values(stats::setNames(list(x), paste0("`", label, "`")))
    fail(
      shown, " is outside its constraint (", format(parameter), ").\n",
      if (by_rows) "Each row" else "It", " must be ", constraint$rule, "."
    )
  }
  free
}

# Returns the `probes` with the values of `init` in place of theirs, from each start in turn. A
# start that comes round again is moved a little, so that the comparison with R sees more points.
probes_from_init <- function(probes, init) {
  given <- init[, rep_len(seq_len(ncol(init)), ncol(probes)), drop = FALSE]
  is_repeat <- col(probes) > ncol(init) & !anyNA(init)
  unname(ifelse(is.na(given), probes, given + is_repeat * probes / 100))
}

# Each start must have a finite density and gradient when its missing values are taken from one of
# the `fillers`. Otherwise this calls `refuse(position, label)`.
check_init <- function(init, fillers, nodes, refuse) {
  starts <- init
  pending <- seq_len(ncol(init))
  for (k in seq_len(if (anyNA(init)) ncol(fillers) else 1)) {
    own <- init[, pending, drop = FALSE]
    starts[, pending] <- ifelse(is.na(own), fillers[, k], own)
    # The memory of an evaluation grows with its points, so it takes no more than there are probes.
    usable <- lapply(split(pending, (seq_along(pending) - 1) %/% ncol(fillers)), function(some) {
      is_usable(evaluate_nodes(nodes, starts[, some, drop = FALSE]))
    })
    pending <- pending[!unlist(usable)]
    if (length(pending) == 0) {
      return(invisible())
    }
  }
  first <- pending[1]
  refuse(ifelse(is.na(init[, first]), fillers[, 1], init[, first]), colnames(init)[first])
}

is_usable <- function(found) {
  is.finite(c(found$log_density)) & is.finite(colSums(found$gradient))
}
