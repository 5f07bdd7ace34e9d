#pragma once

#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Uniform : public FromUniform<Uniform<Real>, Real> {
 public:
  static constexpr Traits traits = {"unif", 2, Costs{1, 2, 1, 2}, kSingle | kPaired};

  GPUBAYES_FN Uniform(Real min, Real max) : min_(min), max_(max), width_(max - min) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(max_ <= min_)
        .when(x < min_ || x > max_, no_density<Real>(logged))
        .otherwise(logged ? -log(width_) : 1 / width_);
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real below = q - min_, above = max_ - q;
    const Real value = tail.logged ? tail.report(below < above, min(below, above) / width_)
                                   : (tail.lower ? below : above) / width_;
    return nan_if<Real>(invalid())
        .when(q >= max_ || q <= min_, tail.certain<Real>(q >= max_))
        .otherwise(value);
  }

  // From the nearer end, which keeps a tiny tail's digits.
  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    const MaskOf<Real> from_top = sides.second < sides.first;
    return nan_if<Real>(tail.impossible(p) || invalid())
        .otherwise(select(from_top, max_ - sides.second * width_, min_ + sides.first * width_));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(invalid()).otherwise(mul_add(u, width_, min_));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const {
    return max_ < min_ || !is_finite(min_) || !is_finite(max_);
  }

  Real min_, max_, width_;
};

}  // namespace gpubayes
