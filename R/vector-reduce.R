# This file has the sums, extremes and moments of a gpu_vector.

# Reduces (x - shift) * scale in one pass that skips missing values. `count` is the number of values
# used, and `missing` stands for the rest: NA if any is NA, else NaN if any is NaN, else NULL.
reduce_vector <- function(x, name, shift = 0, scale = 1) {
  result <- .Call(C_vector_reduce, x, name, shift, scale)
  list(
    value = if (name == "range") result[1:2] else result[1],
    count = length(x) - result[3],
    missing = if (result[4] > 0) NA_real_ else if (result[3] > 0) NaN
  )
}

# Returns the "sum" or the sum of "squares", divided by divisor(count). A total can overflow on the
# way to a finite answer, but with fewer than 2^52 terms it cannot once they are scaled by 2^-64.
scaled_total <- function(x, name, shift = 0, divisor = function(count) 1) {
  total <- reduce_vector(x, name, shift)
  scale <- 1
  if (!is.finite(total$value)) {
    total <- reduce_vector(x, name, shift, 2^-64)
    scale <- if (name == "squares") 2^128 else 2^64
  }
  total$value <- total$value / divisor(total$count) * scale
  total
}

value_or_missing <- function(reduction, na.rm) {
  if (na.rm || is.null(reduction$missing)) reduction$value else reduction$missing
}

# Returns a few plain values with the same type, extremes and missing values as `x`. Base R, given
# these, applies its own rules for NA, NaN and empty vectors.
extremes <- function(x) {
  ends <- reduce_vector(x, "range")
  as.vector(c(if (ends$count > 0) ends$value, ends$missing), typeof(x))
}

finite_extremes <- function(x) {
  ends <- extremes(x)
  if (any(is.infinite(ends))) extremes(x[is.finite(x)]) else ends[!is.na(ends)]
}

truth_extremes <- function(x) {
  if (is.logical(x)) extremes(x) else as.double(extremes(apply_each("as.logical", x)))
}

#' @export
Summary.gpu_vector <- function(..., na.rm = FALSE) {
  # On a short vector R's own calls are most of the time, so the usual sum makes few.
  if (.Generic == "sum" && nargs() == 2L && identical(na.rm, FALSE) && !has_stray_class(..1)) {
    total <- .Call(C_vector_reduce, ..1, "sum", 0, 1)
    if (total[3] == 0 && is.finite(total[1])) {
      return(total[1])
    }
  }
  check_flag(na.rm, "na.rm")
  arguments <- list(...)
  if (any(vapply(arguments, has_stray_class, logical(1)))) {
    return(do.call(.Generic, c(lapply(arguments, as_plain), na.rm = na.rm)))
  }
  if (.Generic == "sum" || .Generic == "prod") {
    if (length(arguments) == 1) {
      return(accumulate(..1, .Generic, na.rm))
    }
    return(do.call(.Generic, lapply(arguments, accumulate, .Generic, na.rm)))
  }
  shorten <- switch(.Generic,
    any = ,
    all = truth_extremes,
    range = if (isTRUE(as.logical(arguments[["finite"]]))) finite_extremes else extremes,
    extremes
  )
  short <- lapply(arguments, function(x) if (is_resident(x)) shorten(x) else x)
  do.call(.Generic, c(short, na.rm = na.rm))
}

# Each argument drops its own missing values, because the NaN of Inf - Inf is not one of them.
accumulate <- function(x, generic, na.rm) {
  if (!is_resident(x)) {
    return(match.fun(generic)(x, na.rm = na.rm))
  }
  reduction <- if (generic == "sum") scaled_total(x, "sum") else reduce_vector(x, "product")
  value_or_missing(reduction, na.rm)
}

#' @export
anyNA.gpu_vector <- function(x, recursive = FALSE) {
  if (has_stray_class(x)) anyNA(unclass(x)) else !is.null(reduce_vector(x, "range")$missing)
}

#' @export
mean.gpu_vector <- function(x, trim = 0, na.rm = FALSE, ...) {
  if (has_stray_class(x)) {
    return(mean(unclass(x), trim, na.rm, ...))
  }
  check_flag(na.rm, "na.rm")
  if (!is_number(trim)) {
    fail("`trim` must be a number, not ", describe(trim), ".")
  }
  if (trim > 0) {
    return(trimmed_mean(x, trim, na.rm))
  }
  value_or_missing(scaled_total(x, "sum", divisor = identity), na.rm)
}

#' Variance and log-sum-exp, on the device
#'
#' `gpu_var()` is [var()] for one vector, which keeps its accuracy when the mean is far from 0.
#' `gpu_log_sum_exp()` is `log(sum(exp(x)))` without overflow or underflow, as for log weights.
#' Neither downloads a [gpu_vector].
#'
#' @param x A numeric or logical vector, resident or plain.
#' @param na.rm `TRUE` or `FALSE`: leave out missing values?
#' @return A number. The variance of fewer than two values is `NA`, and the log-sum-exp of none is
#'   `-Inf`.
#' @examples
#' x <- gpu_rnorm(1e5, mean = -1000, sd = 2, resident = TRUE)
#' gpu_var(x)
#' gpu_log_sum_exp(x) - log(length(x))
#' @export
gpu_var <- function(x, na.rm = FALSE) {
  x <- check_storable(x, "x")
  check_flag(na.rm, "na.rm")
  if (!is_resident(x)) {
    return(stats::var(x, na.rm = na.rm))
  }
  centre <- scaled_total(x, "sum", divisor = identity)
  n <- centre$count
  if (n < 2 || (!na.rm && n < length(x))) {
    return(NA_real_)
  }
  if (!is.finite(centre$value)) {
    return(NaN)
  }
  # The deviations' own mean takes out the centre's rounding error, so a constant gives exactly 0.
  shift <- centre$value + scaled_total(x, "sum", centre$value, identity)$value
  scaled_total(x, "squares", shift, function(count) count - 1)$value
}

#' @rdname gpu_var
#' @export
gpu_log_sum_exp <- function(x, na.rm = FALSE) {
  if (is.array(x)) x <- as.vector(plain_numbers(x, "x"))
  x <- check_storable(x, "x")
  largest <- max(x, -Inf, na.rm = check_flag(na.rm, "na.rm"))
  if (!is.finite(largest)) {
    return(largest)
  }
  if (is_resident(x)) {
    largest + log(reduce_vector(x, "exp", largest)$value)
  } else {
    largest + log(sum(exp(x - largest), na.rm = TRUE))
  }
}
