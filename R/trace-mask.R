# This file runs a user's function with some of R's functions overridden, and names the call that
# fails.

# Returns a copy of `fun` that finds the language's overrides, as do the helpers that it calls.
mask_function <- function(fun, language) {
  if (!is_users_function(fun)) {
    return(fun)
  }
  home <- environment(fun)
  # An error names the call of another package's function, and not one inside it.
  if (!isNamespace(home)) tracer$bodies <- c(tracer$bodies, body(fun))
  functions <- new.env(parent = home)
  # R skips a variable such as `c` or `df` when it looks for a function, so both must be found.
  variables <- new.env(parent = functions)
  code <- as.call(c(quote(list), formals(fun), body(fun)))
  # An argument's name is looked up outside only if it is also called.
  is_called <- function(name) sum(all.names(code) == name) > sum(all.names(code, FALSE) == name)
  own <- Filter(Negate(is_called), names(formals(fun)))
  for (name in setdiff(c(all.names(code), "[<-", "[[<-"), own)) {
    if (name == "..." || !exists(name, home)) next
    called <- get0(name, home, mode = "function")
    if (is.null(find_entry(called, language)) && !is_users_function(called)) next
    bind_override(name, called, language, functions)
    if (!is.function(get(name, home))) variables[[name]] <- get(name, home)
  }
  functions[["::"]] <- function(package, name) {
    find_override(eval(call("::", substitute(package), substitute(name)), baseenv()), language)
  }
  # Byte code that R made for the original would call the plain functions directly.
  as.function(c(formals(fun), list(body(fun))), variables)
}

# The binding is lazy, since a helper may call itself.
bind_override <- function(name, called, language, mask) {
  force(called)
  delayedAssign(name, find_override(called, language), assign.env = mask)
}

# A function may go by another name, as after `inv_logit <- plogis`.
find_entry <- function(value, language) {
  for (entry in language) {
    if (identical(entry$plain, value)) {
      return(entry)
    }
  }
  NULL
}

find_override <- function(value, language) {
  find_entry(value, language)$override %||% mask_function(value, language)
}

is_users_function <- function(x) {
  if (typeof(x) != "closure") {
    return(FALSE)
  }
  home <- environmentName(environment(x))
  known <- c("base", "stats", "utils", "gpubayes")
  !(home %in% known && identical(environment(x), asNamespace(home)))
}

# Returns the call in the user's own code that is running, or NULL. `innermost` may have no frame.
find_users_call <- function(innermost) {
  written <- do.call(c, lapply(unique(tracer$bodies), calls_within))
  for (call in c(list(innermost), rev(sys.calls()))) {
    if (!is.call(call)) next
    attributes(call) <- NULL
    call <- as_written(call)
    # R shows a method's name in place of its generic's.
    is_method <- is.name(call[[1]]) && endsWith(as.character(call[[1]]), ".gpubayes_traced")
    part <- if (is_method) -1 else TRUE
    if (length(call) > 1 && identical(call[[2]], quote(`*tmp*`))) part <- -2
    found <- Find(function(own) identical(as.list(own)[part], as.list(call)[part]), written)
    if (!is.null(found)) {
      return(found)
    }
  }
  NULL
}

# R runs `diag(m) <- x` as a call of `diag<-`, with `*tmp*` for `m`. This gives the left side.
as_written <- function(call) {
  if (length(call) < 3 || !is.name(call[[1]]) || !identical(call[[2]], quote(`*tmp*`))) {
    return(call)
  }
  call[[1]] <- as.name(sub("(<-)?(\\.gpubayes_traced)?$", "", as.character(call[[1]])))
  call$value <- NULL
  call
}

calls_within <- function(code) {
  if (is.call(code)) c(list(code), do.call(c, lapply(as.list(code), calls_within)))
}

show_call <- function(call) {
  if (is.name(call[[1]]) && as.character(call[[1]]) %in% c("if", "while")) {
    return(paste0("`", call[[1]], " (", deparse1(call[[2]]), ")`"))
  }
  paste0("`", cli::ansi_strtrim(gsub("\\s+", " ", deparse1(call)), 100), "`")
}

branching_advice <- paste(
  "Which code runs cannot depend on a parameter.",
  "Use ifelse() with `&` and `|`, or give the parameter bounds."
)

call_masked <- function(fun, arguments, language) {
  tracer$bodies <- c(tracer$bodies, body(fun))
  arguments <- lapply(arguments, find_override, language)
  call_with(mask_function(fun, language), arguments)
}

# Arguments are passed as symbols, so that an error does not print the data.
call_with <- function(fun, arguments) {
  call <- as.call(c(quote(.model), sapply(names(arguments), as.name)))
  eval(call, list2env(arguments, parent = list2env(list(.model = fun), parent = environment(fun))))
}

# Returns overrides of the functions that catch errors, which first pass each error to `note`.
catching_language <- function(note) {
  lapply(list(tryCatch = tryCatch, try = try), function(plain) {
    list(plain = plain, override = function(expr, ...) {
      plain(if (!missing(expr)) withCallingHandlers(expr, error = note), ...)
    })
  })
}

# Returns the messages of the errors that `fun` meets within its own handlers.
errors_caught <- function(fun, arguments) {
  messages <- character()
  note <- function(error) messages <<- c(messages, conditionMessage(error))
  try(suppressWarnings(call_masked(fun, arguments, catching_language(note))), silent = TRUE)
  messages
}

# Traces `fun`, which is known to run on the `plain` arguments, so any error comes from a limit of
# the language. That includes an error that `fun` catches, unless it also catches it with the
# `plain` arguments.
trace_function <- function(fun, arguments, name, plain) {
  language <- tracing_language()
  explain <- function(error) {
    if (tracer$too_large) {
      return(paste0("`", name, "` is too large to trace.\n", conditionMessage(error)))
    }
    call <- find_users_call(conditionCall(error))
    head <- if (!is.null(call)) deparse1(call[[1]]) else ""
    reason <- if (inherits(error, "gpubayes_error")) {
      conditionMessage(error)
    } else if (head %in% c("if", "while", "&&", "||", "switch", "stopifnot")) {
      branching_advice
    } else if (head %in% c("[", "[[")) {
      "An index cannot depend on a parameter. Use ifelse() to choose by one."
    } else if (head == "for") {
      "Loop over positions, as in `for (i in seq_along(x))`."
    } else if (head %in% c(names(language), "exp", "log", "sqrt")) {
      paste(
        "It is in the language, but not with these arguments.",
        "If one is a list, as from Reduce() or tapply(), join it with unlist()."
      )
    } else {
      "It is not in the language, which ?gpu_sample lists, so it cannot take a parameter."
    }
    culprit <- if (is.null(call)) "a call" else show_call(call)
    paste0("In `", name, "`, ", culprit, " cannot be traced.\n", reason)
  }
  caught <- explanations <- character()
  note <- function(error) {
    if (!conditionMessage(error) %in% caught) {
      caught <<- c(caught, conditionMessage(error))
      explanations <<- c(explanations, explain(error))
    }
  }
  result <- withCallingHandlers(
    suppressWarnings(call_masked(fun, arguments, c(language, catching_language(note)))),
    error = function(error) fail(explain(error))
  )
  if (length(caught) > 0 && !tracer$too_large) {
    explanations <- explanations[!caught %in% errors_caught(fun, plain)]
  }
  if (length(explanations) > 0) {
    fail(explanations[1], "\nCatching that error would give another density than the one written.")
  }
  result
}
