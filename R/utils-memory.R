# This file rejects results that would not fit in memory.

check_storage <- function(values, what, advice) {
  limit <- min(8 * .Machine$integer.max, .Call(C_usable_memory))
  if (8 * values > limit) {
    fail(
      "Keeping ", what, " would take ", gigabytes(8 * values), " GB; the limit is ",
      gigabytes(limit), " GB.\n", advice
    )
  }
}

gigabytes <- function(bytes) {
  big_number(if (bytes < 1e10) signif(bytes / 1e9, 2) else round(bytes / 1e9))
}

check_size <- function(rows, columns, advice) {
  what <- paste(big_number(rows), "by", big_number(columns), "numbers")
  check_storage(as.double(rows) * columns, what, advice)
}
