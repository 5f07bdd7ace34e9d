#pragma once

#include "gpubayes/dist/normal.h"
#include "gpubayes/math/standard_beta.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

// T^2 / df is the odds of a beta variable with shapes 1/2 and df / 2.
template <class Real>
class StudentT {
 public:
  static constexpr Traits traits = {"t", 1, Costs{14, 50, 150, 15}, 0};

  GPUBAYES_FN explicit StudentT(Real df)
      : df_(df), standard_(Real(0.5), half_df(df)), sampler_(half_df(df)) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    // The density is flat to rounding this near to 0.
    const Real t = max(abs(x), max(Real(1e-9) * min(df_, Real(1)), Real(1e-200)));
    Cases<Real> edge = nan_if<Real>(df_ <= 0).when(!is_finite(x), zero_density<Real>(logged));
    if (any(is_normal(x))) edge = edge.when(is_normal(x), normal().density(x, logged));
    return edge.otherwise(
        standard_.power_term(Proportion<Real>::of_odds(t, t, df_)).divided_by(t).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    Cases<Real> edge = nan_if<Real>(df_ <= 0)
                           .when(!is_finite(q), tail.certain<Real>(q > 0))
                           .when(q == 0, tail.half<Real>());
    if (any(is_normal(q))) edge = edge.when(is_normal(q), normal().cdf(q, tail));
    // The beta's lower tail is the mass between -q and q.
    const OneTail<Real> both =
        standard_.tail(Proportion<Real>::of_odds(abs(q), abs(q), df_), edge.open);
    const Pair<Real> parts = both.mass.factor_and_exponent();
    const Real mass = parts.first * exp(parts.second),
               outside = select(both.is_lower, 1 - mass, mass);
    return edge.otherwise(
        tail.report(q < 0, Real(0.5) * select(both.is_lower, outside, parts.first),
                    select(both.is_lower, Real(0), parts.second), Real(0.5) * outside));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    const Real between = abs(sides.first - sides.second);
    Cases<Real> edge = tail.ends(p, -infinity<Real>(), infinity<Real>())
                           .nan_if(df_ <= 0)
                           .when(between == 0 || p == tail.half<Real>(), Real(0));
    const Real score = normal_quantile(p, tail);
    if (any(is_normal(Real(0)))) {
      // Far out, score^2 = df log(1 + T^2 / df) to rounding.
      const Real half = Real(0.5) * score * (score / df_);
      const Real far = times_exp(sqrt(-df_ * expm1(-2 * half)), half);
      edge =
          edge.when(is_normal(score), score).when(is_normal(Real(0)), select(score < 0, -far, far));
    }
    const MaskOf<Real> central = between < Real(0.5);
    const Real inside = 1 - 2 * min(sides.first, sides.second);
    const QuantileTarget<Real> target{
        central, select(central, extended(log(inside)),
                        QuantileTarget<Real>::of(p, tail).log_mass + Real(kLog2))};
    // The search starts from Wallace's approximation (1959).
    const Real z = score * (1 + 2 / (8 * df_ + 1));
    const Real size = standard_.odds(target, expm1(z * z / df_), edge.open).times(sqrt(df_), true);
    return edge.otherwise(select(sides.first < sides.second, -size, size));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const Real z = stream.normals().first;
    const GammaDraw<Real> gamma = sampler_(stream);
    const Real value =
        z * GammaDraw<Real>{sqrt(half_df(df_) / gamma.size), Real(-0.5) * gamma.log_shrink}.value();
    return nan_if<Real>(df_ <= 0).when(is_normal(z), z).otherwise(value);
  }

 private:
  GPUBAYES_FN static Normal<Real> normal() { return {Real(0), Real(1)}; }

  // Past 1e200 degrees of freedom T is normal to rounding, as long as x^2 is far below them.
  GPUBAYES_FN MaskOf<Real> is_normal(Real x) const {
    return df_ > Real(1e200) && (x * x < Real(1e-18) * df_ || !is_finite(df_));
  }

  Real df_;
  StandardBeta<Real> standard_;
  GammaSampler<Real> sampler_;
};

}  // namespace gpubayes
