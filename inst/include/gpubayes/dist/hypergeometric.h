#pragma once

#include "gpubayes/dist/counts.h"
#include "gpubayes/random/hypergeometric.h"

namespace gpubayes {

// The white balls among k drawn from an urn of m white and n black.
template <class Real>
class Hypergeometric {
 public:
  static constexpr Traits traits = {"hyper", 3, Costs{30, 50, 150, 20}, kCounts};

  GPUBAYES_FN Hypergeometric(Real m, Real n, Real k)
      : white_(nearest_whole(m)),
        black_(nearest_whole(n)),
        drawn_(nearest_whole(k)),
        total_(white_ + black_),
        irregular_(m < 0 || n < 0 || k < 0 || is_fraction(m) || is_fraction(n) || is_fraction(k)),
        first_(max(drawn_ - black_, Real(0))),
        last_(min(white_, drawn_)),
        margins_(margins(white_, black_, drawn_)),
        at_first_(mass(first_).value()),
        sampler_(white_, black_, drawn_) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real k = nearest_whole(x);
    return nan_if<Real>(irregular_ || drawn_ > total_)
        .when(x < 0 || is_fraction(x) || k > last_ || drawn_ - k > black_, no_density<Real>(logged))
        .nan_if(!is_finite(total_) && drawn_ > 0)
        .when(first_ == last_, certain_count<Real>(k == first_, logged))
        .otherwise(mass(k).report(logged));
  }

  // Adds the terms that lead away from the mean. That takes up to 9 standard deviations of steps.
  GPUBAYES_OUTLINE Real cdf(Real q, Tail tail) const {
    const Real k = count_below(q);
    const Cases<Real> edge =
        nan_if<Real>(invalid()).when(k < first_ || k >= last_, tail.certain<Real>(k >= last_));
    const MaskOf<Real> lower = k + Real(0.5) < mean();
    const Real start = select(lower, k, k + 1);
    // Each step takes one from two opposite cells of the table, and adds one to the other two.
    const Real cells[] = {start, black_ - drawn_ + start, white_ - start, drawn_ - start};
    Real a = select(lower, cells[0], cells[2]), b = select(lower, cells[1], cells[3]);
    Real c = select(lower, cells[2], cells[0]), d = select(lower, cells[3], cells[1]);
    const MaskOf<Real> too_slow = variance() > Real(kMostVariance) && a * b > Real(0.9999) * c * d;
    MaskOf<Real> open = edge.open && !too_slow;
    Real term = select(open, Real(1), Real(0));
    Extended<Real> sum = extended(Real(1));
    for (int round = 0; round < (1 << 18) && any(open); ++round) {
      Real part = Real(0);
      for (int step = 0; step < 4; ++step, a = a - 1, b = b - 1) {
        c = c + 1;
        d = d + 1;
        term = term * (a * b / (c * d));
        part = part + term;
      }
      sum = sum + select(open, part, Real(0));
      open = open && term * c * d > Real(0x1p-55) * sum.high * (c * d - a * b);
    }
    const Pair<Real> parts = mass(start).folded();
    return edge.nan_if(open || too_slow)
        .otherwise(tail.report(lower, parts.first * sum.value(), parts.second));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge =
        nan_if<Real>(invalid() || !is_finite(p)).then(tail.ends(p, first_, last_));
    const Real lean = (black_ - white_) * (total_ - 2 * drawn_) / (total_ * total_);
    const Real guess = guess_count(p, tail, mean(), variance(), lean);
    return edge.otherwise(search_count(*this, p, tail, guess, first_, last_, edge.open));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    const Cases<Real> edge = nan_if<Real>(invalid()).when(first_ == last_, first_);
    return edge.otherwise(sampler_(stream, at_first_, edge.open));
  }

 private:
  static constexpr double kMostVariance = 1e10;

  GPUBAYES_FN MaskOf<Real> invalid() const {
    return !(white_ >= 0 && black_ >= 0 && drawn_ >= 0 && drawn_ <= total_ && is_finite(total_));
  }
  GPUBAYES_FN Real mean() const { return sampler_.mean(); }
  GPUBAYES_FN Real variance() const { return sampler_.variance(); }

  // The probability is the product of a Poisson term for each cell of the 2 by 2 table, at its
  // expected count, over a constant that the margins fix.
  struct Margins {
    Extended<Real> expected[4];
    Pair<Real> peak;
  };

  GPUBAYES_OUTLINE static Margins margins(Real white, Real black, Real drawn) {
    const Real total = white + black;
    const Split<Real> colour = Split<Real>::of(white, black);
    const Stirling<Real> all = stirling(total);
    const Pair<Real> rows = binomial_peak(white, black, all), taken = poisson_peak(drawn),
                     left = poisson_peak(total - drawn);
    return {
        {colour.part * drawn, colour.rest * drawn, colour.part * (total - drawn),
         colour.rest * (total - drawn)},
        {1 / (rows.first * taken.first * left.first), -(rows.second + taken.second + left.second)}};
  }

  GPUBAYES_FN Scaled<Real> mass(Real x) const {
    const Real cells[] = {x, drawn_ - x, white_ - x, black_ - drawn_ + x};
    return table_mass(cells, margins_);
  }

  GPUBAYES_OUTLINE static Scaled<Real> table_mass(const Real* cells, const Margins& margins) {
    Scaled<Real> result{margins.peak.first, extended(margins.peak.second)};
    for (int i = 0; i < 4; ++i) {
      const Pair<Real> peak = poisson_peak(cells[i]);
      result = {result.factor * peak.first,
                result.exponent - deviance(cells[i], margins.expected[i]) + peak.second};
    }
    return result;
  }

  Real white_, black_, drawn_, total_;
  MaskOf<Real> irregular_;
  Real first_, last_;
  Margins margins_;
  Real at_first_;
  HypergeometricSampler<Real> sampler_;
};

}  // namespace gpubayes
