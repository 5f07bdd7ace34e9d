// Quantiles of the gamma and beta distributions by iteration.
#pragma once

#include "gpubayes/math/incomplete.h"
#include "gpubayes/math/target.h"

namespace gpubayes {

// A distribution's tail at the point v, and the first two derivatives of the log of the density
// of t = log(v).
template <class Real>
struct Probe {
  OneTail<Real> tail;
  Real first, second;
};

// The root is point exp(beyond). Past the limits of the search a tail is a power of the point, and
// `beyond` extrapolates it; elsewhere it is 0.
template <class Real>
struct Root {
  Real point, beyond;

  // multiplier times the root, or times its square root
  GPUBAYES_FN Real times(Real multiplier, bool square_root = false) const {
    const Real plain = multiplier * (square_root ? sqrt(point) : point);
    if (!any(beyond != 0)) return plain;
    const Real half = exp(beyond * Real(square_root ? 0.25 : 0.5));
    return select(beyond != 0, plain * half * half, plain);
  }
};

namespace detail {

// The log of one tail less the log that is wanted, and the derivative of that in t.
template <class Real>
GPUBAYES_FN Pair<Real> miss(const OneTail<Real>& tail, MaskOf<Real> is_lower,
                            Extended<Real> wanted) {
  Real gap = (tail.mass.exponent - wanted + log(tail.mass.factor)).value(), slope = tail.slope;
  const MaskOf<Real> opposite = tail.is_lower != is_lower;
  if (any(opposite)) {
    const Real mass = tail.mass.value();
    gap = select(opposite, log1p(-mass) - wanted.high, gap);
    slope = select(opposite, slope * mass / (1 - mass), slope);
  }
  return {gap, select(is_lower, slope, -slope)};
}

}  // namespace detail

// Finds the point in [kLeastPoint, most] where probe(point, open) has the target's mass; NaN if the
// search does not converge.
//
// The log of either tail, h, is concave in t. A step solves the model
// h(t + s) = h + h' (exp(c s) - 1) / c with c = h'' / h'. That converges cubically, and is exact
// both for a power tail and for an exponential one. A bracket catches the steps that go astray, and
// after 24 steps every other one bisects it.
template <class Real, class Function>
GPUBAYES_FN Root<Real> invert(const Function& probe, const Target<Real>& target, Real guess,
                              Real most, MaskOf<Real> open) {
  const Real least = Real(kLeastPoint);
  Root<Real> root{min(max(least, guess), most), Real(0)};
  Real below = Real(0), above = infinity<Real>();
  for (int attempt = 0; attempt < 160 && any(open); ++attempt) {
    const Real point = root.point;
    const Probe<Real> here = probe(point, open);
    const Pair<Real> miss = detail::miss(here.tail, target.is_lower, target.log_mass);
    const Real gap = miss.first, slope = miss.second;

    Real c = here.first - slope;
    c = select(abs(c) > Real(1e-13) * abs(slope), c, Real(0));  // the rest is rounding
    const Real newton = -gap / slope, bend = max(c * newton, Real(-0.99));
    const Real step = select(abs(bend) > Real(1e-17), log1p(bend) / c, newton);
    const Real change = expm1(step);
    const Real next =
        select(abs(step) < Real(0.3), mul_add(point, change, point), point * exp(step));

    const MaskOf<Real> too_low = (gap > 0) != target.is_lower;
    below = select(too_low, point, below);
    above = select(too_low, above, point);
    const MaskOf<Real> outside = above <= least || below >= most;
    const Real error = abs(step) * step * step * (c * c + abs(here.second) + 1);
    const MaskOf<Real> close =
        (error < Real(0x1p-54) && abs(bend) < Real(0.1)) || abs(newton) < Real(0x1p-50);
    const MaskOf<Real> stalled = gap == 0 || above - below <= Real(0x1p-51) * below || is_nan(gap);

    const Real bounded = min(max(next, least), most);
    const Real middle = sqrt(max(below, least)) * sqrt(min(above, most));
    const MaskOf<Real> trusted(attempt < 24 || attempt % 2 == 0);
    root.point = when(!open || outside, point)
                     .when(is_nan(gap), gap)
                     .when(close, min(next, Real(kLargestDouble)))
                     .when(stalled, point)
                     .when(trusted && bounded > below && bounded < above, bounded)
                     .otherwise(middle);
    if (any(open && outside)) {
      // Only the outer tail is a power of the point, and with a tiny shape it is the larger one.
      const Pair<Real> outer = detail::miss(
          here.tail, !too_low,
          select(too_low != target.is_lower, target.log_mass, extended(target.log_other())));
      const Real leap = -outer.first / outer.second;
      const Real far = select(too_low, infinity<Real>(), -infinity<Real>());
      root.beyond = select(open && outside, select(is_nan(leap), far, leap), root.beyond);
    }
    open = open && !(outside || close || stalled);
  }
  return {select(open, not_a_number<Real>(), root.point), root.beyond};
}

}  // namespace gpubayes
