#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/extended.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {

// The discrete distributions share these functions. The tolerances for rounding are those of R's
// stats package.

template <class Real>
GPUBAYES_FN Real nearest_integer(Real x) {
  const Real below = floor(x);
  // Halves go to the even neighbour.
  const MaskOf<Real> up =
      x - below > Real(0.5) || (x - below == Real(0.5) && 2 * floor(Real(0.5) * below) != below);
  return select(up, below + 1, below);
}

template <class Real>
GPUBAYES_FN MaskOf<Real> is_fraction(Real x) {
  return abs(x - floor(x + Real(0.5))) > Real(1e-9) * max(abs(x), Real(1));
}

template <class Real>
GPUBAYES_FN MaskOf<Real> is_not_count(Real x) {
  return x < 0 || !is_finite(x) || is_fraction(x);
}

// Returns the largest count that is at most q.
template <class Real>
GPUBAYES_FN Real count_below(Real q) {
  return floor(q + Real(1e-7));
}

// Returns a probability of 1 where `at`, and of 0 elsewhere.
template <class Real>
GPUBAYES_FN Real point_mass_probability(MaskOf<Real> at, bool logged) {
  return Tail{true, logged}.certain<Real>(at);
}

// Approximates a quantile by the Cornish-Fisher expansion. `cumulant_ratio` is the third cumulant
// over the variance.
template <class Real>
GPUBAYES_OUTLINE Real guess_count(Real p, Tail tail, Real mean, Real variance,
                                  Real cumulant_ratio) {
  const Real z = normal_quantile(p, tail), sd = sqrt(variance);
  // The parabola is cut off where it would turn back.
  const Real used = select(cumulant_ratio * z < -3 * sd, -3 * sd / cumulant_ratio, z);
  return floor(mean + sd * used + cumulant_ratio * (used * used - 1) / 6 + Real(0.5));
}

namespace detail {

// Returns the smallest count in [first, last] whose distribution function reaches p within
// `tolerance`, and the value there, or NaN if it runs out of steps. It searches with growing steps
// from the guess, and then bisects.
template <class Real, class Family>
GPUBAYES_OUTLINE Pair<Real> first_count_reaching(const Family& family, Real p, Real tolerance,
                                                 Tail tail, Real guess, Real first, Real last,
                                                 MaskOf<Real> active) {
  const Real largest = Real(kLargestDouble);
  Real below = first - 1, above = last, at_above = tail.certain<Real>(MaskOf<Real>(true));
  Real k = select(active, min(max(first, guess), min(last - 1, largest)), first);
  Real step = max(Real(1), floor(k * Real(0x1p-50)));
  active = active && last > first;
  // The step doubles at first, as the guess is usually close, and then grows fast enough to cross
  // the range of doubles and leave steps for bisection.
  constexpr int kDoublings = 8, kMaxSteps = 256;
  for (int attempt = 0; attempt < kMaxSteps && any(active); ++attempt) {
    const Real value = family.cdf(select(active, k, Real(-1)), tail);
    const MaskOf<Real> reached = tail.lower ? value >= p - tolerance : value <= p + tolerance;
    above = select(active && is_nan(value), value, select(active && reached, k, above));
    at_above = select(active && reached, value, at_above);
    below = select(active && !reached, k, below);
    const Real stepped = min(select(reached, k - step, k + step), largest);
    const Real middle = floor(select(above > 1000 * (below + 2), sqrt(below + 2) * sqrt(above),
                                     below + Real(0.5) * (above - below)));
    k = select(stepped > below && stepped < above, stepped, middle);
    step = step * Real(attempt < kDoublings ? 2 : 256);
    active = active && k > below && k < above;
  }
  return {select(active, not_a_number<Real>(), above), at_above};
}

// Returns the quantile of a p near 1, from the other tail. `count` reaches p but for the rounding
// of p. It is kept only if p is its own cumulative probability, which can be told only where the
// count's mass is more than three times p's spacing of 2^-53.
template <class Real, class Family>
GPUBAYES_OUTLINE Real refine_near_one(const Family& family, Real p, Tail tail, Real count,
                                      Real last, MaskOf<Real> active) {
  const Tail other = tail.reversed();
  const Real rest = 1 - p;
  const Real here = family.cdf(select(active, count, Real(-1)), other);
  const Real mass = abs(here - family.cdf(select(active, count - 1, Real(-1)), other));
  // Probabilities from stats are rounded twice, by up to 3/4 of a spacing in all.
  const MaskOf<Real> own =
      mass > Real(0x1p-40) || (mass > Real(0x3p-53) && abs(here - rest) <= Real(0x3p-55));
  const Pair<Real> exact = first_count_reaching(family, rest, Real(0x1p-46) * rest, other, count,
                                                count, last, active && !own);
  return select(active && !own, exact.first, count);
}

}  // namespace detail

// Returns the quantile of a count in [first, last], by a search from a guess.
template <class Real, class Family>
GPUBAYES_FN Real search_count(const Family& family, Real p, Tail tail, Real guess, Real first,
                              Real last, MaskOf<Real> active) {
  // A p that is a count's own probability, but for rounding, must give that count.
  const Real size = tail.logged ? min(-p, Real(1)) : min(p, 1 - p);
  const Real tolerance = Real(0x1p-46) * size + Real(tail.logged ? 0x1p-50 : 0x1p-52) * abs(p);
  const Pair<Real> found =
      detail::first_count_reaching(family, p, tolerance, tail, guess, first, last, active);
  // Near 1 that tolerance can span many counts.
  const MaskOf<Real> doubtful =
      active && p > Real(1 - 0x1p-7) && abs(found.second - p) <= 2 * tolerance;
  if (!any(doubtful)) return found.first;
  return detail::refine_near_one(family, p, tail, found.first, last, doubtful);
}

}  // namespace gpubayes
