// Tail implements R's `lower.tail` and `log.p`. Only here do probabilities change tail and scale.
#pragma once

#include "gpubayes/math/elementary.h"

namespace gpubayes {

struct Tail {
  bool lower = true;
  bool logged = false;

  // Converts P(X <= x) = 1 where `is_one`, and 0 elsewhere, to the requested tail and scale.
  template <class Real>
  GPUBAYES_FN Real certain(MaskOf<Real> is_one) const {
    return select(lower ? is_one : !is_one, Real(logged ? 0 : 1),
                  logged ? -infinity<Real>() : Real(0));
  }

  template <class Real>
  GPUBAYES_FN Real half() const {
    return Real(logged ? -kLog2 : 0.5);
  }

  // Converts a tail probability of factor * exp(exponent), which is the lower tail where
  // `is_lower`, to the requested tail and scale. It should be the smaller tail, or not far from it.
  template <class Real>
  GPUBAYES_FN Real report(MaskOf<Real> is_lower, Real factor, Real exponent) const {
    return report(is_lower, factor, exponent, factor * exp(exponent));
  }
  template <class Real>
  GPUBAYES_FN Real report(MaskOf<Real> is_lower, Real small) const {
    return report(is_lower, small, Real(0), small);
  }
  template <class Real>
  GPUBAYES_FN Real report(MaskOf<Real> is_lower, Real factor, Real exponent, Real small) const {
    const MaskOf<Real> wanted = lower ? is_lower : !is_lower;
    if (!logged) return select(wanted, small, 1 - small);
    // One logarithm serves both sides; the last term is log1p's correction.
    const Real large = 1 - small;
    return log(select(wanted, factor, large)) +
           select(wanted, exponent, ((1 - large) - small) / large);
  }

  // Converts P(X > x) = exp(-hazard) to the requested tail and scale.
  template <class Real>
  GPUBAYES_FN Real report_hazard(Real hazard) const {
    return logged ? Tail{false, true}.log_side(-hazard, lower)
                  : (lower ? -expm1(-hazard) : exp(-hazard));
  }

  // These return the probability that the caller's p stands for, and its complement.
  template <class Real>
  GPUBAYES_FN Real given(Real p) const {
    return logged ? exp(p) : p;
  }
  template <class Real>
  GPUBAYES_FN Real complement(Real p) const {
    return logged ? -expm1(p) : 1 - p;
  }

  // These return P(X <= x) and P(X > x) for the caller's p, and the log of either.
  template <class Real>
  GPUBAYES_FN Pair<Real> sides(Real p) const {
    const Real same = given(p), other = complement(p);
    return {lower ? same : other, lower ? other : same};
  }
  template <class Real>
  GPUBAYES_FN Real log_side(Real p, bool is_lower) const {
    if (is_lower == lower) return logged ? p : log(p);
    if (!logged) return log1p(-p);
    return select(p > Real(-kLog2), log(-expm1(p)), log1p(-exp(p)));
  }

  // Swaps the tails, as a decreasing function of the variable does.
  GPUBAYES_FN Tail reversed() const { return {!lower, logged}; }

  template <class Real>
  GPUBAYES_FN MaskOf<Real> impossible(Real p) const {
    return logged ? p > 0 : p < 0 || p > 1;
  }

  // Gives the quantiles of an impossible p, and of p at either end of [0, 1].
  template <class Real>
  GPUBAYES_FN Cases<Real> ends(Real p, Real first, Real last) const {
    const Real zero = logged ? -infinity<Real>() : Real(0), one = Real(logged ? 0 : 1);
    return when(impossible(p), not_a_number<Real>())
        .when(p == zero, lower ? first : last)
        .when(p == one, lower ? last : first);
  }
};

// Returns a density of 0, on the requested scale.
template <class Real>
GPUBAYES_FN Real zero_density(bool logged) {
  return logged ? -infinity<Real>() : Real(0);
}

// Returns the density of a point mass: infinite where `at`, and 0 elsewhere.
template <class Real>
GPUBAYES_FN Real point_mass_density(MaskOf<Real> at, bool logged) {
  return select(at, infinity<Real>(), zero_density<Real>(logged));
}

// Returns the value at 0 of a density that behaves there as limit x^(shape - 1).
template <class Real>
GPUBAYES_FN Real density_at_zero(Real shape, Real limit, bool logged) {
  return select(shape == 1, logged ? log(limit) : limit,
                point_mass_density<Real>(shape < 1, logged));
}

}  // namespace gpubayes
