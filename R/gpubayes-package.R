#' @keywords internal
#' @useDynLib gpubayes, .registration = TRUE, .fixes = "C_"
#' @importFrom Rcpp evalCpp
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  # The package may first be loaded inside mclapply(), after another one has used OpenMP.
  forked <- isNamespaceLoaded("parallel") && .Platform$OS.type == "unix" &&
    utils::getFromNamespace("isChild", "parallel")()
  .Call(C_load, forked)
  reg.finalizer(asNamespace(pkgname), finish_compiling, onexit = TRUE)
  set_default_options()
  register_with_marginaleffects()
}

# The thread that compiles fused kernels must end before R does. Unloading has already seen to that.
finish_compiling <- function(namespace) {
  if (identical(namespace, .getNamespace("gpubayes"))) .Call(C_finish_compiling)
}

.onAttach <- function(libname, pkgname) {
  if (!.Call(C_is_tuned)) packageStartupMessage(untuned_advice)
}

.onUnload <- function(libpath) {
  .Call(C_unload)
}
