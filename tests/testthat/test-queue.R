test_backends("a recording runs once for each replay, and not while it is recorded", {
  x <- sin(1:70001)
  for (times in c(0, 1, 5)) {
    doubled <- .Call(C_replay_doubling, x, times)
    expect_identical(as.vector(doubled), x * 2^times)
    expect_match(attr(doubled, "refusal"), "only copies and launches")
  }
})
