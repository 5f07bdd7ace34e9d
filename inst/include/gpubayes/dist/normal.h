#pragma once

#include "gpubayes/dist/location_scale.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {

template <class Real>
class Normal : public FromNormal<Normal<Real>, Real> {
 public:
  static constexpr Traits traits = {"norm", 2, Costs{2, 3, 5, 4}, kSingle | kPaired};

  GPUBAYES_FN Normal(Real mean, Real sd)
      : mean_(mean),
        sd_(sd),
        inverse_sd_(select(sd > Real(near_underflow<Real>) && sd < Real(1 / near_underflow<Real>),
                           1 / sd, not_a_number<Real>())),
        peak_density_(Real(kInverseSqrt2Pi) / sd),
        log_sd_(log(sd)) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    Real z = detail::divide_by_inverse(x - mean_, sd_, inverse_sd_);
    const MaskOf<Real> extreme = !is_finite(z);
    if (any(extreme)) z = select(extreme, standard_score(x, mean_, sd_), z);
    const Pair<Real> exponent = normal_exponent(z);
    const Real value = logged ? exponent.first - (log_sd_ + Real(kLogSqrt2Pi))
                              : times_exp(exponent.second * peak_density_, exponent.first);
    if (!any(extreme)) return value;
    const Real zero = zero_density<Real>(logged);
    return when(sd_ < 0, not_a_number<Real>())
        .when(sd_ == infinity<Real>(), zero)
        .when(is_nan(x - mean_), not_a_number<Real>())
        .when(sd_ == 0, point_mass_density<Real>(x == mean_, logged))
        .when(!is_finite(peak_density_),  // a subnormal sd
              logged ? value
                     : times_exp(exponent.second * Real(kInverseSqrt2Pi) / (sd_ * Real(0x1p54)),
                                 exponent.first) *
                           Real(0x1p54))
        .otherwise(value);
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Real z = standard_score(q, mean_, sd_);
    const Real value = normal_cdf(z, tail);
    if (!any(!(sd_ > 0) || !is_finite(z))) return value;
    return when(is_nan(q - mean_) || sd_ < 0, not_a_number<Real>())
        .when(!is_finite(z), tail.certain<Real>(q >= mean_))
        .otherwise(value);
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Real z = normal_quantile(p, tail);
    const Real value = mul_add(sd_, z, mean_);
    if (!any(!(sd_ > 0) || !is_finite(z))) return value;
    return tail.ends(p, -infinity<Real>(), infinity<Real>())
        .when(sd_ < 0, not_a_number<Real>())
        .when(sd_ == 0, mean_)
        .otherwise(value);
  }

  GPUBAYES_FN Real from_standard(Real z) const {
    return when(!(sd_ >= 0 && sd_ < infinity<Real>()), not_a_number<Real>())
        .when(!is_finite(mean_), mean_)
        .otherwise(mul_add(sd_, z, mean_));
  }

 private:
  // The inverse is NaN unless sd is positive and far from the ends of the range.
  Real mean_, sd_, inverse_sd_, peak_density_, log_sd_;
};

}  // namespace gpubayes
