# These tests add the graph's nodes directly, to reach each way of running them.

node_call <- function(name, inputs, data, size) {
  new_traced(add_node(name, vapply(inputs, node_of, 1L), as.integer(data)), as.integer(size))
}

# Each takes traced or plain vectors.
matrix_nodes <- local({
  either <- function(name, plain, size) {
    function(..., data) {
      inputs <- list(...)
      if (!any_traced(inputs)) {
        return(c(plain(data, ...)))
      }
      node_call(name, inputs, data, size(data, ...))
    }
  }
  square <- function(a, n) matrix(a, n[1])
  list(
    product = either(
      "product", function(n, a, b) matrix(a, n[1]) %*% matrix(b, n[2]), function(n, ...) n[1] * n[3]
    ),
    chol = either("chol", function(n, a) chol(square(a, n)), function(n, a) n^2),
    backsolve = either(
      "backsolve", function(n, r, b) backsolve(square(r, n), square(b, n), transpose = n[2] == 1),
      function(n, r, b) length(b)
    ),
    solve = either(
      "solve", function(n, a, b) solve(square(a, n), square(b, n)), function(n, a, b) length(b)
    ),
    determinant = either(
      "determinant", function(n, a) unlist(determinant(square(a, n))), function(n, a) 2
    )
  )
})

# Returns `count` values that all differ and depend on x.
spread <- function(x, count) {
  sin(x[rep_len(seq_along(x), count)] + seq_len(count)^2 %% (2 * pi))
}

all_matrix_nodes <- function(x, n, columns) {
  a <- spread(x, n^2)
  b <- spread(2 * x, n * columns)
  dominant <- a + c(diag(n + 1, n))
  exchanged <- a + c(diag(n + 1, n)[n:1, ])
  node <- function(name, ...) matrix_nodes[[name]](...)
  c(
    node("product", a, b, data = c(n, n, columns)), node("chol", dominant, data = n),
    node("backsolve", dominant, b, data = c(n, 0)), node("backsolve", dominant, b, data = c(n, 1)),
    node("solve", exchanged, b, data = n), node("determinant", exchanged, data = n),
    node("determinant", -dominant, data = n)
  )
}

weighted <- function(values) {
  sum(values * cos(seq_along(values)))
}

# Returns the history of a state that body(state, input) updates, and then its last value.
recur <- function(body, initial, inputs, steps) {
  width <- length(inputs) / steps
  if (!is_traced(inputs)) {
    states <- Reduce(body, split(inputs, rep(1:steps, each = width)), initial, accumulate = TRUE)
    return(c(unlist(states), states[[steps + 1]]))
  }
  size <- length(initial)
  loop <- node_call("loop", list(), steps, 1)
  state <- node_call("carry", list(loop, initial), 0, size)
  input <- node_call("step", list(loop, inputs), c(0, width, width), width)
  end <- node_call("end", list(loop, state, body(state, input)), 0, 1)
  c(node_call("history", list(end), 0, size * (steps + 1)), node_call("last", list(end), 0, size))
}

graph_points <- matrix(sin(1:15), 3)

test_backends("matrix nodes have R's values and gradients", {
  expect_traced(function(x) {
    weighted(c(all_matrix_nodes(x, 1, 1), all_matrix_nodes(x, 3, 7), all_matrix_nodes(x, 70, 2)))
  }, graph_points)
  expect_traced(function(x) {
    weighted(matrix_nodes$product(spread(x, 2000), spread(-x, 3000), data = c(2, 1000, 3))) / 100
  }, graph_points)
})

test_backends("recurrences are right whether their bodies are unrolled or not", {
  with_matrices <- function(n) {
    function(x) {
      body <- function(state, input) {
        values <- all_matrix_nodes(state * input[1] + x[2], n, 1)
        (rev(values)[seq_along(state)] + weighted(values) + sum(input)) / 20
      }
      weighted(recur(body, x[1:2], spread(x, 18), 9))
    }
  }
  expect_traced(with_matrices(2), graph_points)
  expect_traced(with_matrices(9), graph_points)
  expect_traced(function(x) {
    squash <- function(state, input) tanh(state * x[1] + input)
    wide <- recur(squash, spread(x, 700), spread(-x, 3500), 5)
    shifted <- recur(function(state, input) c(input, state[1:2]), x, spread(x, 6), 6)
    long <- recur(function(state, input) state * x[1] / 2 + input, 1, spread(x, 3000), 3000)
    once <- recur(function(state, input) state * input, x, exp(x), 1)
    weighted(c(wide, shifted, long, once)) / 10
  }, graph_points)
})

test_backends("a recurrence has the same gradient in the form that many chains take", {
  fun <- function(x) {
    body <- function(state, input) c(tanh(state[2] * x[1] + input[1]), state[1] + input[2]^2)
    weighted(recur(body, x[2:3], spread(x, 10), 5))
  }
  many <- traced_at(fun, graph_points[, rep_len(1:5, 8192)])
  expect_equal(many$log_density[8186:8190], apply(graph_points, 2, fun), tolerance = 1e-12)
  gradient <- apply(graph_points, 2, finite_gradient, fun = fun)
  expect_equal(many$gradient[, 8186:8190], gradient, tolerance = 1e-8)
})

test_backends("a missing value in a branch that is not taken leaves the gradient finite", {
  expect_traced(function(x) {
    a <- spread(x, 9) + c(diag(4, 3))
    b <- c(1, 2, 3, NA, 5, 6) * x[1]
    product <- matrix_nodes$product(a, b, data = c(3, 3, 2))
    solved <- matrix_nodes$backsolve(a, b, data = c(3, 1))
    weighted(ifelse(1:6 <= 3, product + solved, 0))
  }, graph_points)
})

test_backends("sums by group and by column are right over many rows", {
  rows <- 20000
  first <- (seq_len(rows)^2 %% 37) + 1
  second <- rep_len(1:50, rows)
  columns <- matrix(cos(seq_len(3 * rows)), rows)
  expect_traced(function(x) {
    slopes <- spread(2 * x, 40)[first] * columns[, 1] + x[first %% 2 + 1]
    mean(tanh(spread(x, 40)[first] + slopes + spread(-x, 50)[second] + columns %*% x))
  }, graph_points)
})

test_that("a value cannot leave its loop", {
  with_graph({
    x <- new_traced(add_node("state", data = 1), 1L)
    state <- node_call("carry", list(node_call("loop", list(), 3, 1), x), 0, 1)
    expect_error(evaluate_nodes(model_nodes(x, state, list(x)), matrix(1)), "outside that loop")
  })
})
