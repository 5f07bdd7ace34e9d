# Model matrices, for the fixed effects and for each group term.
#
# A layout is the plain data that turn a frame into a matrix: the `terms`, `contrasts` and column
# `names`, the places of the variables that are `copied` in as they are, and for the other columns
# their places in model.matrix()'s result (`from`) and in ours (`to`).

max_fixed_levels <- 10000 # model.matrix() makes a square matrix of contrasts

# `effects` are from read_effects(). `check_width(count, term)` refuses too many columns, most of
# them for that term; it first gets a lower bound, before anything of that size is made.
learn_layout <- function(effects, frame, contrasts, check_width) {
  terms <- effects$terms
  labels <- attr(terms, "term.labels")
  own <- frame[names(predictors(terms))]
  members <- lapply(seq_along(labels), function(term) which(attr(terms, "factors")[, term] > 0))
  levels <- vapply(own, nlevels, integer(1))
  sizes <- pmax(levels - 1, vapply(own, NCOL, integer(1)))
  least <- vapply(members, function(has) prod(sizes[has]), numeric(1))
  check_width(sum(least, lengths(effects$runs) - 1), labels[which.max(least)])
  check_level_counts(levels)

  empty <- tryCatch(model_rows(terms, own, integer(), contrasts), error = function(error) {
    fail("The contrasts could not be used: ", conditionMessage(error), ".")
  })
  assign <- attr(empty, "assign")
  is_copied <- vapply(members, function(has) {
    length(has) == 1 && is.numeric(own[[has]])
  }, logical(1))
  copied <- as.list(vapply(members[is_copied], function(has) names(own)[has], ""))
  in_run <- match(copied, names(effects$runs))
  copied[!is.na(in_run)] <- effects$runs[in_run[!is.na(in_run)]]

  names <- as.list(colnames(empty))
  names[match(which(is_copied)[!is.na(in_run)], assign)] <- lapply(copied[!is.na(in_run)], backquote)
  source <- rep(seq_along(names), lengths(names))
  names <- as.character(unlist(names))
  check_width(length(names), labels[which.max(tabulate(assign))])
  if (anyDuplicated(names) > 0) {
    name <- names[anyDuplicated(names)]
    fail("Two coefficients would be named `", name, "`. Rename a column or a level.")
  }
  copied <- as.character(unlist(copied))
  places <- which(assign[source] %in% which(is_copied))
  owner <- rep(seq_along(copied), vapply(frame[copied], NCOL, integer(1)))
  to <- which(assign[source] %in% which(!is_copied))
  list(
    terms = terms, contrasts = attr(empty, "contrasts"), names = names,
    variables = names(effects$variables), intercept = attr(terms, "intercept") == 1,
    copied = stats::setNames(split(places, owner), copied), from = source[to], to = to
  )
}

backquote <- function(names) {
  odd <- make.names(names) != names
  replace(names, odd, vapply(lapply(names[odd], as.name), deparse, "", backtick = TRUE))
}

check_level_counts <- function(levels) {
  if (any(levels == 1)) {
    fail(
      "`", names(which(levels == 1))[1], "` has only one level in the rows used. ",
      "Remove it from the formula."
    )
  }
  if (any(levels > max_fixed_levels)) {
    name <- names(which.max(levels))
    fail(
      "`", name, "` has ", big_number(max(levels)), " levels; the limit for a fixed factor is ",
      big_number(max_fixed_levels), ".\n", many_levels_advice(name)
    )
  }
}

many_levels_advice <- function(name) {
  paste0(
    "If it labels groups, use `(1 | ", name, ")` in gpu_glmer(). If it should be a number, ",
    "convert it with as.numeric()."
  )
}

check_fixed_width <- function(rows) {
  function(count, term) {
    what <- paste0(
      "a design of ", big_number(rows), " rows and ", big_number(count), " or more columns"
    )
    advice <- paste0("The widest term is `", term, "`. ", many_levels_advice(term))
    check_storage(as.double(rows) * count, what, advice)
  }
}

# The matrix for the `count` rows of a frame, made without a second copy.
layout_matrix <- function(layout, frame, count, keys) {
  copied <- frame[names(layout$copied)]
  width <- length(layout$names)
  if (length(layout$to) == 0) {
    x <- as.double(unlist(c(if (layout$intercept) list(rep(1, count)), copied), FALSE, FALSE))
    dim(x) <- c(count, width)
  } else {
    x <- matrix(1, count, width)
    collect <- garbage_collector(length(x) / 4)
    for (i in seq_along(copied)) {
      collect(count / 2)
      x[, layout$copied[[i]]] <- copied[[i]]
    }
    own <- frame[names(predictors(layout$terms))]
    products <- any(attr(layout$terms, "order") > 1)
    # A piece is no smaller than the matrices of contrasts, which are made again for each.
    levels <- max(vapply(own, nlevels, integer(1)))
    for (rows in map_chunks(count, min(max(layout$from), chunk_values / levels), identity)) {
      collect(2 * length(rows) * max(layout$from))
      piece <- model_rows(layout$terms, own, rows, layout$contrasts)
      if (products) check_products(piece, rows, keys)
      x[rows, layout$to] <- piece[, layout$from]
    }
  }
  dimnames(x) <- list(NULL, layout$names)
  x
}

# Each variable is within the bound, but a product of them need not be.
check_products <- function(piece, rows, keys) {
  if (max(-min(piece), piece) > max_magnitude) {
    keys$rows <- if (is.null(keys$rows)) rows else keys$rows[rows]
    for (name in colnames(piece)) check_values(piece[, name], name, keys, "")
  }
}

# The contrasts that apply to the factors of `frame`.
read_contrasts <- function(contrasts, frame) {
  if (length(contrasts) == 0) {
    return(NULL)
  }
  if (!is.list(contrasts) || is.null(names(contrasts)) || !all(nzchar(names(contrasts)))) {
    fail(
      "`contrasts` must be a list named by factor, as in `list(f = \"contr.sum\")`, not ",
      describe(contrasts), "."
    )
  }
  factors <- names(Filter(function(x) is.factor(x) || is.logical(x), frame))
  unused <- setdiff(names(contrasts), factors)
  if (length(unused) > 0) {
    warn(
      "`contrasts` for `", unused[1], "` are ignored: it is not a factor among the fixed effects.",
      did_you_mean(unused[1], factors)
    )
  }
  if (any(names(contrasts) %in% factors)) contrasts[names(contrasts) %in% factors]
}

# Text becomes a factor, and unused levels go.
as_predictor <- function(x, name) {
  predictor <- as_categories(x, name)
  contrasts <- attr(x, "contrasts")
  if (is.character(contrasts)) {
    attr(predictor, "contrasts") <- contrasts
  } else if (!is.null(contrasts) && nlevels(predictor) < nlevels(x)) {
    warn("The contrasts set on `", name, "` are not used, because some of its levels have no rows.")
  }
  predictor
}
