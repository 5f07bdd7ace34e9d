# Runs one batch on a worker. run_on_workers() sends the same `request` to all of them.

run_worker <- function(number, batch, request) {
  variables <- own_variables(request, this_host(), environment_options())
  settings <- request$settings
  if (settings$device == "auto") settings$device <- variables$device %||% "auto"
  gpus <- if (settings$device == "cpu") 0 else nrow(gpu_info()$gpus)
  old <- gpu_options(worker_options(number, request, this_host(), read_options(), gpus, variables))
  on.exit(gpu_options(old))
  checkpoint <- request$checkpoint
  save <- if (!is.null(checkpoint)) function(batch) save_batch(checkpoint, number, batch)
  outcome <- run_batch(batch, request$spec, settings, save, watch_caller(request))
  if (!is.null(save)) save(outcome$batch)
  outcome
}

# Returns a function that says whether the caller has asked for a stop or has died. A worker may
# have a temporary folder and process ids of its own, so it ignores what it could never see.
watch_caller <- function(request) {
  # Signal 0 asks whether a process exists, but on Windows would end it.
  is_alive <- function() .Platform$OS.type == "unix" && tools::pskill(request$process, 0)
  sees_caller <- this_host() == request$host && dir.exists(dirname(request$stop_file)) && is_alive()
  function() {
    must_stop <- file.exists(request$stop_file) || (sees_caller && !is_alive())
    # A terminal sends Ctrl-C to the workers too, and it must arrive while run_batch() listens.
    if (must_stop) Sys.sleep(0.02)
    must_stop
  }
}

# The workers of one machine divide its threads and take its GPUs in turn. On the caller's machine
# they start from the caller's options, and elsewhere from their `own`. A worker's own
# environment `variables` overrule this.
worker_options <- function(number, request, host, own, gpus, variables = list()) {
  is_local <- host == request$host
  hosts <- request$hosts %||% if (is_local) rep(host, request$count)
  start <- if (is_local) request$options else own
  rank <- max(sum(utils::head(hosts, (number - 1) %% max(length(hosts), 1) + 1) == host), 1)
  options <- list(
    threads = max(start$threads %/% max(sum(hosts == host), 1), 1),
    gpu = (start$gpu + rank - 2) %% max(gpus, 1) + 1,
    memory_limit = request$options$memory_limit
  )
  # A job that a scheduler started has its own share of the machine.
  if (is.null(request$hosts)) options$threads <- min(options$threads, own$threads)
  utils::modifyList(options, variables[names(variables) %in% names(options)])
}

# Returns a worker's environment variables, less those that it has only inherited from the caller.
own_variables <- function(request, host, variables) {
  is_child <- host == request$host && !is.null(request$hosts)
  is_own <- function(name) !is_child || !identical(variables[[name]], request$variables[[name]])
  variables[Filter(is_own, names(variables))]
}
