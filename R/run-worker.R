# What a worker does with its part. The `order` is what run_on_workers() sends to all of them.

run_worker <- function(number, part, order) {
  variables <- own_variables(order, this_host(), environment_options())
  settings <- order$settings
  if (settings$device == "auto") settings$device <- variables$device %||% "auto"
  gpus <- if (settings$device == "cpu") 0 else nrow(gpu_info()$gpus)
  old <- gpu_options(worker_options(number, order, this_host(), read_options(), gpus, variables))
  on.exit(gpu_options(old))
  save <- if (!is.null(order$checkpoint)) function(part) save_part(order$checkpoint, number, part)
  ran <- run_part(part, order$task, settings, save, watch_caller(order))
  if (!is.null(save)) save(ran$part)
  ran
}

# Gives a function that says whether the caller has asked for a stop or has died. A worker may have
# a temporary folder and process ids of its own, so what it could never see is no reason to stop.
watch_caller <- function(order) {
  # Signal 0 asks whether a process exists, but on Windows would end it.
  is_alive <- function() .Platform$OS.type == "unix" && tools::pskill(order$process, 0)
  sees_caller <- this_host() == order$home && dir.exists(dirname(order$stop_file)) && is_alive()
  function() {
    halted <- file.exists(order$stop_file) || (sees_caller && !is_alive())
    # A terminal sends Ctrl-C to the workers too, and it must arrive while run_part() listens.
    if (halted) Sys.sleep(0.02)
    halted
  }
}

# The workers of one machine divide its threads and take its GPUs in turn. On the caller's machine
# they start from the caller's options, and elsewhere from their `own`. A worker's own
# environment `variables` overrule this.
worker_options <- function(number, order, host, own, gpus, variables = list()) {
  at_home <- host == order$home
  hosts <- order$hosts %||% if (at_home) rep(host, order$count)
  start <- if (at_home) order$options else own
  place <- max(sum(utils::head(hosts, (number - 1) %% max(length(hosts), 1) + 1) == host), 1)
  options <- list(
    threads = max(start$threads %/% max(sum(hosts == host), 1), 1),
    gpu = (start$gpu + place - 2) %% max(gpus, 1) + 1,
    memory_limit = order$options$memory_limit
  )
  # A scheduler's job has its own share of the machine.
  if (is.null(order$hosts)) options$threads <- min(options$threads, own$threads)
  utils::modifyList(options, variables[names(variables) %in% names(options)])
}

# A worker's environment variables, less those that it has only inherited from the caller.
own_variables <- function(order, host, variables) {
  is_child <- host == order$home && !is.null(order$hosts)
  is_own <- function(name) !is_child || !identical(variables[[name]], order$variables[[name]])
  variables[Filter(is_own, names(variables))]
}
