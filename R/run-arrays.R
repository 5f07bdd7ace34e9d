# Slices and joins arrays of draws.

# Returns the batches' first `count` unit-level draws, with the chain as the fastest index.
interleave_details <- function(batches, count) {
  own <- lapply(batches, function(x) lapply(x$details, slice_array, seq_len(count * x$chains)))
  if (length(own) == 1) {
    return(own[[1]])
  }
  owners <- rep(rep(seq_along(batches), collect_field(batches, "chains")), count)
  Map(function(first, field) {
    joined <- matrix(0, length(owners), prod(dim(first)[-1]))
    for (i in seq_along(own)) joined[owners == i, ] <- own[[i]][[field]]
    dim(joined) <- replace(dim(first), 1, length(owners))
    joined
  }, own[[1]], seq_along(own[[1]]))
}

bind_details <- function(first, second) {
  if (length(first) == 0) second else Map(function(a, b) bind_arrays(list(a, b)), first, second)
}

# A run from version 0.5.0 has no statistics for its `count` earlier draws, so those are NA.
append_statistics <- function(earlier, new, count) {
  if (is.null(new)) {
    return(NULL)
  }
  if (is.null(earlier) && count > 0) earlier <- array(NA_real_, c(count, dim(new)[-1]))
  bind_arrays(list(earlier, new))
}

# This and bind_arrays() copy nothing unless they must, and they skip NULL.
slice_array <- function(x, at, along = 1) {
  if (is.null(x) || (length(at) == dim(x)[along] && all(at == seq_along(at)))) {
    return(x)
  }
  indices <- replace(lapply(dim(x), seq_len), along, list(at))
  do.call(`[`, c(list(x), indices, drop = FALSE))
}

bind_arrays <- function(arrays, along = 1) {
  arrays <- Filter(Negate(is.null), arrays)
  if (length(arrays) == 1) {
    return(arrays[[1]])
  }
  extents <- dim(arrays[[1]])
  leading <- seq_len(along)
  joined <- do.call(rbind, lapply(arrays, function(x) {
    matrix(x, prod(dim(x)[leading]), prod(extents[-leading]))
  }))
  dim(joined) <- replace(extents, along, sum(vapply(arrays, function(x) dim(x)[along], 1L)))
  dimnames(joined) <- dimnames(arrays[[1]])
  joined
}
