# The case and order of labels, by rules that are the same in every locale.

# Latin-1, Latin Extended-A, Greek and Cyrillic. In Extended-A each small letter follows its capital.
capital_letters <- list(
  apart = c(0x41:0x5A, 0xC0:0xD6, 0xD8:0xDE, 0x391:0x3A1, 0x3A3:0x3A9, 0x410:0x42F),
  adjacent = c(seq(0x100, 0x12E, 2), seq(0x139, 0x147, 2), seq(0x14A, 0x176, 2), 0x179, 0x17B, 0x17D)
)

lower_case <- function(x) {
  small <- c(capital_letters$apart + 32, capital_letters$adjacent + 1)
  chartr(intToUtf8(unlist(capital_letters)), intToUtf8(small), x)
}

# The letters from U+00DF to U+017E without their accents. A dot keeps the character as it is.
base_letters <- paste0(
  "saaaaaaaceeeeiiiidnooooo.ouuuuy.y",
  "aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii..jjkkklllllllllln",
  "nnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzz"
)

# The order of the Unicode Collation Algorithm, which English locales follow, for ordinary text:
# spaces and marks, then digits, then letters. Accents and then case break ties, small letters first.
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
