# This file changes the case of labels and sorts them, by rules that are the same in every locale.

# These are the Latin, Greek and Cyrillic capitals. Each lower-case letter is 32 code points after
# its capital, or next to it.
capital_letters <- list(
  apart = c(0x41:0x5A, 0xC0:0xD6, 0xD8:0xDE, 0x391:0x3A1, 0x3A3:0x3A9, 0x410:0x42F),
  adjacent = unlist(Map(seq, c(0x100, 0x139, 0x14A, 0x179), c(0x12E, 0x147, 0x176, 0x17D), 2))
)

lower_case <- function(x) {
  small <- c(capital_letters$apart + 32, capital_letters$adjacent + 1)
  chartr(intToUtf8(unlist(capital_letters)), intToUtf8(small), x)
}

# These are the letters from U+00DF to U+017E without their accents. A dot keeps the character as it
# is.
base_letters <- paste0(
  "saaaaaaaceeeeiiiidnooooo.ouuuuy.y",
  "aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii..jjkkklllllllllln",
  "nnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzz"
)

# Orders ordinary text as the Unicode Collation Algorithm and English locales do: spaces and
# punctuation, then digits, then letters. Ties go to the unaccented, and then to lower case.
order_labels <- function(labels) {
  if (reads_as_released()) {
    return(order(labels))
  }
  labels <- enc2utf8(labels)
  marks <- utf8ToInt("\t _-\u2013,;:!?.'\u2019\"()[]{}@*/\\&#%`^+<=>|~$\u00a3\u00a5\u20ac")
  bases <- utf8ToInt(base_letters)
  is_accented <- bases != utf8ToInt(".")
  from <- c(marks, 0xDE + which(is_accented))
  to <- c(seq_along(marks), bases[is_accented])
  # chartr() would take a hyphen for a range anywhere but at the start.
  first <- order(from != utf8ToInt("-"))
  small <- lower_case(labels)
  plain <- chartr(intToUtf8(from[first]), intToUtf8(to[first]), small)
  order(plain, small, labels, decreasing = c(FALSE, FALSE, TRUE), method = "radix")
}
