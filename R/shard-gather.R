#' @rdname gpu_shard
#' @export
gpu_gather <- function(fit) {
  with_ranks(TRUE, "cpu", {
    if (!inherits(fit, "gpubayes_fit") || is_sharded() && !is_shard_fit(fit)) {
      fail("`fit` must be this rank's fit of a gpu_shard(), not ", describe(fit), ".")
    }
    check_own_shard(fit)
    agreed(list(fit$draws[nrow(fit$draws), , ], fit$sampler$detailed), "the fit that they gather")
    fits <- from_ranks(fit, to_all = FALSE)
  })
  if (length(fits) > 1) join_fits(fits) else fits[[1]]
}

join_fits <- function(fits) {
  whole <- if (inherits(fits[[1]], "gpubayes_glm")) {
    join_regression_fits(fits)
  } else {
    join_panel_fits(fits)
  }
  whole$sampler$shard <- NULL
  whole$description <- utils::head(whole$description, -1)
  whole
}

# Returns the order that takes the ranks' units, one rank after another, to their joint order.
split_order <- function(fits) {
  order(unlist(lapply(fits, function(fit) fit$sampler$shard$own)))
}

split_counts <- function(fits) {
  vapply(fits, function(fit) length(fit$sampler$shard$own), 1L)
}

# Joins the ranks' arrays, whose index `along` is the unit, and puts the units in `sorted` order.
join_by_unit <- function(parts, sorted, along = 1) {
  if (is.null(dim(parts[[1]]))) {
    return(unlist(parts)[sorted])
  }
  labels <- unlist(lapply(parts, function(x) dimnames(x)[[along]]))
  joined <- slice_array(bind_arrays(lapply(parts, unname), along), sorted, along)
  names <- dimnames(parts[[1]])
  structure(joined, dimnames = if (!is.null(names)) replace(names, along, list(labels[sorted])))
}

# Each part is some vectors of its `counts` of items, padded to a multiple of `tile`. An item is
# `size` values. Padded levels have effects like any others, so the whole takes the parts' own.
join_padded <- function(parts, counts, sorted, size, tile = 1) {
  padded <- function(count) ceiling(count / tile) * tile
  arrays <- Map(function(x, items) {
    array(x, c(size, items, length(x) / max(size * items, 1)))
  }, parts, padded(counts))
  is_real <- sequence(padded(counts)) <= rep(counts, padded(counts))
  items <- c(which(is_real)[sorted], which(!is_real))[seq_len(padded(sum(counts)))]
  c(slice_array(bind_arrays(arrays, 2), items, 2))
}
