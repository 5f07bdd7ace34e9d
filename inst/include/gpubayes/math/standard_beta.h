// This file has the incomplete beta function and its inverse.
#pragma once

#include "gpubayes/math/inversion.h"

namespace gpubayes {

// Returns shapes whose quantile is within the range of the search, and whose odds times b / a have
// the same quantile to rounding. Beside a much smaller shape, one above 1e200 is effectively
// infinite, except in the farthest tails.
template <class Real>
GPUBAYES_FN Pair<Real> searchable_shapes(Real a, Real b, const QuantileTarget<Real>& target) {
  const MaskOf<Real> capped = min(a, b) < Real(1e100) && target.log_mass.high > Real(-1e150);
  return {select(capped, min(a, Real(1e200)), a), select(capped, min(b, Real(1e200)), b)};
}

// The shapes must be positive and finite, and points inside (0, 1), in the lanes that are active.
template <class Real>
class StandardBeta {
 public:
  GPUBAYES_FN StandardBeta(Real a, Real b)
      : rescaled_(min(a, b) > 0 && min(a, b) < Real(kLogScaleBelow)),
        one_rescaled_(rescaled_ && max(a, b) >= Real(kTiny)),
        a_(rescale(a)),
        b_(rescale(b)),
        size_(min(a_, b_) / (1 + min(a_, b_) / max(a_, b_))),
        peak_(peak(a_, b_)) {}

  // Returns x^a (1 - x)^b / B(a, b), which is the density of logit(x).
  GPUBAYES_FN Scaled<Real> power_term(const Proportion<Real>& x) const {
    return detail::undo_shape_scale(
        Scaled<Real>{size_ * peak_.first, -binomial_deviance(a_, b_, x) + peak_.second}, rescaled_);
  }

  GPUBAYES_OUTLINE OneTail<Real> tail(const Proportion<Real>& x, MaskOf<Real> active) const {
    Extended<Real> a_rest = x.rest * a_, b_part = x.part * b_;
    if (any(x.log_scale.high != 0)) {
      a_rest = apply_log_scale(a_rest, x.rest_log_scale());
      b_part = apply_log_scale(b_part, x.part_log_scale());
    }
    const Real gap = (a_rest - b_part).value();
    const MaskOf<Real> lower = gap > x.part.high - x.rest.high;
    const Real near = select(lower, x.part.high, x.rest.high);
    const detail::Side<Real> side{
        select(lower, a_, b_),    Real(1), near,       select(lower, b_part.high, a_rest.high),
        select(lower, gap, -gap), near,    x.log_scale};
    const detail::PowerTerm<Real> power_term{size_ * peak_.first,          peak_.second,
                                             binomial_deviance(a_, b_, x), size_,
                                             (b_ - a_) / (a_ + b_),        select(lower, b_, a_)};
    OneTail<Real> found = detail::incomplete(side, power_term, lower, active);
    if (any(one_rescaled_)) found.mass = detail::undo_shape_scale(found.mass, one_rescaled_);
    return found;
  }

  // Returns the quantile's odds, x / (1 - x).
  GPUBAYES_FN Root<Real> odds(const QuantileTarget<Real>& target, MaskOf<Real> active) const {
    return odds(target, guess(target), active);
  }
  GPUBAYES_OUTLINE Root<Real> odds(const QuantileTarget<Real>& target, Real start,
                                   MaskOf<Real> active) const {
    const auto evaluate = [&](Real odds, MaskOf<Real> lanes) {
      const Proportion<Real> x = Proportion<Real>::of(odds, Real(1));
      return TailAndDerivatives<Real>{tail(x, lanes), a_ * x.rest.high - b_ * x.part.high,
                                      -(a_ + b_) * x.part.high * x.rest.high};
    };
    return invert(evaluate, target, start, Real(1 / kLogScaleBelow), active);
  }

 private:
  // The tails depend only on the ratio of two shapes below this, so those are rescaled together.
  static constexpr double kTiny = 1e-150;

  GPUBAYES_FN Real rescale(Real shape) const {
    return select(rescaled_ && shape < Real(kTiny), shape * Real(detail::kShapeScale), shape);
  }

  GPUBAYES_OUTLINE static Pair<Real> peak(Real a, Real b) {
    const MaskOf<Real> huge = !is_finite(a + b);
    const Stirling<Real> total = stirling(select(huge, Real(0.5) * a + Real(0.5) * b, a + b));
    return binomial_peak(a, b, {total.width, total.error + select(huge, Real(kLog2 / 2), Real(0))});
  }

  GPUBAYES_OUTLINE static Extended<Real> apply_log_scale(Extended<Real> x,
                                                         Extended<Real> log_scale) {
    return select(log_scale.high != 0, extended(Scaled<Real>{x.high, log_scale}.value()), x);
  }

  // Returns the starting point of the search. The formulas are for a lower tail; an upper one
  // exchanges the shapes.
  GPUBAYES_OUTLINE Real guess(const QuantileTarget<Real>& target) const {
    const Real a = select(target.is_lower, a_, b_), b = select(target.is_lower, b_, a_);
    const Real depth = -target.log_mass.high, total = a + b;
    // In the body of the distribution, the logit is expanded in the normal score.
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

  MaskOf<Real> rescaled_, one_rescaled_;
  Real a_, b_, size_;
  Pair<Real> peak_;
};

}  // namespace gpubayes
