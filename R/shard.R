#' One model over many processes, GPUs or machines
#'
#' Under MPI, each process (a rank) reads its own part of the data, and gives it to [gpu_hmnl()],
#' [gpu_hlm()], [gpu_glmer()] or [gpu_glm()] as `data = gpu_shard(part)`. The ranks then sample one
#' posterior, which is that of all the parts together, with the same default prior. Start the script
#' with `mpirun -n 4 Rscript fit.R`, or with `srun`. Open MPI must have been present when gpubayes
#' was installed.
#'
#' @section The parts:
#' * For `gpu_hmnl()` and `gpu_hlm()`, each respondent or unit must be wholly in one part.
#' * For `gpu_glmer()`, so must each level of some grouping factor. Choose the one with the most
#'   levels, since the sums of every other factor's levels are exchanged in each pass over the rows.
#' * For `gpu_glm()`, the rows may be divided in any way.
#'
#' Each rank needs at least one usable row. The parts may differ in size and lack some levels, but
#' the largest sets the pace. A column must be text in all parts or in none, and have the same units
#' and time zone, so give the reader its `colClasses`. If no part has all of a factor's levels, they
#' are sorted as `factor()` would sort them, and a part with another order is an error. For `orders`
#' or an ordinal response, some part must have all the levels, unless they are numbers.
#'
#' A term that depends on the other rows, such as `poly(x, 2)`, `scale(x)`, a lag or
#' `weights = w / mean(w)`, is refused, except in `covariates`. Compute it before the data are
#' split. The test is whether a sample of the other ranks' rows changes its values. Likewise call
#' [choice_data()] on the whole data, unless every part has all the items and levels.
#'
#' While sampling, the ranks exchange sums. Before that, each also gets all the ids and levels, the
#' units' covariates, any counts of choices, and samples of the rows. So sharding does not keep a
#' part private.
#'
#' @section Limits of a regression:
#' * Smooths are refused. Use `splines::ns()` with its `knots` and `Boundary.knots`.
#' * A fixed factor of many levels is stored as columns, and not as codes.
#' * The rows must be at least as many as the coefficients, and a `subset` must be logical.
#' * Two grouping factors that are nearly but not exactly nested mix more slowly than on one rank.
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
#' Each rank's fit has all the draws of the population, its own rows, and the coefficients of its
#' own units or levels. So its shares, predictions, `emmeans()` and `loo()` are of those alone, and
#' it takes another rank's unit for a new one. [gpu_extend()] must be called on all ranks.
#'
#' `gpu_gather()` joins the fits into an ordinary one, which needs no MPI. Call it before the job
#' ends. Its rows are in the order of the ranks. It holds the rows and columns that were used, so
#' they must fit in rank 0's memory, and `update()` has only those. Gather a regression before
#' anything that refits it, such as `kfold()`, and before `loo()` or `waic()` if its prior has
#' pseudo-counts.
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

# Records a rank's place, the places of its units among all, and the fields in `...`. The
# description says that the rank has `count` rows or units, as `noun` calls them.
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
