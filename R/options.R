#' Choose where and how calls run
#'
#' Sets the package's options. Each is also an R option (`gpubayes.device`, ...), and takes its
#' first value from an environment variable (`GPUBAYES_DEVICE`, ...) when the package is loaded.
#'
#' @param device A string. `"auto"`, the default, uses the GPU for a call that it expects to finish
#'   sooner there. `"cpu"` never uses it. `"gpu"` always does, and with no GPU each call is an error
#'   that says why. For a [gpu_vector], `"auto"` is the GPU whenever there is one. Or the list that
#'   an earlier `gpu_options()` returned.
#' @param precision A string, `"double"` (the default) or `"single"`. Where it applies (see
#'   [gpu_distributions]), single precision computes in float, whose range ends near `1e-38` and
#'   `3e38`. Plain results are still R doubles, and a sampler adds up likelihoods and energies in
#'   double. It is also how [gpu_vector()] and resident draws store their values.
#' @param threads A whole number from 1 to 1024: the CPU threads that compute, or that feed the GPU.
#'   The default is `OMP_NUM_THREADS` if that is set, and otherwise all the cores that the process
#'   may use, within any container's CPU quota. A forked process, as in [parallel::mclapply()], uses
#'   one thread and no GPU. A sampler drops to one thread while other work on the cores makes that
#'   faster.
#' @param gpu A whole number: which of the GPUs in [gpu_info()] to use, counting from 1.
#' @param memory_limit A number: the most bytes that the package may allocate on the GPU, beyond
#'   what CUDA itself takes. The default is `Inf`. Distribution functions work in smaller chunks to
#'   stay under it; a sampler that cannot is an error. Resident vectors count towards it, on the
#'   CPU too, and one that does not fit is an error; see [gpu_memory()].
#' @return A list of the settings before the call, invisibly if any was given.
#' @examples
#' old <- gpu_options(device = "cpu", threads = 1)
#' gpu_options()
#' gpu_options(old)
#' @export
gpu_options <- function(device = NULL, precision = NULL, threads = NULL, gpu = NULL,
                        memory_limit = NULL) {
  given <- Filter(Negate(is.null), mget(setting_names()))
  if (is.list(device)) {
    unknown <- setdiff(names(device), setting_names())
    if (length(unknown) > 0 || length(names(device)) < length(device)) {
      fail("A list of settings may have only the names ", enumerate(setting_names(), "`"), ".")
    }
    given <- utils::modifyList(device, given[names(given) != "device"])
  }
  old <- read_options()
  if (length(given) == 0) {
    return(old)
  }
  on.exit(write_options(old))
  write_options(given)
  write_options(.Call(C_settings, NULL, NULL))
  on.exit()
  invisible(old)
}

setting_names <- function() {
  names(formals(gpu_options))
}

read_options <- function() {
  sapply(setting_names(), function(name) getOption(paste0("gpubayes.", name)), simplify = FALSE)
}

write_options <- function(settings) {
  options(stats::setNames(settings, sprintf("gpubayes.%s", names(settings))))
}

# Returns the settings that have an environment variable, unchecked.
environment_options <- function() {
  text <- trimws(Sys.getenv(paste0("GPUBAYES_", toupper(setting_names()))))
  lapply(stats::setNames(text, setting_names())[nzchar(text)], utils::type.convert, as.is = TRUE)
}

# This holds the environment `variables` that the process had when it loaded the package.
loaded_from <- new.env()

# Fills in the options that the user has not set. A bad value does not stop the package from
# loading: it is an error in each call until it is replaced.
set_default_options <- function() {
  variables <- loaded_from$variables <- environment_options()
  write_options(variables[names(variables) %in% names(Filter(is.null, read_options()))])
  tryCatch(write_options(.Call(C_settings, NULL, NULL)), gpubayes_error = function(error) NULL)
}
