#pragma once

#include "gpubayes/dist/location_scale.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/tail.h"

namespace gpubayes {

template <class Real>
class Exponential : public FromUniform<Exponential<Real>, Real> {
 public:
  static constexpr Traits traits = {"exp", 1, Costs{2, 2, 3, 4}, kSingle | kPaired};

  // The conventions of stats are in terms of the scale, so a rate of -Inf counts as Inf.
  GPUBAYES_FN explicit Exponential(Real rate)
      : rate_(select(rate == -infinity<Real>(), -rate, rate)),
        scale_(1 / rate_),
        log_rate_(log(rate)) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(scale_ <= 0)
        .when(x < 0, zero_density<Real>(logged))
        .otherwise(logged ? log_rate_ - rate_ * x : times_exp(rate_, -rate_ * x));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    Real value = tail.report_hazard(rate_ * q);
    const MaskOf<Real> tiny = rate_ * q < Real(near_underflow<Real>);
    if (tail.lower && tail.logged && any(tiny)) value = select(tiny, log_rate_ + log(q), value);
    return nan_if<Real>(scale_ < 0)
        .when(q <= 0, tail.certain<Real>(q > 0))
        .nan_if(is_nan(log_rate_))
        .otherwise(value);
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Real hazard = -tail.log_side(p, false);
    Real value = hazard * scale_;
    // The scale overflows for a subnormal rate, and the hazard underflows far in the lower tail.
    const MaskOf<Real> far = MaskOf<Real>(tail.lower) && p < Real(-detail::exp_limit<Real>);
    if (any(far || !is_finite(value) || hazard == 0)) {
      value = when(far && is_finite(p), exp(p - log(rate_)))
                  .when(hazard == 0, Real(0))
                  .when(!is_finite(value) && is_finite(rate_), hazard / rate_)
                  .otherwise(value);
    }
    return nan_if<Real>(scale_ < 0 || tail.impossible(p)).otherwise(value);
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(rate_ <= 0).otherwise(-log_of_normal(u) * scale_);
  }

 private:
  Real rate_, scale_, log_rate_;
};

}  // namespace gpubayes
