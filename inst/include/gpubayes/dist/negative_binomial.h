#pragma once

#include "gpubayes/dist/poisson.h"
#include "gpubayes/math/standard_beta.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

namespace detail {

// Both parameterisations use these formulas, for a finite size >= 0. `success` is the probability
// of success, and `odds` are those of failure.
template <class Real>
class NegativeBinomialCore {
 public:
  GPUBAYES_FN NegativeBinomialCore(Real size, const Proportion<Real>& success, Real odds)
      : size_(size),
        odds_(odds),
        success_(success),
        sampler_(min(size, Real(8.988465674311579e307))) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real k = nearest_integer(x);
    const Scaled<Real> term = binomial_term(size_, k, success_, stirling(size_ + k));
    const Real share = size_ / (size_ + k);
    Scaled<Real> mass{term.factor * share, term.exponent};
    const MaskOf<Real> tiny = mass.factor < Real(kLogScaleBelow);
    if (any(tiny)) {
      const Real larger = max(size_, k);
      const Extended<Real> log_share =
          outlined_log(size_) - outlined_log(larger) - outlined_log(1 + min(size_, k) / larger);
      mass = {select(tiny, term.factor, mass.factor),
              select(tiny, term.exponent + log_share, term.exponent)};
    }
    return when(is_not_count(x), zero_density<Real>(logged))
        .when(is_zero(), point_mass_probability<Real>(k == 0, logged))
        .otherwise(mass.report(logged));
  }

  GPUBAYES_OUTLINE Real cdf(Real q, Tail tail) const {
    const Cases<Real> edge =
        when(q < 0 || !is_finite(q) || is_zero(), tail.certain<Real>(q >= 0))
            .nan_if(!(size_ > 0 && success_.rest.high > 0 && is_finite(size_)));
    return edge.otherwise(
        StandardBeta<Real>(size_, count_below(q) + 1).tail(success_, edge.open).report(tail));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail, const Cases<Real>& before) const {
    const Real mean = size_ * odds_;
    const Real guess = guess_count(p, tail, mean, mean * (1 + odds_), 1 + 2 * odds_);
    const Cases<Real> edge = before.when(is_zero(), Real(0))
                                 .then(tail.ends(p, Real(0), infinity<Real>()))
                                 .nan_if(!(success_.part.high > 0))
                                 .when(!is_finite(size_), guess);
    return edge.otherwise(
        search_count(*this, p, tail, guess, Real(0), infinity<Real>(), edge.open));
  }

  // Draws the mean of the Poisson variable in the gamma-Poisson mixture.
  GPUBAYES_FN Real draw_mean(Stream<Real>& stream) const {
    const Real gamma = sampler_(stream).value();
    return select(odds_ == 0 || (gamma == 0 && success_.part.high > 0), Real(0), gamma * odds_);
  }

 private:
  GPUBAYES_FN MaskOf<Real> is_zero() const { return size_ == 0 || success_.rest.high == 0; }

  Real size_, odds_;
  Proportion<Real> success_;
  GammaSampler<Real> sampler_;
};

}  // namespace detail

template <class Real>
class NegativeBinomial {
 public:
  static constexpr Traits traits = {"nbinom", 2, Costs{18, 55, 180, 28}, kCounts};

  GPUBAYES_FN NegativeBinomial(Real size, Real prob)
      : size_(size), prob_(prob), core_(size, Proportion<Real>::of(prob), (1 - prob) / prob) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    Cases<Real> edge = nan_if<Real>(invalid());
    if (any(!is_finite(size_))) {
      // As in stats, an infinite size is the largest finite one, except at 0.
      const Real limit = select(x == 0, size_, Real(kLargestDouble)) * log(prob_);
      const MaskOf<Real> unbounded = !is_finite(size_) && !is_not_count(x);
      edge = edge.when(unbounded && (prob_ < 1 || (x == 0 && MaskOf<Real>(logged))),
                       logged ? limit : Real(0));
    }
    return edge.otherwise(core_.density(x, logged));
  }
  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    return nan_if<Real>(invalid() || !is_finite(size_)).otherwise(core_.cdf(q, tail));
  }
  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    return core_.quantile(p, tail, when(size_ == 0 && prob_ == 0, Real(0)).nan_if(invalid()));
  }
  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const Real mean = nan_if<Real>(invalid() || size_ == 0).otherwise(core_.draw_mean(stream));
    return PoissonSampler<Real>(mean)(stream);
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return size_ < 0 || prob_ <= 0 || prob_ > 1; }

  Real size_, prob_;
  detail::NegativeBinomialCore<Real> core_;
};

// This form is parameterised by the mean. An infinite size gives the Poisson distribution.
template <class Real>
class NegativeBinomialMean {
 public:
  static constexpr Traits traits = {"nbinom_mu", 2, NegativeBinomial<Real>::traits.costs,
                                    kCounts | kDoubleDraws};

  GPUBAYES_FN NegativeBinomialMean(Real size, Real mu)
      : size_(size),
        mean_(mu),
        is_poisson_(size == infinity<Real>()),
        core_(size, Proportion<Real>::of_any(size, mu), mu / size) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    Cases<Real> edge =
        nan_if<Real>(invalid() || (size_ == 0 && mean_ == 0 && x != 0 && !is_not_count(x)))
            .when(!is_finite(mean_) && size_ > 0, zero_density<Real>(logged));
    if (any(is_poisson_)) edge = edge.when(is_poisson_, Poisson<Real>(mean_).density(x, logged));
    return edge.otherwise(core_.density(x, logged));
  }
  GPUBAYES_FN Real cdf(Real q, Tail tail) const {
    Cases<Real> edge = nan_if<Real>(invalid() || !is_finite(mean_));
    if (any(is_poisson_)) edge = edge.when(is_poisson_, Poisson<Real>(mean_).cdf(q, tail));
    return edge.otherwise(core_.cdf(q, tail));
  }
  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Real limit = any(is_poisson_) ? Poisson<Real>(mean_).quantile(p, tail) : Real(0);
    return core_.quantile(
        p, tail,
        when(is_poisson_, limit).when(mean_ == 0 || size_ == 0, Real(0)).nan_if(invalid()));
  }
  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const Real mean = nan_if<Real>(invalid() || size_ == 0)
                          .when(is_poisson_, mean_)
                          .otherwise(core_.draw_mean(stream));
    return PoissonSampler<Real>(mean)(stream);
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const { return size_ < 0 || mean_ < 0; }

  Real size_, mean_;
  MaskOf<Real> is_poisson_;
  detail::NegativeBinomialCore<Real> core_;
};

}  // namespace gpubayes
