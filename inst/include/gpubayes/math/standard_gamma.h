// The gamma distribution with scale 1: the incomplete gamma function and its inverse.
#pragma once

#include "gpubayes/math/inversion.h"

namespace gpubayes {

// The shape and all points must be positive and finite, in the lanes that are `open`.
template <class Real>
class StandardGamma {
 public:
  GPUBAYES_FN explicit StandardGamma(Real shape) : shape_(shape), peak_(poisson_peak(shape)) {}

  // x^shape exp(-x) / Gamma(shape), the density of log(x), at x = top / bottom. That may underflow.
  GPUBAYES_FN Scaled<Real> kernel(Real top, Real bottom) const {
    const Real x = top / bottom;
    Extended<Real> exponent = -deviance(shape_, extended(max(x, Real(kLeastPoint)))) + peak_.second;
    if (any(x < Real(kLeastPoint))) exponent = exponent + fall(top, bottom);
    return {shape_ * peak_.first, exponent};
  }

  GPUBAYES_FN OneTail<Real> tail(Real top, Real bottom, MaskOf<Real> open) const {
    const Real x = top / bottom;
    const OneTail<Real> held = tail(max(x, Real(kLeastPoint)), open);
    return any(open && x < Real(kLeastPoint))
               ? held.extrapolated(MaskOf<Real>(true), fall(top, bottom))
               : held;
  }

  GPUBAYES_OUTLINE OneTail<Real> tail(Real x, MaskOf<Real> open) const {
    const Real gap = shape_ - x;
    const MaskOf<Real> lower = gap > -1;
    const Real zero = Real(0), one = Real(1);
    const detail::Side<Real> side{select(lower, shape_, one), select(lower, one, zero),
                                  select(lower, zero, one), select(lower, x, shape_),
                                  select(lower, gap, -gap)};
    const detail::Kernel<Real> kernel{
        shape_ * peak_.first, peak_.second, deviance(shape_, extended(x)), shape_, one,
        infinity<Real>()};
    return detail::incomplete(side, kernel, lower, open);
  }

  GPUBAYES_OUTLINE Root<Real> quantile(const Target<Real>& target, MaskOf<Real> open) const {
    const auto probe = [&](Real x, MaskOf<Real> lanes) {
      return Probe<Real>{tail(x, lanes), shape_ - x, -x};
    };
    return invert(probe, target, guess(target), Real(1.79e308), open);
  }

 private:
  // The change in the log of the lower tail from kLeastPoint down to top / bottom, or else 0.
  GPUBAYES_OUTLINE Extended<Real> fall(Real top, Real bottom) const {
    const Extended<Real> change =
        (log_ratio(top, bottom) - extended_log(Real(kLeastPoint))) * shape_;
    return select(top / bottom < Real(kLeastPoint), change, extended(Real(0)));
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

  Real shape_;
  Pair<Real> peak_;
};

}  // namespace gpubayes
