# A leg adds draws to every chain of a course: what it is to keep, and how that joins the rest.

# One value from each part.
of_parts <- function(parts, name) {
  unlist(lapply(parts, `[[`, name))
}

# Whether every part has all the draws of the leg.
is_finished <- function(course, except = NULL) {
  kept <- of_parts(course$parts, "kept")
  all(kept[setdiff(seq_along(kept), except)] == course$leg$draws)
}

# `count` of the numbers up to `total`, evenly spaced, and the last among them.
evenly <- function(count, total) {
  as.integer(ceiling(seq_len(count) * as.double(total) / count))
}

plan_leg <- function(course, draws, job) {
  earlier <- NROW(course$draws)
  whole <- list(chains = sum(of_parts(course$parts, "chains")), draws = earlier + as.double(draws))
  sweeps <- max(course$warmup, of_parts(course$parts, "sweeps"))
  check_sweeps(sweeps + as.double(draws) * course$thin)
  check_draw_storage(whole, job$variables)
  size <- job$detail_size
  most <- if (size > 0) detailed_draws(job$fit$sampler$keep, whole, size) else 0
  share <- max(round(most * draws / whole$draws), most - length(course$detailed))
  course$most_detailed <- most
  course$leg <- list(draws = as.integer(draws), detailed = evenly(min(share, draws), draws))
  course
}

# How many draws of each chain also keep the details, which are `values` numbers.
detailed_draws <- function(keep, plan, values) {
  if (is.null(keep)) {
    # 128 MiB, or if that is less than a draw from each chain, up to 512 MiB for those.
    keep <- max(min(1000, 2^24 / values), if (plan$chains * values <= 2^26) plan$chains)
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

# The course with only the parts that are `alive`, and as many of the leg's draws as all of those
# have. NULL if that leaves nothing to make a fit of.
join_leg <- function(course, job, alive) {
  kept <- of_parts(course$parts, "kept")
  earlier <- NROW(course$draws)
  if (earlier == 0) alive <- alive[kept[alive] > 0]
  parts <- course$parts[alive]
  # A part has no averages until it has run: a fit does not keep them.
  if (length(parts) == 0 || !all(vapply(parts, function(part) "averages" %in% names(part), NA))) {
    return(NULL)
  }
  owners <- rep(seq_along(kept), of_parts(course$parts, "chains"))
  count <- min(kept[alive])
  new <- course$leg$detailed[course$leg$detailed <= count]
  old <- length(course$detailed)
  retained <- evenly(min(old, course$most_detailed - length(new)), old)
  old_rows <- outer(which(owners %in% alive), (retained - 1) * length(owners), `+`)
  draws <- slice_array(course$draws, which(owners %in% alive), along = 2)
  details <- lapply(course$details, slice_array, c(old_rows))
  if (count > 0) {
    added <- lapply(parts, function(part) slice_array(part$draws, seq_len(count)))
    draws <- bind_arrays(list(draws, job$complete(bind_arrays(added, along = 2), earlier)))
    details <- bind_details(details, interleave_details(parts, length(new)))
  }
  course[c("draws", "details", "detailed", "parts")] <- list(
    draws, details, c(course$detailed[retained], earlier + new),
    lapply(parts, function(part) replace(part, c("kept", "draws", "details"), list(0L, NULL, NULL)))
  )
  course
}

# The parts' first `count` detailed draws, with all their chains running fastest.
interleave_details <- function(parts, count) {
  own <- lapply(parts, function(x) lapply(x$details, slice_array, seq_len(count * x$chains)))
  if (length(own) == 1) {
    return(own[[1]])
  }
  owners <- rep(rep(seq_along(parts), of_parts(parts, "chains")), count)
  Map(function(first, place) {
    joined <- matrix(0, length(owners), prod(dim(first)[-1]))
    for (i in seq_along(own)) joined[owners == i, ] <- own[[i]][[place]]
    dim(joined) <- replace(dim(first), 1, length(owners))
    joined
  }, own[[1]], seq_along(own[[1]]))
}

bind_details <- function(first, second) {
  if (length(first) == 0) second else Map(function(a, b) bind_arrays(list(a, b)), first, second)
}

# These two copy nothing unless they must, and pass over NULL.
slice_array <- function(x, places, along = 1) {
  if (is.null(x) || (length(places) == dim(x)[along] && all(places == seq_along(places)))) {
    return(x)
  }
  indices <- replace(lapply(dim(x), seq_len), along, list(places))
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
