#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/standard_gamma.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

// This is the distribution of scale / G for a standard gamma G. Both parameters must be positive
// and finite.
template <class Real>
class InverseGamma {
 public:
  static constexpr Traits traits = {"invgamma", 2, Costs{7, 40, 120, 10}, 0};

  GPUBAYES_FN InverseGamma(Real shape, Real scale)
      : invalid_(!(shape > 0 && scale > 0 && is_finite(shape) && is_finite(scale))),
        scale_(scale),
        standard_(shape),
        sampler_(shape) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(invalid_)
        .when(outside(x), zero_density<Real>(logged))
        .otherwise(standard_.power_term(scale_, x).divided_by(x).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Cases<Real> edge =
        nan_if<Real>(invalid_).when(outside(q), tail.certain<Real>(q > scale_));
    return edge.otherwise(standard_.tail(scale_, q, edge.open).report(tail.reversed()));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge = nan_if<Real>(invalid_).then(tail.ends(p, Real(0), infinity<Real>()));
    const Root<Real> root =
        standard_.quantile(QuantileTarget<Real>::of(p, tail.reversed()), edge.open);
    return edge.otherwise(Root<Real>{1 / root.point, -root.log_scale}.times(scale_));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const GammaDraw<Real> gamma = sampler_(stream);
    const MaskOf<Real> deep = gamma.log_shrink < -700;
    Real value = scale_ / gamma.value();
    if (any(deep)) value = select(deep, exp(log(scale_) - gamma.log_value()), value);
    return nan_if<Real>(invalid_).otherwise(value);
  }

 private:
  GPUBAYES_FN MaskOf<Real> outside(Real x) const {
    return x <= 0 || !is_finite(x) || !is_finite(scale_ / x);
  }

  MaskOf<Real> invalid_;
  Real scale_;
  StandardGamma<Real> standard_;
  GammaSampler<Real> sampler_;
};

}  // namespace gpubayes
