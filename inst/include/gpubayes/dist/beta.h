#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/standard_beta.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

template <class Real>
class Beta {
 public:
  static constexpr Traits traits = {"beta", 2, Costs{12, 40, 130, 22}, 0};

  GPUBAYES_FN Beta(Real shape1, Real shape2)
      : a_(shape1), b_(shape2), standard_(shape1, shape2), first_(shape1), second_(shape2) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real value =
        standard_.power_term(Proportion<Real>::of(x)).divided_by(x * (1 - x)).report(logged);
    const MaskOf<Real> flat = a_ == 1 && b_ == 1;
    // NOLINTNEXTLINE(misc-redundant-expression): clang-tidy takes x for an integer
    if (!any(invalid() || degenerate() || !(x > 0 && x < 1) || flat)) return value;
    return nan_if<Real>(invalid())
        .when(x < 0 || x > 1, zero_density<Real>(logged))
        .when(flat, Real(logged ? 0 : 1))
        .when(two_points(), point_mass_density<Real>(x == 0 || x == 1, logged))
        .when(degenerate(), point_mass_density<Real>(x == point(), logged))
        .when(x == 0 || x == 1,
              density_at_zero(select(x == 0, a_, b_), select(x == 0, b_, a_), logged))
        .otherwise(value);
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Cases<Real> edge = nan_if<Real>(invalid())
                                 .when(q < 0 || q >= 1, tail.certain<Real>(q >= 1))
                                 .when(two_points(), tail.half<Real>())
                                 .when(degenerate(), tail.certain<Real>(q >= point()))
                                 .when(q == 0, tail.certain<Real>(q > 0));
    return edge.otherwise(standard_.tail(Proportion<Real>::of(q), edge.open).report(tail));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Pair<Real> sides = tail.sides(p);
    const Real either = when(p == tail.half<Real>(), Real(0.5))
                            .when(sides.first < sides.second, Real(0))
                            .otherwise(Real(1));
    const Cases<Real> edge = nan_if<Real>(invalid())
                                 .then(tail.ends(p, Real(0), Real(1)))
                                 .when(two_points(), either)
                                 .when(degenerate(), point());
    const QuantileTarget<Real> target = QuantileTarget<Real>::of(p, tail);
    const Pair<Real> shapes = searchable_shapes(a_, b_, target);
    const StandardBeta<Real> standard = any(shapes.first != a_ || shapes.second != b_)
                                            ? StandardBeta<Real>(shapes.first, shapes.second)
                                            : standard_;
    const Root<Real> odds = standard.odds(target, edge.open);
    const Real multiplier = (a_ / shapes.first) * (shapes.second / b_);
    Real x = from_odds(odds.times(multiplier));
    if (any(edge.open && x == 0)) {
      // The answer is 0 or the smallest positive double, whichever has the nearer probability.
      const Real least = Real(0x1p-1074);
      const OneTail<Real> there = standard_.tail(Proportion<Real>::of(least), edge.open && x == 0);
      const Real excess = detail::residual(there, target.is_lower, target.log_mass).first;
      x = select(x == 0 && (!target.is_lower || excess < Real(kLog2)), least, x);
    }
    return edge.otherwise(x);
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const GammaDraw<Real> top = first_(stream), bottom = second_(stream);
    const Real value = from_odds(top.divided_by(bottom));
    if (!any(invalid() || degenerate() || is_nan(value))) return value;
    // Subnormal shapes leave two points, with probabilities in their ratio.
    const Real u = stream.uniforms().first;
    return nan_if<Real>(invalid())
        .when(two_points(), floor(2 * u))
        .when(degenerate(), point())
        .when(is_nan(value), select(u < a_ / (a_ + b_), Real(1), Real(0)))
        .otherwise(value);
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return a_ < 0 || b_ < 0; }
  // A shape of 0 or Inf puts all the mass at point(), or else half at each end.
  GPUBAYES_FN MaskOf<Real> degenerate() const {
    return a_ == 0 || b_ == 0 || !is_finite(a_) || !is_finite(b_);
  }
  GPUBAYES_FN MaskOf<Real> two_points() const { return a_ == 0 && b_ == 0; }
  GPUBAYES_FN Real point() const {
    return when(a_ < b_, Real(0)).when(a_ > b_, Real(1)).otherwise(Real(0.5));
  }

  GPUBAYES_FN static Real from_odds(Real odds) {
    const Real smaller = min(odds, Real(1)) / (1 + odds);
    return select(odds < 1, smaller, 1 - smaller);
  }

  Real a_, b_;
  StandardBeta<Real> standard_;
  GammaSampler<Real> first_, second_;
};

}  // namespace gpubayes
