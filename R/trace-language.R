# This file has the functions of the modelling language that R does not dispatch on. A model runs in
# a mask, an environment in which they override the plain functions.

# Each takes the arguments of the plain function of its name, and at least one of them is traced.
traced_functions <- function() {
  summaries <- sapply(c("sum", "prod", "max", "min", "any", "all"), function(name) {
    function(..., na.rm = FALSE) summarise_traced(name, list(...), na.rm)
  })
  # Data of a class with its own arithmetic, such as a time series, would stop R's dispatch.
  operators <- sapply(c("+", "-", "*", "/", "^", "<", "<=", ">", ">="), function(name) {
    function(a, b) if (nargs() == 1L) unary_op(name, a) else binary_op(name, a, b)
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
  c(summaries, operators, reshapers, binders, extremes, tests, traced_probabilities, list(
    c = traced_c,
    as.vector = function(x, mode = "any") as.double(x),
    drop = function(x) if (has_rows(x)) traced_view(drop(slots_of(x))) else as.double(x),
    ifelse = traced_ifelse,
    "%*%" = matrix_product,
    crossprod = function(x, y = NULL) matrix_product(t(x), y %||% x),
    rowSums = row_sums,
    colSums = function(x) row_sums(t(x)),
    rowMeans = function(x) row_sums(x) / ncol(x),
    colMeans = function(x) row_sums(t(x)) / nrow(x),
    lbeta = function(a, b) {
      within_support(all_true(is_positive(a), is_positive(b)), log_beta(a, b))
    },
    lchoose = traced_lchoose,
    log_sum_exp = traced_log_sum_exp
  ))
}

# cbind(a, b) names its columns.
name_by_symbols <- function(values, call) {
  written <- as.list(call)[-1]
  labels <- names(values) %||% character(length(values))
  unnamed <- !nzchar(labels) & vapply(written, is.name, NA)
  labels[unnamed] <- as.character(written[unnamed])
  stats::setNames(values, labels)
}

# R rounds `k`.
traced_lchoose <- function(n, k) {
  if (is_traced(k)) {
    fail("Its `k` is a count, which cannot depend on a parameter. Use lgamma().")
  }
  lgamma(n + 1) - lgamma(round(k) + 1) - lgamma(n - round(k) + 1)
}

traced_probabilities <- list(
  pnorm = function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
    link_probability("normal", z_score(q, mean, sd), lower.tail, log.p)
  },
  plogis = function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
    link_probability("logistic", z_score(q, location, scale), lower.tail, log.p)
  },
  qnorm = function(p, mean = 0, sd = 1) {
    mean + sd * elementwise_op("qnorm", p)
  },
  qlogis = function(p, location = 0, scale = 1) {
    location + scale * (log(p) - log_complement(p))
  }
)

z_score <- function(x, location, scale) {
  z <- binary_op("/", binary_op("-", x, location), scale)
  ok <- is_positive(scale)
  if (isTRUE(ok)) z else elementwise_op("ifelse", ok, z, NaN)
}

# As in R, a branch that the data never take is not evaluated.
lazy_ifelse <- function(test, yes, no) {
  if (!is_traced(test) && !any(as.logical(test), na.rm = TRUE)) yes <- NA
  if (!is_traced(test) && all(as.logical(test), na.rm = TRUE)) no <- NA
  if (any_traced(list(test, yes, no))) traced_ifelse(test, yes, no) else ifelse(test, yes, no)
}

# These overrides are always called, because a traced value may be inside a list, a function's
# result or an assignment's value, or an argument must not be evaluated, or the function is a loop.
unconditional_overrides <- function() {
  simplified <- function(results, plain) {
    if (any_traced(results)) simplify_results(results) else plain
  }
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
    unlist = function(x, ...) {
      if (is_traced(x)) {
        return(x)
      }
      if (is.list(x) && any_traced(x)) do.call(traced_c, x) else unlist(x, ...)
    },
    "for" = guarded_for,
    lapply = function(X, FUN, ...) lapply(X, guarded_function(match.fun(FUN), length(X)), ...),
    sapply = function(X, FUN, ..., simplify = TRUE) {
      results <- sapply(X, guarded_function(match.fun(FUN), length(X)), ..., simplify = FALSE)
      if (isFALSE(simplify)) {
        return(results)
      }
      simplified(results, sapply(results, identity, simplify = simplify))
    },
    vapply = function(X, FUN, FUN.VALUE, ...) {
      results <- sapply(X, guarded_function(match.fun(FUN), length(X)), ..., simplify = FALSE)
      simplified(results, vapply(results, identity, FUN.VALUE))
    },
    mapply = function(FUN, ..., SIMPLIFY = TRUE) {
      results <- mapply(match.fun(FUN), ..., SIMPLIFY = FALSE)
      if (isFALSE(SIMPLIFY)) results else simplified(results, sapply(results, identity))
    },
    apply = function(X, MARGIN, FUN, ..., simplify = TRUE) {
      FUN <- match.fun(FUN)
      wrap <- if (is_traced(X)) traced_view else identity
      each <- function(x) FUN(wrap(x), ...)
      results <- apply(if (is_traced(X)) slots_of(X) else X, MARGIN, each, simplify = FALSE)
      if (isFALSE(simplify)) {
        return(results)
      }
      value <- simplified(results, apply(X, MARGIN, FUN, ...))
      if (is_traced(value) && length(MARGIN) > 1) {
        dim(value) <- c(if (length(value) > length(results)) nrow(value), dim(X)[MARGIN])
      }
      value
    }
  )
  # nolint end
}

# Returns the plain functions that have that name, with or without "gpu_".
plain_functions_named <- function(name) {
  find <- function(name, package) get0(name, asNamespace(package), inherits = FALSE)
  ours <- paste0("gpu_", name)
  found <- list(find(name, "base") %||% find(name, "stats"), find(ours, "gpubayes"))
  Filter(is.function, stats::setNames(found, c(name, ours)))
}

density_functions <- function() {
  unlist(lapply(paste0("d", names(log_densities)), plain_functions_named))
}

# Returns a named list with each `plain` function and its `override`.
tracing_language <- function() {
  entry <- function(plain, traced) {
    force(traced)
    override <- function(...) if (any_traced(list(...))) traced(...) else plain(...)
    list(plain = plain, override = override)
  }
  traced <- traced_functions()
  densities <- density_functions()
  families <- sub("^(gpu_)?d", "", names(densities))
  unconditional <- unconditional_overrides()
  c(
    Map(list, plain = mget(names(unconditional), baseenv()), override = unconditional),
    do.call(c, lapply(names(traced), function(name) {
      lapply(plain_functions_named(name), entry, traced[[name]])
    })),
    Map(function(plain, family) entry(plain, traced_density(family, plain)), densities, families)
  )
}
