#pragma once

#include "gpubayes/dist/traits.h"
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

// The smallest count in [first, last] whose distribution function reaches p; NaN if there is no
// answer within the steps allowed. It gallops away from the guess, and then bisects.
template <class Real, class Family>
GPUBAYES_FN Real search_count(const Family& family, Real p, Tail tail, Real guess, Real first,
                              Real last, MaskOf<Real> open) {
  // A p that is a count's own probability, but for rounding, must give that count.
  const Real size = tail.logged ? min(-p, Real(1)) : min(p, 1 - p);
  const Real slack = Real(0x1p-46) * size + Real(tail.logged ? 0x1p-50 : 0x1p-52) * abs(p);
  const Real most = Real(1.7e308);
  Real below = first - 1, above = last;
  Real k = select(open, min(max(first, guess), min(last - 1, most)), first);
  Real step = max(Real(1), floor(k * Real(0x1p-50)));
  open = open && last > first;
  for (int attempt = 0; attempt < 256 && any(open); ++attempt) {
    const Real value = family.cdf(select(open, k, Real(-1)), tail);
    const MaskOf<Real> reached = tail.lower ? value >= p - slack : value <= p + slack;
    above = select(open && is_nan(value), value, select(open && reached, k, above));
    below = select(open && !reached, k, below);
    const Real leap = min(select(reached, k - step, k + step), most);
    const Real middle = floor(select(above > 1000 * (below + 2), sqrt(below + 2) * sqrt(above),
                                     below + Real(0.5) * (above - below)));
    k = select(leap > below && leap < above, leap, middle);
    step = step * Real(attempt < 8 ? 2 : 256);
    open = open && k > below && k < above;
  }
  return select(open, not_a_number<Real>(), above);
}

}  // namespace gpubayes
