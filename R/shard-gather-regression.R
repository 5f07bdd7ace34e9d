# Joins the ranks' fits of gpu_glmer() or gpu_glm(). The rows are in the order of the ranks.

join_regression_fits <- function(fits) {
  whole <- fits[[1]]
  for (name in intersect(c(response_fields, "offset"), names(whole))) {
    whole[name] <- list(collect_field(fits, name))
  }
  if (!is.null(whole$prior[["pseudo_counts"]])) {
    whole$prior$pseudo_counts$counts <- unlist(lapply(fits, function(fit) {
      fit$prior$pseudo_counts$counts
    }))
  }
  whole <- with_joined_groups(with_joined_data(whole, fits), fits)
  whole$sampler$parts[[1]]$state <- join_regression_states(fits)
  # The fingerprint of the whole design would need that to be made here.
  whole$sampler$sketch <- NULL
  with_call_fingerprints(whole, formula_code(whole))
}

# In a fit's call, this stands for the fit's own data, which update() then uses.
gathered_data <- quote(`<gathered data>`)

with_joined_data <- function(whole, fits) {
  tables <- lapply(fits, `[[`, "data")
  dropped <- collect_field(fits, "dropped")
  starts <- utils::head(cumsum(c(0L, vapply(tables, nrow, 1L) + dropped)), -1)
  omitted <- lapply(fits, function(fit) fit$coding$na_action)
  all_omitted <- unlist(Map(`+`, omitted, starts))
  names <- unlist(lapply(tables, attr, "row.names"))
  if (anyDuplicated(names) > 0) names <- setdiff(seq_len(length(names) + sum(dropped)), all_omitted)
  whole$data <- structure(stack_tables(tables), row.names = names)
  whole$dropped <- sum(dropped)
  if (whole$dropped > 0) {
    whole$coding$na_action <- structure(all_omitted, class = class(omitted[dropped > 0][[1]]))
  }
  whole$call$data <- gathered_data
  whole$call$subset <- NULL
  whole
}

with_joined_groups <- function(whole, fits) {
  for (g in seq_along(whole$groups)) {
    parts <- function(field) lapply(fits, function(fit) fit$groups[[g]][[field]])
    if (!is_split(whole$coding$groups[[g]])) {
      whole$groups[[g]]$counts <- Reduce(`+`, parts("counts"))
      next
    }
    sorted <- split_order(fits)
    for (field in c("levels", "counts", "mean", "sd")) {
      whole$groups[[g]][[field]] <- join_by_unit(parts(field), sorted)
    }
    whole$coding$groups[[g]]$levels <- whole$groups[[g]]$levels
    whole$coding$groups[[g]]$all_levels <- NULL
    if (!is.null(whole$kept)) {
      effects <- lapply(fits, function(fit) fit$kept$effects[[g]])
      whole$kept$effects[[g]] <- join_by_unit(effects, sorted, 2)
    }
  }
  whole
}

# The sampler pads its rows and levels to a multiple of kTile, and interleaves kChains chains.
sampler_tile <- 8
interleaved_chains <- 4

# These arrays of ChainGroup::archive() have a value for each row and predictor.
row_states <- c("mean_curvature", "mean_response", "working_weights", "working_response")
# Each grouping factor in turn has so many of these arrays, over its levels.
level_states <- c(effects = 1, log_angles = 1, tally = 3)

join_regression_states <- function(fits) {
  states <- lapply(fits, function(fit) fit$sampler$parts[[1]]$state)
  whole <- states[[1]]
  parts <- function(i) lapply(states, `[[`, i)
  rows <- vapply(fits, function(fit) length(fit$y), 1L)
  for (i in which(names(whole) %in% row_states & !fits[[1]]$sampler$shard$reduced)) {
    whole[[i]] <- join_padded(parts(i), rows, seq_len(sum(rows)), 1, sampler_tile)
  }
  splits <- vapply(fits[[1]]$coding$groups, is_split, NA)
  levels <- split_counts(fits)
  for (name in names(level_states)) {
    at <- which(names(whole) == name)
    shape <- if (name == "tally") c(1, 1) else c(interleaved_chains, sampler_tile)
    for (i in at[rep_len(rep(splits, each = level_states[[name]]), length(at))]) {
      whole[[i]] <- join_padded(parts(i), levels, split_order(fits), shape[1], shape[2])
    }
  }
  whole
}
