# Fingerprints tell one model and its data from another, for checkpoints and extended fits.

# Numbers that are derived from the data may differ in their last digits between machines.
fingerprint_tolerance <- 1e-9

differs <- function(a, b) {
  !isTRUE(all.equal(a, b, tolerance = fingerprint_tolerance))
}

# Returns a weighted sum of each column. It is a list, so that each sum is compared by itself.
fingerprint_columns <- function(x) {
  if (!is.matrix(x) || !is.double(x)) x <- matrix(as.double(x), NROW(x), NCOL(x))
  as.list(.Call(C_column_products, x, 2 + sin(seq_len(nrow(x)))))
}

# Returns that sum for a numeric or logical vector, which is clamped so that the sum is finite.
fingerprint_numbers <- function(x) {
  if (is.numeric(x) || is.logical(x)) fingerprint_columns(pmax(pmin(c(x), 1e99), -1e99)[!is.na(x)])
}

# Equal values get equal hashes, whether they are integers or doubles, and in any encoding.
hash_columns <- function(table) {
  lapply(table, function(column) {
    labels <- if (is.character(column)) as.vector(column) else levels(column)
    values <- if (!is.character(column)) as.double(unlist(unclass(column)))
    cli::hash_obj_md5(list(as_utf8(as.character(labels)), values))
  })
}

# Returns what a checkpoint must match: the model and its data, the fit that is extended, and the
# settings.
run_fingerprint <- function(spec, plan, run_state) {
  own <- with_released_reading(released = is_released(plan), {
    own <- model_fingerprint(spec)
    replace(own, "labels", list(hash_columns(unname(own$labels))))
  })
  variables <- spec$fingerprint_variables %||% spec$variables
  own$model <- list(variables, spec$design_fingerprint, own$model)
  c(list(kind = spec$fit_class[1]), own, list(
    fit = if (!is.null(run_state$draws)) run_state$draws[nrow(run_state$draws), , ],
    settings = c(
      plan[c("chains", "warmup", "thin", "seed", "precision")],
      list(draws = plan$requested_draws, keep = spec$record$sampler$keep),
      ranks = ranks$count
    )
  ))
}

# This makes a fingerprint's text the same in whichever locale it was typed.
fingerprint_in_utf8 <- function(fingerprint) {
  with_released_reading(released = FALSE, {
    if (length(fingerprint$data) > 0) names(fingerprint$data) <- as_utf8(names(fingerprint$data))
    rapply(fingerprint, as_utf8, "character", how = "replace")
  })
}

# Says what the `stored` fingerprint is of, or returns NULL if it matches the `current` one.
# A model that is a traced graph has its `density` at some points, and the `tape` that built it.
fingerprint_mismatch <- function(stored, current) {
  stored <- fingerprint_in_utf8(stored)
  current <- fingerprint_in_utf8(current)
  columns <- intersect(names(stored$data), names(current$data))
  # Another version may trace one function to other operations, and then only its values can tell.
  comparable <- identical(stored$tape$version, current$tape$version)
  found <- c(
    "another kind of model" = differs(stored$kind, current$kind),
    "other data" = differs(stored$data[columns], current$data[columns]),
    "another model or prior" = differs(stored$model, current$model),
    "groups or units with other labels or in another order" =
      differs(stored$labels %||% current$labels, current$labels),
    "another model or other data" = differs(stored$density, current$density) ||
      (comparable && differs(stored$tape, current$tape)),
    "another run: a fit and each of its extensions need their own" =
      differs(stored$fit, current$fit)
  )
  if (any(found)) names(found)[found][1]
}
