# Builds model matrices, for the fixed effects and for each group term.
#
# A layout is the plain data that turn a frame into a matrix: the `terms`, `contrasts` and column
# `names`; the indices of the variables that are `copied` in, as they are or through the `lookups`
# of their levels; and for the other columns, their indices in model.matrix()'s result (`from`) and
# in ours (`to`).

# `effects` are from read_effects(). `check_width(count, term)` refuses too many columns, most of
# them for that term; it first gets a lower bound, before anything of that size is made.
learn_layout <- function(effects, frame, contrasts, check_width,
                         check_names = check_coefficient_names) {
  terms <- effects$terms
  runs <- effects$runs
  labels <- attr(terms, "term.labels")
  own <- terms_frame(terms, names(runs), frame, 0)
  members <- lapply(seq_along(labels), function(term) which(attr(terms, "factors")[, term] > 0))
  sizes <- pmax(vapply(own, nlevels, integer(1)) - 1, vapply(own, NCOL, integer(1)))
  min_widths <- vapply(members, function(has) prod(sizes[has]), numeric(1))
  check_width(sum(min_widths, lengths(runs) - 1), labels[which.max(min_widths)])
  check_level_counts(vapply(frame[names(effects$variables)], nlevels, integer(1)))

  in_runs <- frame[unlist(runs, use.names = FALSE)]
  categories <- Filter(Negate(is.numeric), in_runs)
  tryCatch(error = function(error) refuse_contrasts(error, frame[names(effects$variables)]), {
    lookups <- Map(level_lookup, categories, as.list(contrasts)[names(categories)])
    contrasts <- contrasts[!names(contrasts) %in% names(categories)]
    empty <- model_rows(terms, own, integer(), if (length(contrasts) > 0) contrasts)
  })
  assign <- attr(empty, "assign")
  is_copied <- vapply(members, function(has) length(has) == 1 && is.numeric(own[[has]]), TRUE)
  copied <- vapply(members[is_copied], function(has) names(own)[has], character(1))
  run <- match(copied, names(runs))

  # A run's first variable has stood for it so far; now each of its variables gets its columns.
  suffixes <- lapply(lookups[names(in_runs)], function(lookup) colnames(lookup) %||% "")
  run_names <- split(
    paste0(rep(backquote(as.character(names(in_runs))), lengths(suffixes)), unlist(suffixes)),
    rep(rep(seq_along(runs), lengths(runs)), lengths(suffixes))
  )
  names <- as.list(colnames(empty))
  names[match(which(is_copied)[!is.na(run)], assign)] <- run_names[run[!is.na(run)]]
  source <- rep(seq_along(names), lengths(names))
  names <- check_names(as.character(unlist(names)))
  check_width(length(names), labels[which.max(tabulate(assign))])

  copied <- as.character(unlist(replace(as.list(copied), !is.na(run), runs[run[!is.na(run)]])))
  widths <- vapply(replace(frame[copied], names(lookups), lookups), NCOL, integer(1))
  indices <- split(which(assign[source] %in% which(is_copied)), rep(seq_along(copied), widths))
  to <- which(assign[source] %in% which(!is_copied))
  list(
    terms = terms, runs = names(runs), contrasts = attr(empty, "contrasts"), names = names,
    variables = names(effects$variables), intercept = attr(terms, "intercept") == 1,
    copied = stats::setNames(indices, copied), lookups = lookups, from = source[to], to = to
  )
}

# Returns the variables that model.matrix() needs, with `count` zeros standing for each of the
# `runs`.
terms_frame <- function(terms, runs, frame, count) {
  replace(frame[names(predictors(terms))], runs, list(double(count)))
}

backquote <- function(names) {
  odd <- make.names(names) != names
  replace(names, odd, vapply(lapply(names[odd], as.name), deparse, "", backtick = TRUE))
}

# Returns the matrix for the `count` rows of a frame, made without a second copy.
layout_matrix <- function(layout, frame, count, keys) {
  copied <- frame[names(layout$copied)]
  if (length(layout$to) + length(layout$lookups) == 0) {
    plain <- function(column) as.double(unclass(column))
    x <- .Call(C_join_columns, lapply(c(if (layout$intercept) list(rep(1, count)), copied), plain))
    attributes(x) <- list(dim = c(count, length(layout$names)), dimnames = list(NULL, layout$names))
    return(x)
  }
  x <- matrix(1, count, length(layout$names), dimnames = list(NULL, layout$names))
  collect <- garbage_collector(length(x) / 4)
  lookups <- layout$lookups[names(copied)]
  for (i in seq_along(copied)) {
    values <- copied[[i]]
    if (!is.null(lookups[[i]])) values <- lookups[[i]][as.integer(values) + is.logical(values), ]
    collect(if (is.null(lookups[[i]])) count / 2 else length(values) + count)
    x[, layout$copied[[i]]] <- values
  }
  if (length(layout$to) > 0) {
    own <- terms_frame(layout$terms, layout$runs, frame, count)
    # A chunk is no smaller than the matrices of contrasts, which are made again for each.
    levels <- max(vapply(own, nlevels, integer(1)))
    for (rows in map_chunks(count, min(max(layout$from), chunk_values / levels), identity)) {
      collect(2 * length(rows) * max(layout$from))
      chunk <- model_rows(layout$terms, own, rows, layout$contrasts)
      if (any(attr(layout$terms, "order") > 1)) check_products(chunk, rows, keys)
      x[rows, layout$to] <- chunk[, layout$from]
    }
  }
  x
}
