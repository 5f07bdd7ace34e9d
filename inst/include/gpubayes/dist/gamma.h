#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/standard_gamma.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

template <class Real>
class Gamma {
 public:
  static constexpr Traits traits = {"gamma", 2, Costs{7, 40, 120, 10}, 0};

  GPUBAYES_FN Gamma(Real shape, Real scale)
      : shape_(shape), scale_(scale), standard_(shape), sampler_(shape) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real point = x / scale_;
    return nan_if<Real>(shape_ < 0 || scale_ <= 0)
        .when(x < 0 || shape_ == 0, point_mass_density<Real>(x == 0, logged))
        .when(x == 0, density_at_zero(shape_, 1 / scale_, logged))
        .when(!is_finite(point) || !is_finite(shape_) || !is_finite(scale_),
              zero_density<Real>(logged))
        .otherwise(standard_.power_term(x, scale_).divided_by(x).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real point = q / scale_;
    const Cases<Real> edge = nan_if<Real>(shape_ < 0 || scale_ <= 0 || is_nan(point))
                                 .when(q <= 0 || !is_finite(scale_), tail.certain<Real>(point > 0))
                                 .when(shape_ == 0 || !is_finite(point), tail.certain<Real>(q > 0))
                                 .when(!is_finite(shape_), tail.certain<Real>(q < 0));
    return edge.otherwise(standard_.tail(q, scale_, edge.open).report(tail));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge = tail.ends(p, Real(0), infinity<Real>())
                                 .nan_if(shape_ < 0 || scale_ <= 0)
                                 .when(shape_ == 0, Real(0))
                                 .when(!is_finite(shape_), shape_ * scale_);
    return edge.otherwise(
        standard_.quantile(QuantileTarget<Real>::of(p, tail), edge.open).times(scale_));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const GammaDraw<Real> gamma = sampler_(stream);
    const MaskOf<Real> deep = gamma.log_shrink < -700;
    Real value = scale_ * gamma.value();
    if (any(deep)) value = select(deep, exp(log(scale_) + gamma.log_value()), value);
    return when(shape_ == 0 || scale_ == 0, Real(0))
        .nan_if(shape_ < 0 || scale_ < 0)
        .when(!is_finite(shape_) || !is_finite(scale_), infinity<Real>())
        .otherwise(value);
  }

 private:
  Real shape_, scale_;
  StandardGamma<Real> standard_;
  GammaSampler<Real> sampler_;
};

}  // namespace gpubayes
