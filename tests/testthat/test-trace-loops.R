points <- matrix(c(0.2, 0.5, 0.9, 0.7, 0.35, 0.6, 0.8, 0.3, 0.45, 0.15, 0.65, 0.55), 6)
steps <- 40
y <- sin(1:steps * 1.7) + cos(1:steps / 3)
gappy <- replace(y, c(1, 2, 9, 10, 31), NA)
wide <- matrix(cos(1:(3 * steps) * 2.3), steps)
group <- rep_len(c(1L, 3L, 2L, 2L, 3L), steps)

# The GPU would compile for each small case, so only the models below run there.
local_gpu_options(device = "cpu")

# nolint start: object_usage_linter.
# The names of the nodes that tracing `fun` adds.
nodes_of <- function(fun) {
  with_graph({
    trace_function(fun, list(x = new_traced(add_node("state", data = 6), 6L)), "fun")
    read_tape()$name
  })
}

expect_loops <- function(fun, count = 1, label = deparse1(body(fun))) {
  expect_equal(sum(nodes_of(fun) == "end"), count, label = label)
  expect_traced(fun, points, label)
}

# Each call is the body of a function of the state `s` and the step `t`, which starts from `x[1]`.
expect_bodies <- function(calls, count = 1, env = parent.frame()) {
  for (call in calls) {
    body <- bquote(Reduce(function(s, t) sum(.(call)) + s / 2, 4:steps, x[1]))
    expect_loops(function_of_x(body, env), count, deparse1(call))
  }
}
# nolint end

test_backends("hidden Markov models are one loop", on = main_backends(), {
  moves_of <- function(x) rbind(c(x[1], 1 - x[1]), c(1 - x[2], x[2]))
  expect_loops(function(x) {
    moves <- moves_of(x)
    forward <- function(state, value) {
      joint <- (state$p %*% moves) * dnorm(value, x[3:4], x[5:6])
      list(p = joint / sum(joint), total = state$total + log(sum(joint)))
    }
    Reduce(forward, y, list(p = c(0.5, 0.5), total = 0))$total
  })
  expect_loops(function(x) {
    moves <- log(moves_of(x))
    emissions <- sapply(1:2, function(k) dnorm(y, x[2 + k], x[4 + k], log = TRUE))
    forward <- function(logs, t) apply(logs + moves, 2, gpu_log_sum_exp) + emissions[t, ]
    gpu_log_sum_exp(Reduce(forward, 2:steps, emissions[1, ]))
  })
})

test_backends("a Kalman filter passes over missing observations", on = main_backends(), {
  start <- list(level = 0, variance = 10, total = 0)
  update <- function(state, value, x) {
    spread <- state$variance + x[1]
    gain <- state$variance / spread
    list(
      level = state$level + gain * (value - state$level), variance = state$variance * (1 - gain),
      total = state$total + dnorm(value, state$level, sqrt(spread), log = TRUE)
    )
  }
  expect_loops(function(x) {
    Reduce(init = start, x = seq_along(gappy), f = function(state, t) {
      state$variance <- state$variance + x[2]
      if (is.na(gappy[t])) {
        return(state)
      }
      update(state, gappy[t], x)
    })$total
  })
  expect_loops(function(x) {
    Reduce(init = start, x = gappy, f = function(state, value) {
      state$variance <- state$variance + x[2]
      Map(function(old, new) ifelse(is.na(value), old, new), state, update(state, value, x))
    })$total
  })
})

test_backends("a Kalman filter of matrices uses what was observed", on = main_backends(), {
  observed <- replace(wide, c(1, 41, 81, 7, 48, 60, 100), NA)
  expect_loops(function(x) {
    moves <- matrix(c(x[1], 0, x[2] / 2, x[3]), 2)
    loadings <- cbind(c(1, x[4], 0.5), c(0, 1, x[5]))
    advance <- function(state, t) {
      mean <- moves %*% state$mean
      variance <- moves %*% state$variance %*% t(moves) + diag(2)
      seen <- !is.na(observed[t, ])
      count <- sum(seen)
      if (count == 0) {
        return(list(mean = mean, variance = variance, total = state$total))
      }
      rows <- loadings[seen, , drop = FALSE]
      error <- observed[t, seen] - drop(rows %*% mean)
      spread <- rows %*% tcrossprod(variance, rows) + x[6] * diag(count)
      gain <- variance %*% t(rows) %*% solve(spread)
      list(
        mean = mean + gain %*% error, variance = variance - gain %*% rows %*% variance,
        total = state$total + gpu_dmvnorm(error, numeric(count), spread, log = TRUE)
      )
    }
    Reduce(advance, 1:steps, list(mean = c(0, 0), variance = diag(2), total = 0))$total
  })
})

test_backends("a learner updates the value of each choice", on = main_backends(), {
  expect_loops(function(x) {
    learn <- function(s, t) {
      s$total <- s$total + x[2] * s$value[group[t]] - gpu_log_sum_exp(x[2] * s$value)
      s$value[group[t]] <- s$value[group[t]] + x[1] * (y[t] - s$value[group[t]])
      s
    }
    Reduce(learn, 1:steps, list(value = numeric(3), total = 0))$total
  })
})

test_backends("recursions accumulate", on = main_backends(), {
  expect_loops(count = 3, function(x) {
    garch <- function(h, t) x[1] + x[2] * y[t - 1]^2 + x[3] * h
    variances <- Reduce(garch, 2:steps, 1, accumulate = TRUE)
    levels <- Reduce(function(a, e) x[4] * a + e, x[5] * y, accumulate = TRUE)
    later <- Reduce(function(e, a) x[6] * a + e, y, 0, right = TRUE, accumulate = TRUE)
    sum(dnorm(y, levels, sqrt(variances), log = TRUE)) + sum(later * seq_along(later))
  })
})

test_backends("a state may be wide, and may integrate an equation", on = main_backends(), {
  panel <- matrix(sin(1:(300 * steps)), 300)
  expect_loops(function(x) {
    follow <- function(s, t) {
      list(mean = x[1] * s$mean + x[2] * panel[, t], total = s$total + sum((panel[, t] - s$mean)^2))
    }
    Reduce(follow, 1:steps, list(mean = 0, total = 0))$total / 1000
  })
  expect_loops(function(x) {
    slope <- function(u) c(x[1] * u[1] - x[2] * prod(u), x[3] * prod(u) - x[4] * u[2])
    step <- function(u, h) {
      a <- slope(u)
      b <- slope(u + h / 2 * a)
      c <- slope(u + h / 2 * b)
      u + h / 6 * (a + 2 * b + 2 * c + slope(u + h * c))
    }
    path <- Reduce(step, diff(sqrt(0:steps)), x[5:6], accumulate = TRUE)
    sum(do.call(rbind, path)[-1, ] * wide[, 1:2])
  })
})

test_backends("a wide state is joined before its loop starts", on = main_backends(), {
  scales <- cos(1:1500)
  expect_loops(count = 2, function(x) {
    half <- 1:750
    joined <- Reduce(function(s, t) c(sin(s[half]), cos(s[-half])), 1:20, scales * x[1])
    last <- Reduce(function(s, t) sin(s) / 9 + s, 1:20, scales * x[2] / 9)
    (sum(joined * scales) + sum(last[half]^2) + sum(last[-half]^3)) / 1000
  })
})

test_that("data and parameters are indexed by step as in R", {
  cube <- array(sin(1:(4 * steps)), c(2, 2, steps))
  rows <- asplit(wide, 1)
  frame <- data.frame(y, group, kind = factor(letters[group]), label = letters[group])
  named <- stats::setNames(y, paste0("n", 1:steps))
  labelled <- `dimnames<-`(wide, list(names(named), c("a", "b", "c")))
  series <- ts(y)
  lagged <- function(t, k) y[t - k]
  expect_bodies(expression(
    y[t] * y[[t - 1]] * s, wide[t, ] %*% x[1:3], t(wide)[, t] * x[1:3], wide[t, 2:3] * x[2],
    wide[t, , drop = FALSE] %*% x[4:6], cube[, , t] %*% x[1:2], cube[2, 1, t] * x, x[group[t]],
    (wide * x[2])[t, -1], rows[[t]] * x[1:3], frame$y[t] * x, frame[t, "y"] * x, x[frame$kind[t]],
    frame[t, ]$y * x, c(a = x[1], b = x[2], c = 3)[frame$label[t]], named[t] * x, series[t] * x,
    labelled[t, ]["b"] * x, lagged(t, 2) * x, y[t - 1:3] * x[1:3], y[(t - 3):(t - 1)] * x[1:3],
    wide[cbind(t, group[t])] * x, wide[t, group[t]] * x, x[-group[t]], x[ceiling(t / 7)],
    x[c(1, group[t] + 1)], x[t %% 2 + 1], list(x[1:2], x[3:4], 1:2)[[group[t]]], (s * x)[group[t]],
    x[ifelse(y[t] > 0, 2, 5)], x[as.integer(y[t] > 0) + 1], x[which.max(wide[t, ])],
    replace(x, 1, y[t]), sin(`[<-`(s * x, group[t], value = y[t])), x * (frame$kind[t] == "b"),
    dnorm(y[t], wide[t, ]) * x[2], exp(y[t]) * log(plogis(y[t])) * x,
    x[c(wide[t, , drop = FALSE] > 0)], x[as.vector(wide[t, ] > 0)], as.numeric(frame[t, 1:2]) * x,
    x[nlevels(frame$kind[t])],
    matrix(wide[t, ], 1) %*% x[1:3], dpois(group[t], exp(sin(s))), dbinom(group[t], 4, x)
  ))
})

test_that("a body may branch on the data", {
  ragged <- lapply(group, function(size) y[seq_len(size)])
  links <- list(exp, plogis, function(v) dnorm(v))
  holes <- replace(wide, c(7, 8, 48, 100), NA)
  expect_bodies(expression(
    if (y[t] > 0) x[1] else if (t %% 3 == 0 && group[t] > 1) sin(s) else 0,
    if (t > 10) y[t - 10] * x[2], switch(group[t], x[1], sin(s), 3), ragged[[t]] * x[2],
    switch(letters[group[t]], a = , b = x[1], sin(s)), links[[group[t]]](x), x[seq_len(group[t])],
    if (t %in% c(7, 20) || anyNA(holes[t, ])) x[3] else holes[t, ] * x[1:3],
    (holes[t, ] * x[1:3])[!is.na(holes[t, ])], ifelse(is.na(holes[t, ]), 0, holes[t, ] * sin(s)),
    rep(x, group[t]), diag(group[t]) * x[1], for (k in which(wide[t, ] > 0)) s <- s + sin(x[k] + s),
    ifelse(is.na(gappy[t]), 0, gpu_dmvnorm(c(gappy[t], 1), x[1:2], diag(2) + sin(s)^2, log = TRUE)),
    ifelse(is.na(gappy[t]), 0, c(gappy[t], s / 9) %*% matrix(x[1:4], 2) %*% x[5:6])
  ))
})

test_that("the elements may be rows and lists, of data or of parameters", {
  frame <- data.frame(y, group)
  for (call in expression(
    Reduce(function(s, row) s / 2 + sum(row * x[1:3]), asplit(wide, 1), 0),
    Reduce(function(s, row) s / 2 + row$y * x[row$group], split(frame, 1:steps), 0),
    Reduce(function(s, row) s / 2 + row$a * x[row$k], Map(list, a = y * x[1], k = group), 0),
    Reduce(function(s, row) sin(s + row), lapply(1:steps, function(t) wide[t, ] * x[1:3]))[2],
    Reduce(function(s, kind) s / 2 + x[kind], factor(letters[group]), 0),
    Reduce("+", y * x[1], accumulate = TRUE)[[30]],
    Reduce(`%*%`, lapply(y, function(v) matrix(c(x[1:3], v) / 2 + c(0.5, 0, 0, 0.5), 2)))[1, 2]
  )) {
    expect_loops(function_of_x(call))
  }
})

test_that("parts of the state that depend on data alone stay data", {
  expect_loops(function(x) {
    start <- list(at = list(t = 1, seen = 0L), last = NA, name = "a", none = NULL, total = 0)
    last <- Reduce(init = start, x = gappy, f = function(s, value) {
      if (!is.na(s$last)) s$total <- s$total + x[group[s$at$t]] * s$last * s$at$seen / 9
      s$at <- list(t = s$at$t + 1, seen = s$at$seen + !is.na(value))
      s$last <- value
      s
    })
    if (last$at$seen == 35 && last$name == "a") last$total * y[last$at$t - 1]
  })
  # These are no counters, and one meets a parameter only after some steps.
  expect_loops(function(x) {
    shift <- function(s, v) list(x[1] * v, s[[1]], s[[2]], sin(s[[4]] + s[[3]]), cos(s[[5]] + v))
    sum(unlist(Reduce(shift, y, list(0, 0, 0, 0, 0))))
  })
})

test_that("data in the state may change their mode", {
  kind <- factor(letters[group])
  with_data <- function(use, update, start) {
    function(x) {
      advance <- function(s, t) list(total = s$total / 2 + sum(use(x, s$k)), k = update(t))
      Reduce(advance, 1:steps, list(total = 0, k = start))$total
    }
  }
  test_or_two <- function(t) if (t > 5) y[t] > 0 else 2
  expect_loops(with_data(`*`, test_or_two, 1))
  expect_loops(with_data(`[`, test_or_two, 1), 0)
  is_b <- function(x, k) x * (k == "b")
  expect_loops(with_data(is_b, function(t) if (t > 5) kind[t] else "b", "a"), 0)
})

test_that("a loop does not hold more data than fit in memory", {
  with_memory <- function(body) {
    function(x) {
      if (is_traced(x)) assign("memory", 1e6, tracer)
      Reduce(function(s, t) s / 2 + x[1] * body(t), 1:steps, x[2])
    }
  }
  long <- sin(1:300)
  columns <- matrix(sin(1:900), 300)
  items <- asplit(columns, 2)
  expect_loops(with_memory(function(t) long[t]))
  expect_loops(with_memory(function(t) mean(long[-t])), 0)
  expect_loops(with_memory(function(t) mean(columns[, group[t]])), 0)
  expect_loops(with_memory(function(t) mean(items[[group[t]]])), 0)

  # A long part that never changes is not copied for each step.
  start <- list(total = 0, table = sin(1:5e5))
  expect_loops(function(x) {
    Reduce(function(s, t) `$<-`(s, "total", s$total * x[1] + s$table[t]), 1:steps, start)$total
  })
})

test_that("accumulated states have R's form", {
  advance <- function(s, t) list(u = sin(s$u + y[t]), m = s$m / 2 + s$u[1], n = s$n + 1)
  states <- function(x, ...) {
    Reduce(advance, 1:steps, list(u = c(a = x[1], b = x[2]), m = diag(2), n = 0), accumulate = TRUE)
  }
  vectors <- function(x) Reduce(function(v, u) sin(u + v), y, x, right = TRUE, accumulate = TRUE)
  for (call in expression(
    sapply(states(x), function(s) s$u[["b"]] * y[s$n %% 7 + 1]), states(x)[[30]]$m[2, ],
    sapply(states(x), `[[`, "u")[2, ], unlist(vectors(x)), do.call(cbind, vectors(x))[3, ]
  )) {
    weighted <- bquote((function(v) sum(v * cos(seq_along(v))))(.(call)))
    expect_loops(function_of_x(weighted))
  }
})

test_that("what cannot be one loop is unrolled, with the same answer", {
  dates <- as.Date("2020-01-01") + cumsum(group)
  expect_bodies(count = 0, expression(
    y[seq_len(t)] * x[1], as.numeric(dates[t] - dates[t - 1]) * x, x * mad(wide[t, ]),
    x * nchar(names(stats::setNames(y, 1:steps)[t])),
    tryCatch(x * mad(wide[t, ]), error = function(error) 0)
  ))
  for (call in expression(
    sum(Reduce(function(s, v) c(s, s[length(s)] * x[1] + v), y, 0)),
    Reduce(`+`, lapply(y, function(v) sin(v * x[1]))),
    Reduce(function(s, v) sin(s + v), y[1:9], x[1]),
    Reduce(function(s, t) if (t %% 3 == 0) rev(s) else s / 1:2, 1:40, c(a = x[1], b = 1))[["a"]],
    x[1] * Reduce(function(s, v) if (s > 0) s - 1 else s + v, y, 0)
  )) {
    expect_loops(function_of_x(call), 0)
  }
  expect_loops(count = 0, function(x) {
    total <- 0
    box <- list2env(list(calls = 0))
    Reduce(function(s, v) total <<- total + sin(s + v), y, x[1])
    Reduce(function(s, v) s + (box$calls <- box$calls + 1), y, x[1])
    total * box$calls
  })
})

test_that("`for` runs over the elements of a traced vector", {
  expect_loops(count = 0, function(x) {
    total <- 0
    for (z in Reduce("+", x, accumulate = TRUE)) total <- sin(total + z)
    for (z in matrix(x, 2)) total <- sin(total * z)
    total
  })
})

test_that("of two nested recursions the longer is the loop", {
  inner <- function(s, values) Reduce(function(a, v) sin(a + v), values, s)
  expect_loops(function(x) Reduce(function(s, t) inner(s, wide[t, ] * x[2]), 1:steps, x[1]))
  expect_loops(function(x) Reduce(function(s, v) inner(s, cos(1:120) * v), y[1:17], x[1]), 17)
  expect_loops(function(x) {
    Reduce(init = x[1], x = y, f = function(s, v) {
      lapply(1:2, function(k) s <<- sin(s + k * v))
      s
    })
  })
})

test_that("a long recursion that is unrolled says why", {
  total <- 0
  leaking <- function(x) Reduce(function(s, v) total <<- s * x[2] + v, 1:1e6, x[1])
  expect_error(nodes_of(leaking), "too large.*one loop.*total <<-.*outside the function")
  growing <- function(x) Reduce(function(s, v) c(s, v), 1:2100, x[1])[1]
  expect_message(nodes_of(growing), "changes its length", class = "gpubayes_unrolled")
})

test_that("far tails in a body keep their digits, and raise no false alarm", {
  traces <- function(fun) with_graph(trace_model(fun, list(x = parameter()), list()))
  slopes <- seq(1, 100, length.out = 20)
  for (scale in c(0.3, 3, 1000)) {
    expect_no_error(traces(function(x) {
      Reduce(function(s, v) s + log(1 - pnorm(x * v * scale)), slopes, 0)
    }))
  }
  differs <- function(x) Reduce(function(s, v) s + log(plogis(x + v)), y, x * is.vector(x))
  expect_error(traces(differs), "when traced")

  carried <- function(x) {
    advance <- function(s, v) list(p = plogis(v - 2000 * x[1]), total = s$total + log(s$p))
    last <- Reduce(advance, y, list(p = 1, total = 0))
    last$total + log(last$p)
  }
  exact <- apply(points, 2, function(x) sum(plogis(y - 2000 * x[1], log.p = TRUE)))
  expect_equal(c(traced_at(carried, points)$log_density), exact)
})

test_that("a long loop has few nodes, and is replayed from a fit's tape", {
  decay <- function(values) function(x) Reduce(function(s, v) s * x[1] + v, values, 0)
  expect_identical(nodes_of(decay(sin(1:1e5))), nodes_of(decay(y)))

  # The mean of `y` has a normal posterior.
  density <- function(x) Reduce(function(s, v) if (is.na(v)) s else s - (v - x)^2 / 2, gappy, 0)
  fit <- unserialize(serialize(short_x(density, warmup = 200, draws = 100), NULL))
  extended <- without_warnings(gpu_extend(fit, 400))
  expect_means(as.array(extended, "x"), mean(gappy, na.rm = TRUE))
})
