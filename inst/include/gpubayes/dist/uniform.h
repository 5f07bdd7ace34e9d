#pragma once

#include "gpubayes/dist/location_scale.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Uniform : public FromUniform<Uniform<Real>, Real> {
 public:
  static constexpr Traits traits = {"unif", 2, Costs{1, 2, 1, 2}, kSingle | kPaired};

  GPUBAYES_FN Uniform(Real min, Real max)
      : min_(min),
        max_(max),
        shrink_(select(is_finite(max - min), Real(1), Real(0.5))),
        width_(max * shrink_ - min * shrink_) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(max_ <= min_)
        .when(x < min_ || x > max_, zero_density<Real>(logged))
        .otherwise(logged ? select(shrink_ < 1, Real(-kLog2), Real(0)) - log(width_)
                          : shrink_ / width_);
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real below = q * shrink_ - min_ * shrink_, above = max_ * shrink_ - q * shrink_;
    const Real small = (tail.logged ? min(below, above) : tail.lower ? below : above) / width_;
    Real value = small;
    if (tail.logged) {
      const MaskOf<Real> far = small < Real(near_underflow<Real>);
      const Real exponent = any(far) ? select(far, -log(width_), Real(0)) : Real(0);
      value = tail.report(below < above, select(far, min(below, above), small), exponent, small);
    }
    return nan_if<Real>(invalid())
        .when(q >= max_ || q <= min_, tail.certain<Real>(q >= max_))
        .otherwise(value);
  }

  // The quantile is measured from the nearer end, which keeps a tiny tail's digits.
  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    Real distance = min(sides.first, sides.second) * unit() * width_;
    const MaskOf<Real> far = p < Real(-detail::exp_limit<Real>);
    if (tail.logged && any(far)) distance = select(far, times_exp(width_, p) * unit(), distance);
    return nan_if<Real>(tail.impossible(p) || invalid())
        .otherwise(select(sides.second < sides.first, max_ - distance, min_ + distance));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(invalid()).otherwise(mul_add(u, width_, min_ * shrink_) * unit());
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const {
    return max_ < min_ || !is_finite(min_) || !is_finite(max_);
  }
  GPUBAYES_FN Real unit() const { return 3 - 2 * shrink_; }  // 1 / shrink_

  Real min_, max_;
  Real shrink_, width_;  // The width is halved where it would overflow.
};

}  // namespace gpubayes
