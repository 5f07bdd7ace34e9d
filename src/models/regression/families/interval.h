// This is the probability that a latent variable lies in an interval, for ordinal and censored
// responses. The variable's distribution function is the inverse of a binomial family's link.
#pragma once

#include "models/regression/families/binomial.h"

namespace gpubayes::regression {

// The curvature is with respect to a shift of both ends.
template <class Real>
struct IntervalTerms {
  Real log_mass, lower_score, upper_score, curvature;
};

// One end may be infinite. The mass is the difference of the two smaller tails.
template <class Link, class Real>
GPUBAYES_FN IntervalTerms<Real> interval_terms(Real lower, Real upper) {
  const MaskOf<Real> low = lower + upper < 0;
  const Real side = select(low, Real(1), Real(0));
  const Real near = select(low, upper, lower), far = select(low, lower, upper);
  const auto tail = [&](Real end) {
    return Link::template row<true>(side, end, {Real(1), Real(0)});
  };
  const RowTerms<Real> outer = tail(near);
  const auto result = [&](Real log_mass, Real near_score, Real far_score, Real curvature) {
    return IntervalTerms<Real>{log_mass, select(low, far_score, near_score),
                               select(low, near_score, far_score), curvature};
  };
  if (!any(is_finite(far))) return result(outer.log_lik, outer.score, Real(0), outer.curvature);
  const RowTerms<Real> inner = tail(select(is_finite(far), far, near));
  const Real left = select(is_finite(far), -expm1(inner.log_lik - outer.log_lik), Real(1));
  const Real inverse = 1 / left, odds = inverse - 1, gap = outer.score - inner.score;
  return result(
      outer.log_lik + log(left), inverse * outer.score, -odds * inner.score,
      max(inverse * (outer.curvature + odds * gap * gap) - odds * inner.curvature, Real(0)));
}

// A logistic variable's mass is (1 - ab) / ((1 + a)(1 + b)), with a = exp(-upper) and
// b = exp(lower). That takes half the time, but is inexact for masses below exp(-kLimit).
template <class Real>
GPUBAYES_FN IntervalTerms<Real> quick_logistic_interval(Real lower, Real upper) {
  constexpr double kLimit = 300;
  const auto bounded_exp = [](Real x) { return exp(min(max(x, Real(-2 * kLimit)), Real(kLimit))); };
  const Real a = bounded_exp(-upper), b = bounded_exp(lower), left = 1 - a * b;
  const Real product = (1 + a) * (1 + b), inverse = 1 / (product * left);
  const Real above = a * (1 + b) * left * inverse, below = b * (1 + a) * left * inverse;
  const Real widening = a * b * product * inverse;
  return {log(left * left * inverse), -below - widening, above + widening,
          above * (1 - above) + below * (1 - below)};
}

}  // namespace gpubayes::regression
