#pragma once

#include "gpubayes/dist/counts.h"
#include "gpubayes/math/standard_gamma.h"
#include "gpubayes/random/counts.h"

namespace gpubayes {

template <class Real>
class Poisson {
 public:
  static constexpr Traits traits = {"pois", 1, Costs{9, 40, 120, 12}, kCounts};

  GPUBAYES_FN explicit Poisson(Real lambda) : mean_(lambda), sampler_(lambda) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    return nan_if<Real>(mean_ < 0)
        .when(is_not_count(x) || !is_finite(mean_), zero_density<Real>(logged))
        .otherwise(poisson_term(nearest_integer(x), mean_).report(logged));
  }

  GPUBAYES_OUTLINE Real cdf(Real q, Tail tail) const {
    const Cases<Real> edge =
        nan_if<Real>(mean_ < 0)
            .when(q < 0 || !is_finite(q) || mean_ == 0, tail.certain<Real>(q >= 0))
            .when(!is_finite(mean_), tail.certain<Real>(q < 0));
    return edge.otherwise(
        StandardGamma<Real>(count_below(q) + 1).tail(mean_, edge.open).report(tail.reversed()));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge = nan_if<Real>(mean_ < 0 || !is_finite(mean_) || tail.impossible(p))
                                 .when(mean_ == 0, Real(0))
                                 .then(tail.ends(p, Real(0), infinity<Real>()));
    const Real guess = guess_count(p, tail, mean_, mean_, Real(1));
    return edge.otherwise(
        search_count(*this, p, tail, guess, Real(0), infinity<Real>(), edge.open));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const { return sampler_(stream); }

 private:
  Real mean_;
  PoissonSampler<Real> sampler_;
};

}  // namespace gpubayes
