// This file has the incomplete gamma function and its inverse.
#pragma once

#include "gpubayes/math/inversion.h"

namespace gpubayes {

// The shape and all points must be positive and finite, in the lanes that are active.
template <class Real>
class StandardGamma {
 public:
  GPUBAYES_FN explicit StandardGamma(Real shape)
      : rescaled_(shape > 0 && shape < Real(kLogScaleBelow)),
        shape_(select(rescaled_, shape * Real(detail::kShapeScale), shape)),
        peak_(poisson_peak(shape_)) {}

  // Returns x^shape exp(-x) / Gamma(shape), the density of log(x), at x = top / bottom. That
  // quotient may underflow.
  GPUBAYES_FN Scaled<Real> power_term(Real top, Real bottom) const {
    const Real x = top / bottom;
    Extended<Real> exponent =
        -deviance(shape_, extended(max(x, Real(kLogScaleBelow)))) + peak_.second;
    if (any(x < Real(kLogScaleBelow))) exponent = exponent + log_scale(top, bottom) * shape_;
    return detail::undo_shape_scale(Scaled<Real>{shape_ * peak_.first, exponent}, rescaled_);
  }

  GPUBAYES_FN OneTail<Real> tail(Real top, Real bottom, MaskOf<Real> active) const {
    const Real x = top / bottom;
    return tail(
        max(x, Real(kLogScaleBelow)),
        any(active && x < Real(kLogScaleBelow)) ? log_scale(top, bottom) : extended(Real(0)),
        active);
  }

  GPUBAYES_FN OneTail<Real> tail(Real x, MaskOf<Real> active) const {
    return tail(x, extended(Real(0)), active);
  }

  GPUBAYES_OUTLINE Root<Real> quantile(const QuantileTarget<Real>& target,
                                       MaskOf<Real> active) const {
    const auto evaluate = [&](Real x, MaskOf<Real> lanes) {
      return TailAndDerivatives<Real>{tail(x, lanes), shape_ - x, -x};
    };
    return invert(evaluate, target, guess(target), Real(kLargestDouble), active);
  }

 private:
  // Returns the tail at x exp(log_scale).
  GPUBAYES_OUTLINE OneTail<Real> tail(Real x, Extended<Real> log_scale, MaskOf<Real> active) const {
    const Real gap = shape_ - x;
    const MaskOf<Real> lower = gap > -1;
    const Real zero = Real(0), one = Real(1);
    const detail::Side<Real> side{select(lower, shape_, one),
                                  select(lower, one, zero),
                                  select(lower, zero, one),
                                  select(lower, x, shape_),
                                  select(lower, gap, -gap),
                                  x,
                                  log_scale};
    Extended<Real> scaled_deviance = deviance(shape_, extended(x));
    if (any(log_scale.high != 0))
      scaled_deviance =
          select(log_scale.high != 0, scaled_deviance - log_scale * shape_, scaled_deviance);
    const detail::PowerTerm<Real> power_term{
        shape_ * peak_.first, peak_.second, scaled_deviance, shape_, one, infinity<Real>()};
    OneTail<Real> found = detail::incomplete(side, power_term, lower, active);
    if (any(rescaled_)) found.mass = detail::undo_shape_scale(found.mass, rescaled_);
    return found;
  }

  // Returns log(top / bottom / kLogScaleBelow) where that is negative, or else 0.
  GPUBAYES_OUTLINE static Extended<Real> log_scale(Real top, Real bottom) {
    return select(top / bottom < Real(kLogScaleBelow),
                  log_ratio(top, bottom) - outlined_log(Real(kLogScaleBelow)), extended(Real(0)));
  }

  // The search starts at Wilson and Hilferty's approximation, held between the power law of the
  // lower tail and Chernoff's bound on the upper.
  GPUBAYES_FN Real guess(const QuantileTarget<Real>& target) const {
    const Real a = shape_, depth = -target.log_mass.high, third = 1 / (3 * sqrt(a));
    const Real base = 1 + third * (target.normal_score() - third);
    const Real log_lower = select(target.is_lower, -depth, target.log_other());
    const Real power = a * exp((log_lower - peak_.second - log(peak_.first)) / a - 1);
    const Real chernoff = a + sqrt(2 * a) * sqrt(depth) + depth;
    return max(
        power * (1 + power / (a + 1) * select(power < Real(0.3) * (a + 1), Real(1), Real(0))),
        min(a * base * base * base, chernoff));
  }

  MaskOf<Real> rescaled_;
  Real shape_;
  Pair<Real> peak_;
};

}  // namespace gpubayes
