# This file sorts a gpu_vector, and computes the statistics that are read from its sorted values.

# Returns the values that are not missing, as reals in ascending order.
ascending <- function(x) {
  .Call(C_vector_sort, as_real(if (anyNA(x)) x[!is.na(x)] else x))
}

#' @export
sort.gpu_vector <- function(x, decreasing = FALSE, na.last = NA, ...) {
  if (has_stray_class(x)) {
    return(sort(unclass(x), decreasing, na.last, ...))
  }
  check_flag(decreasing, "decreasing")
  if (!is.logical(na.last) || length(na.last) != 1) {
    fail("`na.last` must be TRUE, FALSE or NA, not ", describe(na.last), ".")
  }
  # Of sort.int()'s other arguments, only `index.return` asks for more than a full sort gives.
  if (any(!is.na(pmatch(...names(), "index.return")))) {
    return(sort(as_plain(x), decreasing, na.last, ...))
  }
  sorted <- ascending(x)
  if (is.logical(x)) sorted <- apply_each("as.logical", sorted)
  if (decreasing) sorted <- rev(sorted)
  if (is.na(na.last) || length(sorted) == length(x)) {
    return(sorted)
  }
  if (na.last) concatenate(sorted, x[is.na(x)]) else concatenate(x[is.na(x)], sorted)
}

trimmed_mean <- function(x, trim, na.rm) {
  if (!na.rm && anyNA(x)) {
    return(NA_real_)
  }
  if (trim >= 0.5) {
    return(stats::median(x, na.rm = TRUE))
  }
  sorted <- ascending(x)
  cut <- floor(length(sorted) * trim)
  mean(strided_slice(sorted, cut, 1, length(sorted) - 2 * cut))
}

#' @importFrom stats median
#' @export
median.gpu_vector <- function(x, na.rm = FALSE, ...) {
  if (has_stray_class(x)) {
    return(median(unclass(x), na.rm, ...))
  }
  if (!check_flag(na.rm, "na.rm") && anyNA(x)) {
    return(NA_real_)
  }
  sorted <- ascending(x)
  middle <- (length(sorted) + 1) / 2
  if (length(sorted) == 0) NA_real_ else mean(values_at(sorted, c(floor(middle), ceiling(middle))))
}

#' @importFrom stats quantile
#' @export
quantile.gpu_vector <- function(x, probs = seq(0, 1, 0.25), na.rm = FALSE, names = TRUE, type = 7,
                                ...) {
  if (has_stray_class(x)) {
    return(quantile(unclass(x), as_plain(probs), na.rm, names, type, ...))
  }
  type <- check_count(type, "type", most = 9)
  if (!check_flag(na.rm, "na.rm") && anyNA(x)) {
    fail("`x` has missing values. Use `na.rm = TRUE` to leave them out.")
  }
  probs <- as_plain(probs)
  # stats checks the probabilities and names them.
  result <- stats::quantile(0, probs, names = names, ...)
  result[] <- sorted_quantiles(ascending(x), pmin(pmax(probs, 0), 1), type)
  result
}

sorted_quantiles <- function(sorted, probs, type = 7) {
  n <- length(sorted)
  place <- quantile_place(n, probs, type)
  below <- values_at(sorted, pmin(pmax(place$rank, 1), n))
  above <- values_at(sorted, pmin(pmax(place$rank + 1, 1), n))
  # A neighbour with no weight is left out, since it may be infinite.
  blend <- (1 - place$weight) * below + place$weight * above
  ifelse(place$weight == 0 | below == above, below, ifelse(place$weight == 1, above, blend))
}

# Returns the rank at or below each quantile, and the weight of the next one, in the nine
# definitions of Hyndman and Fan (1996) that ?quantile lists.
quantile_place <- function(n, probs, type) {
  if (type <= 3) {
    position <- n * probs - (type == 3) / 2
    rank <- floor(position)
    weight_at_step <- switch(type, 0, 0.5, rank %% 2)
    return(list(rank = rank, weight = ifelse(position > rank, 1, weight_at_step)))
  }
  alpha <- c(0, 1 / 2, 0, 1, 1 / 3, 3 / 8)[type - 3]
  beta <- if (type == 4) 1 else alpha
  position <- alpha + probs * (n + 1 - alpha - beta)
  # As in stats, all but type 7 take a position within rounding error of a rank to be that rank.
  tolerance <- if (type == 7) 0 else 4 * .Machine$double.eps
  rank <- floor(position + tolerance)
  list(rank = rank, weight = ifelse(position - rank < tolerance, 0, position - rank))
}

# Each branch fills in the summary of a few plain values, which has the right names and class.
#' @export
summary.gpu_vector <- function(object, ..., digits, quantile.type = 7) {
  if (has_stray_class(object)) {
    plain <- function(...) summary(unclass(object), ..., quantile.type = quantile.type)
    return(if (missing(digits)) plain(...) else plain(..., digits = digits))
  }
  if (is.logical(object)) {
    total <- reduce_vector(object, "sum")
    counts <- c(total$count - total$value, total$value, length(object) - total$count)
    result <- summary(c(FALSE, TRUE, NA)[counts > 0])
    result[-1] <- as_counts(counts[counts > 0])
    return(result)
  }
  type <- check_count(quantile.type, "quantile.type", most = 9)
  sorted <- ascending(object)
  values <- append(sorted_quantiles(sorted, 0:4 / 4, type), mean(sorted), after = 3)
  n_na <- length(object) - length(sorted)
  result <- summary(c(0, if (n_na > 0) NA))
  result[] <- c(if (missing(digits)) values else signif(values, digits), if (n_na > 0) n_na)
  result
}

as_counts <- function(counts) {
  if (all(counts <= .Machine$integer.max)) as.integer(counts) else counts
}
