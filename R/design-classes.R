# This file reads columns whose class changes what their values mean, without loading the class's
# package.

# Missing codes become NA, 64-bit integers doubles, and POSIXlt becomes POSIXct. Value labels stay
# on their codes. A column of any other class is returned as it is.
read_class <- function(x, name) {
  if (!is.object(x)) {
    x
  } else if (inherits(x, "integer64")) {
    integer64_numbers(x)
  } else if (inherits(x, "POSIXlt")) {
    as.POSIXct(x)
  } else if (inherits(x, "Surv")) {
    censoring_matrix(x, name)
  } else if (is_labelled(x)) {
    read_labelled(x, name)
  } else {
    x
  }
}

# Returns the numbers that 64-bit integers or labelled codes stand for, with their names and
# dimensions. Anything else is returned as it is.
plain_numbers <- function(x, name) {
  if (!is.object(x) || !(inherits(x, "integer64") || is_labelled(x))) {
    return(x)
  }
  `attributes<-`(read_class(x, name), shape_of(x))
}

# Each value is 2^32 * high + low, where `low` is not negative. Both are NA for a missing value.
integer64_halves <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  words <- as.double(readBin(bytes, "integer", 2 * length(x), endian = "little"))
  # R's missing integer has the bits of -2^31, and bit64's has those of -2^63.
  words[is.na(words)] <- -2^31
  dim(words) <- c(2, length(x))
  missing <- words[2, ] == -2^31 & words[1, ] == 0
  words[, missing] <- NA
  list(high = words[2, ], low = words[1, ] + 2^32 * (words[1, ] < 0))
}

integer64_numbers <- function(x) {
  halves <- integer64_halves(x)
  structure(2^32 * halves$high + halves$low, dim = dim(x), dimnames = dimnames(x))
}

# Ids that doubles cannot hold become a factor of their digits, in the order of the numbers.
integer64_ids <- function(x) {
  halves <- integer64_halves(x)
  numbers <- 2^32 * halves$high + halves$low
  if (!any(abs(numbers) >= 2^53, na.rm = TRUE)) {
    return(numbers)
  }
  rows <- order(halves$high, halves$low, na.last = NA, method = "radix")
  is_first <- c(TRUE, diff(halves$high[rows]) != 0 | diff(halves$low[rows]) != 0)
  firsts <- rows[is_first]
  sign <- sign(numbers[firsts])
  # Since 2^32 is 4294 * 10^6 + 967296, this splits off the last six digits without rounding.
  rest <- sign * (967296 * halves$high[firsts] + halves$low[firsts])
  millions <- sign * 4294 * halves$high[firsts] + rest %/% 1e6
  labels <- sprintf("%.0f%06.0f", sign * millions, rest %% 1e6)
  labels[millions == 0] <- key_labels(numbers[firsts][millions == 0])
  as_factor(replace(rep(NA_integer_, length(x)), rows, cumsum(is_first)), labels)
}

time_class <- function(x) {
  intersect(class(x), c("Date", "POSIXct", "difftime"))[1]
}

# Gives times the class, zone and unit of those in `like`. A date begins at midnight in that zone,
# and a time falls on the date that its own zone shows. Other values are returned as they are.
convert_time <- function(values, like) {
  to <- time_class(like)
  if (is.na(to)) {
    return(values)
  }
  zone <- c(attr(like, "tzone"), "")[1]
  if (to != "difftime" && (is.character(values) || is.factor(values))) {
    values <- parse_iso_times(values, if (to == "Date") "UTC" else zone)
  }
  switch(paste(time_class(values), "to", to),
    "difftime to difftime" = {
      unit <- attr(like, "units")
      as.difftime(as.double(values, units = unit), units = unit)
    },
    "POSIXct to Date" = as.Date(as.POSIXlt(values)),
    "Date to POSIXct" = {
      days <- unique(values)
      as.POSIXct(format(days), zone, format = "%Y-%m-%d")[match(values, days)]
    },
    "POSIXct to POSIXct" = .POSIXct(as.double(values), zone),
    values
  )
}

# Only text that starts with the year is unambiguous. Any other is returned as it is.
parse_iso_times <- function(text, zone) {
  distinct <- as.character(unique(text))
  pattern <- "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9.]+)?)?$"
  clock <- c(" 00:00:00", ":00", "")[findInterval(nchar(distinct), c(11, 17)) + 1]
  full <- paste0(chartr("T", " ", distinct), clock)
  times <- as.POSIXct(full, zone, format = "%Y-%m-%d %H:%M:%OS")
  is_read <- is.na(distinct) | (grepl(pattern, distinct) & !is.na(times))
  if (all(is_read)) times[match(text, distinct)] else text
}
