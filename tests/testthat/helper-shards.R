skip_without_mpi <- function() {
  testthat::skip_if_not_installed("callr")
  testthat::skip_if(Sys.which("mpirun") == "", "there is no mpirun")
  testthat::skip_if_not(gpu_info()$mpi, "gpubayes was installed without MPI")
}

# Runs `code` on `count` ranks, which have the variables in `...`, their `rank` and a shared
# `folder`. Returns the job's `status` and `output`, and each rank's `values`.
on_ranks <- function(count, code, ..., folder = withr::local_tempdir()) {
  job <- file.path(folder, "job.rds")
  saveRDS(list(code = substitute(code), variables = list(...), options = gpu_options()), job)
  paths <- file.path(folder, paste0("value", seq_len(count) - 1))
  unlink(paths)
  script <- "
    library(gpubayes)
    job <- readRDS(commandArgs(TRUE))
    gpu_options(job$options)
    own <- list(rank = gpu_rank()$rank, folder = dirname(commandArgs(TRUE)))
    value <- eval(job$code, c(job$variables, own), globalenv())
    saveRDS(value, file.path(own$folder, paste0('value', own$rank)))
  "
  writeLines(script, file.path(folder, "job.R"))
  withr::local_envvar(
    OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1, OMPI_MCA_btl = "self,vader",
    OMPI_MCA_mpi_yield_when_idle = 1, R_LIBS = paste(.libPaths(), collapse = ":")
  )
  command <- c(
    "--oversubscribe", "--bind-to", "none", "-n", count, file.path(R.home("bin"), "Rscript"),
    file.path(folder, "job.R"), job
  )
  output <- suppressWarnings(
    system2("mpirun", shQuote(command), stdout = TRUE, stderr = TRUE, timeout = 300)
  )
  list(
    status = attr(output, "status") %||% 0, output = paste(output, collapse = "\n"),
    values = lapply(paths[file.exists(paths)], readRDS)
  )
}

values_on_ranks <- function(...) {
  job <- on_ranks(...)
  if (job$status != 0) stop(job$output)
  job$values
}

expect_job_fails <- function(job, message) {
  testthat::expect_false(job$status %in% c(0, 124))
  testthat::expect_match(job$output, message)
}

# Deals the ids out at random, in parts that grow as the square of the rank.
uneven_parts <- function(data, count, id = "id") {
  ids <- withr::with_seed(1, sample(unique(data[[id]])))
  ends <- cumsum(proportions(seq_len(count)^2))[-count]
  owners <- findInterval(seq_along(ids) / length(ids), ends)
  unname(split(data, owners[match(data[[id]], ids)]))
}

# Returns the gathered fit, with no test of its convergence. `arguments` lack the data.
sharded_fit <- function(sampler, parts, arguments) {
  values_on_ranks(length(parts), sampler = sampler, parts = parts, arguments = arguments, {
    gpu_gather(do.call(sampler, c(arguments, list(data = gpu_shard(parts[[rank + 1]])))))
  })[[1]]
}

# Makes each of the `calls` on shards, and on all the data. Each result has `got` and `want`.
fit_both_ways <- function(calls, parts, whole = do.call(rbind, parts), ...) {
  calls <- lapply(calls, function(call) as.call(c(as.list(call), data = quote(data), list(...))))
  got <- values_on_ranks(length(parts), calls = calls, parts = parts, {
    data <- gpu_shard(parts[[rank + 1]])
    lapply(calls, function(call) gpu_gather(eval(call, list(data = data), globalenv())))
  })[[1]]
  Map(function(call, got) {
    want <- suppressMessages(suppressWarnings(eval(call, list(data = whole), globalenv())))
    list(got = got, want = want)
  }, calls, got)
}

expect_same_model <- function(fits) {
  fields <- c(
    "description", "headline", "prior", "aliases", "columns", "others", "anchor", "dropped", "y",
    "trials", "weights", "offset", "lower", "upper"
  )
  model <- function(fit) {
    c(unclass(fit)[intersect(fields, names(fit))], list(
      fit$sampler$centre, lapply(fit$groups, `[`, c("levels", "counts")),
      lapply(fit$kept$effects, dim), lengths(fit$sampler$parts[[1]]$state), fit$coding$na_action
    ))
  }
  testthat::expect_equal(model(fits$got), model(fits$want), info = fits$want$description[1])
}

expect_same_marginals <- function(got, want) {
  errors <- lapply(list(got, want), apply, 3, posterior::mcse_mean)
  gaps <- apply(got, 3, mean) - apply(want, 3, mean)
  testthat::expect_lt(max(abs(gaps) / sqrt(errors[[1]]^2 + errors[[2]]^2)), 4)
  ratios <- apply(got, 3, stats::mad) / apply(want, 3, stats::mad)
  testthat::expect_lt(max(abs(log(ratios))), 0.15)
}
