#' Solve differential equations for many units at once
#'
#' Solves an initial value problem for one unit or for millions, such as patients, markets or
#' posterior draws. The call is that of `deSolve::ode()`. Each unit has its own steps and its own
#' control of errors. Within [gpu_sample()] the same call is differentiable in `y` and `parms`.
#' `vignette("ode")` fits a population drug model.
#'
#' @section Units and the result:
#' If `y` or `parms` is a data frame, each of its rows is a unit. The result's columns are the
#' states, and then anything else that `func` returns.
#'
#' | Call | Result |
#' |---|---|
#' | One unit | A matrix with a row for each time, and `time` as its first column |
#' | `y` or `parms` is a data frame | An array of unit by time by column |
#' | `times` is a data frame | A data frame with a row for each of its rows, in their order |
#' | `resident = TRUE` | A named list with a [gpu_vector] for each column |
#'
#' Such a `gpu_vector` has the array's order, with the units varying fastest, or the order of the
#' rows of `times`. Columns of `y` and `parms` may be `gpu_vector`s too. Put those together with
#' [list2DF()], since `data.frame()` would download them.
#'
#' Data frames of `times` and `events` say whose each row is in a column `unit` or `id`, in any
#' letter case, or in the one that the argument `unit` names. If `y` or `parms` has that column too,
#' the rows are matched by it. Otherwise it has their row numbers, or their row names. If neither is
#' a data frame, the units are those of `times`.
#'
#' @section The function:
#' `func` is traced, as a model is by [gpu_sample()], so it runs a few times and not at every step.
#' What depends on the time, the states or a column of `parms` may go through the functions of
#' [gpu_language]. Here it may also go through `if`, `&&` and `||`, on up to 256 paths, and through
#' a function from [approxfun()] or [stepfun()].
#' A size or an index must not be a column: pass it through `...`.
#'
#' The solver finds the times at which a comparison such as `t > 10`, `sin(t) > 0` or `y[1] < 2`
#' changes, and stops there. If the derivatives depend on time in any curved way, a step is at most
#' 1/64 of the whole time. Set `hmax` for a smooth pulse that is much narrower than that.
#'
#' @section Events:
#' `events` is a data frame, or `list(data = )` as in deSolve, with these columns:
#'
#' | Column | Has |
#' |---|---|
#' | `var` | A state's name or number |
#' | `time` | When it changes, which need not be one of `times` |
#' | `value` | A number |
#' | `method` | `"add"`, `"replace"` or `"multiply"`, which may be abbreviated |
#' | `unit` or `id` | Whose event it is. Without this column every unit has every event |
#'
#' As in deSolve, a result at the time of an event is from just before it. Events at one time act in
#' the order of their rows.
#'
#' @section Methods and accuracy:
#' Units start with Fehlberg's Runge-Kutta pair of orders 4 and 5. One that turns stiff goes on with
#' RODAS, a Rosenbrock method of order 4, with the exact Jacobian. Steps end on every time and
#' event, so no result is interpolated.
#'
#' Each step's error in each state is kept below `atol + rtol * abs(y)`. A state that starts below 1
#' has its `atol` scaled down by its first value, so that small units of measurement lose nothing.
#' One that starts at 0 is scaled by the largest of the others, or by the first dose. Errors add up
#' over the steps, so check a long or chaotic solution with smaller tolerances.
#'
#' A state far below `atol` may still matter, as in the trough between two epidemics or under a
#' logarithm. So unless you give `atol`, each step's error is also kept below `100 * rtol * abs(y)`,
#' down to 1e-100 times `atol`. Where small values do not matter, giving `atol` saves steps.
#'
#' A unit that blows up, lacks a value or runs out of steps is `NA` from that time on. One warning,
#' of class `gpubayes_ode`, names such units and the causes. The other units are not affected.
#'
#' @section Within a model:
#' In a function given to [gpu_sample()], [gpu_optimise()] or [gpu_log_density()], `y` and `parms`
#' may depend on the parameters, as may any variable that `func` uses. Make their tables with
#' `data.frame()`. Times and events must be data. For a dose that is a parameter, use `y` or a
#' factor in `func`. For a lag or a duration, write `if (t > lag)` in `func`. The gradient allows
#' for such jumps, and where two fall at exactly one time it counts both as the first's.
#'
#' The gradient comes from forward sensitivities, so its cost grows with the number of varying
#' values that each unit uses. A solve that fails makes its results `NA`, so that the trajectory is
#' rejected as divergent. `fit$failed_solves` counts those solves for each chain after warm-up.
#'
#' @section Devices and limits:
#' All arithmetic is in double precision. The GPU compiles the equations with NVRTC, which takes a
#' second or two, once for each form of `func`. So `"auto"` uses it only for large jobs and for
#' `gpu_vector`s. A job that is larger than the GPU's memory passes through it in batches.
#'
#' There may be 1,000 states. The GPU takes about 30, or 180 with `method = "rkf45"`, and fewer with
#' sensitivities. `"auto"` leaves larger systems to the CPU. Near that size CUDA sets aside up to
#' 4 GB for the kernel, which `memory_limit` does not count. There are no roots, delays or algebraic
#' equations.
#'
#' @param y The first states: a numeric vector, whose names name them, or a data frame with a column
#'   for each state and a row for each unit.
#' @param times A numeric vector, which rises or falls, or a data frame with a column `time` and one
#'   of units. Its rows may be in any order.
#' @param func A function of the time, the states and `parms`. It returns a list whose first element
#'   has the derivatives, in the order of `y`. Any others become columns of the result.
#' @param parms Anything that all units share, or a data frame with a row for each unit, of which
#'   `func` gets one row's numbers, by name.
#' @param rtol,atol Positive numbers: the relative and absolute tolerance, for all states or each.
#' @param ... Further arguments of `func`. deSolve's hints, such as `hini` and `jacfunc`, are not
#'   needed, and are ignored. The arguments after it are given by name.
#' @param events `NULL`, or a data frame of doses and resets.
#' @param start `NULL`, or the time at which the states are `y`. By default that is the first of
#'   `times`, which must then be the same for all units. It may also be `"first"`, for each unit's
#'   own first time.
#' @param unit `NULL`, or a string that names the column of units in the data frames.
#' @param method A string: `"auto"`, `"rkf45"` or `"rosenbrock"`. The names of deSolve's adaptive
#'   methods, such as `"lsoda"`, stand for the nearest of these.
#' @param hmax A number: the longest step.
#' @param maxsteps A whole number: how many steps each method may try between two times or events.
#' @param resident `TRUE` to leave the result on the device.
#' @param device A string that replaces the setting of [gpu_options()] for this call.
#' @return A matrix, an array, a data frame or a list, as the table above says.
#' @examples
#' # An oral dose is absorbed, and cleared by Michaelis-Menten kinetics.
#' drug <- function(t, y, parms) {
#'   with(as.list(c(y, parms)), list(c(-ka * gut, ka * gut / 2 - vm * blood / (km + blood))))
#' }
#' gpu_ode(c(gut = 30, blood = 0), c(0, 1, 4, 12), drug, c(ka = 1, vm = 2, km = 3))
#'
#' # A thousand patients take a second dose after six hours.
#' patients <- data.frame(ka = rlnorm(1000, 0, 0.4), vm = rlnorm(1000, log(2), 0.4), km = 3)
#' again <- data.frame(var = "gut", time = 6, value = 30, method = "add")
#' levels <- gpu_ode(c(gut = 30, blood = 0), 0:24, drug, patients, events = again)
#' quantile(levels[, "12", "blood"])
#'
#' # Each patient has an infusion that begins after a lag, and has its own duration.
#' infused <- function(t, y, parms) {
#'   with(parms, list(if (t > lag && t < lag + hours) 100 / hours - k * y else -k * y))
#' }
#' wards <- data.frame(id = c("A", "B"), lag = c(0, 2), hours = c(0.5, 3), k = 0.2)
#' gpu_ode(c(amount = 0), data.frame(id = c("A", "B", "B"), time = c(1, 4, 8)), infused, wards,
#'         start = 0)
#'
#' # Molecular dynamics: 13 Lennard-Jones atoms vibrate about an icosahedron.
#' golden <- (1 + sqrt(5)) / 2
#' sides <- cbind(0, c(1, 1, -1, -1), c(golden, -golden))
#' atoms <- 0.569 * rbind(0, sides, sides[, c(2, 3, 1)], sides[, c(3, 1, 2)])
#' pairs <- t(combn(13, 2))
#' incidence <- diag(13)[pairs[, 1], ] - diag(13)[pairs[, 2], ]
#' potential <- function(x) {
#'   sixth <- 1 / rowSums((incidence %*% x)^2)^3
#'   4 * sum(sixth^2 - sixth)
#' }
#' motion <- function(t, y, parms) {
#'   x <- matrix(y[1:39], 13)
#'   velocity <- y[40:78]
#'   gaps <- incidence %*% x
#'   inverse <- 1 / rowSums(gaps^2)
#'   force <- t(incidence) %*% (gaps * (48 * inverse^3 - 24) * inverse^4)
#'   list(c(velocity, force), energy = potential(x) + sum(velocity^2) / 2)
#' }
#' run <- gpu_ode(c(atoms, rnorm(39, 0, 0.3)), 0:10, motion, NULL, rtol = 1e-9, atol = 1e-9)
#' range(run[, "energy"])
#'
#' # When it is cold, each of 39 directions holds half the temperature as potential energy. A weak
#' # spring to each atom's place keeps the cluster from drifting and turning.
#' \donttest{
#' temperature <- 0.005
#' energy <- function(shift) potential(atoms + shift) + 5 * sum(shift^2)
#' fit <- gpu_sample(
#'   function(shift) -energy(shift) / temperature, list(shift = parameter(c(13, 3))),
#'   generated = function(shift) list(energy = energy(shift)), init = 0, seed = 1
#' )
#' least <- optim(numeric(39), energy, method = "BFGS")$value
#' (mean(as.matrix(fit)[, "energy"]) - least) / (temperature / 2)
#' }
#' @export
gpu_ode <- function(y, times, func, parms = NULL, rtol = 1e-6, atol = 1e-6, ..., events = NULL,
                    start = NULL, unit = NULL, method = "auto", hmax = Inf, maxsteps = 10000,
                    resident = FALSE, device = NULL) {
  if (!is.null(tracer$loop)) fail("Differential equations are solved outside loops.")
  more <- func_arguments(func, list(...), names(match.call(function(...) NULL)))
  check_flag(resident, "resident")
  if (!is.null(unit)) check_column_name(unit, "unit")
  units <- read_ode_units(y, parms, times, unit)
  outputs <- read_ode_times(times, units, start)
  timetable <- c(
    ode_timetable(outputs, read_ode_events(events, units, outputs), units),
    read_ode_control(rtol, atol, method, hmax, maxsteps, units$y),
    list(follows_small_states = missing(atol))
  )
  equations <- probe_equations(func, units, outputs, more)
  if (equations$is_in_model) {
    return(ode_result(solve_in_model(equations, timetable), equations, units, outputs))
  }
  count <- outputs$rows * length(equations$columns)
  if (!resident) check_storage(count, "the solution", "Ask for fewer times, or solve in parts.")
  solved <- solve_equations(equations, timetable, resident, device)
  warn_of_failed_units(solved$statuses, units)
  (if (resident) resident_ode_result else ode_result)(solved$values, equations, units, outputs)
}
