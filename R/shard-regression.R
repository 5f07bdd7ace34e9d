# Divides a regression's rows, levels and model among the ranks.

# With no ids to compare, ranks that all read one file would count each row many times.
refuse_equal_parts <- function(part) {
  if (is_sharded() && is.data.frame(part)) {
    rows <- thin_rows(nrow(part), sampled_values)
    hashes <- unlist(from_ranks(cli::hash_obj_md5(list(rows, lapply(part, take_rows, rows)))))
    if (length(rows) > 1 && length(unique(hashes)) == 1) {
      fail("Every rank has the same rows.\nGive each its own part, chosen by gpu_rank().")
    }
  }
}

# `groups` has the result of learn_groups() for each role. The factor with the most levels, of those
# that have each level on one rank, is split: a rank keeps only its own levels of that one.
split_groups <- function(groups) {
  factors <- first_of_each(join_lists(unname(groups)))
  if (!is_sharded() || length(factors) == 0) {
    return(groups)
  }
  held <- lapply(factors, function(group) from_ranks(unique(group$level)))
  counts <- vapply(factors, function(group) length(group$coding$levels), 1)
  holders <- vapply(held, function(parts) sum(lengths(parts)), 1) / counts
  name <- names(factors)[order(holders, -counts)[1]]
  refuse_shared_ids(
    factors[[name]]$coding$levels[unlist(held[[name]])],
    rep(seq_len(ranks$count) - 1, lengths(held[[name]])), paste0("`", name, "`")
  )
  ranks$own <- sort(held[[name]][[ranks$rank + 1]])
  lapply(groups, function(side) {
    if (name %in% names(side)) {
      side[[name]]$level <- match(side[[name]]$level, ranks$own)
      side[[name]]$coding$all_levels <- counts[[name]]
      side[[name]]$coding$levels <- side[[name]]$coding$levels[ranks$own]
    }
    side
  })
}

# `group` is one of a design or of a coding.
is_split <- function(group) {
  !is.null(group[["all_levels"]])
}

# Marks a regression's model as one rank's, and gives it the first rank's priors and start, to the
# last bit. Gaussian rows that were `reduced` are those of all ranks.
own_regression <- function(model, reduced) {
  if (!is_sharded()) {
    return(model)
  }
  rows <- whole_rows(model$y)
  columns <- sum(ncol(model$x), vapply(model[["others"]], function(other) ncol(other$x), 1))
  if (!reduced && columns > rows) {
    fail("The parts have fewer rows than coefficients, so shards gain nothing.\nFit them as one.")
  }
  if (!reduced) model$all_rows <- rows
  agree <- function(part, own) {
    common <- setdiff(names(part), own)
    replace(part, common, agreed(part[common], "their model or prior"))
  }
  by_row <- if (!reduced) c("x", "y", "extra", "weights", "offset")
  for (i in seq_along(model[["others"]])) model$others[[i]] <- agree(model$others[[i]], by_row)
  model$groups <- lapply(model$groups, agree, c("count", "level", "z", "orthogonal_z"))
  agree(model, c(by_row, "others", "groups"))
}
