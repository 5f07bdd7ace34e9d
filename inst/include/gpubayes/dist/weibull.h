#pragma once

#include "gpubayes/dist/paired.h"
#include "gpubayes/math/quantile_target.h"

namespace gpubayes {

template <class Real>
class Weibull : public FromUniform<Weibull<Real>, Real> {
 public:
  static constexpr Traits traits = {"weibull", 2, Costs{9, 8, 9, 6}, kPaired};

  GPUBAYES_FN Weibull(Real shape, Real scale) : shape_(shape), scale_(scale), inverse_(1 / shape) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Extended<Real> log_hazard = this->log_hazard(x);
    const Real hazard = Scaled<Real>{Real(1), log_hazard}.value();
    const Scaled<Real> value{shape_, log_hazard + -hazard};
    return nan_if<Real>(invalid())
        .when(x < 0 || !is_finite(x), zero_density<Real>(logged))
        .when(!is_finite(shape_), select(x == scale_, shape_, not_a_number<Real>()))
        .nan_if(!is_finite(scale_) && shape_ < 1 && x > 0)
        .when(x == 0, density_at_zero(shape_, 1 / scale_, logged))
        .when(!is_finite(log_hazard.high) || !is_finite(hazard), zero_density<Real>(logged))
        .otherwise(value.divided_by(x).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Extended<Real> log_hazard = this->log_hazard(q);
    Real value = tail.report_hazard(Scaled<Real>{Real(1), log_hazard}.value());
    if (tail.lower && tail.logged) value = select(log_hazard.high < -40, log_hazard.high, value);
    return nan_if<Real>(invalid()).when(q <= 0, tail.certain<Real>(q > 0)).otherwise(value);
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    Extended<Real> log_hazard = extended_log(-tail.log_side(p, false));
    if (tail.lower && tail.logged) log_hazard = select(p < -40, extended(p), log_hazard);
    // The largest scales are halved, to leave room for the exponent's low part.
    const MaskOf<Real> huge = scale_ > Real(1e308);
    const Scaled<Real> value{select(huge, Real(0.5) * scale_, scale_),
                             log_hazard / extended(shape_)};
    return nan_if<Real>(invalid())
        .then(tail.ends(p, Real(0), infinity<Real>()))
        .when(!is_finite(scale_), scale_)
        .otherwise(value.value() * select(huge, Real(2), Real(1)));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return when(scale_ == 0, Real(0))
        .nan_if(invalid() || !is_finite(shape_) || !is_finite(scale_))
        .otherwise(scale_ * exp(log_of_normal(-log_of_normal(u)) * inverse_));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return shape_ <= 0 || scale_ <= 0; }

  // Returns shape log(x / scale), for x > 0.
  GPUBAYES_FN Extended<Real> log_hazard(Real x) const {
    const Extended<Real> value = log_ratio(x, scale_) * shape_;
    const MaskOf<Real> limit = !is_finite(x) || !is_finite(scale_) || !is_finite(shape_);
    if (!any(limit)) return value;
    return select(limit, extended(select(x / scale_ == 1, Real(0), shape_ * log(x / scale_))),
                  value);
  }

  Real shape_, scale_, inverse_;
};

}  // namespace gpubayes
