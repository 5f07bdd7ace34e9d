# The labels of values, and factors made of them. None depends on the locale or on any option.

# A number has the same label as an integer and as a double, and a time's label does not depend on
# the other times.
key_labels <- function(x) {
  x <- without_labels(if (inherits(x, "integer64")) integer64_ids(x) else x)
  if (inherits(x, "POSIXt")) {
    return(time_labels(as.POSIXct(x)))
  }
  if (inherits(x, "AsIs")) oldClass(x) <- setdiff(oldClass(x), "AsIs")
  if (!is.double(x) || (is.object(x) && class(x)[1] != "difftime")) {
    return(as.character(x))
  }
  x <- as.vector(unclass(x))
  # Adding 0 takes the sign from a negative zero.
  labels <- sprintf("%.0f", x + 0)
  broken <- which(x != round(x))
  labels[broken] <- formatC(x[broken], digits = 15, width = 1, format = "fg", decimal.mark = ".")
  replace(labels, is.na(x), NA)
}

# A label has a fraction of a second, or an offset from UTC, only where its time needs that.
time_labels <- function(x) {
  at <- function(seconds) as.POSIXlt(.POSIXct(seconds, attr(x, "tzone")[1]))
  seconds <- as.vector(unclass(x), "double")
  whole <- floor(seconds)
  micro <- if (reads_as_released()) 0 * whole else round((seconds - whole) * 1e6)
  whole[which(micro == 1e6)] <- whole[which(micro == 1e6)] + 1
  labels <- format(at(whole), "%Y-%m-%d %H:%M:%S")
  broken <- which(micro %% 1e6 > 0)
  labels[broken] <- paste0(labels[broken], sub("0+$", "", sprintf(".%06.0f", micro[broken])))
  twice <- if (!reads_as_released()) which_shown_twice(whole, at)
  if (length(twice) > 0) labels[twice] <- paste(labels[twice], format(at(whole[twice]), "%z"))
  sub(" 00:00:00$", "", labels)
}

# Which of these `seconds` share their reading of the clock with another instant. `at` gives the
# POSIXlt of any seconds.
which_shown_twice <- function(seconds, at) {
  clock <- function(seconds) {
    time <- at(seconds)
    86400 * as.double(as.Date(time)) + 3600 * time$hour + 60 * time$min + time$sec
  }
  days <- 86400 * floor(seconds / 86400)
  distinct <- unique(days[is.finite(days)])
  put_back <- 3 * 86400 - (clock(distinct + 2 * 86400) - clock(distinct - 86400))
  put_back <- put_back[match(days, distinct)]
  near <- which(put_back > 0)
  is_twin <- function(sign) clock(seconds[near] + sign * put_back[near]) == clock(seconds[near])
  near[is_twin(1) | is_twin(-1)]
}

# match() for labels, where a number may be written in two ways ("007" and "7", "1e+05" and
# "100000") so long as neither side uses both.
match_labels <- function(labels, table) {
  found <- match(labels, table, incomparables = NA)
  if (anyNA(found)) {
    numbers <- function(x) {
      # factor() writes its levels with the session's decimal mark.
      value <- suppressWarnings(as.numeric(sub(getOption("OutDec"), ".", x, fixed = TRUE)))
      replace(value, which(abs(value) >= 2^53 | value %in% value[duplicated(value)]), NA)
    }
    open <- is.na(found)
    distinct <- unique(table)
    twin <- distinct[match(numbers(labels)[open], numbers(distinct), incomparables = NA)]
    # Version 0.5.0 wrote out midnight in ids that were times.
    twin[is.na(twin)] <- paste(labels[open][is.na(twin)], "00:00:00")
    found[open] <- match(twin, table, incomparables = NA)
  }
  found
}

as_factor <- function(codes, levels) {
  attributes(codes) <- list(levels = levels, class = "factor")
  codes
}

drop_unused <- function(x) {
  used <- tabulate(x, nlevels(x)) > 0
  if (all(used)) x else structure(cumsum(used)[x], levels = levels(x)[used], class = class(x))
}

# factor(x), with key_labels() in the order of order_labels(). Only distinct values become text.
label_factor <- function(x) {
  x <- without_labels(if (inherits(x, "integer64")) integer64_ids(x) else x)
  if (is.factor(x)) {
    return(drop_unused(x))
  }
  # Counting small whole numbers is several times faster than hashing them.
  if (is_small_codes(x)) {
    used <- tabulate(x, max(x)) > 0
    return(as_factor(cumsum(used)[x], as.character(which(used))))
  }
  distinct <- if (is.object(x)) x[!duplicated(as.vector(unclass(x)))] else unique(as.vector(x))
  distinct <- distinct[!is.na(distinct)]
  distinct <- distinct[if (is.character(x)) order_labels(distinct) else order(unclass(distinct))]
  labels <- key_labels(distinct)
  levels <- unique(labels)
  as_factor(match(labels, levels)[match(unclass(x), unclass(distinct))], levels)
}

is_small_codes <- function(x) {
  is.integer(x) && !is.object(x) && length(x) > 0 && !anyNA(x) && min(x) > 0 &&
    max(x) <= 2 * length(x)
}
