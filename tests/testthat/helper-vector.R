# These lengths are on both sides of the size of a SIMD pack, of a block and of a thread's share.
awkward_lengths <- c(0, 1, 63, 64, 65, 2049, 100003)

special_values <- c(
  NA, NaN, Inf, -Inf, 0, -0, 1, -1, 2, -2, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, -0.7, 3, 7, -7.25, 100,
  1e-10, 12345.678, 1e15, 1e300, -1e300, 1e-300
)

# Returns the values as this precision holds them. A trip through float would turn NA into NaN.
stored <- function(x, precision = gpu_options()$precision) {
  if (precision == "single" && is.double(x)) {
    x[!is.na(x)] <- to_float(x[!is.na(x)]) # nolint: object_usage_linter.
  }
  x
}

# Returns normal values that the current precision holds exactly, about a tenth of them from
# `mixed_in`.
sample_values <- function(n, mixed_in = NULL) {
  x <- stats::rnorm(n)
  if (!is.null(mixed_in)) {
    places <- which(stats::runif(n) < 0.1)
    x[places] <- mixed_in[sample.int(length(mixed_in), length(places), replace = TRUE)]
  }
  stored(x)
}

# `got` is resident and holds `want`, rounded as it is stored. NA and NaN count as different.
expect_resident <- function(got, want, tolerance = 0, label = NULL, inputs = NULL) {
  label <- label %||% deparse1(substitute(got))
  values <- as.vector(got)
  if (!is_resident(got) || is.logical(values) != is.logical(want)) {
    return(testthat::fail(paste(label, "is not a resident vector of the right type")))
  }
  type <- storage_of(got)
  if (type == "single" && tolerance > 0) tolerance <- max(tolerance, 2^-23)
  want <- stored(want, type)
  if (identical(values, want)) {
    return(testthat::succeed())
  }
  expect_close(values, want, tolerance, inputs, label) # nolint: object_usage_linter.
}

# Unlike expect_identical(), this tells NA from NaN.
expect_same <- function(got, want, label = deparse1(substitute(got))) {
  show <- function(x) substr(deparse1(x, control = c("all", "digits17")), 1, 200)
  testthat::expect(identical(got, want), paste(label, "is", show(got), "and not", show(want)))
}

# Returns a call's value, and whether it warned.
with_warned <- function(code) {
  warned <- FALSE
  value <- withCallingHandlers(code, warning = function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  })
  list(value = value, warned = warned)
}
