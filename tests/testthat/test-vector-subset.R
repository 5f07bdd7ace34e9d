test_backends("indexing agrees with R", on = main_backends(), precisions = both_precisions, {
  withr::local_seed(1)
  for (n in awkward_lengths) {
    x <- sample_values(n, c(NA, NaN))
    v <- gpu_vector(x)
    indices <- list(
      sample(n), c(1, n, n + 1, NA, 1), c(0, 2.9, 0.5, NA), 0, integer(), NA_real_, c(Inf, -Inf, 1),
      -1, c(-n, 0, -n, -2.5, -n - 9), -seq_len(n), x > 0, TRUE, FALSE, NA, c(TRUE, NA, FALSE),
      logical(), rep(TRUE, n + 2)
    )
    for (i in indices) {
      label <- paste(n, "values at", toString(head(i)))
      expect_resident(v[i], x[i], label = label)
      expect_resident((v > 0)[gpu_vector(i)], (x > 0)[i], label = label)
    }
  }
})

test_that("unusual indices are read as R reads them, or refused", {
  x <- c(5, 6, 7)
  v <- gpu_vector(x)
  for (i in list(NULL, factor(c("b", "a")), matrix(1:2), c(a = 3))) expect_resident(v[i], x[i])
  expect_resident(v[], x)
  expect_resident(v[2, drop = FALSE], 6)
  expect_same(list(v[[3]], v[[gpu_vector(1)]], (v > 5)[[2]]), list(7, 5, TRUE))
  for (i in list(c(-1, 1), c(-1, NA), gpu_vector(c(-1, 2)))) expect_error(v[i], "cannot be mixed")
  for (i in list(0, 4, NA, 1:2, "a")) expect_error(v[[i]], "one position from 1 to 3")
  expect_error(v["a"], "has no names")
  expect_error(v[list(1)], "not a list")
  expect_error(v[1, ], "takes one index")
  expect_error(v[1, 1] <- 0, "takes one index")
  expect_error(head(v, NA), "`n` must be a whole number")
  expect_error(rep_len(v, -1), "`length.out` must be")
  expect_error(rep_len(v[0], 2), "empty vector")
})

test_backends("ends, reversal and repetition agree with R", precisions = both_precisions, {
  withr::local_seed(2)
  for (n in awkward_lengths) {
    x <- sample_values(n, NA)
    v <- gpu_vector(x)
    expect_resident(rev(v), rev(x))
    expect_resident(rep_len(v > 0, 2.5 * n), rep_len(x > 0, 2.5 * n))
    for (count in c(0, 6, -2, Inf)) {
      expect_resident(head(v, count), head(x, count))
      expect_resident(tail(v, count), tail(x, count))
    }
  }
})

test_backends("sorting agrees with R", on = main_backends(), precisions = both_precisions, {
  withr::local_seed(3)
  samples <- lapply(awkward_lengths, sample_values, special_values)
  for (x in c(samples, list(c(NaN, NA), c(TRUE, NA, FALSE, TRUE)))) {
    v <- gpu_vector(x)
    for (na.last in c(NA, TRUE, FALSE)) {
      for (decreasing in c(FALSE, TRUE)) {
        want <- x[order(x, decreasing = decreasing, na.last = na.last, method = "shell")]
        expect_resident(sort(v, decreasing, na.last), want)
      }
    }
  }
  v <- gpu_vector(c(3, 1, 2))
  expect_identical(storage_of(sort(v[1:4], na.last = TRUE)), precision)
  expect_identical(sort(v, index.return = TRUE), list(x = c(1, 2, 3), ix = c(2L, 3L, 1L)))
  expect_error(sort(v, na.last = "keep"), "`na.last` must be")
})
