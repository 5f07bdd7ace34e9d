#pragma once

#include "gpubayes/dist/gamma.h"
#include "gpubayes/dist/inverse_gamma.h"
#include "gpubayes/math/standard_beta.h"

namespace gpubayes {

// F df1 / df2 is the odds of a beta variable with shapes df1 / 2 and df2 / 2. With one infinite df,
// F is a gamma or an inverse gamma variable; with two it is 1.
template <class Real>
class FisherF {
 public:
  static constexpr Traits traits = {"f", 2, Costs{14, 45, 140, 22}, 0};

  GPUBAYES_FN FisherF(Real df1, Real df2)
      : a_(half_df(df1)), b_(half_df(df2)), standard_(a_, b_), first_(a_), second_(b_) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Cases<Real> edge =
        with_limits(nan_if<Real>(invalid())
                        .nan_if(x == infinity<Real>() &&
                                ((a_ < 1 && is_finite(b_)) || (b_ < 1 && !is_finite(a_))))
                        .when(x < 0 || !is_finite(x), zero_density<Real>(logged))
                        .when(x == 0, density_at_zero(a_, Real(1), logged))
                        .when(is_one(), point_mass_density<Real>(x == 1, logged)),
                    [&](const auto& limit) { return limit.density(x, logged); });
    return edge.otherwise(
        standard_.power_term(Proportion<Real>::of_odds(x, a_, b_)).divided_by(x).report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Cases<Real> edge =
        with_limits(nan_if<Real>(invalid())
                        .when(is_one() && q == 1, tail.half<Real>())
                        .when(q <= 0 || !is_finite(q) || is_one(), tail.certain<Real>(q > 1)),
                    [&](const auto& limit) { return limit.cdf(q, tail); });
    return edge.otherwise(
        standard_.tail(Proportion<Real>::of_odds(q, a_, b_), edge.open).report(tail));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge =
        with_limits(nan_if<Real>(invalid())
                        .then(tail.ends(p, Real(0), infinity<Real>()))
                        .when(is_one(), Real(1)),
                    [&](const auto& limit) { return limit.quantile(p, tail); });
    const QuantileTarget<Real> target = QuantileTarget<Real>::of(p, tail);
    const Pair<Real> shapes = searchable_shapes(a_, b_, target);
    const Real a = shapes.first, b = shapes.second;
    const StandardBeta<Real> standard =
        any(a != a_ || b != b_) ? StandardBeta<Real>(a, b) : standard_;
    Root<Real> odds = standard.odds(target, edge.open);
    const MaskOf<Real> extreme = min(a, b) < Real(1e-300) * max(a, b);
    if (any(extreme)) odds.log_scale = odds.log_scale + select(extreme, log(b) - log(a), Real(0));
    return edge.otherwise(odds.times(select(extreme, Real(1), b / a)));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const GammaDraw<Real> top = first_(stream), bottom = second_(stream);
    const auto mean_square = [](const GammaDraw<Real>& draw, Real shape) {
      // The quotient is capped only where the shrinking factor is far smaller still.
      return GammaDraw<Real>{select(is_finite(shape), min(draw.size / shape, Real(1e150)), Real(1)),
                             draw.log_shrink};
    };
    return nan_if<Real>(invalid()).otherwise(
        mean_square(top, a_).divided_by(mean_square(bottom, b_)));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return a_ <= 0 || b_ <= 0; }
  GPUBAYES_FN MaskOf<Real> is_one() const { return !is_finite(a_) && !is_finite(b_); }

  template <class Function>
  GPUBAYES_FN Cases<Real> with_limits(Cases<Real> edge, const Function& function) const {
    const MaskOf<Real> top = !is_finite(a_), bottom = !is_finite(b_);
    if (any(bottom)) {
      edge = edge.when(bottom, function(Gamma<Real>(a_, min(1 / a_, Real(kLargestDouble)))));
    }
    if (any(top)) edge = edge.when(top, function(InverseGamma<Real>(b_, b_)));
    return edge;
  }

  Real a_, b_;
  StandardBeta<Real> standard_;
  GammaSampler<Real> first_, second_;
};

}  // namespace gpubayes
