# This file runs a user's function in a mask, an environment in which some of R's functions are
# overridden. `tracer$language` lists the overrides in force, beside any in `tracer$table`.

call_masked <- function(fun, arguments, language, table = NULL) {
  tracer$table <- table
  tracer$language <- language
  tracer$masked <- utils::hashtab("address")
  tracer$originals <- utils::hashtab("address")
  for (entry in language) tracer$masked[[entry$override]] <- entry$override
  tracer$bodies <- c(tracer$bodies, body(fun))
  tracer$home <- topenv(environment(fun))
  call_with(find_override(fun), lapply(arguments, mask_value))
}

# Returns a copy of `fun` that finds the language's overrides, as do the helpers that it calls.
mask_function <- function(fun) {
  if (!is_users_function(fun)) {
    return(fun)
  }
  home <- environment(fun)
  # An error names the call of another package's function, and not one inside it.
  is_own <- !isNamespace(topenv(home)) || identical(topenv(home), tracer$home)
  if (is_own && !isNamespace(home)) tracer$bodies <- c(tracer$bodies, body(fun))
  functions <- list2env(list(.gpubayes_mask = TRUE), parent = home)
  # R skips a variable such as `c` or `df` when it looks for a function, so both must be found.
  variables <- new.env(parent = functions)
  code <- as.call(c(quote(list), formals(fun), body(fun)))
  # An argument's name is looked up outside only if it is also called.
  is_called <- function(name) sum(all.names(code) == name) > sum(all.names(code, FALSE) == name)
  own <- Filter(Negate(is_called), names(formals(fun)))
  replacements <- paste0(intersect(all.names(code), c("[", "[[", "$", "diag")), "<-")
  for (name in setdiff(c(all.names(code), replacements), c(own, "..."))) {
    if (!exists(name, home)) next
    is_bound <- bind_override(name, get0(name, home, mode = "function"), functions)
    value <- binding_value(name, home)[[1]]
    if (!is.function(value) && (is_bound || holds_functions(value))) {
      forward_variable(name, home, variables)
    }
  }
  functions[["::"]] <- function(package, name) {
    mask_value(eval(call("::", substitute(package), substitute(name)), baseenv()))
  }
  # Byte code that R made for the original would call the plain functions directly.
  copy <- as.function(c(formals(fun), list(body(fun))), variables)
  `attributes<-`(copy, attributes(fun))
}

# Returns whether `called` needed a binding. That is lazy, since a helper may call itself.
bind_override <- function(name, called, mask) {
  if (has_step_override(name, called)) {
    bind_step_override(name, find_override(called), mask)
    return(TRUE)
  }
  is_needed <- !is.null(find_entry(called)) || is_users_function(called)
  if (is_needed) delayedAssign(name, find_override(called), assign.env = mask)
  is_needed
}

# A function may go by another name, as after `inv_logit <- plogis`.
find_entry <- function(value) {
  for (entry in tracer$language) {
    if (identical(entry$plain, value)) {
      return(entry)
    }
  }
  if (is.function(value) && !is.null(tracer$table)) tracer$table[[value]]
}

# A function that was made within a mask already finds the overrides.
find_override <- function(fun) {
  found <- tracer$masked[[fun]]
  if (!is.null(found)) {
    return(found)
  }
  if (typeof(fun) == "closure" && exists(".gpubayes_mask", environment(fun))) {
    return(fun)
  }
  if (is_interpolator(fun)) {
    return(remember_mask(fun, interpolator_override(fun)))
  }
  remember_mask(fun, find_entry(fun)$override %||% generic_override(fun) %||% mask_function(fun))
}

# Packages such as Matrix hide R's functions behind S4 generics. Traced values go to the hidden
# function's override, and anything else to the generic. The result is NULL for other functions.
generic_override <- function(fun) {
  name <- if (isS4(fun)) attr(fun, "generic")
  if (isTRUE(attr(name, "package") %in% c("base", "stats", "utils"))) {
    hidden <- get(name, asNamespace(attr(name, "package")))
    language_entry(fun, find_override(hidden))$override
  }
}

remember_mask <- function(original, masked) {
  tracer$originals[[masked]] <- original
  tracer$masked[[original]] <- tracer$masked[[masked]] <- masked
}

is_users_function <- function(x) {
  if (typeof(x) != "closure") {
    return(FALSE)
  }
  home <- environmentName(environment(x))
  known <- c("base", "stats", "utils", "methods", "gpubayes")
  !(home %in% known && identical(environment(x), asNamespace(home)))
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
  language <- c(functional_language(), tracing_language()$others)
  caught <- explanations <- character()
  note <- function(error) {
    if (!is.null(tracer$loop)) abandon_loop(error)
    if (!conditionMessage(error) %in% caught) {
      caught <<- c(caught, conditionMessage(error))
      explanations <<- c(explanations, explain_untraced(error, name))
    }
  }
  result <- withCallingHandlers(
    suppressWarnings(
      call_masked(fun, arguments, c(language, catching_language(note)), tracing_language()$table)
    ),
    error = function(error) fail(explain_untraced(error, name))
  )
  if (length(caught) > 0 && !tracer$too_large) {
    explanations <- explanations[!caught %in% errors_caught(fun, plain)]
  }
  if (length(explanations) > 0) {
    fail(explanations[1], "\nCatching that error would give another density than the one written.")
  }
  result
}
