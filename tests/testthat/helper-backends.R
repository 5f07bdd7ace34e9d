# Every back end present: the GPU if there is one, and the CPU with each instruction set it has.
backends <- function() {
  sets <- c("baseline", "avx2", "avx512")
  c(sets[seq_len(match(gpu_info()$instruction_set, sets))], if (gpu_available()) "gpu")
}

# The best of each kind, for tests that are slow.
main_backends <- function() {
  c(gpu_info()$instruction_set, if (gpu_available()) "gpu")
}

local_gpu_options <- function(..., .env = parent.frame()) {
  old <- gpu_options(...)
  withr::defer(gpu_options(old), .env)
}

on_backend <- function(backend, code, ...) {
  local_gpu_options(device = if (backend == "gpu") "gpu" else "cpu", ...)
  if (backend != "gpu") {
    withr::local_envvar(GPUBAYES_ISA = backend)
  }
  code
}

# test_that() once for each back end and precision, or with GPUBAYES_TEST_ONLY=gpu on that alone.
# The code can read `backend` and `precision`.
test_backends <- function(description, code, on = backends(), precisions = "double") {
  code <- substitute(code)
  if (Sys.getenv("GPUBAYES_TEST_ONLY") == "gpu") on <- intersect(on, "gpu")
  for (backend in on) {
    for (precision in precisions) {
      scope <- list2env(list(backend = backend, precision = precision), parent = parent.frame())
      test <- call("test_that", sprintf("%s [%s, %s]", description, backend, precision), code)
      on_backend(backend, eval(test, scope), precision = precision)
    }
  }
}

both_precisions <- c("double", "single")

# Runs a function in a new R process, with these environment variables.
in_new_process <- function(fun, ...) {
  callr::r(fun, env = c(callr::rcmd_safe_env(), ...), timeout = 120)
}
