#pragma once

#include "gpubayes/dist/location_scale.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Logistic : public FromUniform<Logistic<Real>, Real> {
 public:
  static constexpr Traits traits = {"logis", 2, Costs{3, 3, 3, 4}, kSingle | kPaired};

  GPUBAYES_FN Logistic(Real location, Real scale) : location_(location), scale_(scale) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real z = abs(standard_score(x, location_, scale_)), odds = exp(-z);
    const Real divisor = scale_ * (1 + odds) * (1 + odds);
    Real value = logged ? -z - log(divisor) : odds / divisor;
    const MaskOf<Real> extreme = min(scale_, logged ? scale_ : odds) < Real(near_underflow<Real>) ||
                                 scale_ > Real(1 / near_underflow<Real>);
    if (any(extreme)) {
      const Real log_value = -z - log(scale_) - 2 * log1p(odds);
      value = select(extreme, logged ? log_value : exp(log_value), value);
    }
    return nan_if<Real>(scale_ <= 0).otherwise(value);
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real z = standard_score(q, location_, scale_), odds = exp(-abs(z)),
               large = 1 / (1 + odds);
    return nan_if<Real>(scale_ <= 0).otherwise(tail.report(z < 0, large, -abs(z), odds * large));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Real logit = tail.logged ? p - tail.log_side(p, !tail.lower) : log(p / (1 - p));
    return tail.ends(p, -infinity<Real>(), infinity<Real>())
        .nan_if(scale_ < 0)
        .when(scale_ == 0, location_)
        .otherwise(mul_add(scale_, tail.lower ? logit : -logit, location_));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(!is_finite(scale_))
        .otherwise(mul_add(scale_, log_of_normal(u / (1 - u)), location_));
  }

 private:
  Real location_, scale_;
};

}  // namespace gpubayes
