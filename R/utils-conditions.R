# Errors and warnings are reported against the call that the user made. The C++ glue uses these
# functions too.

fail <- function(...) {
  stop(errorCondition(paste0(...), class = "gpubayes_error", call = user_call()))
}

warn <- function(..., class = NULL) {
  warning(warningCondition(paste0(...), class = c(class, "gpubayes_warning"), call = user_call()))
}

inform <- function(..., class = NULL) {
  class <- c(class, "gpubayes_message", "message", "condition")
  message(structure(list(message = paste0(..., "\n")), class = class))
}

# This is for code that repeats work whose warnings and messages are given elsewhere.
silently <- function(code) {
  suppressMessages(suppressWarnings(code))
}

# Returns the innermost call of an exported function, or NULL.
user_call <- function() {
  namespace <- topenv()
  exported <- mget(getNamespaceExports(namespace), namespace, inherits = TRUE)
  for (frame in rev(seq_len(sys.nframe()))) {
    called <- sys.function(frame)
    if (any(vapply(exported, identical, logical(1), called))) {
      return(sys.call(frame))
    }
  }
  NULL
}

# Returns a value as the user would type it, or else what kind of thing it is.
describe <- function(x) {
  if (is.null(x) || (is.atomic(x) && !is.object(x) && length(x) == 1)) {
    return(cli::ansi_strtrim(deparse1(unname(x), control = NULL), 60))
  }
  kind <- if (is.atomic(x) && is.vector(x)) paste(class(x), "vector") else class(x)[1]
  article <- if (grepl("^[aeiou]", kind)) "an" else "a"
  paste0(article, " ", kind, if (is.vector(x)) paste(" of length", length(x)))
}

# Formats items as "a, b and c", with at most `most` of them named.
enumerate <- function(items, quote = "", most = 6, last = "and") {
  shown <- paste0(quote, utils::head(items, most), quote)
  if (length(items) > most) {
    shown <- c(shown, paste(length(items) - most, "more"))
  }
  count <- length(shown)
  if (count == 1) shown else paste(toString(shown[-count]), last, shown[count])
}

big_number <- function(x) {
  format(x, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

counted <- function(count, noun) {
  paste0(big_number(count), " ", noun, if (count != 1) "s")
}
