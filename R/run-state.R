# The state of a run is plain data, with these fields:
#   warmup, thin, key   the schedule, and the key of the random numbers
#   draws               the finished draws, by iteration, chain and variable
#   statistics          numbers that describe how each was made, if the sampler has any
#   detailed, details   the iterations that also keep unit-level draws, and those draws
#   max_detailed        how many such iterations the run may keep
#   extension           the number of `draws` that are being added, and which are `detailed`
#   batches             the chains in batches, as run_batch() takes them

# There is one batch of chains for each worker.
new_run_state <- function(plan) {
  sizes <- tabulate(rep_len(seq_len(min(count_workers(), plan$chains)), plan$chains))
  batches <- Map(function(chains, end) {
    list(first = end - chains, chains = chains, sweeps = 0L, kept = 0L)
  }, sizes, cumsum(sizes))
  key <- from_first_rank(.Call(C_chain_key, plan$seed))
  c(plan[c("warmup", "thin")], list(key = key, batches = batches))
}

# Joins the field `name` of each of the `lists` into one vector.
collect_field <- function(lists, name) {
  unlist(lapply(lists, `[[`, name))
}

# Returns whether every batch has all the draws of the extension.
is_finished <- function(run_state, except = NULL) {
  kept <- collect_field(run_state$batches, "kept")
  all(kept[setdiff(seq_along(kept), except)] == run_state$extension$draws)
}

# Returns `count` of the numbers up to `total`, evenly spaced, and the last among them.
evenly <- function(count, total) {
  as.integer(ceiling(seq_len(count) * as.double(total) / count))
}

# Sets the run state up to add `draws` to every chain, if the result will fit in memory.
plan_extension <- function(run_state, draws, spec) {
  batches <- run_state$batches
  earlier <- NROW(run_state$draws)
  whole <- list(chains = sum(collect_field(batches, "chains")), draws = earlier + as.double(draws))
  sweeps <- max(run_state$warmup, collect_field(batches, "sweeps"))
  check_sweeps(sweeps + as.double(draws) * run_state$thin)
  check_draw_storage(whole, spec$variable_count)
  size <- spec$detail_size
  limit <- if (size > 0) detailed_draws(spec$record$sampler$keep, whole, size) else 0
  share <- min(max(round(limit * draws / whole$draws), limit - length(run_state$detailed)), draws)
  run_state$max_detailed <- limit
  run_state$extension <- list(draws = as.integer(draws), detailed = evenly(share, draws))
  run_state
}

# The default `keep` trades the Monte Carlo error of predictions against the size of a fit. It is
# 1,000 draws within 128 MiB, or if that is less than one from each chain, those within 512 MiB.
default_keep <- 1000
usual_kept_values <- 2^24
max_kept_values <- 2^26

# Returns how many draws of each chain also keep the unit-level draws, which are `values` numbers.
detailed_draws <- function(keep, plan, values) {
  if (is.null(keep)) {
    one_each <- if (plan$chains * values <= max_kept_values) plan$chains
    keep <- max(min(default_keep, usual_kept_values / values), one_each)
  } else if (keep > 0 && keep < plan$chains) {
    fail(
      "`keep` is the number of unit-level draws to store, so it must be 0 or at least the number ",
      "of chains, ", plan$chains, ".\nFor bayesm's `keep`, use `thin`."
    )
  }
  detailed <- min(keep %/% plan$chains, plan$draws)
  check_storage(
    detailed * plan$chains * values,
    paste(big_number(detailed * plan$chains), "draws of", big_number(values), "coefficients"),
    "Lower `keep`."
  )
  as.integer(detailed)
}

# Drops the batches that were `lost`, and moves into the run's own draws as many of the extension's
# as all the other batches have. It returns NULL if that leaves nothing to make a fit of.
join_extension <- function(run_state, spec, lost, seed) {
  kept <- collect_field(run_state$batches, "kept")
  earlier <- NROW(run_state$draws)
  alive <- setdiff(which(kept > 0 | earlier > 0), lost)
  batches <- run_state$batches[alive]
  # A batch has no averages until it has run, because a fit does not store them.
  has_run <- vapply(batches, function(batch) "averages" %in% names(batch), NA)
  if (length(batches) == 0 || !all(has_run)) {
    return(NULL)
  }
  owners <- rep(seq_along(kept), collect_field(run_state$batches, "chains"))
  chains <- which(owners %in% alive)
  count <- min(kept[alive])
  new <- run_state$extension$detailed[run_state$extension$detailed <= count]
  old <- length(run_state$detailed)
  retained <- evenly(min(old, run_state$max_detailed - length(new)), old)
  old_rows <- outer(chains, (retained - 1) * length(owners), `+`)
  draws <- slice_array(run_state$draws, chains, along = 2)
  statistics <- slice_array(run_state$statistics, chains, along = 2)
  details <- lapply(run_state$details, slice_array, c(old_rows))
  if (count > 0) {
    added <- function(field) {
      parts <- lapply(batches, function(batch) slice_array(batch[[field]], seq_len(count)))
      if (!any(vapply(parts, is.null, NA))) bind_arrays(parts, 2)
    }
    draws <- bind_arrays(list(draws, finish_draws(spec, added("draws"), earlier, seed)))
    statistics <- append_statistics(statistics, added("statistics"), earlier)
    details <- bind_details(details, interleave_details(batches, length(new)))
  }
  emptied <- list(kept = 0L, draws = NULL, statistics = NULL, details = NULL)
  run_state[c("draws", "details", "detailed", "batches")] <- list(
    draws, details, c(run_state$detailed[retained], earlier + new),
    lapply(batches, replace, names(emptied), emptied)
  )
  run_state$statistics <- statistics
  run_state
}

# Returns the chain of each of the run's unit-level draws.
detail_chains <- function(run_state) {
  rep(seq_len(ncol(run_state$draws)), length(run_state$detailed))
}

# Returns the mean over all batches of something that the sampler averages after warm-up.
pool_average <- function(run_state, name, value = function(averages) averages[[name]]) {
  batches <- run_state$batches
  sampled <- as.double(collect_field(batches, "sweeps") - run_state$warmup)
  shares <- proportions(collect_field(batches, "chains") * sampled)
  Reduce(`+`, Map(function(batch, share) share * value(batch$averages), batches, shares))
}
