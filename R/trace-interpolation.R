# A function from approxfun(), such as a forcing of gpu_ode(), is traced as a sum over its pieces.

is_interpolator <- function(fun) {
  typeof(fun) == "closure" && is_call_to(body(fun), ".approxfun")
}

interpolator_override <- function(fun) {
  language_entry(fun, function(v) {
    knots <- environment(fun)
    x <- knots$x
    y <- knots$y
    last <- length(x)
    piece <- if (knots$method == 1) linear_piece else constant_piece
    within <- Reduce(`+`, lapply(seq_len(last - 1), piece, v, knots), y[1] + 0 * v)
    traced_ifelse(v < x[1], knots$yleft, traced_ifelse(v > x[last], knots$yright, within))
  })$override
}

# These give what the piece after knot k adds to the value at that knot.
linear_piece <- function(k, v, knots) {
  width <- knots$x[k + 1] - knots$x[k]
  (knots$y[k + 1] - knots$y[k]) / width * traced_pmin(traced_pmax(v - knots$x[k], 0), width)
}

constant_piece <- function(k, v, knots) {
  share <- knots$f * (v > knots$x[k]) + (1 - knots$f) * (v >= knots$x[k + 1])
  (knots$y[k + 1] - knots$y[k]) * share
}
