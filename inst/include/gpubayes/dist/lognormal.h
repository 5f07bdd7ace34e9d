#pragma once

#include "gpubayes/dist/normal.h"
#include "gpubayes/math/quantile_target.h"

namespace gpubayes {

template <class Real>
class Lognormal : public FromNormal<Lognormal<Real>, Real> {
 public:
  static constexpr Traits traits = {"lnorm", 2, Costs{7, 7, 7, 6}, kPaired};

  GPUBAYES_FN Lognormal(Real meanlog, Real sdlog)
      : mean_(meanlog), sd_(sdlog), normal_(meanlog, sdlog) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Extended<Real> log_x = logarithm(x);
    const Real gap = (log_x + -mean_).value();
    const Extended<Real> z = (log_x + -mean_) / extended(sd_);
    const Extended<Real> half_square = Extended<Real>{Real(0.5) * z.high, z.low} * z.high;
    const Scaled<Real> value{Real(kInverseSqrt2Pi), -(half_square + log_x)};
    return nan_if<Real>(sd_ < 0 || (is_nan(gap) && !is_finite(x) && x > 0))
        .when(sd_ == 0, point_mass_density<Real>(gap == 0 || log_x.high == mean_, logged))
        .when(x <= 0 || (!is_finite(sd_) && is_finite(gap)), zero_density<Real>(logged))
        .otherwise(value.divided_by(sd_).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Extended<Real> log_q = logarithm(q), gap = log_q + -mean_;
    const Real z = gap.value() / sd_;
    // A far tail magnifies the rounding of z by z^2.
    const Real rounding = (gap - exact_product(z, sd_)).value() / sd_;
    const Real correction = select(abs(z) > 4 && abs(z) < 40, 1 - z * rounding, Real(1));
    return nan_if<Real>(sd_ < 0)
        .when(q <= 0, tail.certain<Real>(q > 0))
        .nan_if(is_nan(gap.high))
        .when(!is_finite(z), tail.certain<Real>(gap.value() >= 0))
        .otherwise(normal_cdf(z, tail, correction));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Real z = normal_quantile(p, tail);
    Extended<Real> exponent = exact_product(sd_, z) + mean_;
    // exp magnifies the rounding of a large sd z, so z gets its next digits from a Newton step.
    const MaskOf<Real> large = sd_ * abs(z) > 8 && abs(z) > 1 && abs(z) < 1e4;
    if (any(large)) {
      const Real scaled = normal_scaled_tail(abs(z));
      const Extended<Real> excess = exact_product(Real(-0.5) * z, z) -
                                    QuantileTarget<Real>::of(p, tail).log_mass + log(scaled);
      const Real shift = sd_ * excess.value() * scaled / Real(kInverseSqrt2Pi);
      exponent.low = exponent.low + select(large, select(z > 0, shift, -shift), Real(0));
    }
    return tail.ends(p, Real(0), infinity<Real>())
        .nan_if(sd_ < 0)
        .otherwise(Scaled<Real>{Real(1), exponent}.value());
  }

  GPUBAYES_FN Real from_standard(Real z) const { return exp(normal_.from_standard(z)); }

 private:
  GPUBAYES_FN static Extended<Real> logarithm(Real x) {
    const MaskOf<Real> inside = x > 0 && is_finite(x);
    const Real limit = when(x == 0, -infinity<Real>()).nan_if(x < 0).otherwise(x);
    return select(inside, extended_log(x), extended(limit));
  }

  Real mean_, sd_;
  Normal<Real> normal_;
};

}  // namespace gpubayes
