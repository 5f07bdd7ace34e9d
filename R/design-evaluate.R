# This file evaluates the expressions of a formula so that labels do not depend on the locale or on
# options.

# This is eval(), but with fixed rules for how numbers become text and how factor() and its
# relatives sort their levels. The user's own functions of those names are left alone.
eval_formula <- function(call, columns, scope) {
  if (is.call(call) && !reads_as_released()) {
    options <- options(OutDec = ".", scipen = 100)
    on.exit(options(options))
    has_labels <- any(vapply(columns, is_labelled, logical(1)))
    overrides <- c(factor_makers, if (has_labels) label_comparisons)
    is_base <- function(name) identical(get0(name, scope, mode = "function"), baseenv()[[name]])
    used <- Filter(is_base, intersect(names(overrides), all.names(call)))
    scope <- list2env(overrides[used], parent = scope)
  }
  value <- eval(call, columns, scope)
  if (!is.object(value) || (is.name(call) && as.character(call) %in% names(columns))) {
    return(value)
  }
  value <- read_class(value, deparse1(call))
  # Arithmetic keeps a column's value labels, though they no longer apply.
  if (is.name(call) || is_call_to(call, c("$", "[["))) value else without_labels(value)
}

# factor() would merge times that print alike. Levels that the user gives are matched as R does.
with_sorted_levels <- function(x, levels, ...) {
  is_time <- inherits(x, "POSIXt") && missing(levels)
  if (is.character(x) || is_time) label_factor(x) else without_labels(x)
}

factor_makers <- list(
  factor = function(x, ...) factor(with_sorted_levels(x, ...), ...),
  ordered = function(x, ...) ordered(with_sorted_levels(x, ...), ...),
  as.factor = function(x) as.factor(with_sorted_levels(x)),
  as.ordered = function(x) as.ordered(with_sorted_levels(x)),
  interaction = function(..., drop = FALSE, sep = ".", lex.order = FALSE) {
    parts <- if (...length() == 1 && is.list(..1)) ..1 else list(...)
    interaction(lapply(parts, with_sorted_levels), drop = drop, sep = sep, lex.order = lex.order)
  }
)

# In `region != "North"`, the text stands for the code that has that label.
as_codes_of <- function(text, column) {
  if (is_labelled(column) && is.character(text) && !is_labelled(text)) {
    found <- match(text, names(value_labels(column)))
    text[!is.na(found)] <- as.character(value_labels(column))[found[!is.na(found)]]
  }
  without_labels(text)
}

label_comparisons <- list(
  "==" = function(x, y) as_codes_of(x, y) == as_codes_of(y, x),
  "!=" = function(x, y) as_codes_of(x, y) != as_codes_of(y, x),
  "%in%" = function(x, table) without_labels(x) %in% as_codes_of(table, x)
)

# Returns the columns that any of the `calls` converts to a factor.
declared_factors <- function(calls) {
  unlist(lapply(calls, function(call) {
    if (is.call(call) && length(call) > 1) {
      makes_factor <- is_call_to(call, c("factor", "as.factor", "ordered", "as.ordered"))
      inner <- Filter(is.call, as.list(call)[-1])
      c(if (makes_factor && is.name(call[[2]])) as.character(call[[2]]), declared_factors(inner))
    }
  }), use.names = FALSE)
}

columns_of <- function(call, columns) {
  columns[intersect(all.vars(call), names(columns))]
}

complete_rows <- function(values) {
  is_complete <- function(x) if (is.matrix(x)) stats::complete.cases(x) else !is.na(x)
  Reduce(`&`, lapply(values, is_complete))
}
