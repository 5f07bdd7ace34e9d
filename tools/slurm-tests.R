# The checks of tools/test-slurm.sh, which starts the Slurm that they use.

library(testthat)
folder <- withr::local_tempdir(.local_envir = teardown_env())
manual <- readLines("../docs/runs.md")
withr::local_dir(folder, .local_envir = teardown_env())

# Writes the manual's script that names itself in its second line.
copy_script <- function(name) {
  first <- match(paste("#", name), manual) - 1
  ends <- which(manual == "```")
  writeLines(manual[first:(min(ends[ends > first]) - 1)], name)
}
copy_script("slurm.tmpl")
copy_script("shards.sh")

slurm <- function(command, ...) system2(command, c(...), stdout = TRUE)
jobs <- function(states) slurm("squeue", "--noheader", "--format=%i", paste0("--states=", states))

await <- function(is_ready) {
  deadline <- Sys.time() + 120
  while (!is_ready()) {
    if (Sys.time() > deadline) stop("Waited too long for ", deparse1(body(is_ready)), ".")
    Sys.sleep(0.1)
  }
}

# Gives the `fit` or the error, with any `warnings`. `workers` is "slurm" or "local".
fit_cameras <- function(workers, checkpoint = NULL) {
  if (workers == "slurm") {
    future::plan(
      future.batchtools::batchtools_slurm,
      template = "slurm.tmpl", workers = 2,
      resources = list(cpus = 1, memory = "2G", time = "10:00")
    )
  } else {
    future::plan(future::multisession, workers = 2)
  }
  warnings <- character()
  fit <- withCallingHandlers(
    try(silent = TRUE, gpubayes::gpu_hmnl(
      choice ~ zoom + price, gpubayes::cameras,
      chains = 4, warmup = 500, draws = 1000, thin = 20, seed = 1, device = "cpu",
      checkpoint = checkpoint, checkpoint_interval = if (!is.null(checkpoint)) 0.5
    )),
    warning = function(condition) warnings <<- c(warnings, conditionMessage(condition))
  )
  list(fit = fit, warnings = warnings)
}

# Slurm would report a job that it had stopped itself as no longer running.
signal_jobs <- function(signal) {
  system2("pkill", c(signal, "-f", shQuote(paste0("[d]oJobCollection.*", folder))))
}

# Gives the calling process once both jobs have saved. They are frozen, so that neither can finish.
start_and_freeze <- function(checkpoint) {
  caller <- callr::r_bg(fit_cameras, list("slurm", checkpoint), stdout = NULL, stderr = NULL)
  await(function() all(file.exists(paste0(checkpoint, "-part", 1:2))))
  signal_jobs("-STOP")
  caller
}

result_of <- function(caller) {
  await(function() !caller$is_alive())
  caller$get_result()
}

unbroken <- callr::r(fit_cameras, list("local"))$fit$draws

expect_unbroken <- function(checkpoint = NULL) {
  result <- callr::r(fit_cameras, list("slurm", checkpoint), timeout = 300)
  expect_identical(result$warnings, character())
  expect_identical(result$fit$draws, unbroken)
  await(function() length(jobs("PENDING,RUNNING,COMPLETING")) == 0)
}

test_that("jobs give the draws of local workers", {
  expect_unbroken()
  expect_length(jobs("COMPLETED"), 2)
})

test_that("jobs that reach their time limit are resumed", {
  caller <- start_and_freeze("limit.rds")
  for (job in jobs("RUNNING")) slurm("scontrol", "update", paste0("JobId=", job), "EndTime=now")
  result <- result_of(caller)
  expect_length(jobs("TIMEOUT"), 2)
  expect_match(result$fit, "No worker returned any draws")
  expect_match(result$fit, "same call resumes")
  expect_unbroken("limit.rds")
})

test_that("a cancelled job leaves the other's chains, and is resumed", {
  caller <- start_and_freeze("cancel.rds")
  running <- sort(as.integer(jobs("RUNNING")))
  slurm("scancel", running[1])
  await(function() length(jobs("CANCELLED")) == 1)
  signal_jobs("-CONT")
  result <- result_of(caller)
  expect_match(result$warnings, "chains 1 to 2 failed.*same call resumes", all = FALSE)
  expect_equal(result$fit$draws, unbroken[, 3:4, ], ignore_attr = TRUE, tolerance = 0)
  expect_unbroken("cancel.rds")
})

# The ranks wait after their first save, until the file "go" exists.
writeLines(con = "fit.R", deparse(quote({
  library(gpubayes)
  trace("commit_staged", where = asNamespace("gpubayes"), print = FALSE, exit = function() {
    while (!file.exists("go")) Sys.sleep(0.1)
  })
  fit <- gpu_gather(gpu_hmnl(
    choice ~ zoom + price, gpu_shard(cameras[cameras$id %% 2 == gpu_rank()$rank, ]),
    seed = 1, device = "cpu", checkpoint = "shards.rds", checkpoint_interval = 0.2
  ))
  if (!is.null(fit)) saveRDS(fit, "whole.rds")
})))

test_that("srun's ranks are resumed after the time limit and after scancel", {
  skip_if_not(gpubayes::gpu_info()$mpi)
  submit <- function() slurm("sbatch", "--parsable", "--mem=4G", "shards.sh")
  finish <- function() {
    file.create("go")
    job <- submit()
    await(function() job %in% jobs("COMPLETED,FAILED"))
    expect_true(job %in% jobs("COMPLETED"))
    log <- readLines(paste0("slurm-", job, ".out"))
    on.exit(unlink(c("go", "whole.rds", "shards.rds-rank*")))
    list(fit = readRDS("whole.rds"), resumed = any(grepl("Resuming", log)))
  }
  want <- finish()$fit
  expect_identical(nrow(coef(want)), length(unique(gpubayes::cameras$id)))
  stops <- list(
    TIMEOUT = function(job) slurm("scontrol", "update", paste0("JobId=", job), "EndTime=now"),
    CANCELLED = function(job) slurm("scancel", job)
  )
  for (state in names(stops)) {
    job <- submit()
    await(function() all(file.exists(paste0("shards.rds-rank", 0:1))))
    stops[[state]](job)
    await(function() job %in% jobs(state))
    got <- finish()
    expect_true(got$resumed)
    expect_identical(got$fit$draws, want$draws)
  }
})
