reference <- new.env()
source(test_path("reference", "score.R"), reference)
source(test_path("reference", "conventions.R"), reference)
observe <- reference$observe

ours <- function(name) getExportedValue("gpubayes", paste0("gpu_", name))

# Returns each combination of the flags that a d, p or q function takes.
flag_sets <- function(name) {
  both <- c(TRUE, FALSE)
  flags <- if (startsWith(name, "d")) list(log = both) else list(lower.tail = both, log.p = both)
  .mapply(list, expand.grid(flags), NULL)
}

# Tests which elements differ in kind (NA, NaN, infinite) or by more than a relative tolerance.
differing <- function(got, want, tolerance) {
  close <- got == want | (is.finite(want) & abs(got - want) <= tolerance * abs(want))
  which(is.na(got) != is.na(want) | is.nan(got) != is.nan(want) | (!is.na(close) & !close))
}

expect_close <- function(got, want, tolerance, inputs = NULL, label = NULL) {
  bad <- utils::head(differing(got, want, tolerance), 5)
  table <- do.call(cbind, c(inputs, list(got = got, want = want)))[bad, , drop = FALSE]
  shown <- c(label, utils::capture.output(print(table, digits = 17)))
  testthat::expect(length(got) == length(want) && !length(bad), paste(shown, collapse = "\n"))
}

# This uses the Dvoretzky-Kiefer-Wolfowitz bound, which true uniforms break with probability 1e-6.
expect_uniform <- function(u, label = NULL) {
  n <- length(u)
  distance <- max(abs(sort(u, na.last = TRUE) - (seq_len(n) - 0.5) / n)) + 0.5 / n
  testthat::expect_lt(distance, sqrt(log(2 / 1e-6) / (2 * n)), label)
}

to_float <- function(x) readBin(writeBin(x, raw(), size = 4), "double", length(x), size = 4)
