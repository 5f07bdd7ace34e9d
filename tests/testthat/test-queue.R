test_backends("a recording runs once for each replay, and not while it is recorded", {
  x <- sin(1:70001)
  for (times in c(0, 1, 5)) {
    rotated <- .Call(C_replay_rotation, x, times)
    expect_identical(as.vector(rotated), x[(seq_along(x) + times - 1) %% length(x) + 1])
    expect_match(attr(rotated, "refusal"), "only copies and launches")
  }
})
