#pragma once

#include "gpubayes/dist/counts.h"
#include "gpubayes/math/standard_beta.h"
#include "gpubayes/random/counts.h"

namespace gpubayes {

template <class Real>
class Binomial {
 public:
  static constexpr Traits traits = {"binom", 2, Costs{16, 50, 150, 14}, kCounts};

  GPUBAYES_FN Binomial(Real size, Real prob)
      : given_size_(size),
        size_(nearest_integer(size)),
        prob_(prob),
        total_(stirling(size_)),
        sampler_(size_, prob) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real k = nearest_integer(x);
    return nan_if<Real>(invalid() || is_fraction(given_size_))
        .when(is_not_count(x) || k > size_, zero_density<Real>(logged))
        .when(!is_finite(size_), point_mass_probability<Real>(k == 0 && prob_ == 0, logged))
        .otherwise(binomial_term(k, size_ - k, Proportion<Real>::of(prob_), total_).report(logged));
  }

  GPUBAYES_OUTLINE Real cdf(Real q, Tail tail) const {
    const Real k = count_below(q);
    const Cases<Real> edge =
        nan_if<Real>(invalid() || !is_finite(size_) || is_fraction(given_size_))
            .when(q < 0 || k >= size_ || prob_ == 0, tail.certain<Real>(q >= 0))
            .when(prob_ == 1, tail.certain<Real>(q < 0));
    const StandardBeta<Real> beta(k + 1, size_ - k);
    return edge.otherwise(
        beta.tail(Proportion<Real>::of(prob_), edge.open).report(tail.reversed()));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge = nan_if<Real>(size_ < 0 || !is_finite(size_) || prob_ < 0 || prob_ > 1)
                                 .then(tail.ends(p, Real(0), size_))
                                 .when(prob_ == 0 || prob_ == 1, prob_ * size_);
    const Real guess =
        guess_count(p, tail, size_ * prob_, size_ * prob_ * (1 - prob_), 1 - 2 * prob_);
    return edge.otherwise(
        search_count(Binomial(size_, prob_), p, tail, guess, Real(0), size_, edge.open));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    return nan_if<Real>(invalid() || !is_finite(size_) || given_size_ != size_)
        .otherwise(sampler_(stream));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return given_size_ < 0 || prob_ < 0 || prob_ > 1; }

  Real given_size_, size_, prob_;
  Stirling<Real> total_;
  BinomialSampler<Real> sampler_;
};

}  // namespace gpubayes
