#' Long runs: Ctrl-C, checkpoints, targets and workers
#'
#' What all samplers do to keep a long run safe, and to spread it over GPUs and machines.
#'
#' @section Ctrl-C:
#' After warm-up, Ctrl-C returns a fit of the draws so far, with a warning of class
#' `gpubayes_interrupted`, and [gpu_extend()] continues it. During warm-up there are no draws, and
#' the call is interrupted as any other is. Either way a checkpoint is saved first. A second Ctrl-C
#' abandons the fit.
#'
#' The chains stop within a tenth of a second or at the end of their sweep, which on a CPU with
#' millions of rows can take seconds. The diagnostics come after that, and any `generated` that R
#' must call for each draw. Unit-level draws are spaced over the planned run, so an early stop has
#' few of them until it is extended.
#'
#' @section Checkpoints:
#' With `checkpoint = "run.rds"`, the state and the draws are saved at intervals and at the end. If
#' the file exists, the same call resumes from it; after a finished run, it returns that run's fit.
#' On the same back end the draws are exactly those of an unbroken run. On another they are a valid
#' continuation, so `device` may change. So may `until_ess` and `max_draws`.
#'
#' A file of other data, another model or other settings is an error and is left alone. So is one
#' that fails its checksum, or that another run is using. A run keeps the default priors of the
#' version that began it. The data must match to the last digit, and R's `exp()` or `^` can round
#' differently on another machine. So to resume elsewhere, save the prepared data and read it there.
#'
#' The file is replaced only by a complete new one that has reached the disk, which therefore needs
#' room for two. If it has not, there is a warning of class `gpubayes_checkpoint` and sampling goes
#' on. A symbolic link is followed, and the file keeps its permissions. Delete the file once the fit
#' is saved.
#'
#' @section A target in place of a length:
#' With `until_ess = 400`, the run makes `draws` and then grows until every parameter has a bulk and
#' a tail ESS of 400 and an R-hat of at most 1.01, or until `max_draws`, where it warns.
#'
#' @section Workers:
#' Under a `future::plan()` that is not sequential, the chains are shared among the workers and come
#' back as one fit. The workers of one machine divide its `threads` and take its GPUs in turn. The
#' same seed and number of workers give the same draws, which differ from those of one process.
#'
#' * [gpu_glmer()], [gpu_glm()] and [gpu_sample()] run four chains in the time of one, and the other
#'   samplers' chains share their passes over the data. So give each worker a multiple of four.
#' * Workers that share a GPU take turns on it, which is slower than one process with all the
#'   chains. Forked workers, as in `plan(multicore)`, have one thread and no GPU.
#' * A worker obeys the environment variables of [gpu_options()] that were set for it, as by a job
#'   script. `GPUBAYES_DEVICE` counts only if the call's is `"auto"`, and the precision is always
#'   the call's.
#' * If the scheduler does not answer, it is asked again for 15 minutes.
#' * If a worker dies, the fit has the other chains, with a warning of class `gpubayes_workers`. Set
#'   the plan again. With a checkpoint, the same call then finishes the missing chains.
#' * Each worker saves its own file beside the checkpoint, so all must see that folder.
#' * Ctrl-C reaches the workers that can see this process's [tempdir()]. Others run on, and their
#'   chains are left out.
#' * A fit or a checkpoint keeps its batches of chains, whatever the plan that continues it.
#'   With no workers the batches run in turn, so only a checkpoint keeps their work from Ctrl-C.
#'
#' @section Memory and faults:
#' A sampler or its kept draws that cannot fit are refused before sampling, with the size and the
#' argument that lowers it. The limit is three quarters of the machine's memory, of `ulimit -v`, or
#' of a container's or a scheduler's limit on Linux. With `device = "auto"`, a model too large for
#' the GPU or for `memory_limit` runs on the CPU, with a message.
#'
#' A failure of the GPU is an R error. If it also ends CUDA's context, only a new R process can use
#' the GPU again; until then `"auto"` says so once and uses the CPU.
#'
#' @examples
#' path <- tempfile(fileext = ".rds")
#' fit <- gpu_glm(mpg ~ wt, mtcars, seed = 1, checkpoint = path, until_ess = 5000)
#' again <- gpu_glm(mpg ~ wt, mtcars, seed = 1, checkpoint = path, until_ess = 5000)
#' identical(fit$draws, again$draws)
#' unlink(path)
#'
#' if (interactive() && requireNamespace("future")) {
#'   future::plan(future::multisession, workers = 2)
#'   fit <- gpu_hmnl(choice ~ zoom + price, cameras, seed = 1)
#'   future::plan(future::sequential)
#' }
#' @name gpubayes_runs
NULL
