# This file processes long data in chunks, in bounded memory.

# A chunk has enough values that its fixed cost is small.
chunk_values <- 2^19

# Less garbage than this many values is not worth the time of a collection.
min_garbage <- 2^22

# Calls fun(indices) for consecutive chunks of 1:count, where each index stands for `width` values.
map_chunks <- function(count, width, fun) {
  size <- max(1, chunk_values %/% width)
  lapply(seq(1, by = size, length.out = ceiling(count / size)), function(first) {
    fun(first:min(count, first + size - 1))
  })
}

# R lets garbage grow to a multiple of the live data. The function returned is told how many values
# are about to be made, and collects the young garbage once they outnumber half the data's rows.
garbage_collector <- function(rows) {
  made <- 0
  function(values) {
    made <<- made + values
    if (made > max(rows / 2, min_garbage)) {
      gc(full = FALSE)
      made <<- values
    }
  }
}

# This is called after a step whose temporaries are as long as the data.
collect_garbage <- function(rows) {
  if (rows > min_garbage) gc(full = FALSE)
}

# Returns at most `most` of the numbers up to `count`, evenly spaced from the first to the last.
thin_rows <- function(count, most) {
  round(seq(1, count, length.out = min(count, most)))
}
