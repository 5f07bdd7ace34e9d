#' What this machine and this build can do
#'
#' Both functions start CUDA if the build has it, which takes about half a second the first time.
#'
#' @return `gpu_available()` gives `TRUE` if the GPU chosen in [gpu_options()] can run the package's
#'   kernels. `gpu_info()` gives a list, which prints as a short report:
#'   \describe{
#'     \item{`build`}{`"cuda"` or `"cpu"`.}
#'     \item{`cuda`}{The CUDA version and the architectures compiled in, or `NA`.}
#'     \item{`gpus`}{A data frame of each GPU's `name`, `memory` in bytes and `architecture`.}
#'     \item{`available`, `reason`}{Whether a GPU can be used, and why not (or `NA`).}
#'     \item{`memory_held`}{The bytes that the package holds on the GPU.}
#'     \item{`mpi`}{Whether the build can share data among processes, by [gpu_shard()].}
#'     \item{`openmp`, `threads`}{Whether the build has threads, and how many a call will use.}
#'     \item{`instruction_set`}{`"avx512"`, `"avx2"` or `"baseline"` (SSE2 on x86-64): the best
#'       that both the processor and the build have. The environment variable `GPUBAYES_ISA` can
#'       name a lesser set, whose code a default installation does not optimise in full.}
#'     \item{`tuned`}{`FALSE` if the build is not optimised for this processor's best instruction
#'       set, and so is slower than it could be. `library()` then says how to reinstall.}
#'     \item{`options`}{The result of [gpu_options()].}
#'   }
#' @examples
#' gpu_available()
#' gpu_info()
#' @export
gpu_info <- function() {
  machine <- .Call(C_machine)
  or_na <- function(text) if (nzchar(text)) text else NA_character_
  info <- list(
    build = if (nzchar(machine$cuda)) "cuda" else "cpu",
    cuda = or_na(machine$cuda),
    gpus = list2DF(machine$gpus),
    available = !nzchar(machine$unavailable_reason),
    reason = or_na(machine$unavailable_reason),
    tuned = .Call(C_is_tuned),
    options = .Call(C_settings, NULL, NULL)
  )
  structure(
    c(info, machine[c("memory_held", "openmp", "mpi", "threads", "instruction_set")]),
    class = "gpubayes_info"
  )
}

#' @rdname gpu_info
#' @export
gpu_available <- function() {
  gpu_info()$available
}

untuned_advice <- paste(
  "gpubayes was built for another kind of processor. For its full speed on this CPU, install it",
  "again here, or anywhere with the environment variable GPUBAYES_CPU_ARCH=all."
)

#' @export
print.gpubayes_info <- function(x, ...) {
  gpus <- x$gpus
  writeLines(c(
    paste("Build:   ", if (is.na(x$cuda)) "CPU only" else x$cuda),
    sprintf(
      "GPU %d:    %s, %s, %.0f GB", seq_len(nrow(gpus)), gpus$name, gpus$architecture,
      gpus$memory / 1e9
    ),
    if (!x$available) paste("No GPU:  ", x$reason),
    paste0(
      "CPU:      ", cli::pluralize("{x$threads} thread{?s}"), if (!x$openmp) " (no OpenMP)",
      ", ", x$instruction_set, " instructions"
    ),
    if (!x$tuned) paste("Slow:    ", untuned_advice),
    paste("Options: ", paste(names(x$options), x$options, sep = " = ", collapse = ", "))
  ))
  invisible(x)
}
