local_gpu_options(device = "cpu")
dose <- c(gut = 1, blood = 0)
rates <- c(ka = 1.5, ke = 0.2)
units <- oral_units(3)

test_that("every usual way of writing `func` gives the same solution", {
  want <- gpu_ode(dose, 0:3, oral, units)
  flow <- function(p, y) c(-p$ka * y[[1]], p$ka * y[[1]] - p$ke * y[[2]])
  ways <- list(
    function(t, y, p) list(c(-p["ka"] * y["gut"], p["ka"] * y["gut"] - p["ke"] * y["blood"])),
    function(t, y, p) list(flow(p, y)),
    function(t, y, p) with(p, list(c(-ka * y[1], ka * y[1] - ke * y[2]))),
    function(t, y, ...) list(matrix(c(-..1[1], ..1[1], 0, -..1[2]), 2) %*% y),
    function(time, state, p) {
      change <- numeric(2)
      for (i in 1:2) {
        change[i] <- if (i == 1 || time < -1) -p[[1]] * state[1] else -change[1] - p[[2]] * state[2]
      }
      change
    }
  )
  for (func in ways) expect_equal(gpu_ode(dose, 0:3, func, units), want, tolerance = 1e-12)
})

test_that("a branch on a state follows that state", {
  capped <- function(t, y, parms) {
    if (y > 2) {
      return(list(0.5))
    }
    list(y)
  }
  expect_equal(
    gpu_ode(1, c(0, 3), capped, NULL, 1e-9)[[2, 2]], 2 + (3 - log(2)) / 2, tolerance = 1e-4
  )
})

test_that("ids join the tables however they are typed", {
  want <- gpu_ode(dose, 0:2, oral, units)[, , "blood"]
  named <- cbind(Subject = c(1e5, 7, 30), units)
  first <- data.frame(subject = c("30", "007", "100000"), gut = 1, blood = 0)
  long <- data.frame(
    SUBJECT = factor(c(7, NA, 30, 1e5, 7)), ` Time` = c(2, NA, 1, 2, 2), check.names = FALSE
  )
  got <- gpu_ode(first, long, oral, named, unit = "Subject", start = 0)
  expect_equal(got$blood, want[cbind(c(2, 3, 1, 2), c(3, 2, 3, 3))], tolerance = 1e-5)
  expect_identical(
    rownames(gpu_ode(dose, 0:1, oral, `rownames<-`(units, letters[1:3]))), letters[1:3]
  )
  # With shared parameters, the units are those of the times.
  own <- gpu_ode(
    dose, data.frame(id = c("a", "b", "a", "b"), time = c(1, 5, 2, 7)), oral, rates, start = "first"
  )
  expect_equal(own$blood, oral_exact(c(0, 0, 1, 2), 1.5, 0.2), tolerance = 1e-5)
})

test_that("what is unclear or wrong is an error that names the cause", {
  refused <- function(pattern, y = dose, times = 0:2, func = oral, parms = units, ...) {
    expect_error(gpu_ode(y, times, func, parms, ...), pattern, class = "gpubayes_error")
  }
  long <- data.frame(id = 1:3, time = 1:3)
  event <- data.frame(var = "gut", time = 1, value = 1, method = "add")
  refused("different first times", times = long)
  refused("comes after the time 1", times = long, start = 2)
  refused("unit \"4\", which is not one of the 3", times = transform(long, id = 2:4))
  refused("labels are not its codes", times = transform(long, id = factor(id, 3:1)))
  refused("row names are not the row numbers", times = long, parms = units[3:1, ])
  refused("no column `unit` or `id`", times = data.frame(who = 1, time = 1))
  refused("rise throughout", times = c(0, 2, 1))
  refused("plain numbers", times = as.Date("2020-01-01") + 0:1)
  refused("`times` must be finite", times = c(0, NA))
  refused("`y` has 2 rows and `parms` has 3", y = data.frame(gut = 1:2, blood = 0))
  refused("more than one row for unit", parms = cbind(units, id = c(1, 1, 2)))
  refused(
    "in only one of", y = data.frame(id = 2:4, gut = 1, blood = 0), parms = cbind(units, id = 1:3)
  )
  refused("Column `who` of `y`", y = data.frame(who = "a", gut = 1, blood = 0))
  refused("from 1 to 1,000 states", y = numeric(1001))
  refused("column `patient`, but none of units", events = cbind(event, patient = 1))
  refused("no column `method`", events = event[1:3])
  refused("but the states are", events = transform(event, var = "liver"))
  refused("`events\\$method` must be", events = transform(event, method = "dose"))
  refused("before the start", events = transform(event, time = -1))
  refused("roots are not supported", events = list(func = identity, time = 1))
  refused("gives 1 derivative for 2 states", func = function(t, y, p) list(y[1], y[2]))
  refused("fails in plain R.*'kx' not found", func = function(t, y, p) list(kx * y))
  refused("`sort\\(y\\)` cannot be traced", func = function(t, y, p) list(sort(y)))
  refused("draw no random numbers", func = function(t, y, p) list(y * stats::runif(1)))
  refused("`rootfunc` is an argument of neither", func = function(t, y, ...) list(y), rootfunc = 1)
  refused("Did you mean `maxsteps`", maxstep = 5)
  refused("`method` must be", method = "euler")
  refused("`rtol` must be one number", rtol = 1:3 / 10)
  refused("`atol` must be positive", atol = 0)
  refused("Keeping the solution would take", times = 1:1e5, parms = oral_units(1e5))
})

test_that("an event is at the time that it differs from only by rounding", {
  once <- data.frame(var = 1, time = 0.3, value = 100, method = "add")
  got <- gpu_ode(1, seq(0, 0.5, 0.1), function(t, y, parms) list(0), events = once)
  expect_equal(got[, 2], c(1, 1, 1, 1, 101, 101))
})

test_that("tables that could be misread are refused", {
  sex <- "M"
  by_sex <- function(t, y, parms) with(parms, list(if (sex == "M") -k * y else 0))
  expect_error(gpu_ode(1, 0:1, by_sex, data.frame(sex = c("M", "F"), k = 1)), "uses `sex`")
  by_id <- data.frame(id = c("a", "b"), k = 1)
  by_name <- data.frame(k = 2:1, row.names = c("b", "a"))
  decay <- function(t, y, parms) list(-parms$k * y)
  expect_error(gpu_ode(by_id, 0:1, decay, by_name), "different orders")
  expect_error(gpu_ode(by_name, 0:1, decay, by_id), "different orders")
  shuffled <- data.frame(subject = c(3, 1, 2), k = 0.1)
  expect_error(gpu_ode(1, data.frame(id = 1:3, time = 1), decay, shuffled), "its `subject`")
  repeated <- data.frame(var = 1, time = 0, value = 1, method = "add", ADDL = 3)
  expect_error(gpu_ode(1, 0:1, decay, list(k = 1), events = repeated), "`ADDL`")
})

test_that("arguments go by their names", {
  decay <- function(t, y, parms, r = 1) list(-r * y)
  expect_error(gpu_ode(1, 0:1, decay, NULL, r = 0.1), "short for `rtol`")
  got <- gpu_ode(1, 0:1, decay, NULL, rtol = 1e-8, r = 0.1, hini = 0.01)
  expect_equal(got[[2, 2]], exp(-0.1), tolerance = 1e-6)
  solve <- function(atol) gpu_ode(c(a = 1, b = 1e-3), c(0, 9), decay, atol = atol)
  expect_identical(solve(c(b = 1e-20, a = 1e-2)), solve(c(1e-2, 1e-20)))
})
