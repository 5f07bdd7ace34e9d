// Counts are drawn exactly, by inversion for small means and by rejection for large ones.
#pragma once

#include "gpubayes/math/saddle_point.h"
#include "gpubayes/random/stream.h"

namespace gpubayes {

// Up to this mean, adding up probabilities from 0 is faster than rejection.
constexpr double kInversionMean = 48;

// Draws by inversion, where P(0) = first and P(k + 1) / P(k) = ratio(k).first / ratio(k).second.
// Multiplying through by the denominators avoids division; their product must stay finite out to
// where the probabilities vanish.
template <class Real, class Ratio>
GPUBAYES_FN Real draw_by_inversion(Stream<Real>& stream, Real first, const Ratio& ratio,
                                   MaskOf<Real> active) {
  Real result = not_a_number<Real>();
  // Rounding can leave a uniform within 1e-14 of 1 beyond the sum. It is then drawn again.
  constexpr int kMaxAttempts = 8;
  constexpr int kMaxRounds = 36;  // A round adds four terms, so the sum reaches 3 kInversionMean.
  for (int attempt = 0; attempt < kMaxAttempts && any(active); ++attempt) {
    Real rest = select(active, stream.uniforms().first - first, Real(-1));
    stream.rewind(!active, 1);
    Real term = select(active, first, Real(0)), count = Real(0), k = Real(0);
    for (int round = 0; round < kMaxRounds && any(rest > 0); ++round) {
      for (int step = 0; step < 4; ++step, k = k + 1) {
        const Pair<Real> next = ratio(k);
        count = select(rest > 0, k + 1, count);
        term = term * next.first;
        rest = mul_add(rest, next.second, -term);
      }
    }
    const MaskOf<Real> found = active && !(rest > 0);
    result = select(found, count, result);
    active = active && !found;
  }
  return result;
}

// This is the hat function of Hoermann's transformed rejection. The samplers below take its
// constants from "The transformed rejection method for generating Poisson random variables" and
// "The generation of binomial random variates", both 1993.
template <class Real>
struct Hat {
  Real a, b, centre, last;
  Real squeeze;  // below this, a central proposal is accepted without a test
  Real height;

  // is_under(k, level, lanes) says whether `level`, in the units of `height`, is at most k's mass.
  template <class Test>
  GPUBAYES_FN Real draw(Stream<Real>& stream, const Test& is_under, MaskOf<Real> active) const {
    Real result = not_a_number<Real>();
    constexpr int kMaxAttempts = 64;  // Over 75% of proposals are accepted.
    for (int attempt = 0; attempt < kMaxAttempts && any(active); ++attempt) {
      const Pair<Real> uniforms = stream.uniforms();
      stream.rewind(!active, 1);
      const Real u = uniforms.first - Real(0.5), edge = Real(0.5) - abs(u), inverse = 1 / edge;
      // The whole part of the centre is added last, so that a huge one does not swallow the rest.
      const Real whole = floor(centre);
      const Real k = whole + floor(mul_add(mul_add(2 * a, inverse, b), u, centre - whole));
      const MaskOf<Real> possible = active && k >= 0 && k <= last;
      MaskOf<Real> accept = possible && edge >= Real(0.07) && uniforms.second <= squeeze;
      if (any(possible && !accept)) {
        const Real level = uniforms.second * height / mul_add(a * inverse, inverse, b);
        accept = accept ||
                 (possible && is_under(select(possible, k, whole), level, possible && !accept));
      }
      result = select(accept, k, result);
      active = active && !accept;
    }
    return result;
  }
};

// Returns the deviance in ordinary doubles. Its error of |x - mean| ulps is negligible in an
// acceptance test.
template <class Real>
GPUBAYES_FN Real plain_deviance(Real x, Real gap, Real mean) {
  return select(x > 0, mul_add(x, log1p(gap / mean), -gap), mean);
}

// The mean must be finite and >= 0. Other lanes get NaN.
template <class Real>
class PoissonSampler {
 public:
  GPUBAYES_FN explicit PoissonSampler(Real mean)
      : mean_(mean), first_(exp(-min(mean, Real(kInversionMean)))), hat_(make_hat(mean)) {}

  GPUBAYES_FN Real operator()(Stream<Real>& stream) const {
    const MaskOf<Real> small = mean_ < Real(kInversionMean);
    const auto ratio = [&](Real k) { return Pair<Real>{mean_, k + 1}; };
    const auto is_under = [&](Real k, Real level, MaskOf<Real> /*lanes*/) {
      const Pair<Real> peak = poisson_peak(k);
      return log_of_normal(level / peak.first) <= peak.second - plain_deviance(k, k - mean_, mean_);
    };
    const Real inverted = draw_by_inversion(stream, first_, ratio, small && mean_ >= 0);
    return select(small, inverted, hat_.draw(stream, is_under, !small && is_finite(mean_)));
  }

 private:
  GPUBAYES_FN static Hat<Real> make_hat(Real mean) {
    const Real b = mul_add(Real(2.53), sqrt(mean), Real(0.931));
    return {mul_add(Real(0.02483), b, Real(-0.059)),
            b,
            mean + Real(0.43),
            infinity<Real>(),
            Real(0.9277) - Real(3.6224) / (b - 2),
            Real(1.1239) + Real(1.1328) / (b - Real(3.4))};
  }

  Real mean_, first_;
  Hat<Real> hat_;
};

// The size must be a finite integer >= 0, and the probability in [0, 1]. Other lanes get
// unspecified values.
template <class Real>
class BinomialSampler {
 public:
  // It draws the rarer outcome.
  GPUBAYES_FN BinomialSampler(Real size, Real probability)
      : size_(size),
        flipped_(probability > Real(0.5)),
        p_(min(probability, 1 - probability)),
        mean_(size * p_),
        odds_(p_ / (1 - p_)),
        first_(Real(0)),
        mode_(floor((size + 1) * p_)),
        variance_(mean_ * (1 - p_)),
        log_mode_(Real(0)),
        hat_{} {
    const MaskOf<Real> small = mean_ < Real(kInversionMean);
    if (any(small)) first_ = exp(select(small, size * log1p(-p_), Real(0)));
    if (any(!small)) {
      const Real sd = sqrt(variance_), b = mul_add(Real(2.53), sd, Real(1.15));
      log_mode_ = log_mass(mode_);
      hat_ = {mul_add(Real(0.0248), b, mul_add(Real(0.01), p_, Real(-0.0873))),
              b,
              mean_ + Real(0.5),
              size,
              Real(0.92) - Real(4.2) / b,
              (Real(2.83) + Real(5.1) / b) * sd};
    }
  }

  GPUBAYES_FN Real operator()(Stream<Real>& stream) const {
    const MaskOf<Real> small = mean_ < Real(kInversionMean);
    const auto ratio = [&](Real k) { return Pair<Real>{(size_ - k) * odds_, k + 1}; };
    const Real inverted = draw_by_inversion(stream, first_, ratio, small && mean_ >= 0);
    const auto test = [&](Real k, Real level, MaskOf<Real> lanes) {
      return is_under(k, level, lanes);
    };
    const Real rejected = hat_.draw(stream, test, !small && is_finite(mean_));
    const Real count = select(small, inverted, rejected);
    return select(flipped_, size_ - count, count);
  }

 private:
  // The log of k's mass over the mode's is within `margin` of a parabola, which decides most tests:
  // Kachitvichyanukul and Schmeiser, "Binomial random variate generation", 1988.
  GPUBAYES_FN MaskOf<Real> is_under(Real k, Real level, MaskOf<Real> lanes) const {
    const Real distance = abs(k - mode_), inverse = 1 / variance_, log_level = log_of_normal(level);
    const Real excess = mul_add(Real(0.5) * distance, distance * inverse, log_level);
    const Real margin =
        distance * inverse *
        mul_add(polynomial(distance, {1.0 / 6, 0.625, 1.0 / 3}), inverse, Real(0.5));
    const MaskOf<Real> settled = abs(excess) > margin && distance < Real(0.5) * variance_ - 1;
    if (!any(lanes && !settled)) return excess < 0;
    return (settled && excess < 0) || (!settled && log_level <= log_mass(k) - log_mode_);
  }

  // Returns the log probability of k, up to a constant.
  GPUBAYES_FN Real log_mass(Real k) const {
    const Pair<Real> peak = binomial_peak(k, size_ - k, Stirling<Real>{size_, Real(0)});
    const Real gap = k - mean_;
    return log(peak.first) + peak.second - plain_deviance(k, gap, mean_) -
           plain_deviance(size_ - k, -gap, size_ - mean_);
  }

  Real size_;
  MaskOf<Real> flipped_;
  Real p_, mean_, odds_, first_, mode_, variance_, log_mode_;
  Hat<Real> hat_;
};

template <class Real>
GPUBAYES_OUTLINE Real draw_binomial(Stream<Real>& stream, Real size, Real probability) {
  return BinomialSampler<Real>(size, probability)(stream);
}

}  // namespace gpubayes
