#pragma once

#include "gpubayes/dist/traits.h"
#include "gpubayes/math/extended.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {

// What the distributions of counts share. The allowances for rounding are those of stats.

template <class Real>
GPUBAYES_FN Real nearest_whole(Real x) {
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

// The largest count that is at most q.
template <class Real>
GPUBAYES_FN Real count_below(Real q) {
  return floor(q + Real(1e-7));
}

// The probability of a count that is certain where `at`, and impossible elsewhere.
template <class Real>
GPUBAYES_FN Real certain_count(MaskOf<Real> at, bool logged) {
  return Tail{true, logged}.certain<Real>(at);
}

// A quantile by Cornish and Fisher's expansion. `lean` is the third cumulant over the variance.
template <class Real>
GPUBAYES_OUTLINE Real guess_count(Real p, Tail tail, Real mean, Real variance, Real lean) {
  const Real z = normal_quantile(p, tail), sd = sqrt(variance);
  // The parabola is cut off where it would turn back.
  const Real used = select(lean * z < -3 * sd, -3 * sd / lean, z);
  return floor(mean + sd * used + lean * (used * used - 1) / 6 + Real(0.5));
}

namespace detail {

// The smallest count in [first, last] whose distribution function comes within `slack` of reaching
// p, and the value there; NaN if there is no answer within the steps allowed. It gallops away from
// the guess, and then bisects.
template <class Real, class Family>
GPUBAYES_OUTLINE Pair<Real> first_to_reach(const Family& family, Real p, Real slack, Tail tail,
                                           Real guess, Real first, Real last, MaskOf<Real> open) {
  const Real most = Real(kLargestDouble);
  Real below = first - 1, above = last, at_above = tail.certain<Real>(MaskOf<Real>(true));
  Real k = select(open, min(max(first, guess), min(last - 1, most)), first);
  Real step = max(Real(1), floor(k * Real(0x1p-50)));
  open = open && last > first;
  for (int attempt = 0; attempt < 256 && any(open); ++attempt) {
    const Real value = family.cdf(select(open, k, Real(-1)), tail);
    const MaskOf<Real> reached = tail.lower ? value >= p - slack : value <= p + slack;
    above = select(open && is_nan(value), value, select(open && reached, k, above));
    at_above = select(open && reached, value, at_above);
    below = select(open && !reached, k, below);
    const Real leap = min(select(reached, k - step, k + step), most);
    const Real middle = floor(select(above > 1000 * (below + 2), sqrt(below + 2) * sqrt(above),
                                     below + Real(0.5) * (above - below)));
    k = select(leap > below && leap < above, leap, middle);
    step = step * Real(attempt < 8 ? 2 : 256);
    open = open && k > below && k < above;
  }
  return {select(open, not_a_number<Real>(), above), at_above};
}

// The quantile of a p near 1, from the other tail. `count` reaches p but for the rounding of p. It
// is kept only if p is its own probability, which p can show only where the count's mass is more
// than three of p's spacings of 2^-53.
template <class Real, class Family>
GPUBAYES_OUTLINE Real settle_near_one(const Family& family, Real p, Tail tail, Real count,
                                      Real last, MaskOf<Real> open) {
  const Tail other = tail.reversed();
  const Real rest = 1 - p;
  const Real here = family.cdf(select(open, count, Real(-1)), other);
  const Real mass = abs(here - family.cdf(select(open, count - 1, Real(-1)), other));
  // Probabilities from stats are rounded twice, by up to 3/4 of a spacing in all.
  const MaskOf<Real> own =
      mass > Real(0x1p-40) || (mass > Real(0x3p-53) && abs(here - rest) <= Real(0x3p-55));
  const Pair<Real> exact =
      first_to_reach(family, rest, Real(0x1p-46) * rest, other, count, count, last, open && !own);
  return select(open && !own, exact.first, count);
}

}  // namespace detail

// The quantile of a count in [first, last], by a search from a guess.
template <class Real, class Family>
GPUBAYES_FN Real search_count(const Family& family, Real p, Tail tail, Real guess, Real first,
                              Real last, MaskOf<Real> open) {
  // A p that is a count's own probability, but for rounding, must give that count.
  const Real size = tail.logged ? min(-p, Real(1)) : min(p, 1 - p);
  const Real slack = Real(0x1p-46) * size + Real(tail.logged ? 0x1p-50 : 0x1p-52) * abs(p);
  const Pair<Real> found = detail::first_to_reach(family, p, slack, tail, guess, first, last, open);
  // Near 1 that allowance can span many counts.
  const MaskOf<Real> doubtful = open && p > Real(1 - 0x1p-7) && abs(found.second - p) <= 2 * slack;
  if (!any(doubtful)) return found.first;
  return detail::settle_near_one(family, p, tail, found.first, last, doubtful);
}

}  // namespace gpubayes
