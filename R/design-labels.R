# This file makes labels of values, and factors of them. None depends on the locale or on any
# option.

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
  # Adding 0 turns a negative zero into a positive one.
  labels <- sprintf("%.0f", x + 0)
  fractional <- which(x != round(x))
  labels[fractional] <- formatC(
    x[fractional],
    digits = 15, width = 1, format = "fg", decimal.mark = "."
  )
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
  fractional <- which(micro %% 1e6 > 0)
  decimals <- sub("0+$", "", sprintf(".%06.0f", micro[fractional]))
  labels[fractional] <- paste0(labels[fractional], decimals)
  twice <- if (!reads_as_released()) which_ambiguous_times(whole, at)
  if (length(twice) > 0) labels[twice] <- paste(labels[twice], format(at(whole[twice]), "%z"))
  sub(" 00:00:00$", "", labels)
}

# Finds the `seconds` whose local time occurs twice, because the clocks are put back. `at` converts
# seconds to POSIXlt.
which_ambiguous_times <- function(seconds, at) {
  clock <- function(seconds) {
    time <- at(seconds)
    86400 * as.double(as.Date(time)) + 3600 * time$hour + 60 * time$min + time$sec
  }
  days <- 86400 * floor(seconds / 86400)
  distinct <- unique(days[is.finite(days)])
  put_back <- 3 * 86400 - (clock(distinct + 2 * 86400) - clock(distinct - 86400))
  put_back <- put_back[match(days, distinct)]
  near <- which(put_back > 0)
  repeats <- function(sign) clock(seconds[near] + sign * put_back[near]) == clock(seconds[near])
  near[repeats(1) | repeats(-1)]
}

# This is match() for labels, where a number may be written in two ways ("007" and "7", "1e+05" and
# "100000") so long as neither side uses both.
match_labels <- function(labels, table) {
  found <- match(labels, table, incomparables = NA)
  if (anyNA(found)) {
    numbers <- function(x) {
      # factor() writes its levels with the session's decimal mark.
      value <- suppressWarnings(as.numeric(sub(getOption("OutDec"), ".", x, fixed = TRUE)))
      replace(value, which(abs(value) >= 2^53 | value %in% value[duplicated(value)]), NA)
    }
    unmatched <- is.na(found)
    distinct <- unique(table)
    respelt <- distinct[match(numbers(labels)[unmatched], numbers(distinct), incomparables = NA)]
    # Version 0.5.0 wrote out midnight in ids that were times.
    respelt[is.na(respelt)] <- paste(labels[unmatched][is.na(respelt)], "00:00:00")
    found[unmatched] <- match(respelt, table, incomparables = NA)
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

# The level that addNA() makes is a level like any other.
name_missing_level <- function(x) {
  if (is.factor(x) && anyNA(levels(x))) attr(x, "levels")[is.na(levels(x))] <- "NA"
  x
}

# This is factor(x), with key_labels() in the order of order_labels(). Only distinct values become
# text.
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
