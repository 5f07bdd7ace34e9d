// The incomplete gamma and beta functions as operations of a graph. A point is given on the log or
// the logit scale, so that both of its ends keep their digits.
#pragma once

#include "gpubayes/math/standard_beta.h"
#include "gpubayes/math/standard_gamma.h"

namespace gpubayes::vec {

// This returns the log of the tail that is wanted, and that log's derivative in the point t.
// `found` is the tail that was computed, in the lanes that `edge` leaves open.
template <class Real>
GPUBAYES_FN Pair<Real> log_tail_and_slope(const OneTail<Real>& found, MaskOf<Real> lower,
                                          const Cases<Real>& edge) {
  const Pair<Real> parts = found.mass.factor_and_exponent();
  const Real mass = parts.first * exp(parts.second);
  const MaskOf<Real> other = found.is_lower != lower;
  const Real slope = select(other, found.slope * mass / (1 - mass), found.slope);
  return {edge.otherwise(Tail{true, true}.report(!other, parts.first, parts.second, mass)),
          select(edge.open, select(lower, slope, -slope), Real(0))};
}

// These are the cases of a bad shape, and of a point that is `beyond` one end or the other.
template <class Real>
GPUBAYES_FN Cases<Real> tail_edges(Real t, MaskOf<Real> valid, MaskOf<Real> beyond,
                                   MaskOf<Real> lower) {
  return nan_if<Real>(!valid || is_nan(t))
      .when(beyond, select((t > 0) != lower, -infinity<Real>(), Real(0)));
}

template <class Real>
GPUBAYES_OUTLINE Pair<Real> log_gamma_tail(Real log_x, Real shape, Real is_lower) {
  // A point that would underflow is passed as a quotient.
  const Real bottom = exp(select(log_x < -700, Real(-0.5) * log_x, Real(0)));
  const Real top = exp(select(log_x < -700, Real(0.5) * log_x, log_x));
  const MaskOf<Real> lower = is_lower != 0;
  const Cases<Real> edge =
      tail_edges(log_x, shape > 0 && is_finite(shape), !is_finite(top + bottom), lower);
  return log_tail_and_slope(StandardGamma<Real>(shape).tail(top, bottom, edge.open), lower, edge);
}

template <class Real>
GPUBAYES_OUTLINE Pair<Real> log_beta_tail(Real logit, Real a, Real b) {
  const MaskOf<Real> lower(true), low = logit < 0;
  const Cases<Real> edge =
      tail_edges(logit, a > 0 && b > 0 && is_finite(a + b), !is_finite(logit), lower);
  const Real small = max(exp(-abs(logit)), Real(kLogScaleBelow));
  Proportion<Real> x =
      Proportion<Real>::of(select(low, small, Real(1)), select(low, Real(1), small));
  const MaskOf<Real> held = edge.open && small == Real(kLogScaleBelow);
  if (any(held)) x.log_scale = select(held, -outlined_log(small) + -abs(logit), x.log_scale);
  return log_tail_and_slope(StandardBeta<Real>(a, b).tail(x, edge.open), lower, edge);
}

}  // namespace gpubayes::vec
