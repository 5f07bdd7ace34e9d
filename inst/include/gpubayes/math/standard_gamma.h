// The gamma distribution with scale 1: the incomplete gamma function and its inverse.
#pragma once

#include "gpubayes/math/inversion.h"

namespace gpubayes {

// The shape and all points must be positive and finite, in the lanes that are `open`.
template <class Real>
class StandardGamma {
 public:
  GPUBAYES_FN explicit StandardGamma(Real shape)
      : lifted_(shape > 0 && shape < Real(kLeastPoint)),
        shape_(select(lifted_, shape * Real(detail::kLift), shape)),
        peak_(poisson_peak(shape_)) {}

  // x^shape exp(-x) / Gamma(shape), the density of log(x), at x = top / bottom. That may underflow.
  GPUBAYES_FN Scaled<Real> kernel(Real top, Real bottom) const {
    const Real x = top / bottom;
    Extended<Real> exponent = -deviance(shape_, extended(max(x, Real(kLeastPoint)))) + peak_.second;
    if (any(x < Real(kLeastPoint))) exponent = exponent + beyond(top, bottom) * shape_;
    return detail::unlifted(Scaled<Real>{shape_ * peak_.first, exponent}, lifted_);
  }

  GPUBAYES_FN OneTail<Real> tail(Real top, Real bottom, MaskOf<Real> open) const {
    const Real x = top / bottom;
    return tail(max(x, Real(kLeastPoint)),
                any(open && x < Real(kLeastPoint)) ? beyond(top, bottom) : extended(Real(0)), open);
  }

  GPUBAYES_FN OneTail<Real> tail(Real x, MaskOf<Real> open) const {
    return tail(x, extended(Real(0)), open);
  }

  GPUBAYES_OUTLINE Root<Real> quantile(const Target<Real>& target, MaskOf<Real> open) const {
    const auto probe = [&](Real x, MaskOf<Real> lanes) {
      return Probe<Real>{tail(x, lanes), shape_ - x, -x};
    };
    return invert(probe, target, guess(target), Real(kLargestDouble), open);
  }

 private:
  // The tail at x exp(beyond).
  GPUBAYES_OUTLINE OneTail<Real> tail(Real x, Extended<Real> beyond, MaskOf<Real> open) const {
    const Real gap = shape_ - x;
    const MaskOf<Real> lower = gap > -1;
    const Real zero = Real(0), one = Real(1);
    const detail::Side<Real> side{select(lower, shape_, one),
                                  select(lower, one, zero),
                                  select(lower, zero, one),
                                  select(lower, x, shape_),
                                  select(lower, gap, -gap),
                                  x,
                                  beyond};
    Extended<Real> fall = deviance(shape_, extended(x));
    if (any(beyond.high != 0)) fall = select(beyond.high != 0, fall - beyond * shape_, fall);
    const detail::Kernel<Real> kernel{shape_ * peak_.first, peak_.second, fall, shape_, one,
                                      infinity<Real>()};
    OneTail<Real> found = detail::incomplete(side, kernel, lower, open);
    if (any(lifted_)) found.mass = detail::unlifted(found.mass, lifted_);
    return found;
  }

  // log(top / bottom / kLeastPoint) where that is negative, or else 0.
  GPUBAYES_OUTLINE static Extended<Real> beyond(Real top, Real bottom) {
    return select(top / bottom < Real(kLeastPoint),
                  log_ratio(top, bottom) - outlined_log(Real(kLeastPoint)), extended(Real(0)));
  }

  // Wilson and Hilferty's approximation, held between the power law of the lower tail and
  // Chernoff's bound on the upper.
  GPUBAYES_FN Real guess(const Target<Real>& target) const {
    const Real a = shape_, depth = -target.log_mass.high, third = 1 / (3 * sqrt(a));
    const Real base = 1 + third * (target.normal_score() - third);
    const Real log_lower = select(target.is_lower, -depth, target.log_other());
    const Real power = a * exp((log_lower - peak_.second - log(peak_.first)) / a - 1);
    const Real chernoff = a + sqrt(2 * a) * sqrt(depth) + depth;
    return max(
        power * (1 + power / (a + 1) * select(power < Real(0.3) * (a + 1), Real(1), Real(0))),
        min(a * base * base * base, chernoff));
  }

  MaskOf<Real> lifted_;
  Real shape_;
  Pair<Real> peak_;
};

}  // namespace gpubayes
