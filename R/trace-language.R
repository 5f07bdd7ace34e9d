# This file has the functions of the modelling language that R does not dispatch on. A model runs in
# a mask, an environment in which they override the plain functions.

# Each takes the arguments of the plain function of its name, and at least one of them is traced.
traced_functions <- function() {
  summaries <- sapply(c("sum", "prod", "max", "min", "any", "all"), function(name) {
    function(..., na.rm = FALSE) summarise_traced(name, list(...), na.rm)
  })
  # Data of a class with its own arithmetic, such as a time series, would stop R's dispatch.
  operators <- sapply(c("+", "-", "*", "/", "^", "<", "<=", ">", ">="), function(name) {
    function(a, b) if (nargs() == 1L) traced_sign_change(name, a) else binary_op(name, a, b)
  })
  reshapers <- lapply(mget(c("rep_len", "rep.int"), baseenv()), function(fun) {
    function(x, ...) traced_view(fun(slots_of(x), ...))
  })
  binders <- lapply(list(cbind = cbind, rbind = rbind), function(fun) {
    function(...) rearrange(fun, name_by_symbols(list(...), substitute(list(...))))
  })
  extremes <- lapply(list(pmax = traced_pmax, pmin = traced_pmin), function(fun) {
    function(..., na.rm = FALSE) {
      refuse_na_rm(na.rm)
      Reduce(fun, list(...))
    }
  })
  # These would give an answer that is the same for all values of the parameters.
  tests <- sapply(c("isTRUE", "isFALSE", "identical", "all.equal", "%in%"), function(name) {
    function(...) fail(branching_advice)
  })
  tables <- c(
    summaries, operators, reshapers, binders, extremes, tests, traced_quantiles, array_functions(),
    linear_algebra_functions, multivariate_densities
  )
  c(tables, list(
    c = traced_c,
    data.frame = traced_data_frame,
    as.vector = function(x, mode = "any") as.double(x),
    drop = function(x) with_shape(x, shape_of(drop(stand_in(x)))),
    ifelse = traced_ifelse,
    rowSums = array_summary(1, averaged = FALSE),
    colSums = array_summary(2, averaged = FALSE),
    rowMeans = array_summary(1, averaged = TRUE),
    colMeans = array_summary(2, averaged = TRUE),
    rowsum = traced_rowsum,
    lbeta = function(a, b) {
      within_support(all_true(is_positive(a), is_positive(b)), log_beta(a, b))
    },
    beta = function(a, b) {
      exp(select_by(all_true(is_positive(a), is_positive(b)), log_beta(a, b), NaN))
    },
    log1p = function(x) if (is.null(x$negated)) log1p(x) else log_complement(x$negated),
    lchoose = log_choose,
    log_sum_exp = traced_log_sum_exp
  ))
}

# The negative of a probability remembers it, so that log1p(-p) is taken in the other tail.
traced_sign_change <- function(name, x) {
  result <- unary_op(name, x)
  if (name == "-" && has_both_tails(x)) result$negated <- x
  result
}

# Such a table is only for `$`, `[[` and gpu_ode().
traced_data_frame <- function(..., stringsAsFactors = FALSE) { # nolint: object_name_linter.
  given <- name_by_symbols(list(...), substitute(list(...)))
  columns <- do.call(c, lapply(seq_along(given), function(k) {
    if (is.list(given[[k]])) as.list(given[[k]]) else given[k]
  }))
  if (!has_distinct_names(columns) || any(vapply(columns, NCOL, 1) > 1)) {
    fail("Each column of a data frame that holds a parameter must be a vector with its own name.")
  }
  rows <- max(lengths(columns))
  list2DF(lapply(columns, function(x) if (length(x) == 1) rep(x, rows) else recycle(x, rows)))
}

# cbind(a, b) names its columns.
name_by_symbols <- function(values, call) {
  written <- as.list(call)[-1]
  labels <- names(values) %||% character(length(values))
  unnamed <- !nzchar(labels) & vapply(written, is.name, NA)
  labels[unnamed] <- as.character(written[unnamed])
  stats::setNames(values, labels)
}

# As in R, a branch that the data never take is not evaluated.
lazy_ifelse <- function(test, yes, no) {
  if (!is_traced(test) && !any(as.logical(test), na.rm = TRUE)) yes <- NA
  if (!is_traced(test) && all(as.logical(test), na.rm = TRUE)) no <- NA
  if (any_traced(list(test, yes, no))) traced_ifelse(test, yes, no) else ifelse(test, yes, no)
}

traced_unlist <- function(x, recursive = TRUE, use.names = TRUE) {
  if (is_traced(x)) {
    return(x)
  }
  if (!is.list(x) || !holds_traced(x)) {
    return(unlist(x, recursive, use.names))
  }
  if (!recursive && any(vapply(x, is.list, NA))) {
    return(do.call(traced_c, if (use.names) x else unname(x)))
  }
  nested_slots <- function(x) if (is.list(x)) lapply(x, nested_slots) else slots_of(x)
  traced_view(unlist(nested_slots(x), use.names = use.names))
}

# `plain` is R's own simplification, which is evaluated only if no result is traced.
simplified_or <- function(results, plain) {
  if (any_traced(results)) simplify_results(results) else plain
}

# These overrides are always called, because a traced value may be inside a list, a function's
# result or an assignment's value, or an argument must not be evaluated, or the function is a loop.
unconditional_overrides <- function() {
  assignment <- function(plain) {
    function(x, ..., value) {
      numbers <- is_traced(value) && (is.null(x) || is.atomic(x))
      if (numbers) `[<-.gpubayes_traced`(x, ..., value = value) else plain(x, ..., value = value)
    }
  }
  # nolint start: object_name_linter.
  list(
    "[<-" = assignment(`[<-`),
    "[[<-" = assignment(`[[<-`),
    matrix = function(data = NA, ...) {
      if (is_traced(data)) traced_view(matrix(slots_of(data), ...)) else matrix(data, ...)
    },
    ifelse = lazy_ifelse,
    unlist = traced_unlist,
    "for" = guarded_for,
    lapply = function(X, FUN, ...) lapply(X, guarded_function(match_traced(FUN), length(X)), ...),
    sapply = function(X, FUN, ..., simplify = TRUE) {
      results <- sapply(X, guarded_function(match_traced(FUN), length(X)), ..., simplify = FALSE)
      if (isFALSE(simplify)) {
        return(results)
      }
      simplified_or(results, sapply(results, identity, simplify = simplify))
    },
    vapply = function(X, FUN, FUN.VALUE, ...) {
      results <- sapply(X, guarded_function(match_traced(FUN), length(X)), ..., simplify = FALSE)
      simplified_or(results, vapply(results, identity, FUN.VALUE))
    },
    mapply = function(FUN, ..., SIMPLIFY = TRUE) {
      results <- mapply(match_traced(FUN), ..., SIMPLIFY = FALSE)
      if (isFALSE(SIMPLIFY)) results else simplified_or(results, sapply(results, identity))
    }
  )
  # nolint end
}

traced_apply <- function(X, MARGIN, FUN, ..., simplify = TRUE) { # nolint: object_name_linter.
  fun <- match_traced(FUN)
  is_whole <- is_traced(X) && is.numeric(MARGIN) && ...length() == 0 && isTRUE(simplify)
  if (is_whole && !is.null(summary_name(fun))) {
    return(apply_summary(X, MARGIN, summary_name(fun)))
  }
  wrap <- if (is_traced(X)) traced_view else identity
  each <- function(x) fun(wrap(x), ...)
  results <- apply(if (is_traced(X)) slots_of(X) else X, MARGIN, each, simplify = FALSE)
  if (isFALSE(simplify)) {
    return(results)
  }
  value <- simplified_or(results, apply(X, MARGIN, fun, ...))
  if (is_traced(value) && length(MARGIN) > 1) {
    dim(value) <- c(if (length(value) > length(results)) nrow(value), dim(X)[MARGIN])
  }
  value
}

# These overrides are always called too, because their function may bring in a traced value.
array_functionals <- function() {
  # nolint start: object_name_linter.
  list(
    apply = traced_apply,
    outer = function(X, Y, FUN = "*", ...) {
      if (identical(FUN, "*")) {
        return(if (any_traced(list(X, Y))) outer(X, Y, `*`, ...) else outer(X, Y, ...))
      }
      outer(X, Y, match_traced(FUN), ...)
    },
    kronecker = function(X, Y, FUN = "*", ...) {
      FUN <- match_traced(FUN)
      if (any_traced(list(X, Y))) traced_kronecker(X, Y, FUN, ...) else kronecker(X, Y, FUN, ...)
    },
    sweep = function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
      FUN <- match_traced(FUN)
      if (!any_traced(list(x, STATS))) {
        return(sweep(x, MARGIN, STATS, FUN, check.margin, ...))
      }
      traced_sweep(x, MARGIN, STATS, FUN, ...)
    },
    tapply = function(X, INDEX, FUN = NULL, ...) {
      if (!is.null(FUN)) FUN <- match_traced(FUN)
      if (is_traced(X)) traced_tapply(X, INDEX, FUN, ...) else tapply(X, INDEX, FUN, ...)
    },
    ave = function(x, ..., FUN = mean) {
      if (is_traced(x)) traced_ave(x, ..., FUN = FUN) else stats::ave(x, ..., FUN = FUN)
    }
  )
  # nolint end
}
