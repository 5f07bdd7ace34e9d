#' The memory that resident vectors take
#'
#' A [gpu_vector] takes its memory from a pool, and returns it when R collects the vector. The pool
#' keeps idle blocks for reuse and runs R's garbage collector when it needs room, so a loop of
#' temporaries needs no care. The report is for the device that [gpu_options()] now chooses.
#'
#' @param release `TRUE` or `FALSE`: first collect garbage, give the idle blocks back to the system
#'   and reset the peak? Use it to make room for another program.
#' @return A list, which prints as a short report:
#'   \describe{
#'     \item{`device`}{`"gpu"` or `"cpu"`.}
#'     \item{`used`, `vectors`}{The bytes in stored vectors that R has not collected, or that
#'       pending ones still need, and their number.}
#'     \item{`pooled`}{The idle bytes kept for reuse.}
#'     \item{`peak`}{The most that `used + pooled` has been since the last release.}
#'     \item{`capacity`}{The device's bytes of memory, or `memory_limit` if that is less.}
#'   }
#' @examples
#' v <- gpu_vector(runif(1e6))
#' gpu_memory()
#' rm(v)
#' gpu_memory(release = TRUE)
#' @export
gpu_memory <- function(release = FALSE) {
  if (check_flag(release, "release")) gc()
  structure(.Call(C_vector_memory, release), class = "gpubayes_memory")
}

#' @export
print.gpubayes_memory <- function(x, ...) {
  writeLines(c(
    paste0("Device:   ", toupper(x$device), ", with room for ", format_bytes(x$capacity)),
    paste("Used:    ", format_bytes(x$used), "in", counted(x$vectors, "vector")),
    paste("Pooled:  ", format_bytes(x$pooled)),
    paste("Peak:    ", format_bytes(x$peak))
  ))
  invisible(x)
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}
