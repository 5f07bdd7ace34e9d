# This is Philox4x32-10 in plain R, as an independent check. Words are doubles below 2^32.

xor_words <- function(a, b) {
  65536 * bitwXor(a %/% 65536, b %/% 65536) + bitwXor(a %% 65536, b %% 65536)
}

multiply_words <- function(a, b) {
  upper <- (a %/% 65536) * b
  rest <- (a %% 65536) * b + (upper %% 65536) * 65536
  list(high = upper %/% 65536 + rest %/% 2^32, low = rest %% 2^32)
}

philox <- function(counter, key) {
  for (round in 1:10) {
    a <- multiply_words(counter[[1]], 0xD2511F53)
    b <- multiply_words(counter[[3]], 0xCD9E8D57)
    counter <- list(
      xor_words(xor_words(b$high, counter[[2]]), key[1]), b$low,
      xor_words(xor_words(a$high, counter[[4]]), key[2]), a$low
    )
    key <- (key + c(0x9E3779B9, 0xBB67AE85)) %% 2^32
  }
  counter
}

# Returns the two uniforms behind each of n paired draws after set.seed(seed), and which of the pair
# it is.
paired_uniforms <- function(n, seed) {
  parts <- withr::with_seed(seed, floor(stats::runif(4) * 65536))
  i <- seq_len(n) - 1
  key <- c(parts[3] * 65536 + parts[4], parts[1] * 65536 + parts[2])
  words <- philox(list(0, 0, 32 * (i %/% 64) + i %% 32, 0), key)
  uniform <- function(high, low) (high * 2^20 + low %/% 2^12 + 0.5) / 2^52
  list(
    first = uniform(words[[1]], words[[2]]), second = uniform(words[[3]], words[[4]]),
    is_first = i %% 64 < 32
  )
}
