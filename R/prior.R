# All priors share the class that this file defines.

new_prior <- function(.kind, ...) {
  structure(list(...), class = c(paste0("gpubayes_prior_", .kind), "gpubayes_prior"))
}

prior_kind <- function(prior) {
  sub("gpubayes_prior_", "", class(prior)[1], fixed = TRUE)
}

# Formats one number, a few, or the range of many.
format_numbers <- function(x) {
  text <- function(x) vapply(x, format, character(1), digits = 3, scientific = 4)
  if (all(x == x[1])) {
    return(text(unname(x[1])))
  }
  if (length(x) > 6) {
    return(paste(text(range(x)), collapse = " to "))
  }
  labels <- if (!is.null(names(x))) ifelse(nzchar(names(x)), paste(names(x), "= "), "")
  paste0("[", toString(paste0(labels, text(x))), "]")
}

#' @export
format.gpubayes_prior <- function(x, ...) {
  values <- vapply(x[setdiff(names(x), "autoscale")], format_numbers, character(1))
  arguments <- if (length(values) > 0) paste0("(", toString(paste(names(values), "=", values)), ")")
  paste0(prior_kind(x), arguments, if (isTRUE(x$autoscale)) ", autoscaled")
}

#' @export
print.gpubayes_prior <- function(x, ...) {
  writeLines(paste("Prior:", format(x)))
  invisible(x)
}
