# Fits and checkpoints of version 0.5.0 go on reading columns as that version did.
#
# That version sorted labels by the session's collation, wrote numbers by its options, took missing
# codes and labelled values for numbers, and read `||` as lme4 does.

reader_state <- list2env(list(released = FALSE))

reads_as_released <- function() {
  reader_state$released
}

with_released_reading <- function(code, released = TRUE) {
  before <- reader_state$released
  on.exit(reader_state$released <- before)
  reader_state$released <- released
  code
}

# A coding stores this as its `reader`.
reader_version <- function() {
  if (!reads_as_released()) 2L
}

with_reading_of <- function(coding, code) {
  with_released_reading(code, is.null(coding[["reader"]]))
}
