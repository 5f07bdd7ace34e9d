# This file checks the function of gpu_ode(), its further arguments, and the solver's settings.

# These would change the answer in deSolve, so they must not vanish into the dots of `func`.
unsupported_ode_arguments <- c("rootfunc", "rootfun", "forcings", "mass", "lags", "tcrit")

# These only help deSolve's methods along.
ignored_ode_arguments <- c(
  "hini", "hmin", "jacfunc", "jactype", "mf", "bandup", "banddown", "maxord", "maxordn", "maxords",
  "verbose"
)

# Returns those of the dots that are for `func`. `typed` has the names of all the call's arguments.
func_arguments <- function(func, dots, typed) {
  if (typeof(func) != "closure") {
    fail("`func` must be a function of the time, the states and `parms`, not ", describe(func), ".")
  }
  formal <- names(formals(func))[-(1:3)]
  own <- names(formals(gpu_ode))
  if (sum(nzchar(names(dots))) < length(dots)) {
    fail("Arguments after `atol` must be named.")
  }
  for (name in setdiff(intersect(typed, formal), c(own, names(dots)))) {
    fail(
      "R takes `", name, "` as short for `", own[startsWith(own, name)][1], "`.\n",
      "Write that argument's name in full too, or put `", name, "` in `parms`."
    )
  }
  dots <- dots[!names(dots) %in% setdiff(ignored_ode_arguments, formal)]
  has_dots <- "..." %in% names(formals(func))
  passed <- if (has_dots) setdiff(names(dots), unsupported_ode_arguments) else formal
  for (name in setdiff(names(dots), passed)) {
    fail(
      "`", name, "` is an argument of neither gpu_ode() nor `func`.",
      did_you_mean(name, c(own, formal))
    )
  }
  dots
}

# The numbers are those of Method in src/expr/ode/job.h.
ode_methods <- c(
  auto = 0L, rkf45 = 1L, rosenbrock = 2L, lsoda = 0L, lsodar = 0L, lsode = 0L, lsodes = 0L,
  vode = 0L, adams = 0L, ode45 = 1L, ode23 = 1L, rk45f = 1L, radau = 2L, bdf = 2L
)

# A smaller relative error than this is lost in rounding.
min_rtol <- 1e-15

read_ode_control <- function(rtol, atol, method, hmax, maxsteps, y) {
  states <- length(y)
  tolerance <- function(x, name) {
    if (!length(check_all_positive(x, name)) %in% c(1, states)) {
      fail("`", name, "` must be one number, or one for each of the ", states, " states.")
    }
    if (!is.null(names(x)) && !is.null(names(y))) {
      if (!setequal(names(x), names(y))) fail("The names of `", name, "` must be those of `y`.")
      x <- x[names(y)]
    }
    rep_len(as.double(x), states)
  }
  rtol <- tolerance(rtol, "rtol")
  if (any(rtol < min_rtol | rtol >= 1)) {
    fail("`rtol` must be from ", min_rtol, " up to 1.")
  }
  is_known <- is.character(method) && length(method) == 1 && tolower(method) %in% names(ode_methods)
  if (!is_known) method <- check_option(method, "method", names(ode_methods)[1:3])
  list(
    tolerances = c(rbind(rtol, tolerance(atol, "atol"))), method = ode_methods[[tolower(method)]],
    max_step = if (is.null(hmax) || identical(hmax, Inf)) Inf else check_positive(hmax, "hmax"),
    max_steps = as.double(check_count(maxsteps, "maxsteps"))
  )
}
