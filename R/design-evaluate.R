# Evaluates the expressions of a formula so that labels do not depend on the session.

# eval(), where numbers become text by one rule and factor() and its relatives sort by another.
eval_formula <- function(call, columns, scope) {
  if (is.call(call) && !reads_as_released()) {
    options <- options(OutDec = ".", scipen = 100)
    on.exit(options(options))
    scope <- list2env(factor_makers(all.names(call), scope), parent = scope)
  }
  value <- eval(call, columns, scope)
  if (!is.object(value) || (is.name(call) && as.character(call) %in% names(columns))) {
    return(value)
  }
  value <- read_class(value, deparse1(call))
  # Arithmetic keeps a column's value labels, though they no longer apply.
  if (is.name(call) || is_call_to(call, c("$", "[["))) value else without_labels(value)
}

# Stand-ins for those of base R's makers of factors that are `used`, unless the user has others.
factor_makers <- function(used, scope) {
  sorted <- function(x) if (is.character(x)) label_factor(x) else without_labels(x)
  makers <- list(
    factor = function(x, ...) factor(sorted(x), ...),
    ordered = function(x, ...) ordered(sorted(x), ...),
    as.factor = function(x) as.factor(sorted(x)),
    as.ordered = function(x) as.ordered(sorted(x)),
    interaction = function(..., drop = FALSE, sep = ".", lex.order = FALSE) {
      parts <- if (...length() == 1 && is.list(..1)) ..1 else list(...)
      interaction(lapply(parts, sorted), drop = drop, sep = sep, lex.order = lex.order)
    }
  )
  is_base <- function(name) identical(get0(name, scope, mode = "function"), baseenv()[[name]])
  makers[Filter(is_base, intersect(names(makers), used))]
}

# The columns that any of the `calls` makes a factor of.
declared_factors <- function(calls) {
  unlist(lapply(calls, function(call) {
    if (is.call(call) && length(call) > 1) {
      makes_factor <- is_call_to(call, c("factor", "as.factor", "ordered", "as.ordered"))
      inner <- Filter(is.call, as.list(call)[-1])
      c(if (makes_factor && is.name(call[[2]])) as.character(call[[2]]), declared_factors(inner))
    }
  }), use.names = FALSE)
}
