# This file prints a gpu_vector. Each method downloads only the values that it shows.

#' @export
print.gpu_vector <- function(x, n = 10, ...) {
  if (has_stray_class(x)) {
    print(unclass(x), ...)
    return(invisible(x))
  }
  shown <- as_plain(utils::head(x, n))
  writeLines(paste0("<", vector_heading(x), ">"))
  if (length(shown) > 0) print(shown, ...)
  if (length(shown) < length(x)) {
    writeLines(paste("... and", big_number(length(x) - length(shown)), "more"))
  }
  invisible(x)
}

#' @importFrom utils str
#' @export
str.gpu_vector <- function(object, ...) {
  if (has_stray_class(object)) {
    return(str(unclass(object), ...))
  }
  shown <- vapply(as_plain(utils::head(object, 5)), format, "", digits = 3)
  words <- c(paste0(" <", vector_heading(object), ">"), shown, if (length(object) > 5) "...")
  writeLines(paste(words, collapse = " "))
}

# This gives a string for each element, which printing a data frame relies on.
#' @export
format.gpu_vector <- function(x, ...) {
  format(as_plain(x), ...)
}

vector_heading <- function(x) {
  about <- .Call(C_vector_about, x)
  paste("gpu_vector of", counted(length(x), about$type), "on the", toupper(about$device))
}
