dose <- c(gut = 1, blood = 0)
times <- c(0, 0.25, 1, 3, 8, 24)

test_backends("solutions match a closed form, in each shape of result", {
  units <- oral_units(301)
  want <- t(mapply(oral_exact, list(times), units$ka, units$ke))
  got <- gpu_ode(dose, times, oral, units)
  expect_identical(
    dimnames(got), list(unit = NULL, time = as.character(times), state = names(dose))
  )
  expect_lt(max(abs(got[, , "blood"] - want)), 3e-6)
  expect_lt(max(abs(gpu_ode(dose, times, oral, units, 1e-11, 1e-11)[, , "blood"] - want)), 5e-11)

  resident <- gpu_ode(dose, times, oral, list2DF(lapply(units, gpu_vector)), resident = TRUE)
  expect_s3_class(resident$blood, "gpu_vector")
  expect_identical(lapply(resident, as.numeric), list(gut = c(got[, , 1]), blood = c(got[, , 2])))

  long <- withr::with_seed(
    1, data.frame(id = sample(301, 900, TRUE), Time = stats::runif(900, 0, 9))
  )
  rows <- gpu_ode(dose, long, oral, units, start = 0)
  expect_identical(rows[1:2], long)
  expect_lt(
    max(abs(rows$blood - oral_exact(long$Time, units$ka[long$id], units$ke[long$id]))), 3e-6
  )
  kept <- gpu_ode(dose, long, oral, units, start = 0, resident = TRUE)
  expect_identical(as.numeric(kept$blood), rows$blood)

  one <- gpu_ode(dose, times, oral, unlist(units[7, ]))
  expect_identical(dimnames(one), list(NULL, c("time", "gut", "blood")))
  expect_equal(c(one), c(times, got[7, , ]), tolerance = 1e-12)
})

test_backends("each method has its order of convergence", on = main_backends(), {
  # The tolerances are so loose that `hmax` sets the steps.
  curved <- function(t, y, parms) list(t * y / (1 + t))
  for (method in c("rkf45", "rosenbrock")) {
    errors <- vapply(c(0.025, 0.0125), FUN.VALUE = 1, function(hmax) {
      found <- gpu_ode(1, c(0, 8), curved, NULL, 0.5, 1, method = method, hmax = hmax)
      abs(found[[2, 2]] - exp(8) / 9)
    })
    expect_equal(log2(errors[1] / errors[2]), if (method == "rkf45") 5 else 4, tolerance = 0.03)
  }
})

test_backends("stiff units change method by themselves, beside others that do not", {
  # Robertson's problem at t = 40 and 4e5 is from a solution with a relative tolerance of 1e-13.
  want <- rbind(
    c(0.7158270687, 9.185534765e-6, 0.2841637457), c(4.938274521e-3, 1.984994088e-8, 0.9950617056)
  )
  rates <- data.frame(a = 0.04, b = c(3e7, 0, 3e7, 1)[rep(1:4, 20)], c = c(1e4, 0, 1e4, 1))
  got <- expect_silent(gpu_ode(data.frame(1, 0, 0), c(0, 40, 4e5), robertson, rates))
  expect_lt(max(abs(got[79, -1, ] / want - 1)), 3e-5)
  expect_equal(got[2, 2, 1], exp(-1.6), tolerance = 1e-5)
  expect_identical(got[1:4, , ], got[77:80, , ])
  expect_warning(
    gpu_ode(data.frame(1, 0, 0), c(0, 40), robertson, rates[1:2, ], method = "rkf45"),
    "Unit 1 had too many steps"
  )
})

test_backends("deSolve agrees at tight tolerances", on = main_backends(), {
  skip_if_not_installed("deSolve")
  agrees <- function(y, times, func, parms, ...) {
    want <- deSolve::ode(y, times, func, parms, rtol = 1e-12, atol = 1e-12, maxsteps = 1e6, ...)
    got <- gpu_ode(y, times, func, parms, 1e-11, 1e-11, maxsteps = 1e6, ...)
    expect_identical(colnames(got), colnames(want))
    expect_equal(c(got), c(want), tolerance = 1e-7)
  }
  lorenz <- function(t, state, parms) {
    with(
      as.list(c(state, parms)),
      list(c(a * (y - x), x * (b - z) - y, x * y - c * z), size = abs(x), two = 2)
    )
  }
  agrees(c(x = 1, y = 1, z = 1), 0:20 / 4, lorenz, c(a = 10, b = 28, c = 8 / 3))
  van_der_pol <- function(t, y, mu) list(c(y[2], mu * (1 - y[1]^2) * y[2] - y[1]))
  agrees(c(2, 0), 0:10 * 300, van_der_pol, 1000)
  agrees(c(2, 0), c(3, 1, -2), van_der_pol, 0.1)
  species <- function(t, n, parms, supply) list(n * (parms$r - parms$a %*% n) + supply(t))
  supply <- stats::approxfun(c(0, 2, 3, 7), c(0, 1, 0.2, 0.5), rule = 2)
  agrees(1:3, 0:10, species, list(r = 3:1, a = diag(3) + 0.1), supply = supply)
  events <- data.frame(
    var = c("gut", "blood", "gut", "blood"), time = c(0, 2, 2, 5), value = c(2, 0.5, 1, 3),
    method = c("add", "mult", "add", "rep")
  )
  agrees(dose, 0:8, oral, c(ka = 1, ke = 0.3), events = list(data = events))
})

test_backends("doses by unit add up as they must", {
  units <- cbind(ID = paste0("p", 1:40), oral_units(40))
  doses <- withr::with_seed(2, data.frame(
    id = sample(units$ID[-1], 90, TRUE), var = "gut", time = stats::runif(90, 0, 30),
    value = stats::runif(90), method = "Add"
  ))
  got <- gpu_ode(c(gut = 0, blood = 0), times, oral, units, events = doses)
  for (k in c(1, 2, 40)) {
    own <- doses[doses$id == units$ID[k], ]
    want <- outer(times, own$time, function(t, at) oral_exact(t - at, units$ka[k], units$ke[k]))
    expect_lt(max(abs(got[units$ID[k], , "blood"] - want %*% own$value)), 5e-6)
  }
})

test_backends("no step passes over a short infusion or a pulse", on = main_backends(), {
  total <- function(rate) gpu_ode(0, c(0, 240), function(t, y, parms) list(rate(t)))[[2, 2]]
  expect_equal(total(function(t) if (t > 100 && t < 100.01) 100 else 0), 1, tolerance = 1e-9)
  expect_equal(total(function(t) ifelse(t %% 24 < 0.1, 1, 0)), 1, tolerance = 1e-9)
  expect_equal(total(function(t) (t - 5 * floor(t / 5) > 4.9) / 4.8), 1, tolerance = 1e-9)
  expect_equal(total(function(t) max(0, 1 - abs(t - 77))), 1, tolerance = 1e-9)
  steps <- stats::approxfun(c(0, 50, 50.5, 240), c(0, 2, 0, 0), "constant")
  expect_equal(total(steps), 1, tolerance = 1e-9)
  expect_equal(total(function(t) stats::dnorm(t, 131, 0.5)), 1, tolerance = 2e-5)
})

test_backends("units, origin, row order and direction change no answer", on = main_backends(), {
  units <- oral_units(100)
  got <- gpu_ode(dose, times, oral, units)
  rows <- withr::with_seed(1, sample(100))
  expect_identical(gpu_ode(dose, times, oral, units[rows, ]), got[rows, , ])
  expect_equal(c(gpu_ode(dose * 1e-12, times, oral, units)) * 1e12, c(got), tolerance = 1e-9)
  expect_equal(c(gpu_ode(dose, times * 3600, oral, units / 3600)), c(got), tolerance = 1e-9)
  expect_equal(c(gpu_ode(dose, times + 2000, oral, units)), c(got), tolerance = 1e-9)
  expect_identical(c(gpu_ode(dose, -times, oral, -units)), c(got))
  # An epidemic that starts below `atol` takes off at the right time.
  logistic <- function(t, y, parms) list(c(-1, 1) * y[1] * y[2])
  infected <- gpu_ode(c(1 - 1e-8, 1e-8), c(0, 20), logistic)[[2, 3]]
  expect_equal(infected, stats::plogis(20 + stats::qlogis(1e-8)), tolerance = 1e-4)
})

test_backends("a unit that fails is NA from then on, and harms no other", {
  growth <- function(t, y, parms) list(parms["a"] * y^2 + log(parms["b"]) + cos(parms["w"] * t))
  units <- data.frame(
    id = letters[1:5], a = c(0, 1, NA, 0, 0), b = c(1, 1, 1, -1, 1), w = c(1, 0, 1, 1, 1e7)
  )
  expect_warning(
    got <- gpu_ode(c(y = 0), 0:3, growth, units, maxsteps = 2000),
    paste0(
      "4 of 5 units.*\"c\" had a missing value.*\"d\" had a state or a derivative that is not ",
      "finite.*\"b\" had steps that shrank.*\"e\" had too many"
    ),
    class = "gpubayes_ode"
  )
  want <- rbind(
    sin(0:3), c(0, tan(1), NA, NA), c(0, NA, NA, NA), c(0, NA, NA, NA), c(0, NA, NA, NA)
  )
  expect_equal(unname(got[, , 1]), want, tolerance = 1e-5)
  expect_false(any(is.nan(got)))
})

test_backends("a job passes through memory in batches", on = intersect(main_backends(), "gpu"), {
  units <- oral_units(30001)
  long <- data.frame(unit = rep(1:30001, 3), time = rep(0:2, each = 30001))
  doses <- data.frame(unit = 30001:1, var = 1, time = 0.5, value = units$ka, method = "add")
  solve <- function() {
    list(gpu_ode(dose, times, oral, units), gpu_ode(dose, long, oral, units, events = doses))
  }
  want <- solve()
  gpu_memory(release = TRUE)
  local_gpu_options(memory_limit = 2e6)
  expect_identical(solve(), want)
})

test_backends("a time limit stops a solve that would not end", on = main_backends(), {
  spin <- function(last) {
    gpu_ode(1:2, c(0, last), function(t, y, parms) list(c(y[2], -y[1])), maxsteps = 2e9)
  }
  spin(1)
  withr::defer(setTimeLimit())
  stopped <- tryCatch(
    error = function(error) "stopped", interrupt = function(interrupt) "stopped",
    utils::capture.output(type = "message", {
      setTimeLimit(elapsed = 0.5, transient = TRUE)
      spin(1e12)
    })
  )
  expect_identical(stopped, "stopped")
  expect_equal(spin(2 * pi)[2, -1], c(`1` = 1, `2` = 2), tolerance = 1e-5)
})

test_backends("a Lennard-Jones cluster conserves its energy", on = main_backends(), {
  start <- c(cluster$atoms, withr::with_seed(1, stats::rnorm(39, 0, 0.3)))
  run <- gpu_ode(start, 0:5, cluster_motion, NULL, 1e-10, 1e-10, method = "rkf45")
  expect_lt(diff(range(run[, "energy"])), 1e-6)
  expect_equal(run[[1, "energy"]], -44.3268 + sum(start[40:78]^2) / 2, tolerance = 1e-4)
  expect_gt(max(abs(run[6, 41:79] - start[40:78])), 0.3)
  if (backend == "gpu") expect_error(gpu_ode(start, 0:1, cluster_motion), "too large for the GPU")
})

test_that("generated kernels compile, and hold no value of a parameter", {
  source_of <- function(func, parms, differentiate = FALSE) {
    units <- read_ode_units(dose, parms, times, NULL)
    outputs <- read_ode_times(times, units, NULL)
    timetable <- c(
      ode_timetable(outputs, NULL, units), read_ode_control(0.1, 1, "auto", Inf, 1, dose),
      list(follows_small_states = TRUE)
    )
    equations <- probe_equations(func, units, outputs, list())
    with_graph(
      .Call(C_ode_source, tracer$graph, checked_equations(equations), timetable, differentiate)
    )
  }
  first <- source_of(oral, c(ka = 2, ke = 0.3))
  skip_if(is.null(first), "NVRTC is not installed")
  expect_identical(source_of(oral, c(ka = 3, ke = 0.7)), first)
  lagged <- function(t, y, parms) list(c(-1, 1) * (t > parms[1]) * y[1]^parms[2], sin(t))
  expect_match(source_of(lagged, oral_units(2), TRUE), "solve_own_unit")
})

test_backends("no step passes over a pulse, however it is written", on = main_backends(), {
  area <- function(rate, last) gpu_ode(0, c(0, last), function(t, y, parms) list(rate(t)))[[2, 2]]
  expect_equal(area(function(t) abs(t - 24 * round(t / 24)) < 0.5, 2400), 100)
  expect_equal(area(function(t) round(t) == 503, 1000), 1)
  expect_equal(area(function(t) sin(2 * pi * t / 24) > cos(pi / 24), 2400), 100)
  expect_equal(area(function(t) cospi(t) > 0, 500), 250)
  expect_equal(area(function(t) (t - 503)^2 < 0.25, 1000), 1)
  # These touch their thresholds, or are held there by rounding.
  expect_equal(area(function(t) pmax(0, 1 + cos(t)), 20 * pi), 20 * pi, tolerance = 1e-5)
  expect_equal(area(function(t) t + 1.7e9 > 1.7e9 + 5, 10), 5, tolerance = 1e-6)
})

test_backends("a missing value spreads through comparisons as in R", on = main_backends(), {
  lags <- data.frame(lag = c(2, NA))
  late <- function(t, y, parms) list(if (t > parms$lag) 1 else 0)
  expect_warning(got <- gpu_ode(0, c(0, 10), late, lags), "2 had a missing value")
  expect_equal(got[, 2, 1], c(8, NA))
  guarded <- function(t, y, parms) list(if (!is.na(parms$lag) && t > parms$lag) 1 else 0)
  expect_equal(gpu_ode(0, c(0, 10), guarded, lags)[, 2, 1], c(8, 0))
})

test_backends("a state's thresholds are found, and do not hold it up", on = main_backends(), {
  last <- function(y, time, func) unname(gpu_ode(y, c(0, time), func, maxsteps = 1000)[2, -1])
  window <- function(t, y, parms) list(c(y[2] > 50.3 && y[2] < 52.3, 1))
  expect_equal(last(c(0, 0), 100, window), c(2, 100), tolerance = 1e-8)
  emptied <- function(t, y, parms) list(c(-1, 1) * (y[1] > 0) * (2 + y[1]))
  expect_equal(last(c(5, 0), 100, emptied), c(0, 5), tolerance = 1e-8)
  # One state rests at its threshold, and the other decays to it.
  resting <- function(t, y, parms) {
    list(c(0.3 - 0.1 * y[1] + (y[1] > 3) * 1e-9, -1e4 * y[2] * (y[2] > 0)))
  }
  expect_equal(last(c(3, 1), 100, resting), c(3, 0), tolerance = 1e-6)
})

test_backends("a state far below `atol` keeps its digits by default", on = main_backends(), {
  rebound <- function(t, y, parms) list(if (t < 28) -1.2 * y else 1.2 * y)
  expect_equal(gpu_ode(1e5, c(0, 56), rebound)[[2, 2]], 1e5, tolerance = 0.01)
  drip <- function(t, y, parms) list(1e-9 * (t < 2) - 0.3 * y)
  want <- 1e-9 / 0.3 * (1 - exp(-0.6)) * exp(-0.3 * 46)
  expect_equal(gpu_ode(0, c(0, 48), drip)[[2, 2]] / want, 1, tolerance = 0.01)
  late <- gpu_ode(dose, c(0, 200), oral, c(ka = 3, ke = 0.3))[[2, "blood"]]
  expect_equal(late / oral_exact(200, 3, 0.3), 1, tolerance = 0.01)
  # The second state is all rounding, and the last ones leave 0 as high powers of the time.
  noisy <- function(t, y, parms) list(c(cos(t), (y[1] + 0.1) - y[1] - 0.1, 1, y[3:9]))
  got <- gpu_ode(double(10), c(0, 30), noisy, maxsteps = 2000)[2, c(2, 3, 11)]
  expect_equal(unname(got / c(sin(30), 1, 30^8 / factorial(8))), c(1, 0, 1), tolerance = 1e-4)
})
