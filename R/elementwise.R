# The four shapes of a distribution function. `arguments` is a named list, the point first.

density_at <- function(family, arguments, log) {
  .Call(C_map, "d", family, arguments, TRUE, log)
}

probability_at <- function(family, arguments, lower_tail, log) {
  .Call(C_map, "p", family, arguments, lower_tail, log)
}

quantile_at <- function(family, arguments, lower_tail, log) {
  .Call(C_map, "q", family, arguments, lower_tail, log)
}

draw_from <- function(family, n, parameters) {
  .Call(C_draw, family, n, parameters)
}
