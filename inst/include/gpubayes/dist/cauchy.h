#pragma once

#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Cauchy : public FromUniform<Cauchy<Real>, Real> {
 public:
  static constexpr Traits traits = {"cauchy", 2, Costs{2, 3, 3, 4}, kSingle | kPaired};

  GPUBAYES_FN Cauchy(Real location, Real scale)
      : location_(location), scale_(scale), log_scale_(log(scale)) {}

  // Working with the smaller of distance and scale over the larger, nothing overflows.
  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real distance = abs(x - location_), larger = max(distance, scale_);
    const Real ratio = min(distance, scale_) / larger,
               shape = Real(kPi) * mul_add(ratio, ratio, Real(1));
    const Real near = select(distance > scale_, ratio, Real(1));
    return nan_if<Real>(scale_ <= 0 || is_nan(ratio))
        .when(larger == infinity<Real>(), no_density<Real>(logged))
        .otherwise(logged ? log_scale_ - 2 * log(larger) - log(shape) : near / (larger * shape));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real distance = abs(q - location_);
    const Real angle = atan_over_pi(min(distance, scale_) / max(distance, scale_));
    return nan_if<Real>(scale_ <= 0)
        .otherwise(tail.report(q < location_, select(distance > scale_, angle, Real(0.5) - angle)));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    return nan_if<Real>(tail.impossible(p) || scale_ < 0 || !is_finite(scale_))
        .when(scale_ == 0 || p == tail.half<Real>(), location_)
        .otherwise(at(sides.first, sides.second));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(scale_ < 0 || !is_finite(scale_)).otherwise(at(u, 1 - u));
  }

 private:
  GPUBAYES_FN Real at(Real lower, Real upper) const {
    const Pair<Real> angle = sin_cos_turns(Real(0.5) * min(lower, upper));
    const Real distance = scale_ * abs(angle.second / angle.first);
    return location_ + select(lower < upper, -distance, distance);
  }

  Real location_, scale_, log_scale_;
};

}  // namespace gpubayes
