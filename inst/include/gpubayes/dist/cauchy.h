#pragma once

#include "gpubayes/dist/location_scale.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Cauchy : public FromUniform<Cauchy<Real>, Real> {
 public:
  static constexpr Traits traits = {"cauchy", 2, Costs{2, 3, 3, 4}, kSingle | kPaired};

  GPUBAYES_FN Cauchy(Real location, Real scale)
      : location_(location), scale_(scale), log_scale_(log(scale)) {}

  // The formula uses the smaller of distance and scale over the larger, so that nothing overflows.
  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Lengths at = lengths(x);
    const Real larger = max(at.distance, at.scale), ratio = min(at.distance, at.scale) / larger;
    const Real shape = Real(kPi) * mul_add(ratio, ratio, Real(1));
    const Real near = select(at.distance > at.scale, ratio, Real(1));
    return nan_if<Real>(scale_ <= 0 || is_nan(ratio))
        .when(larger == infinity<Real>(), zero_density<Real>(logged))
        .otherwise(logged
                       ? log_scale_ - 2 * log(larger) - log(shape * at.unit * at.unit)
                       : near / (larger * shape) * select(at.unit > 1, Real(1 / kUnit), Real(1)));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Lengths at = lengths(q);
    const Real angle = atan_over_pi(min(at.distance, at.scale) / max(at.distance, at.scale));
    const Real small = select(at.distance > at.scale, angle, Real(0.5) - angle);
    Real factor = small, exponent = Real(0);
    const MaskOf<Real> far = small < Real(near_underflow<Real>);
    if (tail.logged && any(far)) {
      factor = select(far, Real(1 / kPi) / at.unit, small);
      exponent = select(far, log_scale_ - log(at.distance), exponent);
    }
    return nan_if<Real>(scale_ <= 0).otherwise(tail.report(q < location_, factor, exponent, small));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    const Real small = min(sides.first, sides.second), score = cotangent(small);
    const Real sign = select(sides.first < sides.second, Real(-1), Real(1));
    Real value = location_ + sign * (scale_ * score);
    const MaskOf<Real> far = small < Real(near_underflow<Real>), extreme = far || !is_finite(value);
    if (any(extreme)) {
      // This is half the distance from the location. In a far tail, the distance is scale / (pi
      // small).
      const Real half = when(!far, Real(0.5) * scale_ * score)
                            .when(p < -1, exp(log_scale_ - p - Real(2 * kLogSqrt2Pi)))
                            .otherwise(scale_ / (8 * abs(small)) * Real(4 / kPi));
      value = select(extreme, 2 * (Real(0.5) * location_ + sign * half), value);
    }
    return nan_if<Real>(tail.impossible(p) || scale_ < 0 || !is_finite(scale_))
        .when(scale_ == 0 || p == tail.half<Real>(), location_)
        .otherwise(value);
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    const Real distance = scale_ * cotangent(min(u, 1 - u));
    return nan_if<Real>(scale_ < 0 || !is_finite(scale_))
        .otherwise(location_ + select(u < 1 - u, -distance, distance));
  }

 private:
  // Lengths holds the distance from the location and the scale, in a unit of 1, or of kUnit if they
  // are near overflow.
  struct Lengths {
    Real distance, scale, unit;
  };
  static constexpr double kUnit = 16;

  GPUBAYES_FN Lengths lengths(Real x) const {
    const Real distance = abs(x - location_);
    const MaskOf<Real> huge = max(distance, scale_) > Real(1 / near_underflow<Real>);
    if (!any(huge)) return {distance, scale_, Real(1)};
    const Real shrink = select(huge, Real(1 / kUnit), Real(1));
    return {abs(x * shrink - location_ * shrink), scale_ * shrink, 1 / shrink};
  }

  // Returns cot(pi small).
  GPUBAYES_FN static Real cotangent(Real small) {
    const Pair<Real> angle = sin_cos_turns(Real(0.5) * small);
    return abs(angle.second / angle.first);
  }

  Real location_, scale_, log_scale_;
};

}  // namespace gpubayes
