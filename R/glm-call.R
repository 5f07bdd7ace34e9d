# A regression stores its call, and update() makes that call again.

# do.call() and update() put objects in a call where a user would have typed their names.
stored_call <- function(fields) {
  call <- with_sampler_name(fields$call, fields$groups)
  for (name in setdiff(names(call)[-1], c("formula", "data"))) {
    is_object <- inherits(call[[name]], "formula") && name %in% names(fields[["others"]])
    call[name] <- list(
      if (is_object) fields$others[[name]]$formula else self_contained(call[[name]])
    )
  }
  is_object <- inherits(call$formula, "formula")
  call$formula <- if (is_object) fields$formula else self_contained(call$formula)
  if (is.language(call[["data"]])) {
    call$data <- self_contained(call$data)
  } else if (!is.null(call[["data"]])) {
    shard <- if (is_shard(call$data)) call$data
    call$data <- shard$part %||% call$data
    arguments <- as.list(call)[intersect(c("weights", "offset", "se", "subset"), names(call))]
    used <- c(names(fields$data), all.vars(formula_of(arguments)))
    if (!is.data.frame(call$data)) used <- c(used, all.vars(fields$formula))
    call$data <- used_data(call$data, used)
    if (!is.null(shard)) call$data <- replace(shard, "part", list(call$data))
  }
  call
}

with_sampler_name <- function(call, groups) {
  if (is.function(call[[1]])) {
    call[[1]] <- if (length(groups) > 0) quote(gpubayes::gpu_glmer) else quote(gpubayes::gpu_glm)
  }
  call
}

# Data that were put in a call stay here, whole, for as long as their fit is in memory. So update()
# can add a column to the formula, and yet a saved fit has only the columns that it used.
whole_data <- new.env()

used_data <- function(data, used) {
  columns <- if (is.environment(data)) {
    outside_values(unique(used), formula_of(NULL, data))
  } else {
    .subset(data, names(data) %in% used)
  }
  columns <- self_contained(without_surrounding_code(columns))
  if (is.data.frame(data)) {
    columns <- structure(columns, class = "data.frame", row.names = .row_names_info(data, 0L))
  }
  # A function's frame may hold the fit, and would then never be freed.
  if (!is.environment(data) && length(columns) < length(data)) {
    handle <- new.env(parent = emptyenv())
    whole_data[[format(handle)]] <- data
    reg.finalizer(handle, forget_whole_data)
    attr(columns, "whole") <- handle
  }
  columns
}

forget_whole_data <- function(handle) {
  rm(list = format(handle), envir = whole_data)
}

#' @rdname model.frame.gpubayes_glm
#' @param formula. Changes to the formula, as in [update.formula()]. Adding the first group term
#'   or dropping the last, here or in a new `zi` or `dispersion`, changes between
#'   [gpu_glm()] and [gpu_glmer()].
#' @param evaluate `TRUE` to fit the model, or `FALSE` for the call.
#' @export
# nolint start: object_name_linter.
update.gpubayes_glm <- function(object, formula., ..., evaluate = TRUE) {
  # nolint end
  fit <- open_fit(object)
  call <- with_sampler_name(fit$call, fit$groups)
  if (identical(call[["data"]], gathered_data)) call$data <- fit$data
  handle <- attr(call[["data"]], "whole")
  if (!is.null(handle)) call$data <- whole_data[[format(handle)]] %||% call$data
  formula <- fit$formula
  request <- match.call()
  if (!missing(formula.)) {
    request$formula. <- change <- stats::as.formula(formula., parent.frame())
    environment(formula) <- joined_scope(environment(formula), change)
  }
  request[[1]] <- stats::update.default
  request[c("object", "evaluate")] <- list(list(call = call, formula = formula), FALSE)
  call <- eval.parent(request)
  formulas <- list(formula = if (missing(formula.)) formula else call$formula)
  for (role in c("zi", "dispersion")) {
    formulas[[role]] <- if (role %in% ...names()) {
      check_side(...elt(match(role, ...names())), role)
    } else if (is_call_to(call[[role]], "~")) {
      # The fit's own copy has the mean's old terms in the place of any dot.
      call[[role]]
    } else {
      fit[["others"]][[role]]$formula
    }
  }
  grouped <- length(join_lists(lapply(formulas, formula_bars))) > 0
  if (grouped != (length(fit$groups) > 0)) call <- with_other_sampler(call, grouped, ...names())
  if (check_flag(evaluate, "evaluate")) eval.parent(call) else call
}

# Turns a call of gpu_glm() into one of gpu_glmer(), or back. An argument that is newly `given`
# stays, so that the sampler can refuse it.
with_other_sampler <- function(call, grouped, given) {
  call[[1]] <- if (grouped) quote(gpubayes::gpu_glmer) else quote(gpubayes::gpu_glm)
  unused <- if (!grouped) setdiff(names(formals(gpu_glmer)), c(names(formals(gpu_glm)), given))
  call[!names(call) %in% unused]
}

# Returns the environment in which the names of an updated formula are found. Those in the `change`
# mean what they do where it was written, and the others what they did in the fit's `scope`.
joined_scope <- function(scope, change) {
  home <- environment(change) %||% globalenv()
  if (is_outermost(scope)) {
    return(if (identical(scope, globalenv())) scope else home)
  }
  renewed <- Filter(function(name) exists(name, home), all.names(change))
  kept <- mget(setdiff(names(scope), renewed), scope)
  list2env(kept, parent = joined_scope(parent.env(scope), change))
}
