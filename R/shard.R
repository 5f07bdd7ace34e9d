#' One model over many processes, GPUs or machines
#'
#' Under MPI, each process (a rank) reads its own part of the data, and gives it to [gpu_hmnl()] or
#' [gpu_hlm()] as `data = gpu_shard(part)`. The ranks then sample one posterior, which is that of
#' `rbind()` of all the parts, with the same default prior. Start the script with
#' `mpirun -n 4 Rscript fit.R`, or with `srun`. Open MPI must have been present when gpubayes was
#' installed.
#'
#' @section The parts:
#' Each respondent or unit must be wholly in one part, and each rank needs at least one. The parts
#' may differ in size and lack some levels, but the largest sets the pace. A term that depends on
#' the other rows, such as `poly(x, 2)` or `scale(x)`, is refused: compute it beforehand. Likewise
#' call [choice_data()] on the whole data, unless every part has all the items and levels.
#'
#' While sampling, the ranks exchange sums. Before that, each also gets all the units' ids and
#' covariates, any counts of choices, and the sample of rows by which the default prior is scaled.
#' So sharding does not keep a part private.
#'
#' @section The ranks:
#' All must make the same calls with the same arguments, on one kind of processor or GPU. The ranks
#' of one machine divide its cores and take its GPUs in turn. An error or an interrupt on one rank
#' prints its message and ends the whole job, and cannot be caught.
#'
#' With `checkpoint = "run.rds"`, the ranks save `run.rds-rank0`, `run.rds-rank1` and so on. The
#' same command resumes from those, with the same parts.
#'
#' @section The fits:
#' Each rank's fit has all the draws of the population, and the coefficients and the data of its own
#' units. So its shares, predictions and `loo()` are of those units alone. [gpu_extend()] must be
#' called on all ranks. `gpu_gather()` joins the fits into an ordinary one, which needs no MPI.
#'
#' @param part A data frame: this rank's rows.
#' @param fit This rank's fit of a `gpu_shard()`.
#' @return `gpu_shard()` returns the `data` for a sampler. `gpu_rank()` returns a list of this
#'   process's `rank`, from 0, and the `count` of ranks. `gpu_gather()` returns the whole fit on
#'   rank 0, and `NULL` on the others.
#' @seealso [gpubayes_runs] for sharing out chains instead of data.
#' @examples
#' # Without mpirun there is one rank. In a real job, each rank reads a file of its own.
#' if (interactive() && gpu_info()$mpi) {
#'   place <- gpu_rank()
#'   part <- cameras[cameras$id %% place$count == place$rank, ]
#'   fit <- gpu_hmnl(choice ~ zoom + price, gpu_shard(part), seed = 1)
#'   whole <- gpu_gather(fit)
#'   if (!is.null(whole)) print(whole)
#' }
#' @export
gpu_shard <- function(part) {
  .Call(C_start_ranks)
  structure(list(part = part), class = "gpubayes_shard")
}

#' @rdname gpu_shard
#' @export
gpu_rank <- function() {
  .Call(C_start_ranks)[c("rank", "count")]
}

is_shard <- function(data) {
  inherits(data, "gpubayes_shard")
}

# The columns are put in the first rank's order, on which the meaning of `.` depends.
own_part <- function(data) {
  if (!is_shard(data)) {
    return(data)
  }
  part <- data$part
  order <- order(match(names(part), from_first_rank(names(part))))
  if (!is.data.frame(part) || !is.unsorted(order)) {
    return(part)
  }
  `attributes<-`(.subset(part, order), replace(attributes(part), "names", list(names(part)[order])))
}

# A rank's fit knows its place, that of any units among all, and whatever is in `...`. It has
# `count` of the `noun`.
with_shard_record <- function(record, count = length(ranks$own), noun = "units", ...) {
  if (is_sharded()) {
    record$sampler$shard <- list(rank = ranks$rank, count = ranks$count, own = ranks$own, ...)
    record$description <- c(record$description, sprintf(
      "Shard: rank %d of %d, with %s of the %s", ranks$rank, ranks$count, big_number(count), noun
    ))
  }
  record
}

is_shard_fit <- function(fit) {
  is.list(fit) && !is.null(fit[["sampler"]][["shard"]])
}

check_own_shard <- function(fit) {
  shard <- fit$sampler[["shard"]]
  if (!is.null(shard) && !identical(shard[c("rank", "count")], gpu_rank())) {
    fail(
      "This fit is that of rank ", shard$rank, " of ", shard$count, ", and this process is rank ",
      gpu_rank()$rank, " of ", gpu_rank()$count, ".\nGive each rank its own fit. After ",
      "gpu_gather(), a fit needs no ranks."
    )
  }
}
