# What tells one job from another, for checkpoints and for fits that are extended.

# Numbers that are derived from the data may differ in their last digits between machines.
differs <- function(a, b) {
  !isTRUE(all.equal(a, b, tolerance = 1e-9))
}

# A weighted sum of each column. It is a list, so that each is compared by itself.
sketch_columns <- function(x) {
  weights <- 2 + sin(seq_len(NROW(x)))
  as.list(crossprod(weights, x))
}

# The same for the values of a vector of any kind.
sketch_values <- function(x) {
  if (is.numeric(x) || is.logical(x)) sketch_columns(pmax(pmin(c(x), 1e99), -1e99)[!is.na(x)])
}

# The same for the same values, whether they are integers or doubles, and in any encoding.
hash_columns <- function(table) {
  lapply(table, function(column) {
    labels <- if (is.character(column)) as.vector(column) else levels(column)
    values <- if (!is.character(column)) as.double(unlist(unclass(column)))
    cli::hash_obj_md5(list(as_utf8(as.character(labels)), values))
  })
}

# The identity's text, the same in whichever locale it was typed.
identity_in_utf8 <- function(identity) {
  with_released_reading(released = FALSE, {
    if (length(identity$data) > 0) names(identity$data) <- as_utf8(names(identity$data))
    rapply(identity, as_utf8, "character", how = "replace")
  })
}

# What the stored identity is of, if that is not this job. Otherwise NULL.
other_job <- function(stored, identity) {
  stored <- identity_in_utf8(stored)
  identity <- identity_in_utf8(identity)
  columns <- intersect(names(stored$data), names(identity$data))
  # Another version may trace one function to other steps, and then only its values can tell.
  comparable <- identical(stored$tape$version, identity$tape$version)
  found <- c(
    "another kind of model" = differs(stored$kind, identity$kind),
    "other data" = differs(stored$data[columns], identity$data[columns]),
    "another model or prior" = differs(stored$model, identity$model),
    "groups or units with other labels or in another order" =
      differs(stored$labels %||% identity$labels, identity$labels),
    "another model or other data" = differs(stored$density, identity$density) ||
      (comparable && differs(stored$tape, identity$tape)),
    "another run: a fit and each of its extensions need their own" =
      differs(stored$fit, identity$fit)
  )
  if (any(found)) names(found)[found][1]
}
