# The labels of values, and factors made of them. None depends on the locale or on any option.

# A number has the same label as an integer and as a double, and a time's label does not depend on
# the other times.
key_labels <- function(x) {
  x <- without_labels(if (inherits(x, "integer64")) integer64_ids(x) else x)
  if (inherits(x, "POSIXt")) {
    return(sub(" 00:00:00$", "", format(x, "%Y-%m-%d %H:%M:%S")))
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
