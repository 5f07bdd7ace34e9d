# Checks and codes the factors among a regression's predictors.

max_fixed_levels <- 10000 # model.matrix() makes a square matrix of contrasts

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
      "`", name, "` has ", big_number(max(levels)), " levels; the limit for a fixed factor that ",
      "is not stored as codes is ", big_number(max_fixed_levels), ".\n", many_levels_advice(name)
    )
  }
}

many_levels_advice <- function(name) {
  paste0(
    "If it labels groups, use `(1 | ", name, ")` in gpu_glmer(). If it should be a number, ",
    "convert it with as.numeric(). ?gpu_glmer says when a large factor is stored as codes."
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

refuse_contrasts <- function(error, variables) {
  max_polynomial_levels <- 95 # This is the limit of contr.poly().
  long <- names(Filter(function(x) is.ordered(x) && nlevels(x) > max_polynomial_levels, variables))
  fail(
    "The contrasts are unusable: ", conditionMessage(error),
    if (length(long) > 0) paste0("\nUse factor(", long[1], ", ordered = FALSE).")
  )
}

# Returns the columns that model.matrix() gives a main effect, with a row for each level.
level_lookup <- function(x, contrast) {
  x <- if (is.logical(x)) factor(NULL, c("FALSE", "TRUE")) else x[0]
  if (!is.null(contrast)) {
    stats::contrasts(x, if (is.matrix(contrast)) ncol(contrast) else nlevels(x) - 1) <- contrast
  }
  lookup <- stats::contrasts(x)
  dimnames(lookup) <- list(NULL, colnames(lookup) %||% seq_len(ncol(lookup)))
  lookup
}

# Returns the contrasts that apply to the factors of `frame`.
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
