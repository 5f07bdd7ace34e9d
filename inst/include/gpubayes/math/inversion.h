// Quantiles of the gamma and beta distributions are found by iteration.
#pragma once

#include "gpubayes/math/incomplete.h"
#include "gpubayes/math/quantile_target.h"

namespace gpubayes {

// This holds a distribution's tail at the point v, and the first two derivatives of the log density
// of t = log(v).
template <class Real>
struct TailAndDerivatives {
  OneTail<Real> tail;
  Real first, second;
};

// The root is point exp(log_scale). Past the limits of the search a tail is a power of the point,
// and `log_scale` extrapolates it; elsewhere it is 0.
template <class Real>
struct Root {
  Real point, log_scale;

  // Returns multiplier times the root, or times its square root.
  GPUBAYES_FN Real times(Real multiplier, bool square_root = false) const {
    const Real plain = multiplier * (square_root ? sqrt(point) : point);
    if (!any(log_scale != 0)) return plain;
    const Real half = exp(log_scale * Real(square_root ? 0.25 : 0.5));
    return select(log_scale != 0, plain * half * half, plain);
  }
};

namespace detail {

// Returns the log of one tail minus the wanted log, and the derivative of that in t.
template <class Real>
GPUBAYES_FN Pair<Real> residual(const OneTail<Real>& tail, MaskOf<Real> is_lower,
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

// Finds the point in [kLogScaleBelow, upper_limit] where evaluate(point, active) has the target's
// probability. It returns NaN if the search does not converge.
//
// The log of either tail, h, is concave in t. A step solves the model h(t + s) = h + h' (exp(c s) -
// 1) / c with c = h'' / h'. That converges cubically, and is exact both for a power tail and for an
// exponential one. A step that leaves the bracket is replaced by bisection.
template <class Real, class Function>
GPUBAYES_FN Root<Real> invert(const Function& evaluate, const QuantileTarget<Real>& target,
                              Real guess, Real upper_limit, MaskOf<Real> active) {
  // After kFreeSteps every other step bisects. About 64 bisections exhaust the doubles, so the
  // search ends within kMaxSteps.
  constexpr int kFreeSteps = 24, kMaxSteps = 160;
  const Real lower_limit = Real(kLogScaleBelow);
  Root<Real> root{min(max(lower_limit, guess), upper_limit), Real(0)};
  Real below = Real(0), above = infinity<Real>();
  for (int attempt = 0; attempt < kMaxSteps && any(active); ++attempt) {
    const Real point = root.point;
    const TailAndDerivatives<Real> here = evaluate(point, active);
    const Pair<Real> residual = detail::residual(here.tail, target.is_lower, target.log_mass);
    const Real gap = residual.first, slope = residual.second;

    Real c = here.first - slope;
    c = select(abs(c) > Real(1e-13) * abs(slope), c, Real(0));  // Less is rounding error.
    const Real newton = -gap / slope, c_newton = max(c * newton, Real(-0.99));
    const Real step = select(abs(c_newton) > Real(1e-17), log1p(c_newton) / c, newton);
    const Real change = expm1(step);
    const Real next =
        select(abs(step) < Real(0.3), mul_add(point, change, point), point * exp(step));

    const MaskOf<Real> too_low = (gap > 0) != target.is_lower;
    below = select(too_low, point, below);
    above = select(too_low, above, point);
    const MaskOf<Real> outside = above <= lower_limit || below >= upper_limit;
    const Real error = abs(step) * step * step * (c * c + abs(here.second) + 1);
    const MaskOf<Real> close =
        (error < Real(0x1p-54) && abs(c_newton) < Real(0.1)) || abs(newton) < Real(0x1p-50);
    const MaskOf<Real> stalled = gap == 0 || above - below <= Real(0x1p-51) * below || is_nan(gap);

    const Real bounded = min(max(next, lower_limit), upper_limit);
    const Real middle = sqrt(max(below, lower_limit)) * sqrt(min(above, upper_limit));
    const MaskOf<Real> trusted(attempt < kFreeSteps || attempt % 2 == 0);
    root.point = when(!active || outside, point)
                     .when(is_nan(gap), gap)
                     .when(close, min(next, Real(kLargestDouble)))
                     .when(stalled, point)
                     .when(trusted && bounded > below && bounded < above, bounded)
                     .otherwise(middle);
    if (any(active && outside)) {
      // Only the outer tail is a power of the point, and with a tiny shape it is the larger one.
      const Pair<Real> outer = detail::residual(
          here.tail, !too_low,
          select(too_low != target.is_lower, target.log_mass, extended(target.log_other())));
      const Real extrapolated = -outer.first / outer.second;
      const Real far = select(too_low, infinity<Real>(), -infinity<Real>());
      root.log_scale = select(active && outside, select(is_nan(extrapolated), far, extrapolated),
                              root.log_scale);
    }
    active = active && !(outside || close || stalled);
  }
  return {select(active, not_a_number<Real>(), root.point), root.log_scale};
}

}  // namespace gpubayes
