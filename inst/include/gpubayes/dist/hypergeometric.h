#pragma once

#include "gpubayes/dist/counts.h"
#include "gpubayes/math/two_by_two.h"
#include "gpubayes/random/hypergeometric.h"

namespace gpubayes {

// This is the number of white balls among k drawn from an urn of m white and n black.
template <class Real>
class Hypergeometric {
 public:
  static constexpr Traits traits = {"hyper", 3, Costs{30, 50, 150, 20}, kCounts};

  GPUBAYES_FN Hypergeometric(Real m, Real n, Real k)
      : white_(nearest_integer(m)),
        black_(nearest_integer(n)),
        drawn_(nearest_integer(k)),
        total_(white_ + black_),
        irregular_(m < 0 || n < 0 || k < 0 || is_fraction(m) || is_fraction(n) || is_fraction(k)),
        first_(max(drawn_ - black_, Real(0))),
        last_(min(white_, drawn_)),
        margins_(margins(white_, black_, drawn_)),
        at_first_(mass(first_).value()),
        sampler_(white_, black_, drawn_) {}

  GPUBAYES_FN Real density(Real x, bool logged) const {
    const Real k = nearest_integer(x);
    return nan_if<Real>(irregular_ || drawn_ > total_)
        .when(x < 0 || is_fraction(x) || k > last_ || drawn_ - k > black_,
              zero_density<Real>(logged))
        .nan_if(!is_finite(total_) && drawn_ > 0)
        .when(first_ == last_, point_mass_probability<Real>(k == first_, logged))
        .otherwise(mass(k).report(logged));
  }

  GPUBAYES_OUTLINE Real cdf(Real q, Tail tail) const {
    const Real k = count_below(q);
    const Cases<Real> edge =
        nan_if<Real>(invalid()).when(k < first_ || k >= last_, tail.certain<Real>(k >= last_));
    MaskOf<Real> lower = k + Real(0.5) < mean();
    if (any(is_huge())) {
      lower = (is_huge() && table_excess(table(k).cells) < Real(-0.5)) || (!is_huge() && lower);
    }
    const Real start = select(lower, k, k + 1);
    const Table first = table(start);
    const auto cell = [&](int if_lower, int if_upper) {
      return select(lower, first.cells[if_lower], first.cells[if_upper]);
    };
    const Real sum =
        sum_tables(cell(0, 2), cell(3, 1), cell(2, 0), cell(1, 3), variance(), edge.open);
    const Pair<Real> parts = mass(start).factor_and_exponent();
    return edge.otherwise(tail.report(lower, parts.first * sum, parts.second));
  }

  GPUBAYES_FN Real quantile(Real p, Tail tail) const {
    const Cases<Real> edge =
        nan_if<Real>(invalid() || !is_finite(p)).then(tail.ends(p, first_, last_));
    const Real cumulant_ratio = (black_ - white_) / total_ * (1 - 2 * (drawn_ / total_));
    const Real guess = guess_count(p, tail, mean(), variance(), cumulant_ratio);
    return edge.otherwise(search_count(*this, p, tail, guess, first_, last_, edge.open));
  }

  GPUBAYES_FN Real draw(Stream<Real>& stream) const {
    Cases<Real> edge = nan_if<Real>(invalid()).when(first_ == last_, first_);
    // Inversion cannot start from a probability that underflows, so it then starts from the top.
    const MaskOf<Real> from_top =
        edge.open && at_first_ < Real(1e-150) && mean() - first_ < Real(kInversionMean);
    if (any(from_top)) edge = edge.when(from_top, draw_from_top(stream, from_top));
    return edge.otherwise(sampler_(stream, at_first_, edge.open));
  }

 private:
  GPUBAYES_FN MaskOf<Real> invalid() const {
    return !(white_ >= 0 && black_ >= 0 && drawn_ >= 0 && drawn_ <= total_ && is_finite(total_));
  }
  GPUBAYES_FN MaskOf<Real> is_huge() const { return total_ > Real(0x1p53); }
  GPUBAYES_FN Real mean() const { return sampler_.mean(); }
  GPUBAYES_FN Real variance() const { return sampler_.variance(); }

  // Draws the number of black balls, which determines the count.
  GPUBAYES_OUTLINE Real draw_from_top(Stream<Real>& stream, MaskOf<Real> active) const {
    const HypergeometricSampler<Real> black(black_, white_, drawn_);
    return last_ - (black(stream, mass(last_).value(), active) - max(drawn_ - white_, Real(0)));
  }

  // The probability is the product of a Poisson term for each cell of the 2 by 2 table, at its
  // expected count, over a constant that the margins fix.
  struct Margins {
    Extended<Real> expected[4];
    Pair<Real> peak;
  };

  GPUBAYES_OUTLINE static Margins margins(Real white, Real black, Real drawn) {
    const Real total = white + black;
    const Proportion<Real> shares = Proportion<Real>::of(white, black);
    const Stirling<Real> all = stirling(total);
    const Pair<Real> rows = binomial_peak(white, black, all), taken = poisson_peak(drawn),
                     left = poisson_peak(total - drawn);
    return {
        {shares.part * drawn, shares.rest * drawn, shares.part * (total - drawn),
         shares.rest * (total - drawn)},
        {1 / (rows.first * taken.first * left.first), -(rows.second + taken.second + left.second)}};
  }

  struct Table {
    Real cells[4];
  };

  GPUBAYES_FN Table table(Real x) const {
    return {{x, drawn_ - x, white_ - x, (exact_sum(black_, -drawn_) + x).value()}};
  }

  GPUBAYES_FN Scaled<Real> mass(Real x) const {
    const Table counts = table(x);
    const Scaled<Real> plain = table_mass(counts.cells, margins_);
    if (!any(is_huge())) return plain;
    const Scaled<Real> huge = huge_table_mass(counts.cells);
    return {select(is_huge(), huge.factor, plain.factor),
            select(is_huge(), huge.exponent, plain.exponent)};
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
