#pragma once

#include "gpubayes/dist/counts.h"
#include "gpubayes/dist/paired.h"
#include "gpubayes/math/extended.h"

namespace gpubayes {

template <class Real>
class Geometric : public FromUniform<Geometric<Real>, Real> {
 public:
  static constexpr Traits traits = {"geom", 1, Costs{4, 4, 16, 4}, kCounts | kPaired};

  GPUBAYES_FN explicit Geometric(Real prob)
      : prob_(prob),
        log_failure_(select(prob == 1, extended(-infinity<Real>()), extended_log1p(-prob))) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real k = nearest_integer(x);
    return nan_if<Real>(invalid())
        .when(is_not_count(x), zero_density<Real>(logged))
        .when(prob_ == 1, point_mass_probability<Real>(k == 0, logged))
        .otherwise(Scaled<Real>{prob_, log_failure_ * k}.report(logged));
  }

  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    const Extended<Real> log_upper = log_failure_ * (count_below(q) + 1);
    const Scaled<Real> upper{Real(1), log_upper};
    Real value = tail.report_hazard(-log_upper.value());
    // Only these two cases are sensitive to the low part.
    if (!tail.lower && !tail.logged) value = upper.value();
    if (tail.lower && tail.logged)
      value = select(log_upper.high < -1, log1p(-upper.value()), value);
    return nan_if<Real>(invalid()).when(q < 0, tail.certain<Real>(q >= 0)).otherwise(value);
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge = nan_if<Real>(invalid() || tail.impossible(p))
                                 .when(prob_ == 1, Real(0))
                                 .then(tail.ends(p, Real(0), infinity<Real>()));
    const Real guess = floor(tail.log_side(p, false) / log_failure_.high);
    return edge.otherwise(
        search_count(*this, p, tail, guess, Real(0), infinity<Real>(), edge.open));
  }

  GPUBAYES_FN Real from_standard(Real u) const {
    return nan_if<Real>(invalid()).otherwise(floor(log_of_normal(u) / log_failure_.high));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return !(prob_ > 0 && prob_ <= 1); }

  Real prob_;
  Extended<Real> log_failure_;
};

}  // namespace gpubayes
