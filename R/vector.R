#' Vectors that stay on the GPU
#'
#' Copying a long vector to the GPU and back takes far longer than most computing on it. A
#' `gpu_vector` stays there between calls: `gpu_vector()` uploads, [as.numeric()] downloads, and a
#' [distribution function][gpu_distributions] that is given one returns one. With no GPU the same
#' code runs on the CPU's threads.
#'
#' @section What runs on the device:
#' * Arithmetic, comparison and logic, with R's recycling, among these and plain vectors.
#' * The [Math][groupGeneric] group, such as `exp()`, `log()`, `round()` and `cumsum()`; `is.na()`,
#'   `is.nan()`, `is.finite()` and `is.infinite()`; and [gpu_ifelse()].
#' * `[` by position or by mask, `x[mask] <- number`, `x[from:to] <- values`, `sort()`, `rev()`,
#'   `head()`, `tail()` and `rep_len()`.
#' * With a plain result: `sum()`, `prod()`, `min()`, `max()`, `range()`, `any()` and `all()` when
#'   the first argument is resident; `mean()`, `median()`, `quantile()`, `summary()`, `anyNA()`,
#'   `[[`, [hist()][hist.gpu_vector], [gpu_var()] and [gpu_log_sum_exp()].
#'
#' `NA` and `NaN` behave as in R. Sums are compensated, and the same on every run. Each operation
#' runs where [gpu_options()] says at the time, and moves its operands there if it must; `"auto"`
#' means the GPU if there is one.
#'
#' @section Fused expressions:
#' On vectors of 65,536 values or more, elementwise operations, distribution functions, random draws
#' and slices such as `x[2:n]` or `x[-1]` are put off until a value is needed. They then run
#' together in one pass, with no memory for the steps between. So a sum or a mean of draws can be
#' far longer than the device's memory. Values, seeds and warnings are as if each call had run at
#' once. On the GPU a kernel for the whole expression is compiled by NVRTC in the background, and
#' used a second or so later. Until then, or without NVRTC, the steps run one by one.
#'
#' A vector is stored by sorting, running totals, masks, histograms, other indexes and downloads,
#' so an error for lack of memory may come from those. It is also stored in these cases:
#' * Its expression would pass 64 operations, numbers and stored vectors, or need more than six of
#'   the last. Until then it keeps their memory.
#' * It is a draw, or is computed from one, and a slice of it starts at a position other than 1, 65,
#'   129 and so on. A slice of less than half of it stores only itself.
#' * It is costly and is read again, and there is room.
#' * The call might warn, as `log(x)` might unless `x` is known to be positive. If there is no
#'   room, the values are checked in a pass of their own.
#'
#' `x[from:to] <- values` takes time in proportion to the range, if that is under a quarter of `x`.
#' Copies of `x` keep their old values, and are rebuilt if they are read.
#'
#' @section Everything else:
#' Other functions, such as `c()`, `order()`, `sd()`, `ifelse()` and `stats::dnorm()`, download the
#' values and run at R's speed. So does other assignment to elements, which makes a new vector and
#' leaves copies of the old one alone. A `gpu_vector` has no names or dimensions: setting them gives
#' a plain vector, as does `data.frame()`. [is.vector()] is false for it, so give `as.numeric(x)` to
#' functions that test that, such as `rle()` and `barplot()`. Do the same before arithmetic or
#' comparison with a matrix, which is an error, or with a factor or date, where R warns of
#' incompatible methods and uses the bare codes.
#'
#' A function that downloads the values may leave a copy in the machine's memory until R collects
#' the vector. [gpu_memory()] does not count it, and `as.numeric()` leaves none.
#'
#' [saveRDS()] and sending a vector to a worker keep its values and precision, and it opens on a
#' machine with no GPU. Where gpubayes is not installed, R warns and reads an empty vector, so save
#' `as.numeric(x)` to share it. A forked process, as in [parallel::mclapply()], cannot read a vector
#' that is on the GPU. Memory returns when R collects the vector; see [gpu_memory()].
#'
#' @section Precision:
#' Values are stored as doubles, singles or logicals. Singles take half the memory, keep about 7
#' digits, and range from about `1e-38` to `3e38`. Integers are stored like other numbers, so
#' singles round those past 2^24: keep positions in double.
#'
#' Arithmetic, comparisons and sums are computed in double, so a single `0.1` is not equal to `0.1`.
#' A result is stored as singles if all its resident operands, apart from logicals, are singles.
#' `vignette("monte-carlo")` shows when that is enough.
#'
#' @param x A numeric or logical vector, whose names are dropped, or a `gpu_vector`. `integer64`
#'   and labelled vectors become plain numbers, and SPSS's missing codes `NA`.
#' @param precision A string, `"double"` or `"single"`. The default, `NULL`, is the setting in
#'   [gpu_options()] for a plain `x`, and no change for a `gpu_vector`. Logicals ignore it.
#' @return A `gpu_vector`.
#' @examples
#' v <- gpu_vector(c(0.5, 2, NA, -1))
#' gpu_pnorm(2 * v)
#' as.numeric(v[!is.na(v)])
#'
#' # P(Z > 3) by importance sampling
#' x <- gpu_rt(1e5, 5, resident = TRUE)
#' w <- gpu_dnorm(x, log = TRUE) - gpu_dt(x, 5, log = TRUE)
#' sum(exp(w) * (x > 3)) / length(x)
#' @export
gpu_vector <- function(x, precision = NULL) {
  x <- check_storable(x, "x")
  if (!is.null(precision)) {
    precision <- match_choice(precision, "precision", c("double", "single"))
  }
  .Call(C_vector_make, x, precision)
}

is_resident <- function(x) {
  inherits(x, "gpu_vector")
}

any_resident <- function(values) {
  any(vapply(values, is_resident, logical(1)))
}

# Returns the values of a resident vector. Anything else is left as it is.
as_plain <- function(x) {
  if (has_stray_class(x)) unclass(x) else if (is_resident(x)) .Call(C_vector_values, x) else x
}

# Functions such as fft() and boxplot() copy their argument's class to a plain result that no
# gpu_vector could hold. This tests for such a result.
has_stray_class <- function(x) {
  (is.complex(x) || is.character(x) || is.array(x)) && is_resident(x)
}

storage_of <- function(x) {
  .Call(C_vector_about, x)$type
}

# Returns the wider precision among the resident reals in a list, or NULL if there are none.
result_precision <- function(operands) {
  types <- vapply(Filter(is_resident, operands), storage_of, "")
  if ("double" %in% types) "double" else if ("single" %in% types) "single"
}

# Tests whether a gpu_vector can hold `x` without losing anything but its names.
is_storable <- function(x) {
  (is.numeric(x) || is.logical(x)) && is.null(dim(x)) && (!is.object(x) || is_resident(x))
}

check_storable <- function(x, name) {
  x <- plain_numbers(x, name)
  if (!is_storable(x)) {
    fail(
      "`", name, "` must be a numeric or logical vector, not ", describe(x), ".\n",
      sprintf(conversion_advice(x), name)
    )
  }
  x
}

conversion_advice <- function(x) {
  if (is.factor(x)) {
    "Use as.integer(%s) for its codes."
  } else if (is.data.frame(x)) {
    "Give one column of `%s` at a time."
  } else if (is.list(x)) {
    "Use unlist(%s) to join its elements."
  } else if (!is.null(dim(x))) {
    "Use as.vector(%s) to drop its dimensions."
  } else if (is.complex(x)) {
    "Use Re(%1$s) and Im(%1$s) for its parts."
  } else {
    "Use as.numeric(%s) if it stands for numbers."
  }
}
