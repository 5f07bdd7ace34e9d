// The incomplete beta function and its inverse.
#pragma once

#include "gpubayes/math/inversion.h"

namespace gpubayes {

// The odds x / (1 - x) of a point, as `held` within the range where the functions work, and the log
// of the factor that is left over. Out there a tail is a power of the odds.
template <class Real>
struct Odds {
  Real held;
  Extended<Real> beyond;

  // a b / c, for positive finite numbers.
  GPUBAYES_FN static Odds of(Real a, Real b, Real c) {
    const Real plain = a * (b / c);
    const Real held = min(max(Real(kLeastPoint), plain), Real(1 / kLeastPoint));
    if (!any(held != plain)) return {held, extended(Real(0))};
    const Extended<Real> logarithm = log_ratio(b, c) + extended_log(a);
    const Real nearest = min(max(Real(kLeastPoint), exp(logarithm.high)), Real(1 / kLeastPoint));
    return {select(held != plain, nearest, held),
            select(held != plain, logarithm - extended_log(nearest), extended(Real(0)))};
  }
};

// The shapes must be positive and finite, and points inside (0, 1), in the lanes that are `open`.
template <class Real>
class StandardBeta {
 public:
  GPUBAYES_FN StandardBeta(Real a, Real b)
      : a_(a), b_(b), size_(min(a, b) * (max(a, b) / (a + b))), peak_(peak(a, b)) {}

  // x^a (1 - x)^b / B(a, b): the density of logit(x).
  GPUBAYES_FN Scaled<Real> kernel(const Split<Real>& x) const {
    return {size_ * peak_.first, -binomial_deviance(a_, b_, x) + peak_.second};
  }

  GPUBAYES_OUTLINE OneTail<Real> tail(const Split<Real>& x, MaskOf<Real> open) const {
    const Real gap = (x.rest * a_ - x.part * b_).value();
    const MaskOf<Real> lower = gap > x.part.high - x.rest.high;
    const Real near = select(lower, x.part.high, x.rest.high), other = select(lower, b_, a_);
    const detail::Side<Real> side{select(lower, a_, b_), Real(1), near, other * near,
                                  select(lower, gap, -gap)};
    const detail::Kernel<Real> kernel{size_ * peak_.first,          peak_.second,
                                      binomial_deviance(a_, b_, x), size_,
                                      (b_ - a_) / (a_ + b_),        other};
    return detail::incomplete(side, kernel, lower, open);
  }

  GPUBAYES_OUTLINE Scaled<Real> kernel(const Odds<Real>& odds) const {
    const Scaled<Real> held = kernel(Split<Real>::of(odds.held, Real(1)));
    return {held.factor, held.exponent + fall(odds)};
  }

  GPUBAYES_OUTLINE OneTail<Real> tail(const Odds<Real>& odds, MaskOf<Real> open) const {
    const OneTail<Real> result = tail(Split<Real>::of(odds.held, Real(1)), open);
    return any(odds.beyond.high != 0) ? result.extrapolated(odds.held < 1, fall(odds)) : result;
  }

  // The quantile's odds, x / (1 - x).
  GPUBAYES_FN Root<Real> odds(const Target<Real>& target, MaskOf<Real> open) const {
    return odds(target, guess(target), open);
  }
  GPUBAYES_OUTLINE Root<Real> odds(const Target<Real>& target, Real start,
                                   MaskOf<Real> open) const {
    const auto probe = [&](Real odds, MaskOf<Real> lanes) {
      const Split<Real> x = Split<Real>::of(odds, Real(1));
      return Probe<Real>{tail(x, lanes), a_ * x.rest.high - b_ * x.part.high,
                         -(a_ + b_) * x.part.high * x.rest.high};
    };
    return invert(probe, target, start, Real(1 / kLeastPoint), open);
  }

 private:
  GPUBAYES_OUTLINE static Pair<Real> peak(Real a, Real b) {
    return binomial_peak(a, b, stirling(a + b));
  }

  GPUBAYES_FN Extended<Real> fall(const Odds<Real>& odds) const {
    return select(odds.beyond.high != 0, odds.beyond * select(odds.held < 1, a_, -b_),
                  extended(Real(0)));
  }

  // Worked out for a lower tail, with the shapes exchanged for an upper one.
  GPUBAYES_OUTLINE Real guess(const Target<Real>& target) const {
    const Real a = select(target.is_lower, a_, b_), b = select(target.is_lower, b_, a_);
    const Real depth = -target.log_mass.high, total = a + b;
    // The logit's expansion in the normal score, for the body.
    const Real skew = (b - a) / total, h = -abs(target.normal_score()) / sqrt(size_);
    const Real log_odds = log(a / b);
    const Real body = log_odds - skew / (3 * size_) +
                      h * polynomial(h * skew, {1.0, -1.0 / 6, 1.0 / 36}) +
                      h * h * h * size_ / (12 * total);
    // Each tail is below its power law, which bounds the logit from that side.
    const Real log_beta =
        -a * log1p(b / a) - b * log1p(a / b) - peak_.second - log(size_ * peak_.first);
    const Real floor = (log(a) + log_beta - depth) / a;
    const Real ceiling = -(log(b) + log_beta + target.log_other()) / b;
    // Where a is the larger shape, the tail is first like an upper gamma tail.
    const Real chernoff = -log(expm1((b + sqrt(2 * b) * sqrt(depth) + depth) / a));
    const Real bound = max(floor, chernoff);
    const Real logit = min(select(h > -3 && size_ > Real(0.3), max(bound, body), bound), ceiling);
    return exp(select(target.is_lower, logit, -logit));
  }

  Real a_, b_, size_;
  Pair<Real> peak_;
};

}  // namespace gpubayes
