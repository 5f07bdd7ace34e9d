# Runs the benchmarks and writes their report. bench/README.md has the groups and the settings.
#
#   Rscript bench/run.R                  every job that this machine can run, and then the report
#   Rscript bench/run.R NAME ...         jobs, groups, or the jobs of a file in bench/jobs/
#   Rscript bench/run.R report           the tables and plots, from the saved results
#   Rscript bench/run.R list [NAME ...]  the jobs, with their usual seconds and what they need
if (!file.exists("bench/common.R")) stop("Run this from the package's root.", call. = FALSE)
source("bench/common.R")

choose_jobs <- function(wanted) {
  jobs <- read_jobs()
  labels <- Map(function(name, job) c(name, job$group, job$topic), names(jobs), jobs)
  unknown <- setdiff(wanted, unlist(labels))
  if (length(unknown) > 0) {
    stop(
      "No job or group is called ", toString(unknown), ".\n`Rscript bench/run.R list` shows them.",
      call. = FALSE
    )
  }
  if (length(wanted) == 0) wanted <- c("gpu", "large", "cpu", "numpyro")
  matches <- function(name) names(Filter(function(own) name %in% own, labels))
  jobs[unique(unlist(lapply(wanted, matches)))]
}

list_jobs <- function(jobs) {
  field <- function(name) sapply(jobs, function(job) toString(job[[name]]))
  table <- sapply(c("topic", "group", "seconds", "needs"), field, simplify = FALSE)
  print(data.frame(table), right = FALSE)
  cat("In all, about", sum(as.numeric(table$seconds)), "seconds.\n")
}

# Gives those of the jobs' `needs` that this machine has, with their versions. Another process looks
# for the GPU, since a CUDA context in this one would count in the jobs' memory.
find_tools <- function(needs) {
  packages <- Filter(function(name) nzchar(system.file(package = name)), needs)
  modules <- if (nzchar(Sys.which("python3"))) python("bench/peer_versions.py")
  programs <- Filter(function(name) nzchar(Sys.which(name)), c("mpirun", "ncu", "nvidia-smi"))
  c(
    vapply(packages, utils::packageDescription, "", fields = "Version"),
    stats::setNames(sub("\\S+ ?", "", modules), sub(" .*", "", modules)),
    stats::setNames(character(length(programs)), programs),
    if (callr::r(function() gpubayes::gpu_available())) c(GPU = "")
  )
}

# A job's process runs this. gpu_info() starts CUDA, which only a `cold` job should time.
measure <- function(name) {
  library(gpubayes)
  source("bench/common.R")
  source("bench/peers.R")
  source("bench/workloads.R")
  job <- read_jobs()[[name]]
  if (!job$cold) gpu_info()
  rows <- job$run()
  list(rows = rows, info = gpu_info())
}

describe_machine <- function(info, on_gpu) {
  lines <- if (file.exists("/proc/cpuinfo")) readLines("/proc/cpuinfo")
  model <- c(grep("^model name", lines, value = TRUE), Sys.info()[["machine"]])[1]
  model <- gsub("^model name\\s*: |\\((R|TM)\\)| Processor", "", model)
  data.frame(
    gpu = if (on_gpu) info$gpus$name[info$options$gpu] else NA,
    cpu = paste0(model, " (", sub("AVX512", "AVX-512", toupper(info$instruction_set)), ")"),
    threads = info$threads, r = format(getRversion()),
    cuda = if (on_gpu) sub("CUDA (\\S+).*", "\\1", info$cuda) else NA
  )
}

# The job's file is replaced only when it has succeeded.
run_job <- function(name, job, tools) {
  limit <- setting("BENCH_LIMIT", 60 + 3 * job$seconds)
  start <- now()
  measured <- tryCatch(
    callr::r(
      measure, list(name),
      show = TRUE, stderr = "2>&1", timeout = limit, cleanup_tree = TRUE
    ),
    callr_timeout_error = function(error) stop("it ran past its limit of ", limit, " s")
  )
  versions <- Filter(nzchar, tools[job$needs])
  rows <- measured$rows
  rows[] <- lapply(rows, function(x) if (is.double(x)) ifelse(x %% 1 == 0, x, signif(x, 5)) else x)
  print(rows, row.names = FALSE)
  rows <- data.frame(
    rows, describe_machine(measured$info, "GPU" %in% job$needs),
    peers = toString(paste(names(versions), versions)), date = format(Sys.Date()),
    job_seconds = round(now() - start), row.names = NULL
  )
  path <- output_path(file.path("bench/results", paste0(name, ".csv")))
  utils::write.csv(rows, path, row.names = FALSE, na = "")
  paste("took", rows$job_seconds[1], "s")
}

run_jobs <- function(jobs) {
  if (setting("BENCH_SCALE", 1) != 1 && !nzchar(Sys.getenv("BENCH_OUT"))) {
    stop("Scaled results must not replace the real ones.\nSet BENCH_OUT too.", call. = FALSE)
  }
  tools <- find_tools(unique(unlist(lapply(jobs, `[[`, "needs"))))
  outcomes <- vapply(names(jobs), function(name) {
    lacking <- setdiff(jobs[[name]]$needs, names(tools))
    if (length(lacking) > 0) {
      return(paste("skipped: no", paste(lacking, collapse = ", no ")))
    }
    cat("\n== ", name, "\n", sep = "")
    tryCatch(run_job(name, jobs[[name]], tools), error = function(error) {
      outcome <- paste("FAILED:", conditionMessage(error$parent %||% error))
      cat(outcome, "\n")
      outcome
    })
  }, "")
  cat("\n", paste(format(names(outcomes)), outcomes, collapse = "\n"), "\n", sep = "")
  !any(startsWith(outcomes, "FAILED"))
}

options(width = 160)
arguments <- commandArgs(TRUE)
wanted <- setdiff(arguments, c("list", "report"))
if ("list" %in% arguments) {
  list_jobs(choose_jobs(wanted))
  quit()
}
everything <- length(arguments) == 0
succeeded <- if (everything || length(wanted) > 0) run_jobs(choose_jobs(wanted)) else TRUE
if (everything || "report" %in% arguments) {
  source("bench/report.R")
  write_report()
}
quit(status = !succeeded)
